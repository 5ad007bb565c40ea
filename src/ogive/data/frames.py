"""Read frames: pandas, Polars, Arrow, dicts of columns, lists of records and lazy queries."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from ogive.data.arrays import as_matrix, is_dask, on_host
from ogive.data.dicts import RecordColumns, is_dict, is_records, lengthened
from ogive.data.floats import floats_of, from_arrow
from ogive.data.series import Read, fits_numpy, is_pandas, read_series
from ogive.data.table import Table
from ogive.errors import InputError, listed, nearest
from ogive.types import Array, Rows


def is_frame(data: Any) -> bool:
    return (
        hasattr(type(data), "columns")
        or hasattr(data, "columns")
        or hasattr(type(data), "read_next_batch")
        or is_dict(data)
        or is_records(data)
    )


def _is_arrow(data: Any) -> bool:
    return hasattr(type(data), "num_rows")


def is_partitioned(data: Any) -> bool:
    return type(data) is not np.ndarray and (is_dask(data) or hasattr(type(data), "partitions"))


def collected(data: Any) -> Any:
    """A frame as pandas, Polars, an Arrow table or a dict. Anything else is returned as it is.

    A query may give its rows in another order each time it runs, so it must run only once.
    """
    is_ready = type(data) in (np.ndarray, dict, RecordColumns, Table) or is_pandas(data)
    if is_ready or not is_frame(data):
        return data
    if is_records(data):
        return RecordColumns(data)
    if is_dict(data):
        return dict(data)
    if is_partitioned(data) or hasattr(type(data), "n_chunks"):  # the second is Polars' own
        return data
    if hasattr(type(data), "read_next_batch"):
        return data.read_all()
    if _is_arrow(data):
        return import_module("pyarrow").table(data) if hasattr(data, "serialize") else data
    if type(data).__name__ == "DuckDBPyRelation":  # its only dictionaries are ENUMs
        return import_module("ogive.data.arrow").with_orders(import_module("pyarrow").table(data))
    import narwhals as nw

    frame = nw.from_native(data)
    return (frame.collect() if isinstance(frame, nw.LazyFrame) else frame).to_polars()


def column_names(data: Any) -> list[Any]:
    if hasattr(type(data), "collect_schema"):
        return data.collect_schema().names()
    if is_pandas(data) and not is_dask(data):
        return data.columns.tolist()
    if is_dict(data) or is_records(data):
        return list(collected(data))
    return list(data.schema.names if type(data).__module__ == "pyarrow.lib" else data.columns)


def are_positions(labels: Sequence[Any]) -> bool:
    """Whether these are 0, 1, 2, …, which pandas gives to columns that have no names."""
    return all(isinstance(label, int) and label == j for j, label in enumerate(labels))


def plain_numbers(data: Any) -> Any:
    """The frame as one matrix, if its library has a quick way to make one. See `Table.is_plain`."""
    frame = collected(data)
    if isinstance(frame, Table | dict):
        return None
    if not is_pandas(frame):
        return _plain_polars(frame)
    types = set(frame.dtypes.tolist())
    if not types or not all(dtype.kind in "biuf" for dtype in types):
        return None
    if flags := [t for t in types if t.kind == "b" and not isinstance(t, np.dtype)]:
        if frame.loc[:, frame.dtypes.isin(flags)].isna().any(axis=None):
            return None
    if all(hasattr(dtype, "fill_value") for dtype in types):
        is_sparse = all(dtype.fill_value == 0 for dtype in types)
        return frame.sparse.to_coo() if is_sparse else frame.to_numpy(float)
    uniform = len(types) == 1 and isinstance(types.pop(), np.dtype)
    return frame.to_numpy() if uniform else frame.to_numpy(float, na_value=np.nan)


def _plain_polars(frame: Any) -> Array | None:
    import polars as pl

    if _is_arrow(frame):
        names = frame.column_names
        kinds = set(map(str, frame.schema.types))
        if len(set(names)) < len(names):
            return None
        if kinds in ({"float"}, {"double"}):
            return from_arrow(frame, list(range(len(names))))
        simple = all(kind.startswith(("int", "uint", "float", "double")) for kind in kinds)
        if not simple or any(field.metadata for field in frame.schema):
            return None
        frame = pl.DataFrame(frame)
    types = set(frame.dtypes)
    if not all(fits_numpy(dtype) or dtype == pl.Boolean for dtype in types):
        return None
    if pl.Boolean in types and any(s.has_nulls() for s in frame.select(pl.col(pl.Boolean))):
        return None
    return frame.to_numpy()


def as_table(data: Any, wanted: Sequence[str] | None = None) -> Table:
    """The frame's columns, or those of them that are wanted."""
    frame = collected(data)
    if isinstance(frame, Table):
        return frame
    names = column_names(frame)
    labels = {str(label): label for label in names}
    chosen = list(labels) if wanted is None else [name for name in wanted if name in labels]
    if len(labels) < len(names):
        refuse_repeats(list(map(str, names)), chosen)
    if isinstance(frame, dict):
        frame = lengthened({labels[name]: frame[labels[name]] for name in chosen} or frame)
    floats = floats_of(frame, list(map(str, names)), chosen) if len(chosen) > 1 else None
    ready: dict[str, Any] = floats.columns if floats else {}
    read = {name: _read_column(frame, labels[name], name) for name in chosen if name not in ready}
    columns = {name: ready[name] if name in ready else read[name][0] for name in chosen}
    kinds = {name: kind for name, (_, kind) in read.items() if kind}
    n_rows = len(columns[chosen[0]]) if chosen else row_count(frame)
    return Table(columns, n_rows, kinds, floats=floats)


