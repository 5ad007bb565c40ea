"""Minimise a quadratic model of the objective together with the non-smooth penalty.

Coordinate descent finds most of the zeros cheaply. An active-set method then finishes exactly, at
a pace that does not depend on the columns' units or correlation.
"""

from abc import ABC, abstractmethod

import numpy as np
from scipy.linalg import blas

from ogive.objective.objective import Point
from ogive.penalties.penalty import NonSmooth, Penalty
from ogive.solvers import tuning
from ogive.solvers.proximal.active_set import ActiveSet, UpdatedActiveSet, least_damping
from ogive.types import Array


class Quadratic(ABC):
    """The Hessian of the loss and the L2 term. Vectors have the shape of θ."""

    @abstractmethod
    def times(self, vector: Array) -> Array: ...

    @abstractmethod
    def solve(self, moving: Array, violation: Array) -> Array:
        """Newton's step when only the `moving` coefficients may change."""

    def admitted(self, joining: Array, violation: Array, moving: Array) -> Array:
        """Those of the `joining` coefficients to let in at once."""
        return joining


class DenseQuadratic(Quadratic):
    def __init__(self, matrix: Array, penalty: Penalty, compiled: bool) -> None:
        """`matrix` is the loss's part."""
        self.matrix = np.ascontiguousarray(matrix, float)  # or BLAS would update only a copy
        self.sweeps = len(matrix) >= tuning.KERNEL_SIZE[not compiled]
        self.damping = tuning.DAMPING * matrix.diagonal() + least_damping(matrix.diagonal())
        self.strength, self.tries_whole_steps = np.empty(0), len(matrix) <= tuning.WHOLE_SIZE
        self.use(penalty)

    def use(self, penalty: Penalty) -> None:
        if not np.array_equal(
            own := penalty.diagonal(), self.strength
        ):  # a lasso's factor lives on
            self.strength, self.ridge = own, (self.damping.reshape(-1, len(own)) + own).ravel()
            updates = self.sweeps and len(self.matrix) > tuning.UPDATE_SIZE
            self.active = (UpdatedActiveSet if updates else ActiveSet)(self.matrix, self.ridge)

    def learn(self, step: Array, change: Array) -> None:
        """The BFGS update, from a step and the change that it made to the gradient."""
        step = step.ravel()
        change, expected = change.ravel() - self.ridge * step, self.matrix @ step
        actual, modelled = step @ change, step @ expected
        if modelled / tuning.BFGS_RANGE < actual < modelled * tuning.BFGS_RANGE:
            for vector, factor in ((change, 1 / actual), (expected, -1 / modelled)):
                blas.dger(factor, vector, vector, a=self.matrix.T, overwrite_a=1)
                self.active.add_outer(vector, factor)

    def times(self, vector: Array) -> Array:
        return (self.matrix @ vector.ravel() + self.ridge * vector.ravel()).reshape(vector.shape)

    def solve(self, moving: Array, violation: Array) -> Array:
        return -self.active.solve(moving.ravel(), violation.ravel()).reshape(violation.shape)

    def admitted(self, joining: Array, violation: Array, moving: Array) -> Array:
        """Many at once would often undo each other, and cost a new factor at each try."""
        if not self.sweeps:
            return joining
        most = max(int(moving.sum()) // (2 * tuning.UPDATES), tuning.LEAST_ADMITTED)
        return most_gainful(joining, violation, self.matrix.diagonal() + self.ridge, most)

    def minimise(self, point: Point, nonsmooth: NonSmooth) -> Array:
        x = point.theta.copy()
        joining = (
            np.count_nonzero(nonsmooth.violation(x, point.gradient)[x == 0]) if self.sweeps else 0
        )
        if joining > tuning.LEAST_ADMITTED / 2:
            from ogive.kernels.sweeps import gram_sweeps

            table, violation = np.tile(nonsmooth.packed(), len(x)), point.gradient.flatten()
            limits = tuning.EXACT_SWEEP, tuning.GRAM_SWEEPS
            gram_sweeps(self.matrix, self.ridge, table, x.ravel(), violation, *limits)
        # Softmax's Hessian is singular, so whole steps on it may go anywhere.
        if self.tries_whole_steps and len(x) == 1:
            if (found := _by_whole_steps(self, point, nonsmooth, x)) is not None:
                return found
            self.tries_whole_steps = False
        return finish(self, point, nonsmooth, x)


def most_gainful(joining: Array, violation: Array, diagonal: Array, most: int) -> Array:
    """Those of the `joining` coefficients that would gain the most by moving alone."""
    if np.count_nonzero(joining) <= most:
        return joining
    gain = (joining * violation).ravel() ** 2 / diagonal
    return (gain >= np.partition(gain, -most)[-most]).reshape(joining.shape) & joining


def _by_whole_steps(
    model: DenseQuadratic, point: Point, nonsmooth: NonSmooth, x: Array
) -> Array | None:
    """The primal-dual active-set method (Hintermüller, Ito and Kunisch, 2002), or None if it
    does not end soon. All that cross a breakpoint stop there, which is quick but may cycle."""
    moving, solved = np.empty(0, bool), False
    gradient = point.gradient + model.times(x - point.theta) if model.sweeps else point.gradient
    for tried in range(tuning.WHOLE_STEPS):
        violation = nonsmooth.violation(x, gradient)
        if solved or not tried:
            before, moving = moving, ~nonsmooth.resting(x) | (violation != 0)
            if solved and not np.count_nonzero(moving > before):
                return x
            low, high = nonsmooth.piece(x, violation)
        wanted = x + model.solve(moving, violation)
        x = np.minimum(np.maximum(wanted, low), high)
        stopped = x != wanted
        moving, solved = moving > stopped, not np.count_nonzero(stopped)
        gradient = point.gradient + model.times(x - point.theta)
    return None


def finish(
    model: Quadratic, point: Point, nonsmooth: NonSmooth, x: Array, rounds: int = tuning.ROUNDS
) -> Array:
    """The active-set method, from x."""
    # Kept apart from x, whose rounding alone can give a huge column a gradient above its penalty.
    solved, moved = False, x - point.theta
    for _ in range(rounds):
        gradient = point.gradient + model.times(moved) if moved.any() else point.gradient
        violation, resting = nonsmooth.violation(x, gradient), nonsmooth.resting(x)
        joining = resting & ~nonsmooth.outweighs(violation, tuning.NOISE)
        joining = model.admitted(joining, violation, ~resting)
        if solved and not joining.any():
            break
        (low, high), moving = nonsmooth.piece(x, violation), joining | ~resting
        while True:
            step = model.solve(moving, violation)
            room = np.where(step == 0, np.inf, (np.where(step > 0, high, low) - x) / step)
            if (least := room.min()) > 0:
                break
            moving = moving & (room > 0)
        if solved and not (moving & joining).any():
            break
        solved = bool(least >= 1)
        fraction, gain = (1.0, 0.0) if solved else _best_fraction(model, violation, step, room)
        stops = room <= fraction
        if fraction < 1 and np.count_nonzero(room < 1) > tuning.MANY_BREAKPOINTS:
            further, more = _through_zeros(nonsmooth, x, violation, step, room)
            if more > tuning.CROSSING_GAIN * gain:
                fraction, stops = further, room == further
        x = nonsmooth.clip(np.where(stops, np.where(step > 0, high, low), x + fraction * step))
        moved = np.where(nonsmooth.resting(x), x - point.theta, moved + fraction * step)
    return x


def _best_fraction(
    model: Quadratic, violation: Array, step: Array, room: Array
) -> tuple[float, float]:
    """Go as far as pays, with each coefficient stopping at its breakpoint. The first one pays.

    Also returns the gain.
    """
    first = float(room.min())
    sure = -(first - first**2 / 2) * float(np.vdot(violation, step))
    ahead = np.sort(room[room < 1])
    for fraction in (1.0, *ahead[len(ahead) // np.array(tuning.BREAKPOINTS)]):
        if fraction > first:
            move = np.minimum(room, fraction) * step
            if (gain := -float(np.vdot(move, violation + model.times(move) / 2))) > sure:
                return fraction, gain
    return first, sure


def _through_zeros(
    nonsmooth: NonSmooth, x: Array, violation: Array, step: Array, room: Array
) -> tuple[float, float]:
    """The best fraction t if coefficients change sign and go on, and its gain.

    The model falls at the rate (1 − t)·decrement, less 2·l1·|step| for each that has crossed zero.
    """
    jumps, limit = nonsmooth.crossings(x, step)
    order = np.argsort(room[room < limit])
    places, costs = (own[room < limit][order] for own in (room, jumps))
    decrement = -float(np.vdot(violation, step))
    level = 1 - np.cumsum(costs) / decrement  # where the fall would end, after each crossing
    if not (count := np.count_nonzero(places < level)):
        return 0.0, 0.0
    t = float(min(level[count - 1], np.r_[places, limit][count]))
    return t, (t - t**2 / 2) * decrement - float(costs[:count] @ (t - places[:count]))
