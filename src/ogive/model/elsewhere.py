"""Predict for data that is not in this process's memory, and leave the results where it is."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial, wraps
from typing import Any

import numpy as np

from ogive.data.arrays import is_dask, is_foreign
from ogive.data.device_array import placed_like
from ogive.errors import InputError
from ogive.model.drift import Monitor


def runs_where_the_data_is(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def anywhere(model: Any, data: Any, offset: Any = None) -> Any:
        if type(data) is np.ndarray:
            return method(model, data, offset)
        if not (is_dask(data) or hasattr(type(data), "tables")):
            result = method(model, data, offset)
            return placed_like(data, result) if is_foreign(data) else result
        if offset is not None:
            raise InputError(
                "Streamed and Dask data take no offset here. Use offset(…) in a formula."
            )
        if is_dask(data):
            from ogive.data.sources.dask import lazily

            predict = partial(_in_one_part, model, method.__name__)
            return lazily(predict, data, _nothing(model, method.__name__))
        return _streamed(model, method.__name__, data)

    return anywhere


def _streamed(model: Any, name: str, scan: Any) -> Any:
    """Drift is judged on the whole, since one part of a sorted file is unlike the rest."""
    from ogive.model.expected import expected

    monitor, quiet = Monitor(model.schema, model.profile), replace(model, profile=None)
    results = [_nothing(model, name)]
    for part in scan.tables(model.schema.inputs, expected(model, scan.options)):
        inputs = model.schema.read(part, model.title)
        results.append(_in_one_part(quiet, name, inputs))
        monitor.add(inputs)
    monitor.report()
    return np.concatenate(results)


def _in_one_part(model: Any, name: str, part: Any) -> Any:
    return getattr(model, name)(part) if part.shape[0] else _nothing(model, name)


def _nothing(model: Any, name: str) -> Any:
    """What a method returns for no rows."""
    if "proba" in name:
        return np.empty((0, len(model.classes)))
    z = np.empty((0, model.outputs) if model.outputs > 1 else 0)
    return model.decide(z) if name == "predict" else z
