"""A rounded copy of X may steer a fit, and must never change its answer."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference import assert_optimal, assert_promise, labels_for

import ogive
from ogive.data.batch import Batch
from ogive.data.blocks.centring import as_block
from ogive.data.sources import rounded
from ogive.data.sources.source import MemorySource


def awkward(seed, rows, columns):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns)) + 0.5 * rng.normal(size=(rows, 1))
    y = labels_for(X[:, :10], rng)
    X[:, 1] += 1e7
    X[:, 2] = 3.0
    X[5, 3] *= 10.0 ** (2 * seed)
    return np.asarray(X, order="CF"[seed % 2]), y, rng.integers(0, 4, rows) * 10.0 ** (1 - seed)


@pytest.fixture
def uses(monkeypatch):
    """Round even small data, and count the passes over the copy."""
    calls, run = [], rounded.RoundedCopy._pass
    monkeypatch.setattr(rounded, "_LEAST_BYTES", 0)
    monkeypatch.setattr(
        rounded.RoundedCopy, "_pass", lambda *a, **k: calls.append(1) or run(*a, **k)
    )
    return calls


@pytest.mark.parametrize("seed", range(3))
def test_products_are_near_and_the_error_bound_holds(seed, engine):
    X, y, weight = awkward(seed, 203, 37)
    block = as_block(X, True, weight)
    copy, design = rounded.RoundedCopy(MemorySource(Batch(block, y, weight))), block.dense()
    vector, counted = np.cos(np.arange(38)) / (np.abs(design).max(axis=0) + 1) * 1e60, weight > 0
    assert_allclose(copy.product(vector)[counted], (design @ vector)[counted], atol=4e58)
    # Derivatives that line up with a column's errors reach the bound.
    errors = np.vstack(copy.parts) * copy.steps - design[:, 1:]
    gradient, bound = copy.gradient(weight * errors[:, 8], weight)
    missed = np.abs(gradient - (weight * errors[:, 8]) @ design)[1:]
    assert (missed <= bound[1:]).all()
    assert missed[8] > 0.9 * bound[9]
    expected = weight * (design @ vector) @ design
    assert np.linalg.norm(copy.gram_product(weight, vector) - expected) < 0.03 * np.linalg.norm(
        expected
    )


@pytest.mark.parametrize("seed", range(3))
def test_conjugate_gradients_keep_the_promise(seed, uses, monkeypatch):
    monkeypatch.setattr("ogive.solvers.tuning.MAX_COUPLED", 0)
    monkeypatch.setattr("ogive.solvers.tuning.FEWEST_STEPS", np.inf)
    X, y, weight = awkward(seed, 400, 150)
    assert_promise(ogive.LogisticRegression(C=0.05).fit(X, y, weight), X, y, 0.05, weight)
    assert uses


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("lower", [-np.inf, 0.0])
def test_a_path_misses_no_column(seed, lower, uses):
    X, y, weight = awkward(seed, 80, 1500)
    found = ogive.path(X, y, Cs=30, sample_weight=weight, lower_bounds=lower)
    for C, model in zip(found.Cs, found.models, strict=True):
        assert_optimal(model, X, y, C, 1.0, weight, lower=lower)
    assert uses


def test_a_huge_row_without_weight_hides_no_column(uses):
    X, y, weight = awkward(0, 80, 1500)
    held = np.where(weight[:, None] > 0, X, 1e200)
    found = ogive.path(held, y, Cs=np.geomspace(0.003, 0.3, 30), sample_weight=weight)
    for C, model in zip(found.Cs, found.models, strict=True):
        assert_optimal(model, X, y, C, 1.0, weight)
