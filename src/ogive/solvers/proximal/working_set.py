"""With an L1 penalty most coefficients are zero, so solve on the columns that may not be.

A pass over all columns then checks the optimality conditions of those left out.
"""

import numpy as np

from ogive.data.sources.rounded import RoundedCopy, can_round
from ogive.data.sources.source import MemorySource
from ogive.objective.objective import Objective, Point
from ogive.solvers.auto import AutoSolver
from ogive.solvers.result import Control, Solution, Solver, Status
from ogive.types import Array

_FIRST = 100  # columns
_BEFORE_ROUNDING = 8  # checks of all the columns: a single fit seldom makes as many
_STAGE = 3.0  # from one strength of the penalty to the next
_BY_STAGE = Control(tol=1000.0, max_iter=6)
_ROUGHLY = Control(tol=10.0, max_iter=4)


def suits(objective: Objective) -> bool:
    nonsmooth, source = objective.penalty.nonsmooth, objective.source
    needs_stages = source.n_rows < 3 * source.width and objective.origin.size > _FIRST
    if nonsmooth is None or not (source.width > 2 * _FIRST or needs_stages):
        return False
    # Sweeps over sparse columns make their own choice of them, and copy none.
    sweeps = source.in_memory and source.example.is_sparse and source.width > 700
    if np.count_nonzero(nonsmooth.l1) <= source.width / 2:
        return False
    return not (sweeps and objective.loss.outputs == 1) or _is_far_too_weak(objective)


def _is_far_too_weak(objective: Objective) -> bool:
    """Whether more columns than there are rows would join even under a much stronger penalty.

    Classes need no stages for that, since most of their rows saturate and drop out.
    """
    if not objective.loss.is_quadratic or objective.source.width <= objective.source.n_rows:
        return False
    pull = _pull(objective, objective.evaluate(objective.start()))
    return bool(np.count_nonzero(pull > _STAGE**3) > objective.source.n_rows)


