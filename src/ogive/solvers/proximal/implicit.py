"""A quadratic model for Hessians that are too large to hold."""

from ogive.objective.objective import Objective
from ogive.solvers import tuning
from ogive.solvers.conjugate_gradients import conjugate_gradients
from ogive.solvers.proximal.active_set import least_damping
from ogive.solvers.proximal.quadratic import Quadratic
from ogive.types import Array


class ImplicitQuadratic(Quadratic):
    """A Hessian that is known only by its products, so steps come from conjugate gradients."""

    def __init__(self, objective: Objective, theta: Array, admits: bool) -> None:
        """Each newcomer that turns back costs another solve, so sweeps admit them more cheaply."""
        self.admits = admits
        self.product = objective.hessian_product(theta)
        self.diagonal = objective.hessian_moments(theta)[1] + objective.penalty.diagonal()
        self.diagonal += least_damping(self.diagonal)
        self.products = 0

    def times(self, vector: Array) -> Array:
        self.products += 1
        return self.product(vector) + tuning.NOISE * self.diagonal * vector

    def admitted(self, joining: Array, violation: Array, moving: Array) -> Array:
        return joining & self.admits

    def solve(self, moving: Array, violation: Array) -> Array:
        scale, limit = moving / self.diagonal, tuning.PROXIMAL_PRODUCTS
        for step, _, left, _ in conjugate_gradients(self.times, scale.__mul__, violation, limit):
            if left <= tuning.CLOSE_FORCING:
                return step
        return step
