"""The likelihood of slopes and cuts together. θ is the design's coefficients, and then the cuts."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse

from ogive.data.batch import Batch
from ogive.data.blocks.block import Block, ranges
from ogive.data.blocks.dense import DenseBlock
from ogive.data.threads import total
from ogive.families.binomial import Binomial
from ogive.families.ordinal import OrdinalLoss
from ogive.inference.nuisance.objective import NuisanceObjective, Ranking
from ogive.inference.ordinal.hessian import BorderedTridiagonal, CutCurvature
from ogive.objective.objective import Objective, Point
from ogive.objective.passes import Evaluation
from ogive.penalties.penalty import Penalty
from ogive.types import Array

_TILE_ROWS = 16_000  # which keeps a tile's vectors in the cache, and NumPy's calls few
_FEW_LEVELS = 8  # with more, sums by level are quicker as a sparse product
# A sample has this many rows for each parameter, and is worth fitting if it is this small a share.
_SAMPLE_ROWS, _SAMPLE_SHARE = 600, 1 / 5
# Where an outlier leaves a wide gap between two levels, their cut lies on a plateau. It is left
# once the rows pull on it by less than the first, and is given at least the second as curvature.
_LOOSE, _LEAST_BEND = 1e-9, 1e-12


@dataclass(frozen=True)
class OrdinalObjective(NuisanceObjective):
    binary: Binomial = field(kw_only=True)

    @classmethod
    def of(cls, plain: Objective) -> OrdinalObjective:
        """`plain` has the design, and a loss whose cuts suit the origin."""
        loss = plain.loss
        assert isinstance(loss, OrdinalLoss)
        origin = np.concatenate([plain.origin, loss.cuts[None]], axis=1)
        changes: dict[str, Any] = {"origin": origin, "penalty": Penalty.ridge(0.0, origin.size, 1)}
        return cls(**(vars(plain) | changes), binary=loss.binary)

    def split(self, theta: Array) -> tuple[OrdinalLoss, Array]:
        """The loss at θ's cuts, and the design's coefficients."""
        width = self.source.width
        return OrdinalLoss(self.binary, theta[0, width:]), theta[:, :width]

    def evaluate(self, theta: Array, step: Array | None = None, single: bool = False) -> Point:
        (loss, own), width = self.split(theta), self.source.width
        if not (np.diff(loss.cuts) > 0).all():  # the line search then takes a shorter step
            return Point(theta, np.inf, np.full(theta.shape, np.nan))
        vectors = own if step is None else np.concatenate([own, step[:, :width]])
        found = self.source.sum(partial(_evaluate, loss, vectors))
        slopes, (from_below, from_above) = (
            found.gradient[:width],
            found.gradient[width:].reshape(2, -1),
        )
        gradient = np.concatenate([slopes, from_below + from_above])[None]
        point = Point(theta, self.scale * found.loss, self.scale * gradient)
        if step is not None:
            is_held = self.scale * (from_above - from_below) > _LOOSE * self._typical_weight
            of_cuts = np.abs(step[0, width:]).max(initial=0, where=is_held)
            point.movement = found.movement + of_cuts
            point.largest_change = found.largest_change + of_cuts
        return point

    def curvature(self, theta: Array, basis: Array | None) -> CutCurvature:
        found = self.source.sum(partial(_hessian, *self.split(theta), basis)) * self.scale
        least = _LEAST_BEND * self._typical_weight
        found.bends[np.abs(found.bends) < least] = least
        return found.eliminated()

    @property
    def _typical_weight(self) -> float:
        return self.total_weight / self.source.n_rows

    def reach(self, theta: Array) -> float:
        own = self.split(theta)[1]
        return float(np.ptp(self.source.sum(partial(_extremes, own))))

    def ranking(self) -> Ranking:
        """Each cut is a contest, which the level above it wins and the level below it loses."""
        designs, codes = zip(*self.source.sum(_design_and_levels), strict=True)
        y = np.concatenate(codes).astype(np.intp)
        design = scipy.sparse.csr_array(scipy.sparse.vstack(designs, "csr"))[:, 1:]
        return Ranking(design, y - 1, np.where(y < y.max(), y, -1))

    def sample(self) -> OrdinalObjective | None:
        if (size := _SAMPLE_ROWS * self.origin.size) > _SAMPLE_SHARE * self.source.n_rows:
            return None
        batch, levels = self.source.sample(size), self.origin.size - self.source.width + 1
        if not np.bincount(np.asarray(batch.y), batch.weight, levels).all():
            return None
        sample = self.on_sample(batch)
        assert isinstance(sample, OrdinalObjective)
        return sample


def _tiles(batch: Batch, levels: int) -> Iterator[Batch]:
    """Each has more rows than there are levels, so that its sums by level cost little."""
    if not batch.block.compiled:
        return iter([batch])
    most = max(_TILE_ROWS, 2 * levels, batch.block.width)
    return map(batch.rows, ranges(batch.block.n_rows, most))


def _by_cut(y: Array, upper: Array, lower: Array, levels: int) -> tuple[Array, Array]:
    """For each cut, the sum of `upper` over the level below it, and of `lower` over that above."""
    return np.bincount(y, upper, levels)[:-1], np.bincount(y, lower, levels)[1:]


def _evaluate(loss: OrdinalLoss, vectors: Array, batch: Batch) -> Evaluation:
    """`vectors` has the design's coefficients, and then any step that led to them.

    The gradient has the design's part, and then the two parts of the cuts'.
    """
    levels = len(loss.cuts) + 1

    def of_tile(tile: Batch) -> Evaluation:
        products, y = tile.product(vectors), np.asarray(tile.y, np.intp)
        z = tile.shifted(products[:1])[0]
        losses, upper, lower = map(tile.weighted, loss.interval(z, y)[:3])
        by_design = -tile.block.transposed_product((upper + lower)[None])[0]
        gradient = np.concatenate([by_design, *_by_cut(y, upper, lower, levels)])
        if len(vectors) == 1:
            return Evaluation(float(losses.sum()), gradient)
        moves = (own.max() for own in loss.movement(z, products[1]))
        return Evaluation(float(losses.sum()), gradient, *moves)

    return total(map(of_tile, _tiles(batch, levels)))


def _hessian(
    loss: OrdinalLoss, theta: Array, basis: Array | None, batch: Batch
) -> BorderedTridiagonal:
    levels = len(loss.cuts) + 1

    def of_tile(tile: Batch) -> BorderedTridiagonal:
        y = np.asarray(tile.y, np.intp)
        upper, lower, tie = map(
            tile.weighted, loss.interval(tile.linear_predictor(theta)[0], y)[3:]
        )
        block = tile.block if basis is None else rotated(tile.block, basis)
        head = block.gram(np.maximum(upper + lower, 0.0))[1:, 1:]
        border = -_rows_by_cut(block, y, upper, lower, levels)[:, 1:]
        ties = np.bincount(y, tie, levels)[1:-1]
        return BorderedTridiagonal(head, border, np.add(*_by_cut(y, upper, lower, levels)), ties)

    if basis is None:
        return total(map(of_tile, _tiles(batch, levels)))
    return total(of_tile(batch.rows(rows)) for rows in batch.block.dense_tiles())


def rotated(block: Block, basis: Array) -> Block:
    return DenseBlock(block.dense() @ basis, np.zeros(basis.shape[1]), 1.0, False)


def _rows_by_cut(block: Block, y: Array, upper: Array, lower: Array, levels: int) -> Array:
    """`_by_cut`, added up, of the design's rows times these factors."""
    n = len(y)
    if levels <= _FEW_LEVELS:
        factors, places = np.zeros((levels + 1, n)), y * n + np.arange(n)
        factors.ravel()[places] = lower
        factors.ravel()[places + n] = upper
        return block.transposed_product(factors[1:-1])
    entries = np.column_stack([lower, upper]).ravel(), np.column_stack([y, y + 1]).ravel()
    spread = scipy.sparse.csc_array((*entries, 2 * np.arange(n + 1)), (levels + 1, n))
    if isinstance(block, DenseBlock):
        return (spread @ block.dense())[1:-1]
    return (spread @ block.sparse()).toarray()[1:-1]


def _extremes(theta: Array, batch: Batch) -> list[float]:
    z = batch.linear_predictor(theta)
    return [z.min(), z.max()]


def _design_and_levels(batch: Batch) -> list[tuple[Any, Array]]:
    if batch.weight is not None and not batch.weight.any():
        return []
    batch = batch.counted()
    return [(batch.block.sparse(), np.asarray(batch.y))]


def scores(loss: OrdinalLoss, theta: Array, directions: Array, tile: Batch) -> Array:
    """(rows, directions): the derivative of each row's weighted loss along columns like θ."""
    x, y, width = tile.block.dense(), np.asarray(tile.y, np.intp), theta.shape[1]
    upper, lower = map(tile.weighted, loss.interval(tile.shifted(theta @ x.T)[0], y)[1:3])
    # The outermost levels have no cut beyond them, and a derivative of zero there.
    above, below = (directions[width:].take(k, 0, mode="clip") for k in (y, y - 1))
    along = x @ directions[:width]
    return upper[:, None] * (above - along) + lower[:, None] * (below - along)
