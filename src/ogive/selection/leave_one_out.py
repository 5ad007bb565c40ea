"""Ridge regression's exact leave-one-out residuals, for all alphas from one decomposition."""

from functools import partial

import numpy as np
import scipy.linalg

from ogive.data.arrays import require_room
from ogive.data.batch import Batch
from ogive.data.sources.source import MemorySource
from ogive.data.threads import total
from ogive.fitting.problem import Problem
from ogive.objective.hessian import Form, HessianPlan
from ogive.objective.objective import Objective
from ogive.solvers.curvature import invert_hessian
from ogive.types import Array


def leave_one_out(problem: Problem, alphas: Array, keep: bool) -> tuple[Array, Array | None]:
    """Σ weight·residual² as (targets, alphas), and with `keep` the residuals, rows first."""
    objective = problem.joint.with_penalty(problem.penalties.at(1 / alphas.min(), 0.0))
    source, side = objective.source, min(problem.n_rows, objective.source.width)
    require_room(side, 4 * side, "Leave-one-out: ", "Give cv=5 to use folds.")
    point = objective.evaluate(objective.origin)
    if not np.isfinite(point.gradient).all():
        problem.explain_bad_values()
    if (
        isinstance(source, MemorySource)
        and source.width >= source.n_rows
        and not objective.penalty.leaves_columns_free
    ):
        residuals = _dual(source.batch, objective.penalty.l2[1:] / alphas.min(), alphas)
        return source.batch.weighted(np.square(residuals).T).sum(axis=-1).T, residuals
    turned = _diagonalised(objective, point.gradient, alphas)
    parts = source.sum(partial(_primal, *turned, objective.origin[:, :1], keep))
    sums, kept = zip(*parts, strict=True)
    return total(sums), np.concatenate(kept) if keep else None


def _diagonalised(
    objective: Objective, gradient: Array, alphas: Array
) -> tuple[Array, Array, Array]:
    """T, s and c, where the inverse Hessian is T·diag(s)·Tᵀ and the step from the origin is T·c."""
    inverse = invert_hessian(objective, objective.origin, HessianPlan(form=Form.SHARED))
    size = objective.source.width if inverse.plan.basis is None else inverse.plan.basis.shape[1]
    root = inverse.colour(np.eye(size)).T
    shares, turn = np.linalg.eigh((root.T * objective.penalty.l2) @ root)
    basis = root @ turn
    shrink = 1 / (1 + np.maximum(shares, 0)[:, None] * (alphas / alphas.min() - 1))
    return basis, shrink, -(gradient @ basis)[:, None] * shrink.T


def _primal(
    basis: Array, shrink: Array, steps: Array, origin: Array, keep: bool, batch: Batch
) -> list[tuple[Array, Array | None]]:
    """A row's residual without it in the fit is its residual over 1 − its leverage."""
    parts = []
    for tile in map(batch.rows, batch.block.dense_tiles()):
        z = basis.T @ tile.block.dense().T
        residuals = (tile.y - tile.shifted(origin))[:, None] - steps @ z
        residuals /= 1 - tile.weighted(shrink.T @ np.square(z, out=z))
        sums = np.vecdot(tile.weighted(residuals), residuals)
        parts.append((sums, residuals.transpose(2, 0, 1) if keep else None))
    return parts


def _dual(whole: Batch, l2: Array, alphas: Array) -> Array:
    """With G = A·Aᵀ + αI, the residual is (G⁻¹y)ᵢ / G⁻¹ᵢᵢ, which suffers no cancellation."""
    weight = whole.weighted(np.ones(whole.block.n_rows))
    batch, root = whole.counted(), np.sqrt(weight[weight > 0])
    block = batch.block
    A = (block.sparse() if block.is_sparse else block.dense())[:, 1:] * (1 / np.sqrt(l2))
    # The intercept is free, so work in the space that is orthogonal to it.
    space = scipy.linalg.null_space(root[None]) if block.constant else np.eye(len(root))
    scaled, kernel = space * root[:, None], A @ A.T
    values, vectors = np.linalg.eigh(scaled.T @ (kernel @ scaled))
    if not block.is_sparse and len(values) and values[-1] > 1e9 * (values[0] + alphas.min()):
        vectors, singular, _ = np.linalg.svd(scaled.T @ A, full_matrices=False)
        values = singular**2
    vectors, inverse = space @ vectors, 1 / (np.maximum(values, 0)[:, None] + alphas)
    y = np.atleast_2d(batch.y - batch.shifted(np.zeros(1))) * root
    residuals = np.zeros((len(weight), len(y), len(alphas)))
    solved = vectors @ ((y @ vectors)[:, :, None] * inverse) / (np.square(vectors) @ inverse)
    residuals[weight > 0] = solved.transpose(1, 0, 2) / root[:, None, None]
    return residuals
