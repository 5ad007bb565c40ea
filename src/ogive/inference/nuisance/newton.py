"""Newton's method for such an objective: where it starts, and whether to suspect separation."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive.inference.likelihood import ConstrainedNewton, Likelihood
from ogive.inference.nuisance.objective import NuisanceInformation, NuisanceObjective
from ogive.objective.objective import Point
from ogive.solvers.descent import descend
from ogive.solvers.result import Control, Solution, Status
from ogive.types import Array

_ROUGHLY = Control(1e-2, 10)  # for a sample, whose optimum is further than that from the whole's
_OVERFIT = 1.1  # of the loss with no slopes: a start above this has met an outlier
_EXACTLY = Control(1e-6, 200)
_SATURATED = 10.0  # a difference in z, less than that of rows which a separated fit has parted
_COLLAPSED = 1e-4  # the share of its curvature that a separating direction may have left
_STALE = 1.0  # a change in z, which changes a row's curvature by a factor of up to e


class _WatchfulNewton(ConstrainedNewton):
    """Fast shrinking steps do not vouch for an old Hessian if an outlier held most of it."""

    def direction(self, point: Point) -> Array:
        if self.staleness > _STALE:
            self.last = 0.0  # which asks for a new one
        root = self.root
        step = super().direction(point)
        if self.root is not root:
            self.staleness = 0.0
        return step

    def observe(self, before: Point, after: Point, fraction: float) -> None:
        self.staleness += after.largest_change


def from_origin(information: NuisanceInformation) -> tuple[Point, Any]:
    """A point to start from, and a root to steer by."""
    objective = information.objective
    (start := objective.evaluate(objective.origin)).require_finite()
    return start, information.root(start.theta)[0]


def from_sample(information: NuisanceInformation) -> tuple[Point, Any] | None:
    """The same from the optimum of a sample, if it has one that suits the other rows."""
    objective = information.objective
    if (sample := objective.sample()) is None:
        return None
    rough = NuisanceInformation(sample, information.basis)
    with suppress(np.linalg.LinAlgError, FloatingPointError):
        origin, root = from_origin(rough)
        solution, point = newton(rough, origin, root, _ROUGHLY)
        if solution.status is Status.CONVERGED and not has_collapsed(rough, point.theta):
            start = objective.evaluate(solution.theta)
            if start.value < _OVERFIT * origin.value and np.isfinite(start.gradient).all():
                return start, rough.root(point.theta)[0]
    return None


def newton(
    information: NuisanceInformation,
    start: Point,
    root: Any,
    control: Control,
    held: Array | None = None,
) -> tuple[Solution, Point]:
    """It leaves `held`·θ as it is at the start."""
    held = np.empty((0, start.theta.size)) if held is None else held
    return descend(information.objective, _WatchfulNewton(information, root, held), start, control)


def has_collapsed(information: NuisanceInformation, theta: Array) -> bool:
    """Only saturated rows vary along a separating direction, so its curvature has all but gone."""
    objective = information.objective
    if objective.reach(theta) < _SATURATED:
        return False
    try:
        now, before = (information.curvature(at).slopes for at in (theta, objective.origin))
        return not np.isfinite(np.linalg.cholesky(now - _COLLAPSED * before)).all()
    except np.linalg.LinAlgError:
        return True


def optimum(objective: NuisanceObjective, basis: Array | None) -> tuple[Point, Solution]:
    """Of a simpler model than the one that was fitted."""
    information = NuisanceInformation(objective, basis)
    solution, point = newton(information, *from_origin(information), _EXACTLY)
    return point, solution


@dataclass
class SlopeLikelihood:
    """A `Likelihood` whose constraints are given for the design's coefficients alone."""

    whole: Likelihood
    root: Array

    def _padded(self, held: Array) -> Array:
        return np.pad(held, ((0, 0), (0, self.whole.best.theta.size - held.shape[1])))

    def ratio(self, held: Array) -> float:
        """The refit starts from the quadratic guess, or from the origin if that guess is poor.

        The origin has no slopes, so it meets the constraint too.
        """
        whole, held = self.whole, self._padded(held)
        information, best = whole.information, whole.best
        assert isinstance(information, NuisanceInformation)
        shift = np.linalg.lstsq(held @ whole.root, held @ best.theta[0])[0]
        start, root = whole.objective.evaluate(best.theta - whole.root @ shift), whole.root
        if not start.value < best.value + shift @ shift + 1:
            start, root = from_origin(information)
        solution, point = newton(information, start, root, _EXACTLY, held)
        if solution.status is not Status.CONVERGED:
            return whole.ratio(held)
        return max(2 * (point.value - best.value), 0.0)

    def limit(self, row: Array, z: float) -> float:
        return self.whole.limit(self._padded(row[None])[0], z)
