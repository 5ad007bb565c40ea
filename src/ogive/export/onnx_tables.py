"""Shape functions in ONNX."""

from functools import cache, partial

import numpy as np

from ogive.export.graph import Graph
from ogive.export.onnx_inputs import Inputs
from ogive.features.shapes import Axis, FactorAxis, Shape
from ogive.parameters import Parameters
from ogive.types import Array


def shape_values(graph: Graph, model: Parameters, inputs: Inputs) -> list[str]:
    """Each shape's values, (rows, outputs)."""
    locate = cache(partial(_located, graph, inputs))
    return [
        _value(graph, shape, shape.table(model.coef[:, span]), list(map(locate, shape.axes)))
        for shape, span in model.schema.shapes
    ]


def _located(graph: Graph, inputs: Inputs, axis: Axis) -> tuple[str, str | None]:
    """Each row's node, and as a column its fraction of the way to the next, if any can have one."""
    op, constant = graph.op, graph.constant
    if isinstance(axis, FactorAxis):
        return op("Gather", constant(axis.nodes, np.int64), inputs.codes[axis.name]), None
    x, (edges, nodes, origin, width) = graph.vector(inputs.values[axis.name]), axis.pieces
    piece = graph.bisect(np.r_[-np.inf, edges[:-1]], x)
    piece = op("Where", op("IsNaN", x), constant(len(edges), np.int64), piece)
    node = op("Gather", constant(nodes, np.int64), piece)
    if np.isinf(width).all():
        return node, None
    past = op("Sub", x, op("Gather", constant(origin), piece))
    fraction = op("Div", past, op("Gather", constant(width), piece))
    return node, graph.column(op("Where", op("IsNaN", fraction), constant(0), fraction))


def _value(graph: Graph, shape: Shape, table: Array, located: list[tuple[str, str | None]]) -> str:
    op, cell = graph.op, located[0][0]
    if len(located) == 2:
        stride = graph.constant(shape.sizes[1] + 1, np.int64)
        cell = op("Add", op("Mul", cell, stride), located[1][0])

    def interpolated(values: Array, axis: int) -> str:
        """Along this axis and the later ones."""
        if axis == len(located):
            return op("Gather", graph.constant(values.reshape(-1, values.shape[-1])), cell)
        start, fraction = interpolated(values, axis + 1), located[axis][1]
        if fraction is None:
            return start
        slopes = interpolated(np.diff(values, axis=axis, append=0.0), axis + 1)
        return op("Add", start, op("Mul", fraction, slopes))

    return interpolated(table, 0)
