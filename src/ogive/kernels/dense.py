"""Loss, gradient and movement (see `kernels.scoring`) from one read of a dense matrix.

The matrix arrives flat, with the distance between its rows (or columns), so that any range of rows
shares one compiled version. `theta` and `step` have the intercept first. `out` takes the gradient,
or with the formula PREDICTOR the linear predictor. `carried` may hold other columns' part of z and
of their changes. Its first row is then overwritten with the weighted derivatives.
The products have θ's precision, and the loss and the long sums are in float64 in any case.
Unsigned indices spare Numba's test for negative ones, which would stop vectorisation.
"""

from typing import Any

import numpy as np
from numpy import uint64

from ogive.kernels.compiler import helper, kernel, prefetch
from ogive.kernels.formulas import PREDICTOR
from ogive.kernels.four_rows import VECTOR_BYTES, add_four, dot_four
from ogive.kernels.scoring import score
from ogive.types import Array

_CARRY_EVERY = 256  # rows, after which their sums are added to those in float64


@helper
def _group(first: int, last: int, stride: int) -> tuple[Any, Any, Any, Any]:
    """Where four rows, or columns, begin. A short group repeats its last member."""
    second, third, fourth = min(first + 1, last), min(first + 2, last), min(first + 3, last)
    return (
        uint64(first * stride),
        uint64(second * stride),
        uint64(third * stride),
        uint64(fourth * stride),
    )


