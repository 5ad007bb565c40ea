"""Ordinal and conditional fits, with their standard errors, against R."""

from functools import partial

import numpy as np
import pandas as pd

import ogive
from benchmarks.in_r import InR
from benchmarks.race import InferenceRace


def _columns(rows, count, rng):
    """Correlated columns in several units, and a linear predictor of them."""
    x = rng.normal(size=(rows, count)) + 0.5 * rng.normal(size=(rows, 1))
    z = x @ (rng.normal(size=count) * 1.2 / np.sqrt(count))
    units = 10.0 ** rng.integers(-1, 3, count)
    return pd.DataFrame((x + 3) * units, columns=[f"x{j}" for j in range(count)]), z


def ordered(rows, count, levels, seed=0):
    rng = np.random.default_rng(seed)
    frame, z = _columns(rows, count, rng)
    latent = z + rng.logistic(size=rows)
    shares = np.sort(rng.uniform(0.05, 0.95, levels - 1))
    return frame.assign(y=np.searchsorted(np.quantile(latent, shares), latent))


def matched(sets, size, cases, count, seed=0):
    """Each set's cases are those of its rows with the highest latent values."""
    rng = np.random.default_rng(seed)
    frame, z = _columns(sets * size, count, rng)
    latent = (z + rng.gumbel(size=len(z))).reshape(sets, size)
    y = latent >= np.sort(latent)[:, [-cases]]
    return frame.assign(y=y.ravel().astype(int), set=np.arange(sets).repeat(size))


def _rows(fit):
    return fit.table()[["estimate", "std_error"]].to_numpy()


def _ordinal(frame):
    return _rows(ogive.ordinal("y ~ .", frame))


def _conditional(frame):
    terms = " + ".join(frame.columns.drop(["y", "set"]))
    return _rows(ogive.logistic(f"y ~ {terms} + strata(set)", frame))


_TERMS = 'grep("^x", names(d), value = TRUE)'
_ORM = InR(
    "rms",
    f"x <- {_TERMS}; f <- orm(reformulate(x, 'y'), d);"
    "cbind(coef(f)[x], sqrt(diag(vcov(f, intercepts = 'none'))))",
)
_CLOGIT = InR(
    "survival",
    f"f <- clogit(reformulate(c({_TERMS}, 'strata(set)'), 'y'), d);"
    "cbind(coef(f), sqrt(diag(vcov(f))))",
)

RACES = {
    "ordinal": InferenceRace(
        "Ordinal, 300k × 20, five levels",
        20,
        partial(ordered, 300_000, 20, 5),
        _ordinal,
        {"rms orm": _ORM},
    ),
    "ordinal-levels": InferenceRace(
        "Ordinal, 50k × 10, thousands of levels",
        20,
        partial(ordered, 50_000, 10, 5000),
        _ordinal,
        {"rms orm": _ORM},
    ),
    "conditional": InferenceRace(
        "Conditional, 60,000 sets of five, 10 columns",
        20,
        partial(matched, 60_000, 5, 1, 10),
        _conditional,
        {"survival clogit": _CLOGIT},
    ),
    "conditional-large": InferenceRace(
        "Conditional, 100 sets of 100 with 20 cases, 10 columns",
        20,
        partial(matched, 100, 100, 20, 10),
        _conditional,
        {"survival clogit": _CLOGIT},
    ),
}
