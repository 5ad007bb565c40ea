"""A race for each drawn shape, with every peer that can run it."""

from functools import partial
from importlib import import_module

import numpy as np
from scipy.special import logsumexp

from benchmarks.race import Race
from benchmarks.races import l2, sparse_peers
from benchmarks.shapes import draw

_MATRICES = {}


def matrix(shape, X):
    """Made once, so that peers are timed on a ready matrix."""
    if not shape.levels:
        return shape.matrix(X)
    if id(X) not in _MATRICES:
        _MATRICES[id(X)] = X, shape.matrix(X)
    return _MATRICES[id(X)][1]


def objective(shape, X, y, model):
    coef = np.atleast_2d(model.coef_).astype(float)
    z = matrix(shape, X) @ coef.T + np.asarray(model.intercept_, float)
    if not shape.classes:
        losses = (z[:, 0] - y) ** 2 / 2
    else:
        z = np.column_stack([np.zeros(len(z)), z]) if shape.classes == 2 else z
        losses = logsumexp(z, axis=1) - z[np.arange(len(z)), y]
    loss = losses @ shape.weights() if shape.weighted else losses.sum()
    l1 = shape.l1_ratio
    return shape.C * loss + l1 * np.abs(coef).sum() + (1 - l1) * np.sum(coef**2) / 2


def ours(shape, weights, X, y, **settings):
    import ogive

    settings |= {"l1_ratio": shape.l1_ratio, "fit_intercept": shape.intercept}
    if shape.classes:
        return ogive.LogisticRegression(C=shape.C, **settings).fit(X, y, weights)
    return ogive.Ridge(1 / shape.C, **settings).fit(X, y, weights)


def logistic(shape, weights, solver, X, y, tol):
    settings = {"l1_ratio": shape.l1_ratio, "fit_intercept": shape.intercept}
    if solver == "intelex":
        model = import_module("sklearnex.linear_model").LogisticRegression(
            C=shape.C, tol=tol, max_iter=l2.PATIENCE, **settings
        )
    else:
        model = l2.scikit_learn_model(tol, shape.C, solver, **settings)
    return model.fit(matrix(shape, X), y, weights)


def linear(shape, weights, solver, X, y, tol):
    from sklearn.linear_model import ElasticNet, Ridge

    settings = {"tol": tol, "max_iter": l2.PATIENCE, "fit_intercept": shape.intercept}
    if solver == "ElasticNet":
        total = weights.sum() if shape.weighted else len(y)
        model = ElasticNet(1 / (shape.C * total), l1_ratio=shape.l1_ratio, **settings)
    else:
        model = Ridge(1 / shape.C, solver=solver, **settings)
    return model.fit(matrix(shape, X), y, weights)


def _solvers(shape):
    """The likely winner comes first, since it sets the others' time limit."""
    is_sparse, is_binary = shape.storage == "sparse", shape.classes == 2
    if not shape.classes:
        direct = [] if is_sparse or sum(shape.levels) >= 2 * shape.columns else ["cholesky"]
        return ["ElasticNet"] if shape.l1_ratio else [*direct, "sparse_cg", "lsqr"]
    size = (shape.columns + sum(shape.levels)) * (1 if is_binary else shape.classes)
    if shape.l1_ratio:
        quickest = ["liblinear"] * (is_binary and shape.l1_ratio == 1)
        return [*quickest, "newton-cd", *["newton-cd-gram"] * (size <= 3000), "saga"]
    wanted = {
        "newton-cholesky": size <= 300,
        "newton-cg": True,
        "lbfgs": True,
        "intelex": not is_sparse and not shape.weighted,
        "liblinear": is_binary,
        "newton-cd": size > shape.rows,
    }
    return [name for name, is_wanted in wanted.items() if is_wanted] + (
        ["newton-cholesky"] if 300 < size <= 3000 else []
    )


def race(seed):
    shape = draw(seed)
    weights, fit = shape.weights(), logistic if shape.classes else linear
    peers = {name: partial(fit, shape, weights, name) for name in _solvers(shape)}
    if shape.classes and shape.intercept and not shape.weighted:
        if shape.storage == "sparse" and shape.l1_ratio in (0, 1):
            peers |= sparse_peers.peers(shape.C, shape.l1_ratio, shape.classes == 2)
    return Race(
        str(shape), 2, shape.load, partial(ours, shape, weights), peers, partial(objective, shape)
    )
