"""Find columns that separate the classes, which leaves an unpenalised fit without an optimum.

Call z_y − z_k, for a row of class y and another class k, a lead. The classes are separated when
some direction of the free coefficients lowers no lead and raises at least one. Probabilities of 0
or 1 only raise the suspicion. The proof is such a direction, from the cheapest place that has one.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse

from ogive.data.batch import Batch
from ogive.data.threads import total
from ogive.objective.hessian import HessianPlan
from ogive.objective.objective import Objective
from ogive.objective.penalty import Penalty
from ogive.solvers.curvature import MAX_COUPLED
from ogive.solvers.factor import Cholesky
from ogive.types import Array

_SUSPICIOUS_LEAD = 7.0
_TOLERANCE = 1e-9  # overlap, as a share of the largest lead, that counts as rounding error
_ROUNDS = 40
_INFEASIBLE = 2  # linprog's status


def separating_columns(objective: Objective, theta: Array) -> Array:
    """Indices of the columns of X that separate the classes. Empty if there is an optimum."""
    none = np.empty(0, int)
    free, kinks = objective.penalty.free, objective.penalty.kinks
    if kinks is not None:  # a bound that holds a coefficient back gives it an optimum
        free = free & ~((theta == kinks.lower) | (theta == kinks.upper)).any(axis=0)
        objective = objective.with_penalty(Penalty(1.0 * ~free))
    if _sample_is_curved(objective, theta):
        return none
    if objective.source.sample(1).y.dtype.kind == "f":  # type: ignore[union-attr]
        objective = replace(objective, source=objective.source.transformed(_as_two_classes))
    least, greatest = _lead_range(objective, theta)
    if greatest < _SUSPICIOUS_LEAD:
        return none
    n_classes = max(len(theta), 2)
    ends = np.array(objective.source.sum(partial(_class_extremes, n_classes)))
    low, high = ends[:, :, 0].min(axis=0), ends[:, :, 1].max(axis=0)
    alone = _separate_alone(low, high, objective.source.example.constant) & free
    if alone[1:].any():
        return np.flatnonzero(alone[1:])

    size = np.maximum(np.abs(low.min(axis=0)), np.abs(high.max(axis=0)))
    if least > 0 and free[1:].all():
        direction = theta
    elif _curvature_has_collapsed(objective, theta):
        units = np.divide(free, size, 0 * size, where=size > 0)
        proven = _by_linear_program(objective, units)
        direction = theta * free if proven is None else proven  # in doubt, raise the alarm
    else:
        return none
    shares = (np.abs(direction).max(axis=0) * size)[1:]
    order = np.argsort(-shares, kind="stable")
    return order[shares[order] > 0.05 * shares.max()]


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
    return (
        bool(free.any())
        and Cholesky((now - 4e-3 * before)[np.ix_(free.ravel(), free.ravel())]).is_sound
    )


def _as_two_classes(batch: Batch) -> Batch:
    """A row whose y is a share becomes a row of each class."""
    assert batch.y is not None
    n = batch.block.n_rows
    twice, shares = batch.rows(np.tile(np.arange(n), 2)), np.r_[1 - batch.y, batch.y]
    return replace(twice, y=np.repeat(np.array([0, 1], np.uint8), n), weight=twice.weighted(shares))


def _leads(theta: Array, batch: Batch) -> Array:
    """(classes, rows), with NaN for a row's own class and for rows without weight."""
    z = Batch(batch.block, None, batch.weight).margins(theta)
    if len(z) == 1:
        z = np.vstack([0 * z, z])
    own = (batch.y, np.arange(z.shape[1]))
    leads = z[own] - z
    leads[own] = np.nan
    return leads if batch.weight is None else np.where(batch.weight > 0, leads, np.nan)


def _lead_range(objective: Objective, theta: Array) -> tuple[float, float]:
    def of_batch(batch: Batch) -> list[float]:
        leads = _leads(theta, batch)
        return [np.fmin.reduce(leads, axis=None), np.fmax.reduce(leads, axis=None)]

    ends = objective.source.sum(of_batch)
    return np.fmin.reduce(ends), np.fmax.reduce(ends)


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


