"""Newton's direction by conjugate gradients, for Hessians too large to factor."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import blas

from ogive.data.sources.rounded import RoundedCopy, can_round
from ogive.data.sources.source import MemorySource
from ogive.objective.objective import Objective, Point
from ogive.solvers.costs import hessian_cost, pass_cost
from ogive.solvers.curvature import can_factor
from ogive.solvers.descent import DescentMethod
from ogive.solvers.diagonal import CentredDiagonal
from ogive.solvers.quasi_newton import QuasiNewton, first_plan
from ogive.solvers.stopping import StoppingRule, hidden_gap
from ogive.types import Array

_FORCING = 0.25  # the share of the residual that a direction may leave
_MAX_PRODUCTS = 2000  # for one direction
_BEFORE_ROUNDING = 2  # products: an easy fit would not repay a rounded copy
_MOST_NOISE = 0.3  # the curvature that rounding may add, over the penalty's


class NewtonCG(DescentMethod):
    """Hands over to `QuasiNewton` once it has spent what a factored Hessian would cost."""

    name = "newton-cg"

    def __init__(self, objective: Objective, tol: float) -> None:
        self.objective, self.rule = objective, StoppingRule(objective, max(tol, 1e-7))
        self.hidden = np.inf  # the gap that the last direction may have missed
        self.successor: DescentMethod | None = None
        self.diagonal: CentredDiagonal | None = None
        self.fall = 0.0  # of the objective, since the diagonal was taken
        self.products = 0
        self.rounded: RoundedCopy | None = None
        self.may_round = objective.loss.outputs == 1 and can_round(objective.source)
        self.may_round &= not objective.penalty.leaves_columns_free
        self.can_factor = can_factor(objective)
        self.budget = np.inf
        if self.can_factor:
            self.budget = 3 * hessian_cost(objective, first_plan(objective)) / pass_cost(objective)

    def direction(self, point: Point) -> Array:
        if self.successor is None and self.budget <= 0:
            self.try_harder()
        if self.successor is not None:
            direction = self.successor.direction(point)
            self.name = f"newton-cg+{self.successor.name}"
            self.hessian_error, self.staleness = (
                self.successor.hessian_error,
                self.successor.staleness,
            )
            return direction
        return self._solve(point)

    def _solve(self, point: Point) -> Array:
        objective = self.objective
        if self.diagonal is None:
            self.diagonal = CentredDiagonal(objective, point.theta)
        precondition = self.diagonal
        rough = self._rough_product(point.theta)
        product = rough or objective.hessian_product(point.theta)
        direction, residual = np.zeros(point.theta.shape), np.negative(point.gradient, order="C")
        search = precondition(residual)
        size = first_size = np.vdot(residual, search)
        gain, self.hidden = 0.0, np.inf if size else 0.0
        for _ in range(_MAX_PRODUCTS):
            self.budget -= 0.25 if rough else 1
            self.products += 1
            curved = product(search)
            curvature = np.vdot(search, curved)
            if not curvature > 0:
                break
            blas.daxpy(search.ravel(), direction.ravel(), a=size / curvature)  # in place
            blas.daxpy(curved.ravel(), residual.ravel(), a=-float(size / curvature))
            gain += size**2 / curvature
            scaled = precondition(residual)
            previous, size = size, np.vdot(residual, scaled)
            if size <= _FORCING**2 * first_size:
                # CG finds flat directions last. Before the loop may stop, bound what they hide.
                self.hidden = hidden_gap(residual, precondition.least_curvature)
                last = self.rule.objective_is_near(point.value, np.sqrt(gain))
                if not last or self.rule.allows_hidden(self.hidden, point.value):
                    break
            if self.budget <= 0:
                break
            search *= size / previous
            search += scaled
        if rough:  # its residual proves nothing, and the gradient is exact
            self.hidden = hidden_gap(point.gradient, precondition.least_curvature)
        return direction

    def _rough_product(self, theta: Array) -> Callable[[Array], Array] | None:
        """The Hessian of a rounded copy of X, if the penalty outweighs the rounding error."""
        objective, source = self.objective, self.objective.source
        if not self.may_round or self.products < _BEFORE_ROUNDING:
            return None
        assert isinstance(source, MemorySource)
        copy = self.rounded = self.rounded or RoundedCopy(source)
        z = source.batch.shifted(copy.product(theta[0])[None])
        h = objective.scale * source.batch.weighted(objective.loss.curvature(z, source.batch.y))[0]
        l2 = objective.penalty.l2
        noise = (copy.mean_squared_errors / l2[1:]).max() * h.sum()
        if not noise <= _MOST_NOISE:
            return None
        return lambda v: copy.gram_product(h, v[0]) + l2 * v

    def certifies(self, point: Point, rule: StoppingRule) -> bool:
        if self.successor is not None:
            return self.successor.certifies(point, rule)
        return self.rule.allows_hidden(self.hidden, point.value)

    def observe(self, before: Point, after: Point, fraction: float) -> None:
        if self.successor is not None:
            self.successor.observe(before, after, fraction)
        self.fall += before.value - after.value
        if self.fall > 0.05 * after.value or fraction != 1 or 1 < after.largest_change < np.inf:
            self.diagonal, self.fall = None, 0.0

    def try_harder(self) -> bool:
        if self.successor is not None:
            return self.successor.try_harder()
        if self.may_round and self.rounded is not None and self.budget > 0:
            self.may_round, self.rounded = False, None
            return True
        if self.can_factor:
            self.rounded, self.successor = None, QuasiNewton(self.objective)
        return self.can_factor
