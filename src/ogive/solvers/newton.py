"""Newton's method, for problems so small that a Hessian costs no more than a pass."""

from ogive.objective.hessian import HessianPlan
from ogive.objective.objective import Point
from ogive.solvers import tuning
from ogive.solvers.descent import DescentMethod
from ogive.solvers.factorisation import Cholesky
from ogive.solvers.quasi_newton import QuasiNewton
from ogive.types import Array


class Newton(DescentMethod):
    """For one output. It gives way to `QuasiNewton` where rounding spoils the Cholesky factor."""

    factor: Cholesky | None = None

    def direction(self, point: Point) -> Array | DescentMethod:
        self.staleness += point.largest_change
        if self.factor is None or self.staleness > tuning.FRESH:
            matrix = self.objective.loss_hessian(point.theta, HessianPlan())[0]
            matrix.flat[:: len(matrix) + 1] += self.objective.penalty.diagonal()
            is_first, self.factor, self.staleness = not self.factor, Cholesky(matrix, True), 0.0
            if not self.factor.is_sound or (is_first and not self.factor.exceeds()):
                return QuasiNewton(self.objective, self.tol)
        return -self.factor(point.gradient[0])[None]
