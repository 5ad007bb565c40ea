"""The rows of a fit, whether they are in memory, in files or on a cluster."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ogive.data import frames
from ogive.data.arrays import is_dask
from ogive.data.batch import Batch
from ogive.data.records import Records, join_records
from ogive.data.sources.partitions import PartitionedSource, Partitions
from ogive.data.sources.source import MemorySource, Result, Source, spread_rows
from ogive.data.table import Levels, Table
from ogive.data.threads import total
from ogive.errors import InputError
from ogive.features.pictures import Pictures, PictureShape
from ogive.fitting.reading import Reader, name_unknown_levels

_SAMPLE_VALUES, _SAMPLE_ROWS = 6_000_000, 200_000
_NO_ROWS = "No row has all the values that the model needs. Drop the columns that are mostly empty."


@dataclass(frozen=True, eq=False)
class Dataset:
    parts: Records | Partitions
    reader: Reader  # which made the records
    n_given: int  # rows, before any were dropped
    n_inputs: int
    input_names: tuple[str, ...] | None = None
    target: str | None = None
    picture: PictureShape | None = None
    relative_weights: bool = False  # whether only the weights' ratios have a meaning

    @property
    def task(self) -> str:
        return self.reader.task

    @property
    def in_memory(self) -> bool:
        return isinstance(self.parts, Records)

    def records(self, purpose: str) -> Records:
        if not isinstance(self.parts, Records):
            raise InputError(f"{purpose} needs the rows in memory. Load them, or a sample of them.")
        return self.parts

    def sum(self, function: Callable[[Records], Result]) -> Result:
        return function(self.parts) if isinstance(self.parts, Records) else self.parts.sum(function)

    def map(self, function: Callable[[Records], Records]) -> "Dataset":
        parts = self.parts
        return replace(
            self, parts=function(parts) if isinstance(parts, Records) else parts.map(function)
        )

    def first_pass(self, function: Callable[[Records], Result]) -> tuple[Result, Records, int]:
        """`sum`, with as many rows as can be kept in memory, and the number of all rows."""
        if isinstance(self.parts, Records):
            return function(self.parts), self.parts, len(self.parts)
        size = min(_SAMPLE_ROWS, max(_SAMPLE_VALUES // max(self.n_inputs, 1), 1000))
        size = min(size, max(self.n_given // 16, 50_000))
        found = self.parts.sum(partial(_with_sample, function, self.n_given, size))
        if found is None:
            raise InputError(_NO_ROWS)
        return found.result, join_records(found.samples), found.n_rows

    def source(self, encode: Callable[..., Batch], sample: Records, n_rows: int) -> Source:
        batch = encode(sample)
        if isinstance(self.parts, Records):
            return MemorySource(batch)
        like = batch.block.rows(np.arange(1))
        return PartitionedSource(
            self.parts.map(partial(encode, like=like), keep=True), batch, n_rows
        )


@dataclass
class _FirstPass:
    result: Any
    samples: list[Records]
    n_rows: int

    def __add__(self, other: "_FirstPass") -> "_FirstPass":
        result = total([self.result, other.result])
        return _FirstPass(result, self.samples + other.samples, self.n_rows + other.n_rows)


def _with_sample(
    function: Callable[[Records], Any], n: int, size: int, records: Records
) -> _FirstPass:
    rows = spread_rows(n, size) - records.first
    rows = np.sort(rows[(rows >= 0) & (rows < len(records))])
    return _FirstPass(function(records), [records[rows]], len(records))


def as_partitions(given: Records, reader: Reader) -> Partitions:
    if is_dask(given.X):
        from ogive.data.sources.dask import partitions

        return partitions(given)
    encoding, columns = reader.encoding, None
    categorical = [*encoding.categorical, *([given.group] if isinstance(given.group, str) else [])]
    if formula := encoding.formula:
        columns = [*formula.inputs, *formula.outcome_inputs]
        categorical += formula.categorical
    return given.X.partitions(given, columns, categorical=categorical, text=encoding.text)


def read_dataset(given: Records | Partitions, reader: Reader) -> Dataset:
    if isinstance(given, Records) and frames.is_partitioned(given.X):
        given = as_partitions(given, reader)
    parts: Records | Partitions | None
    if isinstance(given, Records):
        head = replace(given, X=X) if (X := frames.collected(given.X)) is not given.X else given
        parts = reader(head)
        if parts is None:
            raise InputError(_NO_ROWS)
        X, n_rows = parts.X, len(parts) if parts.places is None else frames.row_count(head.X)
    else:
        reader = replace(reader, matrix=_is_one_matrix(given, reader))
        head, parts, n_rows = given.head, given.map(reader), given.n_rows
        X = reader.split(head)[0]
    picture = head.X.size if isinstance(head.X, Pictures) else None
    formula, target = reader.encoding.formula, getattr(head.y, "name", head.y)
    target = target if isinstance(target, str) else None
    target = formula.outcome_name if formula and formula.outcomes else target
    names, relative = _input_names(head, X), reader.complete and not reader.repeats
    name_unknown_levels(given, formula)
    return Dataset(parts, reader, n_rows, X.shape[1], names, target or None, picture, relative)


def _is_one_matrix(parts: Partitions, reader: Reader) -> bool:
    """Whether all the parts together would be. Each part must be read in the same way."""
    X = reader.split(parts.head)[0]
    if isinstance(X, Table) or not frames.is_frame(parts.head.X):
        return False
    # A column with no values yet may turn out to hold text, and one of flags may lack some.
    if isinstance(X, np.ndarray) and np.isnan(X).all(axis=0).any():
        return False
    table = (
        replace(reader, matrix=False).split(parts.head)[0] if isinstance(X, np.ndarray) else None
    )
    has_flags = table and any(isinstance(column, Levels) for column in table.columns.values())
    return not (has_flags and parts.sum(partial(_needs_table, reader)))


def _needs_table(reader: Reader, given: Records) -> int:
    X = reader.split(given)[0]
    return int(isinstance(X, Table) or np.isnan(X).any())


def _input_names(given: Records, X: Any) -> tuple[str, ...] | None:
    """None when the columns are known only by position."""
    if type(given.X) is np.ndarray or not frames.is_frame(given.X):
        return None
    if frames.is_frame(X):
        return tuple(X.columns)
    beside = [value for value in given.beside if isinstance(value, str)]
    labels = [label for label in frames.column_names(given.X) if str(label) not in beside]
    names = tuple(map(str, labels))
    # Joining frames that have no names gives labels such as 0, 1, 0.
    repeated = len(set(names)) < len(names) and not all(isinstance(own, str) for own in labels)
    if repeated or frames.are_positions(labels):
        return None
    frames.refuse_repeats(names, names)
    return names
