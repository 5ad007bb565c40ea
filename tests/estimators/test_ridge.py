import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from reference import dense
from sklearn import linear_model

import ogive
from ogive import Ridge, RidgeCV

NIST = [
    "Filip",
    "Longley",
    "NoInt1",
    "NoInt2",
    "Norris",
    "Pontius",
    *(f"Wampler{k}" for k in range(1, 6)),
]


def data(rows, columns, targets=(), sparse=False):
    rng = np.random.default_rng(rows)
    X = rng.normal(size=(rows, columns)) * (rng.random((rows, columns)) < 0.2)
    y = X @ rng.normal(size=(columns, *targets)) + rng.normal(size=(rows, *targets)) + 5
    return scipy.sparse.csr_array(X) if sparse else X, y, rng.random(rows) + 0.1


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("targets", [(), (3,)])
@pytest.mark.parametrize("shape", [(200, 10), (30, 100)])
@pytest.mark.parametrize("intercept", [True, False])
def test_against_scikit_learn(shape, targets, sparse, intercept, engine):
    X, y, weight = data(*shape, targets, sparse)
    ours = Ridge(0.3, fit_intercept=intercept).fit(X, y, weight)
    theirs = linear_model.Ridge(0.3, fit_intercept=intercept, solver="svd").fit(dense(X), y, weight)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-4 if sparse else 1e-9)
    assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-4 if sparse else 1e-9)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("shape", [(25, 4), (15, 40)])
def test_leave_one_out_equals_refitting(shape, sparse, engine):
    (X, y, weight), alphas = data(*shape, (2,), sparse), [1e-5, 0.1, 30]
    errors = np.empty((len(y), 2, 3))
    for i, k in np.ndindex(len(y), 3):
        rest = np.arange(len(y)) != i
        fitted = linear_model.Ridge(alphas[k], solver="svd").fit(
            dense(X)[rest], y[rest], weight[rest]
        )
        errors[i, :, k] = weight[i] * (fitted.predict(dense(X)[[i]]) - y[i]) ** 2
    model = RidgeCV(alphas, store_cv_results=True, alpha_per_target=True).fit(X, y, weight)
    assert_allclose(model.cv_results_, errors, rtol=1e-6)
    assert_allclose(model.alpha_, np.take(alphas, errors.mean(axis=0).argmin(axis=1)))


def test_folds_agree_with_scikit_learn():
    X, y, _ = data(80, 30)
    ours, theirs = (
        kind(np.geomspace(0.01, 100, 9), cv=4).fit(X, y) for kind in (RidgeCV, linear_model.RidgeCV)
    )
    assert_allclose([ours.alpha_, ours.best_score_], [theirs.alpha_, theirs.best_score_])


def test_no_penalty_on_singular_columns(engine):
    X, y, _ = data(50, 4)
    wider = np.column_stack([X, X[:, 0] - 2 * X[:, 1], np.ones(50)])
    assert_allclose(
        Ridge(0).fit(wider, y).predict(wider), linear_model.LinearRegression().fit(X, y).predict(X)
    )


@pytest.mark.parametrize("name", NIST)
def test_nist(name, published, expected):
    known, values = (
        expected[f"nist_{name}"],
        np.loadtxt(published / f"nist/{name}.dat", skiprows=60),
    )
    X, y, intercept = values[:, 1:], values[:, 0], "B0" in known["terms"]
    options = {
        "fit_intercept": intercept,
        "degree": 1 if X.shape[1] > 1 else len(known["terms"]) - intercept,
    }
    model, fit = Ridge(0, **options).fit(X, y), ogive.linear(X, y, **options)
    digits = known["computed_not_published"]["correct_digits_of_worst_coef"]["numpy_qr"] - 1
    for coef in ([model.intercept_] * intercept + list(model.coef_), fit.table()["estimate"]):
        assert_allclose(coef, known["coef"], rtol=10**-digits)
    assert_allclose(
        fit.table()["std_error"], known["se"], rtol=1e-6, atol=1e-9 * (not any(known["se"]))
    )
    assert_allclose(
        [fit.sigma, fit.r2], [known["residual_sd"], known["r_squared"]], rtol=1e-6, atol=1e-9
    )
