"""Read one column of pandas, Polars, Arrow, NumPy or Python."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ogive.data.arrays import on_host
from ogive.data.table import Column, Levels, is_long
from ogive.data.values import EXACT, TimeKind, as_days, as_number, is_absent, kind_of
from ogive.errors import InputError

Read = tuple[Column, TimeKind | None]  # a column, and what it holds if its numbers are days


def is_series(data: Any) -> bool:
    kind = type(data)
    arrow = kind.__module__.startswith("pyarrow") and hasattr(kind, "null_count")
    return arrow or kind.__name__ in ("Series", "Categorical")


def is_pandas(data: Any) -> bool:
    return hasattr(data, "iloc")


def fits_numpy(dtype: Any) -> bool:
    """Whether NumPy has this Polars type of number."""
    return (dtype.is_integer() or dtype.is_float()) and not str(dtype).endswith("128")


def read_series(series: Any, name: str = "") -> Read:
    if isinstance(series, list | tuple):
        return _from_objects(series, name)
    if isinstance(series, np.ndarray):
        return _from_numpy(series, name)
    library = type(series).__module__.partition(".")[0]
    if library == "pandas" or (library != "polars" and is_pandas(series)):
        return _from_pandas(series, name or getattr(series, "name", name))
    if library == "pyarrow":
        return _from_arrow(series, name)
    import polars as pl

    return _from_polars(series if isinstance(series, pl.Series) else pl.Series(name, series))


def _from_objects(values: Sequence[Any], name: str) -> Read:
    types = set(map(type, values))
    if types <= {int, float, type(None)}:
        numbers = np.array(values, float)
        if int not in types or not (np.abs(numbers) >= EXACT).any():
            return numbers.astype(np.int64) if types == {int} else numbers, None
    if not all(cls.__hash__ for cls in types):
        raise _unusable(name, "lists or other objects")
    distinct = [own for own in dict.fromkeys(values) if isinstance(own, str) or not is_absent(own)]
    index = {value: code for code, value in enumerate(distinct)}
    codes = np.array([index.get(value, -1) for value in values], np.int32)
    return _typed(Levels(codes, distinct), name)


def _typed(levels: Levels, name: str) -> Read:
    """Python's objects are numbers or days if they all agree on that, and otherwise levels."""
    if levels.types == {str}:
        return levels.without_blanks(), None
    if any(issubclass(cls, complex | np.complexfloating) for cls in levels.types):
        raise InputError(f"Complex data not supported: the column {name!r} is complex.")
    kinds = {kind_of(value.__class__) for value in levels.values if not is_absent(value)}
    if kinds in (set(), {"number", "flag"}):
        kinds = {"number"}
    kind = kinds.pop()
    if kinds or kind in ("text", "flag"):
        return levels.without_blanks(), None
    numbers = [np.nan if is_absent(value) else as_number(value, kind) for value in levels.values]
    long = any(type(number) is int and abs(number) > EXACT for number in numbers)
    column = np.array([*numbers, np.nan], object if long else float)[levels.codes]
    return column, None if kind == "number" else kind


def _from_numpy(values: np.ndarray, name: str) -> Read:
    kind = values.dtype.kind
    if values.ndim != 1:
        raise _unusable(name, "lists or other objects")
    if np.ma.is_masked(values) and kind in "Mm":
        values = on_host(values)
    if np.ma.is_masked(values) or kind in "Oc":
        return _from_objects(values.tolist(), name)
    if kind in "iuf":
        return values, None
    if kind in "Mm":
        return as_days(values), "date" if kind == "M" else "duration"
    import polars as pl

    return _from_polars(pl.Series(name, values))


def _integers(filled: np.ndarray, missing: np.ndarray) -> np.ndarray:
    if not missing.any():
        return filled
    numbers = filled.astype(object if is_long(filled) else float)
    numbers[missing] = np.nan
    return numbers


