"""Diagnose an assessed model by fitting it again, on fewer rows and with other settings."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ogive.data.arrays import is_on_device
from ogive.data.frames import table_of_array
from ogive.data.labels import Labels
from ogive.data.records import Records
from ogive.data.sources.source import spread_rows
from ogive.data.table import Table
from ogive.errors import InputError
from ogive.fitting.dataset import Dataset
from ogive.fitting.problem import Problem
from ogive.model.model import Model
from ogive.selection.assessment import Assessment
from ogive.selection.diagnosis import Diagnosis, Hyperparameter, baseline_loss, diagnose, shuffled
from ogive.selection.folds import group_keys_of
from ogive.selection.quality import capped_losses
from ogive.selection.scheme import Scheme
from ogive.selection.trials import SCORING_TOL
from ogive.types import Array

MOST_ROWS = 100_000
_LARGE = 2e6  # a pass's cost: above this, one held-out fifth stands in for five folds


def diagnosis_of(assessment: Assessment) -> Diagnosis | None:
    """On the assessment's own folds. None if they cannot give one."""
    problem, model, scheme = assessment.problem, assessment.model, assessment.scheme
    records, classify = problem.sample, model.kind != "linear"
    if len(records) > MOST_ROWS:
        records = records[np.sort(spread_rows(len(records), MOST_ROWS))]
    if is_on_device(records.X):
        records = replace(records, X=np.asarray(records.X))
    if scheme is None or len(records) < 20 or classify != isinstance(records.y, Labels):
        return None
    y = records.y.among(model.classes) if classify else records.y
    weight = np.ones(len(y)) if records.weight is None else records.weight
    large = problem.source.pass_cost * len(model.coef) > _LARGE
    knobs = _knobs(assessment, 2 if large else 3)
    try:
        splits = splits_of(scheme, records)[-1 if large else 0 :]
        tame = assessment.wild.tame(records)
        splits = [(train, test[tame[test]]) for train, test in splits]
        groups = group_keys_of(records) if scheme.kind == "groups" else None
        splits = shuffled(splits, y, classify, groups, np.random.default_rng(scheme.seed))
        if classify:
            splits = [(train, test) for train, test in splits if len(np.unique(y[train])) > 1]
        baseline = baseline_loss(y[tame], weight[tame], classify)
        found = (
            diagnose(_Learner(assessment, records, y), splits, weight, knobs, *baseline)
            if splits
            else None
        )
    except InputError:  # such as a word that too few rows have
        return None
    if found is None or found.verdict != "neither" or assessment.underfit is None:
        return found
    gain = assessment.underfit.gain
    return replace(
        found,
        verdict="underfitting",
        reason=f"A more flexible model has about a {gain:.0%} lower held-out loss.",
        advice="Try curves and products of the numbers, or a weaker penalty.",
    )


def splits_of(scheme: Scheme, records: Records) -> list[tuple[Array, Array]]:
    """The training rows and the held-out rows of each fold."""
    dataset = Dataset(replace(records, weight=None), "", len(records), records.X.shape[1])
    folds = scheme.folds(dataset)
    weights = [np.asarray(fold.train.records("A diagnosis").weight) for fold in folds]
    return [(np.flatnonzero(w), np.asarray(f.rows)) for w, f in zip(weights, folds, strict=True)]


@dataclass
class _Learner:
    assessment: Assessment
    records: Records
    y: Array

    def __call__(
        self, train: Array, test: Array, changes: Mapping[str, Any]
    ) -> tuple[Array, Array]:
        model = self._fit(self.records[train], changes)
        return self._losses(model, train), self._losses(model, test)

    def _fit(self, part: Records, changes: Mapping[str, Any]) -> Model:
        found, problem = self.assessment, self.assessment.problem
        C, settings = changes.get("C", found.C), problem.settings
        encoding = replace(
            settings.encoding, degree=changes.get("degree", settings.encoding.degree)
        )
        if not encoding.is_plain and not isinstance(part.X, Table):
            part = replace(part, X=table_of_array(part.X, problem.schema.inputs))
        tol = settings.tol if found.model.layers else max(settings.tol, SCORING_TOL)
        settings = replace(settings, C=C or 1.0, encoding=encoding, progress=None, tol=tol)
        own = Problem(replace(problem.dataset, parts=part), settings)
        return found.method(own).fit(C, found.l1_ratio).model

    def _losses(self, model: Model, rows: Array) -> Array:
        some, schema = self.records[rows], model.schema
        features = schema.design(some.X) if isinstance(some.X, Table) else schema.transform(some.X)
        return capped_losses(
            model.family, model.linear_predictor(features, some.offset), self.y[rows]
        )


def _knobs(assessment: Assessment, decades: int) -> list[Hyperparameter]:
    problem = assessment.problem
    encoding, X = problem.settings.encoding, problem.sample.X
    knobs = [Hyperparameter.of_penalty("C", assessment.C, decades)] if assessment.C else []
    is_sparse = problem.source.example.is_sparse and not isinstance(X, Table)
    if encoding.formula or assessment.model.layers or is_sparse:
        return knobs
    numbers = len(problem.schema.numbers) if isinstance(X, Table) else X.shape[1]
    return [*knobs, Hyperparameter.of_degree("degree", encoding.degree, numbers)]
