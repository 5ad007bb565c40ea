"""A key for each row that comes from its values, so that rows can be put in one order."""

from zlib import crc32

import numpy as np

from ogive.data.labels import Labels
from ogive.data.records import Records
from ogive.data.table import Column, Levels, Table
from ogive.selection.sketch import mixed
from ogive.types import Array

_FINE = np.uint64(40)  # of a float's 64 bits, those that move a key less than once around


def row_keys(records: Records) -> Array:
    """Σⱼ aⱼ·bits(xⱼ)/2⁴⁰ modulo 2⁶⁴, where aⱼ is a hash of the column's name.

    Unlike a hash of the row, it hardly moves with a number's last bits, on which formats disagree.
    """
    X = records.X
    if isinstance(X, Table):
        columns = list(X.columns.items())
    else:
        columns = [("X", X @ (mixed(np.arange(X.shape[1])) / 2.0**64).astype(X.dtype))]
    for name in ("y", "weight", "offset"):
        if (own := getattr(records, name)) is not None and not isinstance(own, Labels):
            columns += [(f"{name} {k}", v) for k, v in enumerate(own.reshape(len(own), -1).T)]
    factors = mixed(np.array([_hash(name) for name, _ in columns]))
    keys = np.zeros(len(records), np.uint64)
    for factor, (_, column) in zip(factors, columns, strict=True):
        values = _numbers(column)
        bits = np.where(values == values, values + 0.0, np.inf).view(np.uint64)
        coarse = bits >> _FINE
        keys += coarse * factor + (bits - (coarse << _FINE)) * (factor >> _FINE)
    return keys


def _numbers(column: Column) -> Array:
    if not isinstance(column, Levels):
        return column.astype(float, copy=False)
    numbers, used = np.full(len(column.values) + 1, np.nan), column.used()
    numbers[used] = [_number(column.names[code]) for code in used]
    return numbers[column.codes]


def _number(level: str) -> float:
    """A code is text in one format and a number in another."""
    try:
        return float(level)
    except ValueError:
        return _hash(level) + 0.5


def _hash(text: str) -> int:
    return crc32(text.encode(errors="replace"))
