"""Decide when the optimum is near enough, by how far the margins can still move.

The gradient's size says little, since it depends on the columns' units. A step d has the
unit-free length δ = √(−g·d). Each measured step shows how far margins move for each unit of δ,
and successive lengths show how fast steps shrink. The sum of the steps to come follows.
"""

import math

import numpy as np

from ogive.objective.objective import Objective, Point
from ogive.types import Array

_MEMORY = 3


def smallest_value(objective: Objective) -> float:
    """Gaps are relative to the objective's value, or to this where that may fall to zero."""
    if objective.loss.is_quadratic:  # a line may go through every point
        return 1e-14 * objective.total_weight * objective.unit**2
    may_separate = objective.penalty.leaves_columns_free and not objective.has_optimum
    return may_separate * 1e-2 * objective.total_weight / objective.source.n_rows


class StoppingRule:
    def __init__(self, objective: Objective, tol: float) -> None:
        self.tol = max(tol, 1e-10)
        self.smallest_value = smallest_value(objective)
        self.lengths: list[float] = []
        self.reaches: list[float] = []

    def record(self, length: float, reach: float | None) -> None:
        """Note a step's δ, and its movement for each unit of δ if that was measured."""
        self.lengths.append(length)
        if reach is not None:
            self.reaches.append(reach)

    def objective_is_near(self, value: float, length: float, slack: float = 1.0) -> bool:
        # The gap is about δ²/2. At the default tolerance this asks for a twentieth of 1e-6.
        return length**2 <= slack * 1e-3 * self.tol * max(value, self.smallest_value)

    def allows_hidden(self, gap: float, value: float) -> bool:
        return gap <= 1e-5 * self.tol * max(value, self.smallest_value)

    def error(self, length: float, hessian_error: float) -> float:
        """Estimate the largest error in a margin.

        With no `hessian_error` the Hessian is sound, and this is the error after the step of this
        length. Otherwise its curvature may be that many times too large, and this is the error
        before the step.
        """
        if not self.reaches:
            return math.inf
        rate = length / self.lengths[-1]
        if len(self.lengths) > 1:
            rate = max(rate, self.lengths[-1] / self.lengths[-2])
        rate = min(rate, 0.9)
        steps_to_come = hessian_error / (1 - rate) if hessian_error else 2 * rate / (1 - rate)
        return max(self.reaches[-_MEMORY:]) * length * steps_to_come

    def is_met(self, point: Point, length: float, hessian_error: float, staleness: float) -> bool:
        """`staleness` is the swing since the Hessian was taken."""
        if length == 0:
            return True
        # A row that is on its way to saturation swings by 1 at each Newton step. Until it gets
        # there, its curvature may hide how far the other rows have to go.
        settled = (
            point.largest_change * max(hessian_error, 1) <= 0.3 * math.exp(-staleness)
            or self.tol >= 1
        )
        near = self.objective_is_near(point.value, length, 1 / max(hessian_error, 1))
        return settled and near and self.error(length, hessian_error) <= self.tol


def hidden_gap(gradient: Array, least_curvature: Array) -> float:
    """A bound on the objective's gap that does not rest on the solver's picture of the Hessian."""
    return float(np.vdot(gradient, gradient / least_curvature))


def least_curvature(diagonal: Array, l2: Array) -> Array:
    """A floor under the Hessian: the penalty, or else the least that float64 could resolve."""
    floor = np.maximum(l2, 1e-12 * diagonal)
    floor[:, 0] = 1e-4 * diagonal[:, 0]  # the intercept is nearly orthogonal to centred columns
    floor[floor == 0] = np.inf
    return floor
