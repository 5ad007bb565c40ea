"""Options where they meet each other, or a shape that has a method of its own."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from reference import exact_fit, problem

import ogive
from ogive import InputError, LogisticRegression, Ridge, RidgeCV
from ogive.data.records import Records
from ogive.data.threads import computing
from ogive.families import LOGIT
from ogive.fitting.network import fit_network
from ogive.fitting.problem import problem_of
from ogive.fitting.settings import Settings


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("solver", ["auto", "lbfgs"])
def test_no_intercept_with_a_diagonal_preconditioner(classes, solver, monkeypatch):
    monkeypatch.setattr("ogive.solvers.tuning.MAX_COUPLED", 1)
    monkeypatch.setattr("ogive.solvers.tuning.WHITEN_WIDTH", 1)
    X, y, _ = problem(0, columns=12, classes=classes)
    X = np.maximum(X, 0)
    model = LogisticRegression(fit_intercept=False, solver=solver).fit(X, y)
    assert_allclose(model.predict_proba(X), exact_fit(X, y, intercept=False)[0], atol=1e-4)


def with_gaps():
    rng = np.random.default_rng(0)
    x, gap = rng.normal(size=400), rng.random(400) < 0.2
    return pd.DataFrame({"x": np.where(gap, np.nan, x)}), np.where(gap, -3, x) + rng.normal(
        size=400
    )


@pytest.mark.parametrize(
    "bound",
    [{"lower_bounds": {"x": 0}}, {"lower_bounds": 0}, {"lower_bounds": [0]}, {"positive": True}],
)
def test_a_bound_leaves_the_indicator_free(bound):
    free = Ridge(missing="impute").fit(*with_gaps()).coef_
    assert free[0] > 0 > free[1]
    assert_allclose(Ridge(missing="impute", **bound).fit(*with_gaps()).coef_, free, atol=1e-4)


@pytest.mark.parametrize(
    "bound", [{"x[missing]": -1, "x": 0}, pd.Series({"x[missing]": -1, "x": 0}), [0, -1]]
)
def test_an_indicator_can_have_its_own_bound(bound):
    assert Ridge(missing="impute", lower_bounds=bound).fit(*with_gaps()).coef_[1] == -1


def test_a_network_trains_with_its_offset():
    rng = np.random.default_rng(0)
    x, offset = rng.normal(size=(1000, 1)), 3 * rng.normal(size=1000)
    truth = 2 * x[:, 0] + offset
    given = Records(x, truth + rng.logistic(size=1000) > 0, None, offset)
    with computing():
        model = fit_network(problem_of(given, LOGIT, Settings()), 3, None, rng).model
    assert np.abs(model.decision_function(x, offset) - truth).mean() < 0.3


def test_targets_go_from_apart_to_together_as_the_penalty_weakens():
    rng = np.random.default_rng(0)
    X = scipy.sparse.random_array((60, 6500), density=0.01, rng=rng, format="csr")
    y = rng.normal(size=(60, 2))
    sparse, dense = (RidgeCV([1e-5, 10], cv=2).fit(own, y) for own in (X, X.toarray()))
    assert sparse.best_score_ == pytest.approx(dense.best_score_, abs=1e-4)


@pytest.mark.parametrize(
    "options", [{"l1_ratio": 1, "standardize": True}, {"C": np.inf, "upper_bounds": np.inf}]
)
def test_tiny_units_are_not_damped_away(options):
    X, y, _ = problem(0)
    usual, tiny = (
        LogisticRegression(**options).fit(X * unit, y).coef_ * unit for unit in (1, 1e-80)
    )
    assert_allclose(tiny, usual, atol=1e-4)


@pytest.mark.parametrize("weight", [1e-200, 1e200])
def test_weights_of_any_size(weight):
    X, y, _ = problem(0)
    model = LogisticRegression(C=np.inf).fit(X, y, np.full(len(y), weight))
    assert_allclose(model.predict_proba(X), exact_fit(X, y, np.inf)[0], atol=1e-4)


def test_a_vanishing_target_is_refused():
    X = problem(0)[0]
    with pytest.raises(InputError, match="y are under"):
        Ridge(positive=True).fit(X, 1e-170 * X[:, 0])


@pytest.mark.parametrize(
    "options", [{"standardize": True}, {"C": np.inf}, {"C": np.inf, "upper_bounds": np.inf}]
)
@pytest.mark.parametrize("unit", [1e-150, 1e-160, 1e-170])
def test_vanishing_units_are_found_in_any_row(options, unit):
    X, y, _ = problem(0)
    X[:, 1] *= unit * (np.arange(len(y)) > 0.8 * len(y))
    with pytest.raises(InputError, match="'x1' vary by under"):
        LogisticRegression(**options).fit(X, y)


@pytest.mark.parametrize(
    ("call", "options"),
    [
        (ogive.path, {"C": 5}),
        (ogive.path, {"class_weight": "balanced", "model": "linear"}),
        (ogive.select_features, {"penalty_factor": 2}),
        (ogive.select_features, {"solver": "gd"}),
    ],
)
def test_what_would_be_ignored_is_refused(call, options):
    X, y, _ = problem(0)
    with pytest.raises(InputError, match=next(iter(options))):
        call(X, y, **options)
