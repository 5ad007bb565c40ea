"""Evaluate shape functions: find each value's nodes, and interpolate in the tables."""

import numpy as np

from ogive.data.blocks import dense
from ogive.data.blocks.block import ranges
from ogive.data.threads import computing, thread_map
from ogive.features.axes import fractions
from ogive.features.shapes import ShapeDesign, ShapeLayout
from ogive.types import Array

_VALUES_AT_ONCE = 60_000  # rows × shapes, so that the temporary arrays stay in the cache
_STRIP_ROWS, _STRIPS_IN_A_TASK = 4096, 4
_KERNEL_FROM = 4  # times the size from which fits compile: NumPy then takes as long as loading


def shape_values(layout: ShapeLayout, design: ShapeDesign, coef: Array, apart: bool) -> Array:
    """(shapes, outputs, rows) in the order of the schema's terms, or else one sum of them all."""
    tables, n, count = (layout.padding @ coef.T).T, len(design.numbers), len(layout.order)
    out = np.empty((count if apart else 1, len(coef), n))
    if n * count >= max(_KERNEL_FROM * dense.COMPILE_FROM, 1):
        _by_kernels(layout, design, tables, out)
        return out
    for rows in ranges(n, _VALUES_AT_ONCE // count + 1):
        nodes, shares = _located(layout, design, rows)
        for k, table in enumerate(tables):
            values = _values(layout, table, nodes, shares)
            if apart:
                out[layout.order, k, rows] = values
            else:
                out[0, k, rows] = values.sum(axis=0)
    return out


def _inputs(layout: ShapeLayout, design: ShapeDesign, rows: slice, kind: type) -> tuple[Array, ...]:
    """The numbers, and (axes, rows) of nodes and fractions, in which only factors are filled in."""
    q, n = len(layout.numbers), len(design.numbers[rows])
    x = np.array([design.values[axis.name][rows] for axis in layout.numbers], float).reshape(q, n)
    nodes: Array = np.empty((q + len(layout.factors), n), kind)
    for j, axis in enumerate(layout.factors, q):
        nodes[j] = axis.nodes.take(design.levels[axis.name][rows])
    return x, nodes, np.zeros(nodes.shape)


def _located(layout: ShapeLayout, design: ShapeDesign, rows: slice) -> tuple[Array, Array]:
    """(axes, rows): each value's node, and its fraction of the way to the next."""
    (x, nodes, shares), q = _inputs(layout, design, rows, np.intp), len(layout.numbers)
    for j, axis in enumerate(layout.numbers):
        nodes[j] = axis.pieces.edges.searchsorted(x[j], "right")
    piece = nodes[:q] + layout.piece_starts[:-1, None]
    nodes[:q] = layout.node[piece]
    shares[:q] = fractions(x, layout.origin[piece], layout.width[piece])
    return nodes, shares


def _values(layout: ShapeLayout, table: Array, nodes: Array, shares: Array) -> Array:
    """(shapes, rows), in the layout's order."""

    def along(start: Array, share: Array) -> Array:
        low = table[start]
        return low + share * (table[start + (share > 0)] - low)

    c, first, stride = layout.n_curves, layout.first, layout.strides[layout.n_curves :, None]
    start, share = layout.starts[:-1, None] + nodes[layout.second], shares[layout.second]
    start[c:] += stride * nodes[first[c:]]
    values = along(start, share)
    down = shares[first[c:]]
    values[c:] += down * (along(start[c:] + stride * (down > 0), share[c:]) - values[c:])
    return values


def _by_kernels(layout: ShapeLayout, design: ShapeDesign, tables: Array, out: Array) -> None:
    from ogive.kernels.shapes import add_shapes, locate_values

    edges = np.concatenate([[], *(np.r_[-np.inf, own.pieces.edges] for own in layout.numbers)])
    lines = np.array([edges, layout.origin, layout.width])
    pieces = layout.piece_starts.astype(np.uint64), lines, layout.node.astype(np.uint64)
    shapes = np.array([layout.first, layout.second, layout.starts[:-1], layout.strides], np.uint64)
    targets = np.minimum(layout.order, len(out) - 1).astype(np.uint64)
    tables = np.ascontiguousarray(np.pad(tables, ((0, 0), (0, int(layout.strides.max()) + 1))))

    def work(strips: list[slice]) -> None:
        for rows in strips:
            x, nodes, shares = _inputs(layout, design, rows, np.uint64)
            locate_values(x, *pieces, nodes, shares)
            for k, table in enumerate(tables):
                sums = np.zeros((len(out), nodes.shape[1]))
                add_shapes(nodes, shares, shapes, table, targets, sums)
                out[:, k, rows] = sums

    strips = ranges(out.shape[2], _STRIP_ROWS)
    with computing():
        thread_map(work, [strips[some] for some in ranges(len(strips), _STRIPS_IN_A_TASK)])
