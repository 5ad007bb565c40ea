import warnings

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from reference import assert_promise, exact_fit, problem

import ogive
from ogive import LogisticRegression, Ridge

NAMES = ["gd", "cg", "bfgs", "lbfgs", "nelder-mead"]


@pytest.mark.parametrize("solver", NAMES)
@pytest.mark.parametrize("classes", [2, 3])
def test_each_solver_reaches_the_optimum_on_raw_columns(solver, classes):
    X, y, _ = problem(3, columns=3, classes=classes)
    X = X * [1e5, 1, 1e-2] + [1e6, 2000, 0]
    model = LogisticRegression(C=10, solver=solver).fit(X, y)
    assert_promise(model, X, y, 10)
    assert model.history_[0] > model.history_[-1]
    line = Ridge(solver=solver).fit(X, y)
    assert_allclose(line.predict(X), Ridge().fit(X, y).predict(X), atol=1e-4)


@pytest.mark.parametrize("solver", NAMES)
def test_stopping_early_is_reported(solver):
    X, y, _ = problem(4)
    with pytest.warns(ogive.ConvergenceWarning, match="max_iter"):
        assert not LogisticRegression(solver=solver, max_iter=1).fit(X, y).converged_


@pytest.mark.parametrize("options", [{"solver": "lbfgs"}, {"solver": "gd", "learning_rate": 1.0}])
def test_no_other_solver_runs(options, monkeypatch):
    monkeypatch.delattr("ogive.solvers.descent.descend")
    X, y, _ = problem(3)
    assert_promise(LogisticRegression(**options).fit(X, y), X, y)


@pytest.mark.parametrize("solver", ["gd", "cg", "lbfgs"])
@pytest.mark.parametrize("classes", [2, 3])
def test_convergence_is_never_claimed_along_a_flat_direction(solver, classes, monkeypatch):
    """The signal is in the difference of two columns, where the gradient is tiny from the start."""
    monkeypatch.setattr("ogive.solvers.tuning.WHITEN_WIDTH", 0)
    X, y, rng = problem(3, classes=classes)
    X[:, 1] = X[:, 0] + 1e-5 * (y + rng.normal(size=len(y)))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ogive.ConvergenceWarning)
        model = LogisticRegression(C=1e12, solver=solver, max_iter=100).fit(X, y)
    error = np.abs(model.predict_proba(X) - exact_fit(X, y, 1e12)[0]).max()
    assert error < 1e-4 or not model.converged_


def test_a_numeric_rate_is_the_textbook_update():
    X, y, _ = problem(5)
    X += 3
    design, theta = np.column_stack([np.ones(len(X)), X]), np.zeros(5)
    for _ in range(30):
        theta -= (
            0.02
            * (design.T @ (1 / (1 + np.exp(-design @ theta)) - y) + 2 * np.r_[0, theta[1:]])
            / len(y)
        )
    with pytest.warns(ogive.ConvergenceWarning):
        model = LogisticRegression(C=0.5, solver="gd", learning_rate=0.02, max_iter=30).fit(X, y)
    assert_allclose(np.r_[model.intercept_, model.coef_[0]], theta)
    assert_promise(
        LogisticRegression(solver="gd", learning_rate=1.0, standardize=False).fit(X - 3, y),
        X - 3,
        y,
    )
    with pytest.warns(ogive.ConvergenceWarning, match="rate 50 is too large.*Try"):
        LogisticRegression(solver="gd", learning_rate=50).fit(30 * X, y)


def test_an_unsuitable_solver_refuses():
    X = scipy.sparse.random_array((50, 10_000), density=0.01, rng=0)
    with pytest.raises(ogive.InputError, match="at most 60 coefficients"):
        LogisticRegression(solver="nelder-mead").fit(X, np.arange(50) % 2)
    with pytest.raises(ogive.InputError, match="solver='auto'"):
        LogisticRegression(solver="cg", l1_ratio=1).fit(X, np.arange(50) % 2)
