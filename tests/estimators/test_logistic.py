import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from reference import assert_promise, exact_fit, problem
from sklearn.utils.estimator_checks import parametrize_with_checks

from ogive import LogisticNetwork, LogisticRegression, LogisticRegressionCV, Ridge, RidgeCV


@pytest.mark.filterwarnings("default")
@parametrize_with_checks(
    [LogisticRegression(), LogisticRegressionCV(), Ridge(), RidgeCV(), LogisticNetwork((5,))]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "labels",
    [["b", "a"], [True, False], [7.0, -1.0], [300, 2, 1], np.array(["z", "x", "y"], object)],
)
@pytest.mark.parametrize("container", [np.asarray, list, pd.Series, pd.Categorical])
def test_any_labels(labels, container):
    X, codes, _ = problem(0, classes=len(labels))
    y = np.asarray(labels)[codes]
    model = LogisticRegression().fit(X, container(y))
    assert list(model.classes_) == sorted(labels)
    assert list(model.predict(X)) == list(np.sort(labels)[exact_fit(X, y)[0].argmax(axis=1)])


@pytest.mark.filterwarnings("ignore::ogive.DriftWarning")
@pytest.mark.parametrize("classes", [2, 3])
def test_log_probabilities_survive_saturation(classes):
    X, y, _ = problem(0, classes=classes)
    model = LogisticRegression().fit(X, y)
    assert_allclose(np.exp(model.predict_log_proba(X)), model.predict_proba(X))
    far = model.predict_log_proba(1e5 * X)
    assert np.isfinite(far).all()
    assert far.min() < -1e4
    assert_allclose(model.predict_proba(1e5 * X).sum(axis=1), 1)


def test_history_is_the_cost_at_each_iteration(capsys):
    X, y, _ = problem(0)
    model = LogisticRegression(verbose=1, fit_intercept=False).fit(X, y)
    assert model.history_[0] == pytest.approx(np.log(2))
    assert model.history_[-1] == pytest.approx(exact_fit(X, y, intercept=False)[1] / len(y), 1e-9)
    assert (np.diff(model.history_) <= 0).all()
    assert len(capsys.readouterr().err.splitlines()) == len(model.history_) == model.n_iter_[0] + 1


@pytest.mark.parametrize("classes", [2, 3])
def test_warm_start(classes):
    X, y, _ = problem(0, classes=classes)
    model = LogisticRegression(warm_start=True).fit(X + 100, y)
    optimum = model.history_[-1]
    assert model.fit(X + 100, y).history_[0] == pytest.approx(optimum)
    assert_promise(model.fit(-1e6 * X, y), -1e6 * X, y)  # a useless start does no harm
    assert_promise(model.fit(X[:, :2], y), X[:, :2], y)
