"""X by column and in single precision, as `kernels.sweeps` reads it."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array

from ogive.data.batch import Batch
from ogive.data.blocks.block import Block, read_only
from ogive.data.blocks.coded import CodedBlock
from ogive.solvers import tuning
from ogive.types import Array


class Design(NamedTuple):
    """The columns of some coordinates, as `kernels.sweeps` describes them."""

    full: Array
    rows: Array
    bounds: Array
    weighted: Array
    begins: Array
    columns: Array
    ends: Array

    def cost(self) -> float:
        dense = int(np.count_nonzero(self.columns < len(self.full))) * self.full.shape[1]
        sparse = int(self.begins[-1])
        return (
            tuning.DENSE_COST * dense
            + tuning.SPARSE_COST * sparse
            + tuning.VISIT_COST * len(self.columns)
        )


class Columns:
    """The dense columns come first, each over its length. The others are in CSC form."""

    def __init__(self, batch: Batch) -> None:
        block, n = batch.block, batch.block.n_rows
        self.full, self.lengths = np.empty((0, n), np.float32), np.ones(block.width - 1)
        if block.is_sparse:
            matrix = block.by_column()
        elif isinstance(block, CodedBlock):
            self.full, lengths = _transposed(block.numbers, batch.weight)
            self.lengths[: len(lengths)] = lengths
            matrix = block.indicators().tocsc()
        else:
            self.full, self.lengths = _transposed(block, batch.weight)
            matrix = csc_array((n, 0))
        self.values = read_only(matrix.data)
        self.rows = read_only(matrix.indices.astype(np.int32, copy=False).view(np.uint32))
        self.bounds = matrix.indptr.astype(np.int64)
        self.counts = np.concatenate([np.zeros(len(self.full), int), np.diff(self.bounds)])
        self.weighted = np.empty(0, np.float32)

    def weigh(
        self, columns: Array, ends: Array, root: Array, factor: float
    ) -> tuple[Design, Array]:
        """Coordinates in these columns x, each times `factor`. The array has three rows: what turns
        a stored column into root·x, and the products of root·x with `root` and with itself."""
        from ogive.kernels.sweeps import weigh_columns

        begins = np.zeros(len(columns) + 1, np.uint64)
        np.cumsum(self.counts[columns], out=begins[1:].view(np.int64))
        if len(self.weighted) < begins[-1]:
            self.weighted = np.empty(2 * int(begins[-1]), np.float32)
        design = Design(self.full, self.rows, self.bounds, self.weighted, begins, columns, ends)
        weigh_columns(tuple(design), self.values, root, sums := np.empty((3, len(columns))))
        sums[0] *= factor * self.lengths[columns]
        sums[1:] *= sums[0]
        sums[2] *= sums[0]
        return design, sums


def _transposed(block: Block, weight: Array | None) -> tuple[Array, Array]:
    """Rows without weight may hold anything, so they become zeros."""
    counted = np.ones(block.n_rows) if weight is None else np.sign(weight)
    lengths = np.sqrt(block.moments(counted[None])[1, 0, 1:])
    lengths[lengths == 0] = 1.0
    full, inverse = np.empty((len(lengths), block.n_rows), np.float32), 1 / lengths[:, None]
    for rows in block.dense_tiles():
        np.multiply(block.rows(rows).dense().T[1:], inverse, out=full[:, rows], casting="same_kind")
    full[:, counted == 0] = 0
    return full, lengths
