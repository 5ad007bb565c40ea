"""L1 penalties and bounds, checked against the optimality conditions."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from reference import assert_optimal, exact_fit, labels_for, problem

import ogive
from ogive import LogisticRegression, Ridge


@pytest.mark.parametrize("l1_ratio", [1.0, 0.4])
@pytest.mark.parametrize("kind", ["binary", "multinomial", "ovr"])
@pytest.mark.parametrize("shape", ["tall", "wide", "sparse"])
def test_elastic_net(shape, kind, l1_ratio, engine):
    rng = np.random.default_rng(7)
    X = {
        "tall": lambda: rng.normal(size=(300, 12)) * np.geomspace(1e-3, 1e3, 12) + 50,
        "wide": lambda: rng.normal(size=(60, 600)),
        "sparse": lambda: scipy.sparse.random_array(
            (900, 1500), density=0.02, rng=rng, format="csr"
        ),
    }[shape]()
    y, weight = (
        labels_for(X, rng, 2 if kind == "binary" else 3),
        rng.integers(0, 4, X.shape[0]) * 1.0,
    )
    model = LogisticRegression(
        C=2, l1_ratio=l1_ratio, multi_class="ovr" if kind == "ovr" else "multinomial"
    )
    assert model.fit(X, y, weight).converged_
    assert 0 < np.count_nonzero(model.coef_) < model.coef_.size
    assert_optimal(model, X, y, 2, l1_ratio, weight)


@pytest.mark.parametrize("seed", range(12))
def test_factors_bounds_and_offsets_together(seed):
    X, y, rng = problem(seed, columns=6, classes=2 + seed % 2)
    factor, ratio = rng.choice([0, 0.5, 1, 20], 6), [0, 0.5, 1][seed % 3]
    lower, upper = rng.choice([-np.inf, -0.2, 0, 0.1], 6), rng.choice([np.inf, 0.1, 0.3], 6)
    offset = rng.normal(size=(len(y), 1 + 2 * (seed % 2)))
    model = LogisticRegression(
        l1_ratio=ratio, penalty_factor=factor, lower_bounds=lower, upper_bounds=upper
    )
    assert_optimal(
        model.fit(X, y, offset=offset), X, y, 1, ratio, None, factor, lower, upper, offset
    )


def test_standardize_offset_and_free_columns_against_an_exact_fit(engine):
    X, y, rng = problem(1)
    X, offset, weight = X * [1e4, 1, 1e-3, 5] + 100, rng.normal(size=len(y)), rng.random(len(y))
    factor = np.array([1, 0, 2, 1])
    variance = np.cov(X.T, aweights=weight, ddof=0).diagonal()
    model = LogisticRegression(C=0.1, standardize=True, penalty_factor=factor).fit(
        X, y, weight, offset
    )
    C = 0.1 / np.maximum(factor * variance, 1e-300)
    assert_allclose(
        model.predict_proba(X, offset), exact_fit(X, y, C, weight, offset=offset)[0], atol=1e-4
    )


def test_a_bound_gives_separated_data_an_optimum():
    X, y = np.arange(10.0)[:, None], np.arange(10) > 4
    assert LogisticRegression(C=np.inf, upper_bounds=2).fit(X, y).coef_ == 2
    assert LogisticRegression(C=np.inf, upper_bounds=0).fit(X, y).coef_ == 0
    with pytest.warns(ogive.SeparationWarning):
        LogisticRegression(C=np.inf, lower_bounds=0).fit(X, y)


@pytest.mark.parametrize("model", ["logistic", "linear"])
@pytest.mark.parametrize("shape", [(300, 20), (50, 500)])
@pytest.mark.parametrize("l1_ratio", [1.0, 0.5, 0.0])
def test_path(model, shape, l1_ratio, engine):
    X, y, rng = problem(2, *shape)
    y = y if model == "logistic" else 1000 * (X[:, 0] + rng.normal(size=len(y)))
    found = ogive.path(X, y, l1_ratio, model=model, Cs=25)
    assert found.coef.shape == (25, 1, shape[1])
    if l1_ratio:
        assert found.n_nonzero[0] == 0 < found.n_nonzero[1]
    for C, fitted in zip(found.Cs, found.models, strict=True):
        assert_optimal(fitted, X, y, C, l1_ratio)


def test_a_path_starts_where_free_columns_leave_it():
    X, y, _ = problem(3)
    found = ogive.path(X, y, penalty_factor=[0, 1, 1, 1], Cs=30)
    assert found.n_nonzero[0] == 1 < found.n_nonzero[1]


def test_linear_lasso_and_positive():
    X, y, _ = problem(4, columns=10)
    assert_optimal(Ridge(8, l1_ratio=1).fit(X, y), X, y, 1 / 8, 1)
    assert_optimal(Ridge(positive=True).fit(X, y), X, y, 1, 0, lower=0)


@pytest.mark.parametrize(("classes", "l1_ratio"), [(2, 1.0), (2, 0.05), (3, 1.0), (5, 0.5)])
@pytest.mark.parametrize("units", [0, 4])
def test_a_weak_penalty_on_wide_correlated_columns(classes, l1_ratio, units):
    rng = np.random.default_rng(classes)
    X = rng.normal(size=(200, 1200)) + 3 * rng.normal(size=(200, 1))
    y = labels_for(X[:, :20], rng, classes)
    X *= 10.0 ** rng.integers(-units, units + 1, 1200)
    model = LogisticRegression(C=100, l1_ratio=l1_ratio, max_iter=100).fit(X, y)
    assert model.converged_
    assert_optimal(model, X, y, 100, l1_ratio)


def test_standardize_adds_up_a_sparse_matrixs_repeated_entries(engine):
    X, y, rng = problem(5)
    X = scipy.sparse.csr_array(X * (rng.random(X.shape) < 0.1))
    halves = scipy.sparse.csr_array(
        (X.data.repeat(2) / 2, X.indices.repeat(2), 2 * X.indptr), X.shape
    )
    fits = (
        LogisticRegression(C=0.01, standardize=True).fit(own, y) for own in (halves, X.toarray())
    )
    assert_allclose(*(fit.coef_ for fit in fits), atol=1e-5)
    assert halves.nnz == 2 * X.nnz


def test_sweeps_ignore_a_huge_row_without_weight():
    rng = np.random.default_rng(0)
    X = rng.random((500, 7000)) * (rng.random((500, 7000)) < 0.02)
    y, weight, held = labels_for(X, rng), np.r_[0.0, np.ones(499)], X.copy()
    held[0] = 1e100
    model = LogisticRegression(l1_ratio=1, C=5).fit(scipy.sparse.csr_array(held), y, weight)
    assert model.n_iter_ < 20
    assert_optimal(model, X, y, 5, 1.0, weight)
