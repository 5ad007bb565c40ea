"""The statistics that encoding a table needs. Those of its parts add up."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ogive.data.table import Levels, Table
from ogive.data.values import PLURALS, Kind, TimeKind
from ogive.errors import InputError
from ogive.features.words import word_counts
from ogive.types import Array

MAX_LEVELS, MAX_WORDS = 1_000_000, 10_000_000


@dataclass
class NumberStatistics:
    weight: float  # of the rows that have a value
    total: float
    missing: int
    kind: TimeKind | None = None

    def __add__(self, other: NumberStatistics) -> NumberStatistics:
        sums = self.weight + other.weight, self.total + other.total, self.missing + other.missing
        return NumberStatistics(*sums, self.kind or other.kind)


@dataclass
class LevelStatistics:
    """The weight of each level. For text, of the rows that have each word."""

    levels: list[str]
    weights: Array
    rest: float  # the weight of the rows with no level. For text, of all the rows.
    kind: Kind = "text"
    orders: frozenset[tuple[str, ...]] = frozenset()  # that the parts' categorical types give
    are_words: bool = False

    def __add__(self, other: LevelStatistics) -> LevelStatistics:
        kinds = {part.kind for part in (self, other) if part.weights.any()}
        return LevelStatistics(
            *_distinct(self.levels + other.levels, np.r_[self.weights, other.weights]),
            self.rest + other.rest,
            kinds.pop() if len(kinds) == 1 else "text",
            self.orders | other.orders,
            self.are_words,
        )


def _distinct(levels: list[str], weights: Array) -> tuple[list[str], Array]:
    index: dict[str, int] = {}
    codes = [index.setdefault(level, len(index)) for level in levels]
    return list(index), np.bincount(np.array(codes, np.intp), weights, len(index))


@dataclass
class ColumnStatistics:
    numbers: dict[str, NumberStatistics] = field(default_factory=dict)
    levels: dict[str, LevelStatistics] = field(default_factory=dict)
    weight: float = 0.0
    n_rows: int = 0  # that have a weight

    def __add__(self, other: ColumnStatistics) -> ColumnStatistics:
        """A part in which a column has no values has no say in what that column holds."""
        result = ColumnStatistics({}, {}, self.weight + other.weight, self.n_rows + other.n_rows)
        parts = self, other
        for name in self.numbers | self.levels | other.numbers | other.levels:
            deciding = [part for part in parts if part._has_values(name)]
            if len(deciding) == 2 and not (name in self.levels and name in other.levels):
                if (first := self._kind(name)) != (second := other._kind(name)):
                    raise InputError(
                        f"The column {name!r} holds {first} in one part of the data, and {second} "
                        "in another. Give it one type."
                    )
            if any(name in part.levels for part in deciding or parts):
                result.levels[name] = self._levels(name) + other._levels(name)
            if all(name in part.numbers for part in deciding or parts):
                result.numbers[name] = self._numbers(name) + other._numbers(name)
                if len(deciding) == 1:
                    result.numbers[name].kind = deciding[0].numbers[name].kind
        result.check()
        return result

    def _has_values(self, name: str) -> bool:
        if name in self.levels:
            return bool(self.levels[name].weights.any())
        return name in self.numbers and self.numbers[name].weight > 0

    def _kind(self, name: str) -> str:
        if name in self.numbers:
            return PLURALS[self.numbers[name].kind or "number"]
        kind = self.levels[name].kind
        return PLURALS[kind] if kind in ("text", "flag") else "categories"

    def _levels(self, name: str) -> LevelStatistics:
        return self.levels.get(name) or LevelStatistics([], np.empty(0), self.weight)

    def _numbers(self, name: str) -> NumberStatistics:
        return self.numbers.get(name) or NumberStatistics(0.0, 0.0, self.n_rows)

    def check(self) -> None:
        for name, statistics in self.levels.items():
            if statistics.are_words and len(statistics.levels) > MAX_WORDS:
                raise InputError(
                    f"The column {name!r} has more than {MAX_WORDS:,} different words and phrases, "
                    "which is the limit. Lower ngrams, or use fewer rows."
                )
            if not statistics.are_words and len(statistics.levels) > MAX_LEVELS:
                raise InputError(
                    f"The column {name!r} has more than {MAX_LEVELS:,} levels, which is "
                    "the limit. Drop it if it is an identifier, or group its values."
                )


def column_statistics(
    table: Table,
    weight: Array | None,
    categorical: Collection[str],
    text: Collection[str],
    ngrams: int = 1,
) -> ColumnStatistics:
    """A numeric column in `categorical` gets both kinds of statistics."""
    statistics = ColumnStatistics(weight=table.n_rows, n_rows=table.n_rows)
    if weight is not None:
        statistics.weight, statistics.n_rows = weight.sum(), int(np.count_nonzero(weight))
    totals = _totals(table, weight) if table.floats else {}
    for name, column in table.columns.items():
        if name in text:
            statistics.levels[name] = _words(table.levels(name), weight, ngrams)
        elif isinstance(column, Levels) or name in categorical:
            statistics.levels[name] = level_statistics(table.levels(name), weight)
        if name in totals:
            statistics.numbers[name] = NumberStatistics(statistics.weight, totals[name], 0)
        elif not isinstance(column, Levels):
            kind = table.kinds.get(name)
            statistics.numbers[name] = _numbers(table.numbers(name, kind or "number"), weight, kind)
    statistics.check()
    return statistics


def _totals(table: Table, weight: Array | None) -> dict[str, float]:
    """Of the columns that were read as one matrix, and have no gaps."""
    names = list(table.floats.columns) if table.floats else []
    if (matrix := table.as_read(names)) is None:
        return {}
    with np.errstate(all="ignore"):
        totals = matrix.sum(axis=0, dtype=float) if weight is None else weight @ matrix
    return {name: own for name, own in zip(names, totals.tolist(), strict=True) if own == own}


def _numbers(values: Array, weight: Array | None, kind: TimeKind | None) -> NumberStatistics:
    total: Any = values.sum(dtype=float) if weight is None else weight @ values
    if not np.isnan(total):
        return NumberStatistics(len(values) if weight is None else weight.sum(), total, 0, kind)
    counted, missing = np.ones(len(values)) if weight is None else weight, np.isnan(values)
    total = counted @ np.where(np.isfinite(values), values, 0.0)
    n_missing = int(np.count_nonzero(counted[missing]))
    return NumberStatistics(float(counted @ ~missing), total, n_missing, kind)


def level_statistics(column: Levels, weight: Array | None) -> LevelStatistics:
    totals = column.totals(weight).astype(float)
    levels = column.names, totals[:-1]
    if column.names != column.values and column.types != {int}:  # values may share a name
        levels = _distinct(*levels)
    orders = frozenset([tuple(levels[0])] if column.ordered else [])
    return LevelStatistics(*levels, totals[-1], column.kind, orders)


def _words(column: Levels, weight: Array | None, ngrams: int) -> LevelStatistics:
    counts, words = word_counts(column, ngrams)
    totals = column.totals(weight)
    return LevelStatistics(words, totals @ counts.sign(), totals.sum(), are_words=True)
