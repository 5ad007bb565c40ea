"""Every solver's status reaches the user, or its shortfall is made good."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference import problem

import ogive
from ogive import ConvergenceWarning
from ogive.fitting import network
from ogive.solvers.curvature import InverseHessian


@pytest.mark.parametrize("targets", [1, 2])
def test_least_squares_goes_on_from_a_rough_factor(targets, monkeypatch):
    X, _, rng = problem(0)
    y = np.squeeze(X.sum(axis=1, keepdims=True) + rng.normal(size=(len(X), targets)))
    expected, solve = ogive.Ridge().fit(X, y).predict(X), InverseHessian.__call__
    monkeypatch.setattr(InverseHessian, "is_accurate", lambda _: False)
    monkeypatch.setattr(InverseHessian, "__call__", lambda self, g: 0.3 * solve(self, g))
    model = ogive.Ridge().fit(X, y)
    assert_allclose(model.predict(X), expected, atol=1e-3)
    assert model.solver_.startswith("cholesky+")


def test_feature_selection_reports_the_fits_that_it_compared():
    X, y, _ = problem(0)
    with pytest.warns(ConvergenceWarning) as caught:
        ogive.select_features(X, y, max_iter=1)
    assert "scores and the choice may be wrong" in str(caught[0].message)


def test_feature_selection_does_not_count_a_copy():
    X, y, _ = problem(0)
    plain, doubled = (ogive.select_features(own, y) for own in (X, np.hstack([X, X[:, :1]])))
    assert doubled.steps[0][1] == pytest.approx(plain.steps[0][1])


def test_a_path_says_which_fits_fell_short():
    X, y, _ = problem(0)
    with pytest.warns(ConvergenceWarning, match="1 of the path's 2 fits, the first at C=10"):
        path = ogive.path(X, y, Cs=[1e-9, 10], max_iter=2)
    assert path.converged.tolist() == [True, False]


def test_a_network_reports_a_failed_line_search(monkeypatch):
    cost = network.Network.cost
    monkeypatch.setattr(network.Network, "cost", lambda *a: (cost(*a)[0], -cost(*a)[1]))
    with pytest.warns(ConvergenceWarning, match="line search failed"):
        assert not ogive.LogisticNetwork((2,)).fit(*problem(0)[:2]).converged_


@pytest.mark.parametrize("weighted", [False, True])
def test_leave_one_out_where_a_leverage_rounds_to_one(weighted):
    X, _, rng = problem(0, rows=30)
    y, weight = X.sum(axis=1), rng.uniform(1, 3, 30) if weighted else np.ones(30)
    X[:, 1], alphas, factor = np.arange(30) == 3, [0.1, 10], [1, 1e-15, 1, 1]
    found = ogive.RidgeCV(alphas, store_cv_results=True, penalty_factor=factor).fit(X, y, weight)
    rest = np.arange(30) != 3
    fits = [ogive.Ridge(alpha).fit(X[rest], y[rest], weight[rest]) for alpha in alphas]
    errors = [weight[3] * (y[3] - X[3] @ fit.coef_ - fit.intercept_) ** 2 for fit in fits]
    assert_allclose(found.cv_results_[3], errors, rtol=1e-6)
    assert found.best_score_ == pytest.approx(-found.cv_results_.mean(axis=0).min())


def test_leave_one_out_warns_where_there_are_too_many_to_refit():
    X, y = np.eye(60, 40), np.random.default_rng(0).normal(size=60)
    with pytest.warns(ConvergenceWarning, match="alpha=1e-12 the fit follows 40 row"):
        assert np.isfinite(ogive.RidgeCV([1e-12, 1]).fit(X, y).best_score_)
