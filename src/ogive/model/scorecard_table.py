"""A scorecard's lines: each bin with its rows, its rate, its weight of evidence and its points."""

from itertools import product
from typing import Any

import numpy as np

from ogive.explanation.points import Characteristic
from ogive.features.inputs import MISSING
from ogive.features.schema import Schema
from ogive.features.shapes import Axis, FactorAxis, NumberAxis, Shape
from ogive.model.shape_views import node_labels
from ogive.types import Array

BASE, OTHER = "(base)", "(any other)"
COLUMNS = "term", "bin", "points", "count", "share", "bads", "rate", "woe", "iv"
_CORRECTION = 0.5  # rows of each class, added to a bin that lacks one, whose WoE would be infinite


def padded(shape: Shape, values: Array | None) -> Array:
    """With 0 at the nodes for unseen values, or NaN throughout if the values are not known."""
    if values is None:
        return np.full([size + 1 for size in shape.sizes], np.nan)
    return np.pad(np.reshape(values, shape.sizes).astype(float), (0, 1))


def lines(
    schema: Schema, name: str, term: Characteristic, counts: Array, bads: Array
) -> dict[str, list[Any]]:
    """`counts` and `bads` are padded, as the points are."""
    labels = [_labels(schema, axis, len(term.shape.axes) > 1) for axis in term.shape.axes]
    shown = tuple(slice(len(own)) for own in labels)
    shares = (
        counts / counts.sum()
        if np.isfinite(counts).all()
        else padded(term.shape, term.shape.shares)
    )
    woe, iv = _evidence(counts - bads, bads)
    rates = bads / np.where(counts > 0, counts, np.nan)
    numbers = (own[shown].ravel().tolist() for own in (counts, shares, bads, rates, woe, iv))
    bins = list(map(" & ".join, product(*labels)))
    points = term.points[shown].ravel().astype(int).tolist()
    return dict(zip(COLUMNS, [[name] * len(bins), bins, points, *numbers], strict=True))


def _evidence(goods: Array, bads: Array) -> tuple[Array, Array]:
    """WoE = ln(share of the goods / share of the bads), and IV = their difference times that."""
    with np.errstate(all="ignore"):
        total = goods + bads
        lacks_one = np.minimum(goods, bads) <= 1e-12 * total
        # Weights that are not counts may be small, and the correction must not outweigh them.
        extra = lacks_one * _CORRECTION * min(1.0, total[total > 0].min(initial=1.0))
        good, bad = (goods + extra) / goods.sum(), (bads + extra) / bads.sum()
        woe = np.where(total > 0, np.log(good / bad), np.nan)
        return woe, (good - bad) * woe


def _labels(schema: Schema, axis: Axis, in_pair: bool) -> list[str]:
    """In full, so that a row can be scored by hand. A last one is for values that have no bin."""
    has_default = schema.unseen != "error"
    if isinstance(axis, FactorAxis):
        joins = [", "] * (axis.groups is not None) + [" & "] * in_pair
        labels = [", ".join(_level(label, joins) for label in own) for own in axis.members]
        return labels + [OTHER] * has_default
    assert isinstance(axis, NumberAxis)
    return node_labels(schema, axis, exact=True) + [MISSING] * (has_default and not axis.missing)


def _level(label: str, joins: list[str]) -> str:
    """In quotes if it could be taken for two levels, or for the line of all the others."""
    is_plain = label != OTHER and not any(join in label for join in joins)
    return label if is_plain else '"{}"'.format(label.replace('"', '""'))
