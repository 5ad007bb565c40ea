"""The loop under every automatic method: a direction, a line search and a stopping rule."""

import math
from abc import ABC, abstractmethod

from ogive.objective.objective import Objective, Point
from ogive.solvers.line_search import LineSearch
from ogive.solvers.result import Control, Solution, Status
from ogive.solvers.stopping import StoppingRule
from ogive.types import Array

MAX_ITER = 1000
_PATIENCE = 8  # iterations without visible progress


class DescentMethod(ABC):
    name = "newton"  # what has run so far, for `solver_`
    hessian_error = 0.0  # by what factor the last direction may be too short; 0 if it is Newton's
    staleness = 0.0  # the swing since its Hessian was taken
    measures = False  # whether every step's movement is wanted, and not just the last steps'

    @abstractmethod
    def direction(self, point: Point) -> Array:
        """An estimate of the step to the optimum."""

    @abstractmethod
    def try_harder(self) -> bool:
        """Change to a more exact and costly direction, if there is one."""

    def certifies(self, point: Point, rule: StoppingRule) -> bool:
        """Whether no direction that this method is blind to could hide a gap."""
        return True

    def retarget(self, objective: Objective) -> bool:
        """Turn to the same loss with another penalty, if this method can."""
        return False

    def observe(self, before: Point, after: Point, fraction: float) -> None:  # noqa: B027
        """Learn from a step, which went this fraction of the way along the direction."""


def descend(
    objective: Objective, method: DescentMethod, point: Point, control: Control
) -> tuple[Solution, Point]:
    """Also returns the last point that was evaluated."""
    point.require_finite()
    rule = StoppingRule(objective, control.tol)
    max_iter = MAX_ITER if control.max_iter is None else control.max_iter
    history: list[float] = []
    control.record(history, point.value / objective.total_weight)
    idle, shortest = 0, math.inf

    while point.value > 1e-4 * rule.smallest_value:  # or else every row is fitted perfectly
        direction = method.direction(point)
        decrement = objective.decrement(point, direction)
        length = math.sqrt(abs(decrement))
        may_step = len(history) <= max_iter
        met = rule.is_met(point, length, method.hessian_error, method.staleness)
        if met and (may_step or method.hessian_error) and method.certifies(point, rule):
            if method.hessian_error and (objective.penalty.nonsmooth is None or not may_step):
                break
            theta = objective.penalty.clip(point.theta + direction)
            if _is_safe(objective, point, theta):
                control.record(history, (point.value - decrement / 2) / objective.total_weight)
                return Solution(theta, history, Status.CONVERGED, method.name), point
        if not may_step:
            return Solution(point.theta, history, Status.OUT_OF_ITERATIONS, method.name), point

        slack = 30 if method.hessian_error else 1e5
        measure = method.measures or rule.objective_is_near(point.value, length, slack)
        trial = LineSearch(objective, point, direction, decrement, measure).run()
        after, fraction = trial.point, trial.fraction
        progress = length < 0.9 * shortest or after.value < point.value * (1 - 1e-12)
        idle, shortest = 0 if progress else idle + 1, min(shortest, length)
        if fraction == 0 or idle > _PATIENCE:
            if not method.try_harder():
                status = _at_rest(objective, method, point, direction)
                return Solution(point.theta, history, status, method.name), point
            idle = 0
            continue
        rule.record(length, after.movement / (fraction * length) if measure else None)
        method.observe(point, after, fraction)
        point = after
        control.record(history, point.value / objective.total_weight)
    return Solution(point.theta, history, Status.CONVERGED, method.name), point


def _is_safe(objective: Objective, point: Point, theta: Array) -> bool:
    """So short a Newton step needs no pass to check it, unless it moves a free coefficient far.

    Saturated rows have no curvature, so a step that looks short can take them to the wrong side.
    """
    if objective.loss.is_quadratic or not objective.penalty.leaves_columns_free:
        return True
    is_far = (abs(theta - point.theta) > 1e-2 * abs(point.theta)) & objective.penalty.free
    return not is_far.any() or objective.evaluate(theta).value <= point.value * (1 + 1e-9)


def _at_rest(objective: Objective, method: DescentMethod, point: Point, direction: Array) -> Status:
    """Rounding error has ended the progress. That can fail a tiny `tol`, yet keep the promise."""
    promise = StoppingRule(objective, Control().tol)
    length = math.sqrt(abs(objective.decrement(point, direction)))
    kept = promise.objective_is_near(point.value, length) and method.certifies(point, promise)
    kept = kept and objective.evaluate(point.theta + direction, direction).movement < promise.tol
    return Status.CONVERGED if kept else Status.STALLED
