"""Ridge regression's exact leave-one-out residuals, for all alphas from one decomposition."""

import warnings
from dataclasses import replace
from functools import partial

import numpy as np
import scipy.linalg

from ogive.data.batch import Batch
from ogive.data.sources.source import MemorySource, Source
from ogive.data.threads import total
from ogive.errors import ConvergenceWarning, InputError
from ogive.fitting.problem import Problem
from ogive.fitting.room import require_values
from ogive.objective.hessian import Form, HessianPlan
from ogive.objective.objective import Objective
from ogive.solvers.curvature import invert_hessian
from ogive.solvers.least_squares import LeastSquaresSolver
from ogive.solvers.result import Control, Status
from ogive.types import Array

_LEAST_SLACK = 1e-9  # of 1 − leverage, whose own rounding error can reach 1e-12
_MOST_REFITS = 30
_USE_FOLDS = "Give cv=5 to use folds."


def leave_one_out(problem: Problem, alphas: Array, keep: bool) -> tuple[Array, Array | None]:
    """Σ weight·residual² as (targets, alphas), and with `keep` the residuals, rows first."""
    objective = problem.joint.with_penalty(problem.penalties.at(1 / alphas.min(), 0.0))
    source = objective.source
    is_dual = source.width >= source.n_rows and not objective.penalty.leaves_columns_free
    is_dual &= source.in_memory
    side = source.n_rows if is_dual else source.width
    kept = (keep or is_dual) * source.n_rows * objective.loss.outputs * len(alphas)
    _require_room(6 * side**2 + 3 * kept, source)
    point = objective.evaluate(objective.origin)
    if not np.isfinite(point.gradient).all():
        problem.explain_bad_values()
    if is_dual:
        assert isinstance(source, MemorySource)
        residuals = _dual(source.batch, objective.penalty.diagonal()[1:] / alphas.min(), alphas)
        return source.batch.weighted(np.square(residuals).T).sum(axis=-1).T, residuals
    return _by_leverage(problem, _diagonalised(objective, point.gradient, alphas), alphas, keep)


def _by_leverage(
    problem: Problem, turned: tuple[Array, Array, Array], alphas: Array, keep: bool
) -> tuple[Array, Array | None]:
    """A few rows whose leverage is all but 1 are left out by refitting."""
    source = problem.source

    def one_pass(least_slack: float) -> tuple[Array, Array | None, Array]:
        origin = problem.joint.origin[:, :1]
        parts = source.sum(partial(_primal, *turned, origin, keep, least_slack))
        sums, kept, lost = zip(*parts, strict=True)
        return total(sums), np.concatenate(kept) if keep else None, np.concatenate(lost)

    sums, residuals, lost = one_pass(_LEAST_SLACK)
    if not len(rows := np.flatnonzero(lost)):
        return sums, residuals
    if len(rows) > _MOST_REFITS or not isinstance(source, MemorySource):
        message = (
            f"At alpha={alphas.min():g} the fit follows {len(rows):,} row(s) so closely that "
            f"rounding may spoil their leave-one-out errors. Raise the least alpha. {_USE_FOLDS}"
        )
        warnings.warn(ConvergenceWarning(message), stacklevel=5)
        return one_pass(0.0)[:2]
    exact = np.array([_by_refitting(problem, source.batch, row, alphas) for row in rows.tolist()])
    if residuals is not None:
        residuals[rows] = exact
    return sums + source.batch.rows(rows).weighted(np.square(exact).T).sum(axis=-1).T, residuals


def _require_room(values: int, source: Source) -> None:
    task = f"Leave-one-out on {source.n_rows:,} rows of {source.width - 1:,} features"
    require_values(values, task, _USE_FOLDS)


def _by_refitting(problem: Problem, batch: Batch, row: int, alphas: Array) -> Array:
    """One row's residuals, as (targets, alphas), from fits that give it no weight."""
    weight = batch.weighted(np.ones(batch.block.n_rows))
    weight[row] = 0
    rest = replace(problem.joint, source=MemorySource(replace(batch, weight=weight)))
    own, solver, residuals = batch.rows(np.array([row])), LeastSquaresSolver(continues=True), []
    for alpha in alphas:
        solution = solver.solve(rest.with_penalty(problem.penalties.at(1 / alpha, 0.0)), Control())
        if solution.status is not Status.CONVERGED:
            raise InputError(f"The fit without row {row} did not converge. {_USE_FOLDS}")
        residuals.append((own.y - own.linear_predictor(solution.theta.astype(float)))[:, 0])
    return np.transpose(residuals)


def _diagonalised(
    objective: Objective, gradient: Array, alphas: Array
) -> tuple[Array, Array, Array]:
    """T, s and c, where the inverse Hessian is T·diag(s)·Tᵀ and the step from the origin is T·c."""
    inverse = invert_hessian(objective, objective.origin, HessianPlan(form=Form.SHARED))
    size = objective.source.width if inverse.plan.basis is None else inverse.plan.basis.shape[1]
    root = inverse.colour(np.eye(size)).T
    shares, turn = np.linalg.eigh(objective.penalty.in_basis(root))
    basis = root @ turn
    shrink = 1 / (1 + np.maximum(shares, 0)[:, None] * (alphas / alphas.min() - 1))
    return basis, shrink, -(gradient @ basis)[:, None] * shrink.T


def _primal(
    basis: Array,
    shrink: Array,
    steps: Array,
    origin: Array,
    keep: bool,
    least_slack: float,
    batch: Batch,
) -> list[tuple[Array, Array | None, Array]]:
    """A row's residual without it in the fit is its residual over 1 − its leverage.

    Rows whose leverage is too near 1 for that get zeros, and are flagged.
    """
    parts = []
    for tile in map(batch.rows, batch.block.dense_tiles()):
        z = basis.T @ tile.block.dense().T
        residuals = (tile.y - tile.shifted(origin))[:, None] - steps @ z
        slack = 1 - tile.weighted(shrink.T @ np.square(z, out=z))
        np.maximum(slack, 1e-16, out=slack)
        lost = slack.min(axis=0) < least_slack
        slack[:, lost] = np.inf
        residuals /= slack
        sums = np.vecdot(tile.weighted(residuals), residuals)
        parts.append((sums, residuals.transpose(2, 0, 1) if keep else None, lost))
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
    if len(values) and values[-1] > 1e9 * (values[0] + alphas.min()):
        _require_room(4 * block.n_rows * block.width, MemorySource(batch))
        vectors, singular, _ = np.linalg.svd(scaled.T @ A, full_matrices=False)
        values = singular**2
    vectors, inverse = space @ vectors, 1 / (np.maximum(values, 0)[:, None] + alphas)
    y = np.atleast_2d(batch.y - batch.shifted(np.zeros(1))) * root
    residuals = np.zeros((len(weight), len(y), len(alphas)))
    solved = vectors @ ((y @ vectors)[:, :, None] * inverse) / (np.square(vectors) @ inverse)
    residuals[weight > 0] = solved.transpose(1, 0, 2) / root[:, None, None]
    return residuals
