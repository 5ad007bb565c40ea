"""Checks on a parameter's value, worded as scikit-learn words them."""

from math import inf
from numbers import Integral, Real
from typing import Any

import numpy as np

from ogive.errors import Either, InputError, Message, Option
from ogive.types import Array


def require(holds: object, name: str, value: Any, expected: str) -> None:
    if not holds:
        option = Either(f"The {name!r} parameter", Option(name))
        raise InputError(Message("{} must be {}. Got {!r} instead.", option, expected, value))


def is_number(value: Any, low: float = 0, high: float = inf) -> bool:
    return isinstance(value, float | int | Real) and bool(low <= value <= high)  # type: ignore[operator]


def is_count(value: Any, low: float = 0) -> bool:
    return isinstance(value, int | Integral) and is_number(value, low)


def require_flag(name: str, value: Any) -> None:
    require(isinstance(value, bool | np.bool_), name, value, "True or False")


def require_choice(name: str, value: Any, choices: tuple[str, ...]) -> None:
    if not (isinstance(value, str) and value in choices):
        require(False, name, value, "one of " + ", ".join(map(repr, choices)))


def positive_numbers(name: str, values: Any, zero: bool = False) -> Array:
    array = np.atleast_1d(np.asarray(values)) if values is not None else np.empty(0)
    valid = array.ndim == 1 and len(array) and array.dtype.kind in "iuf"
    expected = f"numbers, each {'0 or more' if zero else 'above 0'}"
    require(valid and (array >= 0 if zero else array > 0).all(), name, values, expected)
    return array.astype(float)
