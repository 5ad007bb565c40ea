"""Effects and tests agree with R's marginaleffects, survey and lmerTest. See r_margins.R."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ogive

HERE = Path(__file__).parent
D, R = pd.read_csv(HERE / "patients.csv"), json.loads((HERE / "r_margins.json").read_text())
TERMS = "smoke * sex + age * smoke + race + ns(bmi, knots=c(25, 29), Boundary.knots=c(15, 40))"
SURVEY = {"weights": "w", "weight_type": "sampling", "cluster": "site", "strata": "stratum"}
MODELS = {
    "logit": (ogive.logistic, "sick ~ {}", {}),
    "cluster": (ogive.logistic, "sick ~ {}", {"cluster": "site"}),
    "robust": (ogive.logistic, "sick ~ {}", {"cov": "HC3"}),
    "probit": (ogive.logistic, "sick ~ {}", {"link": "probit"}),
    "linear": (ogive.linear, "score ~ {}", {}),
    "survey": (ogive.logistic, "sick ~ {}", SURVEY),
    "multinomial": (ogive.logistic, "grade ~ {}", {}),
    "ordinal": (ogive.ordinal, "grade ~ {}", {}),
    "mixed": (ogive.linear, "score ~ {} + (1 | site)", {}),
    "absorbed": (ogive.linear, "score ~ {} | site", {"cov": "classical"}),
}
QUESTIONS = {
    "difference": {"column": "smoke", "by": "sex"},
    "ratio": {"column": "race", "by": "region", "scale": "ratio"},
    "odds_ratio": {"column": "smoke", "scale": "odds_ratio", "at": {"age": 50}},
    "risk": {"column": "smoke", "by": "sex", "scale": "mean"},
    "slope": {"column": "bmi", "by": "sex", "at": {"age": 50}},
    "values": {"column": "bmi", "values": [25, 32]},
    "step": {"column": "age", "step": 10, "scale": "ratio"},
}

pytestmark = pytest.mark.filterwarnings("ignore::ogive.DataWarning")


@cache
def fitted(name):
    function, formula, options = MODELS[name]
    return function(formula.format(TERMS), D, **options)


@pytest.mark.parametrize("model", MODELS)
def test_margins(model):
    assert len(R["margins"][model]) >= len(QUESTIONS) - 1
    for question, answer in R["margins"][model].items():
        found, (estimate, error) = (
            fitted(model).margins(**QUESTIONS[question]),
            np.transpose(answer),
        )
        ours = np.log(found.estimate) if "ratio" in found.effect[0] else found.estimate
        np.testing.assert_allclose(ours / error, estimate / error, atol=1e-3, err_msg=question)
        np.testing.assert_allclose(found.std_error, error, rtol=1e-3, err_msg=question)


@pytest.mark.parametrize(
    ("name", "model", "text"),
    [
        ("single", "logit", "race[b] = race[c]"),
        ("logit", "logit", "race"),
        ("linear", "linear", "race[a] = race[b] = race[c]"),
        ("survey", "survey", "race = 0"),
        ("mixed", "mixed", "race[b] = race[c], smoke + 50 * smoke:age = 1"),
        ("mixed_single", "mixed", "smoke + 50 * smoke:age = 1"),
    ],
)
def test_hypotheses(name, model, text):
    last = fitted(model).test(text).iloc[-1]
    np.testing.assert_allclose([last.statistic, last.p_value], R["tests"][name], rtol=1e-3)


def test_a_curve_of_odds_ratios():
    found = fitted("logit").curve("bmi", reference=20, values=[25, 32])
    np.testing.assert_allclose(np.c_[np.log(found.estimate), found.std_error], R["curve"], 1e-4)
