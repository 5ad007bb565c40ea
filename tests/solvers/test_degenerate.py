"""Problems with one row, or with a column of zeros."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.special import expit

import ogive
from ogive.solvers.factorisation import Cholesky, any_factor


@pytest.mark.parametrize("storage", [np.asarray, csr_array])
@pytest.mark.parametrize("alpha", [0, 0.5])
@pytest.mark.parametrize("width", [1, 2, 9])
def test_ridge_on_one_row(width, alpha, storage):
    x = np.random.default_rng(width).normal(size=width)
    fit = ogive.Ridge(alpha, fit_intercept=False).fit(storage(x[None]), [0.3])
    np.testing.assert_allclose(fit.coef_, 0.3 * x / (x @ x + alpha), rtol=1e-6)


def test_one_row_that_has_weight():
    X = np.random.default_rng(0).normal(size=(3, 9))
    fit = ogive.Ridge(0.5, fit_intercept=False).fit(X, [1, 0.3, 2], sample_weight=[0, 2, 0])
    np.testing.assert_allclose(fit.coef_, 0.3 * X[1] / (X[1] @ X[1] + 0.25), rtol=1e-6)


def test_one_row_of_successes():
    fit = ogive.logistic("cbind(hits, misses) ~ x - 1", {"hits": [3], "misses": [7], "x": [2.0]})
    assert expit(2 * fit.model.coef.item()) == pytest.approx(0.3)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("place", [0, 1, 2])
def test_a_column_of_zeros_is_factored_quietly(place, dtype):
    diagonal = np.where(np.arange(3) == place, 0, 4).astype(dtype)
    with np.errstate(all="raise"):
        factor = Cholesky(np.diag(diagonal))
        solved = any_factor(np.diag(diagonal), diagonal)(diagonal)
    assert not factor.is_sound
    np.testing.assert_allclose(solved, diagonal / 4, atol=1e-6)


@pytest.mark.filterwarnings("error")
def test_a_column_of_zeros_in_a_tall_weighted_fit():
    rng = np.random.default_rng(0)
    X, y, weight = rng.normal(size=(60_000, 6)), rng.integers(2, size=60_000), rng.random(60_000)
    X[:, 2] = 0
    found = ogive.LogisticRegression().fit(X, y, sample_weight=weight).coef_[0]
    without = ogive.LogisticRegression().fit(np.delete(X, 2, 1), y, sample_weight=weight).coef_[0]
    np.testing.assert_allclose(found, np.insert(without, 2, 0), atol=1e-4)
