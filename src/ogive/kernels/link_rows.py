"""The probit's and the cloglog's loss and derivatives for each row, in loops that vectorise.

`out` has a row for the loss, its slope, its curvature, the expected curvature W, W′ and the
log-odds. `families` has the same for whole arrays, from SciPy's special functions.
"""

import math

import numpy as np

from ogive.kernels import formulas, normal_tail
from ogive.kernels.compiler import helper, kernel
from ogive.kernels.scoring import _polynomial
from ogive.types import Array

_TAIL = np.r_[0.0, normal_tail.powers()]  # `_polynomial` takes an even count
_SCALE, _TAIL_TERMS, _PEAK = normal_tail.SCALE, len(_TAIL), 1 / math.sqrt(2 * math.pi)
_FAR = 50.0  # beyond which the probit's curvature cancels, and its asymptotic series is better
_LIMIT = 300.0  # of the cloglog's |z|, so that the square of eᶻ neither overflows nor vanishes
_SURE, _SMALL = 500.0, 0.35  # hazards h: at which e⁻ʰ is nothing, and below which 1 − e⁻ʰ cancels
_HAZARD_TERMS = 12
_HAZARD = np.array([(-1) ** k / math.factorial(k + 2) for k in range(_HAZARD_TERMS)][::-1])
_STRIP = 256  # rows. Within one array of known strides, the compiler can see that nothing overlaps.

type _Side = tuple[float, float, float]  # a loss, and its first and second derivatives by z


@helper
def _probit(z: float) -> tuple[_Side, _Side]:
    """For a success and for a failure."""
    a = abs(z)
    t, bell = _SCALE / (_SCALE + a), formulas.exp_negative(0.5 * a * a)
    scaled = t * _polynomial(_TAIL, _TAIL_TERMS, 2.0 * t - 1.0)  # the tail, over the bell
    inverse, likely = 1.0 / scaled, 1.0 / (1.0 - scaled * bell)
    mills, rate, far = _PEAK * inverse, _PEAK * bell * likely, 1.0 / (a * a)
    bend = mills * (mills - a) if a < _FAR else 1.0 - far * (1.0 - far * (6.0 - 50.0 * far))
    rare = 0.5 * a * a + formulas.log1p_positive(inverse - 1.0), mills, bend
    common = formulas.log1p_unit(scaled * bell * likely), rate, rate * (rate + a)
    success, failure = (rare, common) if z < 0 else (common, rare)
    return (success[0], -success[1], success[2]), failure


@helper
def _cloglog(z: float) -> tuple[_Side, _Side]:
    e = formulas.exp_negative(abs(z) if abs(z) < _LIMIT else _LIMIT)
    hazard = e if z < 0 else 1.0 / e
    h = hazard if hazard < _SURE else _SURE
    q, lack = formulas.exp_negative(h), h * _polynomial(_HAZARD, _HAZARD_TERMS, h)  # 1 − p/h
    over_p = 1.0 / (h - h * lack if h < _SMALL else 1.0 - q)
    rate, excess = h * q * over_p, h * lack * over_p if h < _SMALL else h * over_p - 1.0
    # Beyond the limits each loss goes on along its tangent. A NaN reaches both.
    below, above = 0.0 if z > -_LIMIT else -z - _LIMIT, 0.0 if z < _LIMIT else z - _LIMIT
    success = formulas.log1p_positive(q * over_p) + below, -rate, rate * excess
    return success, (hazard * (1.0 + above), hazard, hazard)


@helper
def _keep(success: _Side, failure: _Side, i: int, work: Array) -> None:
    y = work[_STRIP + i]
    work[2 * _STRIP + i] = y * success[0] + (1.0 - y) * failure[0]
    work[3 * _STRIP + i] = y * success[1] + (1.0 - y) * failure[1]
    work[4 * _STRIP + i] = y * success[2] + (1.0 - y) * failure[2]
    work[5 * _STRIP + i] = -success[1] * failure[1]
    work[6 * _STRIP + i] = -success[2] * failure[1] - success[1] * failure[2]
    work[7 * _STRIP + i] = failure[0] - success[0]


@kernel
def link_derivatives(is_probit: bool, z: Array, y: Array, out: Array) -> None:
    work = np.zeros(8 * _STRIP)  # z, y, and then the rows of `out`
    for start in range(0, len(z), _STRIP):
        first, rows = np.uint64(start), np.uint64(min(_STRIP, len(z) - start))
        for i in range(rows):
            work[i], work[np.uint64(_STRIP) + i] = z[first + i], y[first + i]
        if is_probit:
            for j in range(_STRIP):
                success, failure = _probit(work[j])
                _keep(success, failure, j, work)
        else:
            for j in range(_STRIP):
                success, failure = _cloglog(work[j])
                _keep(success, failure, j, work)
        for k in range(len(out)):
            row, own = out[k], np.uint64((k + 2) * _STRIP)
            for i in range(rows):
                row[first + i] = work[own + i]
