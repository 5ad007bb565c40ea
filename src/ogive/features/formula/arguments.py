"""Take a value as what a function needs of its argument, or say why it cannot be that."""

import math
from typing import Any

import numpy as np

from ogive.expressions import ZERO, Expression, constant
from ogive.features.formula.builders import negated
from ogive.features.formula.values import Basis, CallError, Categories, Numbers
from ogive.features.undefined import WRITTEN_NA
from ogive.types import Array


def is_na(value: Any) -> bool:
    return isinstance(value, tuple) and len(value) == 1 and value[0] != value[0]


def is_text(value: Any) -> bool:
    if isinstance(value, Categories):
        return not value.is_flag
    return isinstance(value, tuple) and any(isinstance(own, str) for own in value)


def is_logical(value: Any) -> bool:
    if isinstance(value, tuple):
        return is_na(value) or all(isinstance(own, bool) for own in value)
    return value.is_flag if isinstance(value, Categories) else getattr(value, "logical", False)


def as_expression(value: Any) -> Expression:
    """A number for each row."""
    if isinstance(value, Numbers):
        return value.expression
    if isinstance(value, Categories):
        if value.is_flag:
            return value.encode(np.array([level == "True" for level in value.levels], float))
        raise CallError(
            "a factor or text cannot be computed with. Compare it with a level, or use "
            "as.numeric(as.character(x)) for the numbers that its levels spell."
        )
    if isinstance(value, Basis):
        raise CallError(
            "a basis has several columns, so it can only be a term or interact with one."
        )
    number = one_number(value, "a constant")
    if math.isfinite(number):
        return constant(number)
    return WRITTEN_NA if number != number else ("divide", constant(np.sign(number)), ZERO)


def as_test(value: Any) -> Expression:
    """1 or 0 for each row."""
    if isinstance(value, Categories) and value.is_flag:
        return value.among([k for k, level in enumerate(value.levels) if level == "True"])
    x = as_expression(value)
    return x if is_logical(value) else negated(("equal", x, ZERO))


def constants(value: Any, name: str) -> tuple[Any, ...]:
    if not isinstance(value, tuple) or not value:
        raise CallError(f"{name} must be written out, as in 3, 'a' or c(1, 2).")
    return value


def numbers(value: Any, name: str) -> Array:
    if is_text(constants(value, name)):
        raise CallError(
            f"{name} must be numeric, and not text. Put a column's name in `backticks`."
        )
    return np.array(value, float)


def one_number(value: Any, name: str) -> float:
    if len(found := numbers(value, name)) != 1:
        raise CallError(f"{name} must be one number, and not {len(found)}.")
    return float(found[0])


def count(value: Any, name: str, least: int, most: int) -> int:
    number = one_number(value, name)
    if not (least <= number <= most and number.is_integer()):
        raise CallError(
            f"{name} must be a whole number from {least} to {most:,}, and not {number:g}."
        )
    return int(number)


def flag(value: Any, name: str) -> bool:
    if isinstance(value, bool):  # a parameter's default
        return value
    if value not in ((True,), (False,)):
        raise CallError(f"{name} must be TRUE or FALSE.")
    return bool(value[0])
