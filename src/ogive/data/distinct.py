"""The distinct values of a column of numbers, and each row's place among them."""

import numpy as np

from ogive.data.values import EXACT
from ogive.types import Array

_COUNTED_FROM = 2000  # rows: with fewer, sorting is as quick
_SPARSEST = 4  # possible values for each row, beyond which a table of them costs more than a sort


def distinct(numbers: Array) -> tuple[Array, Array]:
    """As `np.unique` with its inverse. Whole numbers in a narrow range are counted, not sorted."""
    if len(numbers) >= _COUNTED_FROM and numbers.dtype.kind in "iuf":
        low, high = float(numbers.min()), float(numbers.max())
        if high - low < _SPARSEST * len(numbers) and max(-low, high) < EXACT:
            whole = numbers.astype(np.intp, copy=False)
            if numbers.dtype.kind != "f" or np.array_equal(whole, numbers):
                places = whole - int(low) if low else whole
                is_used = np.zeros(int(high - low) + 1, bool)
                is_used[places] = True
                values = (np.flatnonzero(is_used) + int(low)).astype(numbers.dtype)
                return values, (np.cumsum(is_used) - 1).take(places)
        if numbers.dtype.kind != "f" and max(-low, high) < min(EXACT, 2**60 / len(numbers)):
            return _by_packing(numbers)
    return np.unique(numbers, return_inverse=True)


def _by_packing(numbers: Array) -> tuple[Array, Array]:
    """Each row's place goes in its value's low bits, since `sort` is far quicker than `argsort`."""
    bits = (len(numbers) - 1).bit_length()
    packed = numbers.astype(np.int64) << bits
    packed |= np.arange(len(numbers))
    packed.sort()
    ordered, places = packed >> bits, np.empty(len(numbers), np.intp)
    is_new = np.r_[True, ordered[1:] != ordered[:-1]]
    places[packed & ((1 << bits) - 1)] = np.cumsum(is_new) - 1
    return ordered[is_new].astype(numbers.dtype), places


def combinations(first: Array, *others: Array) -> tuple[Array, Array]:
    """Of columns of codes from 0: those that occur, in order, and each row's place among them.

    They are (combinations, columns). A column by itself is taken to use all its codes.
    """
    cells, places = np.arange(int(first.max(initial=-1)) + 1)[:, None], first
    for codes in others:
        size = int(codes.max(initial=0)) + 1
        keys, places = distinct(places.astype(np.int64) * size + codes)
        earlier, last = np.divmod(keys, size)
        cells = np.column_stack([cells[earlier], last])
    return cells, places
