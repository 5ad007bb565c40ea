"""What a piece of a formula can be: constants, numbers, categories, or the columns of a basis."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np

from ogive.data.values import spelling
from ogive.errors import InputError, nearest
from ogive.expressions import ONE, ZERO, Expression, constant
from ogive.features.inputs import MISSING
from ogive.features.undefined import WRITTEN_NA
from ogive.types import Array

FLAGS = ("False", "True")
_LONGEST_CHAIN = 16  # of additions. Longer sums are halved, so that they do not nest deeply.


class CallError(InputError):
    """A function cannot use its arguments. Its caller adds which call of the formula that was."""


class Learned(tuple):
    """Constants that come from the training rows. Those that are written out are plain tuples."""


@dataclass(frozen=True)
class Numbers:
    expression: Expression
    logical: bool = False
    dated: bool = False  # whether they are days since 1970


@dataclass(frozen=True)
class Basis:
    expressions: Sequence[Expression]
    names: Sequence[str] = ()  # by default 1, 2, …


@dataclass(frozen=True)
class Contrasts:
    kind: str
    n_levels: int | None = None  # where the formula states it
    reference: Any = None  # a level
    base: Any = None  # or its place, from 1


@dataclass(frozen=True, eq=False)
class Categories:
    """`encode` takes a number for each level, and gives the expression for each row's number."""

    levels: Sequence[str]
    encode: Callable[[Array], Expression]
    is_factor: bool = True  # and not plain text or flags, whose levels have no numbers in R
    ordered: bool = False  # whether < compares its levels
    contrasts: str = "treatment"
    reference: str | None = None  # if the formula chose one
    is_closed: bool = True  # false where rows that are not seen yet may have levels of their own

    @cached_property
    def _places(self) -> dict[str, int]:
        return {level: place for place, level in enumerate(self.levels)}

    @property
    def is_flag(self) -> bool:
        return not self.is_factor and self._places.keys() <= {*FLAGS, MISSING}

    def find(self, value: Any) -> int | None:
        name = spelling(value)
        if name not in self._places and self._places.keys() & FLAGS:
            name = {"TRUE": "True", "1": "True", "FALSE": "False", "0": "False"}.get(name, name)
        return self._places.get(name)

    def no_level(self, value: Any) -> CallError:
        name = spelling(value)
        return CallError(f"there is no level {name!r}. {nearest(name, self.levels, 'levels')}")

    def codes(self) -> Expression:
        """Each row's level, counted from 1."""
        return self.encode(np.arange(1.0, len(self.levels) + 1))

    def among(self, places: Sequence[int]) -> Expression:
        """Whether a row has one of these levels. An unseen level has none."""
        chosen = np.zeros(len(self.levels))
        chosen[list(places)] = 1
        return ("equal", self.encode(chosen), ONE)

    def renamed(self, names: Sequence[str | None], levels: Sequence[str]) -> "Categories":
        """Level k becomes `names[k]`, one of the new `levels`. If it is not one, it is dropped."""
        index: dict[str | None, int] = {level: place for place, level in enumerate(levels)}
        places = np.array([index.get(name, -1) for name in names], np.intp)
        return replace(
            self, levels=levels, encode=lambda numbers: self.encode(np.append(numbers, 0)[places])
        )

    def starting_with(self, level: str) -> "Categories":
        return self.renamed(self.levels, [level, *(own for own in self.levels if own != level)])


Value = Numbers | Categories | Basis | Contrasts | tuple[Any, ...]


def alphabetical(level: str) -> tuple[bool, str]:
    return level == MISSING, level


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


def negated(test: Expression) -> Expression:
    return ("subtract", ONE, test)


def times(a: Expression, b: Expression) -> Expression:
    if ZERO in (a, b):
        return ZERO
    return b if a == ONE else a if b == ONE else ("multiply", a, b)


def total(parts: Sequence[Expression]) -> Expression:
    parts = [part for part in parts if part != ZERO] or [ZERO]
    if len(parts) > _LONGEST_CHAIN:
        return ("add", total(parts[: len(parts) // 2]), total(parts[len(parts) // 2 :]))
    return reduce(lambda a, b: ("add", a, b), parts)


def piecewise(below: Sequence[Expression], pieces: Sequence[Expression]) -> Expression:
    """`below[k]` tests whether a row is left of the break between pieces k and k + 1."""
    changes = [k for k in range(len(below)) if pieces[k] != pieces[k + 1]]
    if not changes:
        return pieces[0]
    k = changes[len(changes) // 2]
    left, right = piecewise(below[:k], pieces[: k + 1]), piecewise(below[k + 1 :], pieces[k + 1 :])
    return ("choose", below[k], left, right)
