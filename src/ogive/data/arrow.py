"""Arrow's types that Polars lacks, or would read as something else."""

import json
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from ogive.data.table import Levels, join_columns
from ogive.errors import InputError


def to_polars(table: Any) -> pl.DataFrame:
    """A table or a record batch. A dictionary of text whose order counts becomes an Enum."""
    columns = []
    for name, array in zip(table.column_names, table.columns, strict=True):
        if is_ordered(array, table) and (levels := to_levels(array)).kind == "text":
            names = pl.Series("", [*levels.names, None], pl.Enum(list(dict.fromkeys(levels.names))))
            columns.append(names.gather(levels.codes).alias(name))
        else:
            columns.append(to_series(array, name, table.schema.field(name).metadata))
    return pl.DataFrame(columns)


def is_ordered(array: Any, table: Any) -> bool:
    """Whether this is a dictionary whose order someone chose.

    pandas and R write a factor's own order. Other writers list the values as they meet them.
    """
    writers = table.schema.metadata or ()
    return pa.types.is_dictionary(array.type) and (
        array.type.ordered or b"pandas" in writers or b"r" in writers
    )


def with_orders(table: Any) -> Any:
    """With each dictionary marked as ordered."""
    for j, field in enumerate(table.schema):
        if pa.types.is_dictionary(field.type):
            ordered = pa.dictionary(field.type.index_type, field.type.value_type, True)
            table = table.set_column(j, field.name, table.column(j).cast(ordered))
    return table


def to_levels(array: Any) -> Any:
    """A dictionary's values, in its own order. Each chunk may have a dictionary of its own."""
    parts = []
    for chunk in getattr(array, "chunks", [array]):
        values = chunk.dictionary
        # pandas' intervals, which `cut` makes, have their usual names only in pandas.
        values = values.to_pandas().tolist() if _extension(values.type) else values.to_pylist()
        kept = np.array([value is not None for value in values], bool)
        mapping = np.r_[np.where(kept, np.cumsum(kept) - 1, -1), -1]
        codes = mapping[chunk.indices.cast(pa.int64()).fill_null(-1).to_numpy()]
        parts.append(Levels(codes, [value for value in values if value is not None], True))
    if len(parts) == 1:
        return parts[0]
    return join_columns(parts) if parts else Levels(np.empty(0, np.int32), [])


def to_series(array: Any, name: str, metadata: dict[bytes, bytes] | None = None) -> pl.Series:
    """`metadata` is the field's, which names an extension type that Arrow has not been told of."""
    array = array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])
    if pa.types.is_dictionary(array.type):
        array = array.cast(array.type.value_type)
    extension, details = _extension(array.type), (metadata or {}).get(b"ARROW:extension:metadata")
    if extension == "pandas.period":
        details = array.type.__arrow_ext_serialize__()
    if extension:
        array = array.cast(array.type.storage_type)
    extension = extension or (metadata or {}).get(b"ARROW:extension:name", b"").decode()
    if extension == "pandas.period":
        return _periods(array, name, json.loads(details or "{}")["freq"])
    if extension == "arrow.uuid":
        return pl.Series(name, [_uuid(value) for value in array.to_pylist()], pl.String)
    if extension == "arrow.bool8":
        array = array.cast(pa.bool_())
    if pa.types.is_decimal256(array.type):
        fits = array.type.scale == 0 and not (np.abs(array.cast(pa.float64())) >= 1e37).any()
        array = array.cast(pa.decimal128(38, 0) if fits else pa.float64())
    if pa.types.is_float16(array.type):
        array = array.cast(pa.float32())
    if pa.types.is_run_end_encoded(array.type):
        import pyarrow.compute as pc

        array = pc.run_end_decode(array)
    if pa.types.is_interval(array.type):
        return _intervals(array, name)
    if pa.types.is_nested(array.type):  # refused if it is used. Polars panics on some of these.
        return pl.repeat([], len(array), dtype=pl.List(pl.Null), eager=True).alias(name)
    return pl.Series(name, array)


def _extension(kind: Any) -> str:
    return getattr(kind, "extension_name", "")


def _uuid(value: bytes | None) -> str | None:
    from uuid import UUID

    return None if value is None else str(UUID(bytes=value))


def _periods(ordinals: Any, name: str, frequency: str) -> pl.Series:
    """When each of pandas' periods starts."""
    try:
        import pandas as pd
    except ImportError:
        raise InputError(
            f"The column {name!r} holds pandas' periods. Install pandas, or save it as dates."
        ) from None
    filled = ordinals.fill_null(pd.NaT.value).to_numpy()
    starts = pd.PeriodIndex.from_ordinals(filled, freq=frequency).to_timestamp()
    return pl.Series(name, starts.to_numpy("datetime64[us]"))


def _intervals(array: Any, name: str) -> pl.Series:
    """SQL's intervals as durations. A month has 30 days, as it has in DuckDB and PostgreSQL."""
    microseconds = [
        own and (30 * own.months + own.days) * 86_400_000_000 + own.nanoseconds // 1000
        for own in array.to_pylist()
    ]
    return pl.Series(name, microseconds, pl.Int64).cast(pl.Duration("us"))
