"""Decide when the optimum is near enough, by how far the linear predictor can still move.

The gradient's size says little, since it depends on the columns' units. A step d has the
unit-free length δ = √(−g·d). Each measured step shows how far the linear predictor moves for each
unit of δ, and successive lengths show how fast steps shrink. The sum of the steps to come follows.
docs/architecture.md has the derivation.
"""

import math

import numpy as np

from ogive.objective.objective import Objective, Point
from ogive.solvers import tuning
from ogive.types import Array


class StoppingRule:
    def __init__(self, objective: Objective, tol: float, judges_rows: bool = True) -> None:
        self.judges_rows = judges_rows
        self.tol, weight = max(tol, tuning.LEAST_TOL), objective.total_weight
        # Gaps are relative to the objective's size, or to this where that may fall to zero.
        self.smallest_value = 0.0
        if objective.loss.is_quadratic:  # a line may go through every point
            self.smallest_value = tuning.ROUNDING * weight * objective.unit**2
        elif objective.loss.can_separate and not objective.has_optimum:
            may_separate = objective.penalty.leaves_columns_free
            self.smallest_value = may_separate * tuning.SEPARATED * weight / objective.source.n_rows
        # Only those two kinds of loss are known to have their infimum at zero.
        self.perfect_value = tuning.PERFECT * self.smallest_value or -math.inf
        is_credited = objective.loss.can_separate and objective.penalty.nonsmooth is None
        self.least_left = tuning.LEAST_LEFT_OVER if is_credited else 1.0
        self.lengths: list[float] = []  # each step's δ
        self.reaches: list[float] = []  # each measured step's movement for each unit of δ

    def objective_is_near(self, value: float, length: float, slack: float = 1.0) -> bool:
        return length**2 <= slack * tuning.GAP * self.tol * max(abs(value), self.smallest_value)

    def allows_hidden(self, gap: float, value: float) -> bool:
        return gap <= tuning.HIDDEN_GAP * self.tol * max(abs(value), self.smallest_value)

    def movement(self, length: float) -> float:
        """How far a step of this length is expected to move the linear predictor."""
        return max(self.reaches[-tuning.RECENT :]) * length

    def rate(self, length: float, uneven: bool) -> float:
        """By what factor δ has been shrinking at each step, up to this one."""
        lengths = self.lengths
        if uneven and len(lengths) >= tuning.RECENT:
            rate = (length / lengths[-tuning.RECENT]) ** (1 / tuning.RECENT)
        else:
            rate = max(length / lengths[-1], lengths[-1] / lengths[-2] if len(lengths) > 1 else 0)
        return min(rate, tuning.SLOWEST_RATE)

    def error(self, length: float, rate: float, hessian_error: float) -> float:
        """In the linear predictor, of the point after a step of this length.

        With no `hessian_error` the Hessian is sound. Otherwise its curvature may be that many
        times too large, and the step is credited with a limited gain, or none.
        """
        left = 2 * rate  # of the way, with a margin
        if hessian_error:
            left = hessian_error * min(max(left, self.least_left), 1.0)
        return max(self.reaches[-tuning.RECENT :]) * length * left / (1 - rate)

    def takes_step(self, length: float, uneven: bool) -> bool:
        """Whether an inexact last step, which no pass will check, can be trusted to help."""
        return bool(self.lengths) and max(2 * self.rate(length, uneven), self.least_left) < 1

    def is_met(
        self,
        point: Point,
        length: float,
        hessian_error: float,
        staleness: float,
        uneven: bool = False,
    ) -> bool:
        if length == 0 or not self.reaches:
            return length == 0
        factor = max(hessian_error, 1)
        is_near = self.objective_is_near(point.value, length, 1 / factor)
        if not (is_near and self.judges_rows):
            return is_near
        # Until a saturating row has settled, its curvature may hide how far the others have to go.
        settled = point.largest_change * factor <= tuning.SETTLED * math.exp(-staleness)
        if not (settled or self.tol >= 1):
            return False
        return self.error(length, self.rate(length, uneven), hessian_error) <= self.tol


def hidden_gap(gradient: Array, least_curvature: Array) -> float:
    """A bound on the objective's gap that does not rest on the solver's picture of the Hessian."""
    return float(np.vdot(gradient, gradient / least_curvature))


def least_curvature(objective: Objective, diagonal: Array) -> Array:
    """A floor under the Hessian: the penalty, or else the least that float64 could resolve."""
    floor = np.maximum(objective.penalty.diagonal(), tuning.RESOLVED * diagonal)
    floor[:, 0] = tuning.INTERCEPT_FLOOR * diagonal[:, 0]
    floor[floor == 0] = np.inf
    return floor
