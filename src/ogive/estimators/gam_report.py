"""What `write_report` says of a `LogisticGAM`."""

from typing import Any

import numpy as np

from ogive.data.records import Records
from ogive.errors import ConvergenceWarning, InputError
from ogive.features.schema import Schema
from ogive.fitting.dataset import Dataset
from ogive.fitting.problem import Problem
from ogive.model.model import Model
from ogive.selection.assessment import Assessment, predictions_on
from ogive.selection.folds import Fold
from ogive.selection.outlier_rows import find_outlier_rows
from ogive.selection.refits import Refitted
from ogive.selection.scheme import Scheme
from ogive.types import Array


def assess_additive(fitted: Any, dataset: Dataset, given: Records) -> Assessment:
    """By folds if these are the training rows, and else as a test set."""
    from ogive.smoothing.additive.fit import fit_additive
    from ogive.smoothing.additive.structure import Structure

    model, settings, trained = fitted.model_, fitted._chosen, fitted._trained_on
    problem, structure = Problem(dataset, settings), Structure(**fitted._structure)
    warning = None if fitted.converged_ else ConvergenceWarning("The fit did not converge.")
    found = Refitted.of(problem, model, warning)
    found.C, found.history = None, fitted.history_
    found.stated = {"Pairs": f"{len(fitted.interactions_):,}"}

    def refit(fold: Fold) -> tuple[Model, Warning | None]:
        own = fit_additive(fold.train, settings, structure)
        return own.model, own.warning

    alike = problem.n_rows == trained["rows"]
    if alike and trained["sample_weight"] and given.weight is None:
        raise InputError("The estimator was fitted with sample_weight, so give that here too.")
    if alike and _have_the_same_averages(problem.schema, model.schema):
        column = given.group if isinstance(given.group, str) else None
        scheme = Scheme() if given.group is None else Scheme(kind="groups", column=column)
        found.hold_out(scheme, refit, find_outlier_rows(problem))
    elif given.group is not None:
        raise InputError("These rows are a test set, which has no folds. Leave out groups.")
    else:
        found.held_out, found.test = predictions_on(model, dataset), f"of {problem.n_rows:,} rows"
        found.n_rows = trained["rows"]
    return found


def _have_the_same_averages(one: Schema, other: Schema) -> bool:
    """The training rows have them in any order."""
    first, second = _averages(one), _averages(other)
    return first.shape == second.shape and np.allclose(first, second, rtol=1e-9, atol=1e-12)


def _averages(schema: Schema) -> Array:
    shares = (share for factor in schema.factors for share in factor.shares)
    return np.array([*(number.fill for number in schema.numbers), *shares], float)
