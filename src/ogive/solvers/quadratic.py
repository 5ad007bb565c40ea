"""Minimise a quadratic model of the objective together with the penalty's kinks.

Coordinate descent finds most of the zeros cheaply. An active-set method then finishes exactly, at
a pace that does not depend on the columns' units or correlation.
"""

from abc import ABC, abstractmethod

import numpy as np
from scipy.linalg import blas

from ogive.objective.objective import Point
from ogive.objective.penalty import Kinks, Penalty
from ogive.solvers.factor import Factor, any_factor
from ogive.types import Array

_ROUNDS = 300
_SWEEP_FROM = 150  # coefficients: fewer do not pay for loading Numba
DAMPING = 1e-13  # of the diagonal: makes collinear columns solvable


class Quadratic(ABC):
    """The Hessian of the loss and the L2 term. Vectors have the shape of θ."""

    @abstractmethod
    def times(self, vector: Array) -> Array: ...

    @abstractmethod
    def solve(self, moving: Array, slope: Array) -> Array:
        """Newton's step when only the `moving` coefficients may change."""


class DenseQuadratic(Quadratic):
    def __init__(self, matrix: Array, compiled: bool) -> None:
        """`matrix` is the loss's part. `use` adds the penalty's."""
        self.matrix, self.sweeps = matrix, len(matrix) >= (16 if compiled else _SWEEP_FROM)
        self.ridge = np.zeros(len(matrix))
        self.factored: tuple[Array, Factor] | None = None

    def use(self, penalty: Penalty) -> None:
        l2, diagonal = penalty.l2, self.matrix.diagonal()
        ridge = np.tile(l2, len(diagonal) // len(l2)) + DAMPING * diagonal
        self.ridge, self.factored = np.where(ridge > 0, ridge, 1e-100), None

    def learn(self, step: Array, change: Array) -> None:
        """The BFGS update, from a step and the change that it made to the gradient."""
        step = step.ravel()
        change, expected = change.ravel() - self.ridge * step, self.matrix @ step
        actual, modelled = step @ change, step @ expected
        if 0.1 * modelled < actual < 10 * modelled:
            for vector, factor in ((change, 1 / actual), (expected, -1 / modelled)):
                blas.dger(factor, vector, vector, a=self.matrix.T, overwrite_a=1)
            self.factored = None

    def times(self, vector: Array) -> Array:
        return (self.matrix @ vector.ravel() + self.ridge * vector.ravel()).reshape(vector.shape)

    def solve(self, moving: Array, slope: Array) -> Array:
        index = np.flatnonzero(moving)
        if self.factored is None or not np.array_equal(index, self.factored[0]):
            self.factored = index, self._factor(index)
        step = np.zeros(slope.shape)
        step.flat[index] = -self.factored[1](slope.flat[index])
        return step

    def _factor(self, index: Array) -> Factor:
        face = self.matrix.take(index, 0).take(index, 1)
        face.flat[:: len(index) + 1] += self.ridge[index]
        return any_factor(face, face.diagonal(), DAMPING / 10)

    def minimise(self, point: Point, kinks: Kinks) -> Array:
        x = point.theta.copy()
        if self.sweeps:
            from ogive.kernels.sweeps import gram_sweeps

            table = np.tile([kinks.l1, kinks.lower, kinks.upper], len(x))
            gram_sweeps(
                self.matrix, self.ridge, table, x.ravel(), point.gradient.flatten(), 1e-4, 12
            )
        return finish(self, point, kinks, x)


def finish(model: Quadratic, point: Point, kinks: Kinks, x: Array, rounds: int = _ROUNDS) -> Array:
    """The active-set method, from x."""
    solved = False
    for _ in range(rounds):
        slope = kinks.violation(x, point.gradient + model.times(x - point.theta))
        resting = ((x == 0) & (kinks.l1 > 0)) | (x == kinks.lower) | (x == kinks.upper)
        joining = resting & (np.abs(slope) > 1e-10 * kinks.l1)
        if solved and not joining.any():
            break
        # Between `low` and `high` a coefficient meets no kink.
        side = np.where(x == 0, -slope, x) * kinks.l1
        low = np.where(side > 0, np.maximum(kinks.lower, 0), kinks.lower)
        high = np.where(side < 0, np.minimum(kinks.upper, 0), kinks.upper)
        moving = joining | ~resting
        while True:
            step = model.solve(moving, slope)
            room = np.where(step == 0, np.inf, (np.where(step > 0, high, low) - x) / step)
            if room.min() > 0:
                break
            moving = moving & (room > 0)
        if solved and not (moving & joining).any():
            break
        solved = bool(room.min() >= 1)
        fraction = 1.0 if solved else _best_fraction(model, slope, step, room)
        x = np.where(room <= fraction, np.where(step > 0, high, low), x + fraction * step)
    return x


def _best_fraction(model: Quadratic, slope: Array, step: Array, room: Array) -> float:
    """Go as far as pays, with each coefficient stopping at its kink. The first kink always pays."""
    first = float(room.min())
    sure = (first - first**2 / 2) * np.vdot(slope, step)
    kinks_ahead = np.sort(room[room < 1])
    for fraction in (1.0, *kinks_ahead[[len(kinks_ahead) // 2, len(kinks_ahead) // 8]]):
        move = np.minimum(room, fraction) * step
        if fraction > first and np.vdot(move, slope + model.times(move) / 2) < sure:
            return fraction
    return first
