"""Loops over rows that are held as a node on each axis, and a fraction of the way to the next.

A row of `terms` is a table's first axis, its second or −1, the second's size, and its place among
the coefficients. A fraction of 0 still reaches the next node, so tables need room past their end.
"""

import numpy as np
from numpy import uint64

from ogive.kernels.compiler import kernel
from ogive.kernels.formulas import PREDICTOR
from ogive.kernels.scoring import score
from ogive.types import Array

_STRIP = 2048  # rows
# Rows take turns at copies of a small table, so that none waits for the last one's sum.
_FEW_NODES, _COPIES = 32, 8


@kernel
def interpolate(
    nodes: Array, fractions: Array, sloped: Array, terms: Array, first: int, tables: Array, z: Array
) -> None:
    """Add every term's value to z, for the rows from `first`."""
    one, n = uint64(1), uint64(len(z))
    for t in range(len(terms)):
        a, b, stride, table = terms[t, 0], terms[t, 1], uint64(terms[t, 2]), tables[terms[t, 3] :]
        row, down, column, across = (
            nodes[a, first:],
            fractions[a, first:],
            nodes[b, first:],
            fractions[b, first:],
        )
        if b < 0 and not sloped[a]:
            for i in range(n):
                z[i] += table[row[i]]
        elif b < 0:
            for i in range(n):
                z[i] += table[row[i]] + down[i] * (table[row[i] + one] - table[row[i]])
        elif sloped[a] and sloped[b]:
            for i in range(n):
                j = row[i] * stride + column[i]
                near = table[j] + across[i] * (table[j + one] - table[j])
                j += stride
                far = table[j] + across[i] * (table[j + one] - table[j])
                z[i] += near + down[i] * (far - near)
        elif sloped[a] or sloped[b]:
            share, gap = (down, stride) if sloped[a] else (across, one)
            for i in range(n):
                j = row[i] * stride + column[i]
                z[i] += table[j] + share[i] * (table[j + gap] - table[j])
        else:
            for i in range(n):
                z[i] += table[row[i] * stride + column[i]]


@kernel
def spread(
    nodes: Array,
    fractions: Array,
    sloped: Array,
    terms: Array,
    first: int,
    values: Array,
    tables: Array,
) -> None:
    """The transpose of `interpolate`: share each row's value among its nodes."""
    one, n = uint64(1), uint64(len(values))
    copies = np.empty((_FEW_NODES, _COPIES))
    for t in range(len(terms)):
        a, b, stride, table = terms[t, 0], terms[t, 1], uint64(terms[t, 2]), tables[terms[t, 3] :]
        row, down, column, across = (
            nodes[a, first:],
            fractions[a, first:],
            nodes[b, first:],
            fractions[b, first:],
        )
        size = terms[t + 1, 3] - terms[t, 3] if t + 1 < len(terms) else len(table)
        if size <= _FEW_NODES and not (sloped[a] or (b >= 0 and sloped[b])):
            is_pair = uint64(b >= 0)
            for node in range(size):
                for copy in range(_COPIES):
                    copies[node, copy] = 0.0
            for i in range(n):
                copies[row[i] * stride + is_pair * column[i], i % uint64(_COPIES)] += values[i]
            for node in range(size):
                for copy in range(_COPIES):
                    table[node] += copies[node, copy]
        elif b < 0 and not sloped[a]:
            for i in range(n):
                table[row[i]] += values[i]
        elif b < 0:
            for i in range(n):
                j, value = uint64(row[i]), values[i]
                far = down[i] * value
                table[j] += value - far
                table[j + one] += far
        elif sloped[a] and sloped[b]:
            for i in range(n):
                j, far, right = row[i] * stride + column[i], down[i] * values[i], across[i]
                near = values[i] - far
                table[j] += near - right * near
                table[j + one] += right * near
                table[j + stride] += far - right * far
                table[j + stride + one] += right * far
        elif sloped[a] or sloped[b]:
            share, gap = (down, stride) if sloped[a] else (across, one)
            for i in range(n):
                j, value = row[i] * stride + column[i], values[i]
                far = share[i] * value
                table[j] += value - far
                table[j + gap] += far
        else:
            for i in range(n):
                table[row[i] * stride + column[i]] += values[i]


@kernel
def node_pass(
    design: tuple[Array, Array, Array, Array, int, int],
    theta: Array,
    step: Array,
    formula: int,
    y: Array,
    weight: Array,
    offset: Array,
    out: Array,
) -> tuple[float, float, float]:
    """As `kernels.dense.row_major_pass`. An empty `step` skips the movement."""
    nodes, fractions, sloped, terms, first, n = design
    work, totals = np.zeros((4, _STRIP)), np.zeros(3)
    for start in range(0, n, _STRIP):
        m = min(_STRIP, n - start)
        z, change = work[0, :m], work[1, :m]
        for i in range(m):
            z[i], change[i] = theta[0], step[0] if len(step) else 0.0
        interpolate(nodes, fractions, sloped, terms, first + start, theta, z)
        if len(step):
            interpolate(nodes, fractions, sloped, terms, first + start, step, change)
        score(formula, work, m, y, weight, offset, start, out, totals)
        if formula != PREDICTOR:
            spread(nodes, fractions, sloped, terms, first + start, z, out)
    return totals[0], totals[1], totals[2]
