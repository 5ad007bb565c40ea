"""Logistic mixed models, with standard errors, against GPBoost and glmmTMB."""

from functools import partial

import numpy as np
import pandas as pd

import ogive
from benchmarks.in_r import InR
from benchmarks.race import InferenceRace


def grouped(n_rows, n_columns, sizes, seed=0):
    """Each row has a random group of each factor. Their deviations are 1, then 0.5."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns))
    frame = pd.DataFrame(X, columns=[f"x{j}" for j in range(n_columns)])
    z = X @ rng.normal(0, 0.4, n_columns) - 0.5
    for k, size in enumerate(sizes):
        frame[f"g{k}"] = groups = rng.integers(size, size=n_rows)
        z += rng.normal(0, 0.5**k, size)[groups]
    return frame.assign(y=(rng.logistic(size=n_rows) < z).astype(int))


def formula(n_columns, n_factors):
    fixed, random = (f"x{j}" for j in range(n_columns)), (f"(1 | g{k})" for k in range(n_factors))
    return "y ~ " + " + ".join([*fixed, *random])


def ours(model, frame):
    return ogive.logistic(model, frame).table()[["estimate", "std_error"]].to_numpy()


def with_gpboost(frame):
    from gpboost import GPModel

    X = np.column_stack([np.ones(len(frame)), frame.filter(regex="^x")])
    model = GPModel(group_data=frame.filter(regex="^g").to_numpy(), likelihood="bernoulli_logit")
    model.fit(y=frame["y"].to_numpy(), X=X)
    return np.asarray(model.get_coef(std_err=True)).T


def race(title, n_rows, n_columns, sizes, peer):
    model, load = formula(n_columns, len(sizes)), partial(grouped, n_rows, n_columns, sizes)
    code = f"summary(glmmTMB({model}, d, binomial))$coefficients$cond[, 1:2]"
    factors = tuple(f"g{k}" for k in range(len(sizes)))
    contender = with_gpboost if peer == "GPBoost" else InR("glmmTMB", code, factors)
    target = TARGETS[peer][len(sizes) - 1]
    return InferenceRace(
        title, target, load, partial(ours, model), {peer: contender}, AGREEMENT[peer]
    )


TARGETS = {"GPBoost": (2, 2), "glmmTMB": (100, 16)}
# GPBoost stops early, and estimates a crossed model's determinant from random probes.
AGREEMENT = {"GPBoost": 0.2, "glmmTMB": 0.01}
JOBS = {
    "mixed": ("Random intercept, 100,000 × 8, 3,000 groups", 100_000, 8, (3000,)),
    "crossed": ("Crossed intercepts, 40,000 × 5, 2,000 and 600 groups", 40_000, 5, (2000, 600)),
}
RACES = {
    f"{name}-{peer.lower()}": race(*job, peer) for name, job in JOBS.items() for peer in TARGETS
}
