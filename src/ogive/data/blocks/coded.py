"""A block of numbers and factors, whose levels stay integer codes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy.sparse

from ogive.data.blocks.block import Block, Bordered, Job, Totals, ranges, read_only, tall_ranges
from ogive.data.blocks.dense import TILE_ROWS, DenseBlock
from ogive.data.blocks.sparse import SparseBlock
from ogive.kernels.formulas import HESSIAN_PRODUCT, PREDICTOR
from ogive.types import Array, Rows

# Levels, and levels for each number. With fewer, the numbers' Hessian is most of the work, and a
# sampled or partial one saves more than eliminating the factor would.
_TAIL_FROM, _TAIL_SHARE = 50, 0.5
_NARROWEST = 16  # columns that a tile is taken to have, since each row has its codes too
_TRANSPOSED_VALUES = 1 << 15  # at once, which the second-level cache holds


@dataclass(frozen=True)
class Layout:
    """Every level of every factor has a slot. All but reference levels also have a column."""

    starts: Array  # each factor's first slot, and then the number of slots
    has_column: Array

    @classmethod
    def of(cls, sizes: list[int], references: list[bool]) -> Layout:
        """A factor's reference level is its first."""
        starts = np.cumsum([0, *sizes], dtype=np.uint64)
        has_column = np.ones(starts[-1], bool)
        has_column[starts[:-1][np.array(references, bool)]] = False
        return cls(read_only(starts), has_column)

    @cached_property
    def is_full(self) -> bool:
        return bool(self.has_column.all())

    def by_slot(self, coefficients: Array) -> Array:
        """With zeros for the reference levels."""
        if self.is_full:
            return np.ascontiguousarray(coefficients)
        effects = np.zeros((len(coefficients), len(self.has_column)))
        effects[:, self.has_column] = coefficients
        return effects

    def by_column(self, sums: Array) -> Array:
        """Without the reference levels' slots."""
        return sums if self.is_full else sums.compress(self.has_column, axis=1)

    def indicators(self, codes: Array) -> Any:
        """The columns in CSR form."""
        factors, n = codes.shape
        slots = (codes.T + self.starts[:-1].astype(np.int32)).astype(np.int32).ravel()
        matrix = scipy.sparse.csr_array(
            (np.ones(len(slots)), slots, np.arange(n + 1, dtype=np.int32) * factors),
            shape=(n, len(self.has_column)),
        )
        return matrix if self.is_full else matrix[:, np.flatnonzero(self.has_column)]


