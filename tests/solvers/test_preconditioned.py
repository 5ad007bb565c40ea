"""L-BFGS on the pooled and diagonal preconditioners, against an exact solver."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from reference import assert_promise, exact_fit
from scipy.special import expit, softmax

import ogive
from ogive import LogisticRegression
from ogive.data.batch import Batch
from ogive.data.blocks.dense import DenseBlock
from ogive.data.blocks.single import in_single
from ogive.families import MULTINOMIAL
from ogive.families.logit import LogitLoss
from ogive.objective import passes
from ogive.objective.pooled import pooled_moments
from ogive.solvers import line_search, tuning
from ogive.solvers.memory import Memory
from ogive.solvers.preconditioners import _trust


@pytest.fixture(autouse=True)
def as_if_large(monkeypatch):
    monkeypatch.setattr("ogive.data.blocks.dense.COMPILE_FROM", 0)
    changes = {"CHEAP": 0, "COUPLING": 0, "FIT_PASSES": 200, "PATH_PRICE": 0}
    for name, value in changes.items():
        monkeypatch.setattr(tuning, name, value)


def embeddings(classes, apart=0.4, skew=0.0, rows=1500, columns=30):
    """Unit rows about a common direction, with a decaying spectrum."""
    rng = np.random.default_rng(classes)
    shares = np.arange(1, classes + 1) ** -skew
    y = np.r_[np.arange(classes), rng.choice(classes, rows - classes, p=shares / shares.sum())]
    X = rng.normal(size=(rows, columns)) + apart * rng.normal(size=(classes, columns))[y]
    X = X / np.sqrt(np.arange(1, columns + 1)) + 0.3
    return X / np.linalg.norm(X, axis=1, keepdims=True), y


METHODS = pytest.mark.parametrize(("classes", "name"), [(8, "pooled-bfgs"), (2, "diagonal-bfgs")])
STORAGES = {
    "float32": lambda X: X.astype(np.float32),
    "columns": np.asfortranarray,
    "far from zero": lambda X: X + 1e5,
    "whole numbers": lambda X: (3 * X).round().astype(np.int8),
}


@METHODS
@pytest.mark.parametrize("storage", STORAGES)
def test_every_dense_storage(classes, name, storage):
    X, y = embeddings(classes)
    X = STORAGES[storage](X)
    model = LogisticRegression(C=0.05).fit(X, y)
    assert model.solver_ == name
    assert_promise(model, X, y, 0.05)


@METHODS
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("unit", [1, 1e-45, 1e45])
def test_weights_of_any_unit(classes, name, intercept, unit):
    X, y = embeddings(classes)
    weight = np.random.default_rng(0).integers(0, 3, len(y)) * 1.0
    model = LogisticRegression(C=0.3 / unit, fit_intercept=intercept).fit(X, y, weight * unit)
    assert model.solver_ == name or unit != 1
    expected = exact_fit(X, y, 0.3, weight, intercept)[0]
    assert_allclose(model.predict_proba(X), expected, atol=1e-4)


@METHODS
def test_offsets_and_a_penalty_for_each_column(classes, name):
    X, y = embeddings(classes)
    offset = np.random.default_rng(0).normal(size=(len(y), classes) if classes > 2 else len(y))
    model = LogisticRegression(C=0.01, standardize=True).fit(X, y, offset=offset)
    assert model.solver_ == name
    expected = exact_fit(X, y, 0.01 / X.var(axis=0), offset=offset)[0]
    assert_allclose(model.predict_proba(X, offset=offset), expected, atol=1e-4)


@METHODS
def test_a_stream(classes, name, tmp_path):
    X, y = embeddings(classes)
    for k, rows in enumerate(np.array_split(np.argsort(y), 3)):  # each file lacks some classes
        pl.DataFrame(X[rows]).with_columns(y=y[rows]).write_parquet(tmp_path / f"{k}.parquet")
    model = LogisticRegression(C=0.3).fit(ogive.scan(tmp_path), "y")
    assert model.solver_ == name
    assert_allclose(model.predict_proba(pl.DataFrame(X)), exact_fit(X, y, 0.3)[0], atol=1e-4)


@METHODS
def test_on_a_device(classes, name, place):
    X, y = embeddings(classes)
    weight = np.random.default_rng(0).integers(0, 3, len(y)) * 1.0
    model = LogisticRegression(C=0.3).fit(place(X), place(y), place(weight))
    assert model.solver_ == name
    assert_promise(model, X, y, 0.3, weight)


@pytest.mark.parametrize(("apart", "skew", "C"), [(2, 0, 10), (2, 0, 1e4), (0.5, 2.5, 10)])
def test_separated_and_unbalanced_classes(apart, skew, C):
    X, y = embeddings(8, apart, skew)
    model = LogisticRegression(C=C).fit(X, y)
    assert model.solver_.startswith("pooled-bfgs")
    assert_promise(model, X, y, C)


@METHODS
@pytest.mark.parametrize("size", [1e3, 1e5])
def test_an_outlier_hides_no_gap(classes, name, size):
    X, y = embeddings(classes)
    X[700, :3] = size
    model = LogisticRegression().fit(X, y)
    assert model.solver_.startswith(name)
    assert_promise(model, X, y)


def test_a_row_without_weight_may_overflow_float32():
    X, y = embeddings(8)
    weight, wild = np.r_[np.ones(len(y) - 1), 0], np.r_[X[:-1], 1e200 * X[-1:]]
    model = LogisticRegression().fit(wild, y, weight)
    assert_promise(model, X[:-1], y[:-1])


def test_a_tight_tolerance_ends_in_float64():
    X, y = embeddings(8)
    model = LogisticRegression(tol=1e-8).fit(X, y)
    assert_allclose(model.predict_proba(X), exact_fit(X, y)[0], atol=1e-8, rtol=0)


def correlated(rows, columns, correlation):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns))
    for j in range(1, columns):
        X[:, j] = correlation * X[:, j - 1] + np.sqrt(1 - correlation**2) * X[:, j]
    z = X @ rng.normal(size=columns)
    return X, z / z.std() + rng.logistic(size=rows)


@pytest.mark.parametrize("compiled", [True, False])
@pytest.mark.parametrize("dtype", [np.float32, float])
@pytest.mark.parametrize(("correlation", "name"), [(0, "diagonal-bfgs"), (0.98, "quasi-newton")])
def test_a_hessian_is_bought_only_where_steps_crawl(
    correlation, name, dtype, compiled, monkeypatch
):
    monkeypatch.setattr("ogive.data.blocks.dense.COMPILE_FROM", 0 if compiled else np.inf)
    monkeypatch.setattr(tuning, "FIT_PASSES", 30)
    X, signal = correlated(1501, 37, correlation)
    X, y = (X * np.geomspace(0.1, 10, 37) + 50).astype(dtype), (signal > 0) * 1
    model = LogisticRegression().fit(X, y)
    assert model.solver_.endswith(name)
    assert_promise(model, X, y)


@pytest.mark.parametrize("unit", [1e-25, 1e25])
def test_columns_at_the_ends_of_float32_are_fitted_in_float64(unit):
    X, signal = correlated(1500, 30, 0)
    X, y = (unit * X).astype(np.float32), (signal > 0) * 1
    model = LogisticRegression(standardize=True).fit(X, y)
    assert model.solver_ == "diagonal-bfgs"
    plain = X.astype(float) / unit
    assert_allclose(
        model.predict_proba(X), exact_fit(plain, y, 1 / plain.var(axis=0))[0], atol=1e-4
    )


@pytest.mark.parametrize("correlation", [0, 0.999])
def test_dense_least_squares_is_exact_even_where_steps_would_be_quicker(correlation, monkeypatch):
    monkeypatch.setattr(tuning, "FIT_PASSES", 40)
    X, y = correlated(100, 1200, correlation)
    model, x = ogive.Ridge(0.1).fit(X, y + 1e6), X - X.mean(axis=0)
    fitted = x @ x.T @ np.linalg.solve(x @ x.T + 0.1 * np.eye(100), y - y.mean())
    assert_allclose(model.predict(X) - 1e6, y.mean() + fitted, atol=1e-8 * y.std())


@pytest.mark.parametrize("conjugates", [False, True])
def test_the_memory_keeps_secant_equations_true(conjugates):
    rng, memory = np.random.default_rng(0), Memory(3, conjugates)
    hessian = np.cov(rng.normal(size=(6, 20)))
    for step in (steps := rng.normal(size=(5, 2, 3))):
        memory.learn(step, hessian @ step.ravel())
    inverse = np.eye(6)  # by the textbook's update
    for step, change in memory.recent(3):
        factor = np.eye(6) - np.outer(step, change) / (step @ change)
        inverse = factor @ inverse @ factor.T + np.outer(step, step) / (step @ change)
    assert_allclose(memory.direction(steps[0], np.copy).ravel(), -inverse @ steps[0].ravel())
    for step, change in memory.recent(2 if conjugates else 1):
        assert_allclose(memory.direction(-change.reshape(2, 3), np.copy).ravel(), step)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("columns", [1, 8, 21])
@pytest.mark.parametrize("dtype", [np.float32, np.int8])
def test_kernels_for_one_output_read_nothing_beyond_a_row(order, columns, dtype):
    rng, loss = np.random.default_rng(0), LogitLoss()
    whole = np.full((603, columns + 3), np.nan if dtype == np.float32 else 99, dtype, order)
    X, y = whole[:, :columns], rng.integers(0, 2, 603).astype(np.uint8)
    X[:], weight = rng.integers(-4, 9, X.shape), rng.integers(0, 3, 603) * 1.0
    theta, step = rng.normal(size=(2, 1, columns + 1)) / 5
    batch, design = (
        Batch(DenseBlock(X, np.full(columns, 2.0), 1.0), y, weight),
        np.c_[y**0, X - 2.0],
    )
    p = expit(theta @ design.T)
    gradient, h = weight * (p - y) @ design, weight * p * (1 - p)
    found = passes.evaluate_in_single(loss, theta, step, batch)
    assert_allclose(found.gradient, gradient, atol=1e-6 * np.abs(gradient).max())
    assert_allclose(found.movement, np.abs(step @ design[weight > 0].T).max(), rtol=1e-5)
    sums = passes.evaluate_with_moments(loss, theta, False, batch).gradient
    assert_allclose(sums, [gradient, h @ design, h @ design**2])


@pytest.mark.parametrize("size", [0, 1])
def test_pooled_moments_are_those_of_the_curvature(size, monkeypatch):
    monkeypatch.setattr("ogive.data.blocks.dense.TILE_ROWS", 400)
    X, y = embeddings(4)
    theta = np.random.default_rng(0).normal(size=(4, 31)) * np.r_[1, np.full(30, size)]
    p = softmax(theta[:, :1] + theta[:, 1:] @ X.T, axis=0)
    h, batch = p * (1 - p), Batch(DenseBlock(X, np.zeros(30), 1.0), y)
    found = pooled_moments(MULTINOMIAL.loss(4), theta, 4.0, batch)  # a share that draws every row
    assert_allclose(found.sums, np.c_[h.sum(axis=1), h @ X], rtol=1e-4)
    scatter = sum(own.sum() * np.cov(X.T, aweights=own, bias=True) for own in h)
    assert_allclose(found.scatter, scatter, atol=1e-3)


def test_products_in_float32_keep_six_digits_of_centred_values():
    X, rng = embeddings(4)[0] + 1e6, np.random.default_rng(0)
    block = DenseBlock(X, np.full(30, 1e6), 1.0)
    design = np.c_[np.ones(len(X)), X - 1e6]
    theta, by_row = rng.normal(size=(4, 31)), 1e-60 * rng.normal(size=(4, len(X)))
    assert_allclose(in_single(block).product(theta), theta @ design.T, atol=3e-6)
    assert_allclose(in_single(block).transposed_product(by_row), by_row @ design, atol=1e-64)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize(("classes", "unit"), [(3, None), (11, 1e-60)])
def test_the_fused_pass_agrees_with_scipy(order, classes, unit):
    (X, y), rng = embeddings(classes, rows=4501, columns=21), np.random.default_rng(0)
    theta, step = rng.normal(size=(2, classes, 22))
    weight = None if unit is None else unit * rng.integers(0, 3, len(y))
    block = DenseBlock(np.asarray(X + 1e6, order=order), np.full(21, 1e6), 1.0)
    batch, loss = Batch(block, y.astype(np.uint8), weight), MULTINOMIAL.loss(classes, True)
    found = passes.evaluate_in_single(loss, theta, step, batch)

    design, w = np.c_[np.ones(len(y)), X], np.ones(len(y)) if weight is None else weight
    p, change = softmax(theta @ design.T, axis=0), step @ design.T
    gradient = (p - np.eye(classes)[y].T) * w @ design
    assert_allclose(found.loss, -w @ np.log(p[y, range(len(y))]), rtol=1e-6)
    assert 1e-10 < np.abs(found.gradient - gradient).max() / np.abs(gradient).max() < 1e-5
    moved = np.abs(change - change[p.argmax(axis=0), range(len(y))])
    assert_allclose(found.movement, moved[:, w > 0].max(), rtol=1e-5)


def test_a_scouted_step_ends_near_the_least_cost_on_its_line(monkeypatch):
    X, y = embeddings(2, apart=1, rows=6000, columns=120)
    plain = LogisticRegression(C=100).fit(X, y)
    monkeypatch.setattr(tuning, "SCOUT_FROM", 0)
    slopes, scout = [], line_search._scouted_fraction

    def watched(objective, theta, direction, decrement):
        fraction = scout(objective, theta, direction, decrement)
        point = objective.evaluate(theta + fraction * direction)
        slopes.append(objective.slope(point, direction) / decrement)
        return fraction

    monkeypatch.setattr(line_search, "_scouted_fraction", watched)
    model = LogisticRegression(C=100).fit(X, y)
    assert np.median(np.abs(slopes)) < 0.15
    assert_allclose(model.predict_proba(X), plain.predict_proba(X), atol=1e-4)
    assert_promise(model, X, y, 100)


@pytest.mark.parametrize(("C", "name"), [(0.01, "diagonal-bfgs"), (100, "dual")])
def test_a_strong_penalty_spares_wide_rows_their_gram_matrix(C, name, monkeypatch):
    monkeypatch.setattr(tuning, "FIT_PASSES", 20)
    X, y = embeddings(2, rows=100, columns=300)
    model = LogisticRegression(C=C).fit(X, y)
    assert model.solver_.startswith(name)
    assert_promise(model, X, y, C)


@pytest.mark.parametrize(("shared", "least", "most"), [(0, 0, 0.2), (1, 0.9, 1)])
def test_only_correlations_beyond_sampling_error_are_trusted(shared, least, most):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 60)) + shared * rng.normal(size=(5000, 1))
    batch = Batch(DenseBlock(X, np.zeros(60), 1.0), None)
    found = pooled_moments(MULTINOMIAL.loss(4), np.zeros((4, 61)), 0.03, batch)
    assert least <= _trust(found.scatter, found.noise / found.sums[:, 0].sum() ** 2) <= most