class WorkingSetSolver(Solver):
    def __init__(self) -> None:
        self.last: tuple[Objective, Point] | None = None
        self.columns = np.empty(0, int)
        self.inner = AutoSolver(continues=True)
        self.small: Objective | None = None
        self.checks = 0
        self.rounded: RoundedCopy | None = None
        self.exact = self.columns  # with a rounded copy, only these have an exact gradient

    def solve(self, objective: Objective, control: Control, start: Array | None = None) -> Solution:
        if start is None and self.last is not None:
            point = objective.repenalised(self.last[1], self.last[0].penalty)
        else:
            point = objective.evaluate(objective.start(start))
        point.require_finite()
        if start is not None and control.max_iter != 0:  # it may be worse than no start at all
            if (origin := objective.evaluate(objective.start())).value < point.value:
                point, start = origin, None
        if control.max_iter != 0 and start is None:
            point = self._approach(objective, point)
        return self._solve_from(objective, point, control)

    def _approach(self, objective: Objective, point: Point) -> Point:
        """Come down to a weak penalty by stages. In one leap, more columns would join than the
        rows can tell apart, and the solver would have to weed them out one at a time."""
        source, pull = objective.source, _pull(objective, point)
        factor = pull[np.isfinite(pull)].max(initial=0) / _STAGE**2
        if source.n_rows > 10 * source.width or not source.in_memory:
            return point
        last = objective
        while factor > _STAGE**0.5:
            stage = objective.with_penalty(objective.penalty.times(factor))
            self._solve_from(stage, stage.repenalised(point, last.penalty), _BY_STAGE)
            assert self.last is not None
            (last, point), factor = self.last, factor / _STAGE
        return point if last is objective else objective.repenalised(point, last.penalty)

    def _solve_from(self, objective: Objective, point: Point, control: Control) -> Solution:
        history: list[float] = []
        control.record(history, point.value / objective.total_weight)
        finished, status, ran = False, Status.CONVERGED, ["working-set"]
        while True:
            pull = _pull(objective, point)
            joining = pull > 1 + 1e-9
            outside = int(np.count_nonzero(joining) - np.count_nonzero(joining[self.columns]))
            if (finished and not outside) or status is Status.OUT_OF_ITERATIONS:
                break
            held = int(np.count_nonzero(np.isinf(pull[self.columns] if self.small else pull)))
            if outside or self.small is None:
                self._choose(objective, pull, held, grow=len(history) > 1 and finished)
            finished = outside <= held / 2 or len(history) > 60
            remaining = control.after(len(history) - 1)
            rough = not finished and control.max_iter is None
            solution = self._solve_small(objective, point, _ROUGHLY if rough else remaining)
            status = Status.CONVERGED if rough else solution.status
            ran += solution.method.split("+")
            point = self._check(objective, solution.theta)
            # The inner solver may only have estimated its last cost.
            costs = [*solution.history[1:-1], point.value / objective.total_weight]
            for cost in costs[: len(solution.history) - 1]:
                control.record(history, cost)
        self.last = objective, point
        return Solution(point.theta, history, status, "+".join(dict.fromkeys(ran)))

    def _choose(self, objective: Objective, pull: Array, held: int, grow: bool) -> None:
        """`grow` keeps the old columns too, so that the loop must end."""
        wanted = int(np.count_nonzero(pull > (0.9 if self.last is None else 0.8))) - held
        size = min(held + min(max(wanted, 10), max(held, _FIRST)), len(pull))
        if objective.source.example.is_sparse:  # where rare columns cost next to nothing
            size = max(size, held + min(wanted, 10 * max(held, _FIRST)))
        columns = np.argpartition(-pull, size - 1)[:size]
        self.columns = np.union1d(columns, self.columns) if grow else np.sort(columns)
        self.small, self.inner = objective.restricted(self.columns), AutoSolver(continues=True)

    def _small(self, objective: Objective) -> Objective:
        assert self.small is not None
        return self.small.with_penalty(objective.penalty.columns(self.columns))

    def _solve_small(self, objective: Objective, point: Point, control: Control) -> Solution:
        small, theta = self._small(objective), point.theta.take(self.columns, 1)
        if self.rounded is not None and self.exact is not self.columns:
            return self.inner.resume(small, small.evaluate(theta), control)
        known = Point(theta, point.value, point.gradient.take(self.columns, 1))
        return self.inner.resume(small, known, control)

    def _check(self, objective: Objective, own: Array) -> Point:
        """Evaluate on all the columns: along a path, those left out come from a rounded copy."""
        theta, source = np.zeros(objective.origin.shape), objective.source
        theta[:, self.columns] = own
        self.checks += 1
        if self.checks < _BEFORE_ROUNDING or len(theta) > 1 or not can_round(source):
            return objective.evaluate(theta)
        assert isinstance(source, MemorySource)
        assert objective.penalty.nonsmooth is not None
        small, batch = self._small(objective), source.batch
        self.rounded, self.exact = self.rounded or RoundedCopy(source), self.columns
        slopes = batch.weighted(objective.loss.evaluate(small.linear_predictor(own), batch.y)[1])
        gradient, slack = self.rounded.gradient(slopes[0], batch.weight)
        in_doubt = ~(np.abs(gradient) + slack < objective.penalty.nonsmooth.l1)  # NaN is in doubt
        in_doubt[self.columns] = False
        if len(doubted := in_doubt.nonzero()[0]) > source.width / 30:
            return objective.evaluate(theta)
        gradient[doubted] = batch.block.columns(doubted - 1).transposed_product(slopes)[0, 1:]
        point = small.evaluate(own)
        gradient[self.columns] = point.gradient[0]
        return Point(theta, point.value, gradient[None])


def _pull(objective: Objective, point: Point) -> Array:
    """Each column's gradient over its L1 strength: above 1 it must join, and inf if in use."""
    nonsmooth = objective.penalty.nonsmooth
    assert nonsmooth is not None
    pull = nonsmooth.pull(point.gradient).max(axis=0) / nonsmooth.l1
    pull[point.theta.any(axis=0) | (nonsmooth.l1 == 0)] = np.inf
    return pull
