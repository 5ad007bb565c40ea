"""`positive` chooses the modelled class, and leaves scikit-learn's conventions standing."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import problem
from scipy.special import expit
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import recall_score
from sklearn.model_selection import cross_val_score

import ogive
from ogive import LogisticNetwork, LogisticRegression, LogisticRegressionCV

X, CODES, _ = problem(0)
Y = np.array(["bad", "good"])[CODES]


@pytest.mark.parametrize("kind", [LogisticRegression, LogisticRegressionCV, LogisticNetwork])
def test_everything_by_class_stays_sorted(kind, tmp_path):
    fitted = kind(positive="bad", threshold=0.2).fit(X, Y)
    p = fitted.predict_proba(X)
    assert fitted.classes_.tolist() == ["bad", "good"]
    assert p[Y == "bad", 0].mean() > 0.5
    assert_allclose(expit(fitted.decision_function(X)), p[:, 1])
    assert_allclose(np.exp(fitted.predict_log_proba(X)), p)
    assert_array_equal(fitted.predict(X) == "bad", p[:, 0] > 0.2)
    fitted.model_.save(tmp_path / "m.json")
    saved = ogive.load(tmp_path / "m.json")
    assert saved.classes[1] == "bad"
    assert_array_equal(saved.predict_proba(X)[:, 1], p[:, 0])
    assert_array_equal(saved.predict(X), fitted.predict(X))


def test_coefficients_give_the_decision_function():
    fitted = LogisticRegressionCV(Cs=3, positive="bad").fit(X, Y)
    assert_allclose(fitted.coefs_paths_, LogisticRegressionCV(Cs=3).fit(X, Y).coefs_paths_, 0, 2e-3)
    fitted.coef_[0, 1] = 2.0
    expected = X @ fitted.coef_[0] + fitted.intercept_
    assert_allclose(fitted.decision_function(X), expected)
    assert_allclose(fitted.sparsify().densify().decision_function(X), expected)
    network = LogisticNetwork((2,), positive="bad").fit(X, Y)
    (first, last), (biases, bias) = network.coefs_, network.intercepts_
    assert_allclose((expit(X @ first + biases) @ last + bias)[:, 0], network.decision_function(X))


def test_scorers_and_calibration_are_as_without_it():
    ours, plain = LogisticRegression(positive="bad"), LogisticRegression()
    for scoring in ("roc_auc", "neg_log_loss"):
        assert_allclose(*(cross_val_score(e, X, Y, scoring=scoring) for e in (ours, plain)), 1e-4)
    assert_allclose(
        *(CalibratedClassifierCV(e).fit(X, Y).predict_proba(X) for e in (ours, plain)), atol=1e-4
    )


def test_its_own_scoring_speaks_of_the_positive_class():
    fitted = LogisticRegressionCV(Cs=[1], positive=0, costs=(1, 9), scoring="recall").fit(X, CODES)
    assert fitted.score(X, CODES) == recall_score(CODES, fitted.predict(X), pos_label=0) > 0.9
    assert fitted.scores_.mean() > 0.9
    assert "is '0', and not '1'" in repr(fitted.summary())


def test_a_class_that_is_not_there():
    with pytest.raises(ogive.InputError, match="no class 'bda'"):
        LogisticRegression(positive="bda").fit(X, Y)
