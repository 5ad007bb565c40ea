"""A block over a matrix on a GPU. Its products stay there, and only small results come back."""

from collections import deque
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from ogive.data.blocks.block import Block, ranges
from ogive.data.device_array import DeviceArray
from ogive.data.threads import total
from ogive.types import Array, Rows

_TILE_VALUES = 1 << 26  # the most that is copied at once, to centre it or widen it to float64
_KEPT = 6  # arrays by row: the targets, weights and offsets of a pass, and of a Hessian product


class DeviceBlock(Block):
    compiled = threaded = False

    def __init__(self, values: DeviceArray, centre: Array, constant: float) -> None:
        self.values, self.centre, self.constant = values, centre, constant
        self.n_rows, self.width = values.shape[0], values.shape[1] + 1
        self.pass_cost = self.n_rows * (self.width + 40)
        self._resident: deque[tuple[Array, DeviceArray]] = deque(maxlen=_KEPT)

    def resident(self, values: Array | None) -> Any:
        """A batch's arrays never change, so each is copied to the device once."""
        if values is None:
            return None
        for known, copy in tuple(self._resident):
            if known is values:
                return copy
        copy = DeviceArray(self.values.beside(values))
        self._resident.append((values, copy))
        return copy

    def gram_cost(self) -> float:
        return self.n_rows * self.width * (4 + self.width / 200)

    def rows(self, rows: Rows) -> Self:
        return type(self)(self.values[rows], self.centre, self.constant)

    def columns(self, columns: Array) -> Self:
        return type(self)(self.values.take(columns, 1), self.centre[columns], self.constant)

    def dense(self, dtype: Any = np.float64) -> Array:
        values = np.asarray(self.values) - self.centre
        return np.column_stack([np.full(self.n_rows, self.constant), values]).astype(dtype)

    def _tiles(self, copied: bool = False) -> Iterator[tuple[slice, Any]]:
        """`copied` says that the caller makes an array of each tile's size."""
        copied |= bool(self.centre.any()) or self.values.array.dtype != self.values.xp.float64
        for rows in ranges(self.n_rows, _TILE_VALUES // self.width if copied else self.n_rows):
            tile = self.values[rows].astype(float)
            yield rows, tile - self.centre if self.centre.any() else tile

    def product(self, theta: Array) -> Any:
        parts = [(theta[:, 1:] @ tile.T).array for _, tile in self._tiles()]
        return DeviceArray(self.values.xp.concat(parts, axis=1)) + self.constant * theta[:, :1]

    def linear_predictor(self, theta: Array) -> Array:
        return np.asarray(self.product(theta))

    def _sums(self, h: Any, power: int) -> Array:
        sums = total(
            h[:, rows] @ (tile if power == 1 else tile * tile)
            for rows, tile in self._tiles(power > 1)
        )
        return np.column_stack([self.constant * np.asarray(h.sum(axis=1)), np.asarray(sums)])

    def transposed_product(self, by_row: Array) -> Array:
        return self._sums(by_row, 1)

    def moments(self, h: Array) -> Array:
        return np.stack([self._sums(h, 1), self._sums(h, 2)])

    def gram(self, h: Array, rows: Array | None = None, dtype: Any = np.float64) -> Array:
        if rows is not None:
            return self.rows(rows).gram(h)
        gram = np.empty((self.width, self.width))
        gram[0] = gram[:, 0] = self.constant * self._sums(h[None], 1)[0]
        gram[1:, 1:] = np.asarray(
            total((tile.T * h[part]) @ tile for part, tile in self._tiles(True))
        )
        return gram
