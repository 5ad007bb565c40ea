"""`C` and scikit-learn's `alpha` are two names for one setting."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import problem
from sklearn import linear_model
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from ogive import InputError, LogisticNetwork, LogisticRegression, LogisticRegressionCV, diagnose

X, Y, _ = problem(0, columns=4)


@pytest.mark.parametrize(("C", "alpha"), [(0.125, 8), (np.inf, 0), (1, 1)])
def test_either_name_or_both_give_the_same_fit(C, alpha):
    expected = LogisticRegression(C=C).fit(X, Y).coef_
    for given in ({"C": C}, {"alpha": alpha}, {"C": C, "alpha": alpha}):
        model = clone(LogisticRegression()).set_params(**given)
        assert_array_equal(clone(model).fit(X, Y).coef_, expected)
        assert (model.C, model.alpha) == (C, alpha)


def test_the_default_reads_as_one():
    assert LogisticRegression().C == LogisticRegression().alpha == 1


@pytest.mark.parametrize(
    "estimator",
    [
        LogisticRegression(C=1.0, alpha=2),
        LogisticRegression(C=2, alpha=1.0),
        LogisticRegressionCV(Cs=3, alphas=10),
        LogisticRegressionCV(Cs=[1, 2], alphas=[1, 2]),
    ],
)
def test_names_that_disagree_are_refused(estimator):
    for use in (estimator.fit, lambda X, y: diagnose(estimator, X, y)):
        with pytest.raises(InputError, match="different penalties"):
            use(X, Y)


@pytest.mark.parametrize("value", [-1, np.inf, np.nan, "1"])
def test_a_bad_value_is_refused_by_its_own_name(value):
    with pytest.raises(InputError, match="'alpha' parameter"):
        LogisticRegression(alpha=value).fit(X, Y)
    with pytest.raises(InputError, match="'alphas' parameter"):
        LogisticRegressionCV(alphas=[value]).fit(X, Y)


@pytest.mark.filterwarnings("ignore:divide by zero:RuntimeWarning:sklearn")
@pytest.mark.parametrize("refit", [True, False])
def test_a_search_over_alphas_matches_scikit_learns(refit):
    options = {"alphas": [49, 0, 3, 0.9], "cv": 4, "scoring": "neg_log_loss", "refit": refit}
    ours = LogisticRegressionCV(**options).fit(X, Y)
    theirs = linear_model.LogisticRegressionCV(solver="newton-cg", tol=1e-10, **options).fit(X, Y)
    assert ours.alphas_.tolist() == options["alphas"]
    assert_allclose([ours.alpha_, 1 / ours.C_], theirs.alpha_)
    assert_allclose(ours.scores_, theirs.scores_, atol=1e-4)
    assert_allclose(ours.coef_, theirs.coef_, atol=5e-4)


@pytest.mark.parametrize("options", [{}, {"Cs": 3, "alphas": 3}, {"Cs": 5, "refit": False}])
def test_a_search_reports_both_names(options):
    model = LogisticRegressionCV(**options).fit(X, Y)
    assert_allclose([model.C_ * model.alpha_, *(model.Cs_ * model.alphas_)], 1)


def saved_before_alpha(estimator, **then):
    state = {name: own for name, own in estimator.__getstate__().items() if "alpha" not in name}
    loaded = object.__new__(type(estimator))
    loaded.__setstate__(state | then)
    return loaded


def test_estimators_that_were_saved_before_alpha():
    model = saved_before_alpha(LogisticRegression().fit(X, Y), C=1.0).set_params(alpha=4)
    assert_array_equal(model.fit(X, Y).coef_, LogisticRegression(C=0.25).fit(X, Y).coef_)
    assert saved_before_alpha(LogisticRegression(C=0.5)).alpha == 2
    searched = saved_before_alpha(LogisticRegressionCV(Cs=[0.5]).fit(X, Y))
    assert searched.alpha_ == searched.alphas_[0] == clone(searched).fit(X, Y).alpha_ == 2


@pytest.mark.parametrize(
    ("estimator", "name"),
    [
        (LogisticRegression(C=1e-4, alpha=1e4), "C"),
        (make_pipeline(LogisticRegression(alpha=1e4)), "alpha"),
        (linear_model.LogisticRegression(alpha=1e4), "alpha"),
    ],
)
def test_a_diagnosis_varies_the_name_that_was_given(estimator, name):
    found = diagnose(estimator, X, Y, cv=2)
    assert found.verdict == "underfitting"
    assert found.validation_curve.name.endswith(name)


def test_a_diagnosis_takes_values_under_the_name_that_it_is_told():
    by_C = diagnose(LogisticRegression(alpha=2), X, Y, cv=2, values=[0.01, 10])
    by_alpha = diagnose(LogisticRegression(C=0.5), X, Y, cv=2, over="alpha", values=[100, 0.1])
    assert_allclose(by_C.validation_curve.validation, by_alpha.validation_curve.validation)
    with pytest.raises(InputError, match="'over'"):
        diagnose(LogisticNetwork(), X, Y, over="alpha")
