"""Changes to the input that must not change the answer."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from reference import assert_promise, labels_for, problem

from ogive import LogisticRegression

seeds = pytest.mark.parametrize("seed", range(3))
classes = pytest.mark.parametrize("classes", [2, 4])


def fitted(X, y, weight=None, at=None, **settings):
    return LogisticRegression(**settings).fit(X, y, weight).predict_proba(X if at is None else at)


@seeds
@classes
@pytest.mark.parametrize("C", [0.01, 1.0, np.inf])
@pytest.mark.parametrize("intercept", [True, False])
def test_reaches_the_exact_optimum(seed, classes, C, intercept, engine):
    X, y, rng = problem(seed, classes=classes)
    X, weight = X * 10.0 ** rng.integers(-4, 7, 4), rng.exponential(size=len(y))
    model = LogisticRegression(C=C, fit_intercept=intercept).fit(X, y, weight)
    assert_promise(model, X, y, C, weight, intercept)


@seeds
@classes
@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 3.0}])
def test_weights_equal_repeated_rows(seed, classes, class_weight, engine):
    X, y, rng = problem(seed, classes=classes)
    counts = rng.integers(0, 4, len(y))
    repeated = fitted(X.repeat(counts, axis=0), y.repeat(counts), at=X, class_weight=class_weight)
    assert_allclose(fitted(X, y, counts, class_weight=class_weight), repeated, atol=1e-5)


@classes
@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "lil", "dok", "bsr"])
@pytest.mark.parametrize("index", [np.int32, np.int64])
def test_sparse_equals_dense(classes, layout, index, engine):
    X, y, rng = problem(0, columns=12, classes=classes)
    X *= rng.random(X.shape) < 0.15
    X[:, 0] = 1.7e9 + 1e3 * rng.random(len(y))  # a time, which needs centring
    matrix = scipy.sparse.csr_matrix(X)
    matrix.indices, matrix.indptr = matrix.indices.astype(index), matrix.indptr.astype(index)
    assert_allclose(fitted(matrix.asformat(layout), y), fitted(X, y), atol=1e-5)


def test_repeated_sparse_entries_add_up_and_are_left_alone(engine):
    X, y, rng = problem(0, columns=12)
    once = scipy.sparse.csr_array(X * (rng.random(X.shape) < 0.1))
    twice = scipy.sparse.csr_array(
        (once.data.repeat(2) / 2, once.indices.repeat(2), 2 * once.indptr)
    )
    assert_allclose(fitted(twice, y), fitted(once.toarray(), y), atol=1e-5)
    assert twice.nnz == 2 * once.nnz


@seeds
@classes
def test_row_order_and_column_shifts_change_nothing(seed, classes, engine):
    X, y, rng = problem(seed, classes=classes)
    order, shift = rng.permutation(len(y)), 10.0 ** rng.integers(0, 9, 4)
    assert_allclose(fitted(X[order] + shift, y[order]), fitted(X, y)[order], atol=1e-5)


@pytest.mark.parametrize("dtype", ["?", "u1", "i8", "f2", "f4", ">f8", "g", "O"])
def test_any_numeric_type(dtype, engine):
    X, y, _ = problem(0)
    X = np.round(40 * np.abs(X)).astype(dtype) if dtype != "?" else X > 0
    assert_promise(LogisticRegression().fit(X, y), X, y)


@pytest.mark.parametrize(
    "view",
    [
        np.asfortranarray,
        lambda X: X.repeat(2, axis=0)[::2],
        lambda X: X.repeat(2, axis=1)[:, ::2],
        lambda X: np.hstack([X, X])[:, :4],
        lambda X: np.asfortranarray(np.vstack([X, X]))[: len(X)],
        lambda X: X[::-1].copy()[::-1],
        lambda X: X.tolist(),
    ],
)
def test_any_layout(view, engine):
    X, y, _ = problem(0)
    assert_allclose(fitted(view(X), y), fitted(X, y), atol=1e-7)


def test_memory_mapped_read_only_input(tmp_path, engine):
    X, y, rng = problem(0)
    arrays = {"X": X, "y": y, "weight": rng.random(len(y))}
    for name, values in arrays.items():
        np.save(tmp_path / name, values)
    mapped = [np.load(tmp_path / f"{name}.npy", mmap_mode="r") for name in arrays]
    settings = {"class_weight": "balanced"}
    assert_allclose(fitted(*mapped, **settings), fitted(*arrays.values(), **settings))


@classes
@pytest.mark.parametrize("trouble", ["none", "repeated rows", "one huge column", "raw units"])
def test_more_columns_than_rows(classes, trouble, engine):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 120))
    y = labels_for(X, rng, classes)
    if trouble == "repeated rows":
        X[20:] = X[:20]
    X[:, 3] *= 1e9 if trouble == "one huge column" else 1
    X *= 10.0 ** rng.integers(-3, 3, 120) if trouble == "raw units" else 1
    assert_promise(LogisticRegression().fit(X, y), X, y)


@classes
@pytest.mark.parametrize("size", [1e3, 1e7])
@seeds
def test_a_saturating_outlier_does_not_hide_its_column(seed, size, classes, engine):
    X, y, _ = problem(seed, rows=400, classes=classes)
    X[7, 0] = size
    assert_promise(LogisticRegression().fit(X, y), X, y)


@seeds
def test_nearly_hard_margins_in_raw_units(seed):
    rng = np.random.default_rng(seed)
    X = np.exp(rng.normal(size=(50, 150))) * 10.0 ** rng.integers(-5, 8, 150)
    y = labels_for(X, rng)
    assert_promise(LogisticRegression().fit(X, y), X, y)


@classes
def test_collinear_columns_without_a_penalty(classes, engine):
    X, y, _ = problem(0, classes=classes)
    padded = np.column_stack([X, 1e6 * X[:, 0], X[:, 1] + X[:, 2] + 1e5, np.full(len(y), 0.1)])
    assert_allclose(fitted(padded, y, C=np.inf), fitted(X, y, C=np.inf), atol=1e-5)


@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize("classes", [3, 8])
def test_many_classes_ignore_huge_rows_that_have_no_weight(classes, l1_ratio, engine):
    X, y, _ = problem(0, rows=4000, columns=6, classes=classes)
    weight = 1.0 * (np.arange(4000) < 1500)  # so whole tiles, and one thread's rows, have none
    X[1500:] = 1e200
    fit, expected = (
        LogisticRegression(l1_ratio=l1_ratio).fit(*data)
        for data in ((X, y, weight), (X[:1500], y[:1500]))
    )
    assert_allclose(fit.predict_proba(X[:1500]), expected.predict_proba(X[:1500]), atol=1e-4)
