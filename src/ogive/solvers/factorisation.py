"""Factor a Hessian, and say when rounding error has made that useless."""

from abc import ABC, abstractmethod

import numpy as np
from scipy.linalg import blas, lapack

from ogive.data.blocks.block import Bordered
from ogive.solvers import tuning
from ogive.types import Array

_ROUTINES = {"f": (lapack.spotrf, blas.strsv), "d": (lapack.dpotrf, blas.dtrsv)}


def require_finite(hessian: Array) -> None:
    if not np.isfinite(hessian).all():
        raise FloatingPointError("the Hessian is not finite")


class Factorisation(ABC):
    """L with L·Lᵀ equal to a symmetric matrix. Calling it solves with that matrix."""

    @abstractmethod
    def whiten(self, vector: Array) -> Array:
        """L⁻¹·vector."""

    @abstractmethod
    def colour(self, vector: Array) -> Array:
        """L⁻ᵀ·vector."""

    def __call__(self, vector: Array) -> Array:
        return self.colour(self.whiten(vector))

    def exceeds(self, eigenvalue: float | None = None) -> bool:
        """Whether the least eigenvalue, on a unit diagonal, is known to be above this one.

        The default is the least with which its solves are of use.
        """
        return False


class Cholesky(Factorisation):
    """The factor of a symmetric matrix, in that matrix's precision."""

    def __init__(self, matrix: Array, overwrite: bool = False) -> None:
        self.precision = matrix.dtype.char
        factor, self._triangular_solve = _ROUTINES[self.precision]
        self.diagonal = matrix.diagonal().copy()
        # The flags (lower, clean, overwrite) go by position, which SciPy parses much faster.
        self.lower, self.failed = factor(matrix.T, 1, 0, overwrite)
        self.pivots = np.square(self.lower.diagonal())
        # Shares are blind to the columns' units. After a failure the diagonal may hold zeros.
        self.shares = np.zeros_like(self.pivots) if self.failed else self.pivots / self.diagonal
        self.is_sound = not self.failed and bool(
            np.minimum.reduce(self.shares) > tuning.LEAST_PIVOT[self.precision]
        )

    def whiten(self, vector: Array) -> Array:
        return self._triangular_solve(self.lower, vector, 1, 0, 1, 0)  # …, lower, transposed

    def colour(self, vector: Array) -> Array:
        return self._triangular_solve(self.lower, vector, 1, 0, 1, 1)

    def __call__(self, vector: Array) -> Array:
        solve, lower = self._triangular_solve, self.lower
        return solve(lower, solve(lower, vector, 1, 0, 1, 0), 1, 0, 1, 1)

    def exceeds(self, eigenvalue: float | None = None) -> bool:
        eigenvalue = eigenvalue or tuning.LEAST_EIGENVALUE[self.precision]
        if self.shares.prod() > np.e * eigenvalue:  # the least is above the determinant over e
            return True
        root = np.sqrt(self.diagonal)  # inverse iteration, since fair pivots can hide a tiny one
        first = root * self(root * np.cos(np.arange(len(root)) ** 2))
        second = root * self(root * first)
        return bool(first @ first > eigenvalue**2 * (second @ second))


class FlooredFactorisation(Factorisation):
    """For a matrix that may be singular and whose norm is about 1. It raises tiny eigenvalues."""

    def __init__(self, matrix: Array, floor: float = tuning.EIGENVALUE_FLOOR) -> None:
        values, vectors = np.linalg.eigh(matrix)
        self.root = vectors / np.sqrt(np.maximum(values, floor * max(values[-1], 1)))

    def whiten(self, vector: Array) -> Array:
        return vector @ self.root

    def colour(self, vector: Array) -> Array:
        return self.root @ vector


def any_factor(matrix: Array, diagonal: Array) -> Factorisation:
    """Factor a matrix whose entries carry rounding error of the size of `diagonal`."""
    factor = Cholesky(matrix)
    if not factor.failed and (factor.pivots > tuning.ROUNDING * diagonal).all():
        return factor
    require_finite(diagonal)
    scale = 1 / np.sqrt(np.where(diagonal > 0, diagonal, np.inf))
    floored = FlooredFactorisation(matrix * scale * scale[:, None], tuning.ROUNDING)
    floored.root *= scale[:, None]
    return floored


class BorderedFactorisation(Factorisation):
    """Eliminates the diagonal tail, and factors what is left of the head (its Schur complement)."""

    def __init__(self, matrix: Bordered, ridge: Array) -> None:
        self.size = size = len(matrix.head)
        self.scale = 1 / np.sqrt(np.maximum(matrix.tail + ridge[size:], tuning.DIVISOR**2))
        self.border = matrix.border * self.scale[:, None]
        head = matrix.head + np.diag(ridge[:size])
        self.head = any_factor(head - self.border.T @ self.border, head.diagonal())

    def whiten(self, vector: Array) -> Array:
        tail = vector[self.size :] * self.scale
        return np.concatenate([self.head.whiten(vector[: self.size] - tail @ self.border), tail])

    def colour(self, vector: Array) -> Array:
        head = self.head.colour(vector[: self.size])
        return np.concatenate([head, (vector[self.size :] - self.border @ head) * self.scale])


def whitening_basis(root: Array, ridge: Array, centre: Array) -> Array:
    """T with Tᵀ(RᵀR + diag(ridge))T = I, leaving out the combinations of columns that are zero."""
    require_finite(root)
    stacked = np.vstack([root, np.diag(np.sqrt(ridge))])
    size = np.linalg.norm(stacked, axis=0)
    # Values were rounded before they were centred, so a large offset brings more noise.
    size[1:] += tuning.OFFSET_NOISE * abs(root[0, 0]) * np.abs(centre) * (size[1:] > 0)
    size[size == 0] = np.inf
    _, singular, directions = np.linalg.svd(stacked / size, full_matrices=False)
    kept = singular > tuning.RESOLVED
    return directions[kept].T / singular[kept] / size[:, None]
