"""Inputs that are large enough for sampling and kernels, and that would mislead a sample."""

import tracemalloc

import numpy as np
import pytest
import scipy.sparse
from reference import assert_promise, labels_for, problem

from ogive import LogisticRegression


@pytest.mark.parametrize("C", [1.0, 1e6])
@pytest.mark.parametrize(
    "trouble",
    ["none", "by label", "by column", "rare flag", "rare class", "huge weights", "outlier"],
)
def test_inputs_that_mislead_a_sample(trouble, C):
    X, y, rng = problem(0, rows=400_000, columns=5)
    weight = None
    if trouble.startswith("by"):
        order = np.argsort(y if trouble == "by label" else X[:, 0], kind="stable")
        X, y = X[order], y[order]
    elif trouble == "rare flag":
        X[:, 0] = 0
        X[[11, 200_001, 399_990], 0], y[[11, 200_001, 399_990]] = 1, [1, 0, 1]
    elif trouble == "rare class":
        y = (rng.random(len(y)) < 6e-5 * np.exp(X[:, 0])).astype(int)
    elif trouble == "huge weights":
        weight = np.ones(len(y))
        weight[rng.integers(len(y), size=4)] = 1e8
    elif trouble == "outlier":
        X[123_456, 1] = 1e7
    assert_promise(LogisticRegression(C=C).fit(X, y, weight), X, y, C, weight)


@pytest.mark.parametrize(
    ("rows", "columns", "classes"), [(60_000, 10, 4), (4000, 300, 2), (2500, 220, 5)]
)
def test_correlated_columns(rows, columns, classes):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(rows, columns)).cumsum(axis=1).astype(np.float32)
    y = labels_for(X, rng, classes)
    assert_promise(LogisticRegression().fit(X, y), X, y)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("twin", [False, True])
def test_conjugate_gradients_on_sparse_rows(classes, twin, monkeypatch):
    monkeypatch.setattr("ogive.solvers.tuning.MAX_COUPLED", 0)  # no Hessian may be factored
    rng = np.random.default_rng(2)
    X = rng.exponential(size=(8000, 200)) * (rng.random((8000, 200)) < 4 / np.arange(4, 204) ** 0.8)
    y = labels_for(X, rng, classes)
    if twin:  # the signal is in a direction so flat that CG finds it last
        X[:, 1] = X[:, 0] + 1e-3 * (y + rng.normal(size=len(y)))
    assert_promise(LogisticRegression(C=100).fit(scipy.sparse.csr_array(X), y), X, y, 100)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_fit_adds_under_a_quarter_of_the_size_of_x(dtype, order):
    X, y, _ = problem(0, rows=400_000, columns=50)
    X = X.astype(dtype, order)
    LogisticRegression().fit(X, y)  # compile first
    tracemalloc.start()
    LogisticRegression().fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 4
