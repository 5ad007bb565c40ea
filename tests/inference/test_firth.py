"""Firth's likelihood can have several optima, and the fit is at the best that SciPy finds."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit

import ogive


@pytest.mark.parametrize("seed", range(12))
def test_a_skewed_column(seed):
    rng = np.random.default_rng(seed)
    x = np.exp(2 * rng.normal(size=40))
    y, X = 1 * (rng.random(40) < expit(2 * (x - 1))), np.c_[np.ones(40), x]

    def objective(theta):
        z = X @ theta
        information = (X.T * expit(z) * expit(-z)) @ X
        return np.logaddexp(0, (1 - 2 * y) * z).sum() - np.linalg.slogdet(information)[1] / 2

    model = ogive.logistic(x[:, None], y, firth=True).model
    best = min(minimize(objective, [-slope, slope]).fun for slope in (0.0, 0.5, 2.0))
    assert objective(np.r_[model.intercept, model.coef[0]]) < best + 1e-5
