"""Loops over factors held as integer codes.

`codes` has a row for each factor. Level l of factor f has the slot starts[f] + l in every
coefficient-sized array.
"""

from numpy import uint64

from ogive.kernels.compiler import kernel
from ogive.types import Array


@kernel
def add_effects(codes: Array, first: int, starts: Array, effects: Array, z: Array) -> None:
    """Add each row's effects to z, for the rows from `first`."""
    for f in range(len(codes)):
        levels, own = codes[f, first:], effects[starts[f] :]
        for i in range(uint64(len(z))):
            z[i] += own[levels[i]]


@kernel
def sum_by_level(codes: Array, first: int, starts: Array, values: Array, out: Array) -> None:
    # Going along each row keeps a run of one level from waiting on its own last sum.
    for i in range(uint64(len(values))):
        for f in range(uint64(len(codes))):
            out[starts[f] + codes[f, uint64(first) + i]] += values[i]


@kernel
def level_gram(
    codes: Array, first: int, starts: Array, numbers: Array, h: Array, out: Array
) -> None:
    """Add, for each slot, Σh·[numbers, indicators of the earlier factors' slots] over its rows."""
    q = uint64(numbers.shape[1])
    for i in range(uint64(len(h))):
        row, weight = uint64(first) + i, h[i]
        for f in range(uint64(len(codes))):
            slot = starts[f] + codes[f, row]
            for j in range(q):
                out[slot, j] += weight * numbers[i, j]
            for earlier in range(f):
                out[slot, q + starts[earlier] + codes[earlier, row]] += weight
