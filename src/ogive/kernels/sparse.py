"""Loops over the rows of a CSR matrix, whose indices are unsigned.

Coefficient-sized arrays have the intercept first, so column j sits at j + 1.
"""

from typing import Any

import numpy as np
from numpy import uint64

from ogive.kernels.compiler import helper, kernel, prefetch
from ogive.kernels.formulas import PREDICTOR
from ogive.kernels.scoring import score
from ogive.types import Array

_TILE = 64


@helper
def row_product(values: Array, columns: Array, first: int, end: Any, coef: Array) -> float:
    """Four sums at once. On rows this short, that beats the compiler's own vector loop."""
    k, stop = uint64(first), uint64(end)
    a = b = c = d = 0.0
    while k + uint64(4) <= stop:
        prefetch(values, k + uint64(256))
        prefetch(columns, k + uint64(256))
        a += values[k] * coef[columns[k]]
        b += values[k + uint64(1)] * coef[columns[k + uint64(1)]]
        c += values[k + uint64(2)] * coef[columns[k + uint64(2)]]
        d += values[k + uint64(3)] * coef[columns[k + uint64(3)]]
        k += uint64(4)
    while k < stop:
        a += values[k] * coef[columns[k]]
        k += uint64(1)
    return a + b + c + d


@helper
def _add_row(
    values: Array, columns: Array, first: int, end: int, factor: float, out: Array
) -> None:
    for k in range(uint64(first), uint64(end)):
        out[columns[k]] += values[k] * factor


@kernel
def sparse_hessian_product(
    values: Array, columns: Array, bounds: Array, vector: Array, h: Array, out: Array
) -> None:
    """Add Xᵀ·diag(h)·X·vector to `out`, visiting each row once."""
    coef, sums, total = vector[1:], out[1:], 0.0
    for i in range(len(h)):
        if h[i] > 0:
            first, end = bounds[i], bounds[i + 1]
            curved = h[i] * (vector[0] + row_product(values, columns, first, end, coef))
            _add_row(values, columns, first, end, curved, sums)
            total += curved
    out[0] += total


@kernel
def sparse_pass(
    values: Array,
    columns: Array,
    bounds: Array,
    theta: Array,
    step: Array,
    formula: int,
    y: Array,
    weight: Array,
    offset: Array,
    out: Array,
) -> tuple[float, float, float]:
    """As `kernels.dense.row_major_pass`. An empty `step` skips the movement."""
    n, coef, steps, sums = len(bounds) - 1, theta[1:], step[1:], out[1:]
    work, totals = np.zeros((4, _TILE)), np.zeros(3)
    z, change = work[0], work[1]
    for start in range(0, n, _TILE):
        m = min(_TILE, n - start)
        for i in range(m):
            first, end = bounds[start + i], bounds[start + i + 1]
            z[i] = theta[0] + row_product(values, columns, first, end, coef)
            if len(step):
                change[i] = step[0] + row_product(values, columns, first, end, steps)
        score(formula, work, m, y, weight, offset, start, out, totals)
        for i in range(0 if formula == PREDICTOR else m):
            _add_row(values, columns, bounds[start + i], bounds[start + i + 1], z[i], sums)
    return totals[0], totals[1], totals[2]


@kernel
def sparse_moments(values: Array, columns: Array, bounds: Array, h: Array, out: Array) -> None:
    """Add Σᵢ hᵢxᵢⱼ to out[j, 0] and Σᵢ hᵢxᵢⱼ² to out[j, 1]."""
    for i in range(len(h)):
        for k in range(uint64(bounds[i]), uint64(bounds[i + 1])):
            weighted = h[i] * values[k]
            out[columns[k], 0] += weighted
            out[columns[k], 1] += weighted * values[k]


@kernel
def sparse_gram(values: Array, columns: Array, bounds: Array, h: Array, out: Array) -> None:
    """Add a matrix A for which A + Aᵀ = Xᵀ·diag(h)·X. A row's columns may be in any order."""
    for i in range(len(h)):
        first = uint64(bounds[i])
        for k in range(first, uint64(bounds[i + 1])):
            weighted, j = h[i] * values[k], columns[k]
            for other in range(first, k):
                out[j, columns[other]] += weighted * values[other]
            out[j, j] += 0.5 * weighted * values[k]


@kernel
def pack_rows(
    values: Array,
    columns: Array,
    bounds: Array,
    starts: Array,
    places: Array,
    new_values: Array,
    new_columns: Array,
) -> None:
    """Copy row i to the entries from starts[i], with column j renamed places[j].

    A negative start leaves a row out.
    """
    for i in range(len(starts)):
        if starts[i] < 0:
            continue
        first, target = uint64(bounds[i]), uint64(starts[i])
        for k in range(uint64(bounds[i + 1]) - first):
            new_values[target + k] = values[first + k]
            new_columns[target + k] = places[columns[first + k]]


@kernel
def packed_hessian_product(
    values: Array,
    columns: Array,
    bounds: Array,
    places: Array,
    h: Array,
    vector: Array,
    unit: float,
    out: Array,
) -> None:
    """`sparse_hessian_product` in float32 and this unit, on rows from `pack_rows`.

    A column's coefficient and its sum are neighbours, so reading the one fetches the other.
    """
    pairs, total, inverse = np.zeros(2 * len(places), np.float32), 0.0, 1 / unit
    one, two, three, four = uint64(1), uint64(2), uint64(3), uint64(4)
    for j in range(uint64(len(places))):
        pairs[two * places[j]] = vector[j + one] * inverse
    for i in range(uint64(len(h))):
        first, end = uint64(bounds[i]), uint64(bounds[i + one])
        k, a = first, np.float32(vector[0] * inverse)
        b = c = d = np.float32(0)
        while k + four <= end:
            a += values[k] * pairs[two * columns[k]]
            b += values[k + one] * pairs[two * columns[k + one]]
            c += values[k + two] * pairs[two * columns[k + two]]
            d += values[k + three] * pairs[two * columns[k + three]]
            k += four
        while k < end:
            a += values[k] * pairs[two * columns[k]]
            k += one
        curved = h[i] * (a + b + c + d)
        total += curved
        for entry in range(first, end):
            pairs[two * columns[entry] + one] += values[entry] * curved
    out[0] = total * unit
    for j in range(uint64(len(places))):
        out[j + one] = pairs[two * places[j] + one] * unit
