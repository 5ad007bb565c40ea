"""Tables of an additive model's shape functions."""

from typing import Any

import numpy as np

from ogive.features.shapes import NumberAxis
from ogive.inference.formatting import Columns, row_labels
from ogive.model.shape_views import ShapeView

_FADED = 0.01  # a term that has less than this share of the largest one's importance
_LEVEL = 0.05  # of a curve's range: smaller moves are not called rises or falls
_MOSTLY = 0.25  # likewise: a curve that turns back by less than this mostly goes one way
_STRAIGHT = 0.02  # of its range: the furthest that a straight curve lies from its chord
_CLEAR = 2.0  # standard errors
_MOST_NODES = 60


def notable(views: list[ShapeView]) -> list[ShapeView]:
    """Without those that have faded out."""
    return [view for view in views if view.importance > _FADED * views[0].importance]


def overview(views: list[ShapeView]) -> dict[str, Any]:
    """A row for each."""
    return {
        "term": [view.name for view in views],
        "shape": list(map(described, views)),
        "importance": [view.importance for view in views],
        "lowest": [view.values[:, view.counts > 0].min() for view in views],
        "highest": [view.values[:, view.counts > 0].max() for view in views],
        "edf": [np.nan if view.edf is None else view.edf for view in views],
    }


def described(view: ShapeView) -> str:
    """In a few words."""
    axis = view.axes[0]
    if len(view.axes) == 2:
        return "pair"
    if not isinstance(axis, NumberAxis):
        grouped = f", in {axis.size:,} groups" * (axis.size < len(axis.factor.levels))
        return f"{len(axis.factor.levels):,} levels{grouped}"
    values, kind = view.values[:, : axis.ordinary], f"{axis.ordinary} steps" * axis.steps
    if view.errors is not None and (np.abs(view.values) < _CLEAR * view.errors).all():
        return f"{kind or 'curve'}, no clear effect"
    if len(values) > 1:
        return kind or "curve"
    y = values[0]
    if len(y) < 2 or (size := np.ptp(y)) <= _FADED * np.ptp(view.values):
        return "flat"
    rise, fall = (y - np.minimum.accumulate(y)).max(), (np.maximum.accumulate(y) - y).max()
    way = "rises" if rise > fall else "falls"
    if (against := min(rise, fall) / size) > _LEVEL:
        return f"{kind or 'curve'}, " + (
            "rises and falls" if against > _MOSTLY else f"mostly {way}"
        )
    if not kind:
        chord = np.interp(axis.knots, (axis.knots[0], axis.knots[-1]), y[[0, -1]])
        kind = "line" if np.abs(y - chord).max() < _STRAIGHT * size else "curve"
    return f"{kind}, {way}"


def node_table(view: ShapeView, outputs: list[str], mean: str) -> tuple[str, Columns]:
    """A curve's or a factor's effect at each node, with a heading. `mean` names the outcome's."""
    nodes = np.sort(np.argsort(-view.counts, kind="stable")[:_MOST_NODES])
    several = outputs if len(view.values) > 1 else None
    columns = row_labels(several, [view.labels[0][j] for j in nodes])
    columns["value"] = columns.pop("term")
    by_output = {"effect": view.values, "std_error": view.errors, mean: view.rates}
    columns |= {name: own[:, nodes].ravel() for name, own in by_output.items() if own is not None}
    columns["rows"] = np.tile(view.counts[nodes], len(view.values))
    cut = f" (the {len(nodes)} commonest)" * (len(nodes) < len(view.counts))
    return f"{view.name}: {described(view)}{cut}", columns
