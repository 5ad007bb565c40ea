"""The scales of effects. Each is estimated where it is nearest to normal, and then turned back."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import expit, logit

from ogive.checks import require_choice
from ogive.errors import InputError, Message, Option
from ogive.families import Family
from ogive.inference.estimates import Estimates
from ogive.types import Array

SCALES = ("difference", "ratio", "odds_ratio", "risk", "mean", "conditional")


@dataclass(frozen=True)
class Scale:
    name: str  # for a reader
    link: Callable[[Array], Array] = np.positive  # of a mean prediction
    slope: Callable[[Array], Array] = np.ones_like  # the link's derivative
    is_ratio: bool = False  # whether what is estimated is its logarithm
    compares: bool = True
    is_conditional: bool = False  # whether it comes from the coefficients, with no averaging

    def tests(self, estimates: Estimates, found: Estimated, level: float) -> dict[str, Array]:
        # A value against itself has no error, and any degrees of freedom will do for it.
        df = np.where(found.error == 0, estimates.df, found.df)
        tests = estimates.tests(found.value, found.error, level, df)
        ends = "estimate", "ci_low", "ci_high"
        if self.is_ratio:
            return tests | {name: np.exp(tests[name]) for name in ends}
        if self.link is logit:  # no risk is 0, so there is nothing to test
            tests |= {name: expit(tests[name]) for name in ends}
            tests |= {name: np.full(len(df), np.nan) for name in ("statistic", "p_value")}
            tests["std_error"] = found.error / self.slope(tests["estimate"])
        return tests


@dataclass(frozen=True, eq=False)
class Estimated:
    """Effects before they are turned back, so that a ratio is still its logarithm.

    They go by outcome, then subgroup, then the values of `at`, and then effect.
    """

    outcomes: list[str] | None
    groups: list[tuple[Any, ...]]  # each one's values of `by`
    value: Array
    error: Array
    df: Array
    notes: list[str]


def _logit_slope(p: Array) -> Array:
    return 1 / (p * (1 - p))


def scale_of(name: str, family: Family) -> Scale:
    require_choice("scale", name, SCALES)
    if name == "conditional":
        own = f"conditional {family.ratio or 'difference'}"
        own += f" in {family.scale}" * (family.has_classes and not family.ratio)
        return Scale(own, is_ratio=bool(family.ratio), is_conditional=True)
    odds, ratio = (
        Scale("odds ratio", logit, _logit_slope, True),
        Scale("", np.log, np.reciprocal, True),
    )
    if family.has_classes:
        return {
            "difference": Scale("risk difference"),
            "ratio": replace(ratio, name="risk ratio"),
            "odds_ratio": odds,
        }.get(name, replace(odds, name="risk", is_ratio=False, compares=False))
    if name in ("risk", "odds_ratio"):
        mend = Option("scale", "mean" if name == "risk" else "ratio")
        raise InputError(Message("A linear model has no risks or odds. Use {}.", mend))
    means = {"difference": Scale("difference"), "ratio": replace(ratio, name="ratio of means")}
    return means.get(name, Scale("mean", compares=False))
