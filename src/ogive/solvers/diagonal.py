"""A preconditioner for Hessians that are too large to factor."""

from functools import cached_property

import numpy as np

from ogive.objective.objective import Objective
from ogive.solvers import tuning
from ogive.solvers.factorisation import require_finite
from ogive.solvers.stopping import least_curvature
from ogive.types import Array

_LEAST_SHARE = 0.5  # for classes on sparse rows, whose rare columns soon lose their curvature


def diagonal_share(objective: Objective) -> float:
    """How much of the loss's diagonal to keep.

    Words and levels are nearly orthogonal if there are as many rows. With fewer, the loss is
    flat in most directions, where the whole diagonal would spread out the penalty's eigenvalues.
    """
    source = objective.source
    if not (source.example.is_sparse or source.example.tail):
        return tuning.DIAGONAL_SHARE
    least = tuning.DIAGONAL_SHARE if objective.loss.is_quadratic else _LEAST_SHARE
    return min(max(source.n_rows / source.width, least), 1.0)


class CentredDiagonal:
    """A preconditioner: the intercept is eliminated, and the diagonal of the rest is kept."""

    def __init__(self, objective: Objective, theta: Array) -> None:
        first, second = objective.hessian_moments(theta)
        require_finite(second)
        # With no intercept there is nothing to eliminate, and so the columns stay uncentred.
        self.mean = first / np.where(first[:, :1] > 0, first[:, :1], np.inf)
        self.mean[:, 0] = 0
        spread = np.maximum(second - self.mean * first, tuning.ROUNDING * second)
        diagonal = diagonal_share(objective) * spread + objective.penalty.diagonal()
        self.scale = 1 / np.sqrt(np.where(diagonal > 0, diagonal, np.inf))
        self.least_curvature = least_curvature(objective, spread)
        self.second, self.penalty = second, objective.penalty
        self.sums_to_zero = objective.loss.sums_to_zero

    @cached_property
    def stiffness(self) -> float:
        """The greatest ratio of a column's curvature to its penalty's."""
        return float((self.second[:, 1:] / self.penalty.diagonal()[1:]).max())

    def __call__(self, residual: Array) -> Array:
        return self._colour(self.whiten(residual))

    def whiten(self, gradient: Array) -> Array:
        result = self.mean * -gradient[:, :1]
        result += gradient
        result *= self.scale
        return result

    def colour(self, vector: Array) -> Array:
        return self._colour(vector.copy())

    def _colour(self, result: Array) -> Array:
        result *= self.scale
        result[:, 0] -= np.vecdot(self.mean, result)
        if self.sums_to_zero:
            result -= result.mean(axis=0)
        return result
