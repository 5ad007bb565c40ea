"""Named columns of numbers or coded levels: what any kind of data frame is read into."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any
from unicodedata import is_normalized

import numpy as np

from ogive.data.distinct import distinct
from ogive.data.order import merged_order
from ogive.data.values import (
    EXACT,
    PLURALS,
    Kind,
    TimeKind,
    as_number,
    can_stand_for,
    from_days,
    kind_of,
    spelling,
)
from ogive.errors import InputError, nearest
from ogive.types import Array, Rows

_FIRST_DAY, _LAST_DAY = -719_162, 2_932_897  # of the years 1 to 9999


@dataclass(frozen=True, eq=False)
class Levels:
    """Each row's index among `values`, or −1 where it is missing."""

    codes: Array
    values: Sequence[Any]
    ordered: bool = False  # whether the user chose the order of `values`
    with_blanks: Array | None = None  # the codes as they were before blank text became missing
    cache: dict[Any, Any] = field(default_factory=dict)  # of work on `values`, shared by subsets

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Rows) -> Levels:
        with_blanks = None if self.with_blanks is None else self.with_blanks[rows]
        return replace(self, codes=self.codes[rows], with_blanks=with_blanks)

    @property
    def types(self) -> set[type]:
        if "types" not in self.cache:
            self.cache["types"] = set(map(type, self.values))
        return self.cache["types"]

    @property
    def kind(self) -> Kind:
        kinds = set(map(kind_of, self.types))
        return kinds.pop() if len(kinds) == 1 else "text"

    @property
    def names(self) -> list[str]:
        """Values may share a name: 1 and "1" do, and so do the two ways to write é."""
        if "names" not in self.cache:
            spelled = self.types == {str} and is_normalized("NFC", "\n".join(self.values))
            # For whole numbers, repr is str without the cost of calling a class.
            spell: Any = repr if self.types == {int} else spelling
            self.cache["names"] = list(self.values if spelled else map(spell, self.values))
        return self.cache["names"]

    def totals(self, weight: Array | None) -> Array:
        """The weight of each value, and last that of the missing rows."""
        if self.codes.min(initial=0) >= 0:
            return np.bincount(self.codes, weight, len(self.values) + 1)
        return np.roll(np.bincount(self.codes + np.intp(1), weight, len(self.values) + 1), -1)

    def used(self) -> list[int]:
        """The codes that some row has."""
        return np.flatnonzero(self.totals(None)[:-1]).tolist()

    def without_blanks(self) -> Levels:
        """With blank text as missing."""
        if not any(issubclass(own, str) for own in self.types):
            return self
        if self.types == {str} and all(map(str.strip, self.values)):
            return self
        blank = np.array([isinstance(value, str) and not value.strip() for value in self.values])
        if not blank.any():
            return self
        codes = np.where(blank[self.codes], -1, self.codes)
        return replace(self, codes=codes, with_blanks=self.codes)

    @classmethod
    def of_numbers(cls, numbers: Array) -> Levels:
        present = numbers == numbers
        if present.all():
            values, codes = distinct(numbers)
        else:
            codes = np.full(len(numbers), -1)
            values, codes[present] = distinct(numbers[present])
        return cls(codes, values.tolist())


Column = Array | Levels


@dataclass(frozen=True, eq=False)
class Floats:
    """Columns that were read together, and are views of one matrix."""

    matrix: Array
    columns: dict[str, Array]


