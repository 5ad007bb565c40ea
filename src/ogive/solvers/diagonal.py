"""A preconditioner for Hessians that are too large to factor."""

from functools import cached_property

import numpy as np

from ogive.objective.objective import Objective
from ogive.solvers import tuning
from ogive.solvers.factorisation import require_finite
from ogive.solvers.stopping import least_curvature
from ogive.types import Array


def diagonal_share(objective: Objective) -> float:
    """How much of the loss's diagonal to keep.

    Words and levels are nearly orthogonal if there are as many rows. With fewer, the loss is
    flat in most directions, where the whole diagonal would spread out the penalty's eigenvalues.
    """
    source = objective.source
    if not (source.example.is_sparse or source.example.tail):
        return tuning.DIAGONAL_SHARE
    least = tuning.DIAGONAL_SHARE if objective.loss.is_quadratic else tuning.CLASSES_SHARE
    return min(max(source.n_rows / source.width, least), 1.0)


def _even_out(objective: Objective, diagonal: Array) -> None:
    """With few rows, chance alone makes columns differ, and steps that followed it would stray into
    directions that no row has. Only the penalty could bring them back, and slowly."""
    l2, columns_a_row = (
        objective.penalty.diagonal()[1:],
        diagonal.shape[1] / objective.source.n_rows,
    )
    if columns_a_row > 1:  # the trace is shared among as many eigenvalues as there are rows
        diagonal[:] = l2 * (1 + ((diagonal / l2).mean(axis=1, keepdims=True) - 1) * columns_a_row)
    elif columns_a_row > tuning.FEW_ROWS:
        usual = l2 * np.median(diagonal / l2, axis=1, keepdims=True)
        np.copyto(diagonal, usual, where=np.abs(np.log(diagonal / usual)) < tuning.ALIKE)


def is_in_range(curvatures: Array) -> bool:
    least, most = tuning.SINGLE_RANGE
    return bool(curvatures.min() > least and curvatures.max() < most)


def suits_single(objective: Objective, moments: Array) -> bool:
    """Whether passes in float32 would stay in its range, with errors below the penalty."""
    l2, row_weight = (
        objective.penalty.diagonal()[1:],
        objective.total_weight / objective.source.n_rows,
    )
    is_mild = bool((moments[1, :, 1:] < tuning.STIFFEST * l2).all())
    return is_mild and is_in_range(l2) and is_in_range(np.array(row_weight))


class CentredDiagonal:
    """A preconditioner: the intercept is eliminated, and the diagonal of the rest is kept.

    With no intercept to take it up, the columns' mean is kept as a term of rank one.
    """

    def __init__(self, objective: Objective, theta: Array, moments: Array | None = None) -> None:
        """Given the `moments` of dense rows, it has the Hessian's own size, as L-BFGS needs."""
        first, second = objective.hessian_moments(theta) if moments is None else moments
        require_finite(second)
        self.has_intercept = bool(objective.source.example.constant)
        mass = first[:, :1]
        if not self.has_intercept:  # so the pass gives no Σh, and that at the origin stands in
            mass = objective.total_weight * objective.loss.curvature(objective.origin[:, :1], None)
        self.mean = first / np.where(mass > 0, mass, np.inf)
        self.mean[:, 0] = 0
        least = tuning.ROUNDING if self.has_intercept else tuning.LEAST_SPREAD
        spread = np.maximum(second - self.mean * first, least * second)
        share = diagonal_share(objective) if moments is None else 1.0
        diagonal = share * spread + objective.penalty.diagonal()
        if moments is not None:
            _even_out(objective, diagonal[:, 1:])
        self.scale = 1 / np.sqrt(np.where(diagonal > 0, diagonal, np.inf))
        if not self.has_intercept:
            # Scaled, the matrix is I + u·uᵀ, whose inverse root is I − u·uᵀ / (r·(r + 1)).
            u = self.mean * self.scale * np.sqrt(share * mass)
            r = np.sqrt(1 + np.vecdot(u, u))[:, None]
            self.mean = u / np.sqrt(r * (r + 1))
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
        if not self.has_intercept:
            return self._shrink_mean(gradient * self.scale)
        result = self.mean * -gradient[:, :1]
        result += gradient
        result *= self.scale
        return result

    def colour(self, vector: Array) -> Array:
        return self._colour(vector.copy())

    def _colour(self, result: Array) -> Array:
        if self.has_intercept:
            result *= self.scale
            result[:, 0] -= np.vecdot(self.mean, result)
        else:
            result = self._shrink_mean(result)
            result *= self.scale
        if self.sums_to_zero:
            result -= result.mean(axis=0)
        return result

    def _shrink_mean(self, vector: Array) -> Array:
        vector -= np.vecdot(self.mean, vector)[:, None] * self.mean
        return vector
