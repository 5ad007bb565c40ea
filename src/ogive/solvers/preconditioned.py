"""L-BFGS on a preconditioner that costs about a pass, where a Hessian would cost many.

Nothing cheap says beforehand how many steps that will take, but the first few do. So a fit starts
here, and gives way to a dearer method once the steps that seem to lie ahead would cost more.
"""

import math
from abc import abstractmethod
from dataclasses import replace
from functools import partial

import numpy as np

from ogive.data.blocks.dense import DenseBlock
from ogive.families.logit import LogitLoss
from ogive.objective.hessian import Form
from ogive.objective.objective import Objective, Point
from ogive.solvers import tuning
from ogive.solvers.costs import hessian_passes
from ogive.solvers.curvature import can_factor
from ogive.solvers.descent import DescentMethod, DescentSolver
from ogive.solvers.diagonal import CentredDiagonal, suits_single
from ogive.solvers.memory import Memory
from ogive.solvers.newton_cg import NewtonCG
from ogive.solvers.preconditioners import PooledInverse, pooling_passes
from ogive.solvers.quasi_newton import QuasiNewton, first_plan
from ogive.solvers.result import Control, Solution, Solver, Status, joined
from ogive.solvers.stopping import StoppingRule, hidden_gap
from ogive.types import Array

type Successor = type[DescentMethod] | None


class PreconditionedBFGS(DescentMethod):
    """A subclass gives the preconditioner, the successor, and that one's `price` in steps."""

    takes_many_steps = True
    inverse: CentredDiagonal | PooledInverse | None = None
    price: float
    trial_steps: float  # before the rate is judged

    def __init__(self, objective: Objective, tol: float, keep: bool = False) -> None:
        super().__init__(objective, tol, keep)
        self.is_stuck = False
        self._forget(tuning.SHORT_MEMORY)

    def _forget(self, pairs: int) -> None:
        self.memory = Memory(pairs, conjugates=True)
        self.decrements: list[float] = []

    @abstractmethod
    def _solve(self, point: Point) -> Array | None:
        """The direction, or None if the preconditioner is of no use."""

    @abstractmethod
    def _successor(self) -> DescentMethod | None: ...

    def direction(self, point: Point) -> Array | DescentMethod | None:
        if self.is_stuck or (direction := self._solve(point)) is None:
            return self._successor()
        decrement = self.objective.decrement(point, direction)
        if not 0 < decrement < math.inf:
            return direction
        if self._would_crawl(decrement, abs(point.value)):
            return self._successor()
        # From the origin, curvature grows many times over, and a full step would saturate rows.
        return direction * min(1.0, tuning.BOLDEST * abs(point.value) / decrement)

    def _would_crawl(self, decrement: float, value: float) -> bool:
        """If δ shrinks by r at each step, the condition number is about 1 / (1 − r)².

        The stopping rule divides by 1 − r once, so `hessian_error` is the other half.
        """
        self.decrements.append(decrement)
        recent = self.decrements[-1 - tuning.JUDGED_STEPS :]
        steps = len(recent) - 1
        fall = max(math.log(recent[0] / decrement) / max(steps, 1), tuning.SLOWEST_FALL)
        self.hessian_error = max(-1 / math.expm1(-fall / 2), tuning.LEAST_ERROR)
        ahead = math.log(decrement / (tuning.LAST_DECREMENT * value or decrement)) / fall
        return len(self.decrements) > self.trial_steps and ahead > self.price

    def observe(self, before: Point, after: Point, fraction: float) -> None:
        self.memory.learn(after.theta - before.theta, after.gradient - before.gradient)

    def certifies(self, point: Point, rule: StoppingRule) -> bool:
        return rule.allows_hidden(self.hidden_gap(point), point.value)

    def hidden_gap(self, point: Point) -> float:
        assert self.inverse is not None
        return hidden_gap(point.gradient, self.inverse.least_curvature)

    def try_harder(self) -> bool:
        self.is_stuck = True
        return True


def may_be_single(objective: Objective) -> bool:
    """Only for classes: a line's residuals may be far below the rounding error of its z."""
    block, loss = objective.source.example, objective.loss
    if loss.sums_to_zero:
        return isinstance(block, DenseBlock)
    return block.gains_in_single and isinstance(loss, LogitLoss)


