"""Say why a solution does not keep the accuracy promise, if it does not."""

from functools import partial

import numpy as np

from ogive.data.arrays import SMALLEST
from ogive.data.batch import Batch
from ogive.data.sources.source import Source
from ogive.errors import ConvergenceWarning, InputError, SeparationWarning, listed
from ogive.features.schema import Schema
from ogive.fitting.separation import separating_columns
from ogive.fitting.settings import Settings
from ogive.objective.objective import Objective
from ogive.solvers.result import Solution, Status
from ogive.types import Array

_EPSILON = np.finfo(float).eps
OVERFLOW = "The fit overflowed. Use smaller units for X, y or the weights."


def check_convergence(
    objective: Objective, solution: Solution, schema: Schema, settings: Settings
) -> Warning | None:
    def named(columns: Array) -> str:
        return listed(np.array(schema.names, object)[schema.order[columns]])

    rate = settings.learning_rate
    if solution.status is Status.DIVERGED:
        return too_fast(rate, solution)
    if solution.status is Status.OUT_OF_ITERATIONS and not isinstance(rate, str):
        return ConvergenceWarning(
            f"Gradient descent was still short of the optimum after {len(solution.history) - 1:,} "
            "steps. Raise max_iter, set standardize=True, or leave learning_rate at 'auto'."
        )
    columns: Array | None = np.empty(0, int)
    if objective.penalty.leaves_columns_free:
        # A solver takes a column whose squares underflow for a constant, or else divides by them.
        size = np.abs(solution.theta[:, 1:]).max(axis=0) / objective.unit
        suspects = objective.penalty.free[1:] & ~((size > 1e-30) & (size < 1e100))
        refuse_vanishing(objective.source, np.flatnonzero(suspects), schema)
        if not objective.loss.is_quadratic:
            columns = separating_columns(objective, solution.theta)
    if columns is not None and len(columns):
        return SeparationWarning(
            f"The classes are separated by {named(columns)}, so no finite coefficients are "
            "best. Predictions are usable, but the coefficients' sizes mean nothing. "
            "Add a penalty (a finite C), or drop what gives the class away.",
            [schema.names[j] for j in schema.order[columns]],
        )
    if solution.status is Status.OUT_OF_ITERATIONS:
        name = "The fit" if settings.solver == "auto" else settings.solver
        return ConvergenceWarning(
            f"{name} failed to converge in {len(solution.history) - 1} iterations. Raise max_iter."
        )
    # x·w + b is rounded at the size of its terms, however small their sum.
    terms = np.abs(solution.theta[:, 1:] * objective.source.example.centre).max(axis=0)
    if terms.sum() * _EPSILON > 2e-4 * objective.unit:
        return ConvergenceWarning(
            f"The values of {named(np.flatnonzero(terms > 0.1 * terms.max()))} are so far from "
            "zero, for how little they vary, that rounding changes the predictions. "
            "Subtract a typical value from them."
        )
    if solution.status is Status.STALLED:
        spread = objective.hessian_moments(objective.origin)[1, 0, 1:]
        terms = np.abs(solution.theta[:, 1:]).max(axis=0) * np.sqrt(spread)
        return ConvergenceWarning(
            "Rounding error stopped the fit short of the optimum. The largest terms are those of "
            f"{named(np.flatnonzero(terms >= 0.1 * terms.max()))}, which may be nearly collinear "
            "or hold extreme values. Drop some of them, or lower C."
        )
    if columns is None:
        return ConvergenceWarning(
            "Some rows have probabilities very near 0 or 1, and the check for separation could not "
            "decide whether finite coefficients are best. Predictions are usable, but the largest "
            "coefficients may mean nothing. Add a penalty (a finite C) to be sure."
        )
    return None


def too_fast(rate: float | str, solution: Solution) -> ConvergenceWarning:
    return ConvergenceWarning(
        f"The learning rate {rate} is too large: the cost rose, so gradient descent stopped after "
        f"{len(solution.history) - 1:,} steps. "
        f"Try {solution.safe_rate:g}, or standardise the columns."
    )


def refuse_vanishing(source: Source, suspects: Array, schema: Schema) -> None:
    """Stop if any of these columns varies, but so little that its squares underflow."""
    if not len(suspects):
        return
    size = np.max(source.sum(partial(_largest_values, suspects)), axis=0)
    if len(tiny := suspects[(size > 0) & (size < SMALLEST)]):
        names = listed(np.array(schema.names, object)[schema.order[tiny]])
        raise InputError(f"The values of {names} vary by under {SMALLEST:g}. Use larger units.")


def _largest_values(columns: Array, batch: Batch) -> list[Array]:
    if batch.weight is not None and not batch.weight.any():
        return []
    return [np.abs(batch.columns(columns).counted().block.extremes()).max(axis=0)[1:]]
