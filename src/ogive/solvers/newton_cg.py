"""Newton's direction by conjugate gradients, for Hessians too large to factor."""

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
from ogive.solvers.quasi_newton import QuasiNewton, first_plan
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
        self.fall = 0.0  # of the objective, since the diagonal was taken
        self.rounded: RoundedCopy | None = None
        self.may_round = objective.loss.outputs == 1 and can_round(objective.source)
        self.may_round &= not objective.penalty.leaves_columns_free
        self.spent, self.budget = 0.0, np.inf  # in passes
        if can_factor(objective):
            self.budget = tuning.CG_BUDGET * hessian_passes(objective, first_plan(objective))

    def direction(self, point: Point) -> Array | DescentMethod:
        if self.spent >= self.budget:
            self.rounded = None
            return QuasiNewton(self.objective, self.tol)
        self.diagonal = self.diagonal or CentredDiagonal(self.objective, point.theta)
        floor, rough = self.diagonal.least_curvature, self._rough_product(point.theta)
        product, self.hidden = rough or self.objective.hessian_product(point.theta), np.inf
        steps = conjugate_gradients(product, self.diagonal, point.gradient, tuning.MAX_PRODUCTS)
        for step, residual, left, decrement in steps:  # noqa: B007
            if left <= tuning.FORCING:
                # CG finds flat directions last. Before the loop may stop, bound what they hide.
                self.hidden = hidden_gap(residual, floor)
                last = self.rule.objective_is_near(point.value, np.sqrt(decrement))
                if not last or self.rule.allows_hidden(self.hidden, point.value):
                    break
            if self.spent >= self.budget:
                break
            self.spent += tuning.ROUNDED_COST if rough else 1
        if rough:  # its residual proves nothing, and the gradient is exact
            self.hidden = hidden_gap(point.gradient, floor)
        return step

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
            self.diagonal, self.fall = None, 0.0

    def try_harder(self) -> bool:
        if self.rounded is not None and self.spent < self.budget:
            self.may_round, self.rounded = False, None
        elif self.budget < np.inf:
            self.spent = self.budget
        else:
            return False
        return True
