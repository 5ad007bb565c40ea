"""The normal distribution's tail as a polynomial, for kernels and exports. It needs no Numba.

With t = a / (a + |z|), the tail is t·exp(−z²/2)·g(t) for a g that is smooth on all of [0, 1]. So
one Chebyshev interpolant of g serves every z, with a relative error under 1e-13.
"""

from typing import Any

import numpy as np

from ogive.types import Array

SCALE, DEGREE = 5.0, 20  # a, and the degree of g


def powers() -> Array:
    """The coefficients of g in 2t − 1, from the highest power down."""
    from numpy.polynomial.chebyshev import cheb2poly, chebinterpolate
    from scipy.special import erfcx

    def g(u: Any) -> Any:
        return erfcx(SCALE * (1 - u) / (1 + u) / np.sqrt(2)) / (1 + u)

    return cheb2poly(chebinterpolate(g, DEGREE))[::-1]
