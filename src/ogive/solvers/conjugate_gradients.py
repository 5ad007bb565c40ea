"""Preconditioned conjugate gradients for H·step = −gradient (Hestenes and Stiefel, 1952)."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.linalg import blas

from ogive.types import Array

Operator = Callable[[Array], Array]


def conjugate_gradients(
    product: Operator, precondition: Operator, gradient: Array, limit: int
) -> Iterator[tuple[Array, Array, float, float]]:
    """Yield the step, its residual, the share of the residual that is left, and δ² = −g·step.

    The first is the step of zero, and the caller decides when to stop. The arrays change in place,
    and each operator may reuse the array that it returned last.
    """
    step, residual = np.zeros(gradient.shape, gradient.dtype), np.negative(gradient, order="C")
    search = np.array(precondition(residual), order="C")
    add = blas.saxpy if gradient.dtype == np.float32 else blas.daxpy
    size = first_size = float(np.vdot(residual, search))
    yield step, residual, float(size != 0), (decrement := 0.0)
    for _ in range(limit):
        curved = product(search)
        if not (curvature := float(np.vdot(search, curved))) > 0 or not size:
            return
        add(search.ravel(), step.ravel(), a=size / curvature)
        add(curved.ravel(), residual.ravel(), a=-size / curvature)
        decrement += size * (size / curvature)
        scaled = precondition(residual)
        previous, size = size, float(np.vdot(residual, scaled))
        yield step, residual, abs(size / first_size) ** 0.5, decrement
        search *= size / previous
        search += scaled
