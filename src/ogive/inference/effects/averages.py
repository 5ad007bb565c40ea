"""Sum a prediction, or its slope, over the rows of a fit or of each subgroup."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from ogive.data.batch import Batch
from ogive.data.blocks.block import ranges
from ogive.data.records import Records
from ogive.data.table import Levels
from ogive.data.threads import thread_map, total
from ogive.expressions import Expression
from ogive.features.schema import Schema
from ogive.inference.derivatives import differentiator
from ogive.inference.effects.subgroups import ByGroup, Group, Subgroups
from ogive.inference.fitted import Fitted
from ogive.inference.ratios import numbers_in, numeric_features
from ogive.inference.responses import Response, Total
from ogive.types import Array, Rows

_PIECE = 1 << 15  # rows that are encoded at a time, so that their columns stay in the cache


class Shift(NamedTuple):
    """Each row's own number plus this, in the rows that have one."""

    step: float


type Value = float | str | Shift | None  # a level is text, or None for that of missing values
type Changes = tuple[tuple[str, Value], ...]


class Quantity(NamedTuple):
    """The prediction if every row had these values, or its derivative by the column `slope`."""

    changes: Changes
    slope: str | None = None


def features_by_number(schema: Schema) -> dict[str, dict[int, Expression]]:
    """For each number, the design's columns that are computed from it, by their places."""
    found: dict[str, dict[int, Expression]] = {}
    for place, expression in enumerate(numeric_features(schema).values(), 1):
        for name in numbers_in(expression):
            found.setdefault(name, {})[place] = expression
    return found


def totals(fitted: Fitted, quantities: Sequence[Quantity], groups: Subgroups) -> ByGroup:
    """Each group's array of a `Total` for each quantity, in one pass.

    The records' offset moves with its column, and is otherwise held fixed.
    """
    if fitted.problem.schema.terms is None and not groups.names:
        return ByGroup(
            {Group(): fitted.problem.source.sum(partial(_of_matrix, fitted, quantities))}
        )
    return groups.rows.sum(partial(_of_part, fitted, fitted.encoder(), quantities, groups.split))


def _of_part(
    fitted: Fitted,
    encode: Callable[[Records], Batch],
    quantities: Sequence[Quantity],
    split: Callable[[Records], list[tuple[Group, Array | None]]],
    records: Records,
) -> ByGroup:
    def of_piece(piece: tuple[Group, Rows]) -> ByGroup:
        group, own = piece[0], records[piece[1]]
        with np.errstate(all="ignore"):
            if fitted.problem.schema.terms is None:
                return ByGroup({group: _of_matrix(fitted, quantities, encode(own))})
            return ByGroup({group: _of_table(fitted, encode, quantities, own)})

    pieces = [
        (group, some if rows is None else rows[some])
        for group, rows in split(records)
        for some in ranges(len(records if rows is None else rows), _PIECE)
    ]
    return total([ByGroup({}), *thread_map(of_piece, pieces)], in_place=True)


def _weights(batch: Batch) -> Array:
    return batch.weighted(np.ones(batch.block.n_rows))


def _no_columns(n_rows: int) -> tuple[Array, Array]:
    return np.empty(0, int), np.empty((n_rows, 0))


def _changed(fitted: Fitted, records: Records, changes: Changes) -> tuple[Records, Any]:
    """With flags for the rows that count."""
    table, n, counts = records.X, len(records), True
    for name, value in changes:
        column: Any
        if isinstance(value, Shift):
            number = next(own for own in fitted.problem.schema.numbers if own.name == name)
            column = number.values(table) + np.float64(value.step)
            counts &= column == column
        elif isinstance(value, float):
            column = np.full(n, value)
        else:
            column = Levels(np.full(n, -1 if value is None else 0), [value or ""])
        table = replace(table, columns=table.columns | {name: column})
        if name == fitted.offset_column:
            records = replace(records, offset=table.numbers(name))
    return replace(records, X=table), counts


def _of_table(
    fitted: Fitted,
    encode: Callable[[Records], Batch],
    quantities: Sequence[Quantity],
    given: Records,
) -> Array:
    schema, n = fitted.problem.schema, len(given)
    features = features_by_number(schema) if any(own.slope for own in quantities) else {}

    @lru_cache(2)  # the slopes by every column share one encoding
    def response(changes: Changes) -> tuple[Records, Response]:
        records, counts = _changed(fitted, given, changes)
        z = fitted.linear_predictor(records, batch := encode(records))
        return records, fitted.response(records, batch, z, _weights(batch) * counts)

    def found(changes: Changes, name: str | None) -> Total:
        records, observed = response(changes)
        if name is None:
            return observed.predicted(*_no_columns(n))
        codes = {factor.name: factor.read(records.X)[0] for factor in schema.factors}
        evaluate = schema.evaluator(records.X, codes)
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
        slope = replace(observed, weight=weight).slope(dz, places, rates)
        return replace(slope, jumps=int(on_jump[weight > 0].sum()))

    return np.array([found(*quantity) for quantity in quantities])


def _of_matrix(fitted: Fitted, quantities: Sequence[Quantity], batch: Batch) -> Array:
    """Each column is its own feature, so nothing needs to be encoded again."""
    theta, block = fitted.theta, batch.block
    observed = fitted.response(None, batch, batch.linear_predictor(theta), _weights(batch))
    place_of = {name: j for j, name in enumerate(fitted.problem.schema.inputs, 1)}
    no_columns = _no_columns(block.n_rows)

    def change_of(name: str, value: Any) -> Array:
        if isinstance(value, Shift):
            return np.full(block.n_rows, value.step)
        j = place_of[name] - 1
        return value - block.centre[j] - block.columns(np.array([j])).dense()[:, 1]

    def response(changes: Changes) -> Response:
        if not changes:
            return observed
        places = np.array([place_of[name] for name, _ in changes])
        change = np.column_stack([change_of(*own) for own in changes])
        return replace(observed, z=observed.z + theta[:, places] @ change.T, moved=(places, change))

    @lru_cache(1)
    def unit_slopes(changes: Changes) -> list[Total]:
        """A slope is linear in dz, so those along each output's z serve every column."""
        moved = response(changes)
        return [moved.slope(unit[:, None], *no_columns) for unit in np.eye(len(theta))]

    def found(changes: Changes, name: str | None) -> Total:
        if name is None:
            return response(changes).predicted(*no_columns)
        along, j = unit_slopes(changes), place_of[name]
        values = np.array([own.value for own in along])
        gradient = np.tensordot(theta[:, j], np.array([own.gradient for own in along]), 1)
        gradient[:, :, j] += values.T
        by_own = sum(rate * own.own for rate, own in zip(theta[:, j], along, strict=True))
        return Total(along[0].weight, theta[:, j] @ values, gradient, own=by_own)

    return np.array([found(*quantity) for quantity in quantities])
