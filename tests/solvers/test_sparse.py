"""The methods for sparse rows and for tables with factors, against an exact solver."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from reference import assert_promise, exact_fit, labels_for

import ogive
from ogive import LogisticRegression
from ogive.data.batch import Batch
from ogive.data.blocks.coded import CodedBlock, Layout
from ogive.data.blocks.dense import DenseBlock
from ogive.data.blocks.sparse import SparseBlock
from ogive.data.sources.source import MemorySource
from ogive.families.gaussian import SquaredLoss
from ogive.objective.objective import Objective
from ogive.penalties.penalty import Penalty
from ogive.solvers import tuning
from ogive.solvers.diagonal import CentredDiagonal
from ogive.solvers.packed_rows import PackedRows
from ogive.solvers.sparse_softmax import SparseSoftmaxSystem

COMPILED = pytest.mark.parametrize("engine", ["compiled"], indirect=True)


@pytest.fixture(autouse=True)
def as_if_large(monkeypatch):
    monkeypatch.setattr(tuning, "LEAST_SAVED", 0)
    monkeypatch.setattr(tuning, "COEFFICIENT_COST", 100)
    monkeypatch.setattr(tuning, "MAX_COUPLED", 0)


@pytest.fixture
def single_solves(monkeypatch):
    """Grows by one for each Newton step that is found in float32."""
    calls, steps = [], SparseSoftmaxSystem.steps
    monkeypatch.setattr(SparseSoftmaxSystem, "steps", lambda *a: calls.append(1) or steps(*a))
    return calls


def words(classes, rows=60, columns=140):
    """Frequencies as in Zipf's law, so that many columns are empty or occur once."""
    rng = np.random.default_rng(classes)
    drawn = (columns ** rng.random(5 * rows)).astype(int)
    places = np.arange(rows).repeat(5), drawn
    X = scipy.sparse.csr_array((rng.normal(0.5, 0.5, 5 * rows), places), (rows, columns))
    y = labels_for(X, rng, classes)
    y[:classes] = range(classes)
    return X, y, np.r_[np.ones(classes), rng.integers(0, 3, rows - classes)]


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("intercept", [True, False])
def test_weights_offsets_and_penalty_factors(classes, intercept, engine):
    X, y, weight = words(classes)
    rng = np.random.default_rng(0)
    offset = rng.normal(size=(len(y), classes) if classes > 2 else len(y))
    factor = rng.lognormal(size=X.shape[1])
    model = LogisticRegression(C=5, fit_intercept=intercept, penalty_factor=factor)
    model.fit(X, y, weight, offset=offset)
    assert model.solver_ == "merged+newton-cg"
    expected = exact_fit(X, y, 5 / factor, weight, intercept, offset)[0]
    assert_allclose(model.predict_proba(X, offset=offset), expected, atol=1e-4)


@pytest.mark.parametrize("classes", [2, 3])
def test_one_column_in_raw_units_does_not_make_words_dense(classes):
    X, y, _ = words(classes, columns=2000)
    income = np.random.default_rng(0).normal(5e5, 1e5, (len(y), 1))
    X = scipy.sparse.hstack([X, income], "csr")
    model = LogisticRegression(C=10).fit(X, y)
    assert "dual" not in model.solver_
    assert_promise(model, X, y, 10)


def test_merged_least_squares(engine):
    X, y, _ = words(5)
    model = ogive.Ridge(0.1, fit_intercept=False).fit(X, y)
    assert model.solver_ == "merged+newton-cg"
    A = X.toarray()
    assert_allclose(model.coef_, A.T @ np.linalg.solve(A @ A.T + 0.1 * np.eye(60), y), atol=1e-4)


@pytest.mark.parametrize("classes", [2, 3])
def test_paths_and_warm_starts(classes, engine):
    X, y, _ = words(classes)
    last = ogive.path(X, y, Cs=[0.1, 1, 10], l1_ratio=0).models[-1]
    assert_allclose(last.predict_proba(X), exact_fit(X, y, 10)[0], atol=1e-4)
    model = LogisticRegression(C=10, warm_start=True).fit(X, y)
    cold = model.n_iter_.max()
    assert model.fit(X, y).n_iter_.max() <= 2 < cold
    assert_promise(model, X, y, 10)


def test_a_row_without_weight_is_still_checked(engine):
    X, y, weight = words(3)
    X.data[X.indptr[weight.argmin()]] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        LogisticRegression().fit(X, y, weight)


@COMPILED
@pytest.mark.parametrize(
    ("C", "unit", "is_single"),
    [(10, 1, True), (1e5, 1, True), (10, 1e45, False), (10, 1e-45, False)],
)
def test_float32_steers_only_within_its_range(C, unit, is_single, engine, single_solves):
    X, y, weight = words(5)
    model = LogisticRegression(C=C / unit).fit(X, y, weight * unit)
    assert bool(single_solves) == is_single
    assert_allclose(model.predict_proba(X), exact_fit(X, y, C, weight)[0], atol=1e-4)


@COMPILED
def test_float32_reaches_a_tight_tolerance(engine, single_solves):
    X, y, _ = words(5)
    model = LogisticRegression(tol=1e-8).fit(X, y)
    assert single_solves
    assert_allclose(model.predict_proba(X), exact_fit(X, y)[0], atol=1e-8, rtol=0)


