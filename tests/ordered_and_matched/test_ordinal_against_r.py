"""r_answers.R wrote the data and the expected values."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ogive

R = json.loads(Path(__file__).with_name("r_answers.json").read_text())
MADE, HOUSING, WINE = (pd.DataFrame(R["data"][name]) for name in ("made", "housing", "wine"))
WINE["rating"] = WINE.rating.astype(int)
COMPLETE = MADE.dropna(subset=["y", "x", "g"])
LINKS = "logit", "probit", "cloglog"
COUNTED = {"levels": ["Low", "Medium", "High"], "weights": "Freq", "weight_type": "frequency"}
MODELS = {
    "housing": ("Sat ~ Infl + Type + Cont", HOUSING, COUNTED),
    "amount": ("amount ~ x + g", MADE, {}),
    "raw": ("y ~ x + time", MADE, {}),
    **{f"wine {link}": ("rating ~ temp + contact", WINE, {"link": link}) for link in LINKS},
    **{
        f"made {link}": ("y ~ x * g + log(dose) + offset(o)", MADE, {"link": link})
        for link in LINKS
    },
}


def fitted(name):
    formula, data, options = MODELS[name]
    return ogive.ordinal(formula, data, **options)


@pytest.mark.parametrize("name", MODELS)
def test_clm(name):
    fit, known = fitted(name), R["ordinal"][name]
    assert fit.warning is None
    assert_allclose(fit.table().estimate, known["coef"], 1e-7)
    assert_allclose(fit.table().std_error, known["se"], 1e-5)
    assert_allclose(fit.cuts().estimate, known["cuts"], 1e-7, 1e-8)
    assert_allclose(fit.cuts().std_error, known["cut_se"], 1e-5)
    for statistic in ("log_likelihood", "aic", "bic"):
        assert_allclose(getattr(fit, statistic), known[statistic], 1e-9)
    if "drop1" in known:
        assert_allclose(fit.drop1().statistic, known["drop1"], 1e-7)
        limits = fit.table(ci="profile")[["ci_low", "ci_high"]]
        assert_allclose(limits, known["profile"], atol=2e-4)  # R interpolates them


def test_polr():
    fit = fitted("housing")
    assert_allclose(fit.table().estimate, R["polr"]["coef"], 1e-5)
    assert_allclose(fit.cuts().estimate, R["polr"]["cuts"], 1e-5)
    assert fit.cuts().term.tolist() == ["Low|Medium", "Medium|High"]


@pytest.mark.parametrize("link", LINKS)
def test_each_levels_probability_and_interval(link):
    fit, known = fitted(f"wine {link}"), R["intervals"][link]
    new = pd.DataFrame({"temp": ["cold", "warm"], "contact": ["no", "yes"]})
    assert_allclose(fit.predict(new).to_numpy().T.ravel(), known["fit"], 1e-7)
    found = fit.predict(new, interval="confidence")
    assert found.outcome.tolist() == list("1122334455")
    pairs = {"estimate": "fit", "std_error": "se.fit", "ci_low": "lwr", "ci_high": "upr"}
    for ours, theirs in pairs.items():
        assert_allclose(found[ours], known[theirs], 1e-4)


@pytest.mark.parametrize("cov", ["HC0", "HC1", "cluster"])
def test_sandwich(cov):
    options = {"cluster": "site"} if cov == "cluster" else {"cov": cov}
    fit = ogive.ordinal("y ~ x + g", MADE, **options)
    assert_allclose(np.r_[fit.cuts().std_error, fit.table().std_error], R["robust"][cov], 1e-5)


def test_svyolr():
    fit = ogive.ordinal("y ~ x + g", COMPLETE, weights="w", weight_type="sampling", cluster="site")
    both = pd.concat([fit.table(), fit.cuts()])
    assert_allclose(both.estimate, R["survey"]["coef"], 1e-5)
    assert_allclose(both.std_error, R["survey"]["se"], 1e-4)


def test_the_score_test():
    tests = ogive.ordinal("y ~ x + g", MADE).proportional_odds()
    assert tests.term.tolist() == ["(all terms)", "x", "g"]
    assert tests.df.tolist() == [9, 3, 6]
    assert_allclose(tests.statistic, R["score"], 1e-6)
