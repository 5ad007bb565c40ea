"""Minimise a marginal likelihood in its few parameters, given its value and its exact gradient.

It is not convex in θ, and is symmetric about Λ = 0, so a variance of zero is an ordinary minimum
and no bound is needed. The method is BFGS on a root of the inverse Hessian. Differences of the
gradient give that root at first, and again at the end, where they also rule out a saddle.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import rq

from ogive.solvers.result import Control, Status
from ogive.types import Array

_MAX_ITER, _QUIET = 500, Control()
# The length of a step is in standard errors. Within NEAR of the optimum, the Hessian is good to
# four digits, and one Newton step leaves about NEAR².
NEAR = 1e-3
_NEAREST = 1e-6  # for the smallest `tol`
_NOISY = 0.02  # a step this short, which rounding keeps from lowering the value, changes no result
_DIFFERENCE = 1e-6  # of standardised parameters: its error is about that, and rounding's is less
_FLAT = 1e-6  # a curvature this far below what was expected is lost in the differences' error
_SADDLE = -1e-3
_ARMIJO, _TRIALS, _ROUNDING = 1e-4, 30, 1e-13
_REACH = 2.0  # the most that a step may change a parameter, as a multiple of its size or of 1
_PATIENCE = 10  # steps beyond the number of parameters, after which the Hessian is measured again


class Point(NamedTuple):
    x: Array
    value: float  # the negative log-likelihood, or inf where it cannot be found
    gradient: Array
    edf: Array  # the effective number of effects that each column of Λ has


type Surface = Callable[[Array], Point]


@dataclass(frozen=True)
class Search:
    """`root` times its transpose is about the inverse Hessian. Steps stay in its columns' span."""

    surface: Surface
    point: Point
    root: Array
    history: tuple[float, ...] = ()
    status: Status = Status.CONVERGED
    control: Control = _QUIET
    leading_block: Callable[[Array], Array] | None = None  # of the Hessian, if it has a formula

    @property
    def step(self) -> Array:
        return -self.root @ (self.point.gradient @ self.root)

    @property
    def distance(self) -> float:
        """The length of that step."""
        return float(np.linalg.norm(self.point.gradient @ self.root))

    def measured(self) -> tuple[Array, Array | None]:
        known = self.leading_block(self.point.x) if self.leading_block else None
        return measured_root(self.surface, self.point, self.root, known)

    def moved(self, point: Point) -> Search:
        history = list(self.history)
        self.control.record(history, point.value)
        return replace(self, point=point, history=tuple(history))


def iteration_limit(control: Control) -> int:
    return _MAX_ITER if control.max_iter is None else control.max_iter


def measured_root(
    surface: Surface, point: Point, root: Array, known: Array | None = None
) -> tuple[Array, Array | None]:
    """A better root, from the Hessian along this one. Also a way down, if this is a saddle.

    `known` is the Hessian's leading block, which then needs no differences.
    """
    scale, first = np.maximum(np.abs(point.x), 1.0), 0
    if known is not None:  # a triangular root's first columns move only those parameters
        root, first = rq(root, mode="r"), len(known)
    changes = np.zeros_like(root)
    for j in range(first, root.shape[1]):
        length = _DIFFERENCE / np.abs(root[:, j] / scale).max()
        changes[:, j] = (surface(point.x + length * root[:, j]).gradient - point.gradient) / length
    hessian = root.T @ changes
    if known is not None:
        hessian[:first, :first] = root[:first, :first].T @ known @ root[:first, :first]
        hessian[first:, :first] = hessian[:first, first:].T
    if not (hessian.size and np.isfinite(hessian).all()):
        return root, None
    values, vectors = np.linalg.eigh((hessian + hessian.T) / 2)
    root = root @ (vectors / np.sqrt(np.maximum(np.abs(values), _FLAT)))
    return root, root[:, 0] if values[0] < _SADDLE else None


def descend(search: Search) -> Search:
    """Take BFGS steps until one Newton step would end the search."""
    near, since_measured = np.clip(np.sqrt(search.control.tol), _NEAREST, NEAR), 1
    while search.distance > near:
        if len(search.history) > iteration_limit(search.control):
            return replace(search, status=Status.OUT_OF_ITERATIONS)
        before, after = search.point, _line_search(search, search.step)
        if after is None and not since_measured:
            stalled = search.distance > _NOISY
            return replace(search, status=Status.STALLED if stalled else Status.CONVERGED)
        root = None if after is None else _updated(search.root, before, after)
        search, since_measured = search.moved(after) if after else search, since_measured + 1
        if root is None or since_measured > _PATIENCE + root.shape[1]:
            root, since_measured = search.measured()[0], 0
        search = replace(search, root=root)
    return search


def finish(search: Search) -> Search:
    """Go on to a proven minimum, and end with the root of its own Hessian."""
    while (search := descend(search)).status is Status.CONVERGED:
        root, way_down = search.measured()
        search, steps = replace(search, root=root), len(search.history)
        if way_down is not None:
            way_down = -np.copysign(1.0, way_down @ search.point.gradient) * way_down
            if (lower := _line_search(search, way_down, slack=-(NEAR**2))) is not None:
                search = search.moved(lower)
                continue
        if search.distance <= 3 * NEAR:
            last = _line_search(search, search.step, trials=1, slack=NEAR**2)
            return search.moved(last) if last else search
        if len((search := descend(search)).history) == steps:  # rounding allows no more
            return search
    return replace(search, root=search.measured()[0])


def held_at_zero(search: Search, held: Array) -> Search:
    """The minimum where `held`·x = 0, from the free minimum. The rows may repeat each other."""
    left, values, right = np.linalg.svd(held @ search.root)
    rank = np.count_nonzero(values > 1e-10 * values[0])
    x, root = search.point.x, search.root @ right[rank:].T
    shift = right[:rank].T @ (held @ x @ left[:, :rank] / values[:rank])
    # Far from the optimum the quadratic guess can be worse than simply zeroing those parameters.
    starts = x - search.root @ shift, x - np.linalg.lstsq(held, held @ x)[0]
    start = min(map(search.surface, starts), key=lambda point: point.value)
    return Search(search.surface, start, root, control=search.control)


def _line_search(
    search: Search, step: Array, trials: int = _TRIALS, slack: float = 0.0
) -> Point | None:
    """Backtrack until the value falls, or rises by under `slack`."""
    start = search.point
    share = 1 / max(np.abs(step / np.maximum(np.abs(start.x), 1.0)).max(initial=0) / _REACH, 1.0)
    slope, slack = start.gradient @ step, slack + _ROUNDING * abs(start.value)
    for _ in range(trials):
        trial = search.surface(start.x + share * step)
        rise = trial.value - start.value
        if rise <= _ARMIJO * share * slope + slack:
            return trial
        # The least point of the parabola through what is known.
        best = -share * slope / (2 * (rise - share * slope))
        share *= min(best, 0.5) if best > 0.1 else 0.1
        if share < 1e-6:
            break
    return None


def _updated(root: Array, before: Point, after: Point) -> Array | None:
    """BFGS in product form (Brodlie, Gourlay and Greenstadt, 1973), unless the curvature is ≤ 0.

    The step was along −root·rootᵀ·g, which is what makes the update this short.
    """
    step, change = after.x - before.x, after.gradient - before.gradient
    if not (bend := step @ change) > 0:
        return None
    whitened = before.gradient @ root
    along = -whitened / np.linalg.norm(whitened)
    return root + np.outer(step, along / np.sqrt(bend) - change @ root / bend)
