"""Profile-likelihood limits of any smooth function of a mixed model's parameters.

A limit is the function's extreme over the region where the deviance is within z² of its least
(Neale and Miller, 1997). In that form a deviation or a correlation needs no coordinates of its own.
"""

from collections.abc import Callable

import numpy as np

from ogive.inference.mixed.estimation import Optimum
from ogive.inference.mixed.search import Point
from ogive.types import Array

type Quantity = Callable[[Array], float]

_DIFFERENCE = 1e-5  # of a standard error
_TOLERANCE = 1e-7  # of the way from the estimate to the limit
_OUTSIDE = 1e-4  # of the log-likelihood: a point no further than this beyond the region is in it
_MOST_STEPS, _RAY_STEPS, _ROUNDS = 40, 12, 8
_ENDLESS = 1e6  # standard errors, beyond which the region is taken to have no end


def slopes(quantity: Quantity, x: Array, root: Array) -> Array:
    """Along each of the root's columns. Their norm is the delta method's standard error."""
    steps = _DIFFERENCE * root.T
    return np.array([quantity(x + step) - quantity(x - step) for step in steps]) / (2 * _DIFFERENCE)


def limit(optimum: Optimum, quantity: Quantity, z: float) -> float:
    """The upper limit for a positive z, and the lower for a negative. NaN if none is found."""
    region = _Region(optimum, quantity, z)
    start = region.near_edge()
    for _ in range(_ROUNDS):
        before = region.extreme
        if not np.isfinite(start).all():
            break
        if region.push(start) or 0 < region.extreme == before:
            return region.centre + np.sign(z) * region.extreme
        if np.linalg.norm(start := region.furthest) > _ENDLESS:
            return np.sign(z) * np.inf
    return np.nan


class _Region:
    """w is in standard errors from the estimate. It keeps the best w that it has seen inside."""

    def __init__(self, optimum: Optimum, quantity: Quantity, z: float) -> None:
        self.optimum, self.quantity, self.z = optimum, quantity, z
        self.x, self.root, self.centre = optimum.x, optimum.search.root, quantity(optimum.x)
        self.furthest, self.extreme = np.zeros(self.root.shape[1]), 0.0
        self._last: tuple[Array, Point] | None = None

    def gain(self, w: Array) -> float:
        return np.sign(self.z) * (self.quantity(self.x + self.root @ w) - self.centre)

    def _at(self, w: Array) -> Point:
        if self._last is None or not np.array_equal(self._last[0], w):
            self._last = w.copy(), self.optimum.likelihood(self.x + self.root @ w)
        return self._last[1]

    def room(self, w: Array) -> float:
        """The log-likelihood that may still be lost."""
        room = self.z**2 / 2 - (self._at(w).value - self.optimum.search.point.value)
        if room > -_OUTSIDE and (gain := self.gain(w)) > self.extreme:
            self.furthest, self.extreme = w.copy(), gain
        return max(room, -1e10)

    def near_edge(self) -> Array:
        """Along Wald's direction. Where a variance is zero it has no slope, so look beside it."""
        beside = self.optimum.likelihood.lifted(self.optimum.search)
        way = slopes(self.quantity, beside, self.root)
        w = self.z * way / np.linalg.norm(way) + np.linalg.lstsq(self.root, beside - self.x)[0] / 2
        for _ in range(_RAY_STEPS):
            ratio = np.sqrt(max(1 - 2 * self.room(w) / self.z**2, 0.0))  # of the signed root to z
            if abs(ratio - 1) < 0.2:
                break
            w = w / np.clip(ratio, 0.5, 4.0) ** 0.75
        return w

    def push(self, start: Array) -> bool:
        """Whether it reached the extreme. A variance grows so fast that the gain is damped."""
        from scipy.optimize import minimize

        def rise(w: Array) -> Array:
            return np.sign(self.z) * slopes(self.quantity, self.x + self.root @ w, self.root)

        size = max(abs(self.gain(start)), np.linalg.norm(rise(start)))
        found = minimize(
            lambda w: -np.arcsinh(self.gain(w) / size),
            start,
            method="SLSQP",
            jac=lambda w: -rise(w) / np.hypot(size, self.gain(w)),
            constraints={
                "type": "ineq",
                "fun": self.room,
                "jac": lambda w: -self._at(w).gradient @ self.root,
            },
            options={"ftol": _TOLERANCE, "maxiter": _MOST_STEPS},
        )
        is_best = self.room(found.x) > -_OUTSIDE and self.gain(found.x) > self.extreme - 1e-3 * size
        if found.success and is_best:
            self.extreme = max(self.gain(found.x), 0.0)
        return found.success and is_best
