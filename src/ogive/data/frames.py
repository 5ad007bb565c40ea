"""Read pandas, Polars and Arrow frames, through narwhals."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from ogive.data.arrays import as_matrix, is_dask
from ogive.data.series import is_pandas, read_series, with_nulls
from ogive.data.table import Table
from ogive.errors import InputError, listed, nearest
from ogive.types import Array


def is_frame(data: Any) -> bool:
    return (
        hasattr(type(data), "columns")
        or hasattr(data, "columns")
        or (isinstance(data, dict) and not hasattr(data, "tocsr"))
    )


def _eager(data: Any) -> Any:
    """pandas as it is, since it may have names that are not text, and anything else as Polars."""
    if is_pandas(data):
        return data
    import narwhals as nw
    import polars as pl

    if isinstance(data, dict):
        lists = {name: with_nulls(own) for name, own in data.items() if isinstance(own, list)}
        return pl.DataFrame(data | lists, strict=False, nan_to_null=True)
    frame = nw.from_native(data)
    return (frame.collect() if isinstance(frame, nw.LazyFrame) else frame).to_polars()


def column_names(data: Any) -> list[Any]:
    if hasattr(type(data), "collect_schema"):
        return data.collect_schema().names()
    if is_pandas(data) and not is_dask(data):
        return data.columns.tolist()
    return list(
        data
        if isinstance(data, dict)
        else getattr(data, "column_names" if hasattr(type(data), "num_rows") else "columns")
    )


def plain_numbers(data: Any) -> Any:
    """The frame as one matrix if it has only numbers and flags, as scikit-learn would see it."""
    if isinstance(data, Table):
        return None
    frame = _eager(data)
    if not is_pandas(frame):
        if all(t.is_integer() or t.is_float() or t.to_python() is bool for t in frame.dtypes):
            return frame.to_numpy()
        return None
    types = set(frame.dtypes.tolist())
    if not types or not all(dtype.kind in "biuf" for dtype in types):
        return None
    if all(hasattr(dtype, "fill_value") for dtype in types):
        return (
            frame.sparse.to_coo()
            if all(t.fill_value == 0 for t in types)
            else frame.to_numpy(float)
        )
    uniform = len(types) == 1 and isinstance(types.pop(), np.dtype)
    return frame.to_numpy() if uniform else frame.to_numpy(float, na_value=np.nan)


def as_table(data: Any, wanted: Sequence[str] | None = None) -> Table:
    """The frame's columns, or those of them that are wanted."""
    if isinstance(data, Table):
        return data
    frame = _eager(data)
    labels = {str(label): label for label in column_names(frame)}
    chosen = list(labels) if wanted is None else [name for name in wanted if name in labels]
    if len(labels) < len(frame.columns):
        refuse_repeats(list(map(str, frame.columns)), chosen)
    floats = _float_columns(frame) if is_pandas(frame) and len(chosen) > 8 else {}
    read = {
        name: (floats[name], False) if name in floats else read_series(frame[labels[name]])
        for name in chosen
    }
    dates = frozenset(name for name, (_, is_date) in read.items() if is_date)
    return Table({name: column for name, (column, _) in read.items()}, len(frame), dates)


def _float_columns(frame: Any) -> dict[str, Array]:
    """In a short pandas frame, one copy of them all is quicker than a Series for each."""
    if len(frame) > 500:
        return {}
    floats = frame.select_dtypes("float64")
    return dict(
        zip(
            map(str, floats.columns.tolist()),
            floats.to_numpy(float, na_value=np.nan).T,
            strict=True,
        )
    )


def refuse_repeats(names: Sequence[str], used: Sequence[str]) -> None:
    if len(set(names)) < len(names):
        counts = Counter(names)
        if twice := [name for name in dict.fromkeys(used) if counts[name] > 1]:
            raise InputError(f"Two columns are both called {listed(twice)}. Rename one.")


def required_table(data: Any, names: Sequence[str]) -> Table:
    """These columns, in this order."""
    table = as_table(data, names)
    for name in names:
        if name not in table.columns:
            raise InputError(f"There is no column {name!r}. {nearest(name, column_names(data))}")
    return table.select(names)


def without(data: Any, names: Sequence[str]) -> Any:
    if isinstance(data, Table):
        return data.without(names)
    frame = _eager(data)
    return frame.drop(columns=list(names)) if is_pandas(frame) else frame.drop(set(names))


def maker_like(data: Any) -> Callable[[dict[str, Any]], Any]:
    """Makes frames of results: pandas for those who passed pandas, and otherwise Polars."""
    return partial(_frame, "pandas" if is_pandas(data) else "polars")


def _frame(library: str, columns: dict[str, Any]) -> Any:
    return import_module(library).DataFrame(columns)


def row_count(data: Any) -> int:
    if hasattr(data, "shape"):
        return data.shape[0]
    return len(_eager(data) if is_frame(data) else data)


def as_any_matrix(data: Any) -> Any:
    """`as_matrix`, except that text and other objects are let through."""
    matrix = data if hasattr(data, "toarray") else np.asarray(data)
    if matrix.ndim == 2 and matrix.dtype.kind in "OUS":
        return np.asarray(data, object)
    return as_matrix(matrix)


def table_of_array(values: Any, names: Sequence[str]) -> Table:
    """Name an array's columns by their position."""
    values = values.toarray() if hasattr(values, "toarray") else values
    if values.dtype.kind in "OUS":
        return as_table(dict(zip(names, values.T.tolist(), strict=True)))
    return Table(dict(zip(names, values.T, strict=True)), len(values))
