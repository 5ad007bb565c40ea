"""A quadratic model for Hessians that are too large to hold."""

import numpy as np

from ogive.objective.objective import Objective
from ogive.solvers.proximal.active_set import DAMPING, least_damping
from ogive.solvers.proximal.quadratic import Quadratic
from ogive.types import Array

PRODUCTS = 500  # the most for one solve


class ImplicitQuadratic(Quadratic):
    """A Hessian that is known only by its products, so steps come from conjugate gradients."""

    def __init__(self, objective: Objective, theta: Array, admits: bool) -> None:
        """Each newcomer that turns back costs another solve, so sweeps admit them more cheaply."""
        self.admits = admits
        self.product = objective.hessian_product(theta)
        self.diagonal = objective.hessian_moments(theta)[1] + objective.penalty.l2
        self.diagonal += least_damping(self.diagonal)
        self.products = 0

    def times(self, vector: Array) -> Array:
        self.products += 1
        return self.product(vector) + 1e3 * DAMPING * self.diagonal * vector

    def admitted(self, joining: Array, slope: Array, moving: Array) -> Array:
        return joining & self.admits

    def solve(self, moving: Array, slope: Array) -> Array:
        from scipy.sparse.linalg import LinearOperator, cg

        scale = moving / np.sqrt(self.diagonal)

        def scaled(vector: Array) -> Array:
            return (scale * self.times(scale * vector.reshape(scale.shape))).ravel()

        operator = LinearOperator((scale.size, scale.size), scaled, dtype=float)
        step = cg(operator, -(scale * slope).ravel(), rtol=1e-2, maxiter=PRODUCTS)[0]
        return scale * step.reshape(scale.shape)
