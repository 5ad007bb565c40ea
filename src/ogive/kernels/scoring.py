"""The loss of a run of margins, compiled from `kernels.formulas`."""

import math
from typing import Any

import numpy as np
from numba.extending import overload, register_jitable

from ogive.kernels import formulas
from ogive.kernels.compiler import OPTIONS, float_from_bits, helper
from ogive.kernels.formulas import BINOMIAL, MARGINS, binomial, logit_movement, squared
from ogive.types import Array

for _formula in (binomial, squared, logit_movement):
    register_jitable(forceinline=True, **OPTIONS)(_formula)

# A call to the C library's exp or log1p would stop the loop from vectorising. These series agree
# with them to about 1e-15.
_EXP_SERIES = np.array([1 / math.factorial(k) for k in range(12, -1, -1)])
_ATANH_SERIES = np.array([2 / k for k in range(31, 0, -2)])
_INLINED = {"forceinline": True, **OPTIONS}


@overload(formulas.exp_negative, jit_options=_INLINED, strict=False)
def _exp_negative(a: Any) -> Any:
    def series(a: Any) -> Any:
        # exp(-a) = 2⁻ᵏ·exp(r) with |r| ≤ ln(2)/2. The cap keeps later products from being denormal.
        a = a if a < 500.0 else 500.0
        k = np.int32(a * (1 / math.log(2)) + 0.5)
        r = k * math.log(2) - a
        total = 0.0
        for i in range(13):
            total = total * r + _EXP_SERIES[i]
        return total * float_from_bits((1023 - np.int64(k)) << 52)

    return series


@overload(formulas.log1p_unit, jit_options=_INLINED, strict=False)
def _log1p_unit(e: Any) -> Any:
    def series(e: Any) -> Any:
        s = e / (2.0 + e)  # log(1 + e) = 2·atanh(s)
        total = 0.0
        for i in range(16):
            total = total * (s * s) + _ATANH_SERIES[i]
        return total * s

    return series


@helper
def score(
    formula: int,
    work: Array,
    m: int,
    y: Array,
    weight: Array,
    offset: Array,
    start: int,
    out: Array,
    totals: Array,
) -> None:
    """Score the m rows from `start`, whose margins are work[0] and their changes work[1].

    The margins become weighted slopes, padded with zeros, and their sum is added to out[0].
    `totals` gathers the sum of losses, the largest movement and the largest swing.
    An empty `y`, `weight` or `offset` stands for zeros, ones and zeros.
    """
    z, change, swings = work[0], work[1], work[2]
    first, loss_sum, slope_sum = np.uint64(start), 0.0, 0.0
    if formula == MARGINS:
        for i in range(np.uint64(m)):
            out[first + i] = z[i]
        return
    for i in range(m, len(z)):
        z[i] = 0.0
    for i in range(np.uint64(m)):
        w = weight[first + i] if len(weight) else 1.0
        target = np.float64(y[first + i]) if len(y) else 0.0
        margin = z[i] + (offset[first + i] if len(offset) else 0.0)
        if formula == BINOMIAL:
            loss, slope = binomial(margin, target)
            moved, swing = logit_movement(margin, change[i])
        else:
            loss, slope = squared(margin, target)
            moved, swing = abs(change[i]), 0.0
        counts = w > 0  # a row without weight may hold anything
        loss_sum += w * loss if counts else 0.0
        z[i] = w * slope if counts else 0.0
        slope_sum += z[i]
        change[i], swings[i] = (moved, swing) if counts else (0.0, 0.0)
    out[0] += slope_sum
    totals[0] += loss_sum
    totals[1], totals[2] = max(totals[1], _largest(change, m)), max(totals[2], _largest(swings, m))


@helper
def _largest(values: Array, m: int) -> float:
    """Non-negative floats sort as their bits do, and only an integer maximum vectorises."""
    bits, largest = values.view(np.int64), 0
    for i in range(np.uint64(m)):
        largest = max(largest, bits[i])
    return float_from_bits(largest)
