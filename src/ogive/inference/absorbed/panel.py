"""The design [0, X − centre, each factor's indicators], and its Hessian in blocks.

θ is laid out likewise. The effects hold the constant, and the largest factor comes last.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import combinations
from typing import Any

import numpy as np
import scipy.sparse

from ogive.data.batch import Batch
from ogive.data.blocks import dense
from ogive.data.blocks.block import Block, ranges, read_only, tall_ranges
from ogive.data.blocks.coded import CodedBlock, Layout
from ogive.data.blocks.dense import DenseBlock
from ogive.data.blocks.sparse import SparseBlock
from ogive.data.distinct import distinct
from ogive.data.sources.source import MemorySource, spread_rows
from ogive.data.threads import thread_map, total
from ogive.families.loss import ModelLoss
from ogive.objective.objective import Objective
from ogive.penalties.penalty import Penalty
from ogive.types import Array, Rows

_TILE_ROWS = 1 << 14  # whose few vectors stay in the cache
_ROWS_A_LEVEL = 2  # in a tile, so that adding up its sums costs less than making them
_NARROW = 32  # columns: with more, BLAS makes their Gram matrix sooner than the kernel does
_TYPICAL_ROWS = 101  # that show where the bulk of each column lies
_SMALL = 100_000  # values: sparse arithmetic on less is mostly overhead
_FILLED = 4  # values for each row, up to which a dense table of two factors is the quicker


class _CrossTable:
    """Adds up a value for each row, in each of the row's cells. The pattern is found once.

    `cells` has a row's places in the flattened table, as (cells, rows).
    """

    def __init__(self, cells: list[Array], shape: tuple[int, int], is_dense: bool) -> None:
        self.index, self.shape, self.is_dense = cells, shape, is_dense
        self.size = math.prod(shape)
        if not is_dense:
            used, index = distinct(np.concatenate(cells))
            self.index, self.size = np.split(index, len(cells)), len(used)
            kind = np.int32 if len(used) < 2**31 else np.int64  # products wait on memory
            self.bounds = used.searchsorted(np.arange(shape[0] + 1) * shape[1]).astype(kind)
            self.columns = (used % shape[1]).astype(kind)

    def __call__(self, values: Array) -> Any:
        sums = total((np.bincount(own, values, self.size) for own in self.index), in_place=True)
        if self.is_dense:
            return sums.reshape(self.shape)
        return scipy.sparse.csr_array((sums, self.columns, self.bounds), self.shape)


class Crossing:
    """Each row's group in each factor."""

    def __init__(self, codes: list[Array], sizes: list[int]) -> None:
        self.codes, self.sizes = np.array(codes, np.uint32), sizes
        self.starts, self.layout = np.cumsum([0, *sizes]), Layout.of(sizes, [False] * len(sizes))
        self.n_others, self.n_levels = int(self.starts[-2]), int(self.starts[-1])

    def rows(self, rows: Rows) -> Crossing:
        return Crossing(list(self.codes[:, rows]), self.sizes)

    @cached_property
    def _tables(self) -> list[_CrossTable]:
        """The largest factor by the others, and the lower half of the others by themselves."""
        width = self.n_others
        is_dense = width * self.n_levels <= max(_FILLED * self.codes.shape[1], _SMALL)
        largest = self.codes[-1].astype(np.intp) * width
        others = list(self.codes[:-1] + self.starts[:-2, None])
        tables = [_CrossTable([largest + own for own in others], (self.sizes[-1], width), is_dense)]
        if pairs := [later * width + own for own, later in combinations(others, 2)]:
            tables.append(_CrossTable(pairs, (width, width), is_dense))
        return tables

    def cross_sums(self, h: Array) -> tuple[Any, Any]:
        """The largest factor's groups by the others', and the others' by their own."""
        if not self.n_others:
            return np.zeros((self.sizes[0], 0)), np.zeros((0, 0))
        crossed, *lower = (table(h) for table in self._tables)
        if lower:
            return crossed, lower[0] + lower[0].T
        return crossed, scipy.sparse.csr_array((self.n_others, self.n_others))

    def beside(self, fixed: Block) -> Block:
        """These columns without their constant, and then the indicators."""
        layout = self.layout
        is_large = 4 * fixed.n_rows * (fixed.width + len(self.sizes)) >= dense.COMPILE_FROM
        if isinstance(fixed, CodedBlock):
            own, numbers = fixed.layout, fixed.numbers
            starts = read_only(np.r_[own.starts[:-1], own.starts[-1] + layout.starts])
            layout = Layout(starts, np.r_[own.has_column, layout.has_column])
            codes = np.vstack([fixed.codes[:, fixed.first :][:, : fixed.n_rows], self.codes])
            return CodedBlock(DenseBlock(numbers.values, numbers.centre, 0.0, True), codes, layout)
        if is_large and isinstance(fixed, DenseBlock):
            return CodedBlock(DenseBlock(fixed.values, fixed.centre, 0.0, True), self.codes, layout)
        matrix = scipy.sparse.hstack([fixed.sparse()[:, 1:], layout.indicators(self.codes)], "csr")
        return SparseBlock(matrix, np.r_[fixed.centre, np.zeros(self.n_levels)], 0.0)


