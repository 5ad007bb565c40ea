"""With more columns than rows and an L2 penalty, solve in as many dimensions as there are rows.

Write A = X·diag(l2)^(-1/2). The optimum lies in the span of A's rows. If A = L·Qᵀ with Q
orthonormal, the same problem on the n columns of L, with a penalty of 1, has the same predictions.
A few columns that have no penalty are kept as they are, beside L.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import scipy.linalg

from ogive.data.arrays import LARGEST
from ogive.data.batch import Batch
from ogive.data.blocks.block import TILE_VALUES, Block, ranges
from ogive.data.blocks.coded import CodedBlock
from ogive.data.blocks.dense import DenseBlock
from ogive.data.sources.source import MemorySource
from ogive.data.threads import CORES, thread_map, total
from ogive.families.gaussian import SquaredLoss
from ogive.families.loss import ModelLoss
from ogive.objective.objective import Objective
from ogive.objective.passes import evaluate
from ogive.penalties.penalty import Penalty
from ogive.solvers import tuning
from ogive.solvers.factorisation import Cholesky
from ogive.solvers.result import Control, Solution, Solver, joined
from ogive.solvers.stopping import StoppingRule
from ogive.types import Array

Expand = Callable[[Array], Array]  # β ↦ β·Qᵀ


def needs_filling(block: Block) -> bool:
    return block.is_sparse or isinstance(block, CodedBlock)


def is_nearly_dense(block: Block) -> bool:
    """Whether filling it in at most doubles it."""
    if isinstance(block, CodedBlock):
        return 2 * block.numbers.width >= block.width
    return isinstance(block, DenseBlock)


class WideSolver(Solver):
    def __init__(self, choose: Callable[..., Solver]) -> None:
        """`choose` gives the solver for the small problem."""
        self.choose = choose
        self.reduction: _Reduction | None = None

    def solve(self, objective: Objective, control: Control, start: Array | None = None) -> Solution:
        if start is not None and control.max_iter is not None:  # the caller is stepping by hand
            return self.choose(objective, direct=True).solve(objective, control, start)
        if self.reduction is None:
            self.batch, self.scale = _prepare(objective)
            self.factorisations = _factorisations(self.batch.block, self.scale, objective.loss)
        while True:
            if self.reduction is None:
                self.reduction = _Reduction(self.batch, self.scale, *next(self.factorisations))
            solution, is_accurate = self.reduction.solve(objective, control, self.choose)
            if is_accurate:
                return replace(solution, method=joined("dual", solution.method))
            self.reduction = None


def _prepare(objective: Objective) -> tuple[Batch, Array]:
    """The rows that count as a dense block, and the scale of A's columns: 0 keeps one aside."""
    assert isinstance(objective.source, MemorySource)
    if objective.source.batch.weight is not None:  # rows without weight are checked too
        objective.evaluate(objective.origin).require_finite()
    batch = objective.source.batch.counted()
    if needs_filling(batch.block):
        values = batch.block.dense()[:, 1:]
        batch = replace(
            batch, block=DenseBlock(values, np.zeros(values.shape[1]), batch.block.constant)
        )
    if not (free := objective.penalty.free[1:]).all():
        return batch, np.where(free, 0.0, 1 / np.sqrt(objective.penalty.diagonal()[1:]))
    if objective.loss.is_quadratic:  # of the many exact fits, users expect the shortest
        return batch, np.ones(batch.block.width - 1)
    size = np.abs(batch.block.extremes()).max(axis=0)[1:]  # any will do, so put columns on a par
    return batch, 1 / np.where(size > 0, size, 1.0)


def _factorisations(
    block: Any, scale: Array, loss: ModelLoss
) -> Iterator[tuple[Array, Expand, bool]]:
    """From the quickest to the one that is always exact, which the flag marks."""
    single = block.compiled and not loss.is_quadratic  # a line may fit to many more digits
    for precision in (np.float32, np.float64) if single else (np.float64,):
        if factorisation := _by_gram(block, scale, precision):
            yield *factorisation, False
    if factorisation := _beside_large_columns(block, scale):
        yield *factorisation, False
    yield *_by_qr(block, scale), True


