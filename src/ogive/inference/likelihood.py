"""Maximise a likelihood, or Firth's penalised one, with some coefficients held fixed."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import scipy.linalg

from ogive.data.batch import Batch
from ogive.data.threads import total
from ogive.errors import InputError
from ogive.families.logit import sigmoid
from ogive.families.loss import ModelLoss
from ogive.inference.information import Information
from ogive.objective.objective import Objective, Point
from ogive.solvers import auto
from ogive.solvers.descent import DescentMethod, descend
from ogive.solvers.result import Control, Solution, Status
from ogive.types import Array

CONTROL = Control(tol=1e-7, max_iter=2000)
_SCORING = replace(CONTROL, max_iter=100)
_ROUGHLY = Control(tol=1e-2, max_iter=25)
_SMALL = 20_000  # values. With more, the plain estimate is itself near the optimum.
_BASIN = 10.0  # of the log-likelihood
_TOO_FLAT = "The likelihood is too flat to be profiled. Drop sparse terms, or use ci='wald'."


@dataclass(frozen=True)
class FirthObjective(Objective):
    """The loss − ½·log det H, plus the constant that keeps the second term above zero."""

    ceiling: float = 0.0  # log det H where every row's curvature is at its greatest

    @classmethod
    def of(cls, objective: Objective) -> "FirthObjective":
        flat = replace(
            objective, source=objective.source.transformed(partial(replace, offset=None))
        )
        return cls(**vars(objective), ceiling=Information(flat).root(0 * objective.origin)[1])

    def evaluate(self, theta: Array, step: Array | None = None) -> Point:
        point = super().evaluate(theta, step)
        try:
            root, log_det = Information(self).root(theta)
        except np.linalg.LinAlgError:
            point.value = np.inf
            return point
        point.value += (self.ceiling - log_det) / 2
        point.gradient += self.source.sum(partial(_firth_gradient, self.loss, theta, root))
        return point


def _firth_gradient(loss: ModelLoss, theta: Array, root: Array, batch: Batch) -> Array:
    """Σ leverage·(p − ½)·x."""

    def of_tile(tile: Batch) -> Array:
        x = tile.block.dense()
        z = tile.shifted(theta @ x.T)
        return (
            tile.weighted(loss.curvature(z, tile.y))
            * np.square(x @ root).sum(axis=1)
            * (sigmoid(z) - 0.5)
        ) @ x

    return total(of_tile(batch.rows(rows)) for rows in batch.block.dense_tiles())


class _Held(DescentMethod):
    """Scoring steps that leave `held`·θ unchanged. It keeps its Hessian while steps shrink fast."""

    hessian_error, measures = 1.0, True

    def __init__(self, information: Information, root: Array, held: Array) -> None:
        self.information, self.root, self.held = information, root, held
        self.last = np.inf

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
        return step if decrement > 1e-22 else 0 * step

    def try_harder(self) -> bool:
        return False


@dataclass
class Likelihood:
    objective: Objective
    information: Information
    root: Array
    best: Point

    @classmethod
    def of_firth(
        cls, objective: Objective, information: Information, control: Control
    ) -> tuple["Likelihood", Solution]:
        """Firth's likelihood can have several optima, as where one far row alone gives the
        information at a slope of zero. So it is also sought from the side of the plain estimate.
        """
        firth, origin = FirthObjective.of(objective), objective.origin

        def from_point(start: Point, control: Control) -> tuple[Solution, Point]:
            root = information.root(start.theta)[0]
            return descend(
                firth, _Held(information, root, np.empty((0, origin.size))), start, control
            )

        solution, best = from_point(firth.evaluate(origin), control)
        # Under separation the plain estimate runs away, so points short of it are tried too.
        plain = auto.minimise(objective, _ROUGHLY).theta - origin
        small = objective.source.n_rows * origin.size < _SMALL
        for k in range(8 if small else 3):
            start = firth.evaluate(origin + plain / 2**k)
            # A start far above the best would take long, only to lead back to it.
            if start.value < best.value + small * _BASIN:
                reached = from_point(start, _ROUGHLY)[1]
                if reached.value < best.value - 1e-6:
                    solution, best = from_point(reached, control)
        return cls(firth, information, information.root(best.theta)[0], best), solution

    def _minimise(self, start: Array, held: Array) -> Point:
        method = _Held(self.information, self.root, held)
        solution, point = descend(self.objective, method, self.objective.evaluate(start), _SCORING)
        # Only the value is used, and it is within half the last decrement of the least.
        if solution.status is Status.CONVERGED or method.last <= 1e-8:
            return point
        return self._by_bfgs(point.theta, held)

    def _by_bfgs(self, start: Array, held: Array) -> Point:
        """Far from the optimum the curvature is mostly the penalty's, to which scoring is blind."""
        from scipy.optimize import minimize

        free = self.root @ scipy.linalg.null_space(held @ self.root)

        def at(u: Array) -> Point:
            return self.objective.evaluate(start + (free @ u).reshape(start.shape))

        def value_and_gradient(u: Array) -> tuple[float, Array]:
            point = at(u)
            return point.value, point.gradient.ravel() @ free

        found = minimize(
            value_and_gradient, np.zeros(free.shape[1]), jac=True, method="BFGS", tol=1e-7
        )
        if not np.linalg.norm(found.jac) < 1e-4:
            raise InputError(_TOO_FLAT)
        return at(found.x)

    def holding(self, held: Array, values: Array, start: Point | None = None) -> Point:
        """The optimum where `held`·θ has these values."""
        start = start or self.best
        while True:  # approach by steps that the quadratic guess can be trusted with
            shift = np.linalg.lstsq(held @ self.root, values - held @ start.theta.ravel())[0]
            step, share = (self.root @ shift).reshape(start.theta.shape), 1.0
            limit = start.value + 2 * shift @ shift + 2 * abs(np.vdot(start.gradient, step)) + 1
            while not self.objective.evaluate(start.theta + share * step).value < limit:
                if (share := share / 2) < 1e-6:
                    raise InputError(_TOO_FLAT)
            start = self._minimise(start.theta + share * step, held)
            if share == 1:
                return start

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
