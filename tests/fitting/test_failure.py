"""What cannot be fitted is said plainly."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sklearn.exceptions
from numpy.testing import assert_allclose
from reference import exact_fit, problem

from ogive import ConvergenceWarning, InputError, LogisticRegression, SeparationWarning


def separated(X, y, names, **settings):
    with pytest.warns(SeparationWarning, match=f"separated by {names},"):
        model = LogisticRegression(C=np.inf, **settings).fit(X, y)
    assert not model.converged_
    return model


def test_a_leaked_column_is_named(engine):
    X, y, _ = problem(0)
    table = pd.DataFrame(X, columns=list("abcd")).assign(leak=y + 0.1 * X[:, 0])
    assert (separated(table, y, "'leak'").predict(table) == y).all()


@pytest.mark.parametrize("store", [np.asarray, scipy.sparse.csr_array])
def test_a_rare_flag_is_named_and_other_rows_keep_their_fit(store, engine):
    X, y, rng = problem(0, columns=8)
    X *= rng.random(X.shape) < 0.3
    flag = np.arange(len(y)) < 3
    y[flag] = 1
    X = np.column_stack([X, flag])
    p = separated(store(X), y, "'x8'").predict_proba(X)
    assert_allclose(p[flag, 1], 1, atol=1e-4)
    assert_allclose(p[~flag], exact_fit(X[~flag], y[~flag], np.inf)[0], atol=1e-4)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_difference_of_two_columns_is_named(classes, engine):
    X, y, _ = problem(1, rows=600, classes=classes)
    X = np.column_stack([X, X[:, 1]])
    X[np.flatnonzero(y == 1)[:4], 4] += 0.5
    separated(X, y, "'x[14]', 'x[14]'")


def test_more_columns_than_rows_always_separate():
    X, y, _ = problem(0, rows=30, columns=90)
    assert (separated(X, y, ".*").predict(X) == y).all()


@pytest.mark.parametrize("size", [1e7, 1e13])
@pytest.mark.parametrize("columns", [0, slice(None)])
def test_a_far_outlier_is_not_separation(size, columns):
    X, y, _ = problem(0)
    X[0, columns] *= size
    y[0] = X[0] @ LogisticRegression().fit(X[1:], y[1:]).coef_[0] > 0
    assert LogisticRegression(C=np.inf).fit(X, y).converged_


@pytest.mark.parametrize("category", [ConvergenceWarning, sklearn.exceptions.ConvergenceWarning])
def test_too_few_iterations(category):
    X, y, _ = problem(0)
    with pytest.warns(category, match="in 1 iterations. Raise max_iter"):
        assert not LogisticRegression(max_iter=1).fit(X, y).converged_


def test_a_column_that_rounding_swamps_is_named():
    X, y, _ = problem(0)
    X[:, 2] = 1e15 + np.round(3 * y + 2 * X[:, 2])
    with pytest.warns(ConvergenceWarning, match="'x2' are so far from zero"):
        LogisticRegression().fit(X, y)


@pytest.mark.parametrize(
    ("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity"), (1e200, r"1e\+200")]
)
@pytest.mark.parametrize("store", [np.asarray, np.asfortranarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("shape", [(200, 12), (20, 90)])
def test_bad_values_are_located(value, word, store, shape, engine):
    X, y, rng = problem(0, *shape)
    X *= rng.random(shape) < 0.2
    X[17, 2] = value
    with pytest.raises(InputError, match=f"{word} at row 17, column 'x2'"):
        LogisticRegression().fit(store(X), y)


def test_nan_is_located_in_prediction():
    X, y, _ = problem(0)
    with pytest.raises(InputError, match="NaN at row 0, column 'x3'"):
        LogisticRegression().fit(X, y).predict([[0, 0, 0, np.nan]])


def test_vanishing_units_are_refused():
    X, y, _ = problem(0)
    with pytest.raises(InputError, match="'x1' vary by under"):
        LogisticRegression(C=np.inf).fit(X * [1, 1e-200, 1, 1], y)


@pytest.mark.parametrize(
    ("y", "weight", "message"),
    [
        ([1, 1, 1], None, "only one class: 1"),
        ([0, 1, 1], [0, 1, 1], "only one class among the rows that have weight"),
        ([0, 1], None, "3 and 2"),
        ([0, 1, np.nan], None, "NaN or None at row 2"),
        (["a", np.nan, "b"], None, "NaN or None at row 1"),
        (["a", None, "b"], None, "NaN or None at row 1"),
        (np.array(["a", pd.NA, "b"], object), None, "NaN or None at row 1"),
        (np.array(["a", 1, "b"], object), None, "mixes labels"),
        ([0.5, 1, 2], None, "continuous.*Ridge"),
        ([0, 1, 1], [1, -2, 1], "negative at row 1"),
        ([0, 1, 1], [1, np.nan, 1], "sample_weight contains NaN at row 1"),
        ([0, 1, 1], [1, 1], "3 and 2.*sample_weight"),
    ],
)
def test_bad_labels_and_weights(y, weight, message):
    with pytest.raises(InputError, match=message):
        LogisticRegression().fit([[1.0], [2.0], [3.0]], y, weight)


@pytest.mark.parametrize(
    "setting",
    [
        {"C": 0},
        {"C": "big"},
        {"C": np.nan},
        {"tol": -1},
        {"max_iter": 1.5},
        {"solver": "fast"},
        {"n_jobs": 0},
        {"fit_intercept": "no"},
        {"class_weight": "even"},
        {"class_weight": {0: -1}},
        {"class_weight": {"zero": 2}},
    ],
)
def test_bad_parameters_are_named(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        LogisticRegression(**setting).fit([[1.0], [2.0]], [0, 1])
