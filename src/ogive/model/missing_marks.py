"""Words and codes, such as 9999, that stood for a missing value in a model's training files."""

from dataclasses import replace
from typing import Any

import numpy as np

from ogive.data.missing_codes import coded_as_missing
from ogive.data.table import Column, Levels, Table, is_long


def without_marks(inputs: Any, words: tuple[str, ...]) -> Any:
    """What `Schema.read` gave, with the marks as missing values."""
    if not isinstance(inputs, Table):
        return _blanked(inputs, words) if isinstance(inputs, np.ndarray) else inputs
    columns = {
        name: _blanked(column, words, inputs.kinds.get(name, "number"))
        for name, column in inputs.columns.items()
    }
    return replace(inputs, columns=columns)


def _blanked(column: Column, words: tuple[str, ...], kind: str = "number") -> Column:
    if isinstance(column, Levels):
        marked = np.array([*(name.strip() in words for name in column.names), False])
        return replace(column, codes=np.where(marked[column.codes], -1, column.codes))
    if kind in ("duration", "time") or not (marked := coded_as_missing(column, words, kind)).any():
        return column
    return np.where(marked, np.nan, column.astype(object) if is_long(column) else column)
