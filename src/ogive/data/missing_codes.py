"""Codes, such as 9999, that a user has said stand for a missing value."""

import re
from collections.abc import Collection
from contextlib import suppress

import numpy as np

from ogive.data.values import as_number
from ogive.types import Array


def code_numbers(words: Collection[str], kind: str = "number") -> list[float]:
    """The numbers, or the days of a "date", that the words spell.

    007 and true spell no number, and a number such as 2024 spells no date.
    """
    other = r"\s*[\d.,]+\s*$" if kind == "date" else r"0\d|(?i:true|false)$"
    numbers = []
    for word in words:
        if not re.match(other, word):
            with suppress(ValueError, OverflowError):
                numbers.append(float(as_number(word, kind)))
    return numbers


def coded_as_missing(values: Array, words: Collection[str], kind: str = "number") -> Array:
    """Compares in the values' own precision, on which a code such as 99.9 depends."""
    dtype = values.dtype if values.dtype.kind == "f" else float
    return np.isin(values, np.array(code_numbers(words, kind), dtype))
