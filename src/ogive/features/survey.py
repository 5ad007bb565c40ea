"""What must be known about a table before it can be encoded. Surveys of its parts add up."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ogive.data.table import Levels, Table
from ogive.errors import InputError
from ogive.features.inputs import word_counts
from ogive.types import Array

MAX_LEVELS = 1_000_000


@dataclass
class NumberSurvey:
    weight: float  # of the rows that have a value
    total: float
    missing: int
    date: bool

    def __add__(self, other: "NumberSurvey") -> "NumberSurvey":
        sums = self.weight + other.weight, self.total + other.total, self.missing + other.missing
        return NumberSurvey(*sums, self.date or other.date)


@dataclass
class LevelSurvey:
    """The weight of each level. For text, of the rows that have each word."""

    levels: list[str]
    weights: Array
    rest: float  # the weight of the rows with no level. For text, of all the rows.
    ordered: bool = False
    numeric: bool = False

    def __add__(self, other: "LevelSurvey") -> "LevelSurvey":
        return LevelSurvey(
            *_distinct(self.levels + other.levels, np.r_[self.weights, other.weights]),
            self.rest + other.rest,
            self.ordered and other.ordered,
            self.numeric or other.numeric,
        )


def _distinct(levels: list[str], weights: Array) -> tuple[list[str], Array]:
    index: dict[str, int] = {}
    codes = [index.setdefault(level, len(index)) for level in levels]
    return list(index), np.bincount(np.array(codes, np.intp), weights, len(index))


@dataclass
class Survey:
    numbers: dict[str, NumberSurvey] = field(default_factory=dict)
    levels: dict[str, LevelSurvey] = field(default_factory=dict)

    def __add__(self, other: "Survey") -> "Survey":
        result = Survey(_merged(self.numbers, other.numbers), _merged(self.levels, other.levels))
        result.check()
        return result

    def check(self) -> None:
        for name, survey in self.levels.items():
            if len(survey.levels) > MAX_LEVELS:
                raise InputError(
                    f"The column {name!r} has more than {MAX_LEVELS:,} levels or words, which is "
                    "the limit. Drop it if it is an identifier, or group its values."
                )


def _merged(first: dict, second: dict) -> dict:
    return second | first | {name: first[name] + second[name] for name in first if name in second}


def survey_table(
    table: Table,
    weight: Array | None,
    categorical: Collection[str],
    text: Collection[str],
    ngrams: int = 1,
) -> Survey:
    """A numeric column in `categorical` is surveyed both ways."""
    survey = Survey()
    for name, column in table.columns.items():
        if name in text:
            survey.levels[name] = _words(table.levels(name), weight)
        elif isinstance(column, Levels) or name in categorical:
            survey.levels[name] = _levels(table.levels(name), weight)
        if not isinstance(column, Levels):
            survey.numbers[name] = _numbers(column, weight, name in table.dates)
    survey.check()
    return survey


def _numbers(values: Array, weight: Array | None, date: bool) -> NumberSurvey:
    total: Any = values.sum(dtype=float) if weight is None else weight @ values
    if not np.isnan(total):
        return NumberSurvey(len(values) if weight is None else weight.sum(), total, 0, date)
    counted, missing = np.ones(len(values)) if weight is None else weight, np.isnan(values)
    total = counted @ np.where(np.isfinite(values), values, 0.0)
    return NumberSurvey(
        float(counted @ ~missing), total, int(np.count_nonzero(counted[missing])), date
    )


def _levels(column: Levels, weight: Array | None) -> LevelSurvey:
    totals = column.totals(weight).astype(float)
    levels = column.names, totals[:-1]
    if column.types not in ({str}, {int}):  # 1 and "1" are one level
        levels = _distinct(*levels)
    numeric = bool(column.values) and column.types <= {int, float}
    return LevelSurvey(*levels, totals[-1], column.ordered, numeric)


def _words(column: Levels, weight: Array | None) -> LevelSurvey:
    counts, words = word_counts(column)
    totals = column.totals(weight)
    return LevelSurvey(words, totals @ counts.sign(), totals.sum())
