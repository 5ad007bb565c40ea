"""The estimators convert with skl2onnx, alone and inside scikit-learn's own."""

import subprocess
import sys

import numpy as np
import onnx
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from onnx_sessions import session_of
from reference import table
from skl2onnx import to_onnx
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import ogive
from ogive import LogisticRegression
from ogive.families import LINKS

RNG = np.random.default_rng(0)
X = np.column_stack([RNG.normal(size=(90, 2)), RNG.integers(0, 3, 90)])
TWO = X[:, 0] + RNG.normal(size=90) > 0
THREE = np.array(["a", "b", "c"])[TWO + RNG.integers(0, 2, 90)]


def run(fitted, data, **options):
    graph = to_onnx(fitted, data[:1], **options)
    onnx.checker.check_model(graph, full_check=True)
    session = session_of(graph)
    inputs = [data] if isinstance(data, np.ndarray) else [data[[c]].to_numpy() for c in data]
    names = [own.name for own in session.get_inputs()]
    return session.run(None, dict(zip(names, inputs, strict=True)))


def check(fitted, data, **options):
    labels, *shares = run(fitted, data, **options)
    assert_array_equal(labels, fitted.predict(data))
    assert_allclose(
        pd.concat(map(pd.DataFrame, shares), axis=1), fitted.predict_proba(data), atol=1e-6
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("zipmap", [True, False, "columns"])
def test_in_a_pipeline(dtype, zipmap):
    for y in TWO, TWO * 5.0, THREE:
        fitted = make_pipeline(StandardScaler(), LogisticRegression()).fit(X, y)
        check(fitted, X.astype(dtype), options={"zipmap": zipmap})


@pytest.mark.parametrize(
    ("estimator", "y"),
    [
        (LogisticRegression(positive=False, threshold=0.3), TWO),
        (LogisticRegression(multi_class="ovr", degree=2, categorical=[2]), THREE),
        *(
            (LogisticRegression(link=link, positive=False, threshold=0.3), TWO)
            for link in LINKS[1:]
        ),
        (ogive.LogisticRegressionCV(Cs=2, cv=2), TWO),
        (ogive.LogisticNetwork((2,)), THREE),
        (GridSearchCV(LogisticRegression(), {"C": [1, 2]}, cv=2), THREE),
        (CalibratedClassifierCV(LogisticRegression(positive=False), cv=2), TWO),
    ],
)
def test_classifiers(estimator, y):
    check(estimator.fit(X, y), X.astype(np.float32), target_opset=12)


@pytest.mark.parametrize("estimator", [ogive.Ridge(), ogive.RidgeCV()])
def test_regressors(estimator):
    for y in TWO * 1.0, np.exp(X[:, :2]):
        [found] = run(estimator.fit(X, y), X)
        assert_allclose(found, estimator.predict(X).reshape(len(X), -1))


def test_raw_scores_and_class_numbers():
    fitted = LogisticRegression(positive="no").fit(X, np.where(TWO, "yes", "no"))
    labels, z = run(fitted, X, options={"zipmap": False, "raw_scores": True, "nocl": True})
    assert_array_equal(fitted.classes_[labels], fitted.predict(X))
    assert_allclose(z, np.outer(fitted.decision_function(X), [-1, 1]))


@pytest.mark.parametrize("options", [{}, {"formula": "~ log(age) * member + region"}])
def test_a_raw_table_is_matched_by_name(options):
    frame, y = table(rows=100)
    frame = frame[["age", "income", "region", "member"]]
    fitted = LogisticRegression(**options).fit(frame, y)
    check(fitted, frame.assign(region=frame.region.str.title()).iloc[:, ::-1])
    for data, settings, message in [
        (frame, {"target_opset": 15}, "target_opset=20"),
        (frame.drop(columns="age"), {}, "lack the columns 'age'"),
        (np.ones((1, 4)), {}, "'region' needs an input of its own"),
        (np.ones((1, 5)), {}, "have 5 columns"),
    ]:
        with pytest.raises(ogive.InputError, match=message):
            to_onnx(fitted, data, **settings)


def test_it_is_registered_without_being_imported_first():
    """The other order is that of this module."""
    script = """
import sys, numpy, ogive
fitted = ogive.Ridge().fit(numpy.eye(3), [0, 1, 2])
assert "skl2onnx" not in sys.modules and "onnx" not in sys.modules
import skl2onnx
skl2onnx.to_onnx(fitted, numpy.eye(3))
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