def _separate_alone(low: Array, high: Array, constant: float) -> Array:
    """Which columns have a threshold with one class on one side, and the rest on the other?"""
    found = np.zeros(low.shape[1], bool)
    for k in range(len(low)):
        rest = np.delete(low, k, axis=0).min(axis=0), np.delete(high, k, axis=0).max(axis=0)
        for below, above in ((high[k], rest[0]), (rest[1], low[k])):
            found |= below <= above if constant else (below <= 0) & (above >= 0)
    return found & (low.min(axis=0) < high.max(axis=0))


def _curvature_has_collapsed(objective: Objective, theta: Array) -> bool:
    """Only saturated rows vary along a separating direction, so its curvature has all but gone."""
    if theta.size > MAX_COUPLED:
        return True
    (now,), (before,) = (
        objective.loss_hessian(t, HessianPlan()) for t in (theta, objective.origin)
    )
    free = np.tile(objective.penalty.free, len(theta)) & (before.diagonal() > 0)
    slack = 1e-13 * np.diag(before.diagonal())  # for directions in which no row varies
    return Cholesky((now - 1e-8 * before + slack)[np.ix_(free, free)]).failed


def _by_linear_program(objective: Objective, units: Array) -> Array | None:
    """The separating direction of least L1 norm, zeros if there is none, or None if undecided.

    Rows join the program as its answers get them wrong.
    """
    from scipy.optimize import linprog

    outputs = objective.loss.outputs
    to_theta = np.tile(units, outputs)
    gain = objective.source.sum(partial(_summed_leads, outputs)).ravel() * to_theta
    direction = np.zeros((outputs, len(units)))
    if not gain.any():
        return direction
    constraints = scipy.sparse.csr_array(gain[None] / np.abs(gain).max())
    for _ in range(_ROUNDS):
        limits = np.zeros(constraints.shape[0])
        limits[0] = -1.0  # the leads must sum to something positive
        answer = linprog(
            np.ones(2 * len(gain)),
            A_ub=scipy.sparse.hstack([-constraints, constraints]),
            b_ub=limits,
            options={"primal_feasibility_tolerance": _TOLERANCE / 10, "time_limit": 10.0},
        )
        if not answer.success:
            return direction if answer.status == _INFEASIBLE else None
        candidate = (np.subtract(*answer.x.reshape(2, -1)) * to_theta).reshape(direction.shape)
        least, greatest = _lead_range(objective, candidate)
        if least >= -_TOLERANCE * greatest:
            return candidate
        wrong = objective.source.sum(partial(_worst_rows, candidate))
        constraints = scipy.sparse.vstack(
            [constraints, *(w.multiply(to_theta) for w in wrong)], "csr"
        )
    return None


def _summed_leads(outputs: int, batch: Batch) -> Array:
    """The gradient of the sum of all leads."""

    def of_tile(tile: Batch) -> Array:
        n_classes = max(outputs, 2)
        slopes = n_classes * (tile.y == np.arange(n_classes)[-outputs:, None]) - 1.0
        return tile.block.transposed_product(slopes * (tile.weighted(np.ones(1)) > 0))

    return total(map(of_tile, batch.tiles()))


def _worst_rows(theta: Array, batch: Batch) -> list[Any]:
    """The gradients of the most negative leads, as rows of a sparse matrix."""
    leads = _leads(theta, batch)
    worst = np.argsort(leads, axis=None)[: theta.size + 20]
    others, rows = np.unravel_index(worst[leads.flat[worst] < 0], leads.shape)
    if not len(rows):
        return []
    wrong = batch.rows(rows)
    design = wrong.block.sparse()
    signs = ((wrong.y == k) * 1.0 - (others == k) for k in range(len(leads))[-len(theta) :])
    return [scipy.sparse.hstack([design.multiply(sign[:, None]) for sign in signs], "csr")]
