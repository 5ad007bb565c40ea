"""A block with its targets: the unit that a pass works on."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ogive.data.blocks.block import Block
from ogive.types import Array, Rows


@dataclass(frozen=True, slots=True)
class Batch:
    """Rows run along the last axis of `y`, `weight` and `offset`.

    None stands for targets of 0, weights of 1 and offsets of 0. A row whose weight is 0 must
    change nothing, whatever finite values it holds.
    """

    block: Block
    y: Array | None
    weight: Array | None = None
    offset: Array | None = None
    group: Array | None = None  # each row's cluster
    count: Array | None = None  # how many observations each row stands for

    def rows(self, rows: Rows) -> Batch:
        if isinstance(rows, slice) and rows == slice(0, self.block.n_rows):
            return self
        others = (self.y, self.weight, self.offset, self.group, self.count)
        return Batch(self.block.rows(rows), *(v if v is None else v[..., rows] for v in others))

    def columns(self, columns: Array) -> Batch:
        return replace(self, block=self.block.columns(columns))

    def resident(self) -> Batch:
        """With what a loss needs on the block's device, if it has one."""
        if self.block.threaded:
            return self
        return Batch(self.block, *map(self.block.resident, (self.y, self.weight, self.offset)))

    def tiles(self, outputs: int = 1) -> Iterator[Batch]:
        return map(self.rows, self.block.tiles(outputs))

    def product(self, theta: Array) -> Array:
        """θ·Xᵀ for a tile."""
        z = self.block.product(theta)
        return z if self.weight is None else np.where(self.weight > 0, z, 0.0)

    def linear_predictor(self, theta: Array) -> Array:
        """θ·Xᵀ + offset for a batch of any size."""
        if theta[:, 1:].any():
            z = self.block.linear_predictor(theta)
        else:  # which spares the origin a read of X
            z = (self.block.constant * theta[:, :1]).repeat(self.block.n_rows, 1)
        return self.shifted(z if self.weight is None else np.where(self.weight > 0, z, 0.0))

    def shifted(self, z: Array) -> Array:
        return z if self.offset is None else z + self.offset

    def weighted(self, values: Array) -> Array:
        return values if self.weight is None else values * self.weight

    def counted(self) -> Batch:
        """Without the rows that have no weight."""
        if self.weight is None or self.weight.all():
            return self
        return self.rows(np.flatnonzero(self.weight))
