"""Fit a logistic model."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive.data.arrays import explain_bad_values
from ogive.data.batch import Batch
from ogive.data.centring import as_block
from ogive.data.source import MemorySource
from ogive.data.threads import computing
from ogive.features.schema import Schema, learn_schema
from ogive.fitting import wide
from ogive.fitting.settings import Settings
from ogive.fitting.targets import ClassTargets, class_targets
from ogive.fitting.verdict import verdict
from ogive.model.model import Model
from ogive.objective.losses import Binomial, Softmax
from ogive.objective.objective import Objective
from ogive.objective.penalty import Penalty
from ogive.solvers.auto import minimise
from ogive.solvers.result import Control
from ogive.types import Array

# The intercept of a class that has no weight. Its exponential is exactly zero.
ABSENT_INTERCEPT = -1000.0


@dataclass
class Fit:
    model: Model
    history: Array
    warning: Warning | None  # why the accuracy promise does not hold


def fit_logistic(
    data: Any, y: Any, settings: Settings, sample_weight: Any = None, start: Model | None = None
) -> Fit:
    schema, matrix = learn_schema(data)
    targets = class_targets(y, matrix.shape[0], sample_weight, settings.class_weight)
    control = Control(settings.tol, settings.max_iter, settings.progress)
    with computing(settings.n_jobs):
        objective = _objective(matrix, targets, settings)
        solve = wide.minimise if wide.suits(objective) else minimise
        try:
            solution = solve(objective, control, _theta_of(start, objective, targets))
        except FloatingPointError:
            explain_bad_values(matrix, schema.names)
            raise
        warning = verdict(objective, solution, schema)
        model = _model_of(solution.theta, objective, targets, schema)
    return Fit(model, np.array(solution.history), warning)


def _objective(matrix: Any, targets: ClassTargets, settings: Settings) -> Objective:
    present, codes = targets.totals > 0, targets.codes
    totals = targets.totals[present]
    if not present.all():
        codes = np.maximum(np.cumsum(present) - 1, 0).astype(codes.dtype)[codes]
    loss = Binomial() if len(present) == 2 else Softmax(len(totals))
    block = as_block(matrix, settings.fit_intercept, targets.weight)
    origin = np.zeros((loss.outputs, block.width))
    origin[:, 0] = block.constant * loss.link(totals)
    penalty = Penalty.ridge(1 / settings.C, block.width, block.constant)
    source = MemorySource(Batch(block, codes, targets.weight))
    return Objective(source, loss, penalty, float(totals.sum()), origin)


def _theta_of(model: Model | None, objective: Objective, targets: ClassTargets) -> Array | None:
    """A warm start, if the earlier model has this one's shape."""
    block = objective.source.example
    if model is None or model.coef.shape != objective.origin[:, 1:].shape:
        return None
    intercept = block.constant * (model.intercept + model.coef @ block.centre)
    theta = np.column_stack([intercept, model.coef])
    return theta - theta.mean(axis=0) if len(theta) > 1 else theta


def _model_of(theta: Array, objective: Objective, targets: ClassTargets, schema: Schema) -> Model:
    coef = theta[:, 1:].copy()
    intercept = (
        objective.source.example.constant * theta[:, 0] - coef @ objective.source.example.centre
    )
    if len(targets.classes) == 2:
        return Model("binomial", schema, coef, intercept, targets.classes)
    present = targets.totals > 0
    all_coef = np.zeros((len(present), coef.shape[1]))
    all_intercepts = np.full(len(present), ABSENT_INTERCEPT)
    all_coef[present], all_intercepts[present] = coef, intercept
    return Model("multinomial", schema, all_coef, all_intercepts, targets.classes)
