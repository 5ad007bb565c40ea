"""Change and use a Cholesky factor R, held in the upper corner of a larger row-major matrix."""

import numpy as np
from numpy import uint64

from ogive.kernels.compiler import kernel
from ogive.types import Array


@kernel
def add_outer(upper: Array, first: int, vector: Array, sign: float) -> bool:
    """RᵀR += sign·v·vᵀ, where v is zero before `first`. False if that loses too many digits."""
    for k in range(first, len(vector)):
        if vector[k]:
            pivot = upper[k, k]
            square = pivot**2 + sign * vector[k] ** 2
            if not square > 1e-4 * pivot**2:
                return False
            upper[k, k] = np.sqrt(square)
            cosine, sine = pivot / upper[k, k], vector[k] / upper[k, k]
            for j in range(uint64(k + 1), uint64(len(vector))):
                old = upper[k, j]
                upper[k, j] = cosine * old + sign * sine * vector[j]
                vector[j] = cosine * vector[j] - sine * old
    return True


@kernel
def forward_solve(upper: Array, vector: Array) -> None:
    """v ← R⁻ᵀ·v."""
    for k in range(len(vector)):
        value = vector[k] = vector[k] / upper[k, k]
        for j in range(uint64(k + 1), uint64(len(vector))):
            vector[j] -= value * upper[k, j]


@kernel
def backward_solve(upper: Array, vector: Array) -> None:
    """v ← R⁻¹·v."""
    for k in range(len(vector) - 1, -1, -1):
        known = 0.0
        for j in range(uint64(k + 1), uint64(len(vector))):
            known += upper[k, j] * vector[j]
        vector[k] = (vector[k] - known) / upper[k, k]
