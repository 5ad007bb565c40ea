"""Divide a fit's rows by the values of some columns, which need not be in the model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from ogive.data import frames
from ogive.data.records import Records
from ogive.data.sources.partitions import Partitions
from ogive.data.table import Table, code_type, join_tables
from ogive.data.values import as_number
from ogive.errors import InputError, listed, nearest
from ogive.features.schema import Schema
from ogive.fitting.dataset import Dataset
from ogive.inference.effects.inputs import level_value, table_of
from ogive.inference.fitted import Fitted
from ogive.inference.request import Request
from ogive.inference.snapshots import has_same_rows
from ogive.types import Array

MOST_GROUPS = 1000


@dataclass(frozen=True)
class Group:
    """Known by the spelling of its values, which is the same in every part of the data."""

    names: tuple[str | None, ...] = ()
    values: tuple[Any, ...] = field(default=(), compare=False)
    rank: tuple[Any, ...] = field(default=(), compare=False)

    def __add__(self, other: Group) -> Group:
        return Group(self.names + other.names, self.values + other.values, self.rank + other.rank)


_MISSING = Group((None,), (None,), (np.inf, ""))


@dataclass
class ByGroup:
    """Sums that add up across parts, each of which may have only some of the groups."""

    sums: dict[Group, Any]

    def __iadd__(self, other: ByGroup) -> ByGroup:
        for group, own in other.sums.items():
            self.sums[group] = self.sums[group] + own if group in self.sums else own
        _require_few(len(self.sums))
        return self

    def __add__(self, other: ByGroup) -> ByGroup:
        return ByGroup(dict(self.sums)).__iadd__(other)

    def in_order(self) -> list[tuple[Group, Any]]:
        return sorted(self.sums.items(), key=lambda item: item[0].rank)


def _require_few(count: int) -> None:
    if count > MOST_GROUPS:
        raise InputError(
            f"Effects are limited to {MOST_GROUPS:,} subgroups, and there are more. Merge levels, "
            "or cut a number into bands in a column of its own."
        )


@dataclass(frozen=True, eq=False)
class Subgroups:
    names: tuple[str, ...]
    rows: Dataset  # whose `labels` have those of the columns that the model does not read
    # Gives each group of some records, with its rows. None stands for all.
    split: Callable[[Records], list[tuple[Group, Array | None]]]

    @classmethod
    def of(cls, fitted: Fitted, request: Request, data: Any, names: Sequence[str]) -> Subgroups:
        """`data` is what the user passed to the fit."""
        problem, rows = fitted.problem, fitted.problem.dataset
        X, schema = problem.sample.X, problem.schema
        read = X.columns if isinstance(X, Table) else schema.inputs
        if others := [name for name in names if name not in read]:
            if not (frames.is_frame(data) or frames.is_partitioned(data)):
                raise InputError(f"There is no column {others[0]!r}. {nearest(others[0], read)}")
            request = _with_present_columns(request, others)
            rows = _with_columns(rows, _reading_too(request, data, others), others)
        return cls(tuple(names), rows, partial(_split, schema, tuple(names)))


def _with_present_columns(request: Request, names: list[str]) -> Request:
    """With the user's frame as it is now, unless its rows may no longer be those of the fit."""
    now, given, formula = request.original, request.given, request.formula
    if now is None:
        return request
    before = list(map(str, frames.column_names(given.X)))
    read = [*formula.inputs, *formula.outcome_inputs, *given.named] if formula else before
    present = set(map(str, frames.column_names(now)))
    if present.issuperset(names) and has_same_rows(now, given.X, read):
        return replace(request, data=replace(given, X=now))
    for name in (name for name in names if name in present and name not in before):
        raise InputError(
            f"The data's rows have changed since the fit, so {name!r} cannot be matched to them. "
            "Fit again."
        )
    return request


