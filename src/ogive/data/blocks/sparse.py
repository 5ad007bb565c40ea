"""A block over a CSR matrix. Its columns are not centred, or were centred when it was built."""

from copy import copy
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array, hstack

from ogive.data.blocks.block import COMPILE_FROM, Block, Job, Totals, ranges, read_only
from ogive.kernels.formulas import HESSIAN_PRODUCT
from ogive.types import Array, Rows

_CACHE_LINE = 64  # bytes
_TRANSPOSED_VALUES = 1 << 14  # at once, which the second-level cache holds
_MANY_OUTPUTS = 12  # NumPy's loop along fewer is mostly overhead


class SparseBlock(Block):
    is_sparse = True

    def __init__(
        self, matrix: Any, centre: Array, constant: float, compiled: bool | None = None
    ) -> None:
        self.matrix, self.centre, self.constant = matrix, centre, constant
        self.n_rows, self.width = matrix.shape[0], matrix.shape[1] + 1
        self.compiled = 4 * matrix.nnz >= COMPILE_FROM if compiled is None else compiled
        self.pass_cost = 4 * matrix.nnz + 40 * self.n_rows + 4 * self.width

    def gram_cost(self) -> float:
        pairs = np.square(np.diff(self.matrix.indptr), dtype=float).sum()
        return (3 if self.compiled else 30) * pairs + 20 * self.width**2

    def rows(self, rows: Rows) -> Self:
        if isinstance(rows, slice) and rows == slice(0, self.n_rows):
            return self
        matrix = row_range(self.matrix, rows) if isinstance(rows, slice) else self.matrix[rows]
        return type(self)(matrix, self.centre, self.constant, self.compiled)

    def columns(self, columns: Array) -> Self:
        return type(self)(
            self.matrix[:, columns], self.centre[columns], self.constant, self.compiled
        )

    def dense(self, dtype: Any = np.float64) -> Array:
        design = np.empty((self.n_rows, self.width), dtype)
        design[:, 0], design[:, 1:] = self.constant, self.matrix.toarray()
        return design

    def sparse(self) -> Any:
        return hstack([csr_array(np.full((self.n_rows, 1), self.constant)), self.matrix], "csr")

    def without_repeats(self) -> Self:
        if self.matrix.has_canonical_format:
            return self
        matrix = self.matrix.copy()
        matrix.sum_duplicates()
        return type(self)(matrix, self.centre, self.constant, self.compiled)

    def by_column(self) -> Any:
        matrix = self.matrix.tocsc()
        matrix.sum_duplicates()
        return matrix

    def extremes(self) -> Array:
        design = self.sparse().tocsc()
        return np.vstack([design.min(axis=0).toarray(), design.max(axis=0).toarray()])

    def product(self, theta: Array) -> Array:
        if not (theta[0, -1] or theta[:, 1:].any()):  # as where every fit starts
            return np.repeat(self.constant * theta[:, :1], self.n_rows, axis=1)
        if self.compiled:
            from ogive.kernels.interleaved import products

            by_column = interleaved(theta)
            z = np.tile(self.constant * by_column[0], (self.n_rows, 1))
            products(*self.kernel_arrays, by_column[1:], z)
            return separated(z, len(theta))
        z = np.ascontiguousarray((self._doubles @ theta[:, 1:].T).T)
        return z + self.constant * theta[:, :1]

    @cached_property
    def _doubles(self) -> Any:
        """SciPy would convert other values anew for each product."""
        doubles = copy(self.matrix)  # whose own `astype` would sort and copy the indices too
        doubles.data = doubles.data.astype(float, copy=False)
        return doubles

    @cached_property
    def _transposed(self) -> Any:
        return self._doubles.T

    @cached_property
    def _transposed_squares(self) -> Any:
        squares = copy(self._transposed)
        squares.data = np.square(squares.data)
        return squares

    def transposed_product(self, by_row: Array) -> Array:
        if self.compiled:
            return self._sums(by_row, square=False)
        return self._with_constant(by_row, (self._transposed @ by_row.T).T)

    def _sums(self, h: Array, square: bool) -> Array:
        sums = separated(self.table_sums(interleaved(h), square), len(h))
        sums[:, 0] = self.constant * h.sum(axis=1)
        return sums

    def table_sums(self, h: Array, square: bool) -> Array:
        """Xᵀ·h, or the same for X's squares, from one table to another. The first line is zero."""
        from ogive.kernels.interleaved import square_sums, sums

        out = empty_table(self.width, h.shape[1], h.dtype)
        out[:] = 0
        (square_sums if square else sums)(*self.kernel_arrays, h, out[1:])
        return out

    def _with_constant(self, h: Array, sums: Array) -> Array:
        return np.concatenate([self.constant * h.sum(axis=1, keepdims=True), sums], axis=1)

    @cached_property
    def kernel_arrays(self) -> tuple[Array, Array, Array]:
        data, indices, bounds = self.matrix.data, self.matrix.indices, self.matrix.indptr
        return read_only(data), read_only(indices.view(f"u{indices.itemsize}")), read_only(bounds)

    def moments(self, h: Array) -> Array:
        if self.compiled and len(h) == 1:
            from ogive.kernels.sparse import sparse_moments

            sums = np.zeros((self.width, 2))
            sums[0] = self.constant * h.sum()
            sparse_moments(*self.kernel_arrays, read_only(h[0]), sums[1:])
            return sums.T[:, None]
        if self.compiled:
            return np.stack([self._sums(h, square) for square in (False, True)])
        sums = np.empty((2, len(h), self.width))
        sums[:, :, 0] = self.constant * h.sum(axis=1)
        for out, matrix in zip(sums, (self._transposed, self._transposed_squares), strict=True):
            out[:, 1:] = (matrix @ h.T).T
        return sums

    def gram(self, h: Array, rows: Array | None = None, dtype: Any = np.float64) -> Array:
        if rows is not None:
            return self.rows(rows).gram(h)
        gram = np.empty((self.width, self.width))
        gram[0] = gram[:, 0] = self.constant * self.transposed_product(h[None])[0]
        if self.compiled:
            from ogive.kernels.sparse import sparse_gram

            half = np.zeros((self.width - 1, self.width - 1))
            sparse_gram(*self.kernel_arrays, read_only(h), half)
            np.add(half, half.T, out=gram[1:, 1:])
        else:
            gram[1:, 1:] = (self._transposed @ self.matrix.multiply(h[:, None]).tocsr()).toarray()
        return gram

    def kernel_pass(self, theta: Array, step: Array | None, job: Job) -> Totals:
        from ogive.kernels.sparse import sparse_hessian_product, sparse_pass

        if job.formula == HESSIAN_PRODUCT:
            sparse_hessian_product(*self.kernel_arrays, theta, job.weight, job.out)
            return 0.0, 0.0, 0.0
        return sparse_pass(*self.kernel_arrays, theta, theta[:0] if step is None else step, *job)


