"""The probit link: F is the standard normal distribution Φ."""

from typing import Any

import numpy as np

from ogive.expressions import ONE, ZERO, Expression, Z, constant, polynomial, product
from ogive.families.binomial import Binomial, Derivatives
from ogive.types import Array

_FAR = -200.0  # where the series and the direct form both have an error near 1e-12
_SCALE, _DEGREE = 5.0, 20  # of the tail's approximation, whose relative error is then under 1e-13


class Probit(Binomial):
    link, scale = "probit", "probit"

    def success(self, z: Array) -> Derivatives:
        from scipy.special import erfcx, log_ndtr

        mills = np.sqrt(2 / np.pi) / erfcx(-z / np.sqrt(2))  # φ(z) / Φ(z)
        # mills + z cancels far below zero, where the curvature's asymptotic series is used.
        far = np.square(1 / np.minimum(z, _FAR))
        curvature = np.where(z < _FAR, 1 - far * (1 - 6 * far), mills * (mills + z))
        return -log_ndtr(z), -mills, curvature

    def failure(self, z: Array) -> Derivatives:
        loss, first, second = self.success(-z)
        return loss, -first, second

    def quantile(self, p: Any) -> Any:
        from scipy.special import ndtri

        return ndtri(p)

    def inverse_link(self) -> tuple[Expression, Expression]:
        """Not every engine has erf, and none has a form that is accurate in the tails.

        With t = a / (a + |z|), the tail is t·exp(−z²/2)·g(t) for a g that is smooth on all of
        [0, 1]. So one Chebyshev interpolant of g serves every z.
        """
        from numpy.polynomial.chebyshev import cheb2poly, chebinterpolate
        from scipy.special import erfcx

        def g(u: Any) -> Any:  # of u = 2t − 1
            return erfcx(_SCALE * (1 - u) / (1 + u) / np.sqrt(2)) / (1 + u)

        powers = cheb2poly(chebinterpolate(g, _DEGREE))
        t = ("divide", constant(_SCALE), ("add", constant(_SCALE), ("abs", Z)))
        bell = ("exp", product([constant(-0.5), Z, Z]))
        tail = product([t, polynomial(polynomial(t, [2, -1]), powers[::-1].tolist()), bell])
        is_below, rest = ("less", Z, ZERO), ("subtract", ONE, tail)
        return ("choose", is_below, rest, tail), ("choose", is_below, tail, rest)
