"""Ridge regression."""

from functools import partial
from importlib import import_module

import numpy as np

from benchmarks import datasets
from benchmarks.race import Race

ALPHAS = np.logspace(-2, 4, 20)


def load(rows, columns):
    X, signal = datasets.correlated_signal(rows, columns)
    return X, signal + np.random.default_rng(1).standard_normal(rows)


def objective(X, y, model):
    alpha = getattr(model, "alpha_", 1.0)
    return np.sum((X @ model.coef_ + model.intercept_ - y) ** 2) + alpha * model.coef_ @ model.coef_


def ridge(module, X, y, tol=1e-4, **settings):
    return import_module(module).Ridge(tol=tol, **settings).fit(X, y)


def ridge_cv(module, X, y, tol=None, **settings):
    return import_module(module).RidgeCV(ALPHAS, **settings).fit(X, y)


RACES = {
    "ridge": Race(
        "Ridge, 1M × 50",
        2,
        partial(load, 1_000_000, 50),
        partial(ridge, "ogive"),
        {
            "cholesky": partial(ridge, "sklearn.linear_model"),
            "intelex": partial(ridge, "sklearnex.linear_model"),
        },
        objective,
    ),
    "ridge-cv": Race(
        "RidgeCV, 20 alphas, 100k × 100",
        10,
        partial(load, 100_000, 100),
        partial(ridge_cv, "ogive"),
        {"scikit-learn": partial(ridge_cv, "sklearn.linear_model")},
        objective,
    ),
}
