"""A quadratic model whose Hessian is never formed, since squaring would lose the penalty."""

from functools import partial

import numpy as np
from scipy.linalg import cho_solve

from ogive.objective.objective import Objective, Point
from ogive.objective.root import hessian_root, triangle
from ogive.solvers import tuning
from ogive.solvers.proximal.active_set import least_damping
from ogive.solvers.proximal.quadratic import Quadratic, finish, most_gainful
from ogive.types import Array


def drowns_penalty(objective: Objective, hessian: Array, theta: Array) -> bool:
    """With more coefficients than rows, only the penalty decides some directions. If the Hessian's
    rounding error outweighs it, steps along those would be far too short."""
    if len(theta) > 1 or theta.size <= objective.source.n_rows:
        return False
    penalty, diagonal = objective.penalty, hessian.diagonal()
    # The error in each gradient, if that column moved z as far as θ's columns do together.
    error = tuning.NOISE * np.sqrt(diagonal * (diagonal @ theta[0] ** 2))
    is_lost = (penalty.diagonal() < tuning.NOISE * diagonal) & ~penalty.free
    return bool((is_lost & ~objective.nonsmooth.outweighs(error)).any())


def minimise_by_root(objective: Objective, point: Point) -> Array:
    root = objective.source.sum(partial(hessian_root, objective.loss, point.theta)).r
    model = RootedQuadratic(objective.scale**0.5 * root, objective.penalty.diagonal())
    return finish(model, point, objective.nonsmooth, point.theta)


class RootedQuadratic(Quadratic):
    """RᵀR + diag(ridge). QR resolves the square of the condition number that Cholesky can."""

    def __init__(self, root: Array, ridge: Array) -> None:
        diagonal = np.vecdot(root.T, root.T)
        self.root = root
        self.ridge = ridge + tuning.EIGENVALUE_FLOOR**2 * diagonal + least_damping(diagonal)
        self.diagonal = diagonal + self.ridge

    def times(self, vector: Array) -> Array:
        return vector @ self.root.T @ self.root + self.ridge * vector

    def admitted(self, joining: Array, violation: Array, moving: Array) -> Array:
        most = max(int(moving.sum()), tuning.LEAST_ADMITTED)
        return most_gainful(joining, violation, self.diagonal, most)

    def solve(self, moving: Array, violation: Array) -> Array:
        members, step = moving[0], np.zeros(violation.shape)
        upper = triangle(np.vstack([self.root[:, members], np.diag(np.sqrt(self.ridge[members]))]))
        step[moving] = -cho_solve((upper, False), violation[moving], check_finite=False)
        return step