@dataclass(frozen=True, eq=False)
class Hessian:
    """[[columns, borderᵀ], [border, A]], where A is the effects' own block:

    A = diag(diagonal) + [[among, crossedᵀ], [crossed, 0]].
    """

    columns: Array
    border: Array  # (levels, columns)
    diagonal: Array
    crossed: Any  # (the largest factor's levels, the others'), dense or sparse
    among: Any  # between the other factors' levels, dense or sparse


class Panel:
    """Rows with their columns and their groups. `batch` has the columns alone."""

    def __init__(self, batch: Batch, crossing: Crossing, loss: ModelLoss, unit: float) -> None:
        self.batch, self.crossing, self.loss, self.unit = batch, crossing, loss, unit
        self.design, self.first_level = crossing.beside(batch.block), batch.block.width
        self.source = MemorySource(replace(batch, block=self.design))
        width, n = self.design.width, self.design.n_rows
        weight = float(n if batch.weight is None else batch.weight.sum())
        unpenalised, origin = Penalty.ridge(0.0, width, 0.0), np.zeros((1, width))
        self.objective = Objective(self.source, loss, unpenalised, weight, origin, unit=unit)

    def with_batch(self, batch: Batch) -> Panel:
        """The same groups, with other columns or offsets."""
        return Panel(batch, self.crossing, self.loss, self.unit)

    @cached_property
    def bulk(self) -> tuple[Array, Array]:
        """Each centred column's median, and the width of its middle 80%, or ∞ if that is 0."""
        rows = spread_rows(self.design.n_rows, _TYPICAL_ROWS)
        values, tail = np.sort(self.batch.block.rows(rows).dense()[:, 1:], axis=0), len(rows) // 10
        width = values[-1 - tail] - values[tail]
        return values[len(rows) // 2], np.where(width > 0, width, np.inf)

    def tiles(self) -> list[slice]:
        return ranges(self.design.n_rows, max(_TILE_ROWS, _ROWS_A_LEVEL * self.design.width))

    def by_row(self, function: Callable[[Batch], Array]) -> Array:
        """A function of tiles of the whole design, whose values are joined."""
        rows = self.source.batch.rows
        return np.concatenate(thread_map(lambda tile: function(rows(tile)), self.tiles()))

    def curvature(self, theta: Array, loss: ModelLoss) -> Array:
        def of_tile(tile: Batch) -> Array:
            return tile.weighted(loss.curvature(tile.linear_predictor(theta), tile.y))[0]

        return self.by_row(of_tile)

    def hessian(self, h: Array) -> Hessian:
        """Where the rows have this curvature."""
        shares = ranges(len(h), -(-len(h) // len(self.source.parts)))
        jobs: list[partial[Any]] = [partial(self._sums, h, rows) for rows in shares]
        jobs.append(partial(self.crossing.cross_sums, h))
        *parts, crossed = thread_map(lambda job: job(), jobs)
        sums, q = total(parts, in_place=True), self.first_level
        return Hessian(sums[1:q, 1:], sums[q:, 1:], sums[q:, 0].copy(), *crossed)

    def _sums(self, h: Array, rows: slice) -> Array:
        """[1, X, indicators]ᵀ·diag(h)·[1, X] over these rows."""
        fixed, h, q = self.batch.block.rows(rows), read_only(h[rows]), self.first_level
        if not self.design.compiled:
            return self.design.rows(rows).transposed_product(fixed.dense().T * h).T
        from ogive.kernels.panels import weighted_sums

        sums = np.zeros((self.design.width, q))
        half = sums[: q * (q <= _NARROW)]
        codes, starts = read_only(self.crossing.codes), self.crossing.layout.starts
        for tile in tall_ranges(len(h), q):
            columns = np.ascontiguousarray(fixed.rows(tile).dense().T)
            weighted_sums(codes, rows.start + tile.start, starts, columns, h[tile], half, sums[q:])
        sums[:q] = half + np.tril(half, -1).T if len(half) else fixed.gram(h)
        return sums
