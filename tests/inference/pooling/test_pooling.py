"""Pooled fits against R's mice, whose imputed copies and answers are stored beside this file."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import ogive
from ogive.inference.pooling import rubin

HERE = Path(__file__).parent
MICE = json.loads((HERE / "r_mice.json").read_text())
RAW, *COPIES = (
    own.reset_index(drop=True) for _, own in pd.read_csv(HERE / "copies.csv").groupby(".imp")
)
SURVEY = {"weights": "w", "weight_type": "sampling", "cluster": "site"}


def pooled(formula, fit=ogive.logistic, copies=COPIES, **options):
    return ogive.pool(fit(formula, own, **options) for own in copies)


@pytest.mark.parametrize(
    ("name", "formula", "fit", "options"),
    [
        ("logit", "y ~ x + z + g", ogive.logistic, {}),
        ("probit", "y ~ x * g", ogive.logistic, {"link": "probit"}),
        ("linear", "score ~ x + z + g", ogive.linear, {}),
        ("survey", "y ~ x + z + g", ogive.logistic, SURVEY),
    ],
)
def test_matches_mice(name, formula, fit, options):
    found, known = pooled(formula, fit, **options), MICE[name]
    table = found.table()
    for column in ("estimate", "std_error", "df", "p_value", "ci_low", "fmi"):
        assert_allclose(table[column], known[column], 2e-5, 1e-7)
    assert_allclose(found.drop1()[["statistic", "p_value"]].iloc[-1], known["d1"], 2e-5)
    assert_allclose(np.sqrt(np.diag(found.covariance)), known["std_error"], 2e-5)
    assert "5" in dict(found.summary().facts)["Imputed copies"]


def test_ordinal_slopes_and_cuts_match_mice():
    found = pooled("grade ~ x + g", ogive.ordinal)
    both = pd.concat([found.cuts(), found.table()])
    for column in ("estimate", "std_error", "p_value"):
        assert_allclose(both[column], MICE["ordinal"][column], 1e-4)
    assert_allclose(found.model.family.cuts, found.cuts().estimate)


def test_r2_and_the_test_of_statistics_match_mice():
    assert_allclose(pooled("score ~ x + z + g", ogive.linear).r2, MICE["r2"])
    known = MICE["d2"]
    expected = known["F"], stats.f.sf(known["F"], 3, known["v"])
    assert_allclose(rubin.d2_test(np.array([7.1, 9.4, 5.2, 12.3, 8.8]), 3), expected)


def test_margins_match_marginaleffects():
    found = pooled("y ~ x + z + g").margins("g")
    assert_allclose(found.estimate, MICE["margins"]["estimate"], 1e-5)
    assert_allclose(found.std_error, MICE["margins"]["std.error"], 1e-4)


@pytest.mark.parametrize("scale", ["ratio", "odds_ratio"])
def test_margins_follow_rubins_rules_on_their_own_scale(scale):
    fit = pooled("y ~ x + z + g")
    each = [own.margins("g", scale=scale) for own in fit.copies]
    values, errors = (
        np.log([own.estimate for own in each]),
        np.array([own.std_error for own in each]),
    )
    found = fit.margins("g", scale=scale)
    assert_allclose(found.estimate, np.exp(values.mean(axis=0)))
    total = np.mean(errors**2, axis=0) + 1.2 * values.var(axis=0, ddof=1)
    assert_allclose(found.std_error, np.sqrt(total))


def test_risks_and_curves_are_pooled_on_the_scale_of_log_odds():
    fit = pooled("y ~ x + z + g")
    each = stats.logistic.ppf([own.margins("g", scale="risk").estimate for own in fit.copies])
    assert_allclose(fit.margins("g", scale="risk").estimate, stats.logistic.cdf(each.mean(axis=0)))
    slope = np.exp(fit.table().loc[1, ["estimate", "ci_low"]].astype(float))
    assert_allclose(fit.curve("x", reference=0, values=[0, 1])[slope.index], [[1, 1], slope])
    assert_allclose(fit.curve("x", reference=0, values=[0], scale="ratio").ci_low, 1)


def test_a_hypothesis_is_the_same_as_another_reference_level():
    fit, other = pooled("y ~ x + z + g"), pooled("y ~ x + z + g", reference={"g": "c"})
    expected = other.table().set_index("term").loc["g[b]", ["estimate", "p_value", "ci_low"]]
    assert_allclose(fit.test("g[b] = g[c]").iloc[0][expected.index].astype(float), expected, 1e-5)
    assert_allclose(fit.test("g[b] = 0", "g[c] = 0").p_value.iloc[-1], MICE["logit"]["d1"][1], 2e-5)


def test_a_prediction_is_the_intercept_of_a_model_centred_on_its_row():
    found = pooled("y ~ x + z").predict(pd.DataFrame({"x": [1, np.nan], "z": [3, 3]}), "confidence")
    centred = pooled("y ~ I(x - 1) + I(z - 3)").table().iloc[0]
    names = ["estimate", "ci_low", "ci_high"]
    assert_allclose(found.loc[0, names], stats.logistic.cdf(centred[names].astype(float)), 1e-5)
    assert found.loc[1].isna().all()


@pytest.mark.parametrize("m", [2, 3])
def test_few_copies_and_few_rows_give_tests_between_t_and_normal(m):
    fit = pooled("score ~ x + g", ogive.linear, [own[:14] for own in COPIES[:m]])
    test = fit.drop1().iloc[-1]
    assert stats.f.sf(test.statistic, 2, 10) < test.p_value < stats.f.sf(test.statistic, 2, 1)
    assert_allclose(fit.drop1().p_value[0], fit.table().p_value[1])


def test_intervals_cover_under_proper_imputation():
    rng, m, n, runs = np.random.default_rng(0), 3, 12, 4000
    seen = rng.normal(size=(n, runs))
    spread = seen.std(axis=0, ddof=1) * np.sqrt((n - 1) / rng.chisquare(n - 1, (m, 1, runs)))
    centre = seen.mean(axis=0) + spread * rng.normal(size=(m, 1, runs)) / np.sqrt(n)
    drawn = centre + spread * rng.normal(size=(m, 6, runs))
    whole = np.concatenate([np.broadcast_to(seen, (m, n, runs)), drawn], axis=1)
    estimate, error, df = rubin.pooled(whole.mean(axis=1), stats.sem(whole, axis=1), n + 5)
    assert 0.94 < np.mean(np.abs(estimate) < stats.t.ppf(0.975, df) * error) < 0.97


def test_stacked_copies_are_pooled_only_if_each_has_a_fit():
    stacked = pd.concat(COPIES, ignore_index=True)
    found = ogive.pool(ogive.logistic("y ~ x + z + g", stacked, by=".imp"))
    assert_allclose(found.table().fmi, MICE["logit"]["fmi"], 2e-5)
    stacked.loc[stacked[".imp"] == 2, "y"] = 0
    with pytest.warns(ogive.DataWarning):
        fits = ogive.logistic("y ~ x", stacked, by=".imp")
    with pytest.raises(ogive.InputError, match="copy 2 has no fit"):
        ogive.pool(fits)


def test_frames_follow_the_data_and_the_job_is_accepted():
    fit = pooled("y ~ x + g", copies=map(pl.from_pandas, COPIES))
    jobs = [ogive.fit(own, formula="y ~ x + g", lambda_=0, folds=0) for own in COPIES]
    assert isinstance(fit.table(), pl.DataFrame)
    assert_allclose(ogive.pool(jobs).table()["fmi"], fit.table()["fmi"], 1e-5)


@pytest.mark.parametrize(
    ("formula", "options", "data", "words"),
    [
        ("y ~ x + z", {}, COPIES[1], "only one has 'g.b.'"),
        ("y ~ g + x", {}, COPIES[1], "another order"),
        ("y ~ x + g", {"link": "probit"}, COPIES[1], "differ in their model"),
        ("y ~ x + g", {"positive": 0}, COPIES[1], "differ in their model"),
        ("y ~ x + g", {"cov": "HC1"}, COPIES[1], "standard errors"),
        ("y ~ x + g + offset(z)", {}, COPIES[1], "offset"),
        ("y ~ x + g", {}, COPIES[1].replace({"g": {"a": "A"}}), "reference levels"),
        ("y ~ x + g", {}, RAW, "before imputing"),
    ],
)
def test_fits_that_differ_are_refused(formula, options, data, words):
    fits = ogive.logistic("y ~ x + g", COPIES[0]), ogive.logistic(formula, data, **options)
    with pytest.raises(ogive.InputError, match=words):
        ogive.pool(fits)


@pytest.mark.parametrize("term", ["ns(x, df=3)", "scale(x)", "poly(x, 2)"])
def test_a_basis_learned_from_imputed_values_is_refused(term):
    with pytest.raises(ogive.InputError, match="Boundary.knots"):
        pooled(f"y ~ {term}", copies=COPIES[:2])


def test_what_has_no_meaning_is_refused():
    fit = pooled("y ~ x + ns(z, df=2)")
    calls = {
        "2 or more": lambda: ogive.pool(fit.copies[0]),
        "standard errors": lambda: ogive.pool(COPIES),
        "pooled again": lambda: ogive.pool([fit, fit]),
        "no residuals": fit.residuals,
        "not defined": fit.cooks_distance,
        "no profile": lambda: fit.table(ci="profile"),
        "no likelihood": lambda: ogive.compare(pooled("y ~ x"), fit),
        "Only an ordinal": fit.cuts,
        "each of its `copies`": fit.validate,
    }
    for words, call in calls.items():
        with pytest.raises(ogive.InputError, match=words):
            call()
    assert np.isnan(fit.aic)


def test_copies_that_are_the_same_or_of_other_rows_are_pointed_out():
    with pytest.warns(ogive.DataWarning, match="same estimates"):
        same = pooled("score ~ z", ogive.linear)
    assert_allclose(same.table().df, 118 * 119 / 121)
    with pytest.warns(ogive.DataWarning, match="from 100 to 120"):
        pooled("y ~ x", copies=[COPIES[0], COPIES[1][:100]])
