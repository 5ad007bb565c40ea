"""Refit with some functions of the coefficients held fixed: for drop1, and to profile."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import scipy.linalg

from ogive.errors import InputError, Message
from ogive.inference.information import Information
from ogive.objective.objective import Objective, Point
from ogive.solvers.descent import DescentMethod, descend
from ogive.solvers.result import Control, Status
from ogive.types import Array

CONTROL = Control(tol=1e-7, max_iter=2000)
_REFIT = replace(CONTROL, max_iter=100)
_STAGES = 40  # on the way to one value. Only a far outlier, which keeps steps tiny, needs more.
_TOO_FLAT = Message(
    "The likelihood is too flat to be profiled. Drop sparse terms, or use `ci='wald'`."
)


class ConstrainedNewton(DescentMethod):
    """Steps that leave `held`·θ unchanged. It keeps its Hessian while steps shrink fast."""

    hessian_error, measures = 1.0, True

    def __init__(self, information: Information, root: Array, held: Array) -> None:
        self.information, self.root, self.held = information, root, held
        self.last, self.share = np.inf, 1.0

    def _step(self, gradient: Array) -> tuple[Array, float]:
        fixed = np.linalg.qr((self.held @ self.root).T)[0]
        whitened = gradient.ravel() @ self.root
        whitened -= fixed @ (whitened @ fixed)
        return -(self.root @ whitened).reshape(gradient.shape), whitened @ whitened

    def direction(self, point: Point) -> Array:
        step, decrement = self._step(point.gradient)
        if decrement > 0.02 * self.last:
            with suppress(np.linalg.LinAlgError):
                self.root = self.information.root(point.theta)[0]
            step, decrement = self._step(point.gradient)
        self.last = decrement
        return self.share * step if decrement > 1e-22 else 0 * step

    def observe(self, before: Point, after: Point, fraction: float) -> None:
        # Firth's penalty can double the curvature, and whole steps then swing about the optimum.
        fall, rise = (np.vdot(p.gradient, after.theta - before.theta) for p in (before, after))
        self.share = 0.5 if rise > -fall / 2 else 1.0


@dataclass
class Likelihood:
    """`root` times its transpose is the inverse Hessian at `best`, the optimum."""

    objective: Objective
    information: Information
    root: Array
    best: Point

    def _minimise(self, start: Array, held: Array) -> Point:
        method = ConstrainedNewton(self.information, self.root, held)
        solution, point = descend(self.objective, method, self.objective.evaluate(start), _REFIT)
        # Only the value is used, and it is within half the last decrement of the least.
        if solution.status is Status.CONVERGED or method.last <= 1e-8:
            return point
        return self._by_bfgs(point.theta, held)

    def _by_bfgs(self, start: Array, held: Array) -> Point:
        """Far out, the curvature is mostly Firth's penalty's, which those steps omit."""
        from scipy.optimize import minimize

        free = self.root @ scipy.linalg.null_space(held @ self.root)

        def at(u: Array) -> Point:
            return self.objective.evaluate(start + (free @ u).reshape(start.shape))

        def value_and_gradient(u: Array) -> tuple[float, Array]:
            point = at(u)
            return point.value, point.gradient.ravel() @ free

        zero = np.zeros(free.shape[1])
        found = minimize(value_and_gradient, zero, jac=True, method="BFGS", tol=1e-7)
        if not np.linalg.norm(found.jac) < 1e-4:
            raise InputError(_TOO_FLAT)
        return at(found.x)

    def holding(self, held: Array, values: Array, start: Point | None = None) -> Point:
        """The optimum where `held`·θ has these values."""
        start = start or self.best
        for _ in range(_STAGES):  # approach by steps that the quadratic guess can be trusted with
            shift = np.linalg.lstsq(held @ self.root, values - held @ start.theta.ravel())[0]
            step, share = (self.root @ shift).reshape(start.theta.shape), 1.0
            limit = start.value + 2 * shift @ shift + 2 * abs(np.vdot(start.gradient, step)) + 1
            while not self.objective.evaluate(start.theta + share * step).value < limit:
                if (share := share / 2) < 1e-6:
                    raise InputError(_TOO_FLAT)
            start = self._minimise(start.theta + share * step, held)
            if share == 1:
                return start
        raise InputError(_TOO_FLAT)

    def ratio(self, held: Array) -> float:
        """The likelihood-ratio statistic for `held`·θ = 0."""
        return max(2 * (self.holding(held, np.zeros(len(held))).value - self.best.value), 0.0)

    def limit(self, row: Array, z: float) -> float:
        """The value of row·θ at which the signed root of the likelihood ratio is z."""
        whitened, centre = row @ self.root, row @ self.best.theta.ravel()
        spread, inside = np.linalg.norm(whitened), self.best
        low, high, t = 0.0, np.inf, 1.0  # in units of the Wald interval's half-width
        for _ in range(100):
            point = self.holding(row[None], np.array([centre + t * z * spread]), inside)
            reached = np.sqrt(max(2 * (point.value - self.best.value), 1e-300))
            slope = z * (point.gradient.ravel() @ self.root @ whitened) / spread / reached
            if reached < abs(z):
                # Firth's likelihood can have several local optima, and `high` be from a worse one.
                inside, low, high = point, t, high if high > t * (1 + 1e-5) else np.inf
            else:
                high = t
            newton = t + (abs(z) - reached) / slope
            if abs(newton - t) < 1e-5 * t:
                return centre + newton * z * spread
            t = newton if low < newton < min(high, 3 * t) else min((low + high) / 2, 3 * t)
        raise InputError(_TOO_FLAT)
