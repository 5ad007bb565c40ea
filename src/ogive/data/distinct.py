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
    return np.unique(numbers, return_inverse=True)
