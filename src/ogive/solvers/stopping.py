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
    def __init__(self, objective: Objective, tol: float) -> None:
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
        self.lengths: list[float] = []  # each step's δ
        self.reaches: list[float] = []  # each measured step's movement for each unit of δ

    def objective_is_near(self, value: float, length: float, slack: float = 1.0) -> bool:
        return length**2 <= slack * tuning.GAP * self.tol * max(abs(value), self.smallest_value)

    def allows_hidden(self, gap: float, value: float) -> bool:
        return gap <= tuning.HIDDEN_GAP * self.tol * max(abs(value), self.smallest_value)

    def movement(self, length: float) -> float:
        """How far a step of this length is expected to move the linear predictor."""
        return max(self.reaches[-tuning.RECENT :]) * length

    def is_met(
        self,
        point: Point,
        length: float,
        hessian_error: float,
        staleness: float,
        uneven: bool = False,
    ) -> bool:
        """With no `hessian_error` the Hessian is sound, and this judges the point after the step of
        this length. Otherwise its curvature may be that many times too large, and this judges the
        point before the step."""
        if length == 0 or not self.reaches:
            return length == 0
        # Until a saturating row has settled, its curvature may hide how far the others have to go.
        factor, lengths = max(hessian_error, 1), self.lengths
        settled = point.largest_change * factor <= tuning.SETTLED * math.exp(-staleness)
        if not (
            (settled or self.tol >= 1) and self.objective_is_near(point.value, length, 1 / factor)
        ):
            return False
        rate = max(length / lengths[-1], lengths[-1] / lengths[-2] if len(lengths) > 1 else 0)
        if uneven and len(lengths) >= tuning.RECENT:
            rate = (length / lengths[-tuning.RECENT]) ** (1 / tuning.RECENT)
        rate = min(rate, tuning.SLOWEST_RATE)
        steps_to_come = (hessian_error or 2 * rate) / (1 - rate)
        return self.movement(length) * steps_to_come <= self.tol


def hidden_gap(gradient: Array, least_curvature: Array) -> float:
    """A bound on the objective's gap that does not rest on the solver's picture of the Hessian."""
    return float(np.vdot(gradient, gradient / least_curvature))


def least_curvature(objective: Objective, diagonal: Array) -> Array:
    """A floor under the Hessian: the penalty, or else the least that float64 could resolve."""
    floor = np.maximum(objective.penalty.diagonal(), tuning.RESOLVED * diagonal)
    floor[:, 0] = tuning.INTERCEPT_FLOOR * diagonal[:, 0]
    floor[floor == 0] = np.inf
    return floor