class CodedBlock(Block):
    """The design is [numbers, each factor's indicators]. The largest factor comes last."""

    compiled = True

    def __init__(self, numbers: DenseBlock, codes: Array, layout: Layout, first: int = 0) -> None:
        """A range of rows shares `codes` with the whole, and begins at `first` in it."""
        self.numbers, self.codes, self.layout, self.first = numbers, codes, layout, first
        self.n_rows, self.constant = numbers.n_rows, numbers.constant
        self.gains_in_single = numbers.gains_in_single
        self.width = numbers.width + int(np.count_nonzero(layout.has_column))
        last = int(np.count_nonzero(layout.has_column[layout.starts[-2] :]))
        self.tail = last if last >= max(_TAIL_FROM, _TAIL_SHARE * numbers.width) else 0
        self.pass_cost = numbers.pass_cost + self.n_rows * (10 + 8 * len(codes)) + 4 * self.width

    @cached_property
    def centre(self) -> Array:  # type: ignore[override]
        return np.concatenate([self.numbers.centre, np.zeros(self.width - self.numbers.width)])

    def gram_cost(self) -> float:
        factors, head = len(self.codes), self.width - self.tail
        pairs = factors * (self.numbers.width + 2 * factors)
        return self.numbers.gram_cost() + self.n_rows * pairs + 10 * head * self.width

    @property
    def _own_codes(self) -> Array:
        return self.codes[:, self.first : self.first + self.n_rows]

    @property
    def _coding(self) -> tuple[Array, int, Array]:
        return read_only(self.codes), self.first, self.layout.starts

    def _codes_of(self, rows: Array) -> Array:
        return self.codes.take(rows + self.first, axis=1)

    def rows(self, rows: Rows) -> Self:
        if isinstance(rows, slice):
            codes, first = self.codes, self.first + rows.start
        else:
            codes, first = self._codes_of(rows), 0
        return type(self)(self.numbers.rows(rows), codes, self.layout, first)

    def _as_sparse(self) -> SparseBlock:
        parts = [self.numbers.sparse()[:, 1:], self.indicators()]
        return SparseBlock(scipy.sparse.hstack(parts, "csr"), self.centre, self.constant, True)

    def columns(self, columns: Array) -> Block:
        """In their order they stay coded, and a level that is left out loses its column."""
        if (np.diff(columns) <= 0).any():
            return self._as_sparse().columns(columns)
        count, has_column = self.numbers.width - 1, np.zeros_like(self.layout.has_column)
        has_column[np.flatnonzero(self.layout.has_column)[columns[columns >= count] - count]] = True
        numbers = self.numbers.columns(columns[columns < count])
        numbers.compiled = True
        return type(self)(numbers, self.codes, Layout(self.layout.starts, has_column), self.first)

    def indicators(self) -> Any:
        """The factors' columns in CSR form."""
        return self.layout.indicators(self._own_codes)

    def dense(self, dtype: Any = np.float64) -> Array:
        q, indicators = self.numbers.width, self.indicators()
        design = self.numbers.gather(
            np.arange(self.n_rows), np.ones(self.n_rows), dtype, self.width - q
        )
        design[:, q:] = indicators.toarray("F" if design.flags.f_contiguous else "C")
        return design

    def sparse(self) -> Any:
        return self._as_sparse().sparse()

    def extremes(self) -> Array:
        counts = self._level_sums(np.ones((1, self.n_rows)))
        return np.hstack([self.numbers.extremes(), np.vstack([counts == self.n_rows, counts > 0])])

    def tiles(self, outputs: int = 1) -> list[slice]:
        return ranges(self.n_rows, max(TILE_ROWS, self.width))

    def _add_effects(self, theta: Array, z: Array) -> Array:
        from ogive.kernels.coded import add_effects

        effects = self.layout.by_slot(theta[:, self.numbers.width :])
        if not (effects[0, -1] or effects.any()):  # as where every fit starts
            return z
        for own, out in zip(effects, z, strict=True):
            add_effects(*self._coding, read_only(own), out)
        return z

    def _level_sums(self, values: Array) -> Array:
        from ogive.kernels.coded import sum_by_level

        sums = np.zeros((len(values), len(self.layout.has_column)))
        for own, out in zip(np.ascontiguousarray(values), sums, strict=True):
            sum_by_level(*self._coding, read_only(own), out)
        return self.layout.by_column(sums)

    def product(self, theta: Array) -> Array:
        return self._add_effects(theta, self.numbers.product(theta[:, : self.numbers.width]))

    def transposed_product(self, by_row: Array) -> Array:
        return np.hstack([self.numbers.transposed_product(by_row), self._level_sums(by_row)])

    def moments(self, h: Array) -> Array:
        sums = self._level_sums(h)  # an indicator is its own square
        if self.numbers.width > 1:
            first = self.numbers.moments(h)
        else:
            first = np.tile(self.constant * h.sum(axis=1, keepdims=True), (2, 1, 1))
        return np.concatenate([first, np.stack([sums, sums])], axis=2)

    def sums(self, by_row: Array, h: Array) -> tuple[Array, Array]:
        (products, moments), counts = self.numbers.sums(by_row, h), self._level_sums(h)
        moments = np.concatenate([moments, np.stack([counts, counts])], axis=2)
        return np.hstack([products, self._level_sums(by_row)]), moments

    def bordered_gram(
        self, h: Array, rows: Array | None = None, dtype: Any = np.float64
    ) -> Bordered:
        from ogive.kernels.coded import level_gram

        q, starts, has_column = self.numbers.width, self.layout.starts, self.layout.has_column
        sums, gram = np.zeros((len(has_column), q + int(starts[-2]))), np.zeros((q, q), dtype)
        ones = DenseBlock(self.numbers.values, self.numbers.centre, 1.0, True)
        rows, root = np.arange(self.n_rows) if rows is None else rows, np.sqrt(h)
        for part in tall_ranges(len(rows), max(q, _NARROWEST)):
            x, codes = ones.gather(rows[part], root[part], dtype), self._codes_of(rows[part])
            gram += x.T @ x
            for piece in ranges(len(x), _TRANSPOSED_VALUES // q):
                by_row = np.ascontiguousarray(x[piece], float)
                level_gram(read_only(codes), piece.start, starts, by_row, sums)
        if not self.layout.is_full:
            sums = sums[has_column][:, np.r_[np.ones(q, bool), has_column[: starts[-2]]]]
        counts, size = sums[:, 0].copy(), sums.shape[1]
        head = np.empty((size, size))
        head[:q, :q], head[q:], head[:q, q:] = gram, sums[: size - q], sums[: size - q, :q].T
        head[q:, q:] += head[q:, q:].T
        np.fill_diagonal(head[q:, q:], counts[: size - q])
        for edge in (head[0], head[:, 0], sums[:, 0]):
            edge[:] *= self.constant
        return Bordered(head, sums[size - q :], counts[size - q :])

    def gram(self, h: Array, rows: Array | None = None, dtype: Any = np.float64) -> Array:
        return self.bordered_gram(h, rows, dtype).dense().astype(dtype, copy=False)

    def kernel_pass(self, theta: Array, step: Array | None, job: Job) -> Totals:
        """The factors' effects are carried into the numbers' kernel, and the gradient back out."""
        q = self.numbers.width
        if job.formula == PREDICTOR:
            if q > 1:
                self.numbers.kernel_pass(theta[:q], None, job)
            else:
                job.out[:] = theta[0]
            self._add_effects(theta[None], job.out[None])
            return 0.0, 0.0, 0.0
        if job.formula == HESSIAN_PRODUCT and q == 1:
            job.out[:] = self._hessian_product(theta, job.weight)
            return 0.0, 0.0, 0.0
        both = np.array([theta] if step is None else [theta, step], float)
        carried = self._add_effects(both, np.zeros((len(both), self.n_rows)))
        own_step = None if step is None else step[:q]
        totals = self.numbers.kernel_pass(
            theta[:q], own_step, job._replace(out=job.out[:q]), carried
        )
        job.out[q:] = self._level_sums(carried[:1])[0]
        return totals

    def _hessian_product(self, vector: Array, h: Array) -> Array:
        """Where there are only factors."""
        from ogive.kernels.coded import level_hessian_product

        effects = read_only(self.layout.by_slot(vector[None, 1:])[0])
        sums = np.zeros((1, len(effects)))
        first = level_hessian_product(*self._coding, vector[0], effects, h, sums[0])
        return np.concatenate([[first], self.layout.by_column(sums)[0]])