@COMPILED
def test_a_huge_column_turns_to_float64(engine, single_solves):
    X, y, _ = words(3)
    X.data[X.indices == 1] *= 1e6
    assert_promise(LogisticRegression().fit(X, y), X, y)
    assert not single_solves


@pytest.mark.parametrize("outputs", [1, 3, 8, 9, 14, 20, 21, 28, 32, 33, 70])
def test_products_with_any_number_of_outputs(outputs):
    X, rng = words(2)[0], np.random.default_rng(0)
    block, design = SparseBlock(X, np.zeros(140), 1.0, True), np.c_[np.ones(60), X.toarray()]
    theta, h = rng.normal(size=(outputs, 141)), rng.random((outputs, 60))
    assert_allclose(block.product(theta), theta @ design.T)
    assert_allclose(block.moments(h), [h @ design, h @ design**2])


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(("C", "gives_way"), [(0.05, False), (1000, True)])
def test_only_a_strong_penalty_stays_with_bfgs(C, gives_way, intercept, engine):
    X, y, weight = words(2, rows=600, columns=100)
    model = LogisticRegression(C=C, fit_intercept=intercept).fit(X, y, weight)
    assert model.solver_.endswith("newton-cg") if gives_way else model.solver_ == "diagonal-bfgs"
    assert_promise(model, X, y, C, weight, intercept)


@COMPILED
@pytest.mark.parametrize(("rows", "method"), [(70, "dual+"), (400, "quasi-newton")])
def test_a_table_that_is_mostly_numbers_is_fitted_as_dense(rows, method, engine, monkeypatch):
    monkeypatch.setattr(tuning, "MAX_COUPLED", 6000)
    monkeypatch.setattr(tuning, "FEWEST_STEPS", np.inf)
    rng, codes = np.random.default_rng(0), np.arange(rows) % 52
    numbers = rng.normal(size=(rows, 110))
    design = np.c_[numbers, np.eye(52)[codes]]
    y = labels_for(design, rng)
    frame = pd.DataFrame(numbers).add_prefix("x").assign(g=pd.Categorical(codes))
    model = LogisticRegression(standardize=False).fit(frame, y)
    assert model.solver_.startswith(method)
    assert_allclose(model.predict_proba(frame), exact_fit(design, y)[0], atol=1e-4)


@pytest.mark.parametrize("constant", [0.0, 1.0])
@pytest.mark.parametrize("references", [[False] * 3, [True, False, True]])
@pytest.mark.parametrize(("order", "dtype"), [("C", np.float32), ("F", np.float64)])
def test_the_gram_matrix_of_a_table(constant, references, order, dtype):
    rng, sizes = np.random.default_rng(0), [2, 5, 9]
    numbers = np.asarray(rng.normal(size=(9000, 4)), order=order)
    codes = rng.integers(0, sizes, (9000, 3)).T.astype(np.uint32, "C")
    levels = [np.eye(n)[own, r:] for n, own, r in zip(sizes, codes, references, strict=True)]
    design = np.hstack([np.full((9000, 1), constant), numbers - 0.5, *levels])[100:]
    dense = DenseBlock(numbers, np.full(4, 0.5), constant, True)
    block = CodedBlock(dense, codes, Layout.of(sizes, references)).rows(slice(100, 9000))
    rows = np.flatnonzero(rng.random(8900) < 0.95)
    h = rng.random(len(rows))
    assert_allclose(block.dense(), design)
    assert_allclose(block.gram(h, rows, dtype), design[rows].T * h @ design[rows], atol=0.01)


@COMPILED
@pytest.mark.parametrize("intercept", [True, False])
def test_a_long_fit_packs_its_rows(intercept, engine, monkeypatch):
    calls, run = [], PackedRows.hessian_product
    monkeypatch.setattr(PackedRows, "hessian_product", lambda *a: calls.append(1) or run(*a))
    monkeypatch.setattr(tuning, "PACK_FROM", 0)
    monkeypatch.setattr(tuning, "LEAST_SAVED", np.inf)
    X, y, weight = words(2, rows=600)
    X.data[X.indptr[weight.argmin()]] = 1e100
    model = LogisticRegression(C=300, fit_intercept=intercept, tol=1e-7).fit(X, y, weight)
    assert calls
    X, y, weight = X[weight > 0], y[weight > 0], weight[weight > 0]
    assert_allclose(model.predict_proba(X), exact_fit(X, y, 300, weight, intercept)[0], atol=1e-7)


def test_with_no_intercept_the_mean_is_part_of_the_preconditioner():
    X = np.random.default_rng(0).normal(1, 1, size=(50, 6))
    batch = Batch(SparseBlock(scipy.sparse.csr_array(X), np.zeros(6), 0.0), np.zeros((1, 50)))
    origin, penalty = np.zeros((1, 7)), Penalty.ridge(2.0, 7, 0.0)
    objective = Objective(MemorySource(batch), SquaredLoss(1), penalty, 50.0, origin)
    matrix = np.diag(2 + 50 * X.var(axis=0)) + 50 * np.outer(X.mean(axis=0), X.mean(axis=0))
    solved = CentredDiagonal(objective, origin)(np.arange(7.0)[None])
    assert_allclose(solved[0, 1:], np.linalg.solve(matrix, np.arange(1, 7)))