@dataclass(frozen=True, eq=False)
class Table:
    """Missing numbers are NaN. Dates, durations and times of day are numbers of days.

    Integers that neither floats nor NumPy's integers can hold are Python's, in an array of objects.
    """

    columns: dict[str, Column]
    n_rows: int
    kinds: Mapping[str, TimeKind] = field(default_factory=dict)  # of the columns that are days
    movable: bool = False  # whether a design may take its numbers, and leave it views of them
    floats: Floats | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_rows, len(self.columns)

    def __getitem__(self, rows: Rows) -> Table:
        n_rows = len(range(self.n_rows)[rows]) if isinstance(rows, slice) else len(rows)
        return Table({name: c[rows] for name, c in self.columns.items()}, n_rows, self.kinds)

    def column(self, name: str) -> Column:
        if name not in self.columns:
            raise InputError(f"There is no column {name!r}. {nearest(name, self.columns)}")
        return self.columns[name]

    def select(self, names: Sequence[str]) -> Table:
        return replace(self, columns={name: self.column(name) for name in names})

    def without(self, names: Sequence[str | None]) -> Table:
        return self.select([name for name in self.columns if name not in names])

    def as_read(self, names: Iterable[str]) -> Array | None:
        """The matrix of `floats`, if these are just its columns, and none has been replaced."""
        if self.floats is None:
            return None
        given, own = map(self.columns.get, names), self.floats.columns.values()
        return self.floats.matrix if list(map(id, given)) == list(map(id, own)) else None

    def move(self, name: str, copy: Array) -> None:
        """Free a column, if it has not moved yet, by keeping this copy of it in its place."""
        own = self.columns[name]
        if isinstance(own, Levels) or own.base is not None or own.dtype != copy.dtype:
            return
        if not np.isnan(own.min(initial=0)):  # or else the copy has had its gaps filled
            self.columns[name] = copy

    def are_complete(self, names: Sequence[str]) -> Array:
        """Which rows have a value in each of these columns."""
        return ~np.any([is_missing(self.column(name)) for name in names], axis=0)

    def levels(self, name: str) -> Levels:
        """A column as levels, even if it came as numbers or dates."""
        column = self.column(name)
        if isinstance(column, Levels):
            return column
        levels = Levels.of_numbers(column)
        if kind := self.kinds.get(name):
            return Levels(levels.codes, [from_days(days, kind) for days in levels.values])
        if column.dtype.kind == "f" and levels.values:
            _refuse_rounded_codes(name, max(-levels.values[0], levels.values[-1]), column.dtype)
        return levels

    def numbers(self, name: str, kind: str = "number") -> Array:
        """A column as numbers or days, even if it came as text or as true and false."""
        column = self.column(name)
        if isinstance(column, Levels):
            return _parsed(name, column, kind)
        given = self.kinds.get(name, "number")
        if given != kind:
            # 20200601 is a date written as a number, and not a count of days.
            far = kind == "date" and ((column < _FIRST_DAY) | (column > _LAST_DAY)).any()
            if far or not (can_stand_for(given, kind) or is_missing(column).all()):
                raise InputError(
                    f"The column {name!r} must hold {PLURALS[kind]}, but it holds "
                    f"{PLURALS[given]}. Convert it."
                )
        return column.astype(float) if column.dtype.kind == "O" else column

    @property
    def is_plain(self) -> bool:
        """Whether it has only numbers, and flags of which none is missing."""
        return all(
            (column.kind == "flag" and not column.ordered and column.codes.min(initial=0) >= 0)
            if isinstance(column, Levels)
            else name not in self.kinds
            for name, column in self.columns.items()
        )

    def matrix(self) -> Array:
        return np.array([self.numbers(name) for name in self.columns], float).T


def _parsed(name: str, column: Levels, kind: str) -> Array:
    numbers = np.full(len(column.values) + 1, np.nan)
    for code in column.used():
        try:
            numbers[code] = as_number(column.values[code], kind)
        except ValueError, OverflowError:
            raise InputError(
                f"The column {name!r} must hold {PLURALS[kind]}, but row "
                f"{np.argmax(column.codes == code)} has {column.values[code]!r}. "
                "Correct or blank it."
            ) from None
    return numbers[column.codes]


def _refuse_rounded_codes(name: str, largest: float, dtype: np.dtype) -> None:
    if 2.0 ** (np.finfo(dtype).nmant + 1) < largest < np.inf:
        raise InputError(
            f"The column {name!r} has codes as long as {largest:.0f} in {dtype}, which rounds "
            "different codes to the same number. Read it as text, or as integers that may be "
            "missing, such as pandas' 'Int64'."
        )


def is_missing(column: Column) -> Array:
    return column.codes < 0 if isinstance(column, Levels) else column != column


def is_long(integers: Array) -> bool:
    """Whether floats would round some of these."""
    return bool(integers.max(initial=0) > EXACT or integers.min(initial=0) < -EXACT)


def code_type(n_levels: int) -> np.dtype:
    """The shortest type that holds the codes, their count, and −1."""
    return np.min_scalar_type(-n_levels - 1)


def join_columns(columns: Sequence[Any]) -> Column:
    """The rows of several columns, end to end. A part with no values has no say in the type."""
    deciding = [column for column in columns if not is_missing(column).all()] or columns
    if any(isinstance(column, Levels) for column in deciding):
        return _join_levels([c if isinstance(c, Levels) else Levels.of_numbers(c) for c in columns])
    arrays = [np.full(len(c), np.nan) if isinstance(c, Levels) else c for c in columns]
    mixed = len({array.dtype for array in arrays}) > 1
    exact = mixed and any(array.dtype.kind in "iu" and is_long(array) for array in arrays)
    return np.concatenate(arrays, dtype=object if exact else None)


def _join_levels(columns: Sequence[Levels]) -> Levels:
    used = [column.used() for column in columns]
    seen = [list(map(c.values.__getitem__, own)) for c, own in zip(columns, used, strict=True)]
    values = list(dict.fromkeys(chain.from_iterable(seen)))
    if orders := [column.values for column in columns if column.ordered]:
        values = merged_order(orders, sorted(values, key=spelling))
    index, codes = {value: code for code, value in enumerate(values)}, []
    for column, own, its_values in zip(columns, used, seen, strict=True):
        mapping = np.full(len(column.values) + 1, -1, code_type(len(values)))
        mapping[own] = list(map(index.__getitem__, its_values))
        codes.append(mapping[column.codes])
    return Levels(np.concatenate(codes), values, bool(orders))


def join_tables(tables: Sequence[Table]) -> Table:
    columns = {name: join_columns([t.columns[name] for t in tables]) for name in tables[0].columns}
    kinds = {name: kind for table in tables for name, kind in table.kinds.items()}
    return Table(columns, sum(table.n_rows for table in tables), kinds)
