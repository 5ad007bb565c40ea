"""The loop under every automatic method: a direction, a line search and a stopping rule."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable

from ogive.objective.objective import Objective, Point
from ogive.solvers import tuning
from ogive.solvers.line_search import line_search
from ogive.solvers.result import Control, Solution, Solver, Status, joined
from ogive.solvers.stopping import StoppingRule
from ogive.types import Array

_ROUGHLY = Control(tuning.SAMPLE_TOL, tuning.SAMPLE_ITER)


class DescentMethod(ABC):
    name = "newton"  # what has run so far, for `solver_`
    hessian_error = 0.0  # by what factor the last direction may be too short; 0 if it is Newton's
    staleness = 0.0  # the largest change in the linear predictor since its Hessian was taken
    measures = False  # whether every step's movement is wanted, and not just the last steps'
    takes_many_steps = False  # which are uneven, and of which only the last need measuring
    is_single = False  # whether passes may be in float32, while steps are too long to notice

    def __init__(self, objective: Objective, tol: float, keep: bool = False) -> None:
        """`keep` says that more penalties will follow, through `retarget`."""
        self.objective, self.tol, self.keep = objective, tol, keep

    def first_point(self, theta: Array) -> Point:
        return self.objective.evaluate(theta, single=self.is_single)

    @abstractmethod
    def direction(self, point: Point) -> Array | DescentMethod | None:
        """An estimate of the step to the optimum, a method to take over, or None to give up."""

    def try_harder(self) -> bool:
        """Change to a more exact and costly direction, if there is one."""
        return False

    def certifies(self, point: Point, rule: StoppingRule) -> bool:
        """Whether no direction that this method is blind to could hide a gap."""
        return True

    def hidden_gap(self, point: Point) -> float:
        """A bound on that gap, if the gradient alone gives one."""
        return 0.0

    def retarget(self, objective: Objective) -> bool:
        """Turn to the same loss with another penalty, if this method can."""
        return False

    def observe(self, before: Point, after: Point, fraction: float) -> None:  # noqa: B027
        """Learn from a step, which went this fraction of the way along the direction."""

    def start_from(self, sample: Objective, theta: Array) -> None:  # noqa: B027
        """Learn from a sample of the rows, whose optimum is θ."""

    def start_near(self) -> None:  # noqa: B027
        """Learn that the start is a like problem's optimum, so curvature will hardly change."""


class DescentSolver(Solver):
    """Runs one kind of method. A tall problem starts from the optimum of a sample of its rows."""

    def __init__(
        self, kind: Callable[[Objective, float, bool], DescentMethod], continues: bool = False
    ) -> None:
        self.kind, self.continues = kind, continues
        self.method: DescentMethod | None = None
        self.last: tuple[Objective, Point] | None = None

    def solve(self, objective: Objective, control: Control, start: Array | None = None) -> Solution:
        if start is None and self.last is not None:
            point = objective.repenalised(self.last[1], self.last[0].penalty)
            return self.resume(objective, point, control)
        self.method = method = self.kind(objective, control.tol, self.continues)
        may_sample = control.max_iter != 0 and objective.source.pass_cost >= tuning.SAMPLE_FROM
        sample, expected = _sample(objective) if start is None and may_sample else None, -math.inf
        if sample is not None:
            rough = DescentSolver(self.kind).solve(sample, _ROUGHLY)
            if rough.status is Status.CONVERGED:
                start, expected = rough.theta, rough.history[-1] * objective.total_weight
                expected *= tuning.OVERFIT
        point = method.first_point(objective.start(start))
        if start is not None and not point.value <= expected:
            point = or_origin(objective, point, control)
        elif sample is not None and start is not None and control is not _ROUGHLY:
            method.start_from(sample, start)
        if control.starts_near:
            method.start_near()
        solution, point = descend(objective, method, point, control)
        self.last = objective, point
        return solution

    def resume(self, objective: Objective, point: Point, control: Control) -> Solution:
        """Go on from a point of this objective, whose loss is that of any earlier call."""
        if self.method is None or not self.method.retarget(objective):
            self.method = self.kind(objective, control.tol, self.continues)
        solution, point = descend(objective, self.method, point, control)
        self.last = objective, point
        return solution


def or_origin(objective: Objective, point: Point, control: Control) -> Point:
    """A start may be worse than none at all. With no steps to take, it stands."""
    origin = point if control.max_iter == 0 else objective.evaluate(objective.start())
    return point if point.value <= origin.value else origin


def _sample(objective: Objective) -> Objective | None:
    """A sample that is much quicker to solve, and still has much to say about every coefficient."""
    source, (least, most), count = objective.source, tuning.SAMPLE_ROWS, objective.origin.size
    size = min(int(tuning.SAMPLE_SHARE * source.n_rows), most * count)
    if size < least * count or count > tuning.SAMPLE_SIZE:
        return None
    information = size * objective.loss.curvature(objective.origin[:, :1], None).min()
    if information < tuning.SAMPLE_INFORMATION * source.width:
        return None
    batch = source.sample(size)
    return objective.on_sample(batch) if batch.weight is None or batch.weight.any() else None


