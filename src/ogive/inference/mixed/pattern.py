"""Where H = I + AᵀWA has entries, which is the same for every θ.

    H = [[D, B], [Bᵀ, C]]

D is the head: the largest grouping, with a small block for each group. The other groupings' effects
are the tail. The border B is stored by slot, a slot being a head group and a tail effect that some
row has together. C is a stack of equal dense blocks, one for each connected set of groups.
"""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from ogive.data.blocks.block import ranges
from ogive.types import Array

# A pair of slots costs as much as about 16² entries of a dense product. So a group that touches
# more than this share of the tail is multiplied as a dense row.
_DENSE_SHARE = 1 / 16
_TILE_PAIRS = 1 << 16  # which stay in the cache
_TILE_GROUPS = 512  # enough for a dense product to run at full speed


class Tile(ABC):
    """Some head groups. Borders have the shape (head terms, slots)."""

    @abstractmethod
    def subtract_product(self, left: Array, right: Array, tail: Array) -> None:
        """tail −= leftᵀ·right."""

    @abstractmethod
    def multiply(self, border: Array, tail: Array, out: Array) -> None:
        """out = border·tail, at the slots alone."""


class SparseTile(Tile):
    """Groups with equally many slots, taken pair by pair."""

    def __init__(self, pattern: Pattern, groups: Array, degree: int) -> None:
        self.slots = pattern.slot_starts[groups, None] + np.arange(degree)
        columns, width = pattern.slot_columns[self.slots], pattern.block_width
        self.rows, self.columns = columns[:, :, None] * width, columns[:, None, :] % width

    def subtract_product(self, left: Array, right: Array, tail: Array) -> None:
        products = np.einsum("qga,qgb->gab", left[:, self.slots], right[:, self.slots])
        np.subtract.at(tail.reshape(-1), (self.rows + self.columns).ravel(), products.ravel())

    def multiply(self, border: Array, tail: Array, out: Array) -> None:
        entries = tail.take(self.rows + self.columns)
        out[:, self.slots] = np.einsum("qgb,gab->qga", border[:, self.slots], entries)


class DenseTile(Tile):
    """Groups that each touch much of a tail of one block."""

    def __init__(self, pattern: Pattern, groups: Array) -> None:
        degrees = pattern.degrees[groups]
        rows = np.repeat(np.arange(len(groups)), degrees)
        skipped = pattern.slot_starts[groups] - (np.cumsum(degrees) - degrees)
        self.slots, self.width = np.arange(len(rows)) + skipped[rows], pattern.block_width
        self.places = rows * self.width + pattern.slot_columns[self.slots]
        self.size = len(groups) * self.width

    def _dense(self, border: Array) -> Array:
        dense = np.zeros((len(border), self.size))
        dense[:, self.places] = border[:, self.slots]
        return dense.reshape(-1, self.width)

    def subtract_product(self, left: Array, right: Array, tail: Array) -> None:
        tail[0] -= self._dense(left).T @ self._dense(right)

    def multiply(self, border: Array, tail: Array, out: Array) -> None:
        product = self._dense(border) @ tail[0]
        out[:, self.slots] = product.reshape(len(border), -1)[:, self.places]


class Pattern:
    """For rows that are sorted by their head group. The head's effects come first, by term."""

    def __init__(self, index: Array, head_terms: int, n_tail: int, block_width: int) -> None:
        """`index` is (terms, rows): the effect that each term takes in each row."""
        self.index, self.head_terms, self.block_width = index, head_terms, block_width
        self.groups = index[0]
        self.n_groups = int(self.groups[-1]) + 1
        self.n_head, self.n_tail = head_terms * self.n_groups, n_tail
        self.size = self.n_head + n_tail
        self.row_starts = np.searchsorted(self.groups, np.arange(self.n_groups))
        if n_tail:
            self._find_slots()

    def _find_slots(self) -> None:
        self.columns = self.index[self.head_terms :] - self.n_head
        keys, slots = np.unique(self.groups * self.n_tail + self.columns, return_inverse=True)
        self.slots = slots.reshape(self.columns.shape)  # of each row's tail effects
        self.slot_groups, self.slot_columns = np.divmod(keys, self.n_tail)
        self.degrees = np.bincount(self.slot_groups)
        self.slot_starts = np.cumsum(self.degrees) - self.degrees
        ends = np.r_[0, np.cumsum(np.tile(self.degrees, self.head_terms))]
        self._by_slot = _compressed(np.tile(self.slot_columns, self.head_terms), ends)
        self.tiles = self._tiles()

    def _tiles(self) -> list[Tile]:
        is_one_block = self.n_tail == self.block_width
        is_dense = is_one_block & (self.degrees > _DENSE_SHARE * self.n_tail)
        dense = np.flatnonzero(is_dense)
        parts = ranges(len(dense), _TILE_GROUPS) if len(dense) else []
        tiles: list[Tile] = [DenseTile(self, dense[part]) for part in parts]
        for degree in np.unique(self.degrees[~is_dense]).tolist():
            groups = np.flatnonzero(self.degrees == degree)
            parts = ranges(len(groups), _TILE_PAIRS // degree**2)
            tiles += [SparseTile(self, groups[part], degree) for part in parts]
        return tiles

    def pairs(self, first: int, second: int) -> Array:
        """Each row's place in the flattened C, for two of the tail's terms."""
        return self.columns[first] * self.block_width + self.columns[second] % self.block_width

    def by_group(self, values: Array) -> Array:
        """Sum the last axis over each head group's rows."""
        return np.add.reduceat(values, self.row_starts, axis=-1)

    def by_row(self, loadings: Array, effects: Array) -> Array:
        """A·effects, where `loadings` is (terms, rows): each row's entries in A."""
        terms = effects.take(self.index)
        terms *= loadings
        return terms[0] if len(terms) == 1 else terms.sum(axis=0)

    def by_effect(self, loadings: Array, values: Array) -> Array:
        """Aᵀ·values."""
        terms = loadings * values
        head = self.by_group(terms[: self.head_terms]).ravel()
        if not self.n_tail:
            return head
        tail = np.bincount(self.columns.ravel(), terms[self.head_terms :].ravel())
        return np.concatenate([head, tail])

    def design(self, values: Array) -> Any:
        """Values of the shape (terms, rows), as a sparse matrix with a column for each effect."""
        places = _compressed(self.index.T.ravel(), np.arange(0, values.size + 1, len(values)))
        return csr_array((values.T.ravel(), *places), (len(self.groups), self.size))

    def border(self, values: Array) -> Any:
        """Values by slot, as a sparse matrix."""
        return csr_array((values.ravel(), *self._by_slot), (self.n_head, self.n_tail))


def _compressed(indices: Array, ends: Array) -> tuple[Array, Array]:
    """In the type that SciPy would choose, so that it never copies them."""
    kind = np.int32 if len(indices) < 2**31 else np.int64
    return indices.astype(kind), ends.astype(kind)
