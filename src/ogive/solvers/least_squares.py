"""The regularised normal equation, refined until rounding error is all that is left."""

from dataclasses import replace

import numpy as np

from ogive.data.batch import Batch
from ogive.data.blocks.dense import DenseBlock
from ogive.objective.hessian import Form, HessianPlan
from ogive.objective.objective import Objective, Point
from ogive.solvers import tuning
from ogive.solvers.curvature import InverseHessian, exact_plan, invert_hessian
from ogive.solvers.descent import DescentSolver
from ogive.solvers.quasi_newton import QuasiNewton
from ogive.solvers.result import Control, Solution, Solver, Status, joined
from ogive.solvers.stopping import StoppingRule
from ogive.types import Array


def shared_plan(objective: Objective) -> HessianPlan:
    return replace(exact_plan(objective), form=Form.SHARED)  # every target has the same Hessian


class LeastSquaresSolver(Solver):
    def __init__(self, continues: bool = False) -> None:
        self.continues = continues
        self.inverse: InverseHessian | None = None

    def solve(self, objective: Objective, control: Control, start: Array | None = None) -> Solution:
        point, inverse = _in_one_pass(objective) if self.inverse is None else (None, None)
        point = point or objective.evaluate(objective.origin)
        point.require_finite()
        inverse = inverse or (self.inverse and self.inverse.repenalised(objective))
        self.inverse = inverse = inverse or invert_hessian(
            objective, point.theta, shared_plan(objective), keep=self.continues
        )
        history: list[float] = []
        control.record(history, point.value / objective.total_weight)
        step = -inverse(point.gradient)
        theta, value = point.theta + step, point.value + float(np.vdot(point.gradient, step)) / 2
        name = "elimination+" * inverse.plan.bordered
        name += "cholesky" if inverse.plan.basis is None else "qr"
        if not inverse.is_accurate() or value < tuning.CANCELLED * point.value:
            theta, value, settled = _refined(objective, inverse, theta)
            if not settled:  # the factor is too rough to refine with, so descend from here
                solution = DescentSolver(QuasiNewton).solve(objective, control, theta)
                return replace(solution, method=joined(name, solution.method))
        control.record(history, value / objective.total_weight)
        return Solution(theta, history, Status.CONVERGED, name)


def _in_one_pass(objective: Objective) -> tuple[Point | None, InverseHessian | None]:
    """The Gram matrix of a dense [X, residuals] holds both the gradient and the Hessian."""
    source, origin, width = objective.source, objective.origin, objective.source.width
    is_dense = isinstance(source.example, DenseBlock) and source.example.compiled
    if not (is_dense and source.in_memory) or len(origin) > width:
        return None, None

    def of_batch(batch: Batch) -> Array:
        assert isinstance(batch.block, DenseBlock)
        residuals = batch.shifted(origin[:, :1]) - np.atleast_2d(np.asarray(batch.y))
        return batch.block.gram_beside(batch.weighted(np.ones(batch.block.n_rows)), residuals)

    gram = source.sum(of_batch)
    point = Point(origin, gram[width:, width:].trace() / 2, gram[width:, :width])
    unfactored = InverseHessian([], shared_plan(objective), objective, gram[None, :width, :width])
    return point, unfactored.repenalised(objective)


def _refined(
    objective: Objective, inverse: InverseHessian, theta: Array
) -> tuple[Array, float, bool]:
    """More Newton steps, and whether they settled within the accuracy promise."""
    shortest = np.inf
    for _ in range(tuning.REFINEMENTS):
        point = objective.evaluate(theta)
        step = -inverse(point.gradient)
        decrement = abs(float(np.vdot(point.gradient, step)))
        if decrement >= shortest / 4:  # the step has not even halved
            break
        theta, shortest = theta + step, decrement
        if inverse.is_accurate() or decrement < tuning.REFINED * point.value:
            break
    rule = StoppingRule(objective, tuning.TOL)
    settled = inverse.is_accurate() or rule.allows_hidden(decrement, point.value)
    settled = settled or objective.evaluate(theta, step).movement < rule.tol / tuning.DECADE
    return theta, point.value, settled
