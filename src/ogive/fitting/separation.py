"""Find columns that separate the classes, which leaves an unpenalised fit without an optimum.

The classes are separated when some direction of the free coefficients lowers no row's log-odds of
its own class, and raises some (Albert and Anderson, 1984). Probabilities of 0 or 1 only raise the
suspicion. The proof is such a direction, from the cheapest place that has one.

Separation does not depend on the link, so every fit is judged by its log-odds.
"""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.linalg import lapack

from ogive.data.batch import Batch
from ogive.data.blocks.block import Bordered
from ogive.data.sources.source import MemorySource, Source
from ogive.families import LOGIT
from ogive.families.logit import LogitLoss
from ogive.families.loss import ModelLoss
from ogive.fitting.linear_program import along, log_odds_range, separating_direction
from ogive.objective.hessian import HessianPlan, hessian
from ogive.objective.objective import Objective
from ogive.penalties.penalty import Penalty
from ogive.solvers.factorisation import Cholesky
from ogive.solvers.tuning import MAX_COUPLED
from ogive.types import Array

_SUSPICIOUS = 7.0  # log-odds: a probability within 0.001 of 1
_COLLAPSED = 1e-8  # the share of its curvature that a solver leaves a separating direction
_NO_VARIATION, _UNRESOLVED = 1e-14, 1e-12  # curvatures on a unit diagonal, near rounding error


def separating_columns(objective: Objective, theta: Array) -> Array | None:
    """Indices of the columns of X that are proven to separate the classes.

    It is empty if there is an optimum, and None if that could not be decided.
    """
    none, ways = np.empty(0, int), objective.penalty.open_directions(theta)
    free = ways[0] | ways[1]
    objective = objective.with_penalty(Penalty(1.0 * ~free))
    if not free[1:].any() or _sample_is_curved(objective, theta):
        return none
    rows = objective.source
    some = rows.batch if isinstance(rows, MemorySource) else rows.sample(1)
    if some.y.dtype.kind == "f":  # type: ignore[union-attr]
        objective = replace(objective, source=objective.source.transformed(_as_two_classes))
    greatest = log_odds_range(objective.source, partial(_as_logit, objective.loss, theta))[1]
    if greatest < _SUSPICIOUS:
        return none

    columns = np.flatnonzero(np.r_[True, free[1:]])
    source, ways = objective.restricted(columns).source, ways[:, columns]
    ends = np.array(source.sum(partial(_class_extremes, max(len(theta), 2))))
    low, high = ends[:, :, 0].min(axis=0), ends[:, :, 1].max(axis=0)
    alone = _separate_alone(low, high, source.example.constant, ways)
    if alone[1:].any():
        return columns[1:][alone[1:]] - 1

    size = _typical_sizes(source, np.maximum(np.abs(low.min(axis=0)), np.abs(high.max(axis=0))))
    direction = theta[:, columns] * np.where(theta[:, columns] > 0, *ways)
    if not log_odds_range(source, partial(along, direction))[0] > 0:
        if not _curvature_has_collapsed(objective, theta, columns, greatest):
            return none
        units = np.divide(1, size, 0 * size, where=size > 0)
        if (found := separating_direction(source, len(theta), units, ways)) is None:
            return None
        direction = found
    shares = (np.abs(direction).max(axis=0) * size)[1:]
    order = np.argsort(-shares, kind="stable")
    return columns[1:][order[shares[order] > 0.05 * shares.max()]] - 1


def _as_logit(loss: ModelLoss, theta: Array, batch: Batch) -> Array:
    """The linear predictor at which the logit link would give the same probabilities."""
    z = batch.linear_predictor(theta)
    if len(z) > 1 or isinstance(loss, LogitLoss):
        return z
    return np.diff(loss.evaluate(z, np.array([[1.0], [0.0]]))[0], axis=0)


def _sample_is_curved(objective: Objective, theta: Array) -> bool:
    """A separating direction separates any sample too, and leaves it no curvature that way."""
    size = 1000 + 20 * theta.size
    if objective.source.n_rows < 4 * size or theta.size > 2000:
        return False
    batch = objective.source.sample(size)
    if batch.weight is not None and not batch.weight.any():
        return False
    sample, free = objective.on_sample(batch), np.tile(objective.penalty.free, (len(theta), 1))
    free[0] &= not objective.loss.sums_to_zero
    (now,), (before,) = (sample.loss_hessian(t, HessianPlan()) for t in (theta, objective.origin))
    excess = (now - 4e-3 * before)[np.ix_(free.ravel(), free.ravel())]
    return bool(free.any()) and Cholesky(excess).is_sound


