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
_FILLED = 4  # values for each row, up to which a dense table of two factors is the quicker


class _CrossTable:
    """Adds up a value for each row, by the groups of two factors. The pattern is found once."""

    def __init__(self, first: Array, second: Array, shape: tuple[int, int], is_dense: bool) -> None:
        self.index, self.shape = first.astype(np.intp) * shape[1] + second, shape
        self.is_dense = is_dense
        if not is_dense:
            cells, self.index = distinct(self.index)
            kind = np.int32 if len(cells) < 2**31 else np.int64  # products wait on memory
            self.bounds = cells.searchsorted(np.arange(shape[0] + 1) * shape[1]).astype(kind)
            self.columns = (cells % shape[1]).astype(kind)

    def __call__(self, values: Array) -> Any:
        if self.is_dense:
            return np.bincount(self.index, values, math.prod(self.shape)).reshape(self.shape)
        sums = np.bincount(self.index, values, len(self.columns))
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
    def _tables(self) -> dict[tuple[int, int], _CrossTable]:
        codes, sizes = self.codes, self.sizes
        is_dense = self.n_others * self.n_levels <= _FILLED * codes.shape[1]
        return {
            (j, i): _CrossTable(codes[j], codes[i], (sizes[j], sizes[i]), is_dense)
            for i, j in combinations(range(len(sizes)), 2)
        }

    def cross_sums(self, h: Array) -> tuple[Any, Any]:
        """The largest factor's groups by the others', and the others' by their own."""
        last, shape = len(self.sizes) - 1, (self.n_others, self.n_others)
        among = scipy.sparse.csr_array(shape)
        if not last:
            return np.zeros((self.sizes[0], 0)), among
        sums = {pair: table(h) for pair, table in self._tables.items()}
        for i, j in combinations(range(last), 2):
            own = scipy.sparse.coo_array(sums[j, i])
            places = own.row + self.starts[j], own.col + self.starts[i]
            lower = scipy.sparse.csr_array((own.data, places), shape)
            among = among + lower + lower.T
        crossed = [sums[last, i] for i in range(last)]
        if last == 1:
            return crossed[0], among
        is_dense = isinstance(crossed[0], np.ndarray)
        return np.hstack(crossed) if is_dense else scipy.sparse.hstack(crossed, "csr"), among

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
