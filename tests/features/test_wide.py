"""A wide frame's floats are read together, and give what they would one by one."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import ogive
from ogive.data.frames import as_table

LIBRARIES = [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas]


@pytest.mark.parametrize("make", LIBRARIES, ids=["pandas", "polars", "arrow"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("odd", [None, "gap", "integers"])
def test_same_fit_as_from_a_matrix(make, dtype, odd):
    rng = np.random.default_rng(0)
    X, y, weight = rng.normal(size=(60, 30)).astype(dtype), rng.normal(size=60), rng.random(60)
    frame, X = pd.DataFrame(X).add_prefix("x"), X.astype(float)
    frame.insert(10, "side", ["left", "right"] * 30)
    extra = [np.arange(60) % 2, 1 - np.arange(60) % 2]
    if odd == "gap":
        frame.loc[3, "x5"], X[3, 5] = np.nan, np.delete(weight * X[:, 5], 3).sum()
        X[3, 5] /= np.delete(weight, 3).sum()
        extra.append(np.arange(60) == 3)
    if odd == "integers":
        frame["x5"] = X[:, 5] = np.arange(60) % 7
        frame = frame.astype({"x5": int})
    X, frame = np.column_stack([X, *extra]), make(frame)
    assert as_table(frame).floats.matrix.shape == (60, 29 if odd == "integers" else 30)
    fitted = ogive.Ridge(missing="impute").fit(frame, y, sample_weight=weight)
    expected = ogive.Ridge().fit(X, y, sample_weight=weight).predict(X)
    assert_allclose(fitted.predict(frame), expected, atol=1e-8)


def test_a_replaced_column_is_not_taken_from_the_matrix():
    table = as_table(pd.DataFrame(np.ones((5, 20))).add_prefix("x"))
    assert table.as_read(table.columns) is table.floats.matrix
    table.columns["x3"] = np.zeros(5)
    assert table.as_read(table.columns) is None
