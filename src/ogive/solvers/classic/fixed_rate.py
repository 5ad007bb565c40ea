"""Gradient descent exactly as the textbooks give it: θ ← θ − α·∇J, from zero."""

import math

import numpy as np

from ogive.objective.objective import Objective, Point
from ogive.solvers import tuning
from ogive.solvers.classic.optimality import coordinates_at, is_optimal
from ogive.solvers.result import Control, Solution, Solver, Status
from ogive.solvers.stopping import StoppingRule
from ogive.types import Array


class FixedRateSolver(Solver):
    def __init__(self, rate: float, zero: Array, scale: Array | float, checks: bool | None) -> None:
        """The update is for the columns (X − centre − zero) / scale.

        Unless it `checks`, it takes every step and does not ask whether they reached the optimum.
        """
        self.rate, self.zero, self.scale, self.checks = rate, zero, scale, checks

    def _step(self, gradient: Array) -> Array:
        """The gradient in the textbook's coordinates, as a change to θ."""
        step = gradient.copy()
        step[:, 1:] = (gradient[:, 1:] - gradient[:, :1] * self.zero) / self.scale**2
        step[:, 0] -= step[:, 1:] @ self.zero
        return step

    def solve(self, objective: Objective, control: Control, start: Array | None = None) -> Solution:
        point = best = objective.evaluate(0 * objective.origin if start is None else start)
        point.require_finite()
        history: list[float] = []
        control.record(history, point.value / objective.total_weight)
        limit = tuning.FIXED_RATE_ITER if control.max_iter is None else control.max_iter
        for done in range(1, 1 + limit):
            step = self.rate / objective.total_weight * self._step(point.gradient)
            point = objective.evaluate(point.theta - step)
            control.record(history, point.value / objective.total_weight)
            best = point if point.value < best.value else best
            if _has_blown_up(history):
                return Solution(
                    best.theta, history, Status.DIVERGED, "gd", self._safe_rate(objective)
                )
            is_due = self.checks and control.max_iter is None and done % tuning.CHECK_EVERY == 0
            if is_due and _has_arrived(objective, point, control.tol, history):
                break
        if not self.checks or _has_arrived(objective, point, control.tol, history):
            return Solution(point.theta, history, Status.CONVERGED, "gd")
        rises = np.diff(history[-tuning.PATIENCE :])
        if max(rises, default=0) > tuning.DECADE * tuning.NOISE * abs(history[0]):
            return Solution(point.theta, history, Status.DIVERGED, "gd", self._safe_rate(objective))
        return Solution(point.theta, history, Status.OUT_OF_ITERATIONS, "gd")

    def _safe_rate(self, objective: Objective) -> float:
        """1/L, where L is J's greatest curvature at zero. Each step at that rate lowers the cost
        while the curvature stays under 2L, as the logit's and the probit's always do."""
        product = objective.hessian_product(0 * objective.origin)
        vector = np.cos(np.arange(objective.origin.size) ** 2).reshape(objective.origin.shape)
        for _ in range(tuning.POWER_STEPS):
            vector = self._step(product(vector / np.linalg.norm(vector)))
        # Softmax's curvature is 1/K at zero, and can reach 1/2.
        most = np.linalg.norm(vector) * max(1, objective.loss.outputs / 2)
        rate = objective.total_weight / most
        power = 10.0 ** math.floor(math.log10(rate))
        return math.floor(rate / power) * power


def _has_arrived(objective: Objective, point: Point, tol: float, history: list[float]) -> bool:
    """The gap is no less than a step's fall, which costs nothing to ask about first."""
    fall = np.ptp(history[-2:]) * objective.total_weight
    if not StoppingRule(objective, max(tol, tuning.TOL)).objective_is_near(point.value, fall**0.5):
        return False
    return is_optimal(objective, point, tol, coordinates_at(objective, point.theta))


def _has_blown_up(history: list[float]) -> bool:
    """A cost may stay above its start for a while and still come down."""
    first, window = history[0], tuning.CHECK_EVERY
    if not history[-1] - first <= tuning.BLOWN_UP * abs(first):
        return True
    is_due = len(history) % (2 * window) == 0
    return is_due and float(np.mean(history[-window:])) - first > tuning.LINGERING * abs(first)
