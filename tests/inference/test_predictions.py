"""A statistical fit predicts NaN for the rows that it has no answer for, and for no others."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ogive

DATA = pd.read_csv(Path(__file__).parents[2] / "examples/patients.csv")
WHOLE = DATA.head(6).set_axis(list("uvwxyz"))
GAPS = WHOLE.assign(
    age=WHOLE.age.mask(WHOLE.index == "u"), race=WHOLE.race.mask(WHOLE.index == "x")
)


def fit(formula, data=DATA, **options):
    return (ogive.linear if formula.startswith("score") else ogive.logistic)(
        formula, data, **options
    )


@pytest.mark.parametrize("interval", [None, "confidence"])
@pytest.mark.parametrize(
    ("formula", "lost"),
    [
        ("sick ~ age + race", "ux"),
        ("sick ~ I(race == 'white')", "x"),
        ("sick ~ dose + offset(age / 100)", "u"),
        ("score ~ ns(age, 3) * race", "ux"),
        ("race ~ cut(age, c(0, 50, 200))", "u"),
        ("sick ~ ifelse(dose > 0, dose, age)", ""),
    ],
)
def test_rows_that_lack_a_value_get_nan(formula, lost, interval):
    model = fit(formula)
    found, expected = (pd.DataFrame(model.predict(rows, interval)) for rows in (GAPS, WHOLE))
    assert found.index.equals(expected.index)
    found, expected = (frame.select_dtypes(float) for frame in (found, expected))
    expected.loc[list(lost)] = np.nan
    assert_allclose(found, expected)
    for label in lost:
        alone = pd.DataFrame(model.predict(GAPS.loc[[label]], interval))
        assert alone.select_dtypes(float).isna().all(axis=None)


def test_arrays_and_offsets_may_lack_values():
    X, offset = DATA[["age", "dose"]].to_numpy(), DATA.score.to_numpy() / 100
    model, new, shifts = (
        ogive.logistic(X, DATA.sick, offset=offset),
        X[:4].copy(),
        offset[:4].copy(),
    )
    expected = model.predict(new, offset=shifts) * [np.nan, 1, np.nan, 1]
    new[0, 1] = shifts[2] = np.nan
    assert_allclose(model.predict(new, offset=shifts), expected)
    assert_allclose(model.predict(new, "confidence", offset=shifts)["estimate"], expected)


def test_an_imputing_fit_still_predicts_for_them():
    assert fit("sick ~ age", missing="impute").predict(GAPS).notna().all()


def test_an_error_names_the_row_among_those_given():
    rows = GAPS.assign(dose=GAPS.dose.mask(GAPS.index == "y", -1))
    with pytest.raises(ogive.InputError, match="at row 4"):
        fit("sick ~ age + log(dose)").predict(rows)


@pytest.mark.parametrize("formula", ["sick ~ race", "score ~ race * dose"])
def test_an_unseen_level_has_no_interval(formula):
    with pytest.warns(ogive.UnseenLevelWarning):
        found = fit(formula).predict(WHOLE.assign(race=["new", *WHOLE.race[1:]]), "confidence")
    assert found.estimate.notna().all()
    assert_array_equal(found.ci_low.isna(), found.index == "u")


@pytest.mark.parametrize("kind", ["scan", "dask"])
def test_partitioned_rows_get_the_same_nans(kind, tmp_path):
    model = fit("sick ~ age + race * smoke", DATA[(DATA.race != "white") | (DATA.smoke == "no")])
    rows = DATA.assign(age=DATA.age.mask(DATA.index % 7 == 0))
    if kind == "dask":
        parts = pytest.importorskip("dask.dataframe").from_pandas(rows, npartitions=3)
    else:
        pl.from_pandas(rows).write_parquet(tmp_path / "rows.parquet")
        parts = ogive.scan(tmp_path / "rows.parquet")
    with pytest.warns(ogive.DataWarning, match="cannot determine"):
        found, expected = np.asarray(model.predict(parts)), model.predict(rows)
    assert_allclose(found, expected)
    lost = rows.age.isna() | ((rows.race == "white") & (rows.smoke == "yes"))
    assert_array_equal(np.isnan(found), lost)
