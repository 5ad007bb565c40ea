"""Keep a fit's rows as they were, since it reads them again for refits and subgroups."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ogive.data import frames
from ogive.data.arrays import is_dask
from ogive.data.records import Records
from ogive.data.series import is_pandas

_ROLES = "X", "y", "weight", "offset", "group", "trials"


def snapshot(given: Records) -> Records:
    """With frames and series that the user's later changes cannot reach. Arrays are not copied."""
    if not frames.is_frame(given.X):
        return given
    kept = {role: _kept(own) for role in _ROLES if (own := getattr(given, role)) is not None}
    labels = given.labels and {name: _kept(own) for name, own in given.labels.items()}
    return replace(given, **kept, labels=labels)


def _kept(data: Any) -> Any:
    """pandas and Polars share a column until either side writes to it, so this copies no values."""
    if is_pandas(data):
        return data if is_dask(data) else data.copy(deep=False)
    if hasattr(type(data), "n_chunks"):  # Polars' own
        return data.clone()
    return dict(data) if type(data) is dict else data


def has_same_rows(now: Any, before: Any, names: Sequence[str]) -> bool:
    """Whether a frame still has what its snapshot has in these columns."""
    labels = [own for own in frames.column_names(before) if str(own) in names]
    if not set(labels) <= set(frames.column_names(now)):
        return False
    if type(before) is dict:
        return all(now[own] is before[own] for own in labels)
    return bool(now[labels].equals(before[labels]))
