"""Single lasso fits, and whole paths."""

from functools import partial

import numpy as np

from benchmarks import datasets
from benchmarks.race import Race
from benchmarks.races import l2


def value(X, y, coef, intercept, C):
    return l2.log_loss_sum(X, y, coef, intercept) + np.abs(coef).sum() / C


def objective(X, y, model, C):
    return value(X, y, model.coef_, model.intercept_, C)


def skglm(X, y, tol, C):
    from skglm import SparseLogisticRegression

    return SparseLogisticRegression(1 / (C * len(y)), tol=tol / 100, max_iter=1000).fit(X, y)


def single(title, target, load, C, names):
    peers = {"skglm": skglm} | {
        s: partial(l2.scikit_learn, solver=s, l1_ratio=1)
        for s in ("liblinear", "saga", "newton-cd", "newton-cd-gram")
    }
    ours = partial(l2.ours, C=C, l1_ratio=1)
    return Race(
        title,
        target,
        load,
        ours,
        {name: partial(peers[name], C=C) for name in (*names[:1], "newton-cd", *names[1:])},
        partial(objective, C=C),
    )


def grid(X, y):
    """The usual 100 values of C. Finding them is timed for everyone."""
    first = 1 / np.abs((y - y.mean()) @ X).max()
    return np.geomspace(first, first * (1e4 if len(y) > X.shape[1] else 1e2), 100)


def our_path(X, y, **settings):
    import ogive

    found = ogive.path(X, y, Cs=grid(X, y), **settings)
    return found.coef, found.intercept


def adelie_path(X, y, tol):
    import adelie

    lambdas, tol = 1 / (grid(X, y) * len(y)), tol * 1e-3
    options = {"tol": tol, "irls_tol": tol, "early_exit": False, "progress_bar": False}
    state = adelie.grpnet(
        np.asfortranarray(X), adelie.glm.binomial(y.astype(float)), lmda_path=lambdas, **options
    )
    return state.betas.toarray(), state.intercepts


def path_objective(X, y, result):
    return np.array([value(X, y, *own) for own in zip(*result, grid(X, y), strict=True)])


def path(title, target, load):
    return Race(title, target, load, our_path, {"adelie": adelie_path}, path_objective)


WIDE = partial(datasets.correlated, 400, 20_000, informative=20)

RACES = {
    "path-tall": path(
        "lasso path, 100 points, 100k × 100",
        5,
        partial(datasets.correlated, 100_000, 100, informative=20),
    ),
    "path-wide": path("lasso path, 100 points, 400 × 20,000", 2, WIDE),
    "lasso-wide": single(
        "one lasso fit, 400 × 20,000, C=0.1", 2, WIDE, 0.1, ["skglm", "liblinear"]
    ),
    "lasso-tfidf": l2.with_sparse_peers(
        single(
            "one lasso fit, tf-idf of paragraphs, C=1",
            2,
            datasets.news_paragraphs,
            1.0,
            ["liblinear", "skglm", "saga"],
        ),
        1.0,
        l1_ratio=1,
    ),
    "lasso-news": l2.with_sparse_peers(
        single(
            "multinomial lasso, 20 Newsgroups, C=1", 10, datasets.news, 1.0, ["newton-cd", "saga"]
        ),
        1.0,
        l1_ratio=1,
        is_binary=False,
    ),
}
