"""Newton's direction for the coefficients and all the effects together."""

import numpy as np

from ogive.inference.absorbed.elimination import Elimination, damped_cholesky
from ogive.inference.absorbed.panel import Hessian, Panel
from ogive.objective.objective import Point
from ogive.solvers import tuning
from ogive.solvers.conjugate_gradients import Operator
from ogive.solvers.descent import DescentMethod, descend
from ogive.solvers.result import Control, Solution, Status
from ogive.types import Array

# The longest step of one effect. The line search sees only the sum of the groups' losses, so it
# would let a few overshoot to where they have no curvature to bring them back.
_REACH = 3.0
_FORCING = 1e-7, 1e-2  # the least and the most of its gradient that a direction may leave


class _System:
    """The Hessian without the largest factor: [[head, borderᵀ], [border, K]]."""

    def __init__(self, hessian: Hessian, damping: Array, scale: Array, solves: float) -> None:
        self.hessian, self.effects = hessian, Elimination(hessian, damping, solves)
        effects, largest = self.effects, hessian.border[self.effects.n_others :]
        self.border = effects.reduce(hessian.border)
        self.head = schur = hessian.columns - (largest.T * effects.inverse) @ largest
        if effects.is_direct:
            self.through = effects.solve_reduced(self.border, scale)
            schur = self.head - self.border.T @ self.through
        self.solve_head: Operator = damped_cholesky(schur, scale) if len(schur) else np.copy

    def solve(self, target: Array, forcing: float) -> Array:
        effects, border, p = self.effects, self.hessian.border, len(self.head)
        of_columns, of_effects = target[:p], target[p:, None]
        largest = of_effects[effects.n_others :, 0]
        first = of_columns - (effects.inverse * largest) @ border[effects.n_others :]
        second = effects.reduce(of_effects)
        if effects.is_direct:
            coef = self.solve_head(first - second[:, 0] @ self.through)
            others = effects.solve_reduced(second, target)[:, 0] - self.through @ coef
        else:
            diagonal = np.maximum(self.hessian.diagonal, tuning.NO_CURVATURE)
            size = np.sqrt(first @ self.solve_head(first) + (target[p:] ** 2 / diagonal).sum())
            both = np.r_[first, second[:, 0]]
            both = effects.iterate(self._product, self._extended, both, forcing * size)
            coef, others = np.split(both, [p])
        rest = effects.expand(of_effects - (border @ coef)[:, None], others[:, None])
        return np.r_[coef, rest[:, 0]]

    def _product(self, vector: Array) -> Array:
        coef, others = vector[: len(self.head)], vector[len(self.head) :]
        of_columns = self.head @ coef + others @ self.border
        return np.concatenate([of_columns, self.border @ coef + self.effects.product(others)])

    def _extended(self, precondition: Operator) -> Operator:
        p = len(self.head)
        return lambda own: np.concatenate([self.solve_head(own[:p]), precondition(own[p:])])


class AbsorbedNewton(DescentMethod):
    """It keeps a Hessian while the rows have hardly moved. `first` is that of the start."""

    name, measures = "elimination+newton", True

    def __init__(self, panel: Panel, first: Hessian, staleness: float) -> None:
        self.panel, self.first, self.staleness = panel, first, staleness
        self.system: _System | None = None
        self.forcing = _FORCING[1]

    def direction(self, point: Point) -> Array:
        panel, gradient = self.panel, point.gradient[0]
        is_first = self.system is None
        if not is_first:
            self.staleness += point.largest_change
        if self.staleness > tuning.FRESH:
            self.staleness, self.system = 0.0, None
            hessian = panel.hessian(panel.curvature(point.theta, panel.loss))
            self.system = self._damped(hessian, gradient)
        self.system = self.system or self._damped(self.first, gradient)
        self.system.effects.fell_short = False
        step = np.r_[0.0, self.system.solve(-gradient[1:], self.forcing)]
        fall = abs(gradient @ step) / max(abs(point.value), tuning.NO_CURVATURE)
        self.forcing = float(np.clip(np.sqrt(fall), *_FORCING))
        if is_first and panel.loss.can_separate and panel.batch.offset is None:
            return self._lengthened(point, step[None])
        return step[None]

    def _lengthened(self, start: Point, step: Array) -> Array:
        """From the groups' means, Newton's step is least squares, and explains R² = δ²/n of the
        classes' variance. The optimum is near 1/(1 − R²) times where it ends, as in `line_search`.
        """
        decrement = self.panel.objective.decrement(start, step)
        left = max(1 - decrement / self.panel.objective.total_weight, tuning.LEAST_LEFT)
        longer = (start.theta + step) / left - start.theta
        return longer if self.panel.objective.decrement(start, longer) >= decrement else step

    def _damped(self, hessian: Hessian, gradient: Array) -> _System:
        """Damping keeps each effect within its reach, and vanishes near the optimum."""
        damping = tuning.RESOLVED * self.first.diagonal
        if not self.panel.loss.is_quadratic:
            needed = np.abs(gradient[self.panel.first_level :]) / _REACH - hessian.diagonal
            damping = np.maximum(needed, damping)
        # An outlier's share of the first curvature may be gone, and must not swamp what is left.
        usual = self.first.diagonal.sum() * np.square(self.panel.bulk[1])
        scale = np.minimum(
            self.first.columns.diagonal(), np.maximum(usual, hessian.columns.diagonal())
        )
        # With a factor, least squares is exact after one step.
        return _System(hessian, damping, scale, np.inf if self.panel.loss.is_quadratic else 1)


def optimum(
    panel: Panel, start: Array, first: Hessian, control: Control, is_exact: bool = False
) -> Solution:
    """`first` is a Hessian that is not singular, and `is_exact` says that it is the start's."""
    is_fresh = is_exact or panel.loss.is_quadratic
    method = AbsorbedNewton(panel, first, 0.0 if is_fresh else np.inf)
    solution = descend(panel.objective, method, panel.objective.evaluate(start), control)[0]
    if solution.status is Status.CONVERGED and method.system and method.system.effects.fell_short:
        solution.status = Status.STALLED
    return solution
