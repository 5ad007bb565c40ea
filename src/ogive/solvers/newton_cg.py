"""Newton's direction by conjugate gradients, for Hessians too large to factor."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from ogive.data.sources.rounded import RoundedCopy, can_round
from ogive.data.sources.source import MemorySource
from ogive.objective.objective import Objective, Point
from ogive.solvers import tuning
from ogive.solvers.conjugate_gradients import Operator, conjugate_gradients
from ogive.solvers.costs import hessian_passes
from ogive.solvers.curvature import can_factor
from ogive.solvers.descent import DescentMethod
from ogive.solvers.diagonal import CentredDiagonal
from ogive.solvers.packed_rows import PackedRows, can_pack
from ogive.solvers.quasi_newton import QuasiNewton, first_plan
from ogive.solvers.sparse_softmax import SparseSoftmaxSystem, can_interleave
from ogive.solvers.stopping import StoppingRule, hidden_gap
from ogive.types import Array


class NewtonCG(DescentMethod):
    """Gives way to `QuasiNewton` once it has spent what factored Hessians would cost."""

    name = "newton-cg"

    def __init__(self, objective: Objective, tol: float, keep: bool = False) -> None:
        super().__init__(objective, tol, keep)
        self.rule = StoppingRule(objective, max(tol, tuning.LEAST_INEXACT_TOL))
        self.hidden = np.inf  # the gap that the last direction may have missed
        self.diagonal: CentredDiagonal | None = None
        self.tables = SparseSoftmaxSystem(objective) if can_interleave(objective) else None
        self.is_stale, self.fall = True, 0.0  # the preconditioner; the objective's fall since it
        self.length = 0.0  # the last direction's δ
        self.measures = objective.loss.is_quadratic  # whose first step may be all but the last
        self.rounded: RoundedCopy | None = None
        self.may_round = objective.loss.outputs == 1 and can_round(objective.source)
        self.may_round &= not objective.penalty.leaves_columns_free
        self.packed: PackedRows | None = None
        self.may_pack = can_pack(objective)
        self.spent, self.budget = 0.0, np.inf  # in passes
        if can_factor(objective):
            hessians = 1 if objective.loss.is_quadratic else tuning.CG_BUDGET
            self.budget = hessians * hessian_passes(objective, first_plan(objective))

    def direction(self, point: Point) -> Array | DescentMethod:
        if self.spent >= self.budget:
            self.rounded = self.tables = self.packed = None
            return QuasiNewton(self.objective, self.tol)
        renew, self.is_stale = self.is_stale, False
        if (tables := self.tables) and tables.move_to(point.theta, renew):
            step = self._follow(
                point, tables.steps(point), tables.hidden_gap, tuning.SINGLE_PRODUCT_COST
            )
            return tables.direction(step)
        self.tables = None
        if renew or self.diagonal is None:
            self.diagonal = CentredDiagonal(self.objective, point.theta)
        gap = partial(hidden_gap, least_curvature=self.diagonal.least_curvature)
        rough = self._rough_product(point.theta)
        product = rough or self._packed_product(point.theta)
        product = product or self.objective.hessian_product(point.theta)
        steps = conjugate_gradients(product, self.diagonal, point.gradient, tuning.MAX_PRODUCTS)
        step = self._follow(point, steps, gap, tuning.ROUNDED_COST if rough else 1.0)
        if rough:  # its residual proves nothing, and the gradient is exact
            self.hidden = gap(point.gradient)
        return step

    def _follow(
        self,
        point: Point,
        steps: Iterator[tuple[Array, Array, float, float]],
        gap: Callable[[Array], float],
        cost: float,
    ) -> Array:
        """Take steps of conjugate gradients, at this cost in passes, until more would be wasted."""
        for step, residual, left, decrement in steps:  # noqa: B007
            length = math.sqrt(decrement)
            if left <= tuning.FORCING and self._is_enough(point, length, left):
                # CG finds flat directions last. Before the loop may stop, bound what they hide.
                last = self.rule.objective_is_near(point.value, length)
                if not last or self.rule.allows_hidden(gap(residual), point.value):
                    break
            if self.spent >= self.budget:
                break
            self.spent += cost
        self.hidden = gap(residual) if left <= tuning.FORCING else math.inf
        self.length = length
        return step

    def _is_enough(self, point: Point, length: float, left: float) -> bool:
        """Whether the share left is below the quadratic model's error, or too small to matter.

        Newton's method squares the ratio of successive lengths (Eisenstat and Walker, 1996).
        """
        if self.may_round:  # quick steps would promise the stopping rule more than rough ones keep
            return True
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

    def _packed_product(self, theta: Array) -> Operator | None:
        """The Hessian of a float32 copy of sparse rows, once the fit has proved long."""
        assert self.diagonal is not None
        is_due = self.may_pack and self.spent >= tuning.BEFORE_PACKING
        if not (is_due and self.diagonal.stiffness < tuning.STIFFEST):
            return None
        self.packed = self.packed or PackedRows(self.objective)
        return self.packed.hessian_product(theta)

    def _rough_product(self, theta: Array) -> Operator | None:
        """The Hessian of a rounded copy of X, if the penalty outweighs the rounding error."""
        objective, source = self.objective, self.objective.source
        if not self.may_round or self.spent < tuning.EASY_PRODUCTS:
            return None
        assert isinstance(source, MemorySource)
        copy = self.rounded = self.rounded or RoundedCopy(source)
        z = source.batch.shifted(copy.product(theta[0])[None])
        h = objective.scale * source.batch.weighted(objective.loss.curvature(z, source.batch.y))[0]
        noise = (copy.mean_squared_errors / objective.penalty.diagonal()[1:]).max() * h.sum()
        if not noise <= tuning.ROUNDING_NOISE:
            return None
        return lambda v: copy.gram_product(h, v[0]) + objective.penalty.gradient(v)

    def certifies(self, point: Point, rule: StoppingRule) -> bool:
        return self.rule.allows_hidden(self.hidden, point.value)

    def observe(self, before: Point, after: Point, fraction: float) -> None:
        self.fall += before.value - after.value
        has_fallen = self.fall > tuning.LARGE_FALL * abs(after.value)
        if has_fallen or fraction != 1 or 1 < after.largest_change < np.inf:
            self.is_stale, self.fall = True, 0.0
        if after.movement < np.inf and self.length:
            self.rule.reaches.append(after.movement / (fraction * self.length))

    def try_harder(self) -> bool:
        if (self.rounded or self.tables or self.packed) and self.spent < self.budget:
            self.may_round = self.may_pack = False
            self.rounded = self.tables = self.packed = None
        elif self.budget < np.inf:
            self.spent = self.budget
        else:
            return False
        return True
