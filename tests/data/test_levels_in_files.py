"""Levels that are nearly alike stay apart in files, as they are in a frame."""

import csv

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ogive


def table(*levels):
    return pd.DataFrame({"c": np.repeat(levels, 20), "y": np.arange(20 * len(levels)) % 7 % 2})


def test_one_folder_with_leading_zeros(tmp_path):
    frame = table("007", "7", "8", "9")
    frame.to_parquet(tmp_path / "parts", partition_cols=["c"])
    with pytest.warns(ogive.DataWarning, match="read as codes"):
        model = ogive.LogisticRegression().fit(ogive.scan(tmp_path / "parts"), "y")
    assert model.coef_names_ == ["c[007]", "c[7]", "c[8]", "c[9]"]


def test_levels_that_differ_by_a_space(tmp_path):
    frame = table("a", " a", "b")
    frame.to_csv(tmp_path / "d.csv", index=False, quoting=csv.QUOTE_NONNUMERIC)
    model = ogive.LogisticRegression().fit(frame, "y")
    assert len(set(model.coef_[0].round(6))) > 1
    assert_allclose(model.predict_proba(ogive.scan(tmp_path / "d.csv")), model.predict_proba(frame))
