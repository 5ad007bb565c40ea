"""Proximal Newton, for non-smooth penalties: each direction minimises a quadratic model."""

from dataclasses import replace

import numpy as np

from ogive.objective.hessian import Form, HessianPlan
from ogive.objective.objective import Objective, Point
from ogive.solvers import tuning
from ogive.solvers.factorisation import require_finite
from ogive.solvers.proximal.quadratic import DenseQuadratic
from ogive.solvers.quasi_newton import QuasiNewton
from ogive.types import Array


class ProximalNewton(QuasiNewton):
    """Rebuilds its Hessian when `QuasiNewton` would, and updates it by BFGS in between."""

    name, measures = "proximal-newton", True

    def __init__(self, objective: Objective, tol: float, keep: bool = False) -> None:
        super().__init__(objective, tol)
        self.plan = replace(self.plan, form=Form.COUPLED, dtype=np.float64, bordered=False)
        self.model: DenseQuadratic | None = None

    def _has_hessian(self) -> bool:
        return self.model is not None

    def _discard(self) -> None:
        self.model = None

    def _build(self, theta: Array) -> HessianPlan:
        matrix = self.objective.loss_hessian(theta, self.plan)[0]
        require_finite(matrix.diagonal())
        if self.plan.share < 1:  # a column that the sample missed must not look flat
            diagonal = self.objective.hessian_moments(theta)[1].ravel()
            is_missed = matrix.diagonal() < tuning.MISSED * diagonal
            matrix.flat[:: len(matrix) + 1] += is_missed * diagonal
        objective = self.objective
        self.model = DenseQuadratic(matrix, objective.penalty, objective.source.example.compiled)
        return self.plan

    def _solve(self, point: Point) -> Array:
        assert self.model is not None
        return self.model.minimise(point, self.objective.nonsmooth) - point.theta

    def _learn(self, step: Array, change: Array) -> None:
        if self.model is not None:
            self.model.learn(step, change)

    def _repenalise(self, rise: Array) -> None:
        if self.model is not None:
            self.model.use(self.objective.penalty)
