"""`solver_` names the method that ran, and not the option that was given."""

import numpy as np
import pytest
from reference import problem

import ogive

X, Y, _ = problem(0, columns=4)


@pytest.mark.parametrize(
    ("estimator", "method"),
    [
        (ogive.LogisticRegression(solver="saga"), "newton"),
        (ogive.LogisticRegression(solver="lbfgs"), "lbfgs"),
        (ogive.LogisticRegression(l1_ratio=1), "proximal-newton"),
        (ogive.LogisticRegressionCV(Cs=2), "newton"),
        (ogive.LogisticRegressionCV(Cs=2, solver="bfgs", refit=False), "bfgs"),
        (ogive.LogisticNetwork((2,)), "lbfgs"),
        (ogive.LogisticNetwork(()), "newton"),
        (ogive.Ridge(solver="svd"), "cholesky"),
        (ogive.Ridge(solver="lbfgs", positive=True), "proximal-newton"),
        (ogive.RidgeCV(), "cholesky"),
    ],
)
def test_each_estimator(estimator, method):
    assert estimator.fit(X, Y).solver_ == method


def test_a_wide_fit_names_the_dual():
    wide = np.random.default_rng(0).normal(size=(40, 2000))
    assert ogive.Ridge().fit(wide, wide[:, 0]).solver_.startswith("dual+")


def test_a_solver_that_cannot_keep_bounds_is_not_swapped_in_silence():
    with pytest.raises(ogive.InputError, match="gd"):
        ogive.Ridge(solver="gd", positive=True).fit(X, Y)
