"""Absorbed effects and survey designs with each option and kind of input."""

import pickle
import sqlite3
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ogive
from ogive.cli.main import main

pytestmark = pytest.mark.filterwarnings("ignore:The groups of .* observations on average")

PANEL, SURVEY = (Path(__file__).parents[1] / f"inference/{own}.csv" for own in ("panel", "survey"))
D, S = pd.read_csv(PANEL), pd.read_csv(SURVEY)
MODEL = "y ~ x + kind | firm + plant:year"
SAMPLED = {"weights": "w", "weight_type": "sampling"}
DESIGN = SAMPLED | {"cluster": "psu", "strata": "stratum"}
FITS = {
    "absorbed": (PANEL, MODEL, {"cluster": ["firm", "town"]}),
    "two-way": (SURVEY, "sick ~ age + pay", {"cluster": ["wave", "town"]}),
    "survey": (SURVEY, "sick ~ age + pay", DESIGN),
    "strata": (SURVEY, "sick ~ age + pay", SAMPLED | {"strata": "stratum"}),
}
INPUTS = {
    "polars": pl.read_csv,
    "arrow": lambda path: pl.read_csv(path).to_arrow(),
    "scan": ogive.scan,
    "dask": lambda path: pytest.importorskip("dask.dataframe").from_pandas(pd.read_csv(path), 3),
}


@cache
def usual():
    return ogive.logistic(MODEL, D)


def assert_same(fit, other, method="table"):
    for name in ("estimate", "std_error", "p_value"):
        assert_allclose(getattr(fit, method)()[name], getattr(other, method)()[name], rtol=1e-5)


@pytest.mark.parametrize("kind", INPUTS)
@pytest.mark.parametrize("name", FITS)
def test_kinds_of_input(name, kind):
    path, formula, options = FITS[name]
    fit, other = (
        ogive.logistic(formula, d, **options) for d in (INPUTS[kind](path), pd.read_csv(path))
    )
    assert_same(fit, other)
    assert_same(fit, other, "margins")
    assert_array_equal(fit.rows, other.rows)


@pytest.mark.parametrize(
    "firm",
    [
        D.firm.map("no. {:.0f}".format, "ignore"),
        D.firm.astype(pd.CategoricalDtype(np.arange(99.0)[::-1])),
        pd.to_datetime(D.firm, unit="D"),
        D.firm.astype("Int64") + 2**60,
        D.firm / 7,
    ],
    ids=["text", "category", "date", "long", "fraction"],
)
def test_kinds_of_group(firm):
    data = D.assign(firm=firm)
    fit = ogive.logistic(MODEL, data)
    assert_same(fit, usual())
    assert_allclose(fit.predict(data.iloc[fit.rows]), usual().predict(D.iloc[fit.rows]), rtol=1e-6)


def test_options_for_the_outcome_and_the_columns():
    table = usual().table()
    assert_allclose(ogive.logistic(MODEL, D, positive=0).table().estimate, -table.estimate)
    moved = ogive.logistic(MODEL, D, reference={"kind": "b"}).table()
    assert_allclose(moved.estimate[1], -table.estimate[1])
    dotted = ogive.logistic(
        "y ~ . | firm + plant:year", D[["y", "x", "kind", "firm", "plant", "year"]]
    )
    assert_same(dotted, usual())
    counted = ogive.logistic("hits ~ x | firm", D, trials="trials")
    assert_same(counted, ogive.logistic("cbind(hits, trials - hits) ~ x | firm", D))


def test_imputing_fills_columns_and_never_groups():
    with pytest.warns(ogive.DataWarning, match="filled in"):
        fit = ogive.logistic("y ~ x | firm", D, missing="impute")
    assert fit.table().term.tolist() == ["x", "x[missing]"]
    assert D.firm[fit.rows].notna().all()
    assert "4 rows lack their group" in str(fit)


def test_rows_of_no_weight_are_as_if_absent():
    data = D.assign(w=D.w - 1)
    fit, other = (
        ogive.logistic(MODEL, own, weights="w", weight_type="frequency")
        for own in (data, data[data.w > 0])
    )
    assert_same(fit, other)


def test_a_column_that_also_names_groups_has_no_marginal_effect():
    fit = ogive.linear("score ~ x:year | firm + year", D)
    assert fit.margins().estimate.isna().tolist() == [False, True]


