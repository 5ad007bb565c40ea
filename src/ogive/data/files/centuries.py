"""Years that are written with two digits. Each is one of the hundred up to some last year."""

from collections.abc import Collection
from typing import Any

import polars as pl

USUAL_LAST_YEAR = 2069  # for a model that says nothing else
_SHORT = r"^(?<day>\d\d?[-/.](?:\d\d?|\pL{3})[-/.])(?<year>\d\d)(?<time>$|[T ].*)"
_LATEST_MIDDLE = 2039  # of a column's years
_LEAST_GAP = 10  # years


def in_full(year: Any, last_year: int) -> Any:
    return last_year - (last_year - year) % 100


def short_years(dates: pl.Series) -> pl.Series:
    """Null where a year is written in full."""
    return dates.str.extract(_SHORT, 2).cast(pl.Int64, strict=False)


def with_centuries(dates: pl.Series, last_year: int) -> pl.Series:
    if not dates.str.contains(_SHORT).any():
        return dates
    day, year, time = dates.str.extract_groups(_SHORT).struct.unnest()
    full = in_full(year.cast(pl.Int64, strict=False), last_year).cast(pl.String)
    return (day + full + time).fill_null(dates).alias(dates.name)


def last_year_for(years: Collection[int]) -> int | None:
    """The end of the century that has these closest together and in its middle, if they tell.

    On a circle of a hundred years, they start after their widest gap.
    """
    ring = sorted(years)
    gap, first = max((b - a, b) for a, b in zip(ring, [*ring[1:], ring[0] + 100], strict=True))
    middle = in_full(first + (100 - gap) // 2, _LATEST_MIDDLE)
    return middle + 50 if gap >= _LEAST_GAP else None
