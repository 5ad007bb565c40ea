"""Learned variances, against a direct search of the marginal likelihood."""

import numpy as np
import pytest
from scipy.optimize import minimize

from ogive.data.records import Records
from ogive.data.threads import computing
from ogive.families import GAUSSIAN
from ogive.fitting.problem import problem_of
from ogive.fitting.settings import Settings
from ogive.smoothing.learning import learn
from ogive.smoothing.prior import Penalties, Variances
from ogive.solvers.result import Status

ROWS, WIDTH = 60, 12
SHAPES = np.array([np.r_[0, np.ones(WIDTH)], np.r_[0, np.arange(WIDTH) ** 2.0]])


def restricted_deviance(X, y, variances, dispersion):
    """−2·log of the likelihood with the intercept integrated out, less a constant."""
    covariance = (X * variances) @ X.T + dispersion * np.eye(len(y))
    inverse = np.linalg.inv(covariance)
    residuals = y - inverse.sum(axis=0) @ y / inverse.sum()
    return (
        np.linalg.slogdet(covariance)[1] + np.log(inverse.sum()) + residuals @ inverse @ residuals
    )


@pytest.mark.parametrize("adds", ["precisions", "variances"])
def test_overlapping_components_reach_the_restricted_likelihoods_optimum(adds):
    def prior_of(sizes):
        if adds == "precisions":
            return Penalties(SHAPES, sizes)
        return Variances(SHAPES, sizes, np.ones(2), np.full(2, 1e6))

    rng = np.random.default_rng(1)
    X = rng.normal(size=(ROWS, WIDTH))
    truth = rng.normal(size=WIDTH) / np.sqrt(prior_of(np.array([1.0, 0.3])).precision[1:])
    y = 5 + X @ truth + rng.normal(size=ROWS)

    def deviance(logs):
        return restricted_deviance(
            X, y, 1 / prior_of(np.exp(logs[:2])).precision[1:], np.exp(logs[2])
        )

    with computing():
        objective = problem_of(Records(X, y), GAUSSIAN, Settings()).joint
        learned = learn(objective, prior_of(np.ones(2)), dispersed=True)
        best = minimize(deviance, np.zeros(3))
    found = restricted_deviance(X, y, 1 / learned.prior.precision[1:], learned.dispersion)
    assert learned.settled
    assert learned.solution.status is Status.CONVERGED
    assert found == pytest.approx(best.fun, abs=1e-4)
