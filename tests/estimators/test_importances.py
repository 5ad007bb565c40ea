"""`feature_importances_`, and what the selectors and SHAP make of the estimators."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from sklearn.feature_selection import RFE, SelectFromModel

from ogive import LogisticNetwork, LogisticRegression, LogisticRegressionCV, Ridge

RNG = np.random.default_rng(0)
N = 600
X = pd.DataFrame(RNG.normal(size=(N, 4)), columns=["noise", "strong", "weak", "bowl"])
Y = (2.5 * X.strong + X.weak + 1.5 * X.bowl**2 - 1 + RNG.logistic(size=N) > 0).to_numpy()
UNITS = X * [1e-4, 1e4, 1, 1e2] + [0, 0, 2000, 0]


def shares(values):
    return np.asarray(values) / np.sum(values)


@pytest.mark.parametrize("container", [np.array, scipy.sparse.csr_array])
@pytest.mark.parametrize("intercept", [True, False])
def test_a_slope_times_a_deviation(container, intercept, engine):
    weight = np.arange(N) % 3
    fitted = LogisticRegression(fit_intercept=intercept).fit(container(UNITS), Y, weight)
    deviations = np.repeat(UNITS.to_numpy(), weight, axis=0).std(axis=0)
    assert_allclose(fitted.feature_importances_, shares(abs(fitted.coef_[0]) * deviations), 1e-6)


def test_many_rows_are_sampled(monkeypatch):
    exact = LogisticRegression().fit(X, Y).feature_importances_
    monkeypatch.setattr("ogive.estimators.importances._SAMPLE_ROWS", 110)
    assert_allclose(LogisticRegression().fit(X, Y).feature_importances_, exact, 0.2)


@pytest.mark.parametrize(
    "estimator",
    [
        LogisticRegression(C=np.inf, degree=2),
        LogisticRegression(C=np.inf, formula="noise + strong * weak + bs(bowl, df=5)"),
        LogisticNetwork((4,), standardize=True, C=3),
    ],
)
def test_curves_and_products_in_any_units(estimator):
    """The judge shuffles each column of the real rows."""
    found = estimator.fit(UNITS, Y).feature_importances_
    z, order = estimator.decision_function(UNITS), RNG.permutation(N)
    shuffled = (UNITS.assign(**{name: UNITS[name].to_numpy()[order]}) for name in UNITS)
    changes = [np.std(estimator.decision_function(rows) - z) for rows in shuffled]
    assert_allclose(found, shares(changes), atol=0.07)
    assert_allclose(found, estimator.fit(X, Y).feature_importances_, atol=0.02)


def test_a_factor_a_text_and_gaps_have_one_value_each():
    frame = X.assign(
        strong=pd.qcut(X.strong, 5).astype(str),
        weak=X.weak.mask(X.noise > 1),
        bowl=np.where(abs(X.bowl) > 1, "far", np.char.add("word", (np.arange(N) % 20).astype(str))),
    )
    fitted = LogisticRegression(missing="impute", text=["bowl"]).fit(frame, Y)
    z = fitted.decision_function(frame)
    held = (frame.assign(**{name: frame[name].iloc[0]}) for name in frame)
    fitted.model_.profile = None
    parts = [np.std(fitted.decision_function(rows) - z) for rows in held]
    assert_allclose(fitted.feature_importances_, shares(parts), atol=0.02)


def test_targets_count_alike_in_any_units():
    y = X[["strong", "weak"]].to_numpy() * [1e6, 1]
    assert_allclose(Ridge(0).fit(X, y).feature_importances_, [0, 0.5, 0.5, 0], atol=1e-9)


@pytest.mark.parametrize(
    ("estimator", "best"),
    [
        (LogisticRegression(standardize=True), ["strong", "weak"]),
        (LogisticRegressionCV(Cs=2, standardize=True, degree=2), ["strong", "bowl"]),
        (LogisticNetwork((4,), standardize=True, C=3), ["strong", "bowl"]),
    ],
)
def test_selectors_are_not_misled_by_units_or_encoding(estimator, best):
    for selector in (
        SelectFromModel(estimator, max_features=2, threshold=0),
        RFE(estimator, n_features_to_select=2),
    ):
        assert selector.fit(UNITS, Y).get_feature_names_out().tolist() == best


def test_a_selector_follows_a_formula_to_its_columns():
    estimator = LogisticRegression(formula="weak + strong + noise + bowl")
    selector = SelectFromModel(estimator, max_features=1).fit(X, Y)
    assert selector.get_feature_names_out().tolist() == ["strong"]
    assert selector.estimator_.coef_.shape == (1, 4)
    with pytest.raises(AttributeError, match="importance_getter='feature_importances_'"):
        selector.set_params(importance_getter="coef_").get_support()


def test_a_selector_takes_the_frame_that_has_the_outcome():
    frame = X.assign(y=Y).iloc[:, ::-1]
    selector = SelectFromModel(LogisticRegression(formula="y ~ ."), max_features=1)
    assert_allclose(selector.fit_transform(frame), X[["strong"]])


def test_a_selector_keeps_all_that_a_lasso_uses():
    selector = SelectFromModel(Ridge(10, l1_ratio=1)).fit(X, 10 * X.strong + X.weak)
    assert selector.get_feature_names_out().tolist() == ["strong", "weak"]


def test_only_a_linear_model_has_coefficients():
    network = LogisticNetwork(()).fit(X, Y)
    assert network.coef_.shape == (1, 4)
    network.set_params(hidden_layer_sizes=2).fit(X, Y)
    assert not hasattr(network, "coef_")
    assert not hasattr(network, "intercept_")


@pytest.mark.filterwarnings("ignore:::shap")
def test_shap_explains_rightly_or_refuses():
    shap = pytest.importorskip("shap")
    fitted, rows = LogisticRegression(standardize=True, positive=False).fit(X, Y), X[:50]
    found = shap.Explainer(fitted, rows)(rows)
    assert_allclose(found.values.sum(axis=1) + found.base_values, fitted.decision_function(rows))
    for formula in ("exp(noise) + strong + weak + bowl", "bowl + weak + strong + noise"):
        with pytest.raises(TypeError, match="not callable"):
            shap.Explainer(LogisticRegression(formula=formula).fit(X, Y), rows)


@pytest.mark.parametrize("parts", [1, 2])
def test_many_sparse_rows_give_exact_variances_even_if_entries_are_stored_in_parts(parts):
    rng = np.random.default_rng(0)
    whole = scipy.sparse.random_array((3000, 50), density=0.05, format="csr", rng=rng)
    values, columns = np.repeat(whole.data / parts, parts), np.repeat(whole.indices, parts)
    X = scipy.sparse.csr_array((values, columns, whole.indptr * parts), whole.shape)
    model = LogisticRegression().fit(X, rng.random(3000) < 0.5)
    spreads = np.abs(model.coef_[0]) * whole.toarray().std(axis=0)
    np.testing.assert_allclose(model.feature_importances_, spreads / spreads.sum())
