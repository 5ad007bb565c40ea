"""Least squares from a Gram matrix in float32, against an orthogonal factorisation."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ogive
from ogive.solvers.factorisation import Cholesky

pytestmark = pytest.mark.parametrize("engine", ["compiled"], indirect=True)


@pytest.fixture
def precisions(monkeypatch):
    """Of each matrix that is factored."""
    seen, factor = [], Cholesky.__init__

    def recorded(self, matrix, *others, **named):
        seen.append(matrix.dtype)
        factor(self, matrix, *others, **named)

    monkeypatch.setattr(Cholesky, "__init__", recorded)
    return seen


def fitted(X, y, alpha, weight):
    design, root = np.c_[np.ones(len(X)), X], np.sqrt(weight)
    stacked = np.r_[design * root[:, None], np.sqrt(alpha) * np.eye(design.shape[1])[1:]]
    return design @ np.linalg.lstsq(stacked, np.r_[root * y, np.zeros(X.shape[1])])[0]


@pytest.mark.parametrize(("apart", "last"), [(1, np.float32), (0.2, np.float32), (1e-3, float)])
@pytest.mark.parametrize("noise", [1, 0])
def test_refinement_restores_the_digits(apart, last, noise, engine, precisions):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 1)) + apart * rng.normal(size=(600, 260))
    y, weight = X @ rng.normal(size=260) + noise * rng.normal(size=600), rng.random(600)
    model = ogive.Ridge(1e-6).fit(X, y, weight)
    assert (precisions[0], precisions[-1]) == (np.float32, last)
    assert_allclose(model.predict(X), fitted(X, y, 1e-6, weight), atol=1e-7, rtol=0)
