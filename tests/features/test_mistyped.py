"""Numbers and dates that arrive as text, in whole or in part, do not become factors in silence."""

from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

import ogive
from ogive import DataWarning, InputError, LogisticRegression, LogisticRegressionCV

NUMBERS = np.random.default_rng(0).normal(size=120).tolist()
DATES = [date(2020, 1, 1 + i % 4) for i in range(120)]
Y = [0, 1, 1] * 40


@pytest.mark.parametrize("values", [NUMBERS, DATES, [0, 1] * 60])
@pytest.mark.parametrize("container", [list, pd.DataFrame])
def test_a_stray_word_is_named(values, container):
    X = container([{"a": value} for value in ["NA", *values[1:]]])
    for options in ({}, {"missing": "impute"}, {"formula": "a"}):
        with pytest.raises(InputError, match=r"'a' holds .* the text 'NA'"):
            LogisticRegression(**options).fit(X, Y)
    for options in ({"categorical": ["a"]}, {"formula": "0 + factor(a)"}):
        assert any("NA" in name for name in LogisticRegression(**options).fit(X, Y).coef_names_)


@pytest.mark.parametrize(
    ("values", "said"),
    [
        (["NA", *NUMBERS[1:]], "numbers, apart from 'NA'"),
        ([k / 2 for k in range(120)], "numbers, so it became a factor of 120 levels"),
        (DATES, "dates"),
    ],
)
def test_text_that_spells_values_is_reported_once(values, said):
    X = pl.DataFrame({"a": list(map(str, values))})
    with pytest.warns(DataWarning, match=f"'a' is text that spells {said}") as caught:
        LogisticRegressionCV(Cs=2, cv=2).fit(X, Y)
    assert len(caught) == 1
    LogisticRegression(categorical=["a"]).fit(X, Y)
    LogisticRegression().fit(pd.DataFrame(X.to_dict(as_series=False), dtype="category"), Y)


def test_objects_that_dask_made_text_are_reported():
    dd = pytest.importorskip("dask.dataframe")
    frame = pd.DataFrame({"a": [Decimal(1 + i % 4) / 10 for i in range(120)], "y": Y})
    with pytest.warns(DataWarning, match="'a' is text that spells numbers"):
        ogive.logistic("y ~ a", dd.from_pandas(frame, npartitions=2))


@pytest.mark.parametrize(
    "levels",
    [
        list(map(str, range(60))),
        [f"{i:03}" for i in range(60, 120)],
        ["0-9", "10-19", "20+"],
        [1, "a", "b"],
    ],
)
def test_codes_and_bands_are_factors(levels):
    model = LogisticRegression().fit({"a": levels * (120 // len(levels))}, Y)
    assert len(model.coef_names_) == len(levels)
