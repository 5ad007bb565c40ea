"""With an L1 penalty most coefficients are zero, so solve on the columns that may not be.

A pass over all columns then checks the optimality conditions of those left out.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ogive.data.sources.rounded import RoundedCopy, can_round
from ogive.data.sources.source import MemorySource
from ogive.objective.objective import Objective, Point
from ogive.solvers import tuning
from ogive.solvers.descent import DescentSolver, or_origin
from ogive.solvers.result import Control, Solution, Solver, Status, joined
from ogive.types import Array

_BY_STAGE = Control(tuning.STAGE_TOL, tuning.STAGE_ITER)
_ROUGHLY = Control(tuning.ROUGH_TOL, tuning.ROUGH_ITER)


class WorkingSetSolver(Solver):
    def __init__(self, choose: Callable[[Objective], Any], continues: bool) -> None:
        """`choose` gives the `DescentSolver` for the problem on the working set."""
        self.choose, self.continues = choose, continues
        self.last: tuple[Objective, Point] | None = None
        self.columns = np.empty(0, int)
        self.inner: DescentSolver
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
        if start is not None and (better := or_origin(objective, point, control)) is not point:
            point, start = better, None
        if control.max_iter != 0 and start is None:
            point = self._approach(objective, point)
        return self._solve_from(objective, point, control)

    def _approach(self, objective: Objective, point: Point) -> Point:
        """Come down to a weak penalty by stages. In one leap, more columns would join than the
        rows can tell apart, and the solver would have to weed them out one at a time."""
        source, scores = objective.source, column_scores(objective, point)
        factor = scores[np.isfinite(scores)].max(initial=0) / tuning.STAGE
        if source.n_rows > source.width or not source.in_memory:
            return point
        # Where rows saturate, each Newton step by sweeps is a stage, unless the way is very long.
        if not (self.continues or objective.loss.is_quadratic or factor > tuning.LONG_WAY):
            return point
        last = objective
        while factor > tuning.STAGE**0.5:
            stage = objective.with_penalty(objective.penalty.times(factor))
            self._solve_from(stage, stage.repenalised(point, last.penalty), _BY_STAGE)
            assert self.last is not None
            (last, point), factor = self.last, factor / tuning.STAGE
        return point if last is objective else objective.repenalised(point, last.penalty)

    def _solve_from(self, objective: Objective, point: Point, control: Control) -> Solution:
        history: list[float] = []
        control.record(history, point.value / objective.total_weight)
        finished, status, ran = False, Status.CONVERGED, "working-set"
        while True:
            scores = column_scores(objective, point)
            joining = scores > 1 + tuning.NOISE * tuning.DECADE
            outside = int(np.count_nonzero(joining) - np.count_nonzero(joining[self.columns]))
            if (finished and not outside) or status is Status.OUT_OF_ITERATIONS:
                break
            held = int(np.count_nonzero(np.isinf(scores[self.columns] if self.small else scores)))
            if outside or self.small is None:
                self._choose(objective, scores, held, grow=len(history) > 1 and finished)
            finished = outside <= held / 2 or len(history) > tuning.ROUGH_STEPS
            finished |= len(self.columns) == len(scores)
            remaining = control.after(len(history) - 1)
            rough = not finished and control.max_iter is None
            solution = self._solve_small(objective, point, _ROUGHLY if rough else remaining)
            status = Status.CONVERGED if rough else solution.status
            ran = joined(ran, solution.method)
            point = self._check(objective, solution.theta)
            # The inner solver may only have estimated its last cost.
            costs = [*solution.history[1:-1], point.value / objective.total_weight]
            for cost in costs[: len(solution.history) - 1]:
                control.record(history, cost)
        self.last = objective, point
        return Solution(point.theta, history, status, ran)

    def _choose(self, objective: Objective, scores: Array, held: int, grow: bool) -> None:
        """`grow` keeps the old columns too, so that the loop must end."""
        wanted = int(np.count_nonzero(scores > tuning.LIKELY[1 if self.last is None else 2])) - held
        # Sweeps make their own choice among the columns, where a Hessian pays for every one.
        is_eager = objective.source.in_memory and not self.continues
        most = max(held * (tuning.GROWTH if is_eager else 1), tuning.FIRST_COLUMNS)
        if objective.source.example.is_sparse:
            most = tuning.CHEAP_GROWTH * max(held, tuning.FIRST_COLUMNS)
        size = min(held + min(max(wanted, tuning.LEAST_COLUMNS), most), len(scores))
        if is_eager and size > tuning.MOST_COLUMNS * len(scores):
            size = len(scores)
        columns = np.argpartition(-scores, size - 1)[:size]
        self.columns = np.union1d(columns, self.columns) if grow else np.sort(columns)
        self.small = objective.restricted(self.columns)
        self.inner = self.choose(self.small)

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
        is_early = self.checks < tuning.EASY_CHECKS[self.continues]
        if is_early or len(theta) > 1 or not can_round(source):
            return objective.evaluate(theta)
        assert isinstance(source, MemorySource)
        small, batch = self._small(objective), source.batch
        self.rounded, self.exact = self.rounded or RoundedCopy(source), self.columns
        by_z = batch.weighted(objective.loss.evaluate(small.linear_predictor(own), batch.y)[1])
        gradient, slack = self.rounded.gradient(by_z[0], batch.weight)
        may_join = ~objective.nonsmooth.outweighs(np.abs(gradient) + slack)
        may_join[self.columns] = False
        if len(unsure := may_join.nonzero()[0]) > tuning.RECHECKED * source.width:
            return objective.evaluate(theta)
        gradient[unsure] = batch.block.columns(unsure - 1).transposed_product(by_z)[0, 1:]
        point = small.evaluate(own)
        gradient[self.columns] = point.gradient[0]
        return Point(theta, point.value, gradient[None])


def column_scores(objective: Objective, point: Point) -> Array:
    """Each column's gradient over its L1 strength: above 1 it must join, and inf if in use."""
    return objective.nonsmooth.scores(point.theta, point.gradient).max(axis=0)
