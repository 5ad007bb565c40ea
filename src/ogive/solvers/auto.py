"""`solver="auto"`: choose a start and a method from the problem's shape."""

from ogive.objective.objective import Objective
from ogive.solvers.costs import hessian_cost, pass_cost
from ogive.solvers.curvature import MAX_COUPLED, InverseHessian, sampled_inverse
from ogive.solvers.descent import Method, descend
from ogive.solvers.newton_cg import NewtonCG
from ogive.solvers.quasi_newton import QuasiNewton, first_plan
from ogive.solvers.result import Control, Solution, Status
from ogive.types import Array

_SAMPLE_SHARE = 1 / 16
_ROUGHLY = Control(tol=3.0, max_iter=25)


def minimise(objective: Objective, control: Control, start: Array | None = None) -> Solution:
    inverse, expected = None, 0.0
    if start is None and control.max_iter != 0 and (sample := _sample(objective)):
        rough = minimise(sample, _ROUGHLY)
        if rough.status is Status.CONVERGED:
            start, expected = rough.theta, 1.2 * rough.history[-1] * objective.total_weight
            inverse = None if control is _ROUGHLY else sampled_inverse(sample, start)
    point = objective.evaluate(objective.origin if start is None else start)
    if start is not None and not point.value <= expected:  # it may be worse than no start at all
        origin = objective.evaluate(objective.origin)
        point, inverse = point if point.value <= origin.value else origin, None
    return descend(objective, _method(objective, inverse, control), point, control)


def _method(objective: Objective, inverse: InverseHessian | None, control: Control) -> Method:
    price = hessian_cost(objective, first_plan(objective)) / pass_cost(objective)
    if objective.source.width <= MAX_COUPLED and price < 40:
        return QuasiNewton(objective, inverse)
    return NewtonCG(objective, control.tol)


def _sample(objective: Objective) -> Objective | None:
    """A sample that is much quicker to solve, and still has much to say about every coefficient."""
    source = objective.source
    if source.pass_cost < 400_000:
        return None
    coefficients = objective.origin.size
    size = min(int(_SAMPLE_SHARE * source.n_rows), 2500 * coefficients)
    information = size * objective.loss.curvature(objective.origin[:, :1]).min()
    if information < 4 * source.width or size < 20 * coefficients or coefficients > 1000:
        return None
    batch = source.sample(size)
    return objective.on_sample(batch) if batch.weight is None or batch.weight.any() else None
