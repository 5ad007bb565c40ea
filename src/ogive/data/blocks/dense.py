"""A block over a NumPy array of any numeric type, row-major or column-major, without a copy."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ogive.data.blocks.block import (
    COMPILE_FROM,
    TILE_VALUES,
    Block,
    Job,
    Totals,
    ranges,
    read_only,
    tall_ranges,
)
from ogive.data.threads import total
from ogive.types import Array, Rows

TILE_ROWS = 4096  # keeps the values for each row and class in the cache
_FEW_OUTPUTS = 48  # with more, BLAS is as fast as our kernels
_NOTHING_CARRIED = np.empty((0, 0))


class DenseBlock(Block):
    def __init__(
        self, values: Array, centre: Array, constant: float, compiled: bool | None = None
    ) -> None:
        strides = values.strides
        if not (values.itemsize in strides and min(strides) > 0 and values.flags.aligned):
            values = values.copy()  # the kernels step through memory one value at a time
        self.values, self.centre, self.constant = values, centre, constant
        self.n_rows, self.width = values.shape[0], values.shape[1] + 1
        self.compiled = values.size >= COMPILE_FROM if compiled is None else compiled
        self.pass_cost = self.n_rows * (self.width + 16)
        self._row_major = self.width == 1 or values.strides[1] == values.itemsize

    @property
    def gains_in_single(self) -> bool:  # type: ignore[override]
        """A kernel would have to round each wider value, but small data keeps a rounded copy."""
        return self.values.dtype == np.float32 or not self.compiled

    def gram_cost(self) -> float:
        return self.n_rows * (60 + self.width * (2.5 + self.width / 50))

    def rows(self, rows: Rows) -> Self:
        values = self.values[rows] if isinstance(rows, slice) else _take(self.values, rows, 0)
        block = type(self)(values, self.centre, self.constant, self.compiled)
        if self.compiled and isinstance(rows, slice):  # passes make many tiles
            flat, stride = self._flat
            block._flat = flat[rows.start * (stride if self._row_major else 1) :], stride
        return block

    def columns(self, columns: Array) -> Self:
        values = _take(self.values, columns, 1)
        compiled = self.compiled and values.size >= TILE_VALUES // 8
        return type(self)(values, self.centre[columns], self.constant, compiled)

    def dense(self, dtype: Any = np.float64) -> Array:
        if self.compiled:
            return self.gather(np.arange(self.n_rows), np.ones(self.n_rows), dtype)
        # NumPy's loops are slow along a short axis.
        order: Any = "C" if self._row_major and self.width > max(24, min(64, self.n_rows)) else "F"
        design = np.empty((self.n_rows, self.width), dtype, order)
        design[:, 0] = self.constant
        np.subtract(self.values, self.centre, out=design[:, 1:], casting="same_kind", order=order)
        return design

    @cached_property
    def _design(self) -> Array:
        return self.dense()

    @cached_property
    def single_design(self) -> Array:
        if "_design" in vars(self):  # which is quicker to round than X is to centre again
            return self._design.astype(np.float32)
        return self.dense(np.float32)

    def tiles(self, outputs: int = 1) -> list[slice]:
        if not self.compiled:
            return super().tiles()
        return ranges(
            self.n_rows,
            min(TILE_ROWS, max(4 * TILE_ROWS // outputs, 1024), 2 * TILE_VALUES // self.width),
        )

    def for_kernels(self) -> tuple[Any, ...]:
        """The `design` of `kernels.products`."""
        return *self._flat, self.n_rows, self._row_major, self.centre, self.constant

    def _by_kernel(self, values: Array, along_rows: bool, square: bool = False) -> Array:
        """`product` if the values go `along_rows`, and otherwise `transposed_product`."""
        from ogive.kernels.products import dot_lines, sum_lines

        design = self.for_kernels()
        outputs, length = len(values), self.width if self._row_major else self.n_rows
        padded = np.zeros((outputs + outputs % 2, -(-length // 4) * 4))
        if along_rows != self._row_major:
            sum_lines(design, square, read_only(np.ascontiguousarray(values, float)), padded)
            return padded[:outputs, :length]
        padded[:outputs, :length] = values
        out = np.empty((outputs, self.n_rows if along_rows else self.width))
        dot_lines(design, square, padded, out)
        return out

    def product(self, theta: Array) -> Array:
        if self.compiled and len(theta) <= _FEW_OUTPUTS:
            return self._by_kernel(theta, along_rows=True)
        return theta @ self._design.T

    def transposed_product(self, by_row: Array) -> Array:
        if self.compiled and len(by_row) <= _FEW_OUTPUTS:
            return self._by_kernel(by_row, along_rows=False)
        return by_row @ self._design

    def sums(self, by_row: Array, h: Array) -> tuple[Array, Array]:
        if not (self.compiled and len(by_row) == 1):
            return super().sums(by_row, h)
        from ogive.kernels.dense import column_major_sums, row_major_sums

        padded, sums = np.zeros((2, self.n_rows + 3)), np.zeros((3, self.width - 1))
        padded[0, : self.n_rows], padded[1, : self.n_rows] = by_row[0], h[0]
        run = row_major_sums if self._row_major else column_major_sums
        run(*self._flat, self.n_rows, self.centre, padded, sums)
        of_constant = self.constant * padded.sum(axis=1)[[0, 1, 1]]
        sums = np.column_stack([of_constant, sums])
        return sums[:1], sums[1:, None]

    def moments(self, h: Array) -> Array:
        if self.compiled and len(h) == 1:
            return self.sums(h, h)[1]
        if self.compiled and len(h) <= _FEW_OUTPUTS:
            squares = self._by_kernel(h, along_rows=False, square=True)
        else:
            squares = h @ np.square(self._design)
        if not np.isfinite(squares).all():  # a row without weight may hold anything
            squares = h @ np.square(self._design * np.any(h, axis=0, keepdims=True).T)
        return np.stack([self.transposed_product(h), squares])

    def gram(self, h: Array, rows: Array | None = None, dtype: Any = np.float64) -> Array:
        root = np.sqrt(h)
        if not self.compiled:
            design, root = (
                self._design if dtype == np.float64 else self.single_design,
                root.astype(dtype, copy=False),
            )
            design = design if rows is None else _take(design, rows, 0)
            if design.size <= TILE_VALUES // 4:
                weighted = design * root[:, None]
                return weighted.T @ weighted  # NumPy sees the symmetry and calls syrk
            # Fresh memory for a whole weighted copy would cost more than the product.
            parts = ranges(len(root), max(TILE_VALUES // 8 // self.width, 256))
            tiles = (design[r] * root[r, None] for r in parts)
        else:
            rows = np.arange(self.n_rows) if rows is None else rows
            parts = tall_ranges(len(rows), self.width)
            tiles = (self.gather(rows[r], root[r], dtype) for r in parts)
        return total((tile.T @ tile for tile in tiles), in_place=True)

    def gram_beside(self, h: Array, others: Array) -> Array:
        """`gram` of the design with these rows as further columns, in one read of X."""
        root, every = np.sqrt(h), np.arange(self.n_rows)

        def of_tile(rows: slice) -> Array:
            tile = self.gather(every[rows], root[rows], np.float64, len(others))
            tile[:, self.width :] = (others[:, rows] * root[rows]).T
            return tile.T @ tile

        return total(map(of_tile, tall_ranges(self.n_rows, self.width)), in_place=True)

    def gather(self, rows: Array, scale: Array, dtype: Any, spare: int = 0) -> Array:
        """These rows of the design, each times its scale, and room for `spare` more columns."""
        from ogive.kernels.dense import gather_columns, gather_rows

        out = np.empty((len(rows), self.width + spare), dtype, "C" if self._row_major else "F")
        gather, target = (gather_rows, out) if self._row_major else (gather_columns, out.T)
        gather(*self._flat, rows, self.centre, self.constant, scale, target)
        return out

    @cached_property
    def _flat(self) -> tuple[Array, int]:
        """The stretch of memory that holds the values, and the step between rows (or columns)."""
        values, size = self.values, self.values.itemsize
        (n, p), (down, across) = values.shape, (stride // size for stride in values.strides)
        span = 1 + (n - 1) * down + (p - 1) * across if values.size else 0
        flat = as_strided(values, (span,), (size,), writeable=False)
        return flat, down if self._row_major else across

    def kernel_pass(
        self, theta: Array, step: Array | None, job: Job, carried: Array = _NOTHING_CARRIED
    ) -> Totals:
        from ogive.kernels.dense import column_major_pass, row_major_pass

        run = row_major_pass if self._row_major else column_major_pass
        step = np.zeros(len(theta), theta.dtype) if step is None else step
        return run(*self._flat, self.n_rows, self.centre, theta, step, *job, carried)


def _take(values: Array, index: Array, axis: int) -> Array:
    """`take` is much faster than indexing, but would first copy an array that is not row-major."""
    if values.flags.c_contiguous:
        return values.take(index, axis)
    if values.flags.f_contiguous:
        return values.T.take(index, 1 - axis).T
    return values[index] if axis == 0 else values[:, index]
