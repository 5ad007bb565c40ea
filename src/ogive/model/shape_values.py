"""Evaluate shape functions: find each value's nodes, and interpolate in the tables."""

import numpy as np

from ogive.data.blocks.block import ranges
from ogive.features.axes import fractions
from ogive.features.shapes import ShapeDesign, ShapeLayout
from ogive.types import Array

_VALUES_AT_ONCE = 60_000  # rows × shapes, so that the temporary arrays stay in the cache


def shape_sum(layout: ShapeLayout, design: ShapeDesign, coef: Array) -> Array:
    """(rows, outputs): all the shapes together."""
    tables, n = (layout.padding @ coef.T).T, len(design.numbers)
    z = np.empty((n, len(coef)))
    for rows in ranges(n, _VALUES_AT_ONCE // len(layout.order) + 1):
        nodes, shares = _located(layout, design, rows)
        for k, table in enumerate(tables):
            z[rows, k] = _values(layout, table, nodes, shares).cumsum(axis=0)[-1]
    return z


def each_shape(layout: ShapeLayout, design: ShapeDesign, coef: Array) -> Array:
    """(shapes, outputs, rows), in the order of the schema's terms."""
    tables, n = (layout.padding @ coef.T).T, len(design.numbers)
    values = np.empty((len(layout.order), len(coef), n))
    for rows in ranges(n, _VALUES_AT_ONCE // len(layout.order) + 1):
        nodes, shares = _located(layout, design, rows)
        for k, table in enumerate(tables):
            values[layout.order, k, rows] = _values(layout, table, nodes, shares)
    return values


def _located(layout: ShapeLayout, design: ShapeDesign, rows: slice) -> tuple[Array, Array]:
    """(axes, rows): each value's node, and its fraction of the way to the next."""
    q, n = len(layout.numbers), len(design.numbers[rows])
    nodes = np.empty((q + len(layout.factors), n), np.intp)
    x, shares = np.empty((q, n)), np.zeros(nodes.shape)
    for j, axis in enumerate(layout.numbers):
        x[j] = design.values[axis.name][rows]
        nodes[j] = axis.pieces.edges.searchsorted(x[j], "right")
    piece = nodes[:q] + layout.piece_starts[:, None]
    nodes[:q] = layout.node[piece]
    shares[:q] = fractions(x, layout.origin[piece], layout.width[piece])
    for j, levels in enumerate(layout.factors, q):
        nodes[j] = levels.nodes[design.levels[levels.name][rows]]
    return nodes, shares


def _values(layout: ShapeLayout, table: Array, nodes: Array, shares: Array) -> Array:
    """(shapes, rows), in the layout's order."""

    def along(start: Array, share: Array) -> Array:
        low = table[start]
        return low + share * (table[start + (share > 0)] - low)

    c, first, stride = layout.n_curves, layout.first, layout.strides[layout.n_curves :, None]
    start, share = layout.starts[:, None] + nodes[layout.second], shares[layout.second]
    start[c:] += stride * nodes[first[c:]]
    values = along(start, share)
    down = shares[first[c:]]
    values[c:] += down * (along(start[c:] + stride * (down > 0), share[c:]) - values[c:])
    return values
