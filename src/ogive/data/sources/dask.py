"""Dask collections: one task for each partition a pass, and a tree that adds their results."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from typing import Any
from uuid import uuid4

import dask
import numpy as np
from dask.base import collections_to_expr
from dask.delayed import Delayed, delayed
from dask.highlevelgraph import HighLevelGraph

from ogive.data.arrays import check_length, is_dask, on_host
from ogive.data.records import Records
from ogive.data.renumbering import renumbered
from ogive.data.sources.partitions import (
    Chain,
    Partitions,
    Results,
    Step,
    add_present,
    through_each,
)
from ogive.data.threads import computing
from ogive.errors import InputError

_FAN_IN = 16
_HEAD_ROWS = 1000


@dataclass
class _Held:
    """Tells Dask a partition's size, so that it sends tasks to the data and not the reverse."""

    value: Any
    size: int

    def __sizeof__(self) -> int:
        return self.size


def _task(function: Callable[..., Any], name: str) -> Callable[..., Delayed]:
    """Keys of the form (group, number) give each pass a group of its own. Dask takes a large group
    with few inputs for one that loads data, and runs its tasks away from their partitions."""
    group, numbers = f"ogive-{name}-{uuid4().hex}", count()
    call = delayed(function, name=f"{name}-{uuid4().hex}", pure=False, traverse=False)
    return lambda *arguments: call(*arguments, dask_key_name=(group, next(numbers)))


def _run(chains: Sequence[Chain], held: _Held, first: int) -> Results:
    part = replace(held.value, first=first) if isinstance(held.value, Records) else held.value
    with computing(1), renumbered(first=first):
        return through_each(chains, part)


def _stored(steps: Chain, held: _Held, first: int) -> _Held:
    return _Held(_run([steps], held, first).values[0], held.size)


@dataclass
class DaskPartitions(Partitions):
    parts: Sequence[Delayed]
    firsts: Sequence[int]
    n_rows: int
    head: Any
    steps: Chain = ()

    def route(self) -> tuple[Hashable, Chain]:
        return id(self.parts), self.steps

    def totals(self, chains: Sequence[Chain]) -> list[Any]:
        task = _task(partial(_run, chains), "pass")
        results = list(map(task, self.parts, self.firsts, strict=True))
        add = _task(add_present, "sum")
        while len(results) > _FAN_IN:
            results = [add(*results[i : i + _FAN_IN]) for i in range(0, len(results), _FAN_IN)]
        return add_present(*dask.compute(*results, optimize_graph=False)).values

    def map(self, function: Step, keep: bool = False) -> Partitions:
        steps = (*self.steps, function)
        if not keep:
            return replace(self, steps=steps)
        parts = map(_task(partial(_stored, steps), "encode"), self.parts, self.firsts, strict=True)
        return replace(self, parts=dask.persist(*parts, optimize_graph=False), steps=())


def _pieces(collection: Any) -> list[Delayed]:
    if hasattr(collection, "chunks"):
        whole_rows = collection.rechunk({1: -1}) if collection.numblocks[1:] > (1,) else collection
        return list(whole_rows.to_delayed().ravel())
    return collection.to_delayed()


def _assemble(names: tuple[Any, ...], labels: Any, X: Any, *beside: Any) -> _Held:
    y, weight, offset, group, trials = (
        name if value is None else value for name, value in zip(names, beside, strict=True)
    )
    n_values = X.nnz if hasattr(X, "nnz") else X.shape[0] * X.shape[1]
    return _Held(Records(X, y, weight, offset, group, trials, labels=labels), 8 * n_values)


def _lengths(held: _Held) -> int:
    return held.value.X.shape[0]


def _first_rows(held: _Held) -> Records:
    given = held.value
    cut: list[Any] = [
        v if v is None or isinstance(v, str) else getattr(v, "iloc", v)[:_HEAD_ROWS]
        for v in (given.X, *given.beside)
    ]
    return replace(Records(*cut), labels=given.labels)


