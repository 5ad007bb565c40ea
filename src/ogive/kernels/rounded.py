"""Loops over a copy of a dense matrix that has one byte for each value."""

import numpy as np
from numpy import float32, uint64

from ogive.kernels.compiler import helper, kernel
from ogive.types import Array


@kernel
def round_rows(
    x: Array, centre: Array, per_step: Array, weight: Array, out: Array, errors: Array
) -> None:
    """out = (x − centre)·per_step, rounded. `errors` gathers Σ weight·error²."""
    for i in range(uint64(len(x))):
        w = weight[i]
        for j in range(uint64(len(centre) if w else 0)):
            steps = (x[i, j] - centre[j]) * per_step[j]
            nearest = np.rint(steps)
            out[i, j] = np.int32(nearest)
            errors[j] += w * (steps - nearest) ** 2


@helper
def _group(i: int, n: int) -> tuple[int, int, int, int]:
    return i, min(i + 1, n - 1), min(i + 2, n - 1), min(i + 3, n - 1)


@kernel
def rounded_pass(x: Array, constant: float, coef: Array, h: Array, z: Array, sums: Array) -> None:
    """z = h·(constant + x·coef), and then sums += z·x, in single precision.

    Either half is skipped if its `coef` or `sums` is empty.
    """
    n, p = x.shape
    for i in range(0, n, 4):
        a, b, c, d = _group(i, n)
        xa, xb, xc, xd = x[a], x[b], x[c], x[d]
        if len(coef):
            za = zb = zc = zd = float32(0)
            for j in range(uint64(p)):
                s = coef[j]
                za, zb = za + float32(xa[j]) * s, zb + float32(xb[j]) * s
                zc, zd = zc + float32(xc[j]) * s, zd + float32(xd[j]) * s
            z[a], z[b] = h[a] * (constant + za), h[b] * (constant + zb)
            z[c], z[d] = h[c] * (constant + zc), h[d] * (constant + zd)
        za, zb = float32(z[a]), float32(z[b] * (b > a))
        zc, zd = float32(z[c] * (c > b)), float32(z[d] * (d > c))
        for j in range(uint64(len(sums))):
            sums[j] += (float32(xa[j]) * za + float32(xb[j]) * zb) + (
                float32(xc[j]) * zc + float32(xd[j]) * zd
            )
