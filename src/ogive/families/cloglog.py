"""The complementary log-log link, F(z) = 1 − exp(−eᶻ): proportional hazards in discrete time."""

from typing import Any

import numpy as np

from ogive.expressions import ONE, Expression, Z, constant, polynomial
from ogive.families.binomial import Binomial, Derivatives
from ogive.types import Array

_LIMIT = 300.0  # of |z|, so that the square of eᶻ neither overflows nor vanishes


class Cloglog(Binomial):
    link, scale, ratio = "cloglog", "log hazard", "hazard ratio"

    def success(self, z: Array) -> Derivatives:
        hazard = np.exp(np.clip(z, -_LIMIT, _LIMIT))
        p, q = -np.expm1(-hazard), np.exp(-hazard)
        rate = hazard * q / p  # f / F
        loss = -np.where(hazard < 1, np.log(p), np.log1p(-np.minimum(q, 0.5)))
        # hazard / p − 1 cancels for a small hazard, where its series is used.
        excess = np.where(hazard < 1e-4, hazard / 2 + hazard**2 / 12, hazard / p - 1)
        return loss - np.minimum(z + _LIMIT, 0.0), -rate, rate * excess

    def failure(self, z: Array) -> Derivatives:
        hazard = np.exp(np.minimum(z, _LIMIT))
        return hazard * (1 + np.maximum(z - _LIMIT, 0.0)), hazard, hazard  # then on its tangent

    def quantile(self, p: Any) -> Any:
        return np.log(-np.log1p(-p))

    def inverse_link(self) -> tuple[Expression, Expression]:
        hazard = ("exp", Z)
        failure = ("exp", ("multiply", constant(-1), hazard))
        # Expressions have no expm1, so its series is used where 1 − exp(−hazard) cancels.
        series = polynomial(hazard, [1 / 120, -1 / 24, 1 / 6, -1 / 2, 1, 0])
        return failure, ("choose", ("less", Z, constant(-6)), series, ("subtract", ONE, failure))
