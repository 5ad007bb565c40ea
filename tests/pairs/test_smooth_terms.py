"""Smooth terms with each option and kind of input, against a fit that must be the same."""

import dask.dataframe
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from smooth.tables import drawn

import ogive

D = drawn(300)
TERMS = "g + s(a, by=g) + te(b, skewed, k=3)"
BOTH = pytest.mark.parametrize(("fit", "y"), [(ogive.logistic, "y"), (ogive.linear, "score")])


def assert_same(found, expected, rows=D, close=1e-6):
    ours, theirs = (np.asarray(own.predict(rows, "confidence")) for own in (found, expected))
    assert_allclose(ours, theirs, close, close)
    assert_allclose(found.smooths()["edf"], expected.smooths()["edf"], 10 * close)


@BOTH
@pytest.mark.parametrize("kind", ["polars", "arrow", "dask", "scan"])
def test_inputs(fit, y, kind, tmp_path):
    D.to_parquet(path := tmp_path / "rows.parquet")
    data = {
        "polars": lambda: pl.from_pandas(D),
        "arrow": lambda: pl.from_pandas(D).to_arrow(),
        "dask": lambda: dask.dataframe.from_pandas(D, 2),
        "scan": lambda: ogive.scan(path),
    }[kind]()
    assert_same(fit(f"{y} ~ {TERMS}", data), fit(f"{y} ~ {TERMS}", D))


@BOTH
@pytest.mark.parametrize("groups", ["", "+ (1 | site)"])
def test_frequencies_are_repeated_rows(fit, y, groups):
    rows, formula = D.assign(w=D.w - 1), f"{y} ~ g + s(a) {groups}"
    found = fit(formula, rows, weights="w", weight_type="frequency")
    assert_same(found, fit(formula, rows.loc[rows.index.repeat(rows.w)]), D[rows.w > 0], 1e-3)


@pytest.mark.parametrize(
    ("fit", "y", "kind"),
    [
        (ogive.logistic, "y", "sampling"),
        (ogive.linear, "score", "sampling"),
        (ogive.linear, "score", "precision"),
    ],
)
def test_only_the_ratios_of_other_weights_matter(fit, y, kind):
    one, other = (fit(f"{y} ~ {TERMS}", D, weights=w, weight_type=kind) for w in (D.w, D.w * 1e4))
    assert_same(one, other, close=1e-4)


def test_trials_and_offsets_as_options():
    found = ogive.logistic("hits ~ s(a)", D, trials="trials", offset="shift")
    expected = ogive.logistic("cbind(hits, trials - hits) ~ s(a) + offset(shift)", D)
    assert_allclose(found.predict(D, offset="shift"), expected.predict(D))


@BOTH
def test_references_change_no_curve(fit, y):
    formula = f"{y} ~ {TERMS}"
    assert_same(fit(formula, D, reference={"g": "r"}), fit(formula, D), close=1e-4)


@BOTH
def test_robust_errors_are_near_the_classical_ones_where_those_hold(fit, y):
    rows = drawn(2000).assign(each=np.arange(2000))
    classical, robust, clustered = (
        fit(f"{y} ~ s(a)", rows, **options).smooth("s(a)", 9).std_error
        for options in ({}, {"cov": "HC1"}, {"cluster": "each"})
    )
    assert_allclose(robust, classical, 0.15)
    assert_allclose(clustered, robust, 0.01)


def test_clusters_of_copies_and_a_survey_design():
    copies = D.loc[D.index.repeat(4)].reset_index(names="person").assign(one=1.0)
    classical, clustered, survey = (
        ogive.linear("score ~ z + s(a)", copies, **options).table().std_error[1]
        for options in (
            {},
            {"cluster": "person"},
            {"cluster": "person", "weights": "one", "weight_type": "sampling"},
        )
    )
    assert clustered == pytest.approx(2 * classical, rel=0.2)
    assert survey == pytest.approx(clustered, rel=0.02)


def test_missing_values():
    rows = D.assign(a=D.a.where(D.index % 9 > 0), g=D.g.where(D.index % 11 > 0))
    found = ogive.logistic(f"y ~ {TERMS}", rows)
    assert found.n_dropped == len(rows) - len(rows.dropna())
    assert_same(found, ogive.logistic(f"y ~ {TERMS}", rows.dropna()))
    assert found.predict(rows).isna().sum() == found.n_dropped
    with pytest.warns(ogive.DataWarning, match="filled in"):
        imputed = ogive.logistic(f"y ~ {TERMS}", rows, missing="impute")
    assert "a[missing]" in imputed.table().term.tolist()
    assert "s(a, by=g)[(missing)]" in imputed.smooths().term.tolist()


@BOTH
@pytest.mark.parametrize("groups", ["(1 | site)", "(1 + b | site) + (1 | w)"])
def test_a_straight_curve_leaves_the_mixed_model(fit, y, groups):
    rows = drawn(600, seed=1)
    found, expected = (fit(f"{y} ~ g + {x} + {groups}", rows) for x in ("s(noise)", "noise"))
    assert found.smooths().edf[0] == pytest.approx(1, abs=0.01)
    assert_allclose(*(own.predict(rows, "confidence") for own in (found, expected)), 0.01, 2e-3)
    assert_allclose(*(own.variances("wald").variance for own in (found, expected)), 0.01, 1e-4)
    if y == "y":  # the linear model's own likelihood is restricted
        assert found.aic == pytest.approx(expected.aic, abs=0.05)


@pytest.mark.parametrize(
    ("fit", "formula", "options", "message"),
    [
        (ogive.logistic, "y ~ s(a)", {"firth": True}, "smooth terms takes no"),
        (ogive.logistic, "y ~ s(a)", {"quadrature": 5}, "random term"),
        (ogive.logistic, "y ~ s(a) + strata(site)", {}, "smooth terms"),
        (ogive.linear, "score ~ g + s(a) + (1 | g)", {}, "fixed or random"),
        (ogive.linear, "score ~ s(a) + (1 | site)", {"reml": False}, "learned by REML"),
        (ogive.linear, "score ~ s(a) + (1 | site)", {"cluster": "g"}, "mixed model takes no"),
    ],
)
def test_refusals(fit, formula, options, message):
    with pytest.raises(ogive.InputError, match=message):
        fit(formula, D, **options)
