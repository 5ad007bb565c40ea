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
    """One output's Hessian of the loss: whole among the `core` columns, and diagonal elsewhere."""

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


class _Output:
    """The factor of one output's Hessian plus the ridge."""

    def __init__(self, curvature: Curvature, ridge: Array) -> None:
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

    def variances(self) -> Array:
        result = 1 / self.diagonal
        result[self.core] = np.einsum("ij,ij->j", self.root, self.root)
        return result


class Posterior:
    """Its precision is (H + diag(ridge)) / dispersion.

    Several outputs are softmax's. Their coupling is left out, but for their sum being zero.
    """

    def __init__(self, curvatures: list[Curvature], ridge: Array, dispersion: float = 1.0) -> None:
        self.curvatures, self.ridge, self.dispersion = curvatures, ridge, dispersion
        self.outputs = [_Output(curvature, ridge) for curvature in curvatures]

    def solve(self, vectors: Array) -> Array:
        """(H + diag(ridge))⁻¹ times a vector for each output, or times many for the only one."""
        if len(self.outputs) == 1:
            return self.outputs[0].solve(vectors)
        centred = vectors - vectors.mean(axis=0)
        result = np.array([own.solve(v) for own, v in zip(self.outputs, centred, strict=True)])
        return result - result.mean(axis=0)

    @cached_property
    def edf(self) -> Array:
        """Each coefficient's effective degrees of freedom, summed over the outputs."""
        count = len(self.outputs)
        total = sum(1 - self.ridge * own.variances() for own in self.outputs)
        return np.maximum(total, 0.0) * (1 - 1 / count if count > 1 else 1)

    def variances(self, output: int = 0) -> Array:
        return self.dispersion * self.outputs[output].variances()

    def covariance(self, columns: Array | None = None, output: int = 0) -> Array:
        """Of these coefficients, or of all."""
        columns = np.arange(len(self.ridge)) if columns is None else columns
        root, outside = self.covariance_parts(columns, output)
        return root.T @ root + np.diag(outside)

    def covariance_parts(self, columns: Array, output: int = 0) -> tuple[Array, Array]:
        """R and d, such that these coefficients' covariance is RᵀR + diag(d)."""
        own = self.outputs[output]
        places = np.searchsorted(own.core, columns).clip(max=len(own.core) - 1)
        inside = own.core[places] == columns
        root = np.zeros((len(own.core), len(columns)))
        root[:, inside] = np.sqrt(self.dispersion) * own.root[:, places[inside]]
        return root, np.where(inside, 0.0, self.dispersion / own.diagonal[columns])

    @property
    def log_determinant(self) -> float:
        """Of H + diag(ridge), without the dispersion."""
        total = 0.0
        for own in self.outputs:
            total += 2 * np.log(own.lower.diagonal()).sum()
            total += np.log(np.delete(own.diagonal, own.core)).sum()
        return float(total)
