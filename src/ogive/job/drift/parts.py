"""Rows of any kind, as parts that are read one at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from ogive.checks import require_choice
from ogive.data import frames, progress
from ogive.data.arrays import as_weights, is_dask, on_host
from ogive.data.blocks.block import ranges
from ogive.data.files.streams import read_ahead
from ogive.data.files.tables import naming
from ogive.data.renumbering import renumbered
from ogive.data.series import is_series, read_series
from ogive.data.table import Levels, Table
from ogive.errors import InputError, Message, listed
from ogive.fitting.reading import as_column
from ogive.inference.indexes import require_one_index
from ogive.job import inputs
from ogive.job.judging.rows import require_one_by
from ogive.job.options import Reading
from ogive.job.scoring import BatchPredictor
from ogive.job.sources import Source, is_source
from ogive.model.binning import readers
from ogive.model.expected import expected
from ogive.model.missing_marks import without_marks
from ogive.types import Array

PERIODS = ("day", "week", "month", "quarter", "year")
_TILE = 1 << 17  # rows, so that the passes over a column find it in the cache
_MONDAY = 3  # days from the Monday before 1 January 1970


class Part(NamedTuple):
    inputs: Any  # a Table, or a matrix whose columns are not compared
    groups: Levels | None
    weight: Array | None


@dataclass
class Parts:
    model: Any
    data: Any
    by: Any = None
    period: str | None = None
    weights: Any = None
    reading: Reading | None = None  # for files

    def __post_init__(self) -> None:
        if self.period is not None:
            require_choice("period", self.period, PERIODS)
            if self.by is None:
                raise InputError(Message("`period` groups the dates of `by`, so give that too."))
        self.data = frames.collected(self.data)
        if is_source(self.data) and not frames.is_frame(self.data):
            self.data = Source(self.data)
        require_one_by(self.by, self.data)
        are_names = all(isinstance(own, str | None) for own in (self.by, self.weights))
        if not are_names and (isinstance(self.data, Source) or frames.is_partitioned(self.data)):
            raise InputError("With rows in parts, give by and weights as names of columns.")
        require_one_index({"data": self.data, "by": self.by, "weights": self.weights})

    @property
    def _named(self) -> list[str]:
        return [own for own in (self.by, self.weights) if isinstance(own, str)]

    def map[Result](self, function: Callable[[Part], Result]) -> Iterator[Result]:
        """The results come in the rows' order. Dask's workers send back only those."""
        data = self.data
        if isinstance(data, Source):
            return map(function, self._of_files(data))
        if is_dask(data):
            from dask import compute, delayed

            blocks = data.rechunk({1: -1}).to_delayed().ravel() if hasattr(data, "chunks") else None
            alone = Parts(self.model, None, self.by, self.period, self.weights)
            task = delayed(partial(alone._of_block, function), pure=False)
            results = compute(*map(task, data.to_delayed() if blocks is None else blocks))
            return (own for block in results for own in block)
        if hasattr(type(data), "tables"):
            wanted = list(dict.fromkeys([*self.model.schema.inputs, *self._named]))
            tables = data.tables(wanted, expected(self.model, data.options))
            return (function(own) for table in tables for own in self._tiles(table, table))
        if frames.is_frame(data) and "quality" in self.model.about and self._is_named(data):
            return map(function, self._of_files(Source(data)))  # raw rows, as the job read them
        return map(function, self._tiles(data, data))

    def _is_named(self, data: Any) -> bool:
        are_names = all(isinstance(own, str | None) for own in (self.by, self.weights))
        return are_names and self.model.schema.input_names is not None and is_source(data)

    def _of_block[Result](self, function: Callable[[Part], Result], block: Any) -> list[Result]:
        return list(map(function, self._tiles(block, block))) if block.shape[0] else []

    def _of_files(self, source: Source) -> Iterator[Part]:
        if self.model.schema.picture is not None:
            raise InputError("Drift is not measured on files of pictures. Pass their pixels.")
        predictor = BatchPredictor(self.model, source, reading := self.reading or Reading())
        predictor.refuse_idle(reading)
        self.by, self.weights = (
            own and inputs.column(own, predictor.names) for own in (self.by, self.weights)
        )
        if predictor.scan is None:
            if self._named:
                raise InputError(f"An svmlight file has no column {listed(self._named)}.")
            yield from (Part(own.inputs, None, None) for own in predictor.parts([], False))
            return
        for part, own, beside in read_ahead(predictor.frames(predictor.scan, self._named, False)):
            with naming(part.path), renumbered(first=part.before):
                tiles = list(self._tiles(own, beside))
            yield from tiles
            progress.advance(part.share, 1)

    def _tiles(self, data: Any, beside: Any) -> Iterator[Part]:
        model, data = self.model, on_host(data)
        if self._named and not frames.is_frame(beside):
            raise InputError(f"{self._named[0]!r} can name a column only in a data frame.")
        named = frames.required_table(beside, self._named) if self._named else None
        if scipy.sparse.issparse(data) or (
            model.schema.terms is None and not readers(model.schema)
        ):
            found = model.schema.read(data, model.title)
        else:
            is_positional = model.schema.input_names is None and self._named and data is beside
            found = model.schema.table(frames.without(data, self._named) if is_positional else data)
        found = without_marks(found, model.missing_words) if model.missing_words else found
        n, groups, weight = found.shape[0], None, None
        if self.by is not None:
            groups = _groups(*_column(self.by, "by", named, n), self.period)
        if self.weights is not None:
            table, name = _column(self.weights, "weights", named, n)
            weight = as_weights(table.numbers(name), n, name)
        for rows in ranges(n, _TILE) if n else ():
            yield Part(*(own if own is None else own[rows] for own in (found, groups, weight)))  # type: ignore[arg-type]


def _column(given: Any, role: str, named: Any, n_rows: int) -> tuple[Table, str]:
    """A table that has it, and its name there."""
    if isinstance(given, str):
        return named, given
    column = as_column(given, n_rows, role)
    kind = read_series(given if is_series(given) else np.asarray(given), role)[1]
    return Table({role: column}, n_rows, {role: kind} if kind else {}), role


def _groups(table: Table, name: str, period: str | None) -> Levels:
    """Periods are named so that they sort in order of time. A week is named by its Monday."""
    if period is None and table.kinds.get(name) != "date":
        return table.levels(name)
    if not isinstance(table.column(name), Levels) and table.kinds.get(name) != "date":
        if not np.isnan(table.numbers(name, table.kinds.get(name, "number"))).all():
            template = "`period` needs dates, and {!r} has none. Leave it out to go by its values."
            raise InputError(Message(template, name))
    days = Levels.of_numbers(np.floor(table.numbers(name, "date")))
    dates = np.array(days.values, np.int64)
    dates = (dates - (dates + _MONDAY) % 7 * (period == "week")).astype("datetime64[D]")
    if period == "quarter":
        months = dates.astype("datetime64[M]").astype(int).tolist()
        names = np.array([f"{1970 + month // 12}-Q{month % 12 // 3 + 1}" for month in months])
    else:
        unit = {"day": "D", "week": "D", "year": "Y"}.get(period or "month", "M")
        names = dates.astype(f"datetime64[{unit}]").astype(str)
    labels, places = np.unique(names, return_inverse=True)
    return Levels(np.r_[places, -1][days.codes], labels.tolist())
