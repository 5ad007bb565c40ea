"""Whether curves and pairs would clearly beat a straight model.

They are fitted roughly to part of a sample, on top of the straight model, and judged on the rest.
"""

from dataclasses import replace

import numpy as np

from ogive.data import frames
from ogive.data.records import Records
from ogive.data.sources.source import spread_rows
from ogive.data.table import Table
from ogive.errors import InputError
from ogive.features.encoding import Encoding
from ogive.fitting.problem import Problem
from ogive.fitting.settings import Settings
from ogive.smoothing.additive.fit import fit_additive
from ogive.smoothing.additive.structure import Structure
from ogive.types import Array

_MOST_ROWS, _LEAST_ROWS, _MOST_VALUES = 12_000, 100, 300_000
_MOST_COLUMNS, _MOST_OUTPUTS = 200, 10
_MOST_PAIRS = 8
_CLEAR_GAIN = 0.02  # of the loss
_CLEAR_ERRORS = 2.0  # standard errors of that gain


def gain_from_curves(records: Records, z: Array, problem: Problem) -> float:
    """The share of the loss that they remove, or 0 if that is not clear or would be slow to learn.

    `z` is the straight model's linear predictor for these rows, which are the problem's own.
    """
    schema, family, X = problem.schema, problem.family, records.X
    names = (
        [own.name for own in (*schema.numbers, *schema.factors)] if schema.terms else schema.inputs
    )
    counted = np.arange(len(records)) if records.weight is None else np.flatnonzero(records.weight)
    size = min(_MOST_ROWS, _MOST_VALUES // (max(len(names), 1) * problem.outputs))
    rows = counted[spread_rows(len(counted), size)]  # of which each half spans them all
    is_quick = 0 < len(names) <= _MOST_COLUMNS and problem.outputs <= _MOST_OUTPUTS
    if not (is_quick and len(rows) >= _LEAST_ROWS and isinstance(X, Table | np.ndarray)):
        return 0.0
    some = replace(records[rows], offset=z[rows], first=0, places=None)
    table = some.X.select(names) if isinstance(X, Table) else frames.table_of_array(some.X, names)
    some, half = replace(some, X=table), len(rows) // 2
    fitted, judged = some[:half], some[half:]
    encoding = Encoding(missing="impute", categorical=tuple(own.name for own in schema.factors))
    settings = Settings(
        link=problem.settings.link, class_weight=problem.settings.class_weight, encoding=encoding
    )
    classes = problem.targets.classes
    settings = replace(
        settings,
        positive=classes[1] if len(classes) == 2 else None,
        sort_classes=problem.settings.sort_classes,
    )
    dataset = replace(
        problem.dataset,
        parts=fitted,
        n_given=half,
        n_inputs=len(names),
        input_names=tuple(names),
        picture=None,
        fold=None,
    )
    try:
        model = fit_additive(dataset, settings, Structure(_MOST_PAIRS), rough=True).model
    except InputError:  # such as a class that this half lacks
        return 0.0
    if not (np.array_equal(model.classes, classes) and problem.targets.totals.all()):
        return 0.0
    y, weight = problem.targets.encode(judged)
    curved = model.linear_predictor(model.schema.design(judged.X), judged.offset)
    before, after = family.row_losses(judged.offset, y.T), model.family.row_losses(curved, y.T)
    shares = np.full(len(before), 1 / len(before)) if weight is None else weight / weight.sum()
    gain, loss = shares @ (before - after), shares @ before
    error = np.sqrt(shares**2 @ np.square(before - after - gain))
    return float(gain / loss) if gain > max(_CLEAR_GAIN * loss, _CLEAR_ERRORS * error) else 0.0
