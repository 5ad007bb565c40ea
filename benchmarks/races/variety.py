"""Other layouts, interfaces and shapes, which no method was designed around."""

from copy import copy
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks import datasets
from benchmarks.race import Race
from benchmarks.races import l2, models

SLOW = ("sag", "saga", "liblinear", "glum")
WIDE = (*SLOW, "newton-cholesky")


def changed(change):
    return change(*datasets.correlated(200_000, 40))


def as_polars(X, y):
    import polars as pl

    return pl.DataFrame(X), y


def as_pandas(X, y):
    import pandas as pd

    return pd.DataFrame(X), np.where(y, "yes", "no")


def many_classes():
    rng = np.random.default_rng(0)
    X = datasets.correlated(20_000, 40)[0]
    return X, (X @ rng.normal(size=(40, 100)) / 4 + rng.gumbel(size=(len(X), 100))).argmax(axis=1)


def two_factors():
    import pandas as pd

    rng = np.random.default_rng(0)
    codes = rng.integers(0, 50_000, (500_000, 2))
    y = rng.normal(size=50_000)[codes] @ [1, -1] + rng.logistic(size=len(codes)) > 0
    return pd.DataFrame(codes, columns=["user", "item"]).astype("category"), y.astype(int)


def wrapped(title, load, call, objective, solvers=models.SOLVERS):
    """`call` takes X, y, a function that makes an estimator, and a tolerance."""

    def make(tol, solver):
        import ogive

        return (
            l2.scikit_learn_model(tol, 1.0, solver) if solver else ogive.LogisticRegression(tol=tol)
        )

    def run(X, y, tol=1e-4, solver=None):
        return call(X, y, make(tol, solver))

    return Race(
        title, 2, load, run, {solver: partial(run, solver=solver) for solver in solvers}, objective
    )


def weights(y):
    return np.random.default_rng(0).integers(1, 10, len(y))


def weighted_objective(X, y, model):
    return l2.objective(X.repeat(weights(y), 0), y.repeat(weights(y)), model, 1.0)


def tiny_fits(X, y, model):
    return [copy(model).fit(X[k : k + 50], y[k : k + 50]) for k in range(0, len(y), 50)]


def tiny_objective(X, y, fits):
    return [
        l2.objective(X[50 * k :][:50], y[50 * k :][:50], fit, 1.0) for k, fit in enumerate(fits)
    ]


def grid_search(X, y, model):
    from sklearn.model_selection import GridSearchCV

    grid = {"C": [0.001, 0.01, 0.1, 1]}
    return (
        GridSearchCV(model, grid, cv=3, n_jobs=2, scoring="neg_log_loss").fit(X, y).best_estimator_
    )


def grid_objective(X, y, model):
    """The last two values make a gap unless the same C was chosen."""
    return [l2.objective(X, y, model, model.C), model.C, 1 / model.C]


FORMULA = "late ~ log(distance) + air_time + carrier + origin + C(month)"


def flights_frame():
    table = datasets.flights_table()
    table = table[["distance", "air_time", "carrier", "origin", "month"]].assign(
        late=(table["arr_delay"] > 15) * 1
    )
    return table, table["late"].to_numpy()


def our_formula(frame, y, tol=None):
    import ogive

    return -ogive.logistic(FORMULA, frame).log_likelihood


def their_formula(frame, y, tol):
    import statsmodels.formula.api as smf

    fit = smf.logit(FORMULA.replace("log(", "np.log("), frame).fit(tol=tol, disp=0)
    return -fit.llf + 0 * fit.bse.sum()


def usual(title, change=lambda X, y: (X, y), C=1.0):
    race = l2.race(f"200k × 40, {title}", 2, partial(changed, change), C, SLOW)
    return replace(race, objective=lambda X, y, model: l2.objective(np.asarray(X), y, model, C))


RACES = {
    "fortran": usual("Fortran order", lambda X, y: (np.asfortranarray(X), y)),
    "strided": usual("every other column", lambda X, y: (X.repeat(2, axis=1), y)),
    "integers": usual("int16", lambda X, y: ((100 * X).astype(np.int16), y)),
    "pandas": usual("pandas, with text labels", as_pandas),
    "polars": usual("Polars", as_polars),
    "weak": usual("C=1e8", C=1e8),
    "strong": usual("C=1e-6", C=1e-6),
    "weights": wrapped(
        "200k × 40, weighted",
        partial(datasets.correlated, 200_000, 40),
        lambda X, y, model: model.fit(X, y, weights(y)),
        weighted_objective,
    ),
    "hundred-classes": l2.race("100 classes, 20k × 40", 2, many_classes, without=WIDE),
    "news": l2.with_sparse_peers(
        l2.race("sparse multinomial, 20 Newsgroups, C=10", 2, datasets.news, 10.0, WIDE),
        10.0,
        is_binary=False,
    ),
    "five-thousand": l2.race(
        "correlated, 8,000 × 5,000, C=0.01", 2, partial(datasets.correlated, 8000, 5000), 0.01, WIDE
    ),
    "two-factors": replace(
        models.RACES["factors"],
        title="two factors of 50,000 levels, 500k rows",
        target=2,
        load=two_factors,
        peers={s: models.RACES["factors"].peers[s] for s in ("newton-cg", "lbfgs", "liblinear")},
    ),
    "tiny": wrapped(
        "1,000 fits of 50 × 4",
        partial(datasets.correlated, 50_000, 4),
        tiny_fits,
        tiny_objective,
        (*models.SOLVERS, "liblinear"),
    ),
    "grid-search": wrapped(
        "grid search on two processes, 200k × 40",
        partial(datasets.correlated, 200_000, 40),
        grid_search,
        grid_objective,
    ),
    "formula": Race(
        "formula with standard errors, flights, 327k × 31",
        2,
        flights_frame,
        our_formula,
        {"statsmodels": their_formula},
        lambda X, y, loss: loss,
    ),
}


def _on_view(fit, X, *rest, **settings):
    return fit(X[:, ::2], *rest, **settings)


_whole = RACES["strided"]  # saving the data would lose its strides, so they are made for each call
RACES["strided"] = replace(
    _whole,
    ours=partial(_on_view, _whole.ours),
    objective=partial(_on_view, _whole.objective),
    peers={name: partial(_on_view, fit) for name, fit in _whole.peers.items()},
)
