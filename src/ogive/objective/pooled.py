"""The pass that sums up softmax's curvature as linear discriminant analysis sums up classes.

Class k's block of the Hessian is Σᵢ hᵢₖ·xᵢxᵢᵀ, with h = p(1 − p). Seen as a distribution over the
rows, it has a mass, a mean and a covariance. The first two are kept for each class, and the
covariances are pooled, so that one Gram matrix serves any number of classes.
"""

from dataclasses import dataclass, replace

import numpy as np

from ogive.data.batch import Batch
from ogive.data.blocks.block import Block
from ogive.data.blocks.single import in_single
from ogive.data.threads import total
from ogive.families.loss import ModelLoss
from ogive.objective.hessian import draw_rows
from ogive.types import Array

_COPY_OUTPUTS = 16  # with fewer, a tile in float32 costs more than it saves over our kernels


@dataclass
class PooledMoments:
    sums: Array  # Σᵢ hᵢₖ·[1, xᵢ], with the 1 even where the model has no intercept
    scatter: Array  # Σᵢₖ hᵢₖ·(xᵢ − mₖ)(xᵢ − mₖ)ᵀ about the classes' means, in float32
    noise: float  # the variance that sampling gives the scatter of two independent unit columns

    def __add__(self, other: PooledMoments) -> PooledMoments:
        scatter, noise = self.scatter + other.scatter, self.noise + other.noise
        return PooledMoments(self.sums + other.sums, scatter, noise)


def pooled_moments(loss: ModelLoss, theta: Array, share: float, batch: Batch) -> PooledMoments:
    """The scatter comes from this share of the rows, drawn in proportion to their curvature."""
    # At the origin every row has the same curvature, so one output stands for them all.
    is_flat = batch.offset is None and not theta[:, 1:].any()
    is_few = batch.block.compiled and (is_flat or len(theta) < _COPY_OUTPUTS)
    batch, drawn = batch if is_few else replace(batch, block=in_single(batch.block)), []

    def of_tile(rows: slice) -> Array:
        tile = batch.rows(rows).resident()
        z = None if is_flat else tile.shifted(tile.product(theta))
        h = tile.weighted(np.ones((1, tile.block.n_rows)) if z is None else loss.curvature(z, None))
        by_row = np.asarray(h.sum(axis=0), float)
        chosen, factor = draw_rows(by_row, share, rows.start)
        drawn.append((by_row[chosen] * factor, factor, chosen + rows.start))
        sample = _sums(tile.block.rows(chosen), h[:, chosen] * factor)
        return np.array([_sums(tile.block, h), sample])

    sums, sample = total(map(of_tile, batch.block.tiles(len(theta))), in_place=True)
    weights, factors, rows = map(np.concatenate, zip(*drawn, strict=True))
    scatter = np.asarray(batch.block.gram(weights, rows, np.float32), np.float32)[1:, 1:]
    # The sample's own means are taken off, or else its scatter could be indefinite.
    roots = sample[:, 1:] / np.sqrt(np.where(sample[:, :1] > 0, sample[:, :1], 1.0))
    roots = roots.astype(np.float32)
    scatter -= np.dot(roots.T, roots)
    noise = float(np.square(weights) @ (1 - 1 / factors))
    if not is_flat:
        return PooledMoments(sums, scatter, noise)
    h = loss.curvature(theta[:, :1], None)
    return PooledMoments(h * sums, float(h.sum()) * scatter, h.sum() ** 2 * noise)


def _sums(block: Block, h: Array) -> Array:
    sums = block.transposed_product(h)
    sums[:, 0] = np.asarray(h.sum(axis=1))
    return sums
