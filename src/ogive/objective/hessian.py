"""Passes that give the loss's Hessian: exact, from sampled rows, or in part."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import combinations_with_replacement, pairwise
from typing import Any

import numpy as np

from ogive.data.batch import Batch
from ogive.data.blocks.block import TILE_VALUES, Block, ranges, tall_ranges
from ogive.data.blocks.dense import DenseBlock
from ogive.data.threads import total
from ogive.families.loss import ModelLoss
from ogive.families.multinomial import SoftmaxLoss
from ogive.types import Array


class Form(IntEnum):
    """How much of a Hessian for several outputs is kept, from the cheapest to the exact."""

    SHARED = 0  # the mean of the outputs' own blocks, for them all
    SEPARATE = 1  # each output's own block
    COUPLED = 2  # the blocks between outputs too


@dataclass(frozen=True)
class HessianPlan:
    """How to build a Hessian. The default is the exact one."""

    share: float = 1.0  # of the rows
    form: Form = Form.COUPLED
    dtype: Any = np.float64
    basis: Array | None = None  # (width, rank): give the Hessian in these coordinates
    bordered: bool = False  # keep the largest factor's block as the diagonal that it is

    @property
    def is_exact(self) -> bool:
        return self.share == 1 and self.form is Form.COUPLED and self.dtype == np.float64


def hessian(loss: ModelLoss, theta: Array, plan: HessianPlan, batch: Batch) -> Array:
    """A stack of diagonal blocks, as the plan's form says."""
    if len(theta) > 1 and plan.form is Form.COUPLED:
        if not isinstance(loss, SoftmaxLoss):  # targets of one least squares, which do not meet
            shared = hessian(loss, theta, replace(plan, form=Form.SHARED), batch)
            return np.kron(np.eye(len(theta), dtype=plan.dtype), shared)
        return _coupled(loss, theta, plan, batch)[None]
    if len(theta) > 1 and plan.form is Form.SEPARATE and is_narrow(batch.block, len(theta)):
        return _by_pairs(
            batch,
            plan,
            lambda tile: loss.curvature(tile.linear_predictor(theta), tile.y),
            len(theta),
        )
    z = np.zeros((1, batch.block.n_rows)) if loss.is_quadratic else batch.linear_predictor(theta)
    h = batch.weighted(loss.curvature(z, batch.y))
    if len(h) == 1 or plan.form is Form.SHARED:
        return _gram(batch, h[0] if len(h) == 1 else h.mean(axis=0), plan, 0)[None]
    return np.stack([_gram(batch, own, plan, output) for output, own in enumerate(h)])


def is_narrow(block: Block, count: int) -> bool:
    """Whether `_by_pairs` is the quicker way to this many Gram matrices."""
    return isinstance(block, DenseBlock) and block.width <= min(4 * count, 200)


def draw_rows(h: Array, share: float, seed: int) -> tuple[Array, Array]:
    """Draw rows in proportion to their curvature, with the factors that make sums unbiased."""
    # The floor bounds how much a drawn row can be overcounted.
    chance = np.clip(h * (share / h.mean()), share / 4, 1.0)
    rows = np.flatnonzero(
        (np.random.default_rng(seed).random(len(h), np.float32) < chance) & (h > 0)
    )
    return rows, 1 / chance[rows]


def _gram(batch: Batch, h: Array, plan: HessianPlan, seed: int) -> Array:
    rows = None
    if plan.share < 1:
        rows, factor = draw_rows(h, plan.share, seed)
        h = h[rows] * factor
    elif batch.weight is not None and not batch.weight.all():
        h = h[rows := np.flatnonzero(h > 0)]
    if plan.bordered:
        return np.array(batch.block.bordered_gram(h, rows), object)
    if plan.basis is None:
        return batch.block.gram(h, rows, plan.dtype)
    block = batch.block if rows is None else batch.block.rows(rows)
    tiles = (_design(block.rows(r), plan) * np.sqrt(h[r, None]) for r in block.dense_tiles())
    return total(tile.T @ tile for tile in tiles)


def _design(block: Block, plan: HessianPlan) -> Array:
    return block.dense(plan.dtype) if plan.basis is None else block.dense() @ plan.basis


