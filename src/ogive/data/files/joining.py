"""Make the typed parts of several files agree, and join them."""

from collections.abc import Iterable, Iterator

import polars as pl

from ogive.data.files.parts import unnamed
from ogive.data.order import merged_order
from ogive.errors import InputError


def with_constants(frame: pl.DataFrame, row: pl.DataFrame | None) -> pl.DataFrame:
    if row is None:
        return frame
    return frame.with_columns(s.new_from_index(0, len(frame)) for s in row)


def of_one_kind(frames: Iterable[tuple[str, pl.DataFrame]]) -> Iterator[tuple[str, pl.DataFrame]]:
    """Pass on the frames, and refuse a column whose kind differs from one file to another."""
    kinds: dict[str, tuple[str, str]] = {}
    checked: set[tuple[str, object]] = set()
    for path, frame in frames:
        for name, dtype in frame.schema.items():
            if (name, dtype) not in checked and _has_values(frame[name]):
                checked.add((name, dtype))
                kind, source = kinds.setdefault(name, (_kind(dtype), path))
                if kind != _kind(dtype):
                    raise InputError(
                        f"{path} has {_kind(dtype)} in the column {name!r}, where {source} has "
                        f"{kind}. Give it one type."
                    )
        yield path, frame


def _kind(dtype: pl.DataType) -> str:
    if dtype.is_numeric():
        return "numbers"
    kinds = {pl.Duration: "durations", pl.Time: "times of day", pl.Boolean: "true and false"}
    return kinds.get(dtype.base_type(), "dates" if dtype.is_temporal() else "levels")


def _has_values(column: pl.Series) -> bool:
    return bool(unnamed(column).is_not_nan().any() if column.dtype.is_float() else column.count())


def joined(parts: Iterable[pl.DataFrame]) -> pl.DataFrame:
    frames = list(parts) or [pl.DataFrame()]
    if all(frame.schema == frames[0].schema for frame in frames[1:]):
        return pl.concat(frames, rechunk=False)
    return pl.DataFrame(
        {name: _joined([unnamed(frame[name]) for frame in frames]) for name in frames[0].columns}
    )


def _joined(parts: list[pl.Series]) -> pl.Series:
    if len({part.dtype for part in parts}) > 1:
        parts = [
            part if _has_values(part) else part.clear(len(part)).cast(pl.Null) for part in parts
        ]
        if orders := [p.dtype.categories.to_list() for p in parts if isinstance(p.dtype, pl.Enum)]:
            parts = [part.cast(pl.String) for part in parts]
            levels = pl.concat(parts).drop_nulls().unique().sort().to_list()
            return pl.concat(parts).cast(pl.Enum(merged_order(orders, levels)))
        parts = list(map(_plain, parts))
    return pl.concat([part.to_frame() for part in parts], how="vertical_relaxed").to_series()


def _plain(part: pl.Series) -> pl.Series:
    if isinstance(part.dtype, pl.Datetime) and part.dtype.time_zone:
        return part.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    return part.cast(pl.String) if part.dtype == pl.Categorical else part
