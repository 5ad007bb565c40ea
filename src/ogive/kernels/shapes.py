"""Evaluate a model's shape functions on a strip of rows. `features/shapes.py` has the layout.

The rows are the inner loop, so that no step waits for the one before it.
"""

from numpy import uint64

from ogive.kernels.compiler import kernel
from ogive.types import Array


@kernel
def locate_values(
    x: Array, starts: Array, lines: Array, node: Array, nodes: Array, shares: Array
) -> None:
    """For each row of x, which is an axis: each value's node, and its fraction towards the next.

    The rows of `lines` are the pieces' lower edges, their origins, and their widths.
    """
    n, edges, origin, width = uint64(x.shape[1]), lines[0], lines[1], lines[2]
    for j in range(len(x)):
        values, piece, share = x[j], nodes[j], shares[j]
        last = starts[j + 1] - uint64(1)  # the piece of a missing value
        span = last - starts[j]
        for i in range(n):
            piece[i] = starts[j]
        while span > 1:
            half = span >> uint64(1)
            for i in range(n):
                piece[i] += half * uint64(edges[piece[i] + half] <= values[i])
            span -= half
        for i in range(n):
            own = piece[i] if values[i] == values[i] else last
            fraction = (values[i] - origin[own]) / width[own]
            piece[i], share[i] = node[own], fraction if fraction > 0 else 0.0


@kernel
def add_shapes(
    nodes: Array, shares: Array, shapes: Array, table: Array, targets: Array, out: Array
) -> None:
    """Add each shape's values to its target row of `out`.

    The rows of `shapes` are the first axes, the second (a curve's is its first), and the tables'
    starts and strides. `table` has room after its last node for a stride and one.
    """
    n, one = uint64(nodes.shape[1]), uint64(1)
    for k in range(shapes.shape[1]):
        first, second, stride = shapes[0, k], shapes[1, k], shapes[3, k]
        own, total = table[shapes[2, k] :], out[targets[k]]
        a, b, u, v = nodes[first], nodes[second], shares[first], shares[second]
        if first == second:
            for i in range(n):
                total[i] += own[a[i]] + u[i] * (own[a[i] + one] - own[a[i]])
            continue
        for i in range(n):
            cell = a[i] * stride + b[i]
            below = cell + stride
            near = own[cell] + v[i] * (own[cell + one] - own[cell])
            far = own[below] + v[i] * (own[below + one] - own[below])
            total[i] += near + u[i] * (far - near)
