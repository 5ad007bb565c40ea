import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from models import MAKERS, model, new_rows
from numpy.testing import assert_allclose, assert_array_equal
from reference import problem

import ogive

pytestmark = pytest.mark.filterwarnings("ignore::ogive.UnseenLevelWarning")


def run(fitted, columns):
    graph = fitted.to_onnx()
    onnx.checker.check_model(graph, full_check=True)
    session = onnxruntime.InferenceSession(graph.SerializeToString())
    results = session.run(None, {own.name: columns[own.name] for own in session.get_inputs()})
    return dict(zip((own.name for own in session.get_outputs()), results, strict=True))


@pytest.mark.parametrize("kind", MAKERS)
def test_each_kind(kind):
    fitted, frame = model(kind), new_rows()
    columns = {name: frame[name].to_numpy(float) for name in frame.select_dtypes("number")}
    columns |= {
        name: frame[name].fillna("").astype(str).to_numpy(object) for name in ("region", "member")
    }
    columns["joined"] = ((frame.joined - pd.Timestamp(0)) / pd.Timedelta(days=1)).to_numpy()
    found = run(fitted, columns)
    if kind == "linear":
        assert_allclose(found["prediction"], fitted.predict(frame))
    else:
        assert_array_equal(found["prediction"], fitted.predict(frame))
        assert_allclose(found["probabilities"], fitted.predict_proba(frame), atol=1e-9)
    assert kind == "plain" or np.flatnonzero(found["unseen"])[0] == 1


def test_a_model_of_arrays_takes_one_matrix():
    X, y, _ = problem(0, classes=3)
    fitted = ogive.LogisticRegression().fit(X, y).model_
    assert_allclose(run(fitted, {"X": X})["probabilities"], fitted.predict_proba(X))
