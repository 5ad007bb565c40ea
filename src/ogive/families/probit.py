"""The probit link: F is the standard normal distribution Φ."""

from typing import Any

import numpy as np

from ogive.expressions import ONE, ZERO, Expression, Z, constant, polynomial, product
from ogive.families.binomial import Binomial, Derivatives
from ogive.kernels import normal_tail
from ogive.types import Array

_FAR = -200.0  # where the series and the direct form both have an error near 1e-12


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
        """Not every engine has erf, and none has a form that is accurate in the tails."""
        scale, powers = constant(normal_tail.SCALE), normal_tail.powers()
        t = ("divide", scale, ("add", scale, ("abs", Z)))
        bell = ("exp", product([constant(-0.5), Z, Z]))
        tail = product([t, polynomial(polynomial(t, [2, -1]), powers.tolist()), bell])
        is_below, rest = ("less", Z, ZERO), ("subtract", ONE, tail)
        return ("choose", is_below, rest, tail), ("choose", is_below, tail, rest)
