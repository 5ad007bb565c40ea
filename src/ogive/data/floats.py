"""Read all the floats of a wide frame at once, since a Series for each costs more than a copy."""

from collections import Counter
from collections.abc import Collection
from importlib import import_module
from typing import Any

import numpy as np

from ogive.data.series import is_pandas
from ogive.data.table import Floats
from ogive.types import Array

# In the time that it takes to copy one value: to read one column, and to begin reading many.
_COLUMN_COST, _START_COST = 10_000, 80_000


def floats_of(frame: Any, names: list[str], wanted: Collection[str]) -> Floats | None:
    """Those of the wanted columns that have the commonest type of float, if that saves time."""
    if len(wanted) * _COLUMN_COST <= _START_COST or isinstance(frame, dict):
        return None
    saving = _COLUMN_COST - len(frame)
    if len(wanted) * saving <= _START_COST:
        return None
    types, float_types, read = _library(frame)
    kind = max(float_types, key=Counter(types).__getitem__)
    chosen = set(wanted)
    places = [j for j, own in enumerate(types) if own == kind and names[j] in chosen]
    if len(places) * saving <= _START_COST:
        return None
    matrix = read(frame, places)
    return Floats(matrix, dict(zip(map(names.__getitem__, places), matrix.T, strict=True)))


def _library(frame: Any) -> tuple[list[Any], list[Any], Any]:
    """Each column's type, the types that are floats, and what reads the columns at some places."""
    if is_pandas(frame):
        return frame.dtypes.tolist(), [np.dtype(float), np.dtype(np.float32)], _from_pandas
    if hasattr(frame, "num_rows"):
        pa = import_module("pyarrow")
        return (
            [own.id for own in frame.schema.types],
            [pa.float64().id, pa.float32().id],
            from_arrow,
        )
    pl = import_module("polars")
    return list(map(type, frame.dtypes)), [pl.Float64, pl.Float32], _from_polars


def _from_pandas(frame: Any, places: list[int]) -> Array:
    is_run = places[-1] - places[0] < len(places)  # which needs no copy
    return frame.iloc[:, slice(places[0], places[-1] + 1) if is_run else places].to_numpy()


def _from_polars(frame: Any, places: list[int]) -> Array:
    columns = frame.get_columns()
    return type(frame)([columns[j] for j in places]).to_numpy()


def from_arrow(table: Any, places: list[int]) -> Array:
    if not (batches := table.select(places).combine_chunks().to_batches()):
        return np.empty((0, len(places)))
    parts = [own.to_tensor(null_to_nan=True, row_major=False).to_numpy() for own in batches]
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