def partitions(given: Records) -> Partitions:
    if len(getattr(given.X, "chunks", "..")) != 2:
        raise InputError("X must be 2-D, a row for each sample.")
    X, *beside = given.X, *given.beside
    if any(map(is_dask, beside)):
        X, *beside = computed_together(X, *beside)
    pieces = _pieces(X)
    return from_pieces(pieces, given, [_alongside(v, pieces, X) for v in beside])


def computed_together(*values: Any) -> list[Any]:
    """The values, with the Dask frames and series among them computed in one graph.

    Apart, X and y would each run any shuffle or join behind them, and their rows would come in
    different orders. `dask.persist` on the frames can deadlock a local cluster on Python 3.11.
    """
    frames = {j: v for j, v in enumerate(values) if is_dask(v) and not hasattr(v, "chunks")}
    if not frames:
        return list(values)
    from dask.dataframe import from_graph

    joint, layer = collections_to_expr(list(frames.values())).optimize(), uuid4().hex
    graph = HighLevelGraph.from_collections(layer, joint.__dask_graph__())
    wanted = [[Delayed(key, graph, layer=layer) for key in own] for own in joint.__dask_keys__()]
    for j, parts in zip(list(frames), dask.persist(*wanted, optimize_graph=False), strict=True):
        results = {part.key: part.dask[part.key] for part in parts}
        divisions = (None,) * (len(parts) + 1)
        frames[j] = from_graph(results, frames[j]._meta, divisions, list(results), uuid4().hex)
    return [frames.get(j, value) for j, value in enumerate(values)]


def from_pieces(
    pieces: Sequence[Any], given: Records, beside: Sequence[Sequence[Any]] | None = None
) -> Partitions:
    names = tuple(value if isinstance(value, str) else None for value in given.beside)
    beside = beside or [[None] * len(pieces)] * len(names)
    read = _task(partial(_assemble, names, given.labels), "read")
    parts = dask.persist(*map(read, pieces, *beside, strict=True), optimize_graph=False)
    lengths, head = dask.compute(
        list(map(_task(_lengths, "count"), parts)),
        _task(_first_rows, "head")(parts[0]),
        optimize_graph=False,
    )
    kept = np.flatnonzero(lengths)
    if not len(kept):
        raise InputError("X has no rows to learn from.")
    head = _task(_first_rows, "head")(parts[kept[0]]).compute() if kept[0] else head
    firsts = np.cumsum([0, *lengths])
    return DaskPartitions([parts[i] for i in kept], firsts[kept].tolist(), int(firsts[-1]), head)


def _alongside(value: Any, pieces: list[Delayed], X: Any) -> Sequence[Any]:
    """Cut y or the weights as X is cut."""
    if value is None or isinstance(value, str):
        return [None] * len(pieces)
    if is_dask(value) and not hasattr(value, "chunks"):  # a series
        if value.npartitions == len(pieces):
            return _pieces(value)
        value = value.to_dask_array(lengths=True)
    elif is_dask(value):
        is_unknown = np.isnan(value.shape[0]) and value.numblocks[0] == len(pieces)
        if is_unknown or value.chunks[:1] == getattr(X, "chunks", ())[:1]:
            return _pieces(value)
    return _recut(value, pieces)


def _recut(values: Any, pieces: list[Delayed]) -> list[Delayed]:
    import dask.array as da

    lengths = dask.compute(*(piece.shape[0] for piece in pieces))
    values = values if is_dask(values) else da.from_array(np.asarray(on_host(values)), chunks=-1)
    values = values.compute_chunk_sizes() if np.isnan(values.shape[0]) else values
    check_length(len(values), sum(lengths), "y or the weights")
    return _pieces(values.rechunk({0: lengths}))


def lazily(function: Callable[[Any], Any], data: Any, empty: Any) -> Any:
    """A Dask array of the function's results. `empty` is its result for no rows."""
    import dask.array as da

    lengths = data.chunks[0] if hasattr(data, "chunks") else [np.nan] * data.npartitions
    results = map(_task(function, "predict"), _pieces(data))
    blocks = [
        da.from_delayed(r, (n, *empty.shape[1:]), meta=empty)
        for r, n in zip(results, lengths, strict=True)
    ]
    return da.concatenate(blocks)
