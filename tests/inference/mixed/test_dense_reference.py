"""The sparse algebra against the textbook's dense formulas, on generated groups."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats
from scipy.linalg import block_diag

import ogive
from ogive.data.threads import computing
from ogive.errors import UnseenLevelWarning
from ogive.inference.mixed import estimation, modes, pattern, pieces, rows

# Each random part, with its terms: the columns of Z, and the columns that make the groups.
MODELS = {
    "(1 | g)": [(["one"], ["g"])],
    "(1 + x | g)": [(["one", "x"], ["g"])],
    "(1 | g/h)": [(["one"], ["g"]), (["one"], ["g", "h"])],
    "(1 + x | g) + (1 + x | g:h)": [(["one", "x"], ["g"]), (["one", "x"], ["g", "h"])],
    "(1 + x | g) + (1 + v | k) + (1 | h)": [
        (["one", "x"], ["g"]),
        (["one", "v"], ["k"]),
        (["one"], ["h"]),
    ],
}


def generated(seed, n=240):
    rng = np.random.default_rng(seed)
    d = pd.DataFrame({"one": 1.0, "x": rng.normal(size=n), "v": rng.normal(size=n)})
    d["g"], d["h"], d["k"] = rng.integers((14, 3, 9), size=(n, 3)).T
    b = rng.normal(size=(4, 42))
    z = d.x / 2 + b[0, d.g] + b[1, d.g] * d.x / 2 + b[2, 3 * d.g + d.h] + b[3, d.k] * (1 + d.v) / 2
    return d.assign(y=z + rng.normal(size=n), trials=5, hits=rng.binomial(5, special.expit(z)))


def group_covariance(fit, terms, first, second):
    """ZGZᵀ between two sets of rows."""
    table, total = pd.DataFrame(fit.summary().curves[0][1]), 0.0
    for columns, group in terms:
        own = table.variance[table.group == ":".join(group)].to_numpy()
        sigma = own[[[0, 2], [2, 1]]] if len(columns) == 2 else own[None]
        same = (first[group].to_numpy()[:, None] == second[group].to_numpy()).all(axis=2)
        total += same * (first[columns].to_numpy() @ sigma @ second[columns].to_numpy().T)
    return total


@pytest.mark.parametrize(("seed", "random"), list(enumerate(MODELS)))
def test_likelihood_and_prediction_errors_of_a_linear_model(seed, random):
    d = generated(seed)
    new = generated(99, 12).assign(g=np.r_[0:10, 50, 51], k=np.r_[70, 0:9, 71, 1])
    fit = ogive.linear(f"y ~ x + {random}", d, reml=False)
    covariance = lambda a, b: group_covariance(fit, MODELS[random], a, b)  # noqa: E731
    V, between = covariance(d, d) + fit.sigma**2 * np.eye(len(d)), covariance(new, d)
    X, beta = d[["one", "x"]].to_numpy(), fit.table().estimate.to_numpy()
    assert_allclose(stats.multivariate_normal(X @ beta, V).logpdf(d.y), fit.log_likelihood)
    assert_allclose(fit.covariance, np.linalg.inv(X.T @ np.linalg.solve(V, X)), rtol=1e-5)

    kriging = np.linalg.solve(V, between.T).T
    left = new[["one", "x"]].to_numpy() - kriging @ X
    variances = covariance(new, new) - kriging @ between.T + left @ fit.covariance @ left.T
    with pytest.warns(UnseenLevelWarning, match="get a random effect of 0:"):
        found = fit.predict(new, interval="prediction")
    assert_allclose(found.estimate, left @ beta + kriging @ d.y, atol=1e-5)
    assert_allclose(found.std_error**2, variances.diagonal() + fit.sigma**2, rtol=1e-5)


@pytest.mark.parametrize(
    ("random", "options"),
    [
        ("(1 + x | g)", {"link": "cloglog"}),
        ("(1 + x | g) + (1 + v | k) + (1 | h)", {"link": "probit"}),
        ("(1 | g/h)", {}),
        ("(0 + x | g)", {"quadrature": 3, "link": "probit"}),
        ("(1 | g:h)", {"quadrature": 15}),
    ],
)
def test_derivatives_are_those_of_the_value(random, options):
    fit = ogive.logistic(f"hits ~ x + {random}", generated(5), trials="trials", **options)
    optimum, rng = fit.fitted.optimum, np.random.default_rng(0)
    likelihood, root = optimum.likelihood.with_prior(np.array([[0.5, 2.0]])), optimum.search.root
    x, step = optimum.x + rng.normal(0, 0.2, len(root)), 1e-4 * rng.normal(size=len(root))
    with computing():
        rise = likelihood(x + step).value - likelihood(x - step).value
        assert_allclose(rise / 2, likelihood(x).gradient @ step, rtol=1e-5)
        moved = [optimum.likelihood(optimum.x + way * 1e-3 * root[:, 0]) for way in (1, -1)]
    curvature = (moved[0].gradient - moved[1].gradient) @ root / 2e-3
    assert_allclose(curvature, np.eye(len(root))[0], atol=3e-3)


@pytest.mark.parametrize("random", MODELS)
def test_the_forms_for_large_data_change_nothing(random, monkeypatch):
    def results():
        fit = ogive.logistic(f"hits ~ x + {random}", generated(6), trials="trials")
        tables = fit.table(), fit.random_effects()
        return np.concatenate([own[["estimate", "std_error"]] for own in tables])

    expected = results()
    monkeypatch.setattr(pieces, "_ROWS", 100)
    monkeypatch.setattr(pattern, "_DENSE_SHARE", 0.7)
    monkeypatch.setattr(modes, "_DEAR", 1)
    monkeypatch.setattr(rows, "LogitLosses", rows.CompiledLogitLosses)
    assert_allclose(results(), expected, rtol=1e-4, atol=1e-5)


def test_a_prior_on_coefficients_is_a_random_effect_of_known_variance():
    d = generated(7)
    fit = ogive.linear("y ~ x + v + (1 | g)", d)
    own = fit.fitted.optimum
    with computing():
        prior = own.coordinates.prior(np.array([0.0, 0.0, 300.0]))
        found = estimation.refitted(own, own.likelihood.with_prior(prior))
    beta = found.coordinates.coefficients(found.x[:3])
    Z = found.x[3] * np.equal.outer(d.g.to_numpy(), np.arange(14))
    A = np.column_stack([d.one, d.x, d.v, Z])
    expected = np.linalg.solve(A.T @ A + block_diag(0, 0, 300, np.eye(14)), A.T @ d.y)
    assert_allclose(beta[1:], expected[1:3], rtol=1e-6)
