"""The Hessian's sums for absorbed effects. Factors are coded as in `kernels.coded`."""

import numpy as np
from numpy import uint64

from ogive.kernels.compiler import kernel
from ogive.types import Array

_STRIP = 256  # rows, whose weighted columns stay in the first-level cache
_STAGGER = 8  # values after each column of a strip, so that columns do not share cache sets


@kernel
def weighted_sums(
    codes: Array, first: int, starts: Array, columns: Array, h: Array, gram: Array, out: Array
) -> None:
    """Add Σh·x for each slot to `out`, and the lower half of Σh·x·xᵀ to `gram`, unless it is empty.

    `columns` is (q, rows), for the rows from `first`. A slot's sums lie together, so a row costs
    one miss of the cache for each factor, however many levels that has.
    """
    q = uint64(len(columns))
    weighted = np.empty((q, _STRIP + _STAGGER))
    for start in range(0, len(h), _STRIP):
        m, at = uint64(min(_STRIP, len(h) - start)), uint64(start)
        for j in range(q):
            for i in range(m):
                weighted[j, i] = columns[j, at + i] * h[at + i]
            for k in range(min(j + uint64(1), uint64(len(gram)))):
                dot = 0.0
                for i in range(m):
                    dot += weighted[j, i] * columns[k, at + i]
                gram[j, k] += dot
        for f in range(len(codes)):
            levels, own = codes[f, first + start :], out[starts[f] :]
            for i in range(m):
                level = levels[i]
                for j in range(q):
                    own[level, j] += weighted[j, i]
