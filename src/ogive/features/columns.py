"""Learn how one column is read, as a number or a factor, with or without a formula."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ogive.data.order import merged_order
from ogive.data.values import Kind, spelling
from ogive.errors import InputError, nearest
from ogive.features.column_statistics import ColumnStatistics, LevelStatistics, NumberStatistics
from ogive.features.inputs import MISSING, Factor, LevelKind, Number
from ogive.features.terms import Numeric

MAX_FEATURES = 200_000  # that are computed, as powers and a formula's terms are


@dataclass(frozen=True)
class ColumnOptions:
    degree: int = 1
    missing: str = "error"
    unseen: str = "mean"
    reference: Mapping[str, Any] = field(default_factory=dict)
    categorical: tuple[str, ...] = ()  # numeric columns to treat as factors
    text: tuple[str, ...] = ()
    ngrams: int = 1  # the most words in a row that make one feature of text


def learn_number(name: str, statistics: NumberStatistics, impute: bool) -> Number:
    mean = float(statistics.total / statistics.weight) if statistics.weight else 0.0
    time = None if statistics.kind == "date" else statistics.kind
    return Number(name, statistics.kind == "date", mean if impute else None, time)


def number_term(number: Number, statistics: ColumnStatistics) -> Numeric:
    name = number.name
    if number.fill is None or not statistics.numbers[name].missing:
        return Numeric(name, (name,), (("number", name),))
    return Numeric(name, (name, f"{name}[missing]"), (("number", name), ("missing", name)))


def learn_factor(name: str, statistics: LevelStatistics, reference: Any = None) -> Factor:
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
    factor = Factor(name, tuple(levels), shares, parse is not None, kind)
    return factor if reference is None else _with_reference(factor, reference)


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
