"""The penalty, with a strength and bounds for each column."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ogive.types import Array

_MANY = 2000  # coefficients, beyond which it pays to pick out the few that move


@dataclass(frozen=True)
class NonSmooth:
    """The part that has no derivative everywhere: Σⱼ l1ⱼ·|θⱼ|, with lower ≤ θ ≤ upper."""

    _l1: Array
    _lower: Array
    _upper: Array
    is_bounded: bool = True  # False spares the work where every bound is infinite

    def columns(self, columns: Array) -> NonSmooth:
        l1, lower, upper = self.packed(columns)
        return NonSmooth(l1, lower, upper, self.is_bounded)

    def clip(self, theta: Array) -> Array:
        return np.minimum(np.maximum(theta, self._lower), self._upper) if self.is_bounded else theta

    def resting(self, theta: Array) -> Array:
        """Which coefficients sit at a breakpoint: a bound, or zero under L1."""
        at_zero = (theta == 0) & (self._l1 > 0)
        at_bound = self.is_bounded and (theta == self._lower) | (theta == self._upper)
        return at_zero | at_bound

    def value(self, theta: Array) -> float:
        return float((np.abs(theta) @ self._l1).sum())

    def rise(self, theta: Array, step: Array) -> float:
        """value(θ + step) − value(θ), without the cancellation."""
        l1 = self._l1
        if step.size > _MANY:
            moved = (step != 0).ravel().nonzero()[0]
            l1, theta, step = l1.take(moved % len(l1)), theta.take(moved), step.take(moved)
        after = theta + step
        crossed = np.abs(after) - np.abs(theta)
        return float(np.where(theta * after > 0, np.sign(theta) * step, crossed).dot(l1).sum())

    def slope(self, theta: Array, direction: Array) -> float:
        """The derivative on arriving at θ along the direction."""
        rates = np.where(theta, np.sign(theta) * direction, -np.abs(direction))
        return float(rates.dot(self._l1).sum())

    @property
    def shrinks(self) -> Array:
        """Which columns can be held at zero."""
        return self._l1 > 0

    def packed(self, columns: Array | slice = slice(None), scale: float = 1.0) -> Array:
        """For `kernels.sweeps`, in an objective that is multiplied by `scale`."""
        return np.array([scale * self._l1[columns], self._lower[columns], self._upper[columns]])

    def outweighs(self, gradient: Array, share: float = 1.0) -> Array:
        """Where this share of the L1 strength is at least the gradient's size. NaN gives False."""
        return np.abs(gradient) <= share * self._l1

    def scores(self, theta: Array, gradient: Array) -> Array:
        """The gradient over the L1 strength, in a direction that the bounds leave open.

        Above 1 a coefficient must leave zero. It is infinite for one that is not held there.
        """
        size = np.abs(gradient)
        if self.is_bounded:
            size = np.maximum(-gradient * (self._upper > 0), gradient * (self._lower < 0))
        return np.where((theta != 0) | (self._l1 == 0), np.inf, size / self._l1)

    def piece(self, theta: Array, violation: Array) -> tuple[Array, Array]:
        """The ends of the interval on which this is linear, and in which θ is to move."""
        side = np.where(theta == 0, -violation, theta) * self._l1
        low = np.where(side > 0, np.maximum(self._lower, 0), self._lower)
        return low, np.where(side < 0, np.minimum(self._upper, 0), self._upper)

    def crossings(self, theta: Array, step: Array) -> tuple[Array, float]:
        """The slope that each adds by crossing zero, and the step's fraction within bounds."""
        to_bound = (np.where(step > 0, self._upper, self._lower) - theta) / step
        return 2 * self._l1 * np.abs(step), float(to_bound.min(where=step != 0, initial=1.0))

    def violation(self, theta: Array, gradient: Array) -> Array:
        """The least subgradient of the whole objective, which is zero at the optimum."""
        if not self.is_bounded:
            held = np.minimum(np.maximum(-gradient, -self._l1), self._l1)
            return gradient + np.where(theta, np.copysign(self._l1, theta), held)
        up = gradient + np.where(theta < 0, -self._l1, self._l1)
        down = gradient + np.where(theta > 0, self._l1, -self._l1)
        return np.minimum(up, 0) * (theta < self._upper) + np.maximum(down, 0) * (
            theta > self._lower
        )


