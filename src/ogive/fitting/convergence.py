"""Say why a solution does not keep the accuracy promise, if it does not."""

from functools import partial

import numpy as np

from ogive.data.arrays import SMALLEST
from ogive.data.batch import Batch
from ogive.data.sources.source import Source
from ogive.errors import ConvergenceWarning, Either, InputError, Message, SeparationWarning, listed
from ogive.features.schema import Schema
from ogive.fitting.separation import separating_columns
from ogive.fitting.settings import Settings
from ogive.objective.objective import Objective
from ogive.solvers.result import Solution, Status
from ogive.types import Array

_EPSILON = np.finfo(float).eps
OVERFLOW = "The fit overflowed. Use smaller units for X, y or the weights."
_PENALISE = Either("Add a penalty (a finite C)", Message("Use a `lambda_` above 0"))


def check_convergence(
    objective: Objective, solution: Solution, schema: Schema, settings: Settings
) -> Warning | None:
    rate, status, steps = settings.learning_rate, solution.status, len(solution.history) - 1
    named = partial(_named, schema)
    if status is Status.DIVERGED:
        return too_fast(rate, solution)
    if status is Status.OUT_OF_ITERATIONS and not isinstance(rate, str):
        text = "Gradient descent was still short of the optimum after {:,} steps. "
        advice = "set standardize=True, or leave learning_rate at 'auto'"
        either = Either(advice, Message("or leave out `learning_rate`"))
        return ConvergenceWarning(Message(text + "Raise `max_iter`, {}.", steps, either))
    columns: Array | None = np.empty(0, int)
    if objective.penalty.leaves_columns_free:
        # A solver takes a column whose squares underflow for a constant, or else divides by them.
        size = np.abs(solution.theta[:, 1:]).max(axis=0) / objective.unit
        suspects = objective.penalty.free[1:] & ~((size > 1e-30) & (size < 1e100))
        refuse_vanishing(objective.source, np.flatnonzero(suspects), schema)
        if objective.loss.can_separate:
            seeks = settings.seeks_separation
            columns = separating_columns(objective, solution.theta) if seeks else None
    if columns is not None and len(columns):
        text = (
            "The classes are separated by {}, so no finite coefficients are best. Predictions are "
            "usable, but the coefficients' sizes mean nothing. {}, or drop what gives the class "
            "away."
        )
        names = [schema.names[j] for j in schema.order[columns]]
        return SeparationWarning(Message(text, named(columns), _PENALISE), names)
    if status is Status.OUT_OF_ITERATIONS:
        name = "The fit" if settings.solver == "auto" else settings.solver
        text = "{} failed to converge in {} iterations. Raise `max_iter`."
        return ConvergenceWarning(Message(text, name, steps))
    # x·w + b is rounded at the size of its terms, however small their sum.
    terms = centre = objective.source.example.centre
    if np.count_nonzero(centre):  # sparse rows have none, and may have millions of coefficients
        terms = np.abs(solution.theta[:, 1:] * centre).max(axis=0)
    if terms.sum() * _EPSILON > 2e-4 * objective.unit:
        return ConvergenceWarning(
            f"The values of {named(np.flatnonzero(terms > 0.1 * terms.max()))} are so far from "
            "zero, for how little they vary, that rounding changes the predictions. "
            "Subtract a typical value from them."
        )
    if columns is None:  # before a stall, which saturated rows would explain
        text = (
            "Some rows have probabilities very near 0 or 1, and the check for separation could not "
            "decide whether finite coefficients are best. Predictions are usable, but the largest "
            "coefficients may mean nothing. {} to be sure."
        )
        return ConvergenceWarning(Message(text, _PENALISE))
    if status is Status.STALLED:
        spread = objective.hessian_moments(objective.origin)[1, 0, 1:]
        terms = np.abs(solution.theta[:, 1:]).max(axis=0) * np.sqrt(spread)
        text = (
            "Rounding error stopped the fit short of the optimum. The largest terms are those of "
            "{}, which may be nearly collinear or hold extreme values. Drop some of them, or {}."
        )
        largest = named(np.flatnonzero(terms >= 0.1 * terms.max()))
        return ConvergenceWarning(
            Message(text, largest, Either("lower C", Message("raise `lambda_`")))
        )
    return None


def _named(schema: Schema, columns: Array) -> str:
    return listed(np.array(schema.names, object)[schema.order[columns]])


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
        names = _named(schema, tiny)
        raise InputError(f"The values of {names} vary by under {SMALLEST:g}. Use larger units.")


def _largest_values(columns: Array, batch: Batch) -> list[Array]:
    if batch.weight is not None and not batch.weight.any():
        return []
    return [np.abs(batch.columns(columns).counted().block.extremes()).max(axis=0)[1:]]
