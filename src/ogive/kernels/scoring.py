"""The loss of a run of linear predictors z, compiled from `kernels.formulas`."""

import math
from typing import Any

import numpy as np
from numba import float32
from numba.extending import overload, register_jitable

from ogive.kernels import formulas
from ogive.kernels.compiler import OPTIONS, bits_from_float, float_from_bits, helper
from ogive.kernels.formulas import BINOMIAL, PREDICTOR, SQUARED, binomial, logit_movement, squared
from ogive.types import Array

for _formula in (binomial, formulas.softmax_loss, squared, logit_movement):
    register_jitable(forceinline=True, **OPTIONS)(_formula)

# A call to the C library's exp or log1p would stop the loop from vectorising. These series agree
# with them to about 1e-15.
_EXP_SERIES = np.array([1 / math.factorial(k) for k in range(13, -1, -1)])
_SINGLE_EXP_SERIES = _EXP_SERIES[-8:].astype(np.float32)
_ATANH_SERIES = np.array([2 / k for k in range(31, 0, -2)])
_INLINED = {"forceinline": True, **OPTIONS}


@helper
def _polynomial(series: Array, length: int, x: float) -> float:
    """Horner's rule on the odd and the even powers apart, so that neither waits for the other."""
    odd, even = series[0], series[1]
    for i in range(2, length, 2):
        odd, even = odd * (x * x) + series[i], even * (x * x) + series[i + 1]
    return odd * x + even


@overload(formulas.exp_negative, jit_options=_INLINED, strict=False)
def _exp_negative(a: Any) -> Any:
    def series(a: Any) -> Any:
        # exp(-a) = 2⁻ᵏ·exp(r) with |r| ≤ ln(2)/2. The cap keeps later products from being denormal.
        a = a if a < 500.0 else 500.0
        k = np.int32(a * (1 / math.log(2)) + 0.5)
        r = k * math.log(2) - a
        return _polynomial(_EXP_SERIES, 14, r) * float_from_bits((1023 - np.int64(k)) << 52)

    def in_single(a: Any) -> Any:
        a = a if a < formulas.SINGLE_CAP else formulas.SINGLE_CAP
        k = np.int32(a * np.float32(1 / math.log(2)) + np.float32(0.5))
        r = np.float32(k) * np.float32(math.log(2)) - a
        power = np.int32((127 - k) << 23).view(np.float32)
        return _polynomial(_SINGLE_EXP_SERIES, 8, r) * power

    return in_single if a == float32 else series


@overload(formulas.log1p_unit, jit_options=_INLINED, strict=False)
def _log1p_unit(e: Any) -> Any:
    def series(e: Any) -> Any:
        s = e / (2.0 + e)  # log(1 + e) = 2·atanh(s)
        return _polynomial(_ATANH_SERIES, 16, s * s) * s

    return series


@overload(formulas.log1p_positive, jit_options=_INLINED, strict=False)
def _log1p_positive(x: Any) -> Any:
    def reduced(x: Any) -> Any:
        power = np.int32(bits_from_float(1.0 + x) >> 52) - np.int32(1023)  # 1 + x = 2ᵖ·(1 + e)
        e = (1.0 + x) * float_from_bits((1023 - np.int64(power)) << 52) - 1.0
        return np.int32(power) * math.log(2) + formulas.log1p_unit(e if power else x)

    return reduced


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
    """Score the m rows from `start`, whose linear predictors are work[0] and their changes work[1].

    They become weighted derivatives, padded with zeros, and their sum is added to out[0].
    `totals` gathers the sum of losses, the largest movement and the largest change.
    An empty `weight` or `offset` stands for ones and zeros.
    """
    z, change, curved, losses = work[0], work[1], work[2], work[3]
    first, rows, loss_sum, first_sum = np.uint64(start), np.uint64(m), 0.0, 0.0
    if formula == PREDICTOR:
        for i in range(rows):
            out[first + i] = z[i]
        return
    for i in range(m, len(z)):
        z[i] = 0.0
    # One loop with these tests inside it would work out every branch for every row.
    for i in range(rows if len(offset) else np.uint64(0)):
        z[i] += offset[first + i]
    if formula == BINOMIAL:
        for i in range(rows):
            change[i], curved[i] = logit_movement(z[i], change[i])
        for i in range(rows):
            losses[i], z[i] = binomial(z[i], np.float64(y[first + i]))
    elif formula == SQUARED:
        for i in range(rows):
            losses[i], z[i] = squared(z[i], np.float64(y[first + i]))
            change[i] = abs(change[i])
    for i in range(rows if len(weight) else np.uint64(0)):
        w = weight[first + i]  # a row without weight may hold anything
        losses[i], z[i] = (w * losses[i], w * z[i]) if w > 0 else (0.0, 0.0)
        change[i], curved[i] = (change[i], curved[i]) if w > 0 else (0.0, 0.0)
    for i in range(rows):
        loss_sum, first_sum = loss_sum + losses[i], first_sum + z[i]
    out[0] += first_sum
    totals[0] += loss_sum
    totals[1], totals[2] = max(totals[1], largest(change, m)), max(totals[2], largest(curved, m))


@helper
def largest(values: Array, m: int) -> float:
    """Non-negative floats sort as their bits do, and only an integer maximum vectorises."""
    bits = 0
    for i in range(np.uint64(m)):
        bits = max(bits, bits_from_float(values[i]))
    return float_from_bits(bits)
