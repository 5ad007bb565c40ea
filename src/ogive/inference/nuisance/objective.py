"""An objective that is not a sum of each row's loss in z alone, and the root of its covariance."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ogive.inference.information import Information, inverse_transpose
from ogive.objective.objective import Objective
from ogive.solvers.factorisation import Cholesky
from ogive.types import Array


class Ranking(NamedTuple):
    """What the likelihood would like: in each contest, every winner's z above every loser's."""

    design: Any  # sparse, without the constant
    wins: Array  # each row's contest as a winner, or −1
    loses: Array  # and as a loser


@dataclass
class Curvature:
    """The Hessian, with any parameters but the slopes eliminated."""

    slopes: Array

    def root(self, of_slopes: Array, of_design: Array) -> Any:
        """Of the inverse of the whole Hessian, given that of `slopes` and the same in θ's rows."""
        return of_design


@dataclass(frozen=True)
class NuisanceObjective(Objective, ABC):
    """θ is one row: the design's coefficients, and then any parameters of the family's own.

    The constant's coefficient is not estimated, since it is conditioned away or repeats the cuts.
    """

    sums_over_rows = False

    @abstractmethod
    def curvature(self, theta: Array, basis: Array | None) -> Curvature:
        """The slopes are of the columns design·basis, or else of all but the constant."""

    @abstractmethod
    def reach(self, theta: Array) -> float:
        """At least the largest difference in z between two rows that are compared."""

    @abstractmethod
    def ranking(self) -> Ranking: ...

    def sample(self) -> NuisanceObjective | None:
        """A much smaller problem with nearly this optimum, if that would save time."""
        return None


class NuisanceInformation(Information):
    """`basis` makes nearly collinear columns orthogonal, so that no digits are lost to squaring."""

    objective: NuisanceObjective

    def __init__(self, objective: NuisanceObjective, basis: Array | None) -> None:
        super().__init__(objective)
        self.basis = basis
        self._known: dict[bool, tuple[Array, Curvature]] = {}

    def curvature(self, theta: Array) -> Curvature:
        """It keeps the origin's and the latest, which the check for separation compares."""
        is_origin = theta is self.objective.origin
        if is_origin not in self._known or self._known[is_origin][0] is not theta:
            self._known[is_origin] = theta, self.objective.curvature(theta, self.basis)
        return self._known[is_origin][1]

    def root(self, theta: Array) -> tuple[Any, float]:
        """Its first columns are the slopes' own. Raises LinAlgError if the Hessian is singular."""
        found = self.curvature(theta)
        of_slopes = np.empty((0, 0))
        if len(found.slopes):
            if not (factor := Cholesky(found.slopes)).is_sound:
                raise np.linalg.LinAlgError("the information matrix is singular")
            of_slopes = inverse_transpose(factor)
        of_design = np.vstack([np.zeros(len(of_slopes)), of_slopes])
        if self.basis is not None:
            of_design = self.basis @ of_slopes
        return found.root(of_slopes, of_design), np.nan
