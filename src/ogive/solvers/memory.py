"""L-BFGS's recent steps, each with the change in the gradient (Nocedal, 1980).

They are kept as the lines of S and Y, so that each of the usual two loops is two products and a
solve with R, the upper triangle of S·Yᵀ (Byrd, Nocedal and Schnabel, 1994).
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg.blas import dtrsv

from ogive.solvers import tuning
from ogive.types import Array


class Memory:
    def __init__(self, size: int = tuning.MEMORY, conjugates: bool = False) -> None:
        self.size, self.conjugates = size, conjugates
        self.lines: list[int] = []  # of S and Y, from the oldest pair to the newest

    def __len__(self) -> int:
        return len(self.lines)

    def recent(self, count: int) -> list[tuple[Array, Array]]:
        """The last steps with their changes, flattened."""
        return [(self.steps[line], self.changes[line]) for line in self.lines[-count:]]

    def learn(self, step: Array, change: Array) -> None:
        step, change, lines = step.ravel(), change.ravel(), self.lines
        if not (curvature := float(step @ change)) > 0:
            return
        if not lines:
            self.steps, self.changes = np.empty((2, self.size, len(step)))
            self.triangle = np.zeros((self.size, self.size))
        elif self.conjugates:
            step, change, curvature = self._conjugated(step, change, curvature)
        if len(lines) == self.size:
            self.triangle[:-1, :-1] = self.triangle[1:, 1:]
        lines.append(lines.pop(0) if len(lines) == self.size else len(lines))
        self.order, count = np.array(lines), len(lines)
        self.steps[lines[-1]], self.changes[lines[-1]] = step, change
        self.triangle[:count, count - 1] = (self.steps[:count] @ change)[self.order]
        self.triangle[count - 1, count - 1] = self.curvature = curvature

    def _conjugated(self, step: Array, change: Array, own: float) -> tuple[Array, Array, float]:
        """Without the part along the last step, so that learning this pair keeps that one true.

        An exact line search would do the same. It needs both pairs to tell of one Hessian.
        """
        last_step, last_change = self.steps[self.lines[-1]], self.changes[self.lines[-1]]
        last = self.curvature
        one, other = float(step @ last_change) / last, float(last_step @ change) / last
        agree = one * other > 0 and abs(one - other) < tuning.ASYMMETRY * (own / last) ** 0.5
        left = own - one * other * last
        if not (agree and left > tuning.LEAST_NEW * own):
            return step, change, own
        return step - one * last_step, change - other * last_change, left

    def scale(self, inverse: Callable[[Array], Array], outputs: int) -> float:
        """What fits this inverse to the last step (Nocedal and Wright, equation 7.20)."""
        if not self.lines:
            return 1.0
        change = self.changes[self.lines[-1]].reshape(outputs, -1)
        return float(self.curvature / np.vdot(change, inverse(change)))

    def direction(
        self, gradient: Array, inverse: Callable[[Array], Array], scale: float = 1.0
    ) -> Array:
        """With this multiple of this inverse Hessian as the initial matrix."""
        if not (count := len(self.lines)):
            return inverse(-scale * gradient)
        steps, changes, order = self.steps[:count], self.changes[:count], self.order
        lower, by_line = self.triangle[:count, :count].T, np.empty(count)  # which is Rᵀ
        by_line[order] = amounts = dtrsv(lower, (steps @ gradient.ravel())[order], 1, 0, 1, 1)
        vector = (by_line @ changes).reshape(gradient.shape)
        vector -= gradient
        vector = scale * inverse(vector).ravel()
        left = lower.diagonal() * amounts + (changes @ vector)[order]
        by_line[order] = dtrsv(lower, left, 1, 0, 1, 0)
        vector -= by_line @ steps
        return vector.reshape(gradient.shape)
