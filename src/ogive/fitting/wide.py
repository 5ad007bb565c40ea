"""With more columns than rows and an L2 penalty, solve in as many dimensions as there are rows.

Write A = X·diag(l2)^(-1/2). The optimum lies in the span of A's rows. If A = L·Qᵀ with Q
orthonormal, the same problem on the n columns of L, with a penalty of 1, has the same margins.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import scipy.linalg

from ogive.data.arrays import LARGEST
from ogive.data.batch import Batch
from ogive.data.block import TILE_VALUES, ranges
from ogive.data.dense import DenseBlock
from ogive.data.source import MemorySource, total
from ogive.data.threads import CORES, thread_map
from ogive.objective.losses import Squared
from ogive.objective.objective import Objective
from ogive.objective.passes import evaluate
from ogive.objective.penalty import Penalty
from ogive.solvers import auto
from ogive.solvers.factor import Cholesky
from ogive.solvers.result import Control, Solution
from ogive.types import Array

_MAX_ROWS = 3000  # beyond this, X·Xᵀ costs more than conjugate gradients do

Expand = Callable[[Array], Array]  # β ↦ β·Qᵀ


def suits(objective: Objective) -> bool:
    source = objective.source
    if not (source.n_rows <= _MAX_ROWS and source.width > 1.5 * source.n_rows):
        return False
    in_memory = isinstance(source, MemorySource) and isinstance(source.example, DenseBlock)
    free = objective.penalty.free[1:]
    return in_memory and (free.all() or not free.any())


def minimise(objective: Objective, control: Control, start: Array | None = None) -> Solution:
    if start is not None and control.max_iter is not None:  # the caller is stepping by hand
        return auto.minimise(objective, control, start)
    assert isinstance(objective.source, MemorySource)
    if objective.source.batch.weight is not None:  # rows without weight are checked too
        objective.evaluate(objective.origin).require_finite()
    batch = objective.source.batch.counted()
    block = batch.block
    assert isinstance(block, DenseBlock)
    if objective.penalty.leaves_columns_free:  # any scale will do, so put the columns on a par
        size = np.abs(block.extremes()).max(axis=0)[1:]
        scale = 1 / np.where(size > 0, size, 1.0)
    else:
        scale = 1 / np.sqrt(objective.penalty.l2[1:])
    for precision in (np.float32, np.float64) if block.compiled else (np.float64,):
        if factorisation := _by_gram(block, scale, precision):
            solution, margins = _solve(objective, batch, *factorisation, scale, control)
            # The solution is the exact one for margins that are off by this much.
            actual = replace(objective, source=MemorySource(batch)).margins(solution.theta)
            if np.abs(actual - margins).max() <= max(control.tol, 1e-10) / 2:
                return solution
    return _solve(objective, batch, *_by_qr(block, scale), scale, control)[0]


def _solve(
    objective: Objective,
    batch: Batch,
    factor: Array,
    expand: Expand,
    scale: Array,
    control: Control,
) -> tuple[Solution, Array]:
    """Also returns the margins that the small problem gave."""
    width, constant = factor.shape[1] + 1, batch.block.constant
    small = replace(batch, block=DenseBlock(factor, np.zeros(width - 1), constant))
    penalty = Penalty.ridge(float(not objective.penalty.leaves_columns_free), width, constant)
    reduced = replace(
        objective, source=MemorySource(small), penalty=penalty, origin=objective.origin[:, :width]
    )
    solution = auto.minimise(reduced, control)
    margins = small.margins(solution.theta)
    solution.theta = np.hstack([solution.theta[:, :1], expand(solution.theta[:, 1:]) * scale])
    return solution, margins


def _by_gram(block: DenseBlock, scale: Array, precision: Any) -> tuple[Array, Expand] | None:
    """L from the Cholesky factor of A·Aᵀ. A few large columns can drown the rest there."""
    n, largest = block.n_rows, scale.max()
    shares = None if np.ptp(scale) == 0 else (scale / largest).astype(precision)

    def gram(part: slice) -> Array:
        values, centre = block.values[:, part], block.centre[part]
        tile = DenseBlock(values, centre, 0.0, block.compiled).dense(precision)
        if shares is not None:
            tile[:, 1:] *= shares[part]
        return tile @ tile.T

    tiles = ranges(len(scale), max(TILE_VALUES // n, 4 * n))
    groups = [tiles[part] for part in ranges(len(tiles), -(-len(tiles) // CORES))]
    kernel = total(thread_map(lambda group: total(map(gram, group)), groups))
    cholesky = Cholesky(kernel.astype(float) * largest**2, overwrite=True)
    if not cholesky.is_sound:
        return None
    lower = np.tril(cholesky.lower)

    def expand(beta: Array) -> Array:
        dual = scipy.linalg.solve_triangular(lower, beta.T, lower=True, trans="T").T  # Q = Aᵀ·L⁻ᵀ
        # Xᵀ·dual is minus the gradient at zero of a squared loss whose targets are `dual`.
        source = MemorySource(Batch(block, dual))
        zero = np.zeros((len(dual), block.width))
        return (
            -source.sum(partial(evaluate, Squared(len(dual)), zero, None)).gradient[:, 1:] * scale
        )

    return lower, expand


def _by_qr(block: DenseBlock, scale: Array) -> tuple[Array, Expand]:
    """Householder QR keeps every column's digits if it meets the largest columns first."""
    scaled = (block.values - block.centre) * scale
    if not np.abs(scaled).max() <= LARGEST:
        raise FloatingPointError("X is not finite")
    order = np.argsort(-np.abs(scaled).max(axis=0), kind="stable")
    q, r, pivots = scipy.linalg.qr(scaled.T[order], mode="economic", pivoting=True)
    # What is left of a repeated row is rounding error, which no coefficient should fit.
    left = np.sqrt(np.square(q).T @ np.square(scaled).sum(axis=0)[order])
    kept = np.abs(r.diagonal()) > 1e-14 * left
    return r[kept].T[np.argsort(pivots)], lambda beta: (beta @ q.T[kept])[:, np.argsort(order)]
