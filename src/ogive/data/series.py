"""Read one column of pandas, Polars, Arrow or NumPy."""

from typing import Any

import numpy as np

from ogive.data.table import Column, Levels, as_days
from ogive.errors import InputError

_NUMERIC_OBJECTS = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}


def is_series(data: Any) -> bool:
    return type(data).__name__ in ("Series", "ChunkedArray", "Categorical")


def is_pandas(data: Any) -> bool:
    return hasattr(data, "iloc")


def with_nulls(values: list[Any]) -> list[Any]:
    """Among text, a NaN would otherwise become the level "NaN"."""
    return [None if isinstance(value, float) and value != value else value for value in values]


def read_series(series: Any) -> tuple[Column, bool]:
    """A column, and whether it holds dates."""
    if is_pandas(series) or type(series).__name__ == "Categorical":
        return _from_pandas(series)
    if isinstance(series, np.ndarray) and series.dtype.kind in "iuf":
        return series, False
    import polars as pl

    if isinstance(series, np.ndarray) and series.dtype.kind == "O":
        series = pl.Series(with_nulls(series.tolist()), strict=False)
    return _from_polars(series if isinstance(series, pl.Series) else pl.Series(series))


def _from_pandas(series: Any) -> tuple[Column, bool]:
    import pandas as pd

    dtype = series.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        codes = getattr(series, "array", series).codes
        return Levels(codes, dtype.categories.tolist(), ordered=True), False
    if dtype.kind in "iuf" and isinstance(dtype, np.dtype):
        return series.to_numpy(), False
    inferred = pd.api.types.infer_dtype(series) if dtype.kind == "O" else ""
    if dtype.kind in "iuf" or inferred in _NUMERIC_OBJECTS:
        return series.to_numpy(float, na_value=np.nan), False
    if isinstance(dtype, pd.PeriodDtype):
        return _from_pandas(series.dt.to_timestamp())
    if dtype.kind == "M" or inferred in ("date", "datetime", "datetime64"):
        return as_days(pd.to_datetime(series, utc=True).dt.tz_localize(None).to_numpy()), True
    if dtype.kind == "m":
        return as_days(pd.to_timedelta(series).to_numpy()), False
    if dtype.kind == "c":
        raise InputError(f"Complex data not supported: the column {series.name!r} is complex.")
    try:
        codes, values = series.factorize()
    except (TypeError, NotImplementedError):
        raise _unusable(series.name, "lists or other objects") from None
    return Levels(codes, values.tolist()), False


def _from_polars(series: Any) -> tuple[Column, bool]:
    import polars as pl

    dtype = series.dtype
    if dtype.is_decimal() or dtype == pl.Null:
        return series.cast(pl.Float64).to_numpy(), False
    if dtype.is_numeric():
        return series.to_numpy(), False
    if dtype == pl.Time:
        return series.cast(pl.Int64).to_numpy() / 86400e9, False
    if dtype.is_temporal():
        return as_days(series.to_numpy()), dtype != pl.Duration
    if dtype == pl.Boolean:
        return Levels(series.cast(pl.Int8).fill_null(-1).to_numpy(), [False, True]), False
    if dtype.is_nested() or dtype in (pl.Object, pl.Binary):
        raise _unusable(series.name, f"{dtype} values")
    ordered = dtype == pl.Enum
    if not ordered:
        values = series.drop_nulls().unique().cast(pl.String).sort()
        series = series.cast(pl.Enum(values))
    codes = series.to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
    return Levels(codes, series.dtype.categories.to_list(), ordered), False


def _unusable(name: str, what: str) -> InputError:
    return InputError(f"The column {name!r} holds {what}. Use numbers, text or dates, or drop it.")
