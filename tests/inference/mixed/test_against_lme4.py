"""Mixed models against lme4. r_mixed.R wrote the data and the expected values."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ogive

HERE = Path(__file__).parent
R = json.loads((HERE / "r_mixed.json").read_text())
PUPILS = pd.read_csv(HERE / "pupils.csv")
CBPP = pd.DataFrame(R["cbpp"]).astype({"herd": int})
SLEEP = pd.DataFrame(R["sleepstudy"])
HERDS, HITS = (
    "cbind(incidence, size - incidence) ~ period + (1 | herd)",
    "cbind(hits, trials - hits)",
)
FREQUENCY = {"weights": "w", "weight_type": "frequency"}
LOGISTIC = {
    "herds": (HERDS, {"data": CBPP}),
    "herds by quadrature": (HERDS, {"data": CBPP, "quadrature": 25}),
    "slopes": ("passed ~ x + arm + (1 + x | school)", {}),
    "uncorrelated": ("passed ~ x + (1 + x || school)", {}),
    "nested": (f"{HITS} ~ x + (1 | school/class)", {}),
    "crossed": ("hits ~ x + (1 + x | school) + (1 | rater)", {"trials": "trials"}),
    "probit": ("passed ~ x + (1 | school) + (1 | rater)", {"link": "probit"}),
    "cloglog": ("passed ~ x + (1 + x | school)", {"link": "cloglog"}),
    "weighted": ("passed ~ x + (1 | school)", {"offset": "shift", "quadrature": 1, **FREQUENCY}),
    "gaps": ("passed ~ 0 + gappy + (1 | site)", {"quadrature": 1}),
    "small groups": ("agreed ~ x + (1 | pair)", {"quadrature": 25}),
    "small probit": ("agreed ~ x + (1 | pair)", {"link": "probit", "quadrature": 25}),
}
LINEAR = {
    "sleep": ("Reaction ~ Days + (Days | Subject)", {"data": SLEEP}),
    "sleep apart": ("Reaction ~ Days + (Days || Subject)", {"data": SLEEP}),
    "sleep by ML": ("Reaction ~ Days + (Days | Subject)", {"data": SLEEP, "reml": False}),
    "linear crossed": ("score ~ x + arm + (x | school) + (1 | school:class) + (1 | rater)", {}),
    "linear nested": ("score ~ x + (1 | school/class)", {}),
    "precision": (
        "score ~ x + offset(10 * shift) + (1 | school)",
        {"weights": "w", "weight_type": "precision"},
    ),
    "repeated": ("score ~ x + (1 | school)", FREQUENCY),
    "levels": ("score ~ arm + (0 + arm | school)", {}),
    "no variance": ("noise ~ x + (1 | school)", {}),
}


@cache
def fitted(name):
    formula, options = (LOGISTIC | LINEAR)[name]
    function = ogive.linear if name in LINEAR else ogive.logistic
    return function(formula, **({"data": PUPILS} | options))


def deviations(fit):
    return fit.summary().curves[0][1]["estimate"]


@pytest.mark.parametrize("name", LOGISTIC | LINEAR)
def test_estimates_errors_and_variances(name):
    fit, r = fitted(name), R[name]
    table = fit.table()
    assert_allclose((table.estimate - r["estimate"]) / r["std_error"], 0, atol=1e-4)
    assert_allclose(table.std_error, r["std_error"], rtol=1e-4)
    assert_allclose(np.sort(deviations(fit)), r["sd"], rtol=1e-4, atol=1e-5)
    if fit.nodes == 1:  # lme4's quadrature leaves out a constant
        assert_allclose([fit.log_likelihood, fit.aic], [r["log_likelihood"], r["aic"]], atol=1e-4)
    if name in LINEAR:
        assert_allclose(table.df, r["df"], rtol=1e-3)


@pytest.mark.parametrize("name", ["herds", "sleep", "crossed", "linear crossed"])
def test_group_effects_and_predictions(name):
    fit, r = fitted(name), R[name]
    effects, order = fit.random_effects().sort_values("estimate"), np.argsort(r["effect"])
    assert_allclose(effects.estimate, np.take(r["effect"], order), rtol=1e-4, atol=1e-4)
    assert_allclose(effects.std_error, np.take(r["effect_error"], order), rtol=1e-4)
    data = (LOGISTIC | LINEAR)[name][1].get("data", PUPILS)
    assert_allclose(fit.predict(data.head(6)), r["fitted"], rtol=1e-5)


def test_raw_units():
    fit, r = ogive.logistic(f"{HITS} ~ income + year + (year | school)", PUPILS), R["raw units"]
    slopes = fit.table()[["estimate", "std_error"]][1:].mul([1e4, 5], axis=0)
    assert_allclose(slopes.T, [r["estimate"][1:], r["std_error"][1:]], rtol=5e-4)
    assert_allclose(fit.log_likelihood, r["log_likelihood"], atol=1e-4)
    assert_allclose(fit.predict(PUPILS.head(6)), r["fitted"], rtol=1e-5)


def test_small_groups_get_quadrature_by_default():
    fit, r = ogive.logistic("agreed ~ x + (1 | pair)", PUPILS), R["small groups"]
    assert fit.nodes > 1
    assert fitted("herds").nodes == 1
    assert_allclose(fit.table().estimate, r["estimate"], atol=2e-3)
    assert_allclose(deviations(fit), r["sd"], atol=3e-3)


@pytest.mark.parametrize("name", ["herds", "sleep by ML"])
def test_profile_intervals(name):
    fit, limits = fitted(name), ["ci_low", "ci_high"]
    found = np.vstack([fit.variances()[limits], fit.table("profile")[limits]])
    assert_allclose(found, R[name.split()[0]]["limits"], rtol=1e-3, atol=1e-3)


def test_likelihood_ratios():
    herds, sleep = fitted("herds"), fitted("sleep")
    assert_allclose(herds.drop1().statistic, R["herds"]["drop1"], rtol=1e-5)
    assert_allclose(herds.residuals("pearson")[:6], R["herds"]["pearson"], rtol=1e-4)
    assert_allclose(sleep.variances().statistic[1], R["sleep"]["tests"], rtol=1e-5)
    flat = ogive.linear("Reaction ~ 1 + (Days | Subject)", SLEEP)
    found = [ogive.compare(own, sleep).statistic[1] for own in (fitted("sleep apart"), flat)]
    assert_allclose(found, R["sleep"]["against"], rtol=1e-4)
    assert_allclose(sleep.drop1().statistic, found[1], rtol=1e-5)
