"""r_reference.R wrote the data and the expected values."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ogive

HERE = Path(__file__).parent
DATA, R = (
    pd.read_csv(HERE.parents[1] / "examples/patients.csv"),
    json.loads((HERE / "r_reference.json").read_text()),
)
RIGHT = " ~ age + log(dose) + race + smoke"
NEW = pd.DataFrame(
    {"age": [30, 70], "dose": [1, 2], "race": ["white", "black"], "smoke": ["no", "yes"]}
)
MODELS = {
    "plain": (ogive.logistic, "sick" + RIGHT, {}),
    "offset": (ogive.logistic, "sick" + RIGHT + " + offset(shift)", {}),
    "trials": (ogive.logistic, "cbind(hits, trials - hits)" + RIGHT, {}),
    "interaction": (ogive.logistic, "sick ~ age * smoke + race * smoke", {}),
    "linear": (ogive.linear, "score" + RIGHT, {}),
    "precision": (ogive.linear, "score" + RIGHT, {"weights": "w", "weight_type": "precision"}),
    "weighted": (ogive.logistic, "sick" + RIGHT, {"weights": "w", "weight_type": "sampling"}),
}


def fit(name, **more):
    function, formula, options = MODELS[name]
    return function(formula, DATA, **(options | more))


def same(actual, key, rtol=1e-5):
    assert_allclose(np.ravel(actual), R[key], rtol=rtol)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("cov", ["HC0", "HC1", "HC2", "HC3", "cluster"])
def test_robust_errors(name, cov, engine):
    table = fit(name, **({"cluster": "clinic"} if cov == "cluster" else {"cov": cov})).table()
    same(table.estimate, f"{name} coef")
    same(table.std_error, f"{name} {cov}")


@pytest.mark.parametrize("name", list(MODELS)[:-1])
def test_classical_statistics(name, engine):
    found = fit(name)
    results = {
        "classical": found.table().std_error,
        "p": found.table().p_value,
        "drop1": found.drop1().statistic,
        "drop1_p": found.drop1().p_value,
        "leverage": found.leverage()[:6],
        "cooks": found.cooks_distance()[:6],
        "pearson": found.residuals("pearson")[:6],
        "deviance_residuals": found.residuals()[:6],
    } | {
        key: getattr(found, key)
        for key in ("deviance", "aic", "bic", "null_deviance")
        if f"{name} {key}" in R
    }
    for key, value in results.items():
        same(value, f"{name} {key}", 1e-4)


def test_frequency_weights():
    found = fit("weighted", weight_type="frequency")
    same(found.table().std_error, "weighted classical")
    same(found.drop1().statistic, "weighted drop1")
    same(found.aic, "weighted aic")


@pytest.mark.parametrize("name", ["plain", "linear"])
@pytest.mark.parametrize("options", [{}, {"cov": "HC1"}, {"cov": "HC3"}, {"cluster": "clinic"}])
def test_frequency_weights_equal_repeated_rows(name, options):
    weighted = fit(name, weights="w", weight_type="frequency", **options)
    repeated = MODELS[name][0](MODELS[name][1], DATA.loc[DATA.index.repeat(DATA.w)], **options)
    for method in ("table", "margins", "drop1"):
        pd.testing.assert_frame_equal(
            getattr(weighted, method)(), getattr(repeated, method)(), rtol=1e-4, atol=1e-10
        )
    assert_allclose(weighted.bic, repeated.bic)


def test_other_ways_to_give_trials_and_offsets():
    share = DATA.assign(share=DATA.hits / DATA.trials)
    for found in (
        ogive.logistic("hits" + RIGHT, DATA, trials="trials"),
        ogive.logistic("share" + RIGHT, share, weights="trials", weight_type="frequency"),
    ):
        same(found.table().std_error, "trials classical")
        same(found.aic, "trials aic")
    same(fit("plain", offset=DATA["shift"]).table().estimate, "offset coef")


def test_intervals():
    assert_allclose(
        fit("plain").table(ci="profile")[["ci_low", "ci_high"]].to_numpy().ravel(),
        R["plain profile"],
        atol=2e-4,
    )
    same(fit("plain").predict(NEW, "confidence")[["ci_low", "ci_high"]].T, "plain confidence")
    same(fit("linear").predict(NEW, "prediction")[["ci_low", "ci_high"]].T, "linear prediction")


def test_bases_and_multinomial():
    same(ogive.logistic("sick ~ poly(age, 3)", DATA).deviance, "poly deviance")
    same(ogive.logistic("sick ~ bs(age, df=5)", DATA).deviance, "spline deviance")
    table = ogive.logistic("grade ~ age + race", DATA).table()
    same(table.estimate, "multinomial coef", 1e-4)
    same(table.std_error, "multinomial classical", 1e-4)
