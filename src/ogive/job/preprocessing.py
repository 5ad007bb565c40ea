"""What the job does to each part of a table before the library sees it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any
from zlib import crc32

import numpy as np

from ogive.data.files.tables import whole_numbers
from ogive.data.frames import as_table
from ogive.data.records import Records
from ogive.data.renumbering import renumbered
from ogive.data.table import Column, Levels, Table
from ogive.features.column_statistics import ColumnStatistics, column_statistics
from ogive.features.formula import Formula
from ogive.job import inputs, screening
from ogive.job.design import Design
from ogive.job.overview import level_keys
from ogive.selection.outlier_rows import numbers_in
from ogive.selection.outliers import Cells, ColumnOutliers
from ogive.selection.scheme import Scheme
from ogive.types import Array


@dataclass(frozen=True)
class Preprocessor:
    """Turns a part of the file into the rows that have an outcome, and the columns to use."""

    target: inputs.Target | Formula
    outcome: list[str]
    predictors: list[str] = field(default_factory=list)
    weights: str | None = None
    design: Design = field(default_factory=Design)
    scheme: Scheme = field(default_factory=Scheme)
    classes: str | None = None  # whether numbers that are classes become "integers" or "names"
    spellings: Mapping[str, dict[str, str]] = field(default_factory=dict)
    outliers: Mapping[str, ColumnOutliers] = field(default_factory=dict)  # cells to take as missing
    drops_outliers: bool = False  # whether their rows are left out
    keeps_case: bool = False  # whether groups that are spelled alike are still told apart

    def table(self, given: Records) -> Table:
        if isinstance(given.X, Table):
            return given.X
        return as_table(whole_numbers(given.X, self.outcome[0]))

    def labelled(self, table: Table) -> Table:
        known = table.are_complete(self.outcome)
        return table if known.all() else table[np.flatnonzero(known)]

    def outcomes(self, table: Table) -> list[Any]:
        """One, or the successes and the failures."""
        if isinstance(self.target, Formula):
            return self.target.outcome_values(table)
        return [self.target.read(table)]

    def known_outcome(self, table: Table) -> Column:
        known = table.are_complete(self.outcome)
        table = self.labelled(table.select(self.outcome))
        with renumbered(None if known.all() else np.flatnonzero(known)):
            return self.outcomes(table)[0] if table.n_rows else np.empty(0)

    def __call__(self, given: Records) -> Records | None:
        table = self.table(given)
        given = replace(given, fold_key=self.fold_key(table, given.first))
        known = np.ones(table.n_rows, bool)
        for name, outliers in self.outliers.items() if self.drops_outliers else ():
            known &= ~outliers.marks(numbers_in(table, name))
        table = replace(table, columns={name: self._column(table, name) for name in table.columns})
        if not self.design.is_survey:  # whose design counts every row, even if the fit drops it
            known &= table.are_complete(self.outcome)
        if not known.all():
            table, keys = table[np.flatnonzero(known)], given.fold_key
            given = replace(given, fold_key=None if keys is None else keys[known])
            given = replace(given, places=np.flatnonzero(known))
        if not table.n_rows:
            return None
        weights = self.weights and table.numbers(self.weights)
        given = replace(given, X=table, weight=weights)
        if isinstance(self.target, Formula):
            return self.design.added_to(given, ())
        given = self.design.added_to(given, self.predictors)
        y = self.target.read(table)
        if self.classes is None and isinstance(y, Levels):  # so that an error names the column
            y = Table({self.target.name: y}, len(y)).numbers(self.target.name)
        elif self.classes == "names" and not isinstance(y, Levels):
            levels = Levels.of_numbers(y)
            y = Levels(levels.codes, levels.names)
        elif self.classes and not isinstance(y, Levels) and y.dtype.kind == "f":
            y = _whole(y)
        return replace(given, X=table.select([*self.predictors, *given.named]), y=y)

    def _column(self, table: Table, name: str) -> Column:
        if name not in self.outliers:
            return inputs.respelled(table.columns[name], self.spellings.get(name))
        values = numbers_in(table, name)
        return np.where(self.outliers[name].marks(values), np.nan, values)

    def fold_key(self, table: Table, first: int) -> Array | None:
        name = self.scheme.column
        if name is None:
            return None
        if self.scheme.kind == "time":
            is_text = isinstance(table.column(name), Levels)  # as Parquet and Stata may keep dates
            return table.numbers(name, "date") if is_text else numbers_in(table, name)
        levels = table.levels(name)
        # A row that has no group is a group of its own, with a key that no label has.
        alone = -1 - first - np.arange(table.n_rows)
        keys = [crc32(self._group_name(own).encode()) for own in levels.names]
        return np.where(levels.codes < 0, alone, np.array([*keys, 0])[levels.codes])

    def _group_name(self, label: str) -> str:
        """C1 is c1, and 007 is 7. Joining two groups does no harm, but parting one leaks."""
        label = label if self.keeps_case else screening.plain_spelling(label)
        return label.lstrip("0") if label.isdigit() else label

    def cells(self, names: Iterable[str], given: Records) -> dict[str, Cells]:
        """The numbers in the rows that count."""
        table = self.table(given)
        counted = table.are_complete(self.outcome)
        if self.weights:
            counted &= table.numbers(self.weights) > 0
        places = given.first + np.flatnonzero(counted)
        rows = slice(None) if counted.all() else counted.nonzero()[0]
        y = self.known_outcome(table.select(self.outcome)[rows])
        y = 1.0 * (level_keys(y)[y.codes] if isinstance(y, Levels) else y)
        cells = {}
        for name in names:
            outcomes = np.nan * y if name in self.outcome else y
            cells[name] = Cells(numbers_in(table, name)[rows], places, outcomes)
        return cells

    def level_statistics(self, names: list[str], given: Records) -> ColumnStatistics:
        table = self.table(given).select(names)
        factors = [name for name in names if isinstance(table.columns[name], Levels)]
        return column_statistics(table.select(factors), None, (), ())


def _whole(y: Array) -> Column:
    """As integers, which need levels to show a gap."""
    if not np.isnan(y).any():
        return y.astype(int)
    levels = Levels.of_numbers(y)
    return Levels(levels.codes, list(map(int, levels.values)))
