"""Proximal Newton, for non-smooth penalties: each direction minimises a quadratic model."""

from dataclasses import replace

import numpy as np

from ogive.objective.hessian import Form, HessianPlan
from ogive.objective.objective import Objective, Point
from ogive.solvers import tuning
from ogive.solvers.costs import hessian_passes
from ogive.solvers.factorisation import require_finite
from ogive.solvers.proximal.quadratic import DenseQuadratic
from ogive.solvers.proximal.rooted import drowns_penalty, minimise_by_root
from ogive.solvers.quasi_newton import QuasiNewton
from ogive.types import Array


class ProximalNewton(QuasiNewton):
    """Rebuilds its Hessian when `QuasiNewton` would, and updates it by BFGS in between."""

    name, measures = "proximal-newton", True

    def __init__(self, objective: Objective, tol: float, keep: bool = False) -> None:
        super().__init__(objective, tol)
        self.plan = replace(self.plan, form=Form.COUPLED, dtype=np.float64, bordered=False)
        is_last = objective.loss.is_quadratic  # an exact Hessian then ends the fit
        if is_last and hessian_passes(objective, HessianPlan()) < tuning.LINEAR_CG_PASSES:
            self.plan = HessianPlan()

    def _build(self, theta: Array) -> HessianPlan:
        matrix = self.objective.loss_hessian(theta, self.plan)[0]
        require_finite(matrix.diagonal())
        if self.plan.share < 1:  # a column that the sample missed must not look flat
            diagonal = self.objective.hessian_moments(theta)[1].ravel()
            is_missed = matrix.diagonal() < tuning.MISSED * diagonal
            matrix.flat[:: len(matrix) + 1] += is_missed * diagonal
        compiled = self.objective.source.example.compiled
        self.hessian = DenseQuadratic(matrix, self.objective.penalty, compiled)
        return self.plan

    def _solve(self, point: Point) -> Array:
        if drowns_penalty(self.objective, self.hessian.matrix, point.theta):
            return minimise_by_root(self.objective, point) - point.theta
        return self.hessian.minimise(point, self.objective.nonsmooth) - point.theta

    def _learn(self, step: Array, change: Array) -> None:
        self.hessian.learn(step, change)

    def _repenalise(self, rise: Array) -> None:
        if self.hessian is not None:
            self.hessian.use(self.objective.penalty)
