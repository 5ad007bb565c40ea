"""Turn a checked matrix into a block, with a centre that keeps products accurate.

A column such as a Unix time loses its digits in x·w + b unless a typical value is taken off first.
We take off the median of a few rows: it is cheap, ignores outliers, and makes a constant column
exactly zero.
"""

from typing import Any

import numpy as np
import scipy.sparse

from ogive.data.block import Block
from ogive.data.dense import DenseBlock
from ogive.data.sparse import SparseBlock
from ogive.types import Array

_PROBES = 15
_SMALL = 100_000  # values: below this, dense products beat SciPy's overheads


def as_block(matrix: Any, intercept: bool, weight: Array | None = None) -> Block:
    n, p = matrix.shape
    if scipy.sparse.issparse(matrix) and (n * p <= _SMALL or matrix.nnz > n * p / 3):
        matrix = matrix.toarray()
    if weight is None:
        probes: Any = slice(None, None, max(1, n // _PROBES))
    else:
        counted = np.flatnonzero(weight)
        probes = counted[:: max(1, len(counted) // _PROBES)].copy()
    if scipy.sparse.issparse(matrix):
        return _sparse_block(matrix, matrix[probes] if intercept else None)
    if not (matrix.itemsize in matrix.strides and min(matrix.strides) > 0 and matrix.flags.aligned):
        matrix = matrix.copy()  # the kernels step through memory one value at a time
    if not intercept:
        return DenseBlock(matrix, np.zeros(p), 0.0)
    probe = np.sort(matrix[probes], axis=0)
    return DenseBlock(matrix, probe[len(probe) // 2].astype(float), 1.0)


def _sparse_block(matrix: Any, probe: Any) -> Block:
    centre = np.zeros(matrix.shape[1])
    if probe is None:
        return SparseBlock(matrix, centre, 0.0)
    # Centring fills a column in, so it is only for those that are full and far from zero.
    full = np.flatnonzero(np.bincount(probe.indices, minlength=len(centre)) > probe.shape[0] / 2)
    values = probe[:, full].toarray().astype(float)
    median = np.median(values, axis=0)
    far = np.abs(median) > 30 * np.median(np.abs(values - median), axis=0)
    far &= np.abs(median) > 1  # flags have no spread either, but lose no digits
    if far.any():
        centre[full[far]] = median[far]
        ones = scipy.sparse.csr_array(np.ones((matrix.shape[0], 1)))
        matrix = matrix - ones @ scipy.sparse.csr_array(centre[None])
    return SparseBlock(matrix, centre, 1.0)
