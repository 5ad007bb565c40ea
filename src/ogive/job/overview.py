"""What must be known of a whole file to say what its columns are for. Overviews of parts add up."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from zlib import crc32

import numpy as np

from ogive.data.records import Records
from ogive.data.table import Column, Levels, Table, is_missing
from ogive.job.identifiers import is_named_like_one
from ogive.selection.outlier_rows import numbers_in
from ogive.selection.sketch import Sketch
from ogive.types import Array

_SKETCH = 10_000  # distinct values that are counted exactly


def level_keys(levels: Levels) -> Array:
    """A number for each of the values, which is the same in every part."""
    return np.fromiter(map(crc32, map(str.encode, levels.names)), np.int64, len(levels.names))


def distinct_values(column: Column) -> Sketch:
    if not isinstance(column, Levels):
        return Sketch.of(column[~is_missing(column)].astype(float), _SKETCH)
    counts = column.totals(None)[:-1]
    return Sketch.of(level_keys(column)[counts > 0], _SKETCH, counts[counts > 0])


def _bits(numbers: Array) -> Array:
    """Whole numbers exactly, whether a part has them as integers or as floats."""
    with np.errstate(invalid="ignore"):
        return (numbers % 2**63 if numbers.dtype.kind == "O" else numbers).astype(np.int64)


@dataclass(frozen=True, eq=False)
class Facts:
    """Of one column."""

    present: int = 0  # rows that have a value
    is_levels: bool = False
    lowest: float = np.inf
    highest: float = -np.inf
    distinct: Sketch | None = None  # of levels, and of numbers that are named like identifiers

    @classmethod
    def of(cls, table: Table, name: str) -> Facts:
        column = table.columns[name]
        if not (present := table.n_rows - int(np.count_nonzero(is_missing(column)))):
            return cls()
        if isinstance(column, Levels):
            return cls(present, True, distinct=distinct_values(column))
        values, distinct = numbers_in(table, name), None
        if is_named_like_one(name) and name not in table.kinds:
            distinct = Sketch.of(_bits(column[~is_missing(column)]), _SKETCH)
        limits = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
        return cls(present, False, *limits, distinct)

    def __add__(self, other: Facts) -> Facts:
        ours, theirs = self.distinct, other.distinct
        return Facts(
            self.present + other.present,
            self.is_levels or other.is_levels,
            min(self.lowest, other.lowest),
            max(self.highest, other.highest),
            ours + theirs if ours and theirs else ours or theirs,
        )

    @property
    def n_distinct(self) -> int:
        """1 or 2 for numbers that were not counted."""
        if self.distinct is None:
            return 1 + (self.lowest < self.highest)
        return min(self.distinct.n_distinct, self.present)


@dataclass(frozen=True, eq=False)
class Overview:
    n_rows: int
    columns: dict[str, Facts]
    samples: list[Table]
    n_labelled: int
    outcomes: Sketch | None
    outcome_is_levels: bool
    has_fractions: bool  # the outcome

    def __add__(self, other: Overview) -> Overview:
        ours, theirs = self.outcomes, other.outcomes
        return Overview(
            self.n_rows + other.n_rows,
            {name: own + other.columns[name] for name, own in self.columns.items()},
            self.samples + other.samples,
            self.n_labelled + other.n_labelled,
            ours + theirs if ours and theirs else ours or theirs,
            self.outcome_is_levels or other.outcome_is_levels,
            self.has_fractions or other.has_fractions,
        )


def overview_of(
    read: Callable[[Records], Table],
    outcome: Callable[[Table], Any],
    names: list[str],
    sampled: Array,
    given: Records,
) -> Overview:
    """`outcome` gives that of the rows that have one. `sampled` has places in the whole file."""
    table, rows = read(given), sampled - given.first
    y = outcome(table)
    return Overview(
        table.n_rows,
        {name: Facts.of(table, name) for name in names},
        [table[rows[(rows >= 0) & (rows < table.n_rows)]]],
        len(y),
        distinct_values(y) if len(y) else None,
        isinstance(y, Levels) and len(y) > 0,
        not isinstance(y, Levels) and bool((y % 1 > 0).any()),
    )
