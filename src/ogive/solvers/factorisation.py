"""Factor a Hessian, and say when rounding error has made that useless."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
from scipy.linalg import blas, lapack

from ogive.data.blocks.block import Bordered
from ogive.types import Array

_ROUTINES = {"f": (lapack.spotrf, blas.strsv), "d": (lapack.dpotrf, blas.dtrsv)}
_SMALLEST_PIVOT = {"f": 3e-4, "d": 1e-9}
_SMALLEST_EIGENVALUE = {"f": 1e-5, "d": 1e-12}

# A combination of columns that cancels to this share of their size is taken to be zero.
RANK_TOLERANCE = 1e-12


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

    def is_accurate(self) -> bool:
        """Whether one solve is good to about ten digits."""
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
        self.shares = self.pivots / self.diagonal  # which are blind to the columns' units
        self.is_sound = not self.failed and bool(
            np.minimum.reduce(self.shares) > _SMALLEST_PIVOT[self.precision]
        )

    def whiten(self, vector: Array) -> Array:
        return self._triangular_solve(self.lower, vector, 1, 0, 1, 0)  # …, lower, transposed

    def colour(self, vector: Array) -> Array:
        return self._triangular_solve(self.lower, vector, 1, 0, 1, 1)

    @cached_property
    def least_eigenvalue(self) -> float:
        """On a unit diagonal, by inverse iteration, since fair pivots can hide a tiny one."""
        root = np.sqrt(self.diagonal)
        first = root * self(root * np.cos(np.arange(len(root)) ** 2))
        second = root * self(root * first)
        return float(np.sqrt((first @ first) / (second @ second)))

    def exceeds(self, eigenvalue: float) -> bool:
        """The least eigenvalue is above the determinant over e, which often settles it."""
        return bool(self.shares.prod() > 3 * eigenvalue or self.least_eigenvalue > eigenvalue)

    def is_well_conditioned(self) -> bool:
        return self.exceeds(_SMALLEST_EIGENVALUE[self.precision])

    def is_accurate(self) -> bool:
        return self.exceeds(1e-4)


class FlooredFactorisation(Factorisation):
    """For a matrix that may be singular and whose norm is about 1. It raises tiny eigenvalues."""

    def __init__(self, matrix: Array, floor: float = 1e-15) -> None:
        values, vectors = np.linalg.eigh(matrix)
        self.root = vectors / np.sqrt(np.maximum(values, floor * max(values[-1], 1)))

    def whiten(self, vector: Array) -> Array:
        return vector @ self.root

    def colour(self, vector: Array) -> Array:
        return self.root @ vector


def any_factor(matrix: Array, diagonal: Array, floor: float) -> Factorisation:
    """Factor a matrix whose entries carry rounding error of the size of `diagonal`."""
    factor = Cholesky(matrix)
    if not factor.failed and (factor.pivots > floor * diagonal).all():
        return factor
    if not np.isfinite(diagonal).all():
        raise FloatingPointError("the Hessian is not finite")
    scale = 1 / np.sqrt(np.where(diagonal > 0, diagonal, np.inf))
    floored = FlooredFactorisation(matrix * scale * scale[:, None], floor)
    floored.root *= scale[:, None]
    return floored


class BorderedFactorisation(Factorisation):
    """Eliminates the diagonal tail, and factors what is left of the head (its Schur complement)."""

    def __init__(self, matrix: Bordered, l2: Array) -> None:
        self.size = size = len(matrix.head)
        self.scale = 1 / np.sqrt(np.maximum(matrix.tail + l2[size:], 1e-200))
        self.border = matrix.border * self.scale[:, None]
        head = matrix.head + np.diag(l2[:size])
        self.head = any_factor(head - self.border.T @ self.border, head.diagonal(), 1e-14)

    def whiten(self, vector: Array) -> Array:
        tail = vector[self.size :] * self.scale
        return np.concatenate([self.head.whiten(vector[: self.size] - tail @ self.border), tail])

    def colour(self, vector: Array) -> Array:
        head = self.head.colour(vector[: self.size])
        return np.concatenate([head, (vector[self.size :] - self.border @ head) * self.scale])


def whitening_basis(root: Array, l2: Array, centre: Array) -> Array:
    """T with Tᵀ(RᵀR + diag(l2))T = I, leaving out the combinations of columns that are zero."""
    if not np.isfinite(root).all():
        raise FloatingPointError("the Hessian is not finite")
    stacked = np.vstack([root, np.diag(np.sqrt(l2))])
    size = np.linalg.norm(stacked, axis=0)
    # Values were rounded before they were centred, so a large offset brings more noise.
    size[1:] += 1e-3 * abs(root[0, 0]) * np.abs(centre) * (size[1:] > 0)
    size[size == 0] = np.inf
    _, singular, directions = np.linalg.svd(stacked / size, full_matrices=False)
    kept = singular > RANK_TOLERANCE
    return directions[kept].T / singular[kept] / size[:, None]
