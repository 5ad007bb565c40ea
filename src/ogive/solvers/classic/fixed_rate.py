"""Gradient descent exactly as the lectures give it: θ ← θ − α·∇J, from zero."""

import math

import numpy as np

from ogive.objective.objective import Objective
from ogive.solvers.classic.optimality import OptimalityCheck
from ogive.solvers.result import Control, Solution, Solver, Status
from ogive.types import Array

_MAX_ITER = 10_000
_WINDOW = 100  # iterations: a cost may swing above its start for a while and still come down


class FixedRateSolver(Solver):
    def __init__(
        self, rate: float, zero: Array, scale: Array | float, reference: Solver | None
    ) -> None:
        """The update is for the columns (X − centre − zero) / scale.

        With no `reference` there is no optimality check.
        """
        self.rate, self.zero, self.scale, self.reference = rate, zero, scale, reference

    def _step(self, gradient: Array) -> Array:
        """The gradient in the lecture's coordinates, as a change to θ."""
        step = gradient.copy()
        step[:, 1:] = (gradient[:, 1:] - gradient[:, :1] * self.zero) / self.scale**2
        step[:, 0] -= step[:, 1:] @ self.zero
        return step

    def solve(self, objective: Objective, control: Control, start: Array | None = None) -> Solution:
        check = self.reference and OptimalityCheck(objective, control.tol, self.reference)
        point = best = objective.evaluate(0 * objective.origin if start is None else start)
        point.require_finite()
        history: list[float] = []
        control.record(history, point.value / objective.total_weight)
        for done in range(1, 1 + (_MAX_ITER if control.max_iter is None else control.max_iter)):
            step = self.rate / objective.total_weight * self._step(point.gradient)
            point = objective.evaluate(point.theta - step)
            control.record(history, point.value / objective.total_weight)
            best = point if point.value < best.value else best
            if _has_blown_up(history):
                return Solution(
                    best.theta, history, Status.DIVERGED, "gd", self._safe_rate(objective)
                )
            if check and control.max_iter is None and done % 50 == 0 and check.passes(point):
                break
        if not check or check.passes(point):
            return Solution(point.theta, history, Status.CONVERGED, "gd")
        if max(np.diff(history[-10:]), default=0) > 1e-9 * history[0]:
            return Solution(point.theta, history, Status.DIVERGED, "gd", self._safe_rate(objective))
        return Solution(point.theta, history, Status.OUT_OF_ITERATIONS, "gd")

    def _safe_rate(self, objective: Objective) -> float:
        """1/L, where L is the greatest curvature of J. Every step at that rate lowers the cost."""
        product = objective.hessian_product(0 * objective.origin)
        vector = np.cos(np.arange(objective.origin.size) ** 2).reshape(objective.origin.shape)
        for _ in range(30):
            vector = self._step(product(vector / np.linalg.norm(vector)))
        # Softmax's curvature is 1/K at zero, and can reach 1/2.
        most = np.linalg.norm(vector) * max(1, objective.loss.outputs / 2)
        rate = objective.total_weight / most
        power = 10.0 ** math.floor(math.log10(rate))
        return math.floor(rate / power) * power


def _has_blown_up(history: list[float]) -> bool:
    if not history[-1] <= 1000 * history[0]:
        return True
    return (
        len(history) % _WINDOW == 0 and float(np.mean(history[-_WINDOW // 2 :])) > 1.2 * history[0]
    )