def empty_table(lines: int, outputs: int, dtype: Any = np.float64) -> Array:
    """A table for `kernels.interleaved`. It starts on a cache line, so its lines cross fewer."""
    lanes, size = -(-outputs // 4) * 4, np.dtype(dtype).itemsize
    memory = np.empty(lines * lanes + _CACHE_LINE // size, dtype)
    first = -memory.ctypes.data % _CACHE_LINE // size
    return memory[first : first + lines * lanes].reshape(lines, lanes)


def interleaved(by_output: Array, dtype: Any = np.float64, factor: float = 1.0) -> Array:
    """The transpose times a factor, as a table, made in pieces that fit the cache."""
    outputs, lines = by_output.shape
    table = empty_table(lines, outputs, dtype)
    for part in ranges(lines, _TRANSPOSED_VALUES // outputs):
        piece, source = table[part], by_output[:, part] * factor
        piece[:] = 0
        if outputs < _MANY_OUTPUTS:
            for k in range(outputs):
                piece[:, k] = source[k]
        else:
            piece[:, :outputs] = source.T
    return table


def separated(table: Array, outputs: int) -> Array:
    """The reverse of `interleaved`, in float64."""
    by_output = np.empty((outputs, len(table)))
    for part in ranges(len(table), _TRANSPOSED_VALUES // outputs):
        by_output[:, part] = table[part, :outputs].T
    return by_output


def row_range(matrix: Any, rows: slice) -> Any:
    """matrix[rows] as a view. SciPy's slicing and its constructor would both copy."""
    start, stop = rows.start, rows.stop
    first, last = matrix.indptr[start], matrix.indptr[stop]
    view = csr_array((stop - start, matrix.shape[1]))
    view.data, view.indices = matrix.data[first:last], matrix.indices[first:last]
    view.indptr = matrix.indptr[start : stop + 1] - first
    return view