@dataclass(frozen=True)
class Penalty:
    """Σⱼ l2ⱼ·θⱼ²/2 plus any non-smooth part, summed over outputs. The intercept comes first.

    A model without an intercept has a constant of 0 and a penalty that holds its θ₀ at 0.
    """

    _l2: Array
    nonsmooth: NonSmooth | None = None

    @classmethod
    def ridge(cls, strength: float | Array, width: int, constant: float) -> Penalty:
        l2 = np.empty(width)
        l2[0], l2[1:] = 1.0 - constant, strength
        return cls(l2)

    def diagonal(self) -> Array:
        """The quadratic part's Hessian, by column. Any other form is first rotated to a ridge."""
        return self._l2

    def gradient(self, theta: Array) -> Array:
        """Of the quadratic part, and so also its Hessian times θ."""
        return self._l2 * theta

    def in_basis(self, basis: Array) -> Array:
        """The quadratic part's Hessian, for θ = basis·u."""
        return (basis.T * self._l2) @ basis

    def plus_ridge(self, strength: Array) -> Penalty:
        return replace(self, _l2=self._l2 + strength)

    def columns(self, columns: Array) -> Penalty:
        return Penalty(self._l2[columns], self.nonsmooth and self.nonsmooth.columns(columns))

    def times(self, factor: float) -> Penalty:
        own = self.nonsmooth
        return Penalty(factor * self._l2, own and replace(own, _l1=factor * own._l1))

    def value(self, theta: Array) -> float:
        smooth = 0.5 * float(np.vdot(self._l2 * theta, theta))
        return smooth if self.nonsmooth is None else smooth + self.nonsmooth.value(theta)

    def best_shifted(self, theta: Array) -> Array:
        """Add to each column the number that costs least, which softmax's loss cannot see.

        That is the median of the K breakpoints and the minima of the K + 1 parabolas between them.
        """
        assert self.nonsmooth is not None
        used = np.flatnonzero(theta.any(axis=0) & ((self._l2 > 0) | (self.nonsmooth._l1 > 0)))
        own, nonsmooth, K = theta[:, used], self.nonsmooth.columns(used), len(theta)
        slope = nonsmooth._l1 * np.arange(-K, K + 1, 2)[:, None] + self._l2[used] * own.sum(axis=0)
        minima = np.where(slope == 0, 0.0, -slope / (K * self._l2[used]))
        shift = np.partition(np.vstack([-own, minima]), K, axis=0)[K]
        shift = shift.clip(
            (nonsmooth._lower - own).max(axis=0), (nonsmooth._upper - own).min(axis=0)
        )
        result = theta.copy()
        result[:, used] = nonsmooth.clip(own + shift)
        return result

    @cached_property
    def free(self) -> Array:
        """Which coefficients could grow without limit at no cost."""
        if (own := self.nonsmooth) is None:
            return self._l2 == 0
        return (self._l2 == 0) & (own._l1 == 0) & (np.isinf(own._upper) | np.isinf(own._lower))

    def open_directions(self, theta: Array) -> Array:
        """Which coefficients could rise from θ without limit, and which could fall, stacked."""
        free, own = self.free, self.nonsmooth
        if own is None or len(theta) > 1:  # lowering one class is the same as raising the others
            return np.array([free, free])
        held = (theta[0] == own._lower) | (theta[0] == own._upper)
        return free & ~held & np.isinf([own._upper, own._lower])

    @cached_property
    def leaves_columns_free(self) -> bool:
        return not self._l2[1:].all() and bool(self.free[1:].any())
