"""A copy of a dense block at one byte a value, for products that only steer a solver.

A pass over a large matrix waits on memory, so this one is about five times as quick. The error in
each column is measured, and callers judge from it whether the copy will do.
"""

from functools import cached_property

import numpy as np

from ogive.data.batch import Batch
from ogive.data.blocks.block import read_only
from ogive.data.blocks.dense import DenseBlock
from ogive.data.sources.source import MemorySource, Source
from ogive.data.threads import thread_map, total
from ogive.types import Array

_LEAST_BYTES = 20_000_000  # less than this stays in the cache
_NOTHING = np.empty(0, np.float32)


def can_round(source: Source) -> bool:
    block = source.example
    if not (isinstance(source, MemorySource) and isinstance(block, DenseBlock)):
        return False
    # A fit may add a quarter of the size of X, and a copy of float32 would take all of that.
    return block.values.nbytes > _LEAST_BYTES and block.values.itemsize > 4


class RoundedCopy:
    """X − centre is near `steps` times the bytes. Rows without weight are zeros."""

    def __init__(self, source: Source) -> None:
        assert isinstance(source, MemorySource)
        self.constant = source.example.constant
        reach = np.max(thread_map(_reach, source.parts), axis=0)
        self.steps = np.where(reach > 0, reach, 1.0) / 127
        self.parts, errors = zip(*thread_map(self._rounded, source.parts), strict=True)
        self.errors: Array = total(errors) * self.steps**2  # Σ weight·error², by column
        self.total_weight = source.batch.weighted(np.ones(source.n_rows)).sum()
        self.ends = np.cumsum([0, *map(len, self.parts)])

    def _rounded(self, batch: Batch) -> tuple[Array, Array]:
        from ogive.kernels.rounded import round_rows

        block = batch.block
        assert isinstance(block, DenseBlock)
        values, errors = np.zeros(block.values.shape, np.int8), np.zeros(len(self.steps))
        weight = batch.weighted(np.ones(block.n_rows))
        round_rows(read_only(block.values), block.centre, 1 / self.steps, weight, values, errors)
        return values, errors

    def _pass(self, vector: Array | None, h: Array, z: Array, summed: bool) -> Array:
        """Callers scale their values to about 1, to stay in single precision's range."""
        from ogive.kernels.rounded import rounded_pass

        first, coef = 0.0, _NOTHING
        if vector is not None:
            first, coef = self.constant * vector[0], (vector[1:] * self.steps).astype(np.float32)

        def of_part(k: int) -> Array:
            rows = slice(*self.ends[k : k + 2])
            sums = np.zeros(len(self.steps) * summed, np.float32)
            rounded_pass(self.parts[k], first, coef, h[rows], z[rows], sums)
            return sums

        sums = total(thread_map(of_part, range(len(self.parts))))
        return np.concatenate([[self.constant * z.sum()], sums * self.steps]) if summed else z

    def _size(self, vector: Array) -> float:
        return float(max(np.abs(vector[1:] * self.steps).max(), abs(vector[0]))) or 1.0

    def product(self, theta: Array) -> Array:
        """X·θ."""
        size, n = self._size(theta), self.ends[-1]
        return self._pass(theta / size, np.full(n, size), np.empty(n), summed=False)

    def gradient(self, by_row: Array, weight: Array | None) -> tuple[Array, Array]:
        """by_row·X, where the values are already weighted, and a bound on each entry's error."""
        size = np.abs(by_row).max() or 1.0
        gradient = size * self._pass(None, by_row, by_row / size, summed=True)
        bare = by_row if weight is None else by_row / np.where(weight > 0, weight, 1.0)
        return gradient, self._error_lengths * np.sqrt(by_row @ bare)

    @cached_property
    def mean_squared_errors(self) -> Array:
        """By column, with room for products in single precision."""
        return self.errors / self.total_weight + 1e-7 * np.square(127 * self.steps)

    @cached_property
    def _error_lengths(self) -> Array:
        """For Cauchy–Schwarz, with room for sums in single precision."""
        summing = 127 * 6e-8 * (self.ends[-1] / 4 + 8) * np.sqrt(self.total_weight) * self.steps
        return np.concatenate([[0.0], np.sqrt(self.errors) + summing])

    def gram_product(self, h: Array, vector: Array) -> Array:
        """Xᵀ·diag(h)·X·vector."""
        size, heaviest = self._size(vector), h.max() or 1.0
        sums = self._pass(vector / size, h / heaviest, np.empty(len(h)), summed=True)
        return size * heaviest * sums


def _reach(batch: Batch) -> Array:
    block = batch.block
    assert isinstance(block, DenseBlock)
    highest, lowest = block.values.max(axis=0), block.values.min(axis=0)
    return np.maximum(highest - block.centre, block.centre - lowest)
