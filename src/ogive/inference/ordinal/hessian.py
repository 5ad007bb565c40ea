"""A row touches only two neighbouring cuts, so their part of the Hessian is tridiagonal.

With H = [[head, borderᵀ], [border, T]] and T = L·Lᵀ, everything here is linear in the cuts.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import lapack

from ogive.inference.nuisance.objective import Curvature
from ogive.types import Array


@dataclass
class BorderedTridiagonal:
    """T is diag(bends) + Σₖ ties[k]·d·dᵀ, where d takes cut k from cut k + 1."""

    head: Array
    border: Array
    bends: Array
    ties: Array

    def __add__(self, other: BorderedTridiagonal) -> BorderedTridiagonal:
        return BorderedTridiagonal(*(own + vars(other)[name] for name, own in vars(self).items()))

    def __mul__(self, factor: float) -> BorderedTridiagonal:
        return BorderedTridiagonal(*(factor * own for own in vars(self).values()))

    def eliminated(self) -> CutCurvature:
        ties = np.concatenate([self.ties, [0.0]])
        diagonal = self.bends + ties
        diagonal[1:] += self.ties
        factor = _factor(diagonal, ties)
        whitened = _solve(factor, self.border, "N")
        follow = -_solve(factor, whitened, "T")
        return CutCurvature(self.head - whitened.T @ whitened, follow, factor, diagonal, ties)


@dataclass
class CutCurvature(Curvature):
    follow: Array  # −T⁻¹·border: how the best cuts move with each slope
    factor: Array  # L, in LAPACK's banded form
    diagonal: Array
    ties: Array

    def root(self, of_slopes: Array, of_design: Array) -> CutRoot:
        return CutRoot(np.vstack([of_design, self.follow @ of_slopes]), self)

    def variances(self) -> Array:
        """The diagonal of T⁻¹, from the pivots of eliminating upwards and downwards."""
        backwards = _factor(self.diagonal[::-1], np.roll(self.ties[::-1], -1))
        return 1 / (self.factor[0] ** 2 + backwards[0, ::-1] ** 2 - self.diagonal)


@dataclass
class CutRoot:
    """The matrix [of_slopes, [0; L⁻ᵀ]], which is never formed. Times its transpose, it is H⁻¹."""

    of_slopes: Array
    curvature: CutCurvature

    __array_ufunc__ = None  # so that an array leaves `array @ root` to this class

    def __matmul__(self, right: Array) -> Array:
        size, factor = self.of_slopes.shape[1], self.curvature.factor
        result = self.of_slopes @ right[:size]
        result[-factor.shape[1] :] += _solve(factor, right[size:], "T")
        return result

    def __rmatmul__(self, left: Array) -> Array:
        factor = self.curvature.factor
        of_cuts = _solve(factor, left.T[-factor.shape[1] :], "N").T
        return np.concatenate([left @ self.of_slopes, of_cuts], axis=-1)


def _factor(diagonal: Array, ties: Array) -> Array:
    factor, failed = lapack.dpbtrf(np.array([diagonal, -ties]), lower=1)
    if failed or not np.isfinite(factor[0]).all():
        raise np.linalg.LinAlgError("the cuts' information is singular")
    return factor


def _solve(factor: Array, right: Array, transpose: Any) -> Array:
    if not right.size:
        return np.zeros(right.shape)
    columns = right.reshape(len(right), -1)
    return lapack.dtbtrs(factor, columns, "L", transpose)[0].reshape(right.shape)
