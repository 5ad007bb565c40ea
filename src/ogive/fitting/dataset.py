"""The rows of a fit, whether they are in memory, in files or on a cluster."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ogive.data import frames
from ogive.data.arrays import is_dask
from ogive.data.records import Records
from ogive.data.sources.partitions import Partitions
from ogive.data.table import Levels, Table
from ogive.errors import InputError
from ogive.features.pictures import Pictures, PictureShape
from ogive.fitting.reading import Reader, name_unknown_levels
from ogive.types import Array

NO_ROWS = "No row has all the values that the model needs. Drop the columns that are mostly empty."


@dataclass(frozen=True, eq=False)
class FoldOfParts:
    """How a fold's weights follow from those of all the rows, so that it can share their design."""

    dealt: Partitions  # all the rows, each with its `fold`
    sampled: Array  # the `fold` of each row in the first pass's sample
    trains: Callable[[Array], Array]  # from each row's `fold`, whether it is fitted


@dataclass(frozen=True, eq=False)
class Dataset:
    """Checked `Records`, whole or in parts, with what is known of them all."""

    parts: Records | Partitions
    reader: Reader  # which made the records
    n_given: int  # rows, before any were dropped
    n_inputs: int
    input_names: tuple[str, ...] | None = None
    target: str | None = None
    picture: PictureShape | None = None
    fold: FoldOfParts | None = None

    @property
    def in_memory(self) -> bool:
        return isinstance(self.parts, Records)

    def records(self, purpose: str) -> Records:
        if not isinstance(self.parts, Records):
            raise InputError(f"{purpose} needs the rows in memory. Load them, or a sample of them.")
        return self.parts

    def sum[Result](self, function: Callable[[Records], Result]) -> Result:
        return function(self.parts) if isinstance(self.parts, Records) else self.parts.sum(function)

    def map(self, function: Callable[[Records], Records]) -> Dataset:
        own = self.parts
        parts = function(own) if isinstance(own, Records) else own.map(function)
        return replace(self, parts=parts, fold=None)

    def stored(self) -> Dataset:
        """For many passes: parts that come from files are converted and checked only once."""
        return self if isinstance(self.parts, Records) else replace(self, parts=self.parts.stored())


def as_partitions(given: Records, reader: Reader) -> Partitions:
    labels = list((given.labels or {}).values())
    if not all(isinstance(own, str) for own in labels):
        raise InputError("With rows in parts, give strata and clusters as names of columns.")
    if is_dask(given.X):
        from ogive.data.sources.dask import partitions

        return partitions(given)
    encoding, columns = reader.encoding, None
    categorical = [*encoding.categorical, *([given.group] if isinstance(given.group, str) else [])]
    if formula := encoding.formula:
        columns = [*formula.inputs, *formula.outcome_inputs, *labels]
        categorical += formula.categorical
    categorical += [name for name in labels if not (formula and name in formula.inputs)]
    return given.X.partitions(given, columns, categorical=categorical, text=encoding.text)


def read_dataset(given: Records | Partitions, reader: Reader) -> Dataset:
    """Rows in memory are checked now. Parts are checked as each pass reads them."""
    if isinstance(given, Records) and type(given.X) is not np.ndarray:
        if frames.is_partitioned(given.X):
            given = as_partitions(given, reader)
        elif (X := frames.collected(given.X)) is not given.X:
            given = replace(given, X=X)
    parts: Records | Partitions | None
    if isinstance(given, Records):
        head, parts = given, reader(given)
        if parts is None:
            raise InputError(NO_ROWS)
        X, n_rows = parts.X, parts.X.shape[0] if parts.places is None else frames.row_count(head.X)
    else:
        of_part = replace(reader, matrix=_is_one_matrix(given, reader))
        head, parts, n_rows = given.head, given.map(of_part), given.n_rows
        X = of_part.split(head)[0]
    target = getattr(head.y, "name", head.y)
    if (formula := reader.encoding.formula) and formula.outcomes:
        target = formula.outcome_name
        name_unknown_levels(given, formula)
    target = target if isinstance(target, str) and target else None
    names = None if type(head.X) is np.ndarray else _input_names(head, X)
    picture = head.X.size if isinstance(head.X, Pictures) else None
    return Dataset(parts, reader, n_rows, X.shape[1], names, target, picture)


def _is_one_matrix(parts: Partitions, reader: Reader) -> bool:
    """Whether all the parts together would be. Each part must be read in the same way."""
    X = reader.split(parts.head)[0]
    if isinstance(X, Table) or not frames.is_frame(parts.head.X):
        return False
    if not isinstance(X, np.ndarray):  # it is sparse
        return True
    # A column with no values yet may turn out to hold text, and one of flags may lack some.
    if np.isnan(X).all(axis=0).any():
        return False
    table = replace(reader, matrix=False).split(parts.head)[0]
    has_flags = any(isinstance(column, Levels) for column in table.columns.values())
    return not (has_flags and parts.sum(partial(_needs_table, reader)))


def _needs_table(reader: Reader, given: Records) -> int:
    X = reader.split(given)[0]
    return int(isinstance(X, Table) or np.isnan(X).any())


def _input_names(given: Records, X: Any) -> tuple[str, ...] | None:
    """None when the columns are known only by position."""
    if not frames.is_frame(given.X):
        return None
    if frames.is_frame(X):
        return tuple(X.columns)
    named = given.named
    labels = [label for label in frames.column_names(given.X) if str(label) not in named]
    names = tuple(map(str, labels))
    # Joining frames that have no names gives labels such as 0, 1, 0.
    repeated = len(set(names)) < len(names) and not all(isinstance(own, str) for own in labels)
    if repeated or frames.are_positions(labels):
        return None
    frames.refuse_repeats(names, names)
    return names