class DiagonalBFGS(PreconditionedBFGS):
    """On the Hessian's diagonal at the start. That is nearly the whole Hessian for independent
    columns or a strong penalty, and a few large eigenvalues cost only a step or two each."""

    name = ""  # until it has taken a step
    inverse: CentredDiagonal | None

    def __init__(
        self, successor: Successor, price: float, objective: Objective, tol: float, keep: bool
    ) -> None:
        super().__init__(objective, tol, keep)
        self.successor, self.price, self.start = successor, price, objective.origin
        self.trial_steps = max(tuning.LEAST_TRIAL, tuning.TRIAL_SHARE * price)
        self.is_sparse = objective.source.example.is_sparse
        self._forget(tuning.SPARSE_MEMORY if self.is_sparse else tuning.MEMORY)

    def first_point(self, theta: Array) -> Point:
        objective, block = self.objective, self.objective.source.example
        if self.is_sparse or not block.threaded:
            return objective.evaluate(theta)
        if len(theta) > 1:
            moments = objective.hessian_moments(theta)
            self.is_single = may_be_single(objective) and suits_single(objective, moments)
            point = super().first_point(theta)
        else:
            point, moments = objective.evaluate_with_moments(theta, may_be_single(objective))
            self.is_single = may_be_single(objective) and suits_single(objective, moments)
            if point.is_single and not self.is_single:
                point, moments = objective.evaluate_with_moments(theta, False)
        if np.isfinite(moments).all():
            self.inverse, self.start = CentredDiagonal(objective, theta, moments), theta
        return point

    def _solve(self, point: Point) -> Array:
        if self.inverse is None or not (self.decrements or point.theta is self.start):
            self.inverse, self.start = CentredDiagonal(self.objective, point.theta), point.theta
        scale = self.memory.scale(self.inverse, len(point.theta))
        scale = min(scale, 1.0) if self.is_sparse else tuning.STRETCH * scale
        return self.memory.direction(point.gradient, self.inverse, scale if self.decrements else 1)

    def _would_crawl(self, decrement: float, value: float) -> bool:
        """A first step that promises more than there is to gain shows large eigenvalues. The early
        steps mend those, and so are quicker than the ones to come."""
        if not self.decrements and value:
            promise = decrement / value / (1 + self.objective.loss.is_quadratic)
            if self.price <= tuning.CORRELATED_STEPS * min(promise / tuning.BOLDEST, 1) ** 2:
                return True
            self.price /= tuning.SLOWING if promise > tuning.BOLDEST else 1
        self.name = "diagonal-bfgs"
        return super()._would_crawl(decrement, value)

    def _successor(self) -> DescentMethod | None:
        if self.successor is None:
            return None
        successor = self.successor(self.objective, self.tol, self.keep)
        if isinstance(successor, NewtonCG) and self.is_sparse and not self.decrements:
            assert self.inverse is not None
            successor.take_diagonal(self.inverse)
        return successor


class DiagonalFirst(Solver):
    """`DiagonalBFGS` before a solver that is no descent, and so starts afresh."""

    def __init__(self, successor: Solver, price: float) -> None:
        self.successor, self.price = successor, price

    def solve(self, objective: Objective, control: Control, start: Array | None = None) -> Solution:
        trial = DescentSolver(partial(DiagonalBFGS, None, self.price))
        first = trial.solve(objective, control, start)
        is_cut_short = first.status is Status.OUT_OF_ITERATIONS and start is None
        if not (first.status is Status.STALLED or is_cut_short):
            return first
        second = self.successor.solve(objective, control, start)
        return replace(second, method=joined(first.method, second.method))


class PooledBFGS(PreconditionedBFGS):
    """For several classes, on a `PooledInverse` that is renewed as the curvature moves."""

    name, trial_steps = "pooled-bfgs", tuning.POOLED_TRIAL
    inverse: PooledInverse | None

    def __init__(self, objective: Objective, tol: float, keep: bool = False) -> None:
        super().__init__(objective, tol, keep)
        self.is_single, self.overshoots = isinstance(objective.source.example, DenseBlock), False
        self.anchor = math.inf  # the objective where the inverse was taken
        self.patience = tuning.RENEWAL_SHARE * (
            pooling_passes(objective) - tuning.SINGLE_SPEED
        )  # steps between renewals
        self.plan = first_plan(objective)  # for the successor
        first = hessian_passes(objective, self.plan) if can_factor(objective) else math.inf
        self.is_too_wide = first >= tuning.CG_PASSES
        self.price = tuning.RESTART + 2 * min(first, tuning.CG_PASSES)
        if self.plan.form is Form.SHARED:
            self.price = math.inf
            if objective.origin.size * objective.source.width <= tuning.MAX_COUPLED**2:
                self.plan = replace(self.plan, form=Form.SEPARATE)
                self.price = tuning.RESTART + tuning.SEPARATE_HESSIANS * hessian_passes(
                    objective, self.plan
                )

    def _solve(self, point: Point) -> Array | None:
        has_moved = self.anchor - point.value > tuning.RENEWAL * point.value
        if self.inverse is None or (has_moved and len(self.decrements) >= self.patience):
            self.inverse, self.anchor = PooledInverse(self.objective, point.theta), point.value
            self._forget(tuning.SHORT_MEMORY)
            self.overshoots = False
        if not self.inverse.is_sound:
            return None
        scale = (
            min(self.memory.scale(self.inverse, len(point.theta)), 1.0) if self.overshoots else 1.0
        )
        return self.memory.direction(point.gradient, self.inverse, scale)

    def _successor(self) -> DescentMethod:
        if self.is_too_wide:
            return NewtonCG(self.objective, self.tol, self.keep)
        successor = QuasiNewton(self.objective, self.tol, self.keep)
        successor.plan = self.plan
        successor.is_single = self.is_single and self.inverse is not None and self.inverse.is_sound
        return successor

    def observe(self, before: Point, after: Point, fraction: float) -> None:
        self.overshoots |= fraction < 1 and bool(self.memory)
        super().observe(before, after, fraction)
