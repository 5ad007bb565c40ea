"""r_answers.R wrote the data and the expected values."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ogive

R = json.loads(Path(__file__).with_name("r_answers.json").read_text())
MADE, INFERT = (pd.DataFrame(R["data"][name]) for name in ("made", "infert"))
MATCHED = "case ~ spontaneous + induced + strata(stratum)"
MODELS = {
    "infert": (MATCHED, INFERT),
    "made": ("case ~ x * g + log(dose) + offset(o) + strata(set)", MADE),
    "raw": ("case ~ x + time + strata(set)", MADE),
    "large": ("case ~ x + dose + strata(g)", MADE),
    "joint": ("case ~ x + dose + strata(g, w)", MADE),
}


@pytest.mark.parametrize("name", MODELS)
def test_clogit(name):
    fit, known = ogive.logistic(*MODELS[name]), R["conditional"][name]
    assert fit.warning is None
    assert_allclose(fit.table().estimate, known["coef"], 1e-7)
    assert_allclose(fit.table().std_error, known["se"], 1e-5)
    for statistic in ("log_likelihood", "null_deviance", "aic"):
        assert_allclose(getattr(fit, statistic), known[statistic], 1e-9)


def test_tests_and_residuals():
    fit, known = ogive.logistic(MATCHED, INFERT), R["infert"]
    assert round(fit.table(odds_ratio=True).odds_ratio[0], 1) == 7.3
    assert_allclose(fit.bic, known["bic"], 1e-9)
    assert_allclose(fit.drop1().statistic, known["drop1"], 1e-7)
    for kind in ("response", "deviance"):
        assert_allclose(fit.residuals(kind), known[kind], 1e-6)


def test_robust_errors_take_the_sets_as_independent():
    fit, known = ogive.logistic(MATCHED, INFERT, cov="HC0"), R["infert"]
    assert_allclose(fit.table().std_error, known["HC0"], 1e-5)
    given = {"weights": 1 + INFERT.stratum % 3, "cluster": INFERT.stratum // 2}
    table = ogive.logistic(MATCHED, INFERT, weight_type="sampling", **given).table()
    assert_allclose(table.estimate, known["weighted"]["coef"], 1e-7)
    # survival has no correction for the number of clusters.
    assert_allclose(table.std_error * np.sqrt(41 / 42), known["weighted"]["se"], 1e-5)
