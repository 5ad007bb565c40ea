"""An inverse Hessian that costs about a pass, for dense rows with a penalty on every column."""

from functools import partial

import numpy as np
from scipy.linalg import lapack

from ogive.data.threads import thread_map
from ogive.objective.objective import Objective
from ogive.objective.pooled import pooled_moments
from ogive.solvers import tuning
from ogive.solvers.costs import pass_cost
from ogive.solvers.factorisation import Cholesky
from ogive.solvers.stopping import least_curvature
from ogive.types import Array


def _share(objective: Objective) -> float:
    """Of the rows, for the covariance."""
    source = objective.source
    affordable = tuning.POOLED_GRAM * pass_cost(objective) / source.gram_cost
    least, most = (rows * source.width / source.n_rows for rows in tuning.POOLED_ROWS)
    return min(max(affordable, least), most, 1.0)


def pooling_passes(objective: Objective) -> float:
    """The cost of a `PooledInverse`, in passes in float32."""
    source = objective.source
    cost = _share(objective) * source.gram_cost + source.width**3 / tuning.FLOPS
    return tuning.SINGLE_SPEED * (1 + cost / pass_cost(objective))


class PooledInverse:
    """Solves with hₖ·([1, mₖ]ᵀ[1, mₖ] + W) plus the penalty, for each class k.

    hₖ is its mass, mₖ its mean and W the pooled covariance. Eliminating the intercept leaves
    hₖ·W plus the penalty, so classes of like mass share a Cholesky factor.
    """

    def __init__(self, objective: Objective, theta: Array) -> None:
        source, l2 = objective.source, objective.penalty.diagonal()
        moments = source.sum(partial(pooled_moments, objective.loss, theta, _share(objective)))
        whole = moments.sums[:, 0].sum()
        mass = np.maximum(moments.sums[:, :1], tuning.RESOLVED * whole)
        self.means, self.mass = moments.sums[:, 1:] / mass, objective.scale * mass[:, 0]

        levels = np.log2(self.mass.max() / self.mass)
        levels = np.floor(levels / max(1.0, levels.max() / (tuning.POOLED_GROUPS - 1)))
        self.groups = [np.flatnonzero(levels == level) for level in np.unique(levels)]

        variances = moments.scatter.diagonal() / whole
        trust = _trust(moments.scatter, moments.noise / whole**2)

        def factor(group: Array) -> Cholesky:
            own = self.mass[group].mean()
            matrix = moments.scatter * np.float32(trust * own / whole)
            matrix.flat[:: len(matrix) + 1] = own * variances + l2[1:]
            return Cholesky(matrix, True)

        self.factors = thread_map(factor, self.groups)
        self.is_sound = whole > 0 and all(own.is_sound for own in self.factors)
        constant = source.example.constant
        diagonal = np.outer(self.mass, np.r_[constant, variances])
        self.least_curvature = least_curvature(objective, diagonal)
        self.solved_means = None if constant else self._solve(self.means)

    def _solve(self, vectors: Array) -> Array:
        result, size = np.empty(vectors.shape), np.abs(vectors).max() or 1.0
        for group, factor in zip(self.groups, self.factors, strict=True):
            result[group] = lapack.spotrs(factor.lower, vectors[group].T / size, 1)[0].T
        return size * result

    def __call__(self, gradient: Array) -> Array:
        """Softmax's optimum sums to zero over the classes, so steps do too."""
        step, gradient = np.zeros(gradient.shape), gradient - gradient.mean(axis=0)
        step[:, 1:] = self._solve(gradient[:, 1:] - gradient[:, :1] * self.means)
        at_means = np.vecdot(self.means, step[:, 1:])
        if self.solved_means is None:
            step[:, 0] = gradient[:, 0] / self.mass - at_means
        else:  # with no intercept to take up hₖ·mₖᵀmₖ, Sherman and Morrison's formula does
            at_means /= 1 / self.mass + np.vecdot(self.means, self.solved_means)
            step[:, 1:] -= at_means[:, None] * self.solved_means
        return step - step.mean(axis=0)


def curvature_over_penalty(objective: Objective) -> float:
    """At the origin, summed over the columns, which bounds every eigenvalue. A few rows tell it."""
    x = objective.source.sample(tuning.TRACE_ROWS).counted().block.dense()[:, 1:]
    if len(x) < tuning.TRACE_ROWS / 2:
        return np.inf
    mass = objective.total_weight * objective.loss.curvature(objective.origin[:, :1], None).max()
    return float(mass * (x.var(axis=0) / objective.penalty.diagonal()[1:]).sum())


def _trust(scatter: Array, noise: float) -> float:
    """The share of a sample's correlations to keep, if each has this variance.

    The rest is sampling error (Ledoit and Wolf, 2004), which is all that independent columns have.
    """
    inverse = 1 / np.where(scatter.diagonal() > 0, scatter.diagonal(), np.inf)
    count = np.count_nonzero(inverse)
    squares = float(np.einsum("ij,ij,j->i", scatter, scatter, inverse) @ inverse) - count
    return max(1 - count * (count - 1) * noise / squares, 0.0) if 0 < squares < np.inf else 1.0
