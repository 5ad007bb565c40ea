"""What the user asks of an additive model's shape."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive.checks import is_count, is_number, require, require_flag
from ogive.errors import InputError, Message, nearest
from ogive.features.encoding import Numbered
from ogive.features.schema import Schema

_PAIRS = "'auto', the most pairs to find, or a list of pairs of columns"
_DIRECTIONS = "a dict by column of 1 for rising, -1 for falling, or 0 for either"


@dataclass(frozen=True)
class Structure:
    interactions: Any = "auto"  # or the most pairs to find, or the pairs themselves
    monotone: Mapping[Any, int] | None = None
    bins: bool = False

    def __post_init__(self) -> None:
        require_flag("bins", self.bins)
        pairs, monotone = self.interactions, self.monotone
        if isinstance(pairs, list | tuple):
            valid = all(not isinstance(own, str) and np.shape(own) == (2,) for own in pairs)
        else:
            valid = pairs is not True and (
                is_count(pairs) or (isinstance(pairs, str) and pairs == "auto")
            )
        require(valid, "interactions", pairs, _PAIRS)
        valid = isinstance(monotone, Mapping) and all(
            is_number(sign, -1, 1) and sign in (-1, 0, 1) for sign in monotone.values()
        )
        require(monotone is None or valid, "monotone", monotone, _DIRECTIONS)

    def most_pairs(self, automatic: int) -> int:
        """How many to search for. A scorecard has none unless they are asked for."""
        if isinstance(self.interactions, str):
            return 0 if self.bins else automatic
        return 0 if isinstance(self.interactions, list | tuple) else int(self.interactions)

    def named_pairs(self, schema: Schema) -> list[tuple[int, int]]:
        """By their columns' places."""
        pairs: dict[frozenset[int], tuple[int, int]] = {}
        for pair in self.interactions if isinstance(self.interactions, list | tuple) else ():
            first, second = (_place("interactions", column, schema) for column in pair)
            require(first != second, "interactions", pair, "pairs of two different columns")
            pairs.setdefault(frozenset((first, second)), (first, second))
        return list(pairs.values())

    def directions(self, schema: Schema) -> dict[int, int]:
        """The sign of each constrained column, by its place."""
        directions: dict[int, int] = {}
        for column, sign in (self.monotone or {}).items():
            place = _place("monotone", column, schema)
            if directions.setdefault(place, int(sign)) != sign:
                text = "`monotone` gives {!r} two directions. Keep one."
                raise InputError(Message(text, schema.inputs[place]))
        directions = {place: sign for place, sign in directions.items() if sign}
        for factor in schema.factors:
            if factor.kind != "flag" and schema.inputs.index(factor.name) in directions:
                text = "`monotone` names {!r}, a factor. Convert it to numbers, or leave it out."
                raise InputError(Message(text, factor.name))
        return directions


def _place(option: str, column: Any, schema: Schema) -> int:
    names = schema.inputs
    name = Numbered(f"x{column}").among(names, True) if is_count(column) else str(column)
    if name not in names:
        text = f"`{option}` names {{!r}}, which is not among the model's columns. {{}}"
        raise InputError(Message(text, name, nearest(name, names)))
    return names.index(name)
