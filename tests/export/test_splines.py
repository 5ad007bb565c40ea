"""Smooth terms, in each engine."""

import numpy as np
import pytest
from smooth.tables import table

import ogive


@pytest.fixture(scope="module")
def model():
    formula = "y ~ g + s(a, by=g, bs='cr', k=4) + s(log(skewed)) + te(b, tied, k=3, by=z)"
    return ogive.logistic(formula, table("drawn")).model


def test_curves_inside_and_beyond_their_range(runtime, model):
    rows = table("drawn")[:8][list(model.schema.inputs)].astype({"tied": float})
    rows.loc[0, ["a", "tied", "skewed"]] = -1, 40, 1e4
    rows.loc[1, "g"], rows.loc[2, "a"], rows.loc[3, "skewed"] = "new", np.nan, -1
    assert runtime.check(model, rows, "smooth terms") == [2, 3]
