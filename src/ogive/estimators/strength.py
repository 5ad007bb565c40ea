"""The penalty's strength has two names: C, and scikit-learn's alpha = 1/C."""

from math import inf
from typing import Any

import numpy as np

from ogive.checks import is_count, is_number, positive_numbers, require
from ogive.data.arrays import on_host
from ogive.errors import InputError
from ogive.types import Array

UNSET = "deprecated"  # scikit-learn's default for a parameter that it is dropping
LARGEST_ALPHA = 1e300  # the inverse of the smallest C
AGREEMENT = 1e-9  # the relative difference that rounding may leave between C and 1/alpha
_MOST_CS = 10_000


class Strength:
    """`C` or `alpha`. If it was not given, it reads as the inverse of the other, or else as 1."""

    def __init__(self, other: str) -> None:
        self.other = other

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __set__(self, estimator: Any, value: Any) -> None:
        vars(estimator)[self.name] = value

    def __get__(self, estimator: Any, owner: Any = None) -> Any:
        if estimator is None:
            return self
        own, other = map(vars(estimator).get, (self.name, self.other))
        if is_given(own):
            return own
        return inverse(np.asarray(other, float)) if is_number(other) else 1.0


def is_given(value: Any) -> bool:
    return not (value is None or (isinstance(value, str) and value == UNSET))


def inverse(values: Array) -> Any:
    """C from alpha, or alpha from C, as a number if there is only one."""
    if values.size == 1:
        return 1 / value if (value := values.item()) else inf
    with np.errstate(divide="ignore"):
        return 1 / values


def disagreement(**both: Any) -> InputError:
    (C_name, C), (alpha_name, alpha) = both.items()
    return InputError(
        f"{C_name}={C!r} and {alpha_name}={alpha!r} ask for different penalties, since alpha is "
        "1/C. Give one of them, and leave the other as None."
    )


def grid_of(Cs: Any, alphas: Any) -> dict[str, list[float]]:
    """The values to try as "Cs", and as "alphas" if those were given. Empty if neither was."""
    grid = {}
    if is_given(Cs):
        grid["Cs"] = _values("Cs", Cs, first=-4).tolist()
    if is_given(alphas):
        values = _values("alphas", alphas, first=4, zero=True)
        require(values.max() <= LARGEST_ALPHA, "alphas", alphas, "finite")
        grid["alphas"], inverses = values.tolist(), np.ravel(inverse(values)).tolist()
        own = grid.setdefault("Cs", inverses)
        if len(own) != len(inverses) or not np.allclose(own, inverses, AGREEMENT, 0):
            raise disagreement(Cs=Cs, alphas=alphas)
    return grid


def _values(name: str, given: Any, first: int, zero: bool = False) -> Array:
    """A count means that many values from 10^first to its inverse."""
    if not is_count(given):
        return positive_numbers(name, on_host(given), zero)
    require(1 <= given <= _MOST_CS, name, given, f"at most {_MOST_CS:,}, and at least 1")
    return np.logspace(first, -first, given)
