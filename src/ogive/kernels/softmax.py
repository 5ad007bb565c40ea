"""Softmax over linear predictors of the shape (classes, rows), a strip of rows at a time.

The arithmetic is that of `kernels.formulas`, which `families.multinomial` applies to whole arrays.
"""

import numpy as np
from numpy import uint64

from ogive.kernels.compiler import helper, kernel
from ogive.kernels.formulas import exp_negative, logit_movement, softmax_loss
from ogive.kernels.scoring import largest
from ogive.types import Array

_STRIP = 256


@helper
def _greatest(z: Array, first: int, m: int, top: Array) -> None:
    for i in range(m):
        top[i] = -np.inf
    for k in range(len(z)):
        for i in range(m):
            top[i] = z[k, first + i] if z[k, first + i] > top[i] else top[i]


@helper
def strip_gradient(
    z: Array, y: Array, first: int, m: int, work: Array, losses: Array, gradient: Array
) -> None:
    """For the m rows from `first`, in the precision of z and `work`."""
    top, lead, rest, share = work[0], work[1], work[2], work[3]
    _greatest(z, first, m, top)
    for i in range(m):
        lead[i], rest[i] = z[y[first + i], first + i] - top[i], 0.0
    for k in range(len(z)):
        for i in range(m):
            gradient[k, first + i] = exp_negative(top[i] - z[k, first + i])
    for i in range(m):
        gradient[y[first + i], first + i] = 0.0
    for k in range(len(z)):
        for i in range(m):
            rest[i] += gradient[k, first + i]
    for i in range(m):
        losses[first + i], share[i] = softmax_loss(np.float64(lead[i]), np.float64(rest[i]))
    for k in range(len(z)):
        for i in range(m):
            gradient[k, first + i] *= share[i]
    for i in range(m):
        # `exp_negative` hides NaN, and 0·lead brings it back.
        gradient[y[first + i], first + i] = 0 * lead[i] - rest[i] * share[i]


@kernel
def softmax_gradient(z: Array, y: Array, losses: Array, gradient: Array) -> None:
    work = np.empty((4, _STRIP))
    for start in range(0, len(y), _STRIP):
        first, m = uint64(start), uint64(min(_STRIP, len(y) - start))
        strip_gradient(z, y, first, m, work, losses, gradient)


@kernel
def softmax_shares(z: Array, curved: bool, out: Array) -> None:
    """The probabilities p, or if `curved` p·(1 − p), which keeps its digits when p is near 1."""
    work = np.empty((3, _STRIP))
    top, ties, rest = work[0], work[1], work[2]
    for start in range(0, z.shape[1], _STRIP):
        first, m = uint64(start), uint64(min(_STRIP, z.shape[1] - start))
        _greatest(z, first, m, top)
        for i in range(m):
            ties[i], rest[i] = -1.0, 0.0
        for k in range(len(z)):
            for i in range(m):
                e = out[k, first + i] = exp_negative(top[i] - z[k, first + i])
                ties[i], rest[i] = ties[i] + (e == 1), rest[i] + (e if e < 1 else 0.0)
        for i in range(m):
            rest[i] += ties[i]  # Σe, less the largest term
            top[i] = 1 / (1 + rest[i])
        for k in range(len(z)):
            for i in range(m):
                e = out[k, first + i]
                others = rest[i] if e == 1 else 1 - e + rest[i]
                out[k, first + i] = e * top[i] * (others * top[i] if curved else 1.0)


@helper
def strip_movement(z: Array, change: Array, first: int, m: int, work: Array, out: Array) -> None:
    """The largest movement and change of any z against its row's leader."""
    top, leader, moved, curved = work[0], work[1], work[2], work[3]
    _greatest(z, first, m, top)
    for i in range(m):
        leader[i] = moved[i] = curved[i] = 0.0
    for k in range(len(z)):
        for i in range(m):
            leader[i] = change[k, first + i] if z[k, first + i] == top[i] else leader[i]
    for k in range(len(z)):
        for i in range(m):
            a, b = logit_movement(z[k, first + i] - top[i], change[k, first + i] - leader[i])
            moved[i], curved[i] = max(moved[i], a), max(curved[i], b)
    out[0], out[1] = max(out[0], largest(moved, m)), max(out[1], largest(curved, m))


@kernel
def softmax_movement(z: Array, change: Array, out: Array) -> None:
    work = np.empty((4, _STRIP))
    for start in range(0, z.shape[1], _STRIP):
        strip_movement(z, change, uint64(start), uint64(min(_STRIP, z.shape[1] - start)), work, out)
