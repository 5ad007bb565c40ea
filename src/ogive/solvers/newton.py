"""Newton's method, for problems so small that a Hessian costs no more than a pass."""

from ogive.objective.hessian import HessianPlan
from ogive.objective.objective import Point
from ogive.solvers import tuning
from ogive.solvers.curvature import penalised
from ogive.solvers.descent import DescentMethod
from ogive.solvers.factorisation import Cholesky
from ogive.solvers.quasi_newton import QuasiNewton
from ogive.types import Array


class Newton(DescentMethod):
    """It gives way to `QuasiNewton` where rounding spoils the Cholesky factor."""

    factor: Cholesky | None = None

    def direction(self, point: Point) -> Array | DescentMethod:
        self.staleness += point.largest_change
        if self.factor is None or self.staleness > tuning.FRESH:
            objective, plan = self.objective, HessianPlan()
            matrix = (blocks := objective.loss_hessian(point.theta, plan))[0]
            if len(point.theta) > 1:
                penalised(blocks, objective, plan)
            else:
                matrix.flat[:: len(matrix) + 1] += objective.penalty.diagonal()
            is_first, self.factor, self.staleness = not self.factor, Cholesky(matrix, True), 0.0
            if not self.factor.is_sound or (is_first and not self.factor.exceeds()):
                return QuasiNewton(self.objective, self.tol)
        step = -self.factor(point.gradient.ravel()).reshape(point.theta.shape)
        return step - step.mean(axis=0) if self.objective.loss.sums_to_zero else step
