"""The check on a classic solver: is its answer as near the optimum as the promise says?"""

from dataclasses import replace

from ogive.objective.objective import Objective, Point
from ogive.solvers import tuning
from ogive.solvers.conjugate_gradients import conjugate_gradients
from ogive.solvers.curvature import InverseHessian, invert_hessian
from ogive.solvers.diagonal import CentredDiagonal
from ogive.solvers.quasi_newton import first_plan
from ogive.solvers.stopping import StoppingRule, hidden_gap, least_curvature
from ogive.types import Array

Coordinates = InverseHessian | CentredDiagonal  # a matrix T for which Tᵀ·H·T is near the identity


def coordinates_at(objective: Objective, theta: Array) -> Coordinates:
    source = objective.source
    if source.width > tuning.WHITEN_WIDTH:
        return CentredDiagonal(objective, theta)
    plan = first_plan(objective)
    share = min(1.0, max(plan.share, tuning.WHITEN_ROWS * source.width / source.n_rows))
    return invert_hessian(objective, theta, replace(plan, share=share, bordered=False))


def is_optimal(objective: Objective, point: Point, tol: float, coordinates: Coordinates) -> bool:
    """A small gradient proves little, so measure one Newton step from the point, and discard it.

    While that step leaves the curvature as it is, it is the distance to the optimum, within half.
    """
    rule = StoppingRule(objective, max(tol, tuning.LEAST_INEXACT_TOL))
    if abs(point.value) <= rule.perfect_value:
        return True
    step = _newton_step(objective, point, coordinates, rule)
    if step is None or not rule.objective_is_near(
        point.value, abs(objective.decrement(point, step)) ** 0.5
    ):
        return False
    after = objective.evaluate(point.theta + step, step)
    return after.movement <= rule.tol / 2 and (after.largest_change <= tuning.SETTLED or tol >= 1)


def _newton_step(
    objective: Objective, point: Point, inverse: Coordinates, rule: StoppingRule
) -> Array | None:
    """None once it is plainly too long, or if conjugate gradients cannot bound what they miss."""
    if isinstance(inverse, InverseHessian) and inverse.plan.is_exact:
        return -inverse(point.gradient)
    floor = least_curvature(objective, objective.hessian_moments(point.theta)[1])
    for step, residual, left, decrement in conjugate_gradients(
        objective.hessian_product(point.theta), inverse, point.gradient, tuning.MAX_PRODUCTS
    ):
        if not rule.objective_is_near(point.value, decrement**0.5):  # and δ only grows
            break
        hidden = hidden_gap(residual, floor)
        if left <= tuning.CLOSE_FORCING and rule.allows_hidden(hidden, point.value):
            return step
    return None
