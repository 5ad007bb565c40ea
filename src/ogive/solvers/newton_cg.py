"""Newton's direction by conjugate gradients, for Hessians too large to factor."""

import math

import numpy as np

from ogive.data.sources.rounded import can_round
from ogive.objective.hessian import Form
from ogive.objective.objective import Objective, Point
from ogive.solvers import tuning
from ogive.solvers.costs import hessian_passes
from ogive.solvers.curvature import can_factor
from ogive.solvers.descent import DescentMethod
from ogive.solvers.diagonal import CentredDiagonal
from ogive.solvers.packed_rows import can_pack
from ogive.solvers.quasi_newton import QuasiNewton, first_plan
from ogive.solvers.sparse_softmax import SparseSoftmaxSystem, can_interleave
from ogive.solvers.stopping import StoppingRule
from ogive.solvers.systems import PackedSystem, PlainSystem, RoundedSystem, System
from ogive.types import Array


def _quickest_system(objective: Objective) -> System:
    if can_interleave(objective):
        return SparseSoftmaxSystem(objective)
    if can_pack(objective):
        return PackedSystem(objective)
    may_round = objective.loss.outputs == 1 and not objective.penalty.leaves_columns_free
    return (RoundedSystem if may_round and can_round(objective.source) else PlainSystem)(objective)


class NewtonCG(DescentMethod):
    """Gives way to `QuasiNewton` once it has spent what factored Hessians would cost."""

    name = "newton-cg"

    def __init__(self, objective: Objective, tol: float, keep: bool = False) -> None:
        super().__init__(objective, tol, keep)
        self.rule = StoppingRule(objective, max(tol, tuning.LEAST_INEXACT_TOL))
        self.hidden = np.inf  # the gap that the last direction may have missed
        self.system = _quickest_system(objective)
        self.is_stale, self.fall = True, 0.0  # the preconditioner; the objective's fall since it
        self.length = 0.0  # the last direction's δ
        self.measures = objective.loss.is_quadratic  # whose first step may be all but the last
        self.spent, self.budget = 0.0, np.inf  # in passes
        if can_factor(objective):
            hessians = 1 if objective.loss.is_quadratic else tuning.CG_BUDGET
            self.budget = hessians * hessian_passes(objective, plan := first_plan(objective))
            self.budget += tuning.RESTART * (plan.form is not Form.COUPLED)

    def take_diagonal(self, diagonal: CentredDiagonal) -> None:
        """One that was made at the starting point."""
        if isinstance(self.system, PlainSystem):
            self.system.diagonal, self.is_stale = diagonal, False

    def direction(self, point: Point) -> Array | DescentMethod:
        if self.spent >= self.budget:
            self.system = PlainSystem(self.objective)  # to free any copy of X
            return QuasiNewton(self.objective, self.tol)
        while not self.system.move_to(point.theta, self.is_stale, self.spent):
            self.system = PlainSystem(self.objective)
        system, self.is_stale = self.system, False
        step = self._follow(point, system)
        if system.is_rough:  # but the gradient is exact
            self.hidden = system.hidden_gap(point.gradient)
        return system.direction(step)

    def _follow(self, point: Point, system: System) -> Array:
        """Take steps of conjugate gradients until more would be wasted."""
        for step, residual, left, decrement in system.steps(point):  # noqa: B007
            length = math.sqrt(decrement)
            if left <= tuning.FORCING and self._is_enough(point, length, left):
                # CG finds flat directions last. Before the loop may stop, bound what they hide.
                last = self.rule.objective_is_near(point.value, length)
                if not last or self.rule.allows_hidden(system.hidden_gap(residual), point.value):
                    break
            if self.spent >= self.budget:
                break
            self.spent += system.cost
        self.hidden = system.hidden_gap(residual) if left <= tuning.FORCING else math.inf
        self.length = length
        return step

    def _is_enough(self, point: Point, length: float, left: float) -> bool:
        """Whether the share left is below the quadratic model's error, or too small to matter.

        Newton's method squares the ratio of successive lengths (Eisenstat and Walker, 1996).
        """
        if isinstance(self.system, RoundedSystem):
            return True  # quick steps would promise the stopping rule more than rough ones keep
        rule, rate = self.rule, min(length / self.length, 1.0) if self.length else 1.0
        model_error = 0.0 if self.objective.loss.is_quadratic else rate**tuning.CG_ORDER
        if left <= max(model_error, tuning.LEAST_FORCING):
            return True
        if not (
            rule.reaches and rule.objective_is_near(point.value, tuning.CG_MARGIN * left * length)
        ):
            return False
        # The last step must itself leave little. One before it need only let the next be the last.
        is_last = rule.objective_is_near(point.value, length)
        return (
            tuning.CG_MARGIN * rule.movement(left * length) * (1 if is_last else rate) <= rule.tol
        )

    def certifies(self, point: Point, rule: StoppingRule) -> bool:
        return self.rule.allows_hidden(self.hidden, point.value)

    def observe(self, before: Point, after: Point, fraction: float) -> None:
        self.fall += before.value - after.value
        has_fallen = self.fall > tuning.LARGE_FALL * abs(after.value)
        has_moved = has_fallen or fraction != 1 or 1 < after.largest_change < np.inf
        if has_moved and not self.objective.loss.is_quadratic:
            self.is_stale, self.fall = True, 0.0
        if after.movement < np.inf and self.length:
            self.rule.reaches.append(after.movement / (fraction * self.length))

    def try_harder(self) -> bool:
        if not self.system.is_exact and self.spent < self.budget:
            self.system = PlainSystem(self.objective)
        elif self.budget < np.inf:
            self.spent = self.budget
        else:
            return False
        return True