def _by_pairs(batch: Batch, plan: HessianPlan, h_of: Callable[[Batch], Array], count: int) -> Array:
    """Multiply each pair of columns once, and weight that for `count` Gram matrices."""
    width = batch.block.width if plan.basis is None else plan.basis.shape[1]
    first, second = np.triu_indices(width)
    tiles = ranges(batch.block.n_rows, max(TILE_VALUES // 4 // max(len(first), count), 512))
    pairs = np.empty((len(first), -(-batch.block.n_rows // len(tiles))), plan.dtype)

    def of_tile(tile: Batch) -> Array:
        x, start = np.ascontiguousarray(_design(tile.block, plan).T), 0
        own = pairs[:, : x.shape[1]]
        for j in range(width):
            np.multiply(x[j], x[j:], out=own[start : (start := start + width - j)])
        return tile.weighted(h_of(tile)).astype(plan.dtype, copy=False) @ own.T

    blocks = np.empty((count, width, width), plan.dtype)
    sums = total((of_tile(batch.rows(rows).counted()) for rows in tiles), in_place=True)
    blocks[:, first, second] = blocks[:, second, first] = sums
    return blocks


def _coupled(loss: SoftmaxLoss, theta: Array, plan: HessianPlan, batch: Batch) -> Array:
    """diag(p) − ppᵀ is Σ pₖpₗ·(eₖ − eₗ)(eₖ − eₗ)ᵀ over pairs of classes, where nothing cancels."""
    outputs, (one, other) = len(theta), np.triu_indices(len(theta), 1)
    if is_narrow(batch.block, len(one)):
        if plan.share < 1:
            h = batch.weighted(loss.curvature(batch.linear_predictor(theta), batch.y).sum(axis=0))
            rows, factor = draw_rows(h, plan.share, 0)
            batch = batch.rows(rows)
            batch = replace(batch, weight=batch.weighted(factor))

        def h_of(tile: Batch) -> Array:
            p = loss.probabilities(tile.linear_predictor(theta))
            return p[one] * p[other]

        blocks: Any = _by_pairs(batch, plan, h_of, len(one))
    else:
        p = loss.probabilities(batch.linear_predictor(theta))
        blocks = [
            _gram(batch, batch.weighted(p[k] * p[j]), plan, seed)
            for seed, (k, j) in enumerate(zip(one, other, strict=True))
        ]
    width, every = len(blocks[0]), np.arange(outputs)
    whole = np.zeros((outputs, width, outputs, width), blocks[0].dtype)
    whole[one, :, other] = whole[other, :, one] = np.negative(blocks)
    whole[every, :, every] = -whole.sum(axis=2)
    return whole.reshape(outputs * width, -1)


def chosen_hessian(
    loss: ModelLoss, z: Array, outputs: Array, columns: Array, batch: Batch
) -> Array:
    """The exact Hessian of the coefficients θ[outputs, columns], which are in order of output."""
    used, places = np.unique(np.r_[0, columns], return_inverse=True)
    block, ends = batch.block.columns(used[1:] - 1), np.searchsorted(outputs, range(len(z) + 1))
    if len(z) == 1 and block.compiled and np.array_equal(used, columns):
        return block.gram(batch.weighted(loss.curvature(z, batch.y))[0])
    if block.pass_cost < block.n_rows * block.width / 5:
        return _chosen_sparse(loss, z, ends, block.sparse().T[places[1:]].tocsr(), batch)
    own, matrix = np.sqrt(batch.weighted(loss.curvature(z, batch.y))), np.zeros((len(columns),) * 2)
    for rows in tall_ranges(block.n_rows, len(columns)):
        x = block.rows(rows).dense().T[places[1:]]
        parts = [x[a:b] * own[k, rows] for k, (a, b) in enumerate(pairwise(ends))]
        between = np.zeros(matrix.shape)
        if isinstance(loss, SoftmaxLoss):
            root = np.sqrt(batch.rows(rows).weighted(np.ones(x.shape[1])))
            x *= (loss.probabilities(z[:, rows]) * root)[outputs]
            np.matmul(x, x.T, out=between)
        for part, (a, b) in zip(parts, pairwise(ends), strict=True):
            between[a:b, a:b] = -(part @ part.T)
        matrix -= between
    return matrix


def _chosen_sparse(loss: ModelLoss, z: Array, ends: Array, x: Any, batch: Batch) -> Array:
    """x has a sparse row for each coefficient, and output k's run from ends[k] to ends[k + 1]."""
    spans, matrix = [slice(a, b) for a, b in pairwise(ends)], np.empty((x.shape[0],) * 2)
    parts, h = [x[span] for span in spans], loss.curvature(z, batch.y)
    p = loss.probabilities(z) if isinstance(loss, SoftmaxLoss) else h
    for k, j in combinations_with_replacement(range(len(z)), 2):
        weight = batch.weighted(h[k] if k == j else -p[k] * p[j])
        product = (parts[k].multiply(weight).tocsr() @ parts[j].T).toarray()
        matrix[spans[k], spans[j]], matrix[spans[j], spans[k]] = product, product.T
    return matrix


def moments(loss: ModelLoss, theta: Array, batch: Batch) -> Array:
    """The first row and the diagonal of each output's block of the Hessian."""
    if isinstance(loss, SoftmaxLoss) and batch.offset is None and not theta[:, 1:].any():
        # Every row has the same curvature, so one output stands for them all.
        of_weights = _moments(batch, batch.weighted(np.ones((1, batch.block.n_rows))))
        return of_weights * loss.curvature(batch.block.constant * theta[:, :1], None)
    return _moments(batch, batch.weighted(loss.curvature(batch.linear_predictor(theta), batch.y)))


def _moments(batch: Batch, h: Array) -> Array:
    return total(batch.block.rows(rows).moments(h[:, rows]) for rows in batch.block.tiles())