def _as_two_classes(batch: Batch) -> Batch:
    """A row whose y is a share becomes a row of each class."""
    assert batch.y is not None
    n = batch.block.n_rows
    twice, shares = batch.rows(np.tile(np.arange(n), 2)), np.r_[1 - batch.y, batch.y]
    return replace(twice, y=np.repeat(np.array([0, 1], np.uint8), n), weight=twice.weighted(shares))


def _class_extremes(n_classes: int, batch: Batch) -> list[Array]:
    ends = np.empty((n_classes, 2, batch.block.width))
    ends[:, 0], ends[:, 1] = np.inf, -np.inf
    for k in range(n_classes):
        rows = np.flatnonzero(batch.weighted(np.asarray(batch.y) == k))
        for part in np.array_split(rows, 8 if batch.block.compiled else 1):  # to copy less at once
            if len(part):
                low, high = batch.block.rows(part).extremes()
                ends[k] = np.minimum(ends[k, 0], low), np.maximum(ends[k, 1], high)
    return [ends]


def _separate_alone(low: Array, high: Array, constant: float, ways: Array) -> Array:
    """Which columns have a threshold with one class on one side, and the rest on the other?"""
    found = np.zeros(low.shape[1], bool)
    for k in range(len(low) == 2, len(low)):  # of two classes, the second has the coefficients
        rest = np.delete(low, k, axis=0).min(axis=0), np.delete(high, k, axis=0).max(axis=0)
        for way, below, above in ((ways[0], rest[1], low[k]), (ways[1], high[k], rest[0])):
            found |= way & (below <= above if constant else (below <= 0) & (above >= 0))
    return found & (low.min(axis=0) < high.max(axis=0))


def _typical_sizes(source: Source, largest: Array) -> Array:
    """The geometric mean of each column's nonzero sizes in a sample, which outliers hardly move."""
    batch = source.sample(500)
    if batch.weight is not None and not batch.weight.any():
        return largest
    design = batch.counted().block.sparse()
    columns, values = design.indices[design.data != 0], design.data[design.data != 0]
    counts = np.bincount(columns, minlength=len(largest))
    logs = np.bincount(columns, np.log(np.abs(values)), len(largest))
    return np.where(counts > 0, np.exp(logs / np.maximum(counts, 1)), largest)


def _curvature_has_collapsed(
    objective: Objective, theta: Array, columns: Array, greatest: float
) -> bool:
    """Only saturated rows vary along a separating direction, so its curvature has all but gone."""
    is_whole = len(columns) == objective.source.width and len(theta) == 1
    tail, size = objective.source.example.tail * is_whole, len(theta) * len(columns)
    if (size - tail) * size > MAX_COUPLED**2:
        return bool(np.exp(-greatest) < _COLLAPSED)
    plan = HessianPlan(bordered=bool(tail))
    now, before = objective.source.sum(partial(_hessians, objective.loss, plan, theta, columns))
    excess = now + before * -_COLLAPSED
    diagonal = (before.head if tail else before).diagonal()
    if tail:
        if not (excess.tail > 0)[before.tail > 0].all():
            return True
        excess, before = _without_tail(excess), _without_tail(before)
    scale = 1 / np.sqrt(np.where(diagonal > 0, diagonal, np.inf))
    # Leave out the columns that others determine, since no row varies between those.
    _, pivots, rank, _ = lapack.dpstrf(before * scale * scale[:, None], _NO_VARIATION)
    kept = pivots[:rank] - 1
    excess = (excess * scale * scale[:, None])[np.ix_(kept, kept)]
    return rank > 0 and bool(Cholesky(excess - _UNRESOLVED * np.eye(rank)).failed)


def _without_tail(matrix: Bordered) -> Array:
    """The Schur complement of a large factor's levels."""
    present = matrix.tail > 0
    border = matrix.border[present] / np.sqrt(matrix.tail[present, None])
    return matrix.head - border.T @ border


def _hessians(
    loss: ModelLoss, plan: HessianPlan, theta: Array, columns: Array, batch: Batch
) -> Array:
    """Of these columns: at θ, and where all classes are equally likely."""
    own = batch if len(columns) == batch.block.width else batch.columns(columns[1:] - 1)
    zero = np.zeros((len(theta), len(columns)))
    states = replace(own, offset=_as_logit(loss, theta, batch)), replace(own, offset=None)
    logistic = loss if len(theta) > 1 else LOGIT.loss(1, batch.block.compiled)
    return np.concatenate([hessian(logistic, zero, plan, state) for state in states])
