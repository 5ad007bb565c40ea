"""Whether curves and pairs would clearly beat a straight model.

They are fitted roughly to half of a sample, on top of the straight model, and judged on the rest.
"""

from dataclasses import replace

import numpy as np

from ogive.data import frames
from ogive.data.records import Records
from ogive.data.sources.source import spread_rows
from ogive.data.table import Table
from ogive.errors import InputError
from ogive.features.encoding import Encoding
from ogive.fitting.dataset import Dataset
from ogive.fitting.problem import Problem
from ogive.fitting.settings import Settings
from ogive.smoothing.additive.fit import fit_additive
from ogive.smoothing.additive.problem import lots_of
from ogive.smoothing.additive.structure import Structure
from ogive.types import Array

_MOST_ROWS, _LEAST_ROWS, _MOST_VALUES = 12_000, 100, 300_000
_BOTH_WAYS_UP_TO = 5000  # rows, with which one half is too few to judge by
_MOST_COLUMNS, _MOST_OUTPUTS = 200, 10
_MOST_PAIRS = 6
_CLEAR_GAIN = 0.02  # of the loss
_CLEAR_ERRORS = 2.0  # standard errors of that gain


def gain_from_curves(records: Records, z: Array, problem: Problem) -> float:
    """The share of the loss that they remove, or 0 if that is not clear or would be slow to learn.

    `z` is the straight model's linear predictor for these rows, which are the problem's own.
    """
    some = _sample(records, z, problem)
    if some is None:
        return 0.0
    if some.fold_key is None:
        is_first = np.arange(len(some)) < len(some) // 2
    else:  # or else curves would learn each group by heart
        is_first = lots_of(np.unique(some.fold_key, return_inverse=True)[1]) < 0.5
    halves = some[np.flatnonzero(is_first)], some[np.flatnonzero(~is_first)]
    if min(map(len, halves)) < _LEAST_ROWS // 4:
        return 0.0
    ways = [halves, halves[::-1]][: 1 + (len(some) <= _BOTH_WAYS_UP_TO)]
    try:
        before, after, weight = np.hstack([_losses(problem, *own) for own in ways])
    except InputError:  # such as a class that a half lacks
        return 0.0
    shares = weight / weight.sum()
    gain, loss = shares @ (before - after), shares @ before
    error = np.sqrt(shares**2 @ np.square(before - after - gain))
    return float(gain / loss) if gain > max(_CLEAR_GAIN * loss, _CLEAR_ERRORS * error) else 0.0


def _sample(records: Records, z: Array, problem: Problem) -> Records | None:
    """A table of the numbers and factors, with z as the offset. Each half spans all the rows."""
    schema, X = problem.schema, records.X
    columns = [own.name for own in schema.numbers] + [own.name for own in schema.factors]
    names = columns if schema.terms else schema.inputs
    is_quick = 0 < len(names) <= _MOST_COLUMNS and problem.outputs <= _MOST_OUTPUTS
    if not (is_quick and isinstance(X, Table | np.ndarray) and problem.targets.totals.all()):
        return None
    counted = np.arange(len(records)) if records.weight is None else np.flatnonzero(records.weight)
    size = min(_MOST_ROWS, _MOST_VALUES // (len(names) * problem.outputs))
    if len(rows := counted[spread_rows(len(counted), size)]) < _LEAST_ROWS:
        return None
    some = records[rows]
    table = some.X.select(names) if isinstance(X, Table) else frames.table_of_array(some.X, names)
    return replace(some, X=table, offset=z[rows], first=0, places=None)


def _losses(problem: Problem, fitted: Records, judged: Records) -> Array:
    """Each judged row's loss without curves and with them, and its weight."""
    given, classes, names = problem.settings, problem.targets.classes, tuple(fitted.X.columns)
    factors = tuple(own.name for own in problem.schema.factors)
    settings = Settings(
        link=given.link,
        class_weight=given.class_weight,
        positive=classes[1] if len(classes) == 2 else None,
        sort_classes=given.sort_classes,
        encoding=Encoding(missing="impute", categorical=factors),
    )
    dataset = Dataset(fitted, problem.dataset.reader, len(fitted), len(names), names)
    model = fit_additive(dataset, settings, Structure(_MOST_PAIRS), rough=True).model
    if not np.array_equal(model.classes, classes):
        raise InputError("This half of the rows lacks a class.")
    y, weight = problem.targets.encode(judged)
    curved = model.linear_predictor(model.schema.design(judged.X), judged.offset)
    before, after = (problem.family.row_losses(own, y.T) for own in (judged.offset, curved))
    return np.array([before, after, np.ones(len(judged)) if weight is None else weight])
