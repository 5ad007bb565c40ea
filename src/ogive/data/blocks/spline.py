"""A block with smooth terms, whose columns are combinations of a few B-splines in each row."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy.sparse

from ogive.data.blocks.block import Block, Job, Totals, ranges, read_only
from ogive.data.blocks.dense import DenseBlock
from ogive.data.threads import total
from ogive.kernels.formulas import PREDICTOR
from ogive.types import Array, Rows

RUN = 4  # cubic B-splines that are not zero at any one value
_TILE_ROWS = 1 << 14
_NARROW = 40  # columns. With more, a factor's indicators are not worth making dense.


@dataclass(frozen=True, eq=False)
class Runs:
    """A matrix B whose rows each have some runs of four adjacent values, and are otherwise zero.

    A range of rows shares the arrays with the whole, and begins at `first` in them.
    """

    starts: Array  # (runs, rows)
    values: Array  # (runs, rows, 4)
    width: int
    n_rows: int
    first: int = 0

    @property
    def _stored(self) -> tuple[Array, Array, int]:
        return read_only(self.starts), read_only(self.values), self.first

    def rows(self, rows: Rows) -> Runs:
        if isinstance(rows, slice):
            return replace(self, n_rows=rows.stop - rows.start, first=self.first + rows.start)
        starts, values = (own.take(rows + self.first, 1) for own in (self.starts, self.values))
        return Runs(starts, values, self.width, len(rows))

    def add_product(self, coef: Array, z: Array) -> None:
        from ogive.kernels.splines import add_products

        add_products(*self._stored, np.ascontiguousarray(coef), z)

    def transposed_product(self, by_row: Array) -> Array:
        from ogive.kernels.splines import add_sums

        sums = np.zeros((len(by_row), self.width))
        add_sums(*self._stored, read_only(np.ascontiguousarray(by_row, float)), sums)
        return sums

    def gram(self, h: Array) -> Array:
        from ogive.kernels.splines import add_gram

        half = np.zeros((self.width, self.width))
        add_gram(*self._stored, read_only(np.ascontiguousarray(h, float)), half)
        return half + half.T

    def add_quadratic_forms(self, matrix: Array, out: Array) -> None:
        from ogive.kernels.splines import add_quadratic_forms

        add_quadratic_forms(*self._stored, np.ascontiguousarray(matrix), out)

    def sparse(self) -> Any:
        own = slice(self.first, self.first + self.n_rows)
        columns = self.starts[:, own].T.astype(np.int32)[..., None] + np.arange(RUN, dtype=np.int32)
        values = self.values[:, own].transpose(1, 0, 2)
        ends = np.arange(self.n_rows + 1) * (RUN * len(self.starts))
        shape = self.n_rows, self.width
        return scipy.sparse.csr_array((values.ravel(), columns.ravel(), ends), shape)


class SplineBlock(Block):
    """The design is [plain, B]·mixing, where `plain` has the constant and the other terms."""

    compiled = True

    def __init__(self, plain: Block, runs: Runs, mixing: Any, centre: Array) -> None:
        self.plain, self.runs, self.mixing, self.centre = plain, runs, mixing, centre
        self.n_rows, self.width, self.constant = plain.n_rows, mixing.shape[1], plain.constant
        self.pass_cost = plain.pass_cost + self.n_rows * 3 * RUN * len(runs.starts)

    def gram_cost(self) -> float:
        count = len(self.runs.starts)
        pairs = count * (RUN * count + min(self.plain.width, _NARROW))
        return self.plain.gram_cost() + self.n_rows * pairs

    def rows(self, rows: Rows) -> Self:
        return type(self)(self.plain.rows(rows), self.runs.rows(rows), self.mixing, self.centre)

    def columns(self, columns: Array) -> Self:
        mixing = self.mixing[:, np.r_[0, columns + 1]]
        return type(self)(self.plain, self.runs, mixing, self.centre[columns])

    def tiles(self, outputs: int = 1) -> list[slice]:
        return ranges(self.n_rows, max(_TILE_ROWS, self.width))

    @cached_property
    def _parts(self) -> list[tuple[slice, Block]]:
        return [(rows, self.plain.rows(rows)) for rows in self.plain.tiles()]

    def dense(self, dtype: Any = np.float64) -> Array:
        size = self.plain.width
        design = self.runs.sparse() @ self.mixing[size:].toarray()
        places = self.mixing[:size].tocoo()
        design[:, places.col] = self.plain.dense()[:, places.row]
        return design.astype(dtype, copy=False)

    def product(self, theta: Array) -> Array:
        coef, size = np.ascontiguousarray((self.mixing @ theta.T).T), self.plain.width
        z = np.concatenate([part.product(coef[:, :size]) for _, part in self._parts], axis=1)
        z = np.ascontiguousarray(z)
        for own, out in zip(coef, z, strict=True):
            self.runs.add_product(own[size:], out)
        return z

    def transposed_product(self, by_row: Array) -> Array:
        plain = total(part.transposed_product(by_row[:, rows]) for rows, part in self._parts)
        return np.hstack([plain, self.runs.transposed_product(by_row)]) @ self.mixing

    def kernel_pass(self, theta: Array, step: Array | None, job: Job) -> Totals:
        """z is carried into the kernel of a block with no columns, and the gradient back out."""
        carried = self.product(theta[None] if step is None else np.stack([theta, step]))
        if job.formula == PREDICTOR:
            job.out[:] = carried[0]
            return 0.0, 0.0, 0.0
        bare, zero = DenseBlock(np.empty((self.n_rows, 0)), np.empty(0), 1.0, True), np.zeros(1)
        totals = bare.kernel_pass(zero, None, job._replace(out=np.zeros(1)), carried)
        job.out[:] = self.transposed_product(carried[:1])[0]
        return totals

    def quadratic_forms(self, root: Array) -> Array:
        """‖x·root‖² for each row x of a tile."""
        size, mixed = self.plain.width, self.mixing @ root
        matrix, plain = mixed @ mixed.T, self.plain.dense()
        forms, between = np.vecdot(plain @ matrix[:size, :size], plain), np.empty(self.n_rows)
        for column, coef in zip(plain.T, matrix[:size, size:], strict=True):
            between[:] = 0
            self.runs.add_product(coef, between)
            forms += 2 * column * between
        self.runs.add_quadratic_forms(matrix[size:, size:], forms)
        return forms

    def moments(self, h: Array) -> Array:
        squares = [self.gram(own).diagonal() for own in h]
        return np.stack([self.transposed_product(h), squares])

    def gram(self, h: Array, rows: Array | None = None, dtype: Any = np.float64) -> Array:
        if rows is not None:
            return self.rows(rows).gram(h, None, dtype)
        plain, runs = self.plain, self.runs
        if isinstance(plain, DenseBlock) or plain.width <= _NARROW:
            between = total(
                runs.rows(rows).transposed_product(plain.rows(rows).dense().T * h[rows])
                for rows in plain.dense_tiles()
            )
        else:
            between = (plain.sparse().T.multiply(h).tocsr() @ runs.sparse()).toarray()
        whole = np.block([[plain.gram(h), between], [between.T, runs.gram(h)]])
        return (self.mixing.T @ (self.mixing.T @ whole).T).astype(dtype, copy=False)
