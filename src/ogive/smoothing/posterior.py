"""The normal approximation to the coefficients' posterior: a curvature plus a ridge."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from ogive.solvers.factorisation import require_finite
from ogive.types import Array

_JITTERS = 0.0, 1e-12, 1e-8, 1e-5, 1e-2  # of the diagonal, where rounding outweighs the ridge


@dataclass(frozen=True, eq=False)
class Curvature:
    """A Hessian of the loss: whole among the `core` coefficients, and diagonal elsewhere.

    It is of one output, or of several whose coefficients lie end to end.
    """

    core: Array
    matrix: Array
    diagonal: Array

    @classmethod
    def whole(cls, matrix: Array) -> Curvature:
        return cls(np.arange(len(matrix)), matrix, matrix.diagonal())

    def quadratic(self, step: Array) -> float:
        """stepᵀ·H·step."""
        inside, outside = step[self.core], self.diagonal * step**2
        return float(inside @ self.matrix @ inside + outside.sum() - outside[self.core].sum())


class Block:
    """The factor of a curvature plus the ridge."""

    def __init__(self, curvature: Curvature, ridge: Array) -> None:
        self.ridge = ridge = np.tile(ridge, len(curvature.diagonal) // len(ridge))
        self.core, self.diagonal = curvature.core, curvature.diagonal + ridge
        inner = curvature.matrix.diagonal() + ridge[self.core]
        require_finite(inner)
        for jitter in _JITTERS:
            matrix = curvature.matrix.copy()
            np.fill_diagonal(matrix, inner * (1 + jitter) + jitter * (inner == 0))
            self.lower, failed = lapack.dpotrf(matrix.T, lower=1, overwrite_a=1)
            if not failed:
                return
        raise FloatingPointError("the Hessian is not positive definite")

    def solve(self, vectors: Array) -> Array:
        result = vectors / self.diagonal
        result[..., self.core] = lapack.dpotrs(self.lower, vectors[..., self.core].T, lower=1)[0].T
        return result

    @cached_property
    def root(self) -> Array:
        """R, such that RᵀR is the inverse among the core."""
        return lapack.dtrtri(self.lower, lower=1)[0]

    @cached_property
    def variances(self) -> Array:
        result = 1 / self.diagonal
        result[self.core] = np.einsum("ij,ij->j", self.root, self.root)
        return result

    def covariance_parts(self, columns: Array) -> tuple[Array, Array]:
        """R and d, such that the inverse among these coefficients is RᵀR + diag(d)."""
        places = np.searchsorted(self.core, columns).clip(max=len(self.core) - 1)
        inside = self.core[places] == columns
        return self.root[:, places] * inside, np.where(inside, 0.0, 1 / self.diagonal[columns])


class Posterior:
    """Its precision is (H + diag(ridge)) / dispersion.

    Several outputs are softmax's, and add up to zero. They have one curvature, or one each.
    """

    def __init__(self, curvatures: list[Curvature], ridge: Array, dispersion: float = 1.0) -> None:
        self.curvatures, self.ridge, self.dispersion = curvatures, ridge, dispersion
        self.blocks = [Block(curvature, ridge) for curvature in curvatures]
        self.n_outputs = len(curvatures) * len(curvatures[0].diagonal) // len(ridge)
        # Outputs that are taken apart count the one that softmax has to spare.
        self.share = 1 - 1 / len(curvatures) if len(curvatures) > 1 else 1.0

    def solve(self, vectors: Array) -> Array:
        """(H + diag(ridge))⁻¹ times a vector for each output, or times many for the only one."""
        if self.n_outputs == 1:
            return self.blocks[0].solve(vectors)
        centred = (vectors - vectors.mean(axis=0)).reshape(len(self.blocks), -1)
        solved = [own.solve(v) for own, v in zip(self.blocks, centred, strict=True)]
        result = np.reshape(solved, vectors.shape)
        return result - result.mean(axis=0)

    @cached_property
    def edf(self) -> Array:
        """Each coefficient's effective degrees of freedom, summed over the outputs."""
        each = np.reshape(
            [1 - own.ridge * own.variances for own in self.blocks], (self.n_outputs, -1)
        )
        return self.share * np.maximum(each.sum(axis=0), 0.0)

    def covariance(self) -> Array:
        """For one output."""
        root, outside = self.blocks[0].covariance_parts(np.arange(len(self.ridge)))
        return self.dispersion * (root.T @ root + np.diag(outside))

    @property
    def log_determinant(self) -> float:
        """Of H + diag(ridge), without the dispersion."""
        total = 0.0
        for own in self.blocks:
            total += 2 * np.log(own.lower.diagonal()).sum()
            total += np.log(np.delete(own.diagonal, own.core)).sum()
        return float(total)
