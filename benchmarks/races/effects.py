"""An effect by subgroup, with its standard errors, against marginaleffects. Fits are not timed."""

from functools import cache

import numpy as np
import pandas as pd

import ogive
from benchmarks.in_r import InR
from benchmarks.race import InferenceRace

NUMBERS = [f"x{j}" for j in range(14)]
MODEL = f"y ~ smoke * sex + region + job + {' + '.join(NUMBERS)}"  # 29 coefficients


@cache
def patients(n_rows=300_000, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, len(NUMBERS)))
    frame, z = pd.DataFrame(X, columns=NUMBERS), X @ rng.normal(0, 0.2, len(NUMBERS)) - 1
    for name, size in {"smoke": 2, "sex": 2, "region": 8, "job": 5}.items():
        codes = rng.integers(size, size=n_rows)
        frame[name] = pd.Categorical.from_codes(codes, [f"{name}{k}" for k in range(size)])
        z += rng.normal(0, 0.5, size)[codes]
    return frame.assign(y=(rng.logistic(size=n_rows) < z).astype(int))


@cache
def fitted():
    return ogive.logistic(MODEL, patients())


def load():
    fitted()
    return patients()


def ours(_):
    return fitted().margins("smoke", by="sex")[["estimate", "std_error"]].to_numpy()


THEIRS = InR(
    "marginaleffects",
    'as.data.frame(avg_comparisons(fit, variables = "smoke", by = "sex"))'
    '[c("estimate", "std.error")]',
    ("smoke", "sex", "region", "job"),
    setup=f"fit <- glm({MODEL}, binomial, d)",
)
TITLE = "A risk difference by subgroup, 300,000 rows and 29 coefficients"
RACES = {"margins": InferenceRace(TITLE, 50, load, ours, {"marginaleffects": THEIRS})}
