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


def _suits_single(objective: Objective) -> bool:
    """Whether to try a factor in float32, which refinement brings to float64's accuracy."""
    source, block = objective.source, objective.source.example
    is_dense = block.compiled and not (block.is_sparse or block.tail)
    is_wide = (
        source.width >= tuning.SINGLE_GRAM_FROM * objective.loss.outputs**0.5
    )  # each target is refined
    return is_dense and is_wide and source.in_memory and source.n_rows >= source.width - 1


class LeastSquaresSolver(Solver):
    def __init__(self, continues: bool = False) -> None:
        self.continues = continues
        self.inverse: InverseHessian | None = None

    def solve(self, objective: Objective, control: Control, start: Array | None = None) -> Solution:
        point, inverse, plan = None, None, shared_plan(objective)
        if not self.continues and _suits_single(objective):
            plan = replace(plan, dtype=np.float32)
        elif self.inverse is None:
            point, inverse = _in_one_pass(objective)
        point = point or objective.evaluate(objective.origin)
        point.require_finite()
        inverse = inverse or (self.inverse and self.inverse.repenalised(objective))
        self.inverse = inverse = inverse or invert_hessian(
            objective, point.theta, plan, keep=self.continues
        )
        history: list[float] = []
        control.record(history, point.value / objective.total_weight)
        step = -inverse(point.gradient)
        theta, value = point.theta + step, point.value + float(np.vdot(point.gradient, step)) / 2
        name = "elimination+" * inverse.plan.bordered
        name += "cholesky" if inverse.plan.basis is None else "qr"
        if not _is_accurate(inverse) or value < tuning.CANCELLED * point.value:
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


def _is_accurate(inverse: InverseHessian) -> bool:
    return inverse.plan.dtype == np.float64 and inverse.is_accurate()


def _refined(
    objective: Objective, inverse: InverseHessian, theta: Array
) -> tuple[Array, float, bool]:
    """More Newton steps, and whether they settled within the accuracy promise."""
    shortest, is_accurate = np.inf, _is_accurate(inverse)
    for _ in range(tuning.REFINEMENTS):
        point = objective.evaluate(theta)
        step = -inverse(point.gradient)
        decrement = abs(float(np.vdot(point.gradient, step)))
        if decrement >= shortest / 4:  # the step has not even halved
            break
        theta, shortest = theta + step, decrement
        if is_accurate or decrement < tuning.REFINED * point.value:
            break
    rule = StoppingRule(objective, tuning.TOL)
    settled = is_accurate or rule.allows_hidden(decrement, point.value)
    settled = settled or objective.evaluate(theta, step).movement < rule.tol / tuning.DECADE
    return theta, point.value, settled
