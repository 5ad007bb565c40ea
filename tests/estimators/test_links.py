"""`link=` in the estimators and in selection, against SciPy's optimiser on the likelihood."""

import pickle
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import skops.io
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, stats
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold

import ogive
from ogive import LogisticRegression, LogisticRegressionCV

DISTRIBUTIONS = {"probit": stats.norm, "cloglog": stats.gumbel_l}
RNG = np.random.default_rng(0)
N = 240
X = RNG.normal(size=(N, 3))
Y = (RNG.normal(size=N) < X @ [1.2, -0.6, 0] - 0.5) * 1
pytestmark = pytest.mark.parametrize("link", DISTRIBUTIONS)


def losses(link, z, y):
    return -np.where(y, DISTRIBUTIONS[link].logcdf(z), DISTRIBUTIONS[link].logsf(z))


def optimum(link, X=X, y=Y, C=np.inf, l1_ratio=0.0, weight=1.0, offset=0.0):
    """The coefficients, the intercept and the objective. The L1 term is smooth in w = u − v."""
    p = X.shape[1]

    def objective(theta):
        w = theta[:p] - theta[p:-1]
        penalty = (1 - l1_ratio) * w @ w / 2 + l1_ratio * theta[:-1].sum()
        return np.sum(weight * losses(link, X @ w + theta[-1] + offset, y)) + penalty / C

    bounds = [(0, 10)] * 2 * p + [(-10, 10)]
    found = optimize.minimize(
        objective, np.zeros(2 * p + 1), jac="3-point", method="SLSQP", bounds=bounds, tol=1e-11
    )
    return found.x[:p] - found.x[p:-1], found.x[-1], found.fun


def held_out_loss(link, train, test, **options):
    coef, intercept, _ = optimum(link, X[train], Y[train], **options)
    return losses(link, X[test] @ coef + intercept, Y[test]).mean()


@pytest.mark.parametrize(("C", "l1_ratio"), [(np.inf, 0), (0.05, 0), (0.1, 1), (0.1, 0.5)])
def test_the_optimum_with_weights_and_an_offset(link, C, l1_ratio):
    weight, offset = np.arange(N) % 3, X[:, 2] / 4
    fitted = LogisticRegression(C=C, l1_ratio=l1_ratio, link=link).fit(X, Y, weight, offset)
    coef, intercept, _ = optimum(link, X, Y, C, l1_ratio, weight, offset)
    expected = DISTRIBUTIONS[link].cdf(X @ coef + intercept + offset)
    assert_allclose(fitted.predict_proba(X, offset)[:, 1], expected, atol=1e-4)
    spreads = abs(coef) * X.repeat(weight, axis=0).std(axis=0)
    assert_allclose(fitted.feature_importances_, spreads / spreads.sum(), atol=1e-4)


@pytest.mark.parametrize("positive", [0, 1])
def test_the_link_and_the_threshold_speak_of_the_positive_class(link, positive):
    fitted = LogisticRegression(C=np.inf, link=link, positive=positive, costs=(1, 4)).fit(X, Y)
    coef, intercept, _ = optimum(link, y=positive == Y)
    p = DISTRIBUTIONS[link].cdf(X @ coef + intercept)
    assert_allclose(fitted.predict_proba(X)[:, positive], p, atol=1e-4)
    assert_array_equal(fitted.predict(X) == positive, p > 0.2)
    assert_allclose(fitted.coef_[0], coef if positive else -coef, atol=1e-4)
    assert "odds" not in str(fitted.summary()).lower()


def test_a_fit_keeps_its_link_until_the_next(link, tmp_path):
    fitted = LogisticRegression(link=link, warm_start=True).fit(X, Y)
    expected = fitted.predict_proba(X)
    fitted.set_params(link="logit").model_.save(tmp_path / "model.json")
    saved = skops.io.dumps(fitted)
    for same in (
        fitted,
        pickle.loads(pickle.dumps(fitted)),
        skops.io.loads(saved, trusted=skops.io.get_untrusted_types(data=saved)),
        ogive.load(tmp_path / "model.json"),
    ):
        assert_array_equal(same.predict_proba(X), expected)
    assert_allclose(fitted.fit(X, Y).coef_, LogisticRegression().fit(X, Y).coef_, atol=1e-4)
    assert_allclose(fitted.set_params(link=link).fit(X, Y).predict_proba(X), expected, atol=1e-4)


