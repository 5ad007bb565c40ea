"""What the binomial and the Gaussian marginal likelihoods have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from copy import copy
from typing import Any, Self

import numpy as np
from scipy.linalg import block_diag

from ogive.data.threads import thread_map
from ogive.inference.mixed.elimination import Elimination
from ogive.inference.mixed.pieces import Piece
from ogive.inference.mixed.search import Point, Search, Surface, iteration_limit, measured_root
from ogive.inference.mixed.structure import Structure
from ogive.solvers.result import Control
from ogive.types import Array

_RESCALINGS = 20
_SETTLED = 0.25  # a change in the logarithm of a standard deviation that BFGS can take on
_MOST_RESCALING = 10.0
_FEW_EFFECTS = 0.1  # effective ones for each group, below which the likelihood is quadratic in θ


class MarginalLikelihood(ABC):
    """The negative log-likelihood with the effects integrated out. Call it inside `computing`.

    Its parameters x are β, then θ, then log σ if it `has_scale`.
    """

    nodes = 1
    has_scale = False
    is_restricted = False

    def __init__(self, structure: Structure, pieces: list[Piece]) -> None:
        self.structure, self.pieces = structure, pieces
        self.n_fixed = pieces[0].x.shape[1]
        self.prior = np.zeros((0, self.n_fixed))
        self.beta = slice(self.n_fixed)
        self.theta = slice(self.n_fixed, self.n_fixed + len(structure.identity))

    def with_prior(self, root: Array) -> Self:
        """With ‖root·β‖² / 2σ² added, as smooth terms need. The root's rows are independent."""
        other = copy(self)
        other.prior = root
        return other

    def __call__(self, x: Array) -> Point:
        try:
            point = self._at(x)
        except np.linalg.LinAlgError:
            return self._nowhere(x)
        return point if np.isfinite(point.value) else self._nowhere(x)

    def _nowhere(self, x: Array) -> Point:
        return Point(x, np.inf, np.nan * x, np.nan * self.structure.n_groups)

    @property
    @abstractmethod
    def method(self) -> str:
        """For the summary."""

    @abstractmethod
    def _at(self, x: Array) -> Point: ...

    @abstractmethod
    def mode(self, x: Array, number: int) -> Array:
        """The likeliest effects u of one of the pieces."""

    @abstractmethod
    def hessian(self, x: Array, number: int) -> tuple[Array, Elimination]:
        """At that mode: each row's information W, and the factor of H."""

    @abstractmethod
    def information(self, x: Array) -> Array:
        """What the rows say of β once the effects are integrated out, times σ². It has no prior."""

    @abstractmethod
    def without(self, best: Search, held: Array) -> Search:
        """The minimum where `held`·x = 0, of which only the value is exact. It holds β or θ."""

    @abstractmethod
    def comparable(self, rivals: Sequence[Any]) -> MarginalLikelihood:
        """The form of it in which a ratio against these others' holds."""

    @abstractmethod
    def fixed_root(self, best: Search) -> Array:
        """Times its transpose, the covariance of β."""

    def degrees_of_freedom(self, best: Search, roots: Array) -> Any:
        """Of functions of β, each given as its gradient times `fixed_root`."""
        return np.inf

    def scale(self, x: Array) -> float:
        """The standard deviation of each effect in u."""
        return 1.0

    def lifted(self, best: Search) -> Array:
        """Its x, moved off any variance of zero, where no slope would show a better one."""
        x, diagonal = (
            best.point.x.copy(),
            self.theta.start + np.flatnonzero(self.structure.identity),
        )
        least = np.minimum(np.linalg.norm(best.root[diagonal], axis=1), 1.0) / 2
        x[diagonal] = np.copysign(np.maximum(np.abs(x[diagonal]), least), x[diagonal])
        return x

    def resumed(self, best: Search) -> Search:
        """A search that sets out from the minimum of a like function."""
        return Search(self, self(self.lifted(best)), best.root, control=best.control.after(0))

    def with_known_block(self, search: Search) -> Search:
        """With any formula for a part of the Hessian."""
        return search

    def widened(self, search: Search) -> Search:
        """A `resumed` search's result, with all the parameters."""
        return search


def summed[Item](function: Callable[[Item], tuple[Any, ...]], items: Sequence[Item]) -> list[Any]:
    """Add up each of the function's results, in a fixed order."""
    return [sum(values) for values in zip(*thread_map(function, items), strict=True)]


def project(piece: Piece, hessian: Elimination, weight: Array, columns: Array) -> tuple[Any, Any]:
    """Regress columns on the effects, under their prior: the effects, and what is left.

    The second round mends the first one's rounding, which a large variance would magnify.
    """
    design = piece.pattern.design(hessian.loadings)
    weighted = piece.pattern.design(hessian.loadings * weight).T
    effects = hessian.solve(weighted @ columns)
    left = columns - design @ effects
    if hessian.is_stiff:
        change = hessian.solve(weighted @ left - effects)
        effects, left = effects + change, left - design @ change
    return effects, left


def inverse_root(matrix: Array) -> Array:
    """Times its transpose, the inverse of a positive definite matrix."""
    return np.linalg.inv(np.linalg.cholesky(matrix)).T


def started(
    surface: Surface,
    structure: Structure,
    x: Array,
    fixed_root: Callable[[Array], Array],
    control: Control,
) -> Search:
    """Bring each column of Λ to about its size, which may be far from 1. x ends with θ.

    Along a column's scale the slope is edf − ‖u‖², and Fellner and Schall's update multiplies the
    column by √(‖u‖² / edf). β takes a Newton step at the same time.
    """
    columns, point = structure.free[1], surface(x)
    first, history = len(x) - len(columns), list[float]()
    control.record(history, point.value)
    root = fixed_root(x)
    for _ in range(min(_RESCALINGS, iteration_limit(control))):
        slopes = np.bincount(columns, point.x[first:] * point.gradient[first:])
        squares = np.clip(1 - slopes / point.edf, _MOST_RESCALING**-2, _MOST_RESCALING**2)
        squares[(squares < 1) & (point.edf < _FEW_EFFECTS * structure.n_groups)] = 1.0
        beta = point.x[:first] - root @ (point.gradient[:first] @ root)
        trial = surface(np.r_[beta, point.x[first:] * np.sqrt(squares)[columns]])
        if not trial.value < point.value:
            break
        point, root = trial, fixed_root(trial.x)
        control.record(history, point.value)
        if np.abs(np.log(squares)).max() < 2 * _SETTLED:
            break
    # With equal groups, the information about the logarithm of a deviation is 2·edf² / groups.
    spreads = np.sqrt(np.bincount(columns, point.x[first:] ** 2) / structure.n_groups)
    guess = np.diag((spreads * structure.n_groups / np.maximum(point.edf, 1.0))[columns])
    of_theta = measured_root(surface, point, np.vstack([np.zeros((first, len(guess))), guess]))[0]
    whole = block_diag(root, of_theta[first:])
    return Search(surface, point, whole, tuple(history), control=control)
