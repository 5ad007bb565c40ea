"""Hessian products for one output, on a copy of sparse rows that is half their size.

Values are in float32. Rows are sorted by length, so that the processor foresees where each ends,
and columns by frequency, so that the common ones share cache lines.
"""

import numpy as np

from ogive.data.batch import Batch
from ogive.data.blocks.sparse import SparseBlock
from ogive.data.sources.source import MemorySource
from ogive.data.threads import stop_if_abandoned, thread_map, total
from ogive.objective.objective import Objective
from ogive.solvers import tuning
from ogive.solvers.conjugate_gradients import Operator
from ogive.solvers.diagonal import is_in_range
from ogive.types import Array

_SHORT = np.iinfo(np.uint16).max


def can_pack(objective: Objective) -> bool:
    source, block = objective.source, objective.source.example
    if not (isinstance(source, MemorySource) and isinstance(block, SparseBlock)):
        return False
    is_large = block.compiled and block.matrix.nnz >= tuning.PACK_FROM
    return (
        is_large and objective.loss.outputs == 1 and is_in_range(objective.penalty.diagonal()[1:])
    )


class _Rows:
    """One thread's rows, without those that have no weight."""

    def __init__(self, batch: Batch) -> None:
        from ogive.kernels.sparse import pack_rows

        assert isinstance(batch.block, SparseBlock)
        self.batch, matrix = batch, batch.block.matrix
        lengths = np.diff(matrix.indptr) * (1 if batch.weight is None else batch.weight > 0)
        self.order = _ascending(lengths)
        bounds = np.concatenate([[0], np.cumsum(lengths[self.order], dtype=np.int64)])
        starts = np.empty(len(lengths), np.int64)
        starts[self.order] = bounds[:-1]
        starts[lengths == 0] = -1
        places = np.empty(matrix.shape[1], np.uint32)
        counts = np.bincount(matrix.indices[:: tuning.PACK_SAMPLE], minlength=len(places))
        places[_ascending(counts)[::-1]] = np.arange(len(places))
        values, columns = np.empty(bounds[-1], np.float32), np.empty(bounds[-1], np.uint32)
        pack_rows(*batch.block.kernel_arrays, starts, places, values, columns)
        self.arrays = values, columns, bounds, places

    def move_to(self, objective: Objective, theta: Array) -> None:
        h = objective.loss.curvature(self.batch.linear_predictor(theta), self.batch.y)
        self.h = (objective.scale * self.batch.weighted(h)[0]).astype(np.float32).take(self.order)

    def product(self, vector: Array, unit: float) -> Array:
        from ogive.kernels.sparse import packed_hessian_product

        out = np.empty(vector.shape)
        packed_hessian_product(*self.arrays, self.h, vector[0], unit, out[0])
        out[0, 0] *= self.batch.block.constant
        return out


def _ascending(counts: Array) -> Array:
    """NumPy sorts short integers by their digits, which is much quicker."""
    return np.argsort(np.minimum(counts, _SHORT).astype(np.uint16), kind="stable")


class PackedRows:
    def __init__(self, objective: Objective) -> None:
        assert isinstance(objective.source, MemorySource)
        self.objective, self.parts = objective, thread_map(_Rows, objective.source.parts)

    def hessian_product(self, theta: Array) -> Operator:
        """As `Objective.hessian_product`, to about six digits."""
        thread_map(lambda part: part.move_to(self.objective, theta), self.parts)

        def product(vector: Array) -> Array:
            stop_if_abandoned()
            unit = float(np.linalg.norm(vector)) or 1.0
            sums = thread_map(lambda part: part.product(vector, unit), self.parts)
            return total([self.objective.penalty.gradient(vector), *sums], in_place=True)

        return product
