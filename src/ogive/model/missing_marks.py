"""Words and codes, such as 9999, that stood for a missing value in a model's training files."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.data.table import Column, Levels, Table, is_long
from ogive.data.values import as_number

if TYPE_CHECKING:
    from ogive.model.model import Model


def missing_marks(model: "Model") -> tuple[tuple[str, ...], list[float]]:
    """The words that the fit was told of, and the numbers that some of them spell."""
    words = tuple(model.about.get("files", {}).get("missing", ()))
    return words, _spelled(words, "number")


def _spelled(words: tuple[str, ...], kind: str) -> list[float]:
    numbers = []
    for word in words:
        code = re.match(r"0\d|(?i:true|false)$", word) or (kind == "date" and word.isdigit())
        with suppress(ValueError, OverflowError):
            numbers += [] if code else [float(as_number(word, kind))]
    return numbers


def without_marks(model: "Model", inputs: Any) -> Any:
    """What `Schema.read` gave, with the marks as missing values."""
    words, numbers = missing_marks(model)
    if not words:
        return inputs
    if not isinstance(inputs, Table):
        return _blanked(inputs, words, numbers) if isinstance(inputs, np.ndarray) else inputs
    dates = _spelled(words, "date")
    by_kind = {None: numbers, "date": dates}
    columns = {
        name: _blanked(column, words, by_kind.get(inputs.kinds.get(name), []))
        for name, column in inputs.columns.items()
    }
    return replace(inputs, columns=columns)


def _blanked(column: Column, words: tuple[str, ...], numbers: list[float]) -> Column:
    if isinstance(column, Levels):
        marked = np.array([*(name.strip() in words for name in column.names), False])
        return replace(column, codes=np.where(marked[column.codes], -1, column.codes))
    # In the column's own precision, on which 99.9 depends.
    marked = np.isin(column, np.array(numbers, column.dtype if column.dtype.kind == "f" else float))
    if not marked.any():
        return column
    return np.where(marked, np.nan, column.astype(object) if is_long(column) else column)