def _from_pandas(series: Any, name: str) -> Read:
    import pandas as pd

    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "iuf":
        return series.to_numpy(), None
    if isinstance(dtype, pd.CategoricalDtype):
        codes = getattr(series, "array", series).codes
        return Levels(codes, dtype.categories.tolist(), ordered=True).without_blanks(), None
    if not isinstance(series, pd.Series):
        series = pd.Series(series)
    if isinstance(dtype, pd.ArrowDtype):
        return _from_arrow(series.array.__arrow_array__(), name, ordered=True)
    if dtype.kind in "iu":
        filled = series.to_numpy(f"{dtype.kind}8", na_value=0)
        return _integers(filled, series.isna().to_numpy()), None
    if dtype.kind == "f":
        return series.to_numpy(float, na_value=np.nan), None
    if isinstance(dtype, pd.PeriodDtype):
        return _from_pandas(series.dt.to_timestamp(), name)
    if dtype.kind in "Mm":
        in_utc = series.dt.tz_convert(None) if hasattr(dtype, "tz") else series
        return _from_numpy(in_utc.to_numpy(), name)
    objects = pd.api.types.is_object_dtype(dtype)
    if objects and pd.api.types.infer_dtype(series) == "floating":
        return series.to_numpy(float, na_value=np.nan), None
    try:
        codes, values = series.factorize()
    except TypeError, NotImplementedError:
        raise _unusable(name, "lists or other objects") from None
    levels = Levels(codes, values.tolist())
    return _typed(levels, name) if len(values) or objects else (levels, None)


def _from_arrow(array: Any, name: str, ordered: bool = False) -> Read:
    """`ordered` says that a dictionary's order counts, even if its type does not say so."""
    from ogive.data import arrow

    if hasattr(array.type, "ordered") and (ordered or array.type.ordered):
        return arrow.to_levels(array).without_blanks(), None
    return _from_polars(arrow.to_series(array, name))


def _from_polars(series: Any) -> Read:
    import polars as pl

    dtype = series.dtype
    if dtype.is_float():
        return series.to_numpy(), None
    if dtype.is_integer() and fits_numpy(dtype) and not series.has_nulls():
        return series.to_numpy(), None
    name, series = series.name, series.alias("")  # Polars takes a name such as ^a.*$ for a pattern
    if dtype.is_numeric() or dtype == pl.Null:
        numbers = series.cast(pl.Float64).to_numpy()
        long = (np.abs(numbers) >= EXACT).any()
        return _from_objects(series.to_list(), name) if long else (numbers, None)
    if dtype == pl.Time:
        return series.cast(pl.Int64).to_numpy() / 86400e9, "time"
    if dtype.is_temporal():
        return _from_numpy(series.to_numpy(), name)
    if dtype == pl.Boolean:
        return Levels(series.cast(pl.Int8).fill_null(-1).to_numpy(), [False, True]), None
    # Polars' queries take longer to start than Python takes to code a thousand strings.
    if dtype == pl.Object or (dtype == pl.String and series.null_count() < len(series) <= 1000):
        return _from_objects(series.to_list(), name)
    if dtype not in (pl.String, pl.Enum, pl.Categorical):
        raise _unusable(name, "lists or other objects" if dtype.is_nested() else "bytes")
    if dtype != pl.Enum:
        return Levels(
            *sorted_codes(series.cast(pl.String).cast(new_categories()))
        ).without_blanks(), None
    return Levels(_codes(series), dtype.categories.to_list(), ordered=True).without_blanks(), None


def new_categories() -> Any:
    """A Polars type that codes text, and has only the values that are cast to it."""
    import polars as pl

    return pl.Categorical(pl.Categories.random())


def sorted_codes(coded: Any) -> tuple[np.ndarray, list[str]]:
    """For a series of `new_categories`: each row's place among them, or −1, and them in order."""
    import polars as pl

    codes = _codes(coded)
    # Polars lists a type's categories one by one in Python, so they are read from a row of each.
    rows = np.full(codes.max(initial=-1) + 2, -1)
    rows[codes] = np.arange(len(codes))
    used = np.flatnonzero(rows[:-1] >= 0)
    values = coded.gather(rows[used]).cast(pl.String)
    order = values.arg_sort()
    ranks = np.full(len(rows), -1, np.int32)
    ranks[used[order.to_numpy()]] = np.arange(len(used))
    return ranks[codes], values.gather(order).to_list()


def _codes(series: Any) -> np.ndarray:
    import polars as pl

    codes = series.to_physical().cast(pl.Int32)
    return (codes.fill_null(-1) if codes.has_nulls() else codes).to_numpy()


def _unusable(name: str, what: str) -> InputError:
    return InputError(f"The column {name!r} holds {what}. Use numbers, text or dates, or drop it.")
