"""Diagnose an assessed model by fitting it again, on fewer rows and with other settings."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ogive.data.arrays import is_on_device
from ogive.data.labels import Labels
from ogive.data.table import Table
from ogive.errors import InputError
from ogive.fitting.refitting import on_rows
from ogive.selection.assessment import Assessment
from ogive.selection.diagnosis import Diagnosis, Hyperparameter, diagnose, shuffled
from ogive.selection.fold_problems import SCORING_TOL
from ogive.selection.folds import group_keys_of, thinned
from ogive.selection.quality import capped_losses
from ogive.types import Array

MOST_ROWS = 100_000
_LARGE = 2e6  # a pass's cost: above this, one held-out fifth stands in for five folds


def diagnosis_of(assessment: Assessment) -> Diagnosis | None:
    """On the assessment's own folds. None if they cannot give one."""
    problem, model, scheme = assessment.problem, assessment.model, assessment.scheme
    records, classify = thinned(problem.sample, MOST_ROWS), model.family.has_classes
    if is_on_device(records.X):
        records = replace(records, X=np.asarray(records.X))
    if scheme is None or len(records) < 20 or classify != isinstance(records.y, Labels):
        return None
    y = records.y.among(model.classes) if classify else records.y
    weight = np.ones(len(y)) if records.weight is None else records.weight
    large = problem.source.pass_cost * len(model.coef) > _LARGE
    inliers, settings = assessment.outliers.inliers(records), problem.settings
    tol = settings.tol if model.layers else max(settings.tol, SCORING_TOL)

    def refit(train: Array, changes: Mapping[str, Any]) -> Callable[[Array], Array]:
        C = changes.get("C", assessment.C)
        own = on_rows(problem, records[train], changes.get("degree"), C=C or 1.0, tol=tol)
        fitted = assessment.make_fitter(own).fit(C, assessment.l1_ratio).model

        def losses(rows: Array) -> Array:
            held, schema = records[rows], fitted.schema
            X = schema.design(held.X) if isinstance(held.X, Table) else schema.transform(held.X)
            return capped_losses(fitted.family, fitted.linear_predictor(X, held.offset), y[rows])

        return losses

    try:
        splits = scheme.splits(records)[-1 if large else 0 :]
        splits = [(train, test[inliers[test]]) for train, test in splits]
        groups = group_keys_of(records) if scheme.kind == "groups" else None
        splits = shuffled(splits, y, classify, groups, np.random.default_rng(scheme.seed))
        if classify:
            splits = [(train, test) for train, test in splits if len(np.unique(y[train])) > 1]
        if not splits:
            return None
        varied = _hyperparameters(assessment, 2 if large else 3)
        found = diagnose(refit, splits, model.family, y, weight, varied, inliers)
    except InputError:  # such as a word that too few rows have
        return None
    if found.verdict != "neither" or assessment.underfit is None:
        return found
    gain = assessment.underfit.gain
    return replace(
        found,
        verdict="underfitting",
        reason=f"A more flexible model has about a {gain:.0%} lower held-out loss.",
        advice="Try curves and products of the numbers, or a weaker penalty.",
    )


def _hyperparameters(assessment: Assessment, decades: int) -> list[Hyperparameter]:
    problem = assessment.problem
    encoding, X = problem.settings.encoding, problem.sample.X
    penalty = [Hyperparameter.of_penalty("C", assessment.C, decades)] if assessment.C else []
    is_sparse = problem.source.example.is_sparse and not isinstance(X, Table)
    if encoding.formula or assessment.model.layers or is_sparse:
        return penalty
    numbers = len(problem.schema.numbers) if isinstance(X, Table) else X.shape[1]
    return [*penalty, Hyperparameter.of_degree("degree", encoding.degree, numbers)]
