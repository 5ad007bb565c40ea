"""The accuracy promise on random problems, against an independent exact solver.

The reference starts from ogive's answer, which is harmless as the problems are convex, and runs
until the KKT conditions hold. OGIVE_SEEDS=FIRST:END runs other seeds.
"""

import os
import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from differential.cases import make_case, moments
from differential.exact import Reference

import ogive

QUICK = (
    5027, 5040, 5055, 5064, 5074, 5099, 5113, 5122, 5180, 5187, 5197, 5198, 5224, 5251, 5255,
    5272, 5281, 5293, 5296, 5309, 5318, 5324, 5331, 5335, 5338, 5354, 5355, 5375, 5377, 5391,
    5401, 5409, 5452, 5484,
    5407, 5423,  # wide, with free columns
    6432,  # wide, with an objective near zero
)  # fmt: skip
CHOSEN = os.environ.get("OGIVE_SEEDS")


def fit(c):
    """The model, its C, and whether it claims to have converged."""
    given = {"sample_weight": c.weight, "offset": offset_of(c)}
    options = dict(c.options)
    if c.kind != "ridge":
        options |= {
            "multi_class": "ovr" if c.kind == "ovr" else "multinomial",
            "class_weight": "balanced" if c.balanced else None,
        }
    if c.mode == "path":
        kind = "linear" if c.kind == "ridge" else "logistic"
        path = ogive.path(
            c.X, c.y, model=kind, Cs=c.C * np.logspace(-3, 0, 10), l1_ratio=c.r, **given, **options
        )
        return path.models[-1], path.Cs[-1], None
    if c.kind == "ridge":
        estimator = ogive.Ridge(1 / c.C, l1_ratio=c.r, **options)
    elif c.mode == "cv":
        estimator = ogive.LogisticRegressionCV(
            Cs=c.C * np.logspace(-2, 0, 3), cv=3, l1_ratios=[c.r], **options
        )
    else:
        estimator = ogive.LogisticRegression(
            C=c.C, l1_ratio=c.r, warm_start=c.mode == "warm", **options
        )
    if c.mode == "warm":  # from another penalty, and half of the time from other labels
        with warnings.catch_warnings(action="ignore"):
            estimator.set_params(C=c.C * 5).fit(c.X, c.y if len(c.y) % 2 else c.y.max() - c.y)
        estimator.set_params(C=c.C)
    estimator.fit(c.X, c.y, **given)
    return estimator.model_, float(np.ravel(getattr(estimator, "C_", c.C))[0]), estimator.converged_


def offset_of(c):
    return c.offset if c.offset is None or c.offset.shape[1] > 1 else c.offset[:, 0]


def padded(first, rest):
    return np.r_[first, rest][:, None]


def judge(c, model, C):
    """The worst errors in fitted values and objective, and how sure the reference is."""
    n, p = c.Z.shape
    w = np.ones(n) if c.weight is None else c.weight
    mean, sd = moments(c.Z, w)
    d = np.where(np.arange(p) < c.numeric, sd, 1) if c.options["standardize"] else np.ones(p)
    if c.balanced:
        totals = np.bincount(c.y, w)
        w = w * (totals.sum() / len(totals) / totals)[c.y]
    constant = float(c.options["fit_intercept"])
    centre = mean * constant * (abs(mean) > 3 * sd if sp.issparse(c.Z) else 1)
    if sp.issparse(c.Z):
        A = sp.hstack(
            [
                np.full((n, 1), constant),
                c.Z - sp.csr_matrix(np.ones((n, 1))) @ sp.csr_matrix(centre),
            ]
        ).tocsc()
    else:
        A = np.c_[np.full(n, constant), c.Z - centre]
    coef = np.zeros((p, len(model.coef)))
    coef[pd.Index(c.names).get_indexer(model.names)] = model.coef.T
    T = np.r_[[constant * (model.intercept + centre @ coef)], coef]
    limits = (
        padded(0, (1 - c.r) / C * c.factor * d * d),
        padded(0, c.r / C * c.factor * d),
        padded(-np.inf if constant else 0, c.lower),
        padded(np.inf if constant else 0, c.upper),
    )
    if (limits[2] > T).any() or (limits[3] < T).any() or not np.isfinite(T).all():
        return np.inf, np.inf, True, True
    theirs = (model.predict if c.kind == "ridge" else model.decision_function)(
        c.X, offset_of(c)
    ).reshape(n, -1)
    Y = (
        c.y[:, None]
        if c.kind == "ridge"
        else c.y[:, None] == ([1] if c.kind == "binary" else np.arange(T.shape[1]))
    )
    offset = np.zeros(Y.shape) if c.offset is None else c.offset
    error, ours, best, settled, finite = 0.0, 0.0, 0.0, True, True
    for k in [[j] for j in range(T.shape[1])] if c.kind == "ovr" else [slice(None)]:
        problem = Reference(
            "binary" if c.kind == "ovr" else c.kind, A, Y[:, k], w, offset[:, k], *limits
        )
        U, done, stopped = problem.solve(T[:, k])
        error = max(
            error,
            abs(problem.fitted(A @ U + offset[:, k]) - problem.fitted(theirs[:, k]))[w > 0].max(),
        )
        ours, best = ours + problem.value(T[:, k]), best + problem.value(U)
        settled, finite = settled and done, finite and stopped
    return error, (ours - best) / max(best, 1e-300), settled, finite


@pytest.mark.parametrize("seed", range(*map(int, CHOSEN.split(":"))) if CHOSEN else QUICK)
def test_the_optimum_is_reached(seed):
    case = make_case(seed)
    with warnings.catch_warnings(record=True, action="always") as caught:
        model, C, converged = fit(case)
    troubles = ogive.ConvergenceWarning, ogive.SeparationWarning
    said = [str(w.message) for w in caught if issubclass(w.category, troubles)]
    with warnings.catch_warnings(action="ignore"):  # levels whose rows have no weight are unseen
        error, excess, settled, finite = judge(case, model, C)
    if said:
        assert not (settled and finite), (case.tags, said)
    else:
        assert converged is not False
        assert excess <= 1e-6, case.tags
        assert error <= 1e-4 or not settled, case.tags
    if not CHOSEN:
        assert settled
