"""Turn a checked matrix into a block, with a centre that keeps products accurate.

A column such as a Unix time loses its digits in x·w + b unless a typical value is taken off first.
We take off the median of a few rows: it is cheap, ignores outliers, and makes a constant column
exactly zero.
"""

from typing import Any

import numpy as np
import scipy.sparse

from ogive.data.blocks.block import Block
from ogive.data.blocks.dense import DenseBlock
from ogive.data.blocks.sparse import SparseBlock
from ogive.types import Array

_PROBES = 15
_SMALL = 100_000  # values: below this, dense products beat SciPy's overheads


def as_block(
    matrix: Any, intercept: bool, weight: Array | None = None, like: Block | None = None
) -> Block:
    """`like` is a block of other rows of the same data, whose centre must be shared."""
    n, p = matrix.shape
    sparse = scipy.sparse.issparse(matrix)
    if sparse and (n * p <= _SMALL or matrix.nnz > n * p / 3):
        matrix, sparse = matrix.toarray(), False
    if like is not None or not intercept:
        centre = np.zeros(p) if like is None else like.centre
    elif isinstance(matrix, np.ndarray):
        centre = typical_values(matrix, weight)
    else:
        centre = _far_centres(matrix, probe_rows(n, weight))
    if isinstance(matrix, np.ndarray):
        return DenseBlock(matrix, centre, float(intercept))
    if not sparse:
        from ogive.data.blocks.device import DeviceBlock

        return DeviceBlock(matrix, centre, float(intercept))
    if centre.any():
        ones = scipy.sparse.csr_array(np.ones((n, 1)))
        matrix = matrix - ones @ scipy.sparse.csr_array(centre[None])
    return SparseBlock(matrix, centre, float(intercept))


def probe_rows(n: int, weight: Array | None) -> Array:
    if weight is None:
        return np.arange(0, n, max(1, n // _PROBES))
    counted = np.flatnonzero(weight > 0)
    return counted[:: max(1, len(counted) // _PROBES)]


def typical_values(matrix: Array, weight: Array | None) -> Array:
    probe = np.sort(matrix[probe_rows(len(matrix), weight)], axis=0)
    return probe[len(probe) // 2].astype(float) if len(probe) else np.zeros(matrix.shape[1])


def _far_centres(matrix: Any, rows: Array) -> Array:
    """Centring fills in a sparse column and copies one on a device, so do only those in need."""
    probe, centre = matrix[rows], np.zeros(matrix.shape[1])
    probe = scipy.sparse.csr_array(
        probe if scipy.sparse.issparse(probe) else np.asarray(probe, float)
    )
    full = np.flatnonzero(np.bincount(probe.indices, minlength=len(centre)) > probe.shape[0] / 2)
    if not (len(full) and np.abs(probe.data).max() > 1):  # as with words
        return centre
    values = probe[:, full].toarray().astype(float)
    median = np.median(values, axis=0)
    far = np.abs(median) > 30 * np.median(np.abs(values - median), axis=0)
    far &= np.abs(median) > 1  # flags have no spread either, but lose no digits
    centre[full[far]] = median[far]
    return centre