def _reading_too(request: Request, data: Any, names: list[str]) -> Records | Partitions:
    """The rows as they were passed. A scan is opened again, since it read only the model's."""
    head = request.given
    if frames.is_partitioned(data) and not {*names} <= {*map(str, frames.column_names(head.X))}:
        known = list(map(str, frames.column_names(data)))
        for name in (name for name in names if name not in known):
            raise InputError(f"There is no column {name!r}. {nearest(name, known)}")
        labels = (head.labels or {}) | {("by", name): name for name in names}
        request = replace(
            request, data=replace(head, X=data, labels=labels, places=None)
        ).in_parts()
        return request.members.map(partial(_with_labels, head.labels))  # type: ignore[union-attr]
    return request.members


def _with_labels(labels: Any, records: Records) -> Records:
    return replace(records, labels=labels)


def _with_columns(rows: Dataset, given: Records | Partitions, names: list[str]) -> Dataset:
    if isinstance(rows.parts, Records):
        columns = partial(_columns, names)
        parts = columns(given) if isinstance(given, Records) else given.sum(columns)
        return replace(rows, parts=_labelled(rows.parts, parts))
    assert isinstance(given, Partitions)
    return replace(rows, parts=given.map(partial(_read_part, rows.reader, names)))


def _columns(names: list[str], given: Records) -> list[tuple[Array, Table]]:
    """With the rows' places in the whole data."""
    table = frames.required_table(given.X, names)
    return [
        (given.first + (np.arange(table.n_rows) if given.places is None else given.places), table)
    ]


def _labelled(records: Records, parts: list[tuple[Array, Table]]) -> Records:
    places, tables = zip(*parts, strict=True)
    table = tables[0] if len(tables) == 1 else join_tables(tables)
    if table.n_rows != len(records):
        table = table[
            np.concatenate(places).searchsorted(records.first + np.asarray(records.row_numbers))
        ]
    return replace(records, labels=table)


def _read_part(read: Callable[..., Any], names: list[str], given: Records) -> Records | None:
    records = read(given)
    return None if records is None else _labelled(records, _columns(names, given))


def _split(
    schema: Schema, names: tuple[str, ...], records: Records
) -> list[tuple[Group, Array | None]]:
    if not names:
        return [(Group(), None)]
    codes, groups = np.zeros(len(records), np.intp), [Group()]
    counted = slice(None) if records.weight is None else np.flatnonzero(records.weight)
    rows, codes = np.arange(len(records))[counted], codes[counted]
    for name in names:
        own, level, size = _levels(schema, records, name)
        codes = codes * size + own[counted]
        used = np.flatnonzero(sizes := np.bincount(codes))
        if len(used) > MOST_GROUPS:
            raise InputError(
                f"Effects are limited to {MOST_GROUPS:,} subgroups, and {listed(names)} would make "
                f"{len(used):,} or more. Merge levels, or cut a number into bands."
            )
        groups = [groups[code // size] + level(code % size) for code in used.tolist()]
        codes = (np.cumsum(sizes > 0) - 1)[codes]
    order = rows[np.argsort(codes.astype(code_type(MOST_GROUPS)), kind="stable")]
    return list(zip(groups, np.split(order, np.cumsum(sizes[used])), strict=False))


def _levels(schema: Schema, records: Records, name: str) -> tuple[Array, Any, int]:
    """Each row's code, a function from a code to its `Group`, and how many codes there may be."""
    for factor in (factor for factor in schema.factors if factor.name == name):
        levels = [
            Group((level,), (level_value(factor, code),), (code, ""))
            for code, level in enumerate(factor.levels)
        ]
        return factor.read(records.X)[0], levels.__getitem__, len(levels)
    X = records.X
    is_input = name in (X.columns if isinstance(X, Table) else schema.inputs)
    column = (table_of(schema, X, [name]) if is_input else records.labels).levels(name)
    used = np.flatnonzero(column.totals(records.weight))  # the last code is for missing values
    _require_few(len(used))
    dense = np.zeros(len(column.values) + 1, np.intp)
    dense[used] = np.arange(len(used))

    def level(place: int) -> Group:
        if (code := int(used[place])) == len(column.values):
            return _MISSING
        value, spelled, kind = column.values[code], column.names[code], column.kind
        rank = code if column.ordered else 0 if kind == "text" else as_number(value, kind)
        return Group((spelled,), (spelled if kind == "text" else value,), (rank, spelled))

    return dense[column.codes], level, len(used)
