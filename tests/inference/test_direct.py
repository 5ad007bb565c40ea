"""Small regular fits take plain Newton steps, and every other fit is left to a `Fitter`."""

import numpy as np
import pytest
from scipy.optimize import root
from scipy.special import expit

import ogive
from ogive.inference import plain


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 3)) * [1, 10, 0.1] + [0, 50, 0]
    return X, X[:, 0] + rng.logistic(size=200), rng.integers(0, 4, 200), rng.normal(size=200)


@pytest.fixture
def _no_fitter(monkeypatch):
    monkeypatch.delattr(plain, "Fitter")


@pytest.mark.usefixtures("_no_fitter")
def test_logistic_estimates_and_covariance_are_exact(data):
    X, latent, w, offset = data
    y, design = 1 * (latent > 0), np.column_stack([np.ones(len(X)), X])
    fit = ogive.logistic(X, y, weights=w, weight_type="frequency", offset=offset)
    exact = root(
        lambda b: (w * (expit(design @ b + offset) - y)) @ design, np.zeros(4), tol=1e-14
    ).x
    p = expit(design @ exact + offset)
    covariance = np.linalg.inv(design.T * (w * p * (1 - p)) @ design)
    np.testing.assert_allclose(fit.estimates.estimate, exact, rtol=1e-9)
    np.testing.assert_allclose(fit.covariance, covariance, rtol=1e-5)
    assert fit.history[-1] == pytest.approx(fit.deviance / 2 / w.sum())


@pytest.mark.usefixtures("_no_fitter")
def test_linear_estimates_and_covariance_are_exact(data):
    X, y = data[:2]
    design, fit = np.column_stack([np.ones(len(X)), X]), ogive.linear(X, y)
    exact, squares = np.linalg.lstsq(design, y)[:2]
    np.testing.assert_allclose(fit.estimates.estimate, exact, rtol=1e-10)
    np.testing.assert_allclose(fit.covariance, squares / 196 * np.linalg.inv(design.T @ design))


def test_what_is_amiss_is_still_reported(data):
    X, latent = data[:2]
    y = 1 * (latent > 0)
    with pytest.raises(ogive.SeparationError, match="x3"):
        ogive.logistic(np.column_stack([X, y * (np.arange(200) < 5)]), y)
    with pytest.raises(ogive.InputError, match="larger units"):
        ogive.linear(X * [1, 1, 1e-145], latent)
    with pytest.warns(ogive.ConvergenceWarning, match="far from zero"):
        ogive.linear(X + np.array([1e13, 0, 0]), latent)
    assert np.isnan(ogive.linear(np.column_stack([X, X[:, 0]]), latent).estimates.estimate[-1])
