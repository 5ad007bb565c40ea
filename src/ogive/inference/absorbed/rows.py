"""Which rows a fit of absorbed effects uses, and what its summary says of the others."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ogive.data.records import Records, join_records
from ogive.data.sources.source import MemorySource
from ogive.data.table import Column, Floats, Table
from ogive.data.threads import thread_map
from ogive.errors import InputError, Message, listed
from ogive.features.formula import Formula
from ogive.fitting.problem import Problem
from ogive.inference.absorbed.factors import AbsorbedFactor
from ogive.inference.absorbed.trimming import Trimming
from ogive.types import Array


@dataclass(frozen=True, eq=False)
class UsedRows:
    problem: Problem  # of these rows, with the columns as all the complete rows define them
    factors: list[AbsorbedFactor]
    n_left_out: int
    notes: list[str]

    @classmethod
    def of(cls, whole: Problem, formula: Formula) -> UsedRows:
        """`whole` has all the complete rows, in memory."""
        assert isinstance(whole.source, MemorySource)
        records, batch, has_classes = whole.sample, whole.source.batch, whole.family.has_classes
        factors = thread_map(lambda group: AbsorbedFactor.of(group, records.X), formula.absorbed)
        usable, notes = np.ones(len(records), bool), []
        if whole.settings.encoding.missing == "impute":
            usable = records.X.are_complete(formula.group_columns)
            if lacking := len(usable) - np.count_nonzero(usable):
                notes.append(f"{lacking:,} rows lack their group, and were left out.")
        if batch.weight is not None:
            usable &= batch.weight > 0
        trimming = Trimming(factors, batch, has_classes, usable)
        rows = np.flatnonzero(trimming.kept)
        if not len(rows):
            raise InputError(_nothing_left(factors, has_classes))
        if len(rows) == len(records):
            return cls(whole, factors, 0, notes)
        kept = thread_map(lambda factor: factor.in_rows(rows), factors)
        if left_out := int(np.count_nonzero(usable)) - len(rows):
            notes.append(_left_out(left_out, factors, kept, has_classes, trimming.n_separated))
        return cls(_on_rows(whole, rows), kept, left_out, notes)


def in_memory(problem: Problem) -> Problem:
    """A group's rows may be in any of the parts, so the columns that the model uses are loaded."""
    dataset = problem.dataset
    if dataset.in_memory:
        return problem
    parts = join_records(dataset.sum(_placed))
    return Problem(replace(dataset, parts=parts), problem.settings)


def _placed(part: Records) -> list[Records]:
    return [replace(part, places=part.first + np.asarray(part.places), first=0)]


def _on_rows(whole: Problem, rows: Array) -> Problem:
    """Rows that are left out do not count as dropped for a missing value."""
    table, schema = whole.sample.X, whole.schema
    records = replace(whole.sample, X=table.select([]))[rows]
    numbers = [own.name for own in schema.numbers]
    floats = [name for name in numbers if getattr(table.column(name), "dtype", None) == np.float64]
    records = replace(records, X=_taken(table, rows, floats))
    n_given = whole.dataset.n_given - whole.n_rows + len(rows)
    dataset = replace(whole.dataset, parts=records, n_given=n_given)
    return Problem(dataset, whole.settings, schema=schema)


def _taken(table: Table, rows: Array, floats: list[str]) -> Table:
    """`table[rows]`, with these columns in one matrix, which may then be the design as it is."""
    matrix = np.empty((len(floats), len(rows)))
    views = dict(zip(floats, matrix, strict=True))

    def take(name: str) -> Column:
        column: Any = table.column(name)
        return column.take(rows, out=views[name], mode="clip") if name in views else column[rows]

    names = list(table.columns)
    columns = dict(zip(names, thread_map(take, names), strict=True))
    return Table(
        columns, len(rows), table.kinds, floats=Floats(matrix.T, views) if floats else None
    )


def _nothing_left(factors: list[AbsorbedFactor], has_classes: bool) -> str:
    lack = "has both outcomes" if has_classes else "has two observations"
    return Message(
        "The effects of {} fit every row exactly: once the groups that say nothing are left out, "
        "none {}. Absorb fewer or coarser factors, or use `cluster=` instead.",
        listed(factor.name for factor in factors),
        lack,
    )


def _left_out(
    count: int,
    before: list[AbsorbedFactor],
    after: list[AbsorbedFactor],
    has_classes: bool,
    n_separated: int,
) -> str:
    pairs = ((old, old.size - new.size) for old, new in zip(before, after, strict=True))
    lost = ", ".join(f"{n:,} of {old.size:,} groups of {old.name}" for old, n in pairs if n)
    why = "whose outcome never varies" if has_classes else "of one observation"
    note = f"{count:,} rows were left out, since the effects alone fit them exactly."
    note += f" Groups {why} have no effect to predict with: {lost}." * bool(lost)
    jointly = f" {n_separated:,} of the rows are separated by two factors together."
    return note + jointly * bool(n_separated)
