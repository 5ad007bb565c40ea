"""What a piece of a formula can be: constants, numbers, categories, or the columns of a basis."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ogive.data.values import spelling
from ogive.errors import InputError, nearest
from ogive.expressions import ONE, Expression
from ogive.features.inputs import MISSING
from ogive.types import Array

FLAGS = ("False", "True")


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

    def renamed(self, names: Sequence[str | None], levels: Sequence[str]) -> Categories:
        """Level k becomes `names[k]`, one of the new `levels`. If it is not one, it is dropped."""
        index: dict[str | None, int] = {level: place for place, level in enumerate(levels)}
        places = np.array([index.get(name, -1) for name in names], np.intp)
        return replace(
            self, levels=levels, encode=lambda numbers: self.encode(np.append(numbers, 0)[places])
        )

    def starting_with(self, level: str) -> Categories:
        return self.renamed(self.levels, [level, *(own for own in self.levels if own != level)])


Value = Numbers | Categories | Basis | Contrasts | tuple[Any, ...]


def alphabetical(level: str) -> tuple[bool, str]:
    return level == MISSING, level
