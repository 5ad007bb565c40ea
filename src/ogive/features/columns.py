"""Learn how one column is read, as a number, a factor or text, with or without a formula."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ogive.data.order import merged_order
from ogive.data.values import Kind, spelling
from ogive.errors import InputError, nearest
from ogive.features.column_statistics import ColumnStatistics, LevelStatistics, NumberStatistics
from ogive.features.inputs import MISSING, Factor, LevelKind, Number, Text
from ogive.features.terms import Numeric

MAX_FEATURES = 200_000  # that are computed, as powers and a formula's terms are
_LEAST_ROWS_FOR_A_WORD = 2


@dataclass(frozen=True)
class ColumnOptions:
    degree: int = 1
    missing: str = "error"
    unseen: str = "mean"
    reference: Mapping[str, Any] = field(default_factory=dict)
    categorical: tuple[str, ...] = ()  # numeric columns to treat as factors
    text: tuple[str, ...] = ()
    ngrams: int = 1  # the most words in a row that make one feature of text

    def learn_number(self, name: str, statistics: NumberStatistics, fill: bool = False) -> Number:
        """`fill` asks for a value to fill gaps with, even if the fit does not impute."""
        mean = float(statistics.total / statistics.weight) if statistics.weight else 0.0
        value = mean if fill or self.missing == "impute" else None
        time = None if statistics.kind == "date" else statistics.kind
        return Number(name, statistics.kind == "date", value, time)

    def learn_factor(self, name: str, statistics: LevelStatistics) -> Factor:
        factor, reference = learn_levels(name, statistics), self.reference.get(name)
        return factor if reference is None else _with_reference(factor, reference)

    def learn_text(self, name: str, statistics: LevelStatistics) -> Text:
        rows = dict(zip(statistics.levels, statistics.weights.tolist(), strict=True))
        words = sorted(word for word, n in rows.items() if n >= _LEAST_ROWS_FOR_A_WORD)
        if not words:
            raise InputError(f"No word is in two rows of the column {name!r}. Is it free text?")
        idf = 1 + np.log((1 + statistics.rest) / (1 + np.array([rows[word] for word in words])))
        return Text(name, tuple(words), tuple(idf.tolist()), self.ngrams, unicode=True)


def number_term(number: Number, statistics: ColumnStatistics) -> Numeric:
    name = number.name
    if number.fill is None or not statistics.numbers[name].missing:
        return Numeric(name, (name,), (("number", name),))
    return Numeric(name, (name, f"{name}[missing]"), (("number", name), ("missing", name)))


def learn_levels(name: str, statistics: LevelStatistics) -> Factor:
    """A factor with its levels in their own order, whatever the reference."""
    places, names = np.flatnonzero(statistics.weights).tolist(), statistics.levels
    kind = _level_kind(statistics.kind, [names[place] for place in places])
    parse: Any = {"integer": int, "float": float, "duration": float}.get(kind)
    if list(statistics.orders) != [tuple(names)]:  # or else they are in their own order already
        keys = {place: parse(names[place]) for place in places} if parse else names
        places.sort(key=keys.__getitem__)
        if statistics.orders:
            index = {names[place]: place for place in places}
            places = [index[level] for level in merged_order(statistics.orders, list(index))]
    levels: list[Any] = [names[place] for place in places]
    weights = statistics.weights[places]
    if statistics.rest:
        levels, weights = [*levels, None], np.r_[weights, statistics.rest]
    shares = tuple((weights / weights.sum()).tolist())
    return Factor(name, tuple(levels), shares, parse is not None, kind)


def _level_kind(kind: Kind, levels: Collection[str]) -> LevelKind:
    """It goes by the values, since a missing one turns a column of integers into floats."""
    if kind == "number":
        return "integer" if "".join(levels).replace("-", "").isdigit() else "float"
    return "flag" if 0 < len(levels) <= 2 and {*levels} <= {"False", "True"} else kind


def _with_reference(factor: Factor, reference: Any) -> Factor:
    place = factor.find(reference)
    if place is None and reference == MISSING:
        place = factor.exact.get(None)
    if place is None:
        raise InputError(
            f"The column {factor.name!r} has no level {spelling(reference)!r} to be the reference. "
            f"{nearest(spelling(reference), factor.labels, 'levels')}"
        )
    return reordered(factor, [place, *range(place), *range(place + 1, len(factor.levels))])


def reordered(factor: Factor, order: Sequence[int]) -> Factor:
    levels, shares = tuple(factor.levels[j] for j in order), tuple(factor.shares[j] for j in order)
    return replace(factor, levels=levels, shares=shares)
