"""The settings of a fit, checked once for every interface."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import inf
from numbers import Integral, Real
from typing import Any

import numpy as np

from ogive.errors import InputError


def require(holds: object, name: str, value: Any, expected: str) -> None:
    if not holds:
        raise InputError(f"The {name!r} parameter must be {expected}. Got {value!r} instead.")


def is_number(value: Any, low: float = 0, high: float = inf) -> bool:
    return isinstance(value, float | int | Real) and bool(low <= value <= high)  # type: ignore[operator]


def is_count(value: Any, low: float = 0) -> bool:
    return isinstance(value, int | Integral) and is_number(value, low)


def require_flag(name: str, value: Any) -> None:
    require(isinstance(value, bool | np.bool_), name, value, "True or False")


def require_choice(name: str, value: Any, choices: tuple[str, ...]) -> None:
    if not (isinstance(value, str) and value in choices):
        require(False, name, value, "one of " + ", ".join(map(repr, choices)))


@dataclass(frozen=True)
class Settings:
    C: float = 1.0
    fit_intercept: bool = True
    class_weight: Mapping[Any, float] | str | None = None
    solver: str = "auto"
    tol: float = 1e-4
    max_iter: int | None = None
    n_jobs: int | None = None
    progress: Callable[[int, float], None] | None = None

    def __post_init__(self) -> None:
        require(is_number(self.C, 1e-300), "C", self.C, "above 0, or inf for no penalty")
        require_flag("fit_intercept", self.fit_intercept)
        require_choice("solver", self.solver, ("auto",))
        require(is_number(self.tol, 0, 1e300), "tol", self.tol, "a number, 0 or more")
        limit, jobs, weights = self.max_iter, self.n_jobs, self.class_weight
        require(limit is None or is_count(limit), "max_iter", limit, "None or a whole number ≥ 0")
        require(
            jobs is None or (is_count(jobs, -inf) and jobs), "n_jobs", jobs, "None, -1 or a count"
        )
        if weights is not None and not (isinstance(weights, str) and weights == "balanced"):
            valid = isinstance(weights, Mapping) and all(
                is_number(weight, 0, 1e300) for weight in weights.values()
            )
            require(valid, "class_weight", weights, "'balanced', or a dict of weights ≥ 0 by class")
