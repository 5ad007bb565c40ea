"""Factor a Hessian, and say when rounding error has made that useless."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import blas, lapack

from ogive.types import Array

Solve = Callable[[Array], Array]

_ROUTINES = {"f": (lapack.spotrf, blas.strsv), "d": (lapack.dpotrf, blas.dtrsv)}
_SMALLEST_PIVOT = {"f": 3e-4, "d": 1e-9}
_SMALLEST_EIGENVALUE = {"f": 1e-5, "d": 1e-12}

# A combination of columns that cancels to this share of their size is taken to be zero.
RANK_TOLERANCE = 1e-12


class Cholesky:
    """The factor of a symmetric matrix, in that matrix's precision."""

    def __init__(self, matrix: Array, overwrite: bool = False) -> None:
        self.precision = matrix.dtype.char
        factor, self._triangular_solve = _ROUTINES[self.precision]
        self.diagonal = matrix.diagonal().copy()
        self.lower, self.failed = factor(matrix.T, lower=1, clean=0, overwrite_a=overwrite)
        self.pivots = self.lower.diagonal() ** 2
        # Dividing by the diagonal makes this blind to the columns' units.
        self.is_sound = bool(
            not self.failed
            and (self.pivots / self.diagonal).min() > _SMALLEST_PIVOT[self.precision]
        )

    def __call__(self, vector: Array) -> Array:
        half = self._triangular_solve(self.lower, vector, lower=1)
        return self._triangular_solve(self.lower, half, lower=1, trans=1, overwrite_x=1)

    def is_well_conditioned(self) -> bool:
        """Two steps of inverse iteration, since fair pivots can hide a tiny eigenvalue."""
        root = np.sqrt(self.diagonal)
        first = root * self(root * np.cos(np.arange(len(root)) ** 2))
        second = root * self(root * first)
        return bool(first @ first > second @ second * _SMALLEST_EIGENVALUE[self.precision] ** 2)


def floored_inverse(matrix: Array) -> Solve:
    """Solve with a singular matrix whose norm is about 1, by raising its smallest eigenvalues."""
    values, vectors = np.linalg.eigh(matrix)
    root = vectors / np.sqrt(np.maximum(values, 1e-15 * max(values[-1], 1)))
    return lambda vector: root @ (vector @ root)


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
