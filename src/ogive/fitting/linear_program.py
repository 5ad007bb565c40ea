"""A linear program for a direction that lowers none of the log-odds, and raises some.

The log-odds are z_y − z_k, for a row of class y and each other class k. The test is that of Konis
(2007), "Linear programming algorithms for detecting separated data in binary logistic regression
models", with the constraints generated as they are needed.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse

from ogive.data.batch import Batch
from ogive.data.sources.source import Source
from ogive.data.threads import total
from ogive.types import Array

_TOLERANCE = 1e-11  # overlap, as a share of the largest log-odds, that counts as rounding error
_ROUNDS = 40
# Simplex iterations times the program's entries. Unlike a time, it gives every machine one answer.
_WORK = 3e10
_FIRST_ENTRIES = 2_000_000  # the most that the program starts with
_INFEASIBLE = 2  # linprog's status


def log_odds(z: Array, batch: Batch) -> Array:
    """(classes, rows), with NaN for a row's own class and for rows without weight."""
    if len(z) == 1:
        z = np.vstack([0 * z, z])
    own = (batch.y, np.arange(z.shape[1]))
    result = z[own] - z
    result[own] = np.nan
    return result if batch.weight is None else np.where(batch.weight > 0, result, np.nan)


def log_odds_range(source: Source, predictor: Callable[[Batch], Array]) -> tuple[float, float]:
    """The least and the greatest log-odds, where `predictor` gives the z of a batch."""

    def of_batch(batch: Batch) -> list[float]:
        own = log_odds(predictor(batch), batch)
        return [np.fmin.reduce(own, axis=None), np.fmax.reduce(own, axis=None)]

    ends = source.sum(of_batch)
    return np.fmin.reduce(ends), np.fmax.reduce(ends)


def along(direction: Array, batch: Batch) -> Array:
    """How far a direction moves the linear predictor, times the rows' weights."""
    return batch.weighted(replace(batch, offset=None).linear_predictor(direction))


def separating_direction(source: Source, outputs: int, units: Array, ways: Array) -> Array | None:
    """The one of least L1 norm, zeros if there is none, or None if the program is undecided.

    `units` are 1 over each column's typical size, and `ways` says which coefficients may rise and
    which may fall. Rows join the program as its answers get them wrong.
    """
    from scipy.optimize import linprog

    source = source.transformed(partial(_normalised, units))
    to_theta, direction = np.tile(units, outputs), np.zeros((outputs, len(units)))
    gain = source.sum(partial(_summed_log_odds, outputs)).ravel() * to_theta
    if not gain.any():
        return direction
    highest = np.where(np.tile(ways, outputs).ravel(), np.inf, 0.0)
    first = (rows.multiply(to_theta) for rows in _first_rows(source, outputs))
    summed, work = scipy.sparse.csr_array(gain[None] / np.abs(gain).max()), _WORK
    constraints = scipy.sparse.vstack([summed, *first], "csr")
    for _ in range(_ROUNDS):
        limits = np.zeros(constraints.shape[0])
        limits[0] = -1.0  # the log-odds must sum to something positive
        price = 2 * constraints.nnz + 10_000
        answer = linprog(
            np.ones(2 * len(gain)),
            A_ub=scipy.sparse.hstack([-constraints, constraints]),
            b_ub=limits,
            bounds=np.column_stack([np.zeros(len(highest)), highest]),
            options={"primal_feasibility_tolerance": 1e-10, "maxiter": max(int(work / price), 1)},
        )
        if not answer.success:
            return direction if answer.status == _INFEASIBLE else None
        work -= (answer.nit + 100) * price  # setting up costs as much as 100 iterations
        candidate = (np.subtract(*answer.x.reshape(2, -1)) * to_theta).reshape(direction.shape)
        least, greatest = log_odds_range(source, partial(along, candidate))
        if greatest > 0 and least >= -_TOLERANCE * greatest:
            return candidate
        wrong = (rows.multiply(to_theta) for rows in source.sum(partial(_worst_rows, candidate)))
        constraints = scipy.sparse.vstack([constraints, *wrong], "csr")
    return None


def _normalised(units: Array, batch: Batch) -> Batch:
    """Weigh each row by 1 over its size, so that an outlier cannot make others' overlap look like
    rounding error."""
    block = batch.block
    sizes = np.concatenate([abs(block.rows(r).sparse()) @ units for r in block.dense_tiles()])
    counted = batch.weighted(sizes) > 0
    return replace(batch, weight=np.divide(1, sizes, np.zeros(len(sizes)), where=counted))


def _summed_log_odds(outputs: int, batch: Batch) -> Array:
    """The gradient of the weighted sum of all log-odds."""

    def of_tile(tile: Batch) -> Array:
        n_classes = max(outputs, 2)
        by_row = np.where(tile.y == np.arange(n_classes)[-outputs:, None], n_classes - 1.0, -1.0)
        return tile.block.transposed_product(tile.weighted(by_row))

    return total(map(of_tile, batch.tiles()))


def _first_rows(source: Source, outputs: int) -> list[Any]:
    """An answer uses few columns, and so gets few sparse rows wrong. Start with many of them."""
    batch, n_classes = source.sample(20 * source.width), max(outputs, 2)
    entries = batch.block.rows(slice(0, min(batch.block.n_rows, 100))).sparse().nnz / 100
    if entries > source.width / 10 or entries * batch.block.n_rows * n_classes > _FIRST_ENTRIES:
        return []
    others, rows = np.nonzero(log_odds(np.zeros((outputs, batch.block.n_rows)), batch) == 0)
    return _gradients(outputs, batch, others, rows)


def _worst_rows(theta: Array, batch: Batch) -> list[Any]:
    own = log_odds(along(theta, batch), batch)
    worst = np.argsort(own, axis=None)[: theta.size + 20]
    return _gradients(len(theta), batch, *np.unravel_index(worst[own.flat[worst] < 0], own.shape))


def _gradients(outputs: int, batch: Batch, others: Array, rows: Array) -> list[Any]:
    """Of these rows' weighted log-odds over the `others`, as rows of a sparse matrix."""
    if not len(rows):
        return []
    own = batch.rows(rows)
    design = own.block.sparse()
    classes = range(max(outputs, 2))[-outputs:]
    signs = (np.subtract(own.y == k, others == k, dtype=float) for k in classes)
    return [scipy.sparse.hstack([design.multiply(own.weighted(s)[:, None]) for s in signs], "csr")]
