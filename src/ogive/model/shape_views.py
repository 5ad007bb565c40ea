"""A model's shape functions as a reader wants them: centred, labelled, and by importance."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from ogive.data.values import from_days, spelling
from ogive.features.schema import Schema
from ogive.features.shapes import Axis, NumberAxis, Shape
from ogive.parameters import Parameters
from ogive.types import Array


@dataclass(frozen=True, eq=False)
class ShapeView:
    """One curve, factor or pair. Its arrays have a dimension for each axis, after any outputs."""

    name: str
    axes: tuple[Axis, ...]
    kinds: tuple[str, ...]  # of each axis: "factor", "number", "date", "duration" or "time"
    labels: tuple[list[str], ...]  # of each axis's nodes
    values: Array  # (outputs, nodes…), which average 0 over the training rows
    errors: Array | None  # their standard errors
    counts: Array  # (nodes…): the training weight
    rates: Array | None  # (outputs, nodes…): the outcome's mean, or NaN where there were no rows
    importance: float  # the standard deviation of `values` in training, over all the outputs
    edf: float | None


def shape_views(model: Parameters) -> list[ShapeView]:
    views = [_view(model.schema, term, model.coef[:, span]) for term, span in model.schema.shapes]
    return sorted(views, key=lambda view: -view.importance)


def _view(schema: Schema, shape: Shape, coef: Array) -> ShapeView:
    values = coef - (coef @ shape.shares)[:, None]
    sizes, counts = (len(coef), *shape.sizes), np.reshape(shape.counts, shape.sizes)
    rates = None
    if shape.totals is not None:
        rates = np.reshape(shape.totals, sizes) / np.where(counts > 0, counts, np.nan)
    return ShapeView(
        shape.name,
        shape.axes,
        tuple(_kind(schema, axis) for axis in shape.axes),
        tuple(node_labels(schema, axis) for axis in shape.axes),
        values.reshape(sizes),
        None if shape.errors is None else np.reshape(shape.errors, sizes),
        counts,
        rates,
        float(np.sqrt((values**2 @ shape.shares).sum())),
        shape.edf,
    )


def _kind(schema: Schema, axis: Axis) -> str:
    if not isinstance(axis, NumberAxis):
        return "factor"
    return next(number.kind for number in schema.numbers if number.name == axis.name)


def node_labels(schema: Schema, axis: Axis, exact: bool = False) -> list[str]:
    """With dates as dates, and not as counts of days. `exact` gives numbers all their digits."""
    kind = _kind(schema, axis)
    if not isinstance(axis, NumberAxis):
        return axis.labels
    values = [*axis.knots, *axis.spikes]
    if kind in ("date", "time"):
        with suppress(OverflowError):
            return axis.labelled([spelling(from_days(days, kind)) for days in values])
    if exact:
        return axis.labelled([repr(float(value)).removesuffix(".0") for value in values])
    return axis.labels
