"""A dense block whose products with several outputs are made in float32, at twice the speed."""

from functools import cached_property

import numpy as np

from ogive.data.blocks.block import Block
from ogive.data.blocks.dense import DenseBlock
from ogive.types import Array

SINGLE_OUTPUTS = 16  # with fewer, the copy costs more than it saves over our float64 kernels
_FLUSH = 2.0**-10  # adding this and taking it off leaves multiples of 2⁻⁶², and so no subnormals


class SingleBlock(DenseBlock):
    """Values are centred before they are rounded. Results are float64, with about seven digits."""

    @cached_property
    def _rounded(self) -> Array:
        return self.dense(np.float32)

    def product(self, theta: Array) -> Array:
        return (theta.astype(np.float32) @ self._rounded.T).astype(float)

    def transposed_product(self, by_row: Array) -> Array:
        size = max(by_row.max(initial=0), -by_row.min(initial=0)) or 1.0  # weights have any unit
        scaled = by_row * (1 / size)
        scaled += _FLUSH
        rounded = np.subtract(scaled, _FLUSH, out=np.empty_like(scaled, np.float32))
        return np.multiply(rounded @ self._rounded, size, dtype=float)


def in_single(block: Block, outputs: int) -> Block:
    """Other storages, and small data, would gain nothing."""
    if isinstance(block, DenseBlock) and block.compiled and outputs >= SINGLE_OUTPUTS:
        return SingleBlock(block.values, block.centre, block.constant, True)
    return block
