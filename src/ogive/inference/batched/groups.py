"""What `by=` was given, and which rows are in each of its groups."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ogive.data import frames
from ogive.data.distinct import combinations
from ogive.data.records import Records
from ogive.data.table import Levels, Table
from ogive.errors import InputError, Message, listed
from ogive.fitting.reading import as_column
from ogive.inference.indexes import require_one_index
from ogive.types import Array

_LABEL = "by "  # before the name of each such column among a request's labels


def with_by(given: Records, by: Any, data: Any) -> Records:
    """With `by` among the labels, which keeps its columns out of a formula's dot.

    It is a column of `data`, a list of them, or a value for each row.
    """
    if isinstance(by, list | tuple) and not by:
        raise InputError(Message("`by=` is empty. Name a column, or leave it out."))
    names = [by] if isinstance(by, str) else by
    if isinstance(by, str) or _are_names(by, data):
        sources = {name: name for name in names}
    else:
        require_one_index({"the data": data, "by": by})
        name = getattr(by, "name", None)
        sources = {name if isinstance(name, str) and name else "group": by}
    labels = {_LABEL + name: source for name, source in sources.items()}
    return replace(given, labels=(given.labels or {}) | labels)


def _are_names(by: Any, data: Any) -> bool:
    if not (isinstance(by, list | tuple) and frames.is_frame(data)):
        return False
    if not all(isinstance(own, str) for own in by):
        return False
    is_short = frames.is_partitioned(data) or len(by) != frames.row_count(data)
    return is_short or (len(set(by)) == len(by) and set(by) <= set(frames.column_names(data)))


@dataclass(frozen=True, eq=False)
class Groups:
    """In the order of their values, or in a categorical column's own order."""

    values: dict[str, list[Any]]  # of each group, by column
    index: Array  # each row's group, or −1 if it lacks a value

    @classmethod
    def of(cls, given: Records) -> Groups:
        sources = {k[len(_LABEL) :]: v for k, v in given.labels.items() if k.startswith(_LABEL)}
        columns = {name: _in_order(_levels(given, name, own)) for name, own in sources.items()}
        rows = np.flatnonzero(np.all([own.codes >= 0 for own in columns.values()], axis=0))
        if not len(rows):
            raise InputError(f"No row has a value of {listed(columns)} to group it by.")
        whole = np.zeros(len(rows), np.intp)  # so that even one column loses its unused codes
        cells, groups = combinations(whole, *(own.codes[rows] for own in columns.values()))
        index = np.full(frames.row_count(given.X), -1)
        index[rows] = groups
        each = zip(columns.items(), cells.T[1:], strict=True)
        values = {name: [own.values[code] for code in codes] for (name, own), codes in each}
        return cls(values, index)

    @cached_property
    def keys(self) -> list[Any]:
        """Each group's value, or a tuple if there are several columns."""
        first, *others = self.values.values()
        return list(zip(first, *others, strict=True)) if others else first

    @cached_property
    def members(self) -> Members:
        return Members.of(self.index, len(self.keys))


@dataclass(frozen=True, eq=False)
class Members:
    """The rows of each group, in their own order."""

    order: Array
    starts: Array
    sizes: Array

    @classmethod
    def of(cls, index: Array, count: int) -> Members:
        ends = np.cumsum(np.bincount(index + 1, minlength=count + 1))
        short = index.astype(np.min_scalar_type(-count - 1))  # which sorts by radix
        return cls(np.argsort(short, kind="stable"), ends[:-1], np.diff(ends))

    def __getitem__(self, group: int) -> Array:
        return self.order[self.starts[group] :][: self.sizes[group]]

    def padded(self, groups: Array) -> tuple[Array, Array]:
        """(groups, rows): their rows, with the last repeated, and flags for all but the repeats."""
        sizes = self.sizes[groups, None]
        steps = np.arange(sizes.max())
        return self.order[self.starts[groups, None] + np.minimum(steps, sizes - 1)], steps < sizes


def _levels(given: Records, name: str, source: Any) -> Levels:
    if not isinstance(source, str):
        n = frames.row_count(given.X)
        return Table({name: as_column(source, n, "by")}, n).levels(name)
    if not frames.is_frame(given.X):
        raise InputError(f"{source!r} can name a column only when X is a data frame.")
    return frames.required_table(given.X, [source]).levels(source)


def _in_order(levels: Levels) -> Levels:
    """Values that have one name are one group, as they would be one level of a factor."""
    codes = list(range(len(levels.values)))
    if not levels.ordered:
        is_mixed = levels.kind == "text"
        codes.sort(key=(levels.names if is_mixed else levels.values).__getitem__)
    firsts: dict[str, int] = {}
    for code in codes:
        firsts.setdefault(levels.names[code], code)
    places = {name: place for place, name in enumerate(firsts)}
    renamed = np.array([*map(places.__getitem__, levels.names), -1])
    return Levels(renamed[levels.codes], [levels.values[code] for code in firsts.values()])
