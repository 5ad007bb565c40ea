"""Loops over factors held as integer codes.

`codes` has a row for each factor. Level l of factor f has the slot starts[f] + l in every
coefficient-sized array.
"""

import numpy as np
from numpy import uint64

from ogive.kernels.compiler import kernel
from ogive.types import Array

_STRIP = 2048  # rows


@kernel
def add_effects(codes: Array, first: int, starts: Array, effects: Array, z: Array) -> None:
    """Add each row's effects to z, for the rows from `first`."""
    for f in range(len(codes)):
        levels, own = codes[f, first:], effects[starts[f] :]
        for i in range(uint64(len(z))):
            z[i] += own[levels[i]]


@kernel
def sum_by_level(codes: Array, first: int, starts: Array, values: Array, out: Array) -> None:
    # Two factors at once keep a run of one level from waiting on its own last sum.
    for f in range(0, len(codes) - 1, 2):
        levels, own = codes[f, first:], out[starts[f] :]
        next_levels, next_own = codes[f + 1, first:], out[starts[f + 1] :]
        for i in range(uint64(len(values))):
            own[levels[i]] += values[i]
            next_own[next_levels[i]] += values[i]
    levels, own = codes[-1, first:], out[starts[-2] :]
    for i in range(uint64(len(values) * (len(codes) % 2))):
        own[levels[i]] += values[i]


@kernel
def level_hessian_product(
    codes: Array, first: int, starts: Array, constant: float, effects: Array, h: Array, out: Array
) -> float:
    """Add Xᵀ·diag(h)·X·[constant, effects] to `out`, and return the intercept's entry."""
    z, total = np.empty(_STRIP), 0.0
    for start in range(0, len(h), _STRIP):
        strip = z[: len(h) - start]
        for i in range(uint64(len(strip))):
            strip[i] = constant
        add_effects(codes, first + start, starts, effects, strip)
        for i in range(uint64(len(strip))):
            strip[i] *= h[uint64(start) + i]
            total += strip[i]
        sum_by_level(codes, first + start, starts, strip, out)
    return total


@kernel
def level_gram(codes: Array, first: int, starts: Array, numbers: Array, out: Array) -> None:
    """Add, for each slot, Σh·[1, x, indicators of the earlier factors' slots] over its rows.

    A row of `numbers` is √h·[1, x].
    """
    q = uint64(numbers.shape[1])
    for i in range(uint64(len(numbers))):
        row, root = uint64(first) + i, numbers[i, 0]
        for f in range(uint64(len(codes))):
            slot = starts[f] + codes[f, row]
            for j in range(q):
                out[slot, j] += root * numbers[i, j]
            for earlier in range(f):
                out[slot, q + starts[earlier] + codes[earlier, row]] += root * root
