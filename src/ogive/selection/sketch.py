"""A bounded summary of a column's distinct values, the same however its rows are sorted or cut."""

from dataclasses import dataclass

import numpy as np

from ogive.types import Array


def mixed(numbers: Array) -> Array:
    """A one-to-one hash of whole numbers, which unlike a generator can start anywhere."""
    bits = numbers.astype(np.uint64) + np.uint64(1)
    for odd in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9):
        bits *= np.uint64(odd)
        bits ^= bits >> np.uint64(31)
    return bits


def _hashes(values: Array) -> Array:
    is_float = values.dtype.kind == "f"
    return mixed((values.astype(float) + 0.0).view(np.int64) if is_float else values)


@dataclass(frozen=True, eq=False)
class Sketch:
    """The `size` distinct values that have the least hashes, each with its exact count of rows.

    This is a k-minimum-values sketch: a uniform sample of the distinct values, which adds up.
    """

    values: Array  # in the order of their hashes
    counts: Array
    size: int

    @classmethod
    def of(cls, values: Array, size: int, counts: Array | None = None) -> Sketch:
        if counts is None:
            distinct, counts = np.unique(values, return_counts=True)
        else:
            distinct, index = np.unique(values, return_inverse=True)
            counts = np.bincount(index, counts, len(distinct)).astype(int)
        hashes = _hashes(distinct)
        too_many = len(hashes) > size
        kept = np.argpartition(hashes, size)[:size] if too_many else np.arange(len(hashes))
        kept = kept[np.argsort(hashes[kept])]
        return cls(distinct[kept], counts[kept], size)

    def __add__(self, other: Sketch) -> Sketch:
        values, counts = np.r_[self.values, other.values], np.r_[self.counts, other.counts]
        return Sketch.of(values, self.size, counts)

    @property
    def is_complete(self) -> bool:
        return len(self.values) < self.size

    @property
    def n_distinct(self) -> int:
        """Exact while it is complete. After that its relative error is about 1/√size."""
        if self.is_complete:
            return len(self.values)
        return int((self.size - 1) * 2.0**64 / float(_hashes(self.values[-1:])[0]))