def descend(
    objective: Objective, method: DescentMethod, point: Point, control: Control
) -> tuple[Solution, Point]:
    """Also returns the last point that was evaluated. The objective may have either sign."""
    point.require_finite()
    rule = StoppingRule(objective, control.tol, control.judges_rows)
    max_iter = tuning.MAX_ITER if control.max_iter is None else control.max_iter
    history: list[float] = []
    control.record(history, point.value / objective.total_weight)
    idle, shortest, earlier, final, status = 0, math.inf, "", None, Status.CONVERGED

    while not abs(point.value) <= rule.perfect_value:
        if (direction := method.direction(point)) is None:
            status = Status.STALLED
            break
        if isinstance(direction, DescentMethod):
            earlier, method = joined(earlier, method.name), direction
            continue
        if point.is_single and not method.is_single:
            point = objective.evaluate(point.theta)
            continue
        decrement = objective.decrement(point, direction)
        length, may_step = math.sqrt(abs(decrement)), len(history) <= max_iter
        stiffness, uneven = method.hessian_error, method.takes_many_steps
        if not may_step:
            rule.least_left = 1.0
        met = rule.is_met(point, length, stiffness, method.staleness, uneven)
        if met and (may_step or stiffness) and method.certifies(point, rule):
            is_smooth = objective.penalty.nonsmooth is None
            if stiffness and (not may_step or (is_smooth and not rule.takes_step(length, uneven))):
                break
            theta = objective.start(point.theta + direction)
            if not objective.penalty.leaves_columns_free or _is_safe(objective, point, theta):
                control.record(history, (point.value - decrement / 2) / objective.total_weight)
                final = theta
                break
        if not may_step:
            status = Status.OUT_OF_ITERATIONS
            break

        slack = tuning.MEASURE_SLACK[bool(method.hessian_error)]
        measure = method.measures or rule.objective_is_near(point.value, length, slack)
        if uneven and rule.lengths:  # measuring adds half to a pass
            measure = _next_may_be_last(method, rule, point, length)
        if method.is_single and rule.reaches:
            method.is_single = rule.movement(length) > tuning.SINGLE_MOVEMENT * stiffness
        single = method.is_single
        fraction, after = line_search(objective, point, direction, decrement, measure, single)
        resolved = tuning.SINGLE_NOISE if single else tuning.RESOLVED
        fell = point.value - after.value > resolved * abs(point.value)
        idle = 0 if fell or length < tuning.PROGRESS * shortest else idle + 1
        shortest = min(shortest, length)
        if fraction == 0 or idle > tuning.PATIENCE:
            if point.is_single or single:
                method.is_single, point = False, objective.evaluate(point.theta)
            elif not method.try_harder():
                status = _at_rest(objective, method, point, direction)
                break
            idle = 0
            continue
        rule.lengths.append(length)
        if measure:
            rule.reaches.append(after.movement / (fraction * length))
        method.observe(point, after, fraction)
        point = after
        control.record(history, point.value / objective.total_weight)
    name = joined(earlier, method.name) if earlier else method.name
    return Solution(point.theta if final is None else final, history, status, name), point


def _next_may_be_last(
    method: DescentMethod, rule: StoppingRule, point: Point, length: float
) -> bool:
    """Whether the rule could be met after this step, if steps go on shrinking as they have."""
    rate = rule.rate(length, uneven=True)
    shrunk = rate / tuning.LAST_STEPS
    if not rule.allows_hidden(shrunk**2 * method.hidden_gap(point), point.value):
        return False
    if not (rule.reaches and rule.judges_rows):
        return True
    return rule.error(shrunk * length, rate, method.hessian_error) <= rule.tol


def _is_safe(objective: Objective, point: Point, theta: Array) -> bool:
    """So short a Newton step needs no pass to check it, unless it moves a free coefficient far.

    Saturated rows have no curvature, so a step that looks short can take them to the wrong side.
    """
    is_far = abs(theta - point.theta) > tuning.SHORT_STEP * abs(point.theta)
    if objective.loss.is_quadratic or not (is_far & objective.penalty.free).any():
        return True
    return objective.evaluate(theta).value - point.value <= tuning.NOISE * abs(point.value)


def _at_rest(objective: Objective, method: DescentMethod, point: Point, direction: Array) -> Status:
    """Rounding error has ended the progress. That can fail a tiny `tol`, yet keep the promise."""
    promise = StoppingRule(objective, tuning.TOL)
    length = math.sqrt(abs(objective.decrement(point, direction)))
    kept = promise.objective_is_near(point.value, length) and method.certifies(point, promise)
    kept = kept and objective.evaluate(point.theta + direction, direction).movement < promise.tol
    return Status.CONVERGED if kept else Status.STALLED
