"""Say why a solution does not keep the accuracy promise, if it does not."""

import numpy as np

from ogive.data.arrays import SMALLEST
from ogive.errors import ConvergenceWarning, InputError, SeparationWarning, listed
from ogive.features.schema import Schema
from ogive.fitting.separation import separating_columns
from ogive.fitting.settings import Settings
from ogive.objective.objective import Objective
from ogive.solvers.result import Solution, Status
from ogive.types import Array

_EPSILON = np.finfo(float).eps


def verdict(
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
    if objective.penalty.leaves_columns_free:
        if len(tiny := _vanishing_columns(objective)):
            raise InputError(
                f"The values of {named(tiny)} vary by under {SMALLEST:g}. Use larger units."
            )
        if not objective.loss.is_quadratic and len(
            columns := separating_columns(objective, solution.theta)
        ):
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
    return None


def too_fast(rate: float | str, solution: Solution) -> ConvergenceWarning:
    return ConvergenceWarning(
        f"The learning rate {rate} is too large: the cost rose, so gradient descent stopped after "
        f"{len(solution.history) - 1:,} steps. "
        f"Try {solution.safe_rate:g}, or standardise the columns."
    )


def _vanishing_columns(objective: Objective) -> Array:
    """Free columns whose squares underflow, so that the solver took them for constants."""
    block = objective.source.example
    probe = block.rows(slice(0, min(block.n_rows, 16))).extremes()
    suspects = np.flatnonzero((np.abs(probe).max(axis=0) < SMALLEST) & probe.any(axis=0)) - 1
    if not len(suspects):
        return suspects
    tiny = np.abs(block.columns(suspects).extremes()).max(axis=0)[1:] < SMALLEST
    return suspects[tiny & objective.penalty.free[1:][suspects]]
