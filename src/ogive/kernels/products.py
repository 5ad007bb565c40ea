"""Products of a dense design with several outputs' coefficients or derivatives.

With so few outputs, BLAS spends most of its time copying X. These loops centre four lines into a
small buffer, and use each for two outputs at once. A line is a row of the design if X is row-major,
and otherwise a column, so the two kernels swap jobs with the layout.

`design` is (X as a flat array, the step between its lines, its rows, whether it is row-major, the
centre, the constant). `vectors` and `sums` have an even number of outputs, and may be longer than
a line. With `square`, the design's values are squared.
"""

from typing import Any

import numpy as np
from numpy import uint64

from ogive.kernels.compiler import helper, kernel, prefetch
from ogive.types import Array


@helper
def _centre_four(design: Any, first: int, count: int, square: bool, four: Array) -> None:
    """A group at the end repeats the last line."""
    x, stride, n, row_major, centre, constant = design
    for r in range(len(four)):  # not `range(4)`, which the compiler would take long to unroll
        line = min(first + r, count - 1)
        if row_major:
            start, four[r, 0] = uint64(line * stride), constant
            for j in range(uint64(len(centre))):
                four[r, j + uint64(1)] = x[start + j] - centre[j]
        elif line:
            start, mid = uint64((line - 1) * stride), centre[line - 1]
            for i in range(uint64(n)):
                four[r, i] = x[start + i] - mid
        else:
            for i in range(uint64(n)):
                four[r, i] = constant
        for j in range(uint64(four.shape[1] if square else 0)):
            four[r, j] *= four[r, j]


@helper
def _fetch_share(design: Any, first: int, length: int, part: int, parts: int) -> None:
    """Each pair of outputs fetches a share of the lines to come, so that memory is never idle."""
    x, stride = design[0], design[1]
    ahead, share = first + 4 + 512 // length - (not design[3]), length // parts + 1
    for r in range(4):
        start = (ahead + r) * stride + part * share
        for at in range(start, start + share, 64 // x.itemsize):
            prefetch(x, at)


@helper
def _four_of(values: Array, k: int, i: int) -> tuple[float, float, float, float]:
    """values[k, i : i + 4], with zeros past either end."""
    left = values.shape[1] - i if k < len(values) else 0
    return (
        values[k, i] if left > 0 else 0.0,
        values[k, i + 1] if left > 1 else 0.0,
        values[k, i + 2] if left > 2 else 0.0,
        values[k, i + 3] if left > 3 else 0.0,
    )


@kernel
def dot_lines(design: Any, square: bool, vectors: Array, out: Array) -> None:
    """out[k, l] = vectors[k]·line l."""
    (outputs, count), four = out.shape, np.zeros((4, vectors.shape[1]))
    for i in range(0, count, 4):
        _centre_four(design, i, count, square, four)
        second, third, fourth = min(i + 1, count - 1), min(i + 2, count - 1), min(i + 3, count - 1)
        for k in range(0, outputs, 2):
            _fetch_share(design, i, four.shape[1], k // 2, len(vectors) // 2)
            sa = sb = sc = sd = ta = tb = tc = td = 0.0
            for j in range(uint64(four.shape[1])):
                s, t = vectors[uint64(k), j], vectors[uint64(k + 1), j]
                a, b, c, d = four[0, j], four[1, j], four[2, j], four[3, j]
                sa, sb, sc, sd = sa + s * a, sb + s * b, sc + s * c, sd + s * d
                ta, tb, tc, td = ta + t * a, tb + t * b, tc + t * c, td + t * d
            after = min(k + 1, outputs - 1)
            out[after, i], out[after, second] = ta, tb
            out[after, third], out[after, fourth] = tc, td
            out[k, i], out[k, second], out[k, third], out[k, fourth] = sa, sb, sc, sd


@kernel
def sum_lines(design: Any, square: bool, factors: Array, sums: Array) -> None:
    """sums[k] += Σₗ factors[k, l]·line l."""
    (outputs, count), four = factors.shape, np.zeros((4, sums.shape[1]))
    for i in range(0, count, 4):
        _centre_four(design, i, count, square, four)
        for k in range(0, outputs, 2):
            sa, sb, sc, sd = _four_of(factors, k, i)
            ta, tb, tc, td = _four_of(factors, k + 1, i)
            for j in range(uint64(four.shape[1])):
                a, b, c, d = four[0, j], four[1, j], four[2, j], four[3, j]
                sums[uint64(k), j] += sa * a + sb * b + sc * c + sd * d
                sums[uint64(k + 1), j] += ta * a + tb * b + tc * c + td * d
