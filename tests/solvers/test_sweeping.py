"""Sweeps, where they are left without a Hessian to fall back on."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from reference import assert_optimal, labels_for
from scipy.optimize import minimize_scalar

from ogive import LogisticRegression, Ridge
from ogive.data.batch import Batch
from ogive.data.blocks.dense import DenseBlock
from ogive.data.blocks.sparse import SparseBlock
from ogive.families.logit import LogitLoss
from ogive.families.multinomial import SoftmaxLoss
from ogive.objective.hessian import chosen_hessian
from ogive.penalties.penalty import NonSmooth, Penalty


def assert_same_without_a_hessian(fit, monkeypatch):
    monkeypatch.setattr("ogive.solvers.tuning.SWEEP_FROM", np.inf)
    expected = fit()
    monkeypatch.setattr("ogive.solvers.tuning.SWEEP_FROM", 0)
    monkeypatch.setattr("ogive.solvers.tuning.MAX_COUPLED", 0)
    assert_allclose(fit(), expected, atol=2e-4)


def test_correlated_columns(monkeypatch):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(100, 1)) + 1e-3 * rng.normal(size=(100, 30)), rng.normal(size=100)
    model = Ridge(1e-6, upper_bounds=100, max_iter=50)
    assert_same_without_a_hessian(lambda: model.fit(X, y).predict(X), monkeypatch)


def test_rows_that_offsets_saturate(monkeypatch):
    rng = np.random.default_rng(0)
    X = scipy.sparse.random_array((60, 150), density=0.04, rng=rng).toarray()
    y, offset = rng.integers(0, 3, 60), 10 * rng.normal(size=(60, 3))
    model = LogisticRegression(C=20, l1_ratio=1)
    assert_same_without_a_hessian(
        lambda: model.fit(X, y, offset=offset).model_.predict_proba(X, offset), monkeypatch
    )


@pytest.mark.parametrize("l1_ratio", [1.0, 0.5])
@pytest.mark.parametrize("storage", ["dense", "sparse", "frame"])
def test_many_classes_on_columns_with_a_common_factor(storage, l1_ratio, engine, monkeypatch):
    """Plain sweeps in a fixed order need hundreds of steps here."""
    monkeypatch.setattr("ogive.solvers.tuning.MAX_COUPLED", 0)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(700, 160)) + 3 * rng.normal(size=(700, 1))
    y, weight, given = labels_for(X[:, :20], rng, 5), rng.integers(0, 3, 700) + 0.0, X
    if storage == "sparse":
        given = scipy.sparse.csr_array(X := X * (rng.random((700, 1)) < 0.3))
    elif storage == "frame":
        codes = rng.integers(0, 8, 700)
        given = pd.DataFrame(X).add_prefix("x").assign(level=pd.Categorical(codes))
        X = np.hstack([X, np.eye(8)[codes]])
    model = LogisticRegression(C=2, l1_ratio=l1_ratio, max_iter=25).fit(given, y, weight)
    assert model.solver_.startswith("coordinate-descent")
    assert_optimal(model, X, y, 2, l1_ratio, weight)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("budget", [np.inf, 0])
def test_a_working_set_of_some_numbers_and_some_levels(classes, budget, monkeypatch):
    """It stays coded, for sweeps and for the Hessian that follows them once they cost too much."""
    monkeypatch.setattr("ogive.data.blocks.dense.COMPILE_FROM", 0)
    monkeypatch.setattr("ogive.solvers.proximal.sweeping._hessian_price", lambda *_: budget)
    rng = np.random.default_rng(0)
    numbers, codes = rng.normal(size=(1500, 300)), (80 * rng.random(1500) ** 3).astype(int)
    X = np.hstack([numbers, np.eye(80)[codes]])
    y = labels_for(X[:, 295:305] * np.repeat([1, 4], 5), rng, classes)
    frame = pd.DataFrame(numbers).add_prefix("x").assign(level=pd.Categorical(codes))
    model = LogisticRegression(C=0.04, l1_ratio=1).fit(frame, y)
    assert model.solver_ == "working-set+" + ("coordinate-descent" if budget else "proximal-newton")
    assert 0 < np.count_nonzero(model.coef_[:, 300:]) < 20
    assert_optimal(model, X, y, 0.04, 1)


@pytest.mark.parametrize("unit", [1e-60, 1e60])
def test_units_beyond_single_precision(unit, monkeypatch):
    monkeypatch.setattr("ogive.solvers.tuning.SWEEP_SIZE", 0)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 160))
    y = X[:, :9].sum(axis=1) + rng.normal(size=300)
    expected = Ridge(9, l1_ratio=1).fit(X, y)
    assert_optimal(expected, X, y, 1 / 9, 1)
    model = Ridge(9 * unit**2, l1_ratio=1).fit(X * unit, y * unit)
    assert model.solver_ == "coordinate-descent"
    assert_allclose(model.coef_, expected.coef_, atol=1e-5)


def test_a_lasso_that_all_but_interpolates_sparse_rows():
    rng = np.random.default_rng(0)
    X = scipy.sparse.random_array((140, 800), density=0.03, rng=rng, format="csr")
    y = 100 * rng.normal(size=140)
    model = Ridge(0.01, l1_ratio=1, max_iter=30).fit(X, y)
    scores, used = X.T @ (y - model.predict(X)) / 0.01, model.coef_ != 0
    assert_allclose(scores[used], np.sign(model.coef_[used]), atol=1e-3)
    assert np.abs(scores).max() < 1.001


@pytest.mark.parametrize("classes", [3, 4])
@pytest.mark.parametrize(("l1", "l2"), [(1, 0), (0, 1), (0.3, 2)])
def test_the_cheapest_shift(classes, l1, l2):
    theta = np.random.default_rng(0).uniform(-1, 3, (classes, 1))
    penalty = Penalty(np.array([l2], float), NonSmooth(*np.array([[l1], [-1], [np.inf]], float)))
    with np.errstate(all="ignore"):
        shifted = penalty.best_shifted(theta)
    best = minimize_scalar(lambda c: penalty.value(theta + c), bounds=(-1 - theta.min(), 9))
    assert np.ptp(shifted - theta) < 1e-12
    assert penalty.value(shifted) == pytest.approx(best.fun, abs=1e-4)


@pytest.mark.parametrize("loss", [LogitLoss(), SoftmaxLoss(3)])
def test_the_hessian_of_sparse_columns(loss):
    rng = np.random.default_rng(0)
    X = scipy.sparse.random_array((200, 600), density=0.01, rng=rng, format="csr")
    z, chosen = rng.normal(size=(loss.outputs, 200)), rng.random((loss.outputs, 601)) < 0.8
    blocks = SparseBlock(X, np.zeros(600), 1.0), DenseBlock(X.toarray(), np.zeros(600), 1.0)
    batches = (Batch(block, None, np.arange(200.0)) for block in blocks)
    assert_allclose(*(chosen_hessian(loss, z, *chosen.nonzero(), b) for b in batches), atol=1e-9)
