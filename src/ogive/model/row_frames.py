"""Frames with a line for each row of the user's data, in the library that the data came in."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np

from ogive.data.arrays import is_dask, on_host
from ogive.data.series import is_pandas
from ogive.data.table import Table
from ogive.errors import InputError
from ogive.model.missing_marks import without_marks

# From rows as `Schema.read` gives them, and "pandas" or "polars", to a frame for each output.
Describe = Callable[[Any, str], list[Any]]


def frame_of(columns: dict[str, Any], library: str) -> Any:
    return import_module(library).DataFrame(columns)


def row_frames(model: Any, describe: Describe, data: Any, offset: Any = None) -> list[Any]:
    """The model predicts first, so the errors and warnings are those of prediction."""
    is_scan = hasattr(type(data), "tables")
    if (is_scan or is_dask(data)) and offset is not None:
        raise InputError("Streamed and Dask data take no offset here. Use offset(…) in a formula.")
    if is_dask(data):
        return _lazy_frames(model, describe, data)
    if is_scan:
        parts = (describe(own, "polars") for own in checked_parts(model, data))
        everything = zip(describe(_no_rows(model), "polars"), *parts, strict=True)
        return [import_module("polars").concat(own) for own in everything]
    inputs = checked_inputs(model, data, offset)
    if not is_pandas(data):
        return describe(inputs, "polars")
    return [frame.set_axis(data.index) for frame in describe(inputs, "pandas")]


def checked_inputs(model: Any, data: Any, offset: Any = None) -> Any:
    inputs = model.schema.read(on_host(data), model.title)
    model.decision_function(inputs, offset)
    return without_marks(inputs, model.missing_words) if model.missing_words else inputs


def checked_parts(model: Any, scan: Any) -> Iterator[Any]:
    quiet = replace(model, profile=None)
    return (checked_inputs(quiet, inputs) for inputs in streamed_inputs(model, scan))


def streamed_inputs(model: Any, scan: Any) -> Iterable[Any]:
    """Drift is judged on the whole, since one part of a sorted file is unlike the rest."""
    from ogive.model.drift import Monitor
    from ogive.model.expected import expected

    monitor = Monitor(model.schema, model.profile)
    for part in scan.tables(model.schema.inputs, expected(model, scan.options)):
        inputs = model.schema.read(part, model.title)
        if inputs.shape[0]:
            yield inputs
        monitor.add(inputs)
    monitor.report()


def _no_rows(model: Any) -> Any:
    names = model.schema.inputs
    if model.schema.terms is None:
        return np.empty((0, len(names)))
    return Table(dict.fromkeys(names, np.empty(0)), 0)


def _lazy_frames(model: Any, describe: Describe, data: Any) -> list[Any]:
    """Dask frames, which are worked out when they are asked for."""
    import dask.dataframe as dd

    empty = describe(_no_rows(model), "pandas")

    def of_part(part: Any, k: int) -> Any:
        frame = describe(checked_inputs(model, part), "pandas")[k] if part.shape[0] else empty[k]
        return frame.set_axis(part.index) if is_pandas(part) else frame

    if not hasattr(data, "chunks"):
        index = data.index._meta
        return [
            data.map_partitions(of_part, k, meta=f.set_axis(index)) for k, f in enumerate(empty)
        ]
    from dask import delayed

    blocks = data.rechunk({1: -1}).to_delayed().ravel()
    return [
        dd.from_delayed([delayed(of_part)(block, k) for block in blocks], meta=frame)
        for k, frame in enumerate(empty)
    ]
