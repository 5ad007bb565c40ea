"""Single L2-penalised logistic fits."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import logsumexp

from benchmarks import datasets
from benchmarks.race import Race
from benchmarks.races import sparse_peers

PATIENCE = 100_000  # iterations: only the tolerance stops a peer


def log_loss_sum(X, y, coef, intercept):
    z = X @ np.atleast_2d(coef).astype(float).T + np.asarray(intercept, float)
    if z.shape[1] == 1:
        z = np.column_stack([np.zeros(len(z)), z])
    return np.sum(logsumexp(z, axis=1) - z[np.arange(len(z)), np.unique(y, return_inverse=True)[1]])


def objective(X, y, model, C):
    coef = np.asarray(model.coef_, float)
    return C * log_loss_sum(X, y, coef, model.intercept_) + np.sum(coef**2) / 2


def ours(X, y, **settings):
    import ogive

    return ogive.LogisticRegression(**settings).fit(X, y)


def scikit_learn_model(tol, C, solver, **settings):
    from sklearn.linear_model import LogisticRegression

    # liblinear penalises its intercept; a large constant column makes that negligible.
    scaling = 100 if solver == "liblinear" else 1
    return LogisticRegression(
        C=C, solver=solver, tol=tol, max_iter=PATIENCE, intercept_scaling=scaling, **settings
    )


def scikit_learn(X, y, tol, **settings):
    return scikit_learn_model(tol, **settings).fit(X, y)


def intelex(X, y, tol, C):
    from sklearnex.linear_model import LogisticRegression

    return LogisticRegression(C=C, tol=tol, max_iter=PATIENCE).fit(X, y)


def glum(X, y, tol, C):
    from glum import GeneralizedLinearRegressor

    model = GeneralizedLinearRegressor(
        family="binomial", alpha=1 / (C * len(y)), l1_ratio=0, gradient_tol=tol, max_iter=1000
    )
    return model.fit(X, y == y.max())


def race(title, target, load, C=1.0, without=()):
    """`without` names peers that cannot run the job, or whose Hessian would not fit in memory."""
    solvers = ["newton-cg", "newton-cholesky", "lbfgs", "liblinear", "sag", "saga"]
    peers = {solver: partial(scikit_learn, solver=solver) for solver in solvers}
    peers |= {"intelex": intelex, "glum": glum}
    peers = {name: partial(fit, C=C) for name, fit in peers.items() if name not in without}
    return Race(title, target, load, partial(ours, C=C), peers, partial(objective, C=C))


def with_sparse_peers(race, C, l1_ratio=0, is_binary=True):
    """intelex goes, since it hands sparse data to scikit-learn."""
    peers = race.peers | sparse_peers.peers(C, l1_ratio, is_binary)
    return replace(race, peers={name: fit for name, fit in peers.items() if name != "intelex"})


DENSE_HESSIAN = ("newton-cholesky", "glum")

RACES = {
    "breast-cancer": race("breast cancer, raw, 569 × 30", 2, datasets.breast_cancer),
    "flights": race("flights, raw units, file order, 327k × 9", 5, datasets.flights),
    "tall": race("correlated, 1M × 50", 15, partial(datasets.correlated, 1_000_000, 50)),
    "tall-float32": race(
        "correlated, 1M × 50, float32", 10, partial(datasets.correlated, 1_000_000, 50, np.float32)
    ),
    "broad": race("correlated, 50k × 500", 10, partial(datasets.correlated, 50_000, 500)),
    "fashion-two": race(
        "Fashion-MNIST, T-shirt or shirt, 12k × 784", 7, partial(datasets.fashion, (0, 6))
    ),
    "wide": race(
        "wide, 400 × 20,000", 15, partial(datasets.correlated, 400, 20_000), without=DENSE_HESSIAN
    ),
    "tfidf": with_sparse_peers(
        race("tf-idf of paragraphs, C=10", 5, datasets.news_paragraphs, 10.0, DENSE_HESSIAN), 10.0
    ),
    "fashion-ten": race(
        "Fashion-MNIST, ten classes, 10k × 784, C=0.1",
        4,
        partial(datasets.fashion, rows=10_000),
        C=0.1,
        without=("liblinear", *DENSE_HESSIAN),
    ),
}
