"""Newton's equation for softmax on sparse rows, in float32 and with the classes side by side.

Its products wait on memory, so halving the bytes halves their time. They only steer: the gradient
is exact, and so each Newton step mends the rounding of the last.
"""

import numpy as np

from ogive.data.batch import Batch
from ogive.data.blocks.sparse import SparseBlock, empty_table, interleaved, separated
from ogive.data.sources.source import MemorySource
from ogive.data.threads import stop_if_abandoned, thread_map, total
from ogive.families.multinomial import SoftmaxLoss
from ogive.objective.objective import Objective, Point
from ogive.solvers import tuning
from ogive.solvers.conjugate_gradients import conjugate_gradients
from ogive.solvers.diagonal import diagonal_share, is_in_range
from ogive.solvers.systems import Steps, System
from ogive.types import Array


def can_interleave(objective: Objective) -> bool:
    source, strengths = objective.source, objective.penalty.diagonal()[1:]
    if not (isinstance(source, MemorySource) and isinstance(source.example, SparseBlock)):
        return False
    return (
        source.example.compiled
        and isinstance(objective.loss, SoftmaxLoss)
        and is_in_range(strengths)
    )


class _Rows:
    """One thread's rows, with their probabilities at θ."""

    def __init__(self, objective: Objective, batch: Batch, ridge: Array) -> None:
        assert isinstance(batch.block, SparseBlock)
        assert isinstance(objective.loss, SoftmaxLoss)
        self.batch, self.block, self.loss, self.ridge = batch, batch.block, objective.loss, ridge
        self.weight = batch.weighted(np.full(self.block.n_rows, objective.scale)).astype(np.float32)
        self.out = empty_table(self.block.width, self.loss.outputs, np.float32)

    def move_to(self, theta: Array) -> None:
        z = self.batch.linear_predictor(theta)
        self.p = interleaved(self.loss.probabilities(z), np.float32)

    def moments(self) -> tuple[Array, Array]:
        h = self.weight[:, None] * self.p * (1 - self.p)
        first, second = (self.block.table_sums(h, square) for square in (False, True))
        first[0] = self.block.constant * h.sum(axis=0, dtype=float)
        return first, second

    def product(self, vector: Array) -> Array:
        from ogive.kernels.interleaved import softmax_hessian_product

        design = *self.block.kernel_arrays, self.block.constant
        softmax_hessian_product(*design, self.p, self.weight, self.ridge, vector, self.out)
        return self.out


class SparseSoftmaxSystem(System):
    """Its preconditioner is that of `CentredDiagonal`."""

    cost, is_exact = tuning.SINGLE_PRODUCT_COST, False

    def __init__(self, objective: Objective) -> None:
        assert isinstance(objective.source, MemorySource)
        self.classes, self.has_intercept = objective.loss.outputs, objective.source.example.constant
        self.share = diagonal_share(objective)
        self.ridge = ridge = objective.penalty.diagonal().astype(np.float32)
        self.parts = [
            _Rows(objective, batch, ridge * (k == 0))
            for k, batch in enumerate(objective.source.parts)
        ]
        self.out = empty_table(len(ridge), self.classes, np.float32)

    def move_to(self, theta: Array, renew: bool, spent: float) -> bool:
        thread_map(lambda part: part.move_to(theta), self.parts)
        if not renew:
            return True
        moments = zip(*thread_map(_Rows.moments, self.parts), strict=True)
        first, spread = (total(own, in_place=True) for own in moments)
        ridge, mass = self.ridge[1:, None], first[0].copy()
        if not (spread[1:] / ridge).max() < tuning.STIFFEST:
            return False
        if self.has_intercept and not is_in_range(mass[: self.classes]):
            return False
        mass[mass == 0] = np.inf  # with no intercept the columns stay uncentred
        self.mean = first / mass
        first *= self.mean
        spread -= first
        np.maximum(spread, 0, out=spread)
        spread[0] = mass
        spread *= self.share
        spread += self.ridge[:, None]
        self.inverse, self.mass = np.reciprocal(spread, out=spread), mass
        return True

    def steps(self, point: Point) -> Steps:
        """`conjugate_gradients`, on tables whose unit is the gradient's norm."""
        self.unit = float(np.linalg.norm(point.gradient)) or 1.0
        gradient = interleaved(point.gradient, np.float32, 1 / self.unit)
        steps = conjugate_gradients(self._product, self._solve, gradient, tuning.MAX_PRODUCTS)
        for step, residual, left, decrement in steps:
            yield step, residual, left, decrement * self.unit**2

    def hidden_gap(self, residual: Array) -> float:
        by_column = np.einsum("jk,jk->j", residual[1:], residual[1:]) / self.ridge[1:]
        by_intercept = np.square(residual[0]) / (tuning.INTERCEPT_FLOOR * self.mass)
        return (float(by_column.sum()) + float(by_intercept.sum())) * self.unit**2

    def direction(self, step: Array) -> Array:
        direction = separated(step, self.classes)
        direction -= direction.mean(axis=0)  # to float64's digits
        direction *= self.unit
        return direction

    def _product(self, vector: Array) -> Array:
        stop_if_abandoned()
        return total(thread_map(lambda part: part.product(vector), self.parts), in_place=True)

    def _solve(self, residual: Array) -> Array:
        from ogive.kernels.interleaved import centred_solve

        centred_solve(self.mean, self.inverse, self.classes, residual, self.out)
        return self.out
