"""The probit link: F is the standard normal distribution Φ."""

from typing import Any

import numpy as np

from ogive.families.binomial import Binomial, Derivatives
from ogive.types import Array


class Probit(Binomial):
    link, scale = "probit", "probit"

    def success(self, z: Array) -> Derivatives:
        from scipy.special import erfcx, log_ndtr

        mills = np.sqrt(2 / np.pi) / erfcx(-z / np.sqrt(2))  # φ(z) / Φ(z)
        return -log_ndtr(z), -mills, np.clip(mills * (mills + z), 0.0, 1.0)

    def failure(self, z: Array) -> Derivatives:
        loss, first, second = self.success(-z)
        return loss, -first, second

    def quantile(self, p: Any) -> Any:
        from scipy.special import ndtri

        return ndtri(p)
