"""Diagnose an assessed model by fitting it again, on fewer rows and with other settings."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ogive.data.frames import table_of_array
from ogive.data.labels import Labels
from ogive.data.records import Records
from ogive.data.sources.source import spread_rows
from ogive.data.table import Table
from ogive.errors import InputError
from ogive.fitting.problem import Problem
from ogive.model.model import Model
from ogive.selection.assessment import Assessment
from ogive.selection.diagnosis import Diagnosis, Knob, baseline_loss, diagnose, shuffled_splits
from ogive.selection.quality import row_losses
from ogive.selection.trials import SCORING_TOL
from ogive.types import Array

_MOST_ROWS = 100_000
_LARGE = 2e6  # a pass's cost: above this, one held-out fifth stands in for five folds
_WORST_LOG_LOSS = 35.0


def diagnosis_of(assessment: Assessment) -> Diagnosis | None:
    problem, model = assessment.problem, assessment.model
    records, classify = problem.sample, model.kind != "linear"
    if len(records) > _MOST_ROWS:
        records = records[np.sort(spread_rows(len(records), _MOST_ROWS))]
    if len(records) < 20 or classify != isinstance(records.y, Labels):
        return None
    y = records.y.among(model.classes) if classify else records.y
    weight = np.ones(len(y)) if records.weight is None else records.weight
    large = problem.source.pass_cost * len(model.coef) > _LARGE
    splits = shuffled_splits(y, classify, 5, np.random.default_rng(0))[: 1 if large else 5]
    learn, knobs = _Learner(assessment, records, y), _knobs(assessment, 2 if large else 3)
    try:
        return diagnose(learn, splits, weight, knobs, *baseline_loss(y, weight, classify))
    except InputError:  # such as a class that has a single row
        return None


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
        losses = row_losses(model.kind, model.margins(features, some.offset), self.y[rows])
        return losses if model.kind == "linear" else np.minimum(losses, _WORST_LOG_LOSS)


def _knobs(assessment: Assessment, decades: int) -> list[Knob]:
    problem = assessment.problem
    encoding, X = problem.settings.encoding, problem.sample.X
    knobs = [Knob.of_penalty("C", assessment.C, decades)] if assessment.C else []
    is_sparse = problem.source.example.is_sparse and not isinstance(X, Table)
    if encoding.formula or assessment.model.layers or is_sparse:
        return knobs
    numbers = len(problem.schema.numbers) if isinstance(X, Table) else X.shape[1]
    return [*knobs, Knob.of_degree("degree", encoding.degree, numbers)]
