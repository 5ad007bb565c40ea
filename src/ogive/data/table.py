"""Named columns of numbers or coded levels: what any kind of data frame is read into."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ogive.errors import InputError, nearest
from ogive.types import Array, Rows


@dataclass(frozen=True, eq=False)
class Levels:
    """Each row's index among `values`, or −1 where it is missing."""

    codes: Array
    values: Sequence[Any]
    ordered: bool = False  # whether the user chose the order of `values`
    cache: dict[str, Any] = field(default_factory=dict)  # of work on `values`, shared by subsets

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Rows) -> "Levels":
        return replace(self, codes=self.codes[rows])

    @property
    def types(self) -> set[type]:
        if "types" not in self.cache:
            self.cache["types"] = set(map(type, self.values))
        return self.cache["types"]

    @property
    def names(self) -> list[str]:
        if "names" not in self.cache:
            # For whole numbers, repr is str without the cost of calling a class.
            spell: Any = repr if self.types == {int} else level_name
            spelled = self.values if self.types == {str} else map(spell, self.values)
            self.cache["names"] = list(spelled)
        return self.cache["names"]

    def totals(self, weight: Array | None) -> Array:
        """The weight of each value, and last that of the missing rows."""
        if self.codes.min(initial=0) >= 0:
            return np.bincount(self.codes, weight, len(self.values) + 1)
        return np.roll(np.bincount(self.codes + np.intp(1), weight, len(self.values) + 1), -1)

    def used(self) -> list[int]:
        """The codes that some row has."""
        return np.flatnonzero(self.totals(None)[:-1]).tolist()

    @classmethod
    def of_numbers(cls, numbers: Array) -> "Levels":
        values, codes = np.unique(numbers, return_inverse=True)
        present = values == values
        return cls(np.where(present[codes], codes, -1), values[present].tolist())


Column = Array | Levels


def level_name(value: Any) -> str:
    """3 and 3.0 are one level, since a missing value turns a column of integers into floats."""
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    return str(value)


@dataclass(frozen=True, eq=False)
class Table:
    """Missing numbers are NaN. Dates are numbers: days since the start of 1970, in UTC."""

    columns: dict[str, Column]
    n_rows: int
    dates: frozenset[str] = frozenset()

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_rows, len(self.columns)

    def __getitem__(self, rows: Rows) -> "Table":
        n_rows = len(range(self.n_rows)[rows]) if isinstance(rows, slice) else len(rows)
        return Table({name: c[rows] for name, c in self.columns.items()}, n_rows, self.dates)

    def column(self, name: str) -> Column:
        if name not in self.columns:
            raise InputError(f"There is no column {name!r}. {nearest(name, self.columns)}")
        return self.columns[name]

    def select(self, names: Sequence[str]) -> "Table":
        return replace(self, columns={name: self.column(name) for name in names})

    def without(self, names: Sequence[str | None]) -> "Table":
        return self.select([name for name in self.columns if name not in names])

    def are_complete(self, names: Sequence[str]) -> Array:
        """Which rows have a value in each of these columns."""
        return ~np.any([is_missing(self.column(name)) for name in names], axis=0)

    def levels(self, name: str) -> Levels:
        column = self.column(name)
        return column if isinstance(column, Levels) else Levels.of_numbers(column)

    def numbers(self, name: str, date: bool = False) -> Array:
        """A column as numbers, even if it came as text or as true and false."""
        column = self.column(name)
        if not isinstance(column, Levels):
            return column
        numbers = np.full(len(column.values) + 1, np.nan)
        for code in column.used():
            value = column.values[code]
            try:
                numbers[code] = as_days(np.datetime64(value)) if date else float(value)
            except (TypeError, ValueError):
                raise InputError(
                    f"The column {name!r} must hold {'dates' if date else 'numbers'}, but row "
                    f"{np.argmax(column.codes == code)} has {value!r}. Correct or blank it."
                ) from None
        return numbers[column.codes]


def as_days(times: Any) -> Array:
    """Dates as days since 1970, or durations as days."""
    durations = times - np.datetime64(0, "D") if times.dtype.kind == "M" else times
    return durations / np.timedelta64(1, "D")


def is_missing(column: Column) -> Array:
    return column.codes < 0 if isinstance(column, Levels) else column != column


def join_columns(columns: Sequence[Any]) -> Column:
    """The rows of several columns, end to end."""
    if not any(isinstance(column, Levels) for column in columns):
        return np.concatenate(columns)
    index: dict[Any, int] = {}
    codes = []
    for column in (c if isinstance(c, Levels) else Levels.of_numbers(c) for c in columns):
        mapping = np.full(len(column.values) + 1, -1, np.int32)
        for code in column.used():
            mapping[code] = index.setdefault(column.values[code], len(index))
        codes.append(mapping[column.codes])
    return Levels(np.concatenate(codes), list(index))


def join_tables(tables: Sequence[Table]) -> Table:
    columns = {name: join_columns([t.columns[name] for t in tables]) for name in tables[0].columns}
    return Table(columns, sum(table.n_rows for table in tables), tables[0].dates)
