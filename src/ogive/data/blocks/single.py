"""A dense block whose products with several outputs are made in float32, at twice the speed."""

from functools import cached_property
from typing import Self

import numpy as np

from ogive.data.blocks.block import Block
from ogive.data.blocks.dense import DenseBlock
from ogive.types import Array, Rows

_FLUSH = 2.0**-10  # adding this and taking it off leaves multiples of 2⁻⁶², and so no subnormals


class SingleBlock(DenseBlock):
    """Values are centred before they are rounded. Results have about seven digits."""

    def __init__(self, exact: DenseBlock) -> None:
        super().__init__(exact.values, exact.centre, exact.constant, exact.compiled)
        self.exact = exact

    @cached_property
    def single_design(self) -> Array:
        """Small data keeps it from one pass to the next."""
        return self.dense(np.float32) if self.compiled else self.exact.single_design

    def rows(self, rows: Rows) -> Self:
        return type(self)(self.exact.rows(rows))

    def product(self, theta: Array) -> Array:
        return theta.astype(np.float32) @ self.single_design.T

    def transposed_product(self, by_row: Array) -> Array:
        size = 1.0
        if by_row.dtype != np.float32:  # weights have any unit
            size = max(by_row.max(initial=0), -by_row.min(initial=0)) or 1.0
            scaled = by_row * (1 / size)
            scaled += _FLUSH
            by_row = np.subtract(scaled, _FLUSH, out=np.empty_like(scaled, np.float32))
        return np.multiply(by_row @ self.single_design, size, dtype=float)

    def sums(self, by_row: Array, h: Array) -> tuple[Array, Array]:
        design, both = self.single_design, np.vstack([by_row, h]).astype(np.float32)
        squares = both[len(by_row) :] @ np.square(design)
        products, first = np.split((both @ design).astype(float), [len(by_row)])
        return products, np.stack([first, squares])


def in_single(block: Block) -> Block:
    """Other storages would gain nothing."""
    return SingleBlock(block) if isinstance(block, DenseBlock) else block
