"""Independent Gaussian priors on the coefficients, each a sum of components of unknown size.

With precision pⱼ, the log marginal likelihood's derivative by log pⱼ is (edfⱼ − pⱼ·θⱼ²)/2, where
edfⱼ = 1 − pⱼ·Var(θⱼ). Fellner and Schall's update multiplies a component by the ratio of those two
parts, summed over its coefficients (Wood and Fasiolo, Biometrics 73, 2017).
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ogive.types import Array

_TINY = 1e-300
_WIDER_BELOW = 2.0
_LARGEST_RATIO = 30.0  # of one update, since the posterior that it rests on holds only nearby
_RESOLVED_EDF = 1e-9  # a component with less is as good as absent, and rounding would take over


class Prior(ABC):
    @property
    @abstractmethod
    def precision(self) -> Array:
        """Of each coefficient, with the intercept first. It is 0 for one that is free."""

    @abstractmethod
    def updated(self, squares: Array, edf: Array) -> Self:
        """One step up the marginal likelihood, from θ² and the edf, each summed over outputs."""


@dataclass(frozen=True, eq=False)
class Penalties(Prior):
    """Precisions add up, as the overlapping penalties of a tensor product do."""

    shapes: Any  # (components, width), dense or sparse
    strengths: Array
    known: Array | float = 0.0  # a precision that is not learned

    @cached_property
    def precision(self) -> Array:
        return self.strengths @ self.shapes + self.known

    def updated(self, squares: Array, edf: Array) -> Self:
        freedom = self.strengths * (self.shapes @ (edf / np.maximum(self.precision, _TINY)))
        size = self.strengths * (self.shapes @ squares)
        ratio = np.clip(freedom / np.maximum(size, _TINY), 1 / _LARGEST_RATIO, _LARGEST_RATIO)
        ratio[freedom < _RESOLVED_EDF] = np.minimum(ratio[freedom < _RESOLVED_EDF], 1.0)
        return replace(self, strengths=self.strengths * ratio)


@dataclass(frozen=True, eq=False)
class Variances(Prior):
    """Variances add up, as those of a smooth and a rough effect of the same column do.

    Each log variance has a normal prior of its own, which matters where the rows say little.
    It is wider below its median, so that a useless effect can fade.
    """

    shapes: Any  # (components, width), dense or sparse
    sizes: Array
    typical: Array  # the median of each size's prior
    spread: Array  # and the standard deviation of its logarithm

    @cached_property
    def precision(self) -> Array:
        variance = self.sizes @ self.shapes
        return np.divide(1.0, variance, np.zeros(len(variance)), where=variance > 0)

    def freedom(self, edf: Array) -> Array:
        """Each component's share of the effective degrees of freedom."""
        return self.sizes * (self.shapes @ (edf * self.precision))

    def updated(self, squares: Array, edf: Array) -> Self:
        size = self.sizes * (self.shapes @ (squares * self.precision**2))
        # Twice the prior's derivative is weight·pull. Adding `weight` to both sides damps the step.
        pull = np.log(self.typical / self.sizes)
        weight = 2 / np.square(self.spread * np.where(pull > 0, _WIDER_BELOW, 1.0))
        up = size + weight * (1 + np.maximum(pull, 0))
        down = self.freedom(edf) + weight * (1 + np.maximum(-pull, 0))
        ratio = np.clip(up / down, 1 / _LARGEST_RATIO, _LARGEST_RATIO)
        return replace(self, sizes=self.sizes * ratio)
