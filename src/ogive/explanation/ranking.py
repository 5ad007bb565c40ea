"""Which contributions are a row's main reasons. Python and SQL both follow this one rule."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ogive.checks import is_count, require
from ogive.data.values import level_name
from ogive.errors import InputError, listed
from ogive.explanation.contributors import require_additive
from ogive.parameters import Parameters
from ogive.types import Array

MOST_REASONS = 100
NEGLIGIBLE = 1e-12  # of the numbers that cancel in a contribution: anything less is rounding error
_HANDICAP = 1e-10  # for each place down the list, so that no engine's rounding decides a tie
_DIRECTIONS = {"higher": 1, "lower": -1}


@dataclass(frozen=True)
class Ranking:
    count: int
    sign: int = 0  # of the contributions that count, or 0 for both
    output: int | None = 0  # None for that of each row's predicted class
    value: str = "contribution"  # what the column beside each reason is called

    def __post_init__(self) -> None:
        valid = is_count(self.count, 1) and self.count <= MOST_REASONS and self.count is not True
        require(valid, "reasons", self.count, f"a whole number from 1 to {MOST_REASONS}")

    @classmethod
    def of(cls, model: Parameters, count: int, towards: Any) -> Ranking:
        require_additive(model)
        family = model.family
        if model.outputs > 1 and not family.has_classes:
            raise InputError(
                "A model of several targets has no one list of reasons. Use contributions, or fit "
                "each target by itself."
            )
        if towards is None:
            return cls(count, 0, 0 if model.outputs == 1 else None)
        if family.is_ordered or not family.has_classes:
            valid = isinstance(towards, str) and towards in _DIRECTIONS
            require(valid, "towards", towards, "'higher' or 'lower' for this model")
            return cls(count, _DIRECTIONS[towards])
        chosen = class_place(model, towards, "towards")
        return cls(count, 2 * chosen - 1) if model.outputs == 1 else cls(count, 1, chosen)

    @property
    def columns(self) -> list[str]:
        ranks = range(1, self.count + 1)
        return [f"{name}_{rank}" for rank in ranks for name in ("reason", self.value)]

    def handicaps(self, n: int) -> Array:
        return 1 - _HANDICAP * np.arange(n)

    def choose(self, values: Array, floors: Array) -> tuple[Array, Array]:
        """From (rows, contributors) to (count, rows): each reason's place and value, or −1 and NaN.

        A contribution is a reason only if it is above its floor in size.
        """
        n, m = values.shape
        places, chosen = np.full((self.count, n), -1), np.full((self.count, n), np.nan)
        sizes = np.abs(values) if self.sign == 0 else self.sign * values
        sizes = np.multiply(sizes, (sizes > floors) * self.handicaps(m), order="C")
        rows = np.arange(n)
        for rank in range(min(self.count, m)):
            best = sizes.argmax(axis=1)
            found = sizes[rows, best] > 0
            places[rank] = np.where(found, best, -1)
            chosen[rank] = np.where(found, values[rows, best], np.nan)
            sizes[rows, best] = 0
        return places, chosen


def class_place(model: Parameters, label: Any, option: str) -> int:
    """A class may be given by its name, as on the command line."""
    classes = model.classes.tolist()
    for known, wanted in ((classes, label), (list(map(level_name, classes)), level_name(label))):
        if np.ndim(label) == 0 and wanted in known:
            return known.index(wanted)
    require(False, option, label, f"one of the classes {listed(classes)}")
    raise AssertionError


def compared[M: Parameters](model: M) -> M:
    """Adding the same to every class changes nothing, so reasons are relative to their mean."""
    if not model.family.outputs_are_coupled:
        return model
    return replace(model, coef=model.coef - model.coef.mean(axis=0))
