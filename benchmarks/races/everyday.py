"""Small and middle-sized jobs, where the interpreter and NumPy's overheads count."""

from functools import partial
from importlib import import_module

import numpy as np

from benchmarks import datasets
from benchmarks.race import Race
from benchmarks.races import l2, lasso, linear, models

MIDDLING = partial(datasets.dense, 5000, 20)
SMALL = partial(datasets.dense, 300, 8)
SPARSE = partial(datasets.sparse, 2000, 3000)
SLOW = ("sag", "saga", "glum")


def powers(X):
    from sklearn.preprocessing import PolynomialFeatures

    return PolynomialFeatures(2, include_bias=False).fit_transform(X)


def with_powers(X, y, tol, solver):
    return l2.scikit_learn(powers(X), y, tol, C=1.0, solver=solver)


def encoded(frame, y, tol, solver):
    from sklearn.compose import make_column_transformer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder

    columns = make_column_transformer((OneHotEncoder(), ["f0", "f1"]), remainder="passthrough")
    return make_pipeline(columns, l2.scikit_learn_model(tol, 1.0, solver)).fit(frame, y)


def frame_objective(frame, y, model):
    coef = model[-1].coef_ if hasattr(model, "steps") else model.coef_
    return -np.log(model.predict_proba(frame)[np.arange(len(y)), 1 * y]).sum() + np.sum(coef**2) / 2


def our_least_squares(X, y, tol=None):
    return import_module("ogive").linear(X, y).table()["estimate"].to_numpy()


def their_least_squares(X, y, tol):
    import statsmodels.api as sm

    fit = sm.OLS(y, sm.add_constant(X)).fit()
    return fit.params + 0 * fit.conf_int()[:, 0] * fit.pvalues


def our_lasso(X, y, **settings):
    return import_module("ogive").Ridge(0.02 * len(y), l1_ratio=1, **settings).fit(X, y)


def their_lasso(X, y, tol, **settings):
    return import_module("sklearn.linear_model").Lasso(0.02, tol=tol, **settings).fit(X, y)


def lasso_objective(X, y, model):
    return np.mean((model.predict(X) - y) ** 2) / 2 + 0.02 * np.abs(model.coef_).sum()


def by_solver(fit):
    return {solver: partial(fit, solver=solver) for solver in models.SOLVERS}


def smooth(title, load, *without):
    return l2.race(title, 2, load, without=(*SLOW, *without))


RACES = {
    "middling": smooth("5,000 × 20", MIDDLING),
    "five-classes": smooth("5,000 × 20, five classes", partial(MIDDLING, 5), "liblinear"),
    "seven-classes": smooth(
        "30,000 × 60, seven classes", partial(datasets.dense, 30_000, 60, 7), "liblinear"
    ),
    "small-sparse": l2.with_sparse_peers(
        smooth("sparse, 2,000 × 3,000", SPARSE, "newton-cholesky"), 1.0
    ),
    "small-lasso": lasso.single(
        "lasso, 300 × 8", 2, SMALL, 0.1, ["liblinear", "skglm", "newton-cd-gram"]
    ),
    "sparse-lasso": l2.with_sparse_peers(
        lasso.single("lasso, sparse, 2,000 × 3,000", 2, SPARSE, 3.0, ["liblinear", "skglm"]),
        3.0,
        l1_ratio=1,
    ),
    "weak-lasso": lasso.single(
        "lasso, correlated, 400 × 3,000, C=100",
        2,
        partial(datasets.correlated, 400, 3000),
        100.0,
        ["skglm", "liblinear"],
    ),
    "degree": Race(
        "degree 2, 5,000 × 12",
        2,
        partial(datasets.dense, 5000, 12),
        partial(l2.ours, degree=2),
        by_solver(with_powers),
        lambda X, y, model: l2.objective(powers(X), y, model, 1.0),
    ),
    "small-frame": Race(
        "pandas, 5,000 rows with two factors",
        2,
        partial(datasets.factors, 5000, 7, 40),
        l2.ours,
        by_solver(encoded),
        frame_objective,
    ),
    "small-cv": Race(
        "10 Cs × 5 folds, 5,000 × 20",
        2,
        MIDDLING,
        models.validated,
        by_solver(models.validated),
        models.validated_objective,
    ),
    "small-errors": Race(
        "fit and standard errors, 300 × 8",
        2,
        SMALL,
        models.our_errors,
        {"statsmodels": models.statsmodels_errors},
        lambda X, y, b: l2.log_loss_sum(X, y, b[1:], b[0]),
    ),
    "small-linear": Race(
        "least squares with its table, 300 × 8",
        2,
        partial(linear.load, 300, 8),
        our_least_squares,
        {"statsmodels": their_least_squares},
        lambda X, y, b: np.sum((X @ b[1:] + b[0] - y) ** 2),
    ),
    "linear-lasso": Race(
        "linear lasso, 5,000 × 20",
        2,
        partial(linear.load, 5000, 20),
        our_lasso,
        {"Lasso": their_lasso, "Lasso on a Gram matrix": partial(their_lasso, precompute=True)},
        lasso_objective,
    ),
}