class _Reduction:
    def __init__(
        self, batch: Batch, scale: Array, factor: Array, expand: Expand, exact: bool
    ) -> None:
        self.whole, self.scale, self.expand, self.exact = MemorySource(batch), scale, expand, exact
        self.rank, self.aside = factor.shape[1], np.flatnonzero(scale == 0)
        if len(self.aside):
            factor = np.hstack([factor, batch.block.columns(self.aside).dense()[:, 1:]])
        block = DenseBlock(factor, np.zeros(factor.shape[1]), batch.block.constant)
        self.small = MemorySource(replace(batch, block=block))
        self.solver: Solver | None = None

    def solve(
        self, objective: Objective, control: Control, choose: Callable[..., Solver]
    ) -> tuple[Solution, bool]:
        """The exact solution for an X that is a little off, and whether that is harmless."""
        width, some = self.small.width, self.scale.argmax()
        strength = objective.penalty.diagonal()[1 + some] * self.scale[some] ** 2
        strength = np.where(np.arange(width - 1) < self.rank, strength, 0.0)
        penalty = Penalty.ridge(strength, width, self.small.example.constant)
        reduced = replace(
            objective, source=self.small, penalty=penalty, origin=objective.origin[:, :width]
        )
        self.solver = self.solver or choose(reduced)
        solution = self.solver.solve(reduced, control)
        theta = solution.theta.astype(float)
        coefficients = self.expand(theta[:, 1 : 1 + self.rank]) * self.scale
        coefficients[:, self.aside] = theta[:, 1 + self.rank :]
        solution.theta = np.hstack([theta[:, :1], coefficients])
        if self.exact:
            return solution, True
        actual = replace(objective, source=self.whole).linear_predictor(solution.theta)
        error, rule = actual - reduced.linear_predictor(theta), StoppingRule(objective, control.tol)
        # A nearly perfect fit has a tiny objective, which a tiny error can still add much to.
        h = self.whole.batch.weighted(objective.loss.curvature(actual, self.whole.batch.y))
        value = solution.history[-1] * objective.total_weight
        is_near = rule.objective_is_near(value, np.sqrt(np.vdot(h * error, error)))
        return solution, is_near and np.abs(error).max() <= rule.tol / 2 * objective.unit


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

    tiles = ranges(len(scale), max(TILE_VALUES // n, min(tuning.TILE_SHAPE * n, tuning.TILE_WIDTH)))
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
        found = source.sum(partial(evaluate, SquaredLoss(len(dual)), zero, None))
        return -found.gradient[:, 1:] * scale

    return lower, expand


def _beside_large_columns(block: DenseBlock, scale: Array) -> tuple[Array, Expand] | None:
    """Keep the columns that drown the rest as they are, and reduce only the rest."""
    n, sizes = block.n_rows, np.abs(block.extremes()).max(axis=0)[1:] * scale
    place = -(n // tuning.FEW_LARGE + 1)
    large = np.flatnonzero(sizes > tuning.DROWNS * np.partition(sizes, place)[place])
    rest = scale.copy()
    rest[large] = 0
    if not len(large) or not (reduced := _by_gram(block, rest, np.float64)):
        return None

    def expand(beta: Array) -> Array:
        whole = reduced[1](beta[:, :n])
        whole[:, large] = beta[:, n:]
        return whole

    return np.hstack([reduced[0], block.columns(large).dense()[:, 1:] * scale[large]]), expand


def _by_qr(block: DenseBlock, scale: Array) -> tuple[Array, Expand]:
    """Householder QR keeps every column's digits if it meets the largest columns first."""
    scaled = (block.values - block.centre) * scale
    if not np.abs(scaled).max() <= LARGEST:
        raise FloatingPointError("X is not finite")
    order = np.argsort(-np.abs(scaled).max(axis=0), kind="stable")
    q, r, pivots = scipy.linalg.qr(scaled.T[order], mode="economic", pivoting=True)
    # What is left of a repeated row is rounding error, which no coefficient should fit.
    left = np.sqrt(np.square(q).T @ np.square(scaled).sum(axis=0)[order])
    kept = np.abs(r.diagonal()) > tuning.ROUNDING * left
    return r[kept].T[np.argsort(pivots)], lambda beta: (beta @ q.T[kept])[:, np.argsort(order)]