@pytest.mark.parametrize("is_fitted", [True, False])
def test_coefficients_that_are_set_by_hand(link, is_fitted):
    own = LogisticRegression(link=link, threshold=0.3)
    own = own.fit(X, Y) if is_fitted else own
    own.coef_, own.intercept_, own.classes_ = np.array([[1.0, 2, 3]]), np.array([0.5]), [0, 1]
    p = DISTRIBUTIONS[link].cdf(X @ [1, 2, 3] + 0.5)
    assert_allclose(own.predict_proba(X)[:, 1], p)
    assert_array_equal(own.predict(X), p > 0.3)
    if not is_fitted:
        with pytest.raises(ogive.InputError, match="'positive' parameter must be None"):
            own.set_params(positive=0).predict(X)


def own_scorer(estimator, X, y):
    return -log_loss(y, estimator.predict_proba(X))


@pytest.mark.parametrize("scoring", [None, "neg_log_loss", own_scorer])
def test_cross_validation(link, scoring):
    Cs, splits = [0.01, 1], list(KFold(2).split(X))
    found = LogisticRegressionCV(Cs=Cs, cv=splits, link=link, scoring=scoring).fit(X, Y)
    expected = [[-held_out_loss(link, *split, C=C) for C in Cs] for split in splits]
    assert_allclose(found.scores_[:, 0], expected, atol=1e-4)
    assert_allclose(found.coef_[0], optimum(link, C=found.C_)[0], atol=1e-4)
    assert found.set_params(refit=False).fit(X, Y).model_.link == link


@pytest.mark.parametrize("offset", [None, X[:, 2] / 4])
def test_a_path_starts_where_the_first_coefficient_leaves_zero(link, offset):
    found = ogive.path(X, Y, Cs=4, span=100, link=link, offset=offset)
    options = {"l1_ratio": 1, "offset": 0 if offset is None else offset}
    assert not found.coef[0].any()
    assert abs(optimum(link, C=1.01 * found.Cs[0], **options)[0]).max() > 1e-3
    for C, coef in zip(found.Cs, found.coef, strict=True):
        assert_allclose(coef[0], optimum(link, C=C, **options)[0], atol=1e-4)


@pytest.mark.parametrize("method", ["backward", "lasso"])
def test_selection_finds_the_least_aic(link, method):
    subsets = [list(own) for size in (1, 2, 3) for own in combinations(range(3), size)]
    aic, best = min((2 * optimum(link, X[:, own])[2] + 2 * len(own) + 2, own) for own in subsets)
    found = ogive.select_features(pd.DataFrame(X, columns=[*"abc"]), Y, method, link=link)
    assert (np.flatnonzero(found.support).tolist(), found.model.link) == (best, link)
    assert found.score == pytest.approx(aic)


def test_a_diagnosis(link):
    splits = list(KFold(2).split(X))
    found = ogive.diagnose(LogisticRegression(link=link), X, Y, cv=splits, values=[1.0])
    expected = np.mean([held_out_loss(link, *split, C=1) for split in splits])
    assert found.validation_loss == pytest.approx(expected, abs=1e-5)
    assert found.baseline_loss == pytest.approx(optimum(link, X[:, :0])[2] / N)


def test_a_report_refits_with_the_link_and_finds_a_missed_curve(link, monkeypatch):
    pages, y = [], X[:, 0] ** 2 + X[:, 1] - 1 > np.random.default_rng(1).normal(size=N) / 2
    monkeypatch.setattr("ogive.report.page.write_page", lambda found, path: pages.append(found))
    fitted = LogisticRegression(link=link).fit(X, y).set_params(link="logit")
    ogive.write_report(fitted, "", X, y)
    ogive.write_report(fitted, "", X[:100], y[:100])
    own, other = pages
    assert (own.test, own.facts()["Link"], own.underfit.degree) == (None, link, 2)
    expected = losses(link, fitted.decision_function(X[:100]), y[:100]).mean()
    assert other.quality()["log_loss"]["model"] == pytest.approx(expected)


def test_a_link_is_refused_by_name_where_it_has_no_meaning(link):
    for call in (
        lambda: LogisticRegression(link=link).fit(X, np.arange(N) % 3),
        lambda: LogisticRegressionCV(link=link, multi_class="ovr").fit(X, np.arange(N) % 3),
        lambda: ogive.path(X, X[:, 0], model="linear", link=link),
        lambda: ogive.select_features(X, X[:, 0], model="linear", link=link),
        lambda: ogive.LogisticNetwork().set_params(link=link),
        lambda: ogive.Ridge().set_params(link=link),
    ):
        with pytest.raises(ValueError, match="link"):
            call()
