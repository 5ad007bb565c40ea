"""The penalty, with a strength for each column."""

from dataclasses import dataclass

import numpy as np

from ogive.types import Array


@dataclass(frozen=True)
class Penalty:
    """Σⱼ l2ⱼ·θⱼ²/2, summed over outputs. The intercept comes first.

    A model without an intercept has a constant of 0 and a penalty that holds its θ₀ at 0.
    """

    l2: Array

    @classmethod
    def ridge(cls, strength: float | Array, width: int, constant: float) -> "Penalty":
        l2 = np.empty(width)
        l2[0], l2[1:] = 1.0 - constant, strength
        return cls(l2)

    @property
    def free(self) -> Array:
        """Which coefficients nothing holds back."""
        return self.l2 == 0

    @property
    def leaves_columns_free(self) -> bool:
        return not self.l2[1:].all()