def test_fits_that_leave_out_different_rows_are_not_compared():
    with pytest.raises(ogive.InputError, match="absorbed effects leave out"):
        ogive.compare(usual(), ogive.logistic("y ~ x | firm", D))


def test_the_file_and_the_exports_have_the_effects(tmp_path):
    fit, used = usual(), D.iloc[usual().rows]
    expected = fit.predict(used)
    fit.model.save(tmp_path / "model.json")
    for model in (ogive.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(fit.model))):
        assert_allclose(np.asarray(model.predict_proba(used))[:, 1], expected)
    database = sqlite3.connect(":memory:")
    used.to_sql("data", database)
    found = pd.read_sql(fit.model.to_sql("sqlite"), database)
    database.close()
    assert_allclose(found.p_1, expected)


def test_a_new_group_gets_the_mean_effect_and_no_interval():
    new = D.iloc[usual().rows[:1]].assign(firm=999)
    with pytest.warns(ogive.UnseenLevelWarning):
        found = usual().predict(new, interval="confidence")
    assert found.estimate.notna().all()
    assert found.ci_low.isna().all()
    with pytest.raises(ogive.InputError, match="999"):
        ogive.logistic(MODEL, D, unseen="error").predict(new)


def test_plots():
    assert usual().plot().get_title() == "Odds ratios"
    assert "curve of pay" in str(ogive.logistic("y ~ ns(pay, 3) | firm", D))


@pytest.mark.parametrize(("function", "y"), [(ogive.logistic, "sick"), (ogive.linear, "score")])
def test_a_survey_with_absorbed_effects_has_the_errors_of_dummies(function, y):
    data, options = S.assign(wave=S.wave % 4), DESIGN | {"subpopulation": "old"}
    fit, other = (
        function(f"{y} ~ pay {own}", data, **options) for own in ("| wave", "+ factor(wave)")
    )
    assert_allclose(fit.table().std_error, other.table().std_error[1], rtol=1e-5)
    assert_allclose(fit.margins().std_error, other.margins().std_error[0], rtol=1e-5)


def test_a_survey_as_arrays():
    X, flags = S[["age", "pay"]].to_numpy(), (S.old == 1).tolist()
    design = {"weights": S.w.to_numpy(), "cluster": S.psu.tolist(), "strata": S.stratum.tolist()}
    fit = ogive.logistic(X, S.sick.to_numpy(), **(DESIGN | design), subpopulation=flags)
    assert_same(fit, ogive.logistic("sick ~ age + pay", S, **DESIGN, subpopulation="old"))
    with pytest.raises(ogive.InputError, match="in memory"):
        ogive.logistic("sick ~ age", ogive.scan(SURVEY), **DESIGN, subpopulation="old")


def test_the_dot_leaves_out_the_design():
    data = S[["sick", "age", "w", "psu", "stratum", "old"]]
    assert ogive.logistic("sick ~ .", data, **DESIGN, subpopulation="old").model.names == ["age"]


def test_a_multinomial_survey():
    small, large = (ogive.logistic(f"race ~ {own}", S, **DESIGN) for own in ("age", "age + score"))
    assert_allclose(ogive.compare(small, large).p_value[1], large.drop1().p_value[1])


def test_trials_in_a_survey_are_their_rows_of_successes_and_failures():
    data = S.assign(hits=S.sick + S.old, misses=2 - S.sick - S.old)
    long = pd.concat([data, data.assign(sick=S.old)])
    fit = ogive.logistic("cbind(hits, misses) ~ pay", data, **DESIGN)
    assert_same(fit, ogive.logistic("sick ~ pay", long, **DESIGN))


@pytest.mark.parametrize("name", FITS)
def test_the_command(name, tmp_path):
    path, formula, options = FITS[name]
    values = ((key, [own] if isinstance(own, str) else own) for key, own in options.items())
    flags = [f"--{key.replace('_', '-')}={each}" for key, own in values for each in own]
    saved = tmp_path / "model.json"
    assert (
        main(["fit", str(path), "--formula", formula, *flags, "--lambda=0", "--out", str(saved)])
        == 0
    )
    fit = ogive.logistic(formula, pd.read_csv(path), **options)
    assert_allclose(ogive.load(saved).coef, fit.model.coef, rtol=1e-5)
