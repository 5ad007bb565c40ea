"""Loss, gradient and movement (see `kernels.scoring`) from one read of a dense matrix.

The matrix arrives flat, with the distance between its rows (or columns), so that any range of rows
shares one compiled version. `theta` and `step` have the intercept first. `out` takes the gradient,
or with the formula PREDICTOR the linear predictor. `carried` may hold other columns' part of z and
of their changes. Its first row is then overwritten with the weighted derivatives.
Unsigned indices spare Numba's test for negative ones, which would stop vectorisation.
"""

from typing import Any

import numpy as np
from numpy import uint64

from ogive.kernels.compiler import helper, kernel, prefetch
from ogive.kernels.formulas import PREDICTOR
from ogive.kernels.scoring import score
from ogive.types import Array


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
    p, one = len(centre), uint64(1)
    tile = 8 * max(1, min(32, 512 // max(p, 1)))  # rows that stay in the nearest caches
    work, totals = np.zeros((4, tile)), np.zeros(3)
    z, change = work[0], work[1]
    for start in range(0, n, tile):
        m = min(tile, n - start)
        if len(weight) and not len(carried) and _is_held_out(weight, start, m):
            continue
        for i in range(0, m, 4):
            # Each of the two loops fetches half of the next tile, so memory is never idle.
            _fetch(x, (start + tile + i // 2) * stride, 2 * p)
            a, b, c, d = _group(start + i, n - 1, stride)
            za = zb = zc = zd = theta[0]
            sa = sb = sc = sd = step[0]
            for j in range(uint64(p)):
                mid, t, s = centre[j], theta[j + one], step[j + one]
                xa, xb, xc, xd = x[a + j] - mid, x[b + j] - mid, x[c + j] - mid, x[d + j] - mid
                za, zb, zc, zd = za + xa * t, zb + xb * t, zc + xc * t, zd + xd * t
                sa, sb, sc, sd = sa + xa * s, sb + xb * s, sc + xc * s, sd + xd * s
            z[i], z[i + 1], z[i + 2], z[i + 3] = za, zb, zc, zd
            change[i], change[i + 1], change[i + 2], change[i + 3] = sa, sb, sc, sd

        _take_in(carried, start, m, work)
        score(formula, work, m, y, weight, offset, start, out, totals)
        _hand_back(carried, start, m, work)

        for i in range(0, 0 if formula == PREDICTOR else m, 4):
            _fetch(x, (start + tile + (tile + i) // 2) * stride, 2 * p)
            a, b, c, d = _group(start + i, n - 1, stride)
            za, zb, zc, zd = z[i], z[i + 1], z[i + 2], z[i + 3]
            for j in range(uint64(p)):
                mid = centre[j]
                xa, xb, xc, xd = x[a + j] - mid, x[b + j] - mid, x[c + j] - mid, x[d + j] - mid
                out[j + one] += xa * za + xb * zb + xc * zc + xd * zd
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
    padded = np.zeros((4, p + 4))  # columns go four at a time
    mid, t, s, gradient = padded[0], padded[1], padded[2], padded[3]
    for j in range(p):
        mid[j], t[j], s[j] = centre[j], theta[j + 1], step[j + 1]
    work, totals = np.zeros((4, tile)), np.zeros(3)
    z, change = work[0], work[1]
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

        _take_in(carried, start, m, work)
        score(formula, work, m, y, weight, offset, start, out, totals)
        _hand_back(carried, start, m, work)

        for j in range(0, 0 if formula == PREDICTOR else p, 4):
            a, b, c, d = _group(j, p - 1, stride)
            ma, mb, mc, md = mid[j], mid[j + 1], mid[j + 2], mid[j + 3]
            ga, gb, gc, gd = gradient[j], gradient[j + 1], gradient[j + 2], gradient[j + 3]
            for i in range(uint64(m)):
                ga, gb = ga + (rest[a + i] - ma) * z[i], gb + (rest[b + i] - mb) * z[i]
                gc, gd = gc + (rest[c + i] - mc) * z[i], gd + (rest[d + i] - md) * z[i]
            gradient[j], gradient[j + 1], gradient[j + 2], gradient[j + 3] = ga, gb, gc, gd
    for j in range(0 if formula == PREDICTOR else p):
        out[j + 1] = gradient[j]
    return totals[0], totals[1], totals[2]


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