@helper
def _fetch(x: Array, start: int, count: int) -> None:
    for k in range(start, start + count, 64 // x.itemsize):
        prefetch(x, k)


@helper
def _padded(centre: Array, theta: Array, step: Array) -> tuple[Array, Array, Array, Array]:
    """The columns' part of these, and zeros for sums, each with room for a last whole vector."""
    padded = np.zeros((4, (len(centre) // VECTOR_BYTES + 1) * VECTOR_BYTES), theta.dtype)
    for j in range(uint64(len(centre))):
        padded[0, j], padded[1, j] = centre[j], theta[j + uint64(1)]
        padded[2, j] = step[j + uint64(1)]
    return padded[0], padded[1], padded[2], padded[3]


@helper
def _take_in(carried: Array, start: int, m: int, work: Array) -> None:
    for k in range(len(carried)):
        for i in range(uint64(m)):
            work[k, i] += carried[k, uint64(start) + i]


@helper
def _hand_back(carried: Array, start: int, m: int, work: Array) -> None:
    for i in range(uint64(m if len(carried) else 0)):
        carried[0, uint64(start) + i] = work[0, i]


@helper
def _is_held_out(weight: Array, start: int, m: int) -> bool:
    for i in range(start, start + m):  # noqa: SIM110 (Numba has no generator expressions)
        if weight[i]:
            return False
    return True


@kernel
def row_major_pass(
    x: Array,
    stride: int,
    n: int,
    centre: Array,
    theta: Array,
    step: Array,
    formula: int,
    y: Array,
    weight: Array,
    offset: Array,
    out: Array,
    carried: Array,
) -> tuple[float, float, float]:
    p, real = len(centre), theta.dtype.type
    tile = 8 * max(1, min(32, 1024 // max(p, 1)))  # rows that stay in the nearest caches
    mid, t, s, sums = _padded(centre, theta, step)
    work, totals = np.zeros((4, tile)), np.zeros(3)
    z, change = work[0], work[1]
    for start in range(0, n, tile):
        m = min(tile, n - start)
        if not (len(weight) and not len(carried) and _is_held_out(weight, start, m)):
            for i in range(0, m, 4):
                # Each of the two loops fetches half of the next tile, so memory is never idle.
                rows = x, _group(start + i, n - 1, stride), p, (start + tile + i // 2) * stride
                found = dot_four(rows, mid, t, s)
                for k in range(uint64(4)):
                    z[uint64(i) + k] = theta[0] + found[k]
                    change[uint64(i) + k] = step[0] + found[k + uint64(4)]

            _take_in(carried, start, m, work)
            score(formula, work, m, y, weight, offset, start, out, totals)
            _hand_back(carried, start, m, work)

            for i in range(0, 0 if formula == PREDICTOR else m, 4):
                coming = (start + tile + (tile + i) // 2) * stride
                factors = real(z[i]), real(z[i + 1]), real(z[i + 2]), real(z[i + 3])
                add_four((x, _group(start + i, n - 1, stride), p, coming), mid, factors, sums)
        if formula != PREDICTOR and (start + m == n or start % _CARRY_EVERY < tile):
            for j in range(uint64(p)):
                out[j + uint64(1)] += sums[j]
                sums[j] = 0
    return totals[0], totals[1], totals[2]


@kernel
def column_major_pass(
    x: Array,
    stride: int,
    n: int,
    centre: Array,
    theta: Array,
    step: Array,
    formula: int,
    y: Array,
    weight: Array,
    offset: Array,
    out: Array,
    carried: Array,
) -> tuple[float, float, float]:
    p, tile = len(centre), 4096
    mid, t, s, _ = _padded(centre, theta, step)  # columns go four at a time
    work, totals, gradient = np.zeros((4, tile)), np.zeros(3), np.zeros(p + 4)
    z, change = np.zeros(tile, theta.dtype), np.zeros(tile, theta.dtype)
    for start in range(0, n, tile):
        m, rest = min(tile, n - start), x[start:]
        for i in range(uint64(m)):
            z[i], change[i] = theta[0], step[0]
        for j in range(0, p, 4):
            a, b, c, d = _group(j, p - 1, stride)
            ma, mb, mc, md = mid[j], mid[j + 1], mid[j + 2], mid[j + 3]
            ta, tb, tc, td = t[j], t[j + 1], t[j + 2], t[j + 3]
            sa, sb, sc, sd = s[j], s[j + 1], s[j + 2], s[j + 3]
            for i in range(uint64(m)):
                xa, xb, xc, xd = (
                    rest[a + i] - ma,
                    rest[b + i] - mb,
                    rest[c + i] - mc,
                    rest[d + i] - md,
                )
                z[i] += xa * ta + xb * tb + xc * tc + xd * td
                change[i] += xa * sa + xb * sb + xc * sc + xd * sd

        for i in range(uint64(m)):
            work[0, i], work[1, i] = z[i], change[i]
        _take_in(carried, start, m, work)
        score(formula, work, m, y, weight, offset, start, out, totals)
        _hand_back(carried, start, m, work)
        for i in range(uint64(m)):
            z[i] = work[0, i]

        for j in range(0, 0 if formula == PREDICTOR else p, 4):
            a, b, c, d = _group(j, p - 1, stride)
            ma, mb, mc, md = mid[j], mid[j + 1], mid[j + 2], mid[j + 3]
            ga = gb = gc = gd = theta.dtype.type(0)
            for i in range(uint64(m)):
                ga, gb = ga + (rest[a + i] - ma) * z[i], gb + (rest[b + i] - mb) * z[i]
                gc, gd = gc + (rest[c + i] - mc) * z[i], gd + (rest[d + i] - md) * z[i]
            for k, own in enumerate((ga, gb, gc, gd)):
                gradient[j + k] += own
    for j in range(0 if formula == PREDICTOR else p):
        out[j + 1] = gradient[j]
    return totals[0], totals[1], totals[2]


@kernel
def row_major_sums(x: Array, stride: int, n: int, centre: Array, by_row: Array, out: Array) -> None:
    """With by_row = [r, h] and X centred, add r·X, h·X and h·X² to the three lines of `out`.

    r and h are padded with zeros to a multiple of four rows.
    """
    r, h = by_row[0], by_row[1]
    for i in range(0, n, 4):
        a, b, c, d = _group(i, n - 1, stride)
        ra, rb, rc, rd = r[i], r[i + 1], r[i + 2], r[i + 3]
        ha, hb, hc, hd = h[i], h[i + 1], h[i + 2], h[i + 3]
        for j in range(uint64(len(centre))):
            mid = centre[j]
            xa, xb, xc, xd = x[a + j] - mid, x[b + j] - mid, x[c + j] - mid, x[d + j] - mid
            wa, wb, wc, wd = xa * ha, xb * hb, xc * hc, xd * hd
            out[0, j] += xa * ra + xb * rb + xc * rc + xd * rd
            out[1, j] += wa + wb + wc + wd
            out[2, j] += wa * xa + wb * xb + wc * xc + wd * xd


@kernel
def column_major_sums(
    x: Array, stride: int, n: int, centre: Array, by_row: Array, out: Array
) -> None:
    """As `row_major_sums`."""
    for j in range(len(centre)):
        a, mid = uint64(j * stride), centre[j]
        gradient = first = second = 0.0
        for i in range(uint64(n)):
            value = x[a + i] - mid
            weighted = value * by_row[1, i]
            gradient += value * by_row[0, i]
            first, second = first + weighted, second + weighted * value
        out[0, j], out[1, j], out[2, j] = gradient, first, second


@kernel
def gather_rows(
    x: Array, stride: int, rows: Array, centre: Array, constant: float, scale: Array, out: Array
) -> None:
    """out[i] = scale[i]·[constant, X[rows[i]] − centre], for row-major X."""
    for i in range(len(rows)):
        _fetch(x, rows[min(i + 4, len(rows) - 1)] * stride, len(centre))
        a, factor = uint64(rows[i] * stride), scale[i]
        out[i, 0] = constant * factor
        for j in range(uint64(len(centre))):
            out[i, j + uint64(1)] = (x[a + j] - centre[j]) * factor


@kernel
def gather_columns(
    x: Array, stride: int, rows: Array, centre: Array, constant: float, scale: Array, out: Array
) -> None:
    """The transpose of `gather_rows`, for column-major X."""
    for i in range(len(rows)):
        out[0, i] = constant * scale[i]
    for j in range(len(centre)):
        a, mid = uint64(j * stride), centre[j]
        for i in range(uint64(len(rows))):
            out[j + 1, i] = (x[a + uint64(rows[i])] - mid) * scale[i]
