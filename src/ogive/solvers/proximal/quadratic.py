"""Minimise a quadratic model of the objective together with the penalty's kinks.

Coordinate descent finds most of the zeros cheaply. An active-set method then finishes exactly, at
a pace that does not depend on the columns' units or correlation.
"""

from abc import ABC, abstractmethod

import numpy as np
from scipy.linalg import blas

from ogive.objective.objective import Point
from ogive.penalties.penalty import NonSmooth, Penalty
from ogive.solvers.proximal.active_set import DAMPING, ActiveSet, UpdatedFace, least_damping
from ogive.types import Array

_ROUNDS = 300
_MANY_KINKS = 20  # ahead of a step: too many to stop at each
_SWEEP_FROM = 150  # coefficients: fewer do not pay for loading Numba


class Quadratic(ABC):
    """The Hessian of the loss and the L2 term. Vectors have the shape of θ."""

    @abstractmethod
    def times(self, vector: Array) -> Array: ...

    @abstractmethod
    def solve(self, moving: Array, slope: Array) -> Array:
        """Newton's step when only the `moving` coefficients may change."""

    def admitted(self, joining: Array, slope: Array, moving: Array) -> Array:
        """Those of the `joining` coefficients to let in at once."""
        return joining


class DenseQuadratic(Quadratic):
    def __init__(self, matrix: Array, penalty: Penalty, compiled: bool) -> None:
        """`matrix` is the loss's part."""
        self.matrix = np.ascontiguousarray(matrix, float)  # or BLAS would update only a copy
        self.sweeps = len(matrix) >= (16 if compiled else _SWEEP_FROM)
        self.damping = DAMPING * matrix.diagonal() + least_damping(matrix.diagonal())
        self.l2 = np.empty(0)
        self.use(penalty)

    def use(self, penalty: Penalty) -> None:
        if not np.array_equal(penalty.l2, self.l2):  # along a lasso's path the factor lives on
            self.l2 = penalty.l2
            self.ridge = (self.damping.reshape(-1, len(self.l2)) + self.l2).ravel()
            kind = UpdatedFace if self.sweeps and len(self.matrix) > 60 else ActiveSet
            self.face = kind(self.matrix, self.ridge)

    def learn(self, step: Array, change: Array) -> None:
        """The BFGS update, from a step and the change that it made to the gradient."""
        step = step.ravel()
        change, expected = change.ravel() - self.ridge * step, self.matrix @ step
        actual, modelled = step @ change, step @ expected
        if 0.1 * modelled < actual < 10 * modelled:
            for vector, factor in ((change, 1 / actual), (expected, -1 / modelled)):
                blas.dger(factor, vector, vector, a=self.matrix.T, overwrite_a=1)
                self.face.add_outer(vector, factor)

    def times(self, vector: Array) -> Array:
        return (self.matrix @ vector.ravel() + self.ridge * vector.ravel()).reshape(vector.shape)

    def solve(self, moving: Array, slope: Array) -> Array:
        return -self.face.solve(moving.ravel(), slope.ravel()).reshape(slope.shape)

    def admitted(self, joining: Array, slope: Array, moving: Array) -> Array:
        """Many at once would often undo each other, and cost a new factor at each try."""
        most = max(int(moving.sum()) // 24, 4)
        if not self.sweeps or np.count_nonzero(joining) <= most:
            return joining
        gain = (joining * slope).ravel() ** 2 / (self.matrix.diagonal() + self.ridge)
        return (gain >= np.partition(gain, -most)[-most]).reshape(joining.shape) & joining

    def minimise(self, point: Point, nonsmooth: NonSmooth) -> Array:
        x = point.theta.copy()
        if self.sweeps and np.count_nonzero(nonsmooth.violation(x, point.gradient)[x == 0]) > 2:
            from ogive.kernels.sweeps import gram_sweeps

            table = np.tile([nonsmooth.l1, nonsmooth.lower, nonsmooth.upper], len(x))
            gram_sweeps(
                self.matrix, self.ridge, table, x.ravel(), point.gradient.flatten(), 1e-4, 12
            )
        return finish(self, point, nonsmooth, x)


def finish(
    model: Quadratic, point: Point, nonsmooth: NonSmooth, x: Array, rounds: int = _ROUNDS
) -> Array:
    """The active-set method, from x."""
    solved = False
    for _ in range(rounds):
        moved = x - point.theta
        gradient = point.gradient + model.times(moved) if moved.any() else point.gradient
        slope, resting = nonsmooth.violation(x, gradient), nonsmooth.resting(x)
        joining = resting & (np.abs(slope) > 1e-10 * nonsmooth.l1)
        joining = model.admitted(joining, slope, ~resting)
        if solved and not joining.any():
            break
        # Between `low` and `high` a coefficient meets no kink.
        side = np.where(x == 0, -slope, x) * nonsmooth.l1
        low = np.where(side > 0, np.maximum(nonsmooth.lower, 0), nonsmooth.lower)
        high = np.where(side < 0, np.minimum(nonsmooth.upper, 0), nonsmooth.upper)
        moving = joining | ~resting
        while True:
            step = model.solve(moving, slope)
            room = np.where(step == 0, np.inf, (np.where(step > 0, high, low) - x) / step)
            if (least := room.min()) > 0:
                break
            moving = moving & (room > 0)
        if solved and not (moving & joining).any():
            break
        solved = bool(least >= 1)
        fraction, gain = (1.0, 0.0) if solved else _best_fraction(model, slope, step, room)
        stops = room <= fraction
        if fraction < 1 and np.count_nonzero(room < 1) > _MANY_KINKS:
            further, more = _through_zeros(nonsmooth, x, slope, step, room)
            if more > 10 * gain:
                fraction, stops = further, room == further
        x = nonsmooth.clip(np.where(stops, np.where(step > 0, high, low), x + fraction * step))
    return x


def _best_fraction(model: Quadratic, slope: Array, step: Array, room: Array) -> tuple[float, float]:
    """Go as far as pays, with each coefficient stopping at its kink. The first kink always pays.

    Also returns the gain.
    """
    first = float(room.min())
    sure = -(first - first**2 / 2) * float(np.vdot(slope, step))
    kinks_ahead = np.sort(room[room < 1])
    for fraction in (1.0, *kinks_ahead[[len(kinks_ahead) // 2, len(kinks_ahead) // 8]]):
        if fraction > first:
            move = np.minimum(room, fraction) * step
            if (gain := -float(np.vdot(move, slope + model.times(move) / 2))) > sure:
                return fraction, gain
    return first, sure


def _through_zeros(
    nonsmooth: NonSmooth, x: Array, slope: Array, step: Array, room: Array
) -> tuple[float, float]:
    """The best fraction t if coefficients change sign and go on, and its gain.

    The model falls at the rate (1 − t)·decrement, less 2·l1·|step| for each that has crossed zero.
    """
    to_bound = (np.where(step > 0, nonsmooth.upper, nonsmooth.lower) - x) / step
    limit = float(to_bound.min(where=step != 0, initial=1.0))
    order = np.argsort(room[room < limit])
    places, costs = (own[room < limit][order] for own in (room, 2 * nonsmooth.l1 * np.abs(step)))
    decrement = -float(np.vdot(slope, step))
    level = 1 - np.cumsum(costs) / decrement  # where the fall would end, after each crossing
    if not (count := np.count_nonzero(places < level)):
        return 0.0, 0.0
    t = float(min(level[count - 1], np.r_[places, limit][count]))
    return t, (t - t**2 / 2) * decrement - float(costs[:count] @ (t - places[:count]))