def _read_column(frame: Any, label: Any, name: str) -> Read:
    if not _is_arrow(frame):
        return read_series(frame[label], name)
    from ogive.data import arrow

    array = frame[label]
    if arrow.is_ordered(array, frame):
        return arrow.to_levels(array).without_blanks(), None
    return read_series(arrow.to_series(array, name, frame.field(label).metadata))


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
    frame = collected(data)
    if isinstance(frame, dict):
        return {name: own for name, own in lengthened(frame).items() if str(name) not in names}
    labels = [label for label in column_names(frame) if str(label) in names]
    return frame.drop(columns=labels) if is_pandas(frame) else frame.drop(labels)


def take(data: Any, rows: Rows) -> Any:
    """Some rows of a collected frame, a column, a matrix or a list, by their places."""
    if is_pandas(data):
        return data.iloc[rows]
    if is_dict(data):
        return {name: take(own, rows) for name, own in lengthened(data).items()}
    if isinstance(rows, slice):
        return data[rows]
    if isinstance(data, list | tuple | range):
        return [data[row] for row in rows]
    if type(data).__module__ == "pyarrow.lib":
        return data.take(rows)
    return (data.tocsr() if hasattr(data, "tocsr") else data)[rows]


def maker_like(data: Any) -> Callable[[dict[str, Any]], Any]:
    """Makes frames of results: pandas for those who passed pandas, and otherwise Polars."""
    return partial(_frame, "pandas" if is_pandas(data) else "polars")


def _frame(library: str, columns: dict[str, Any]) -> Any:
    module = import_module(library)
    if library == "pandas":
        return module.DataFrame(columns)
    first, *rest = (module.Series(*own) for own in columns.items())
    return first.to_frame().hstack(rest, in_place=True)  # far quicker than the constructor


def row_count(data: Any) -> int:
    if hasattr(data, "shape"):
        return data.shape[0]
    if is_dict(data):
        return max(map(len, lengthened(data).values()), default=0)
    return len(data if is_records(data) else collected(data))


def as_any_matrix(data: Any) -> Any:
    """`as_matrix`, except that text and other objects are let through."""
    data = on_host(data)
    matrix = data if hasattr(data, "toarray") else np.asarray(data)
    if matrix.ndim == 2 and matrix.dtype.kind in "OUS":
        return np.asarray(data, object)
    return as_matrix(matrix if matrix.ndim == 2 else data)


def table_of_array(values: Any, names: Sequence[str]) -> Table:
    """Name an array's columns by their position."""
    values = values.toarray() if hasattr(values, "toarray") else np.asarray(values)
    if values.dtype.kind in "OUS":
        return as_table(dict(zip(names, values.T.tolist(), strict=True)))
    return Table(dict(zip(names, values.T, strict=True)), len(values))
