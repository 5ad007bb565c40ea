"""Many small fits, against R's `glm` in a loop and rms's `validate`."""

from functools import partial

import numpy as np
import pandas as pd

import ogive
from benchmarks.in_r import InR
from benchmarks.race import InferenceRace, SelfTimed

GROUPS, GROUP_ROWS, RESAMPLES = 2000, 200, 500


def rows(n_rows, n_columns, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns))
    frame = pd.DataFrame(X, columns=[f"x{j}" for j in range(n_columns)])
    z = X @ rng.normal(0, 0.4, n_columns) - 0.5
    return frame.assign(y=(rng.logistic(size=n_rows) < z).astype(int))


def in_groups():
    """A group's rows are scattered through the table."""
    n_rows = GROUPS * GROUP_ROWS
    return rows(n_rows, 6).assign(g=np.random.default_rng(1).permutation(n_rows) // GROUP_ROWS)


def formula(n_columns):
    return "y ~ " + " + ".join(f"x{j}" for j in range(n_columns))


def by_group(frame):
    return ogive.logistic(formula(6), frame, by="g").table()[["estimate", "std_error"]].to_numpy()


def validated(frame):
    """The two draw their own resamples, so they differ by the error of the simulation."""
    table = ogive.logistic(formula(20), frame).validate(RESAMPLES).table().set_index("measure")
    shared = ["gini", "brier", "calibration_intercept", "calibration_slope"]
    return table.loc[shared, ["corrected", "simulation_error"]].to_numpy()


GLM = f"""
fit <- function(part) summary(glm({formula(6)}, binomial, part))$coefficients[, 1:2]
do.call(rbind, lapply(split(d, d$g), fit))
"""
# rms does not give the error of its simulation, so ours stands in for it.
VALIDATE = f"""
set.seed(0)
found <- validate(lrm({formula(20)}, d, x = TRUE, y = TRUE), B = {RESAMPLES})
found[c("Dxy", "B", "Intercept", "Slope"), "index.corrected"]
"""


def with_rms(frame):
    seconds, corrected = InR("rms", VALIDATE)(frame)
    return SelfTimed(seconds, np.column_stack([corrected, validated(frame)[:, 1]]))


RACES = {
    "by-group": InferenceRace(
        "2,000 groups of 200 × 6", 10, in_groups, by_group, {"glm": InR("stats", GLM)}
    ),
    "validate": InferenceRace(
        "500 bootstrap refits of 3,000 × 20",
        20,
        partial(rows, 3000, 20),
        validated,
        {"rms": with_rms},
        agreement=5,
    ),
}
