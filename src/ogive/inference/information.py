"""The root of the inverse of the information matrix."""

import numpy as np
import scipy.linalg

from ogive.objective.hessian import HessianPlan
from ogive.objective.objective import Objective
from ogive.objective.root import triangle
from ogive.solvers.factorisation import Cholesky
from ogive.types import Array

PLAIN = 1e-6  # above this least eigenvalue, the Hessian itself gives ten digits
_FEW = 32  # coefficients, below which `np.tril` takes longer than a whole solve


class Information:
    """Gives T, of the shape (θ.size, coefficients), for which T·Tᵀ is the inverse Hessian.

    T has rows of zeros for an absent intercept, and for softmax's baseline class.
    """

    def __init__(self, objective: Objective, baseline: int = 0) -> None:
        self.objective, width = objective, objective.source.width
        outputs = np.arange(objective.loss.outputs)
        self.outputs = np.delete(outputs, baseline) if objective.loss.sums_to_zero else outputs
        self.columns = np.arange(1 - int(objective.source.example.constant), width)

    def _free(self, columns: Array, width: int) -> Array:
        return (self.outputs[:, None] * width + columns).ravel()

    def plain_root(self, theta: Array) -> tuple[Array, float] | None:
        """T and log det H from the Hessian itself, unless that would lose digits."""
        free = self._free(self.columns, theta.shape[1])
        if not len(free):
            return np.zeros((theta.size, 0)), 0.0
        hessian = self.objective.loss_hessian(theta, HessianPlan())[0]
        # Centring leaves only rounding of a column such as x * (1 / x), and scaling hides that.
        squares = hessian.diagonal().reshape(-1, theta.shape[1])
        noise = squares[:, :1] * (1e-14 * self.objective.source.example.centre) ** 2
        if (squares[:, 1:] < noise).any():
            return None
        factor = Cholesky(hessian.take(free, 0).take(free, 1))
        if not (factor.is_sound and factor.exceeds(PLAIN)):
            return None
        root = np.zeros((theta.size, len(free)))
        root[free] = inverse_transpose(factor)
        return root, np.log(factor.pivots).sum()

    def root(self, theta: Array) -> tuple[Array, float]:
        """Raises LinAlgError if the Hessian is singular."""
        return self.plain_root(theta) or self.careful_root(theta)

    def careful_root(self, theta: Array) -> tuple[Array, float]:
        """Take the Hessian in coordinates that QR has made nearly orthogonal."""
        upper = triangle(self.objective.hessian_root(theta)[:, self.columns])
        rank = len(self.columns)
        basis = np.zeros((theta.shape[1], rank))
        basis[self.columns] = scipy.linalg.solve_triangular(upper, np.eye(rank), check_finite=False)
        free = self._free(np.arange(rank), rank)
        hessian = self.objective.loss_hessian(theta, HessianPlan(basis=basis))[0]
        factor = Cholesky(hessian[np.ix_(free, free)])
        if factor.failed:
            raise np.linalg.LinAlgError("the information matrix is singular")
        spread = np.kron(np.eye(len(theta))[:, self.outputs], basis)
        of_basis = 2 * len(self.outputs) * np.log(np.abs(upper.diagonal())).sum()
        return spread @ inverse_transpose(factor), np.log(factor.pivots).sum() + of_basis


def inverse_transpose(factor: Cholesky) -> Array:
    """L⁻ᵀ. The factor's upper triangle holds anything, and so would that of its inverse."""
    if len(factor.lower) < _FEW:
        return scipy.linalg.lapack.dtrtrs(factor.lower, np.eye(len(factor.lower)), 1)[0].T
    return np.tril(scipy.linalg.lapack.dtrtri(factor.lower, 1)[0]).T
