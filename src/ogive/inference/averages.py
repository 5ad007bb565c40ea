"""Average a prediction, or its slope, over the rows of a fit."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from ogive.data.batch import Batch
from ogive.data.records import Records
from ogive.data.table import Levels, Table
from ogive.expressions import Expression
from ogive.features.schema import Schema
from ogive.fitting.problem import Problem
from ogive.inference.derivatives import differentiator
from ogive.inference.fitted import Fitted
from ogive.inference.ratios import numbers_in, numeric_features
from ogive.inference.responses import Response, Total
from ogive.types import Array


class Prediction(NamedTuple):
    """The prediction if every row had this number or level."""

    column: str
    value: float | str | None


class Slope(NamedTuple):
    """The prediction's derivative, in the rows that have a value of the column."""

    column: str


Quantity = Prediction | Slope


def features_by_number(schema: Schema) -> dict[str, dict[int, Expression]]:
    """For each number, the design's columns that are computed from it, by their places."""
    found: dict[str, dict[int, Expression]] = {}
    for place, expression in enumerate(numeric_features(schema).values(), 1):
        for name in numbers_in(expression):
            found.setdefault(name, {})[place] = expression
    return found


def binary_columns(problem: Problem) -> set[str]:
    """The numbers that are 0 or 1 in every row that has a value."""
    schema = problem.schema
    names = schema.inputs if schema.terms is None else [number.name for number in schema.numbers]
    others = problem.dataset.sum(partial(_other_values, schema))
    return {name for name, count in zip(names, others, strict=True) if not count}


def _other_values(schema: Schema, records: Records) -> Array:
    X = records.X
    if records.weight is not None and not records.weight.all():
        X = X[np.flatnonzero(records.weight)]
    if isinstance(X, Table):
        columns = (number.values(X) for number in schema.numbers)
        return np.array([np.count_nonzero((x != 0) & (x != 1) & (x == x)) for x in columns])
    X = X.copy() if scipy.sparse.issparse(X) else X  # a comparison would rearrange the user's
    return np.asarray((X != 0).sum(axis=0) - (X == 1).sum(axis=0)).ravel()


def totals(fitted: Fitted, quantities: Sequence[Quantity]) -> dict[Quantity, Total]:
    """In one pass. The records' offset moves with its column, and is otherwise held fixed."""
    problem = fitted.problem
    if problem.schema.terms is None:
        found = problem.source.sum(partial(_of_matrix, fitted, quantities))
    else:
        found = problem.dataset.sum(partial(_of_table, fitted, fitted.encoder(), quantities))
    return dict(zip(quantities, found, strict=True))


def _weights(batch: Batch) -> Array:
    return batch.weighted(np.ones(batch.block.n_rows))


def _of_table(
    fitted: Fitted,
    encode: Callable[[Records], Batch],
    quantities: Sequence[Quantity],
    records: Records,
) -> Array:
    def response(records: Records) -> Response:
        z = fitted.linear_predictor(records, batch := encode(records))
        return fitted.response(records, batch, z, _weights(batch))

    schema, table, n = fitted.problem.schema, records.X, len(records)
    observed, features = response(records), features_by_number(schema)
    evaluate = schema.evaluator(table, {f.name: f.read(table)[0] for f in schema.factors})

    def predicted(name: str, value: Any) -> Total:
        column: Any = np.full(n, value)
        if not isinstance(value, float):
            column = Levels(np.full(n, -1 if value is None else 0), [value or ""])
        changed = replace(records, X=replace(table, columns=table.columns | {name: column}))
        if name == fitted.offset_column:
            changed = replace(changed, offset=changed.X.numbers(name))
        return response(changed).predicted(np.empty(0, int), np.empty((n, 0)))

    def slope(name: str) -> Total:
        derivative, places = differentiator(evaluate, name), np.array(list(features[name]))
        weight = observed.weight * (evaluate(("missing", name)) == 0)
        rates, on_jump = np.empty((n, len(places))), np.zeros(n, bool)
        for j, expression in enumerate(features[name].values()):
            rates[:, j], jumps = derivative(expression)
            on_jump |= jumps
        rates[weight == 0] = 0
        dz = fitted.theta[:, places] @ rates.T + (name == fitted.offset_column)
        dz += fitted.group_slopes(records, name)
        if schema.offset is not None:
            dz += derivative(schema.offset)[0]
        found = replace(observed, weight=weight).slope(dz, places, rates)
        return replace(found, jumps=int(on_jump[weight > 0].sum()))

    with np.errstate(all="ignore"):
        return np.array([slope(*q) if isinstance(q, Slope) else predicted(*q) for q in quantities])


def _of_matrix(fitted: Fitted, quantities: Sequence[Quantity], batch: Batch) -> Array:
    """Each column is its own feature, so nothing needs to be encoded again."""
    theta, block = fitted.theta, batch.block
    observed = fitted.response(None, batch, batch.linear_predictor(theta), _weights(batch))
    place_of = {name: j for j, name in enumerate(fitted.problem.schema.inputs, 1)}
    no_columns = np.empty(0, int), np.empty((block.n_rows, 0))
    # A slope is linear in dz, so those along each output's z serve every column.
    along = [observed.slope(unit[:, None], *no_columns) for unit in np.eye(len(theta))]
    values = np.array([own.value for own in along])
    gradients = np.array([own.gradient for own in along])

    def predicted(name: str, value: Any) -> Total:
        places = np.array([place_of[name]])
        change = value - block.centre[places - 1] - block.columns(places - 1).dense()[:, 1:]
        moved = replace(observed, z=observed.z + theta[:, places] @ change.T)
        return moved.predicted(places, change)

    def slope(name: str) -> Total:
        j = place_of[name]
        gradient = np.tensordot(theta[:, j], gradients, 1)
        gradient[:, :, j] += values.T
        own = sum(rate * total.own for rate, total in zip(theta[:, j], along, strict=True))
        return Total(along[0].weight, theta[:, j] @ values, gradient, own=own)

    return np.array([slope(*q) if isinstance(q, Slope) else predicted(*q) for q in quantities])
