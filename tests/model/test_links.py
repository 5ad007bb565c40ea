"""Each way into prediction gives a link's own probabilities, before and after saving."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import problem
from scipy import sparse, stats

import ogive

DISTRIBUTIONS = {"logit": stats.logistic, "probit": stats.norm, "cloglog": stats.gumbel_l}


@pytest.mark.parametrize("link", DISTRIBUTIONS)
def test_every_kind_of_input(link, tmp_path):
    X, y, _ = problem(0, 150, 2)
    frame = pd.DataFrame(X, columns=["a", "b"])
    fitted = ogive.LogisticRegression(link=link, threshold=0.3).fit(frame, y)
    fitted.model_.save(tmp_path / "m.json")
    frame.to_parquet(tmp_path / "d.parquet")
    model = ogive.load(tmp_path / "m.json")
    p = DISTRIBUTIONS[link].cdf(X @ fitted.coef_[0] + fitted.intercept_)
    assert model.link == link
    for data, n in [
        (X, 150),
        (X[:1], 1),
        (frame, 150),
        (frame.iloc[0].to_dict(), 1),
        (sparse.csr_array(X), 150),
        (da.from_array(X, chunks=((100, 0, 50), 2)), 150),
        (ogive.scan(tmp_path / "d.parquet"), 150),
    ]:
        assert_allclose(np.asarray(model.predict_proba(data)), np.c_[1 - p, p][:n], atol=1e-14)
        assert_allclose(np.asarray(model.predict_log_proba(data))[:, 1], np.log(p[:n]), atol=1e-14)
        assert_array_equal(np.asarray(model.predict(data)), model.classes[1 * (p[:n] > 0.3)])
