"""What solvers need of a family. A loss sees z of shape (outputs, rows) and y, and never X."""

from abc import ABC, abstractmethod

import numpy as np

from ogive.data.batch import Batch
from ogive.kernels import formulas
from ogive.types import Array


class Loss(ABC):
    outputs = 1
    formula: int | None = None  # its name in the fused kernels, if they know it

    @abstractmethod
    def evaluate(self, z: Array, y: Array | None) -> tuple[Array, Array]:
        """Each row's loss, and its derivatives by the linear predictor z."""

    def movement(self, z: Array, change: Array) -> tuple[Array, Array]:
        """How far z moved to get here: where that shapes predictions, and where curvature."""
        return np.abs(change), np.zeros(1)


class ModelLoss(Loss):
    """A family's negative log-likelihood, which also has curvature."""

    is_quadratic = False
    can_separate = False  # whether separated classes send free coefficients to infinity
    sums_to_zero = False  # whether only the differences between outputs matter

    @abstractmethod
    def curvature(self, z: Array, y: Array | None) -> Array:
        """The second derivative by each z. A canonical link's does not depend on y."""

    @abstractmethod
    def link(self, mean: Array) -> Array:
        """The constant z that fits targets with this mean (for classes, these shares)."""

    def expected(self) -> ModelLoss:
        """The same loss with Fisher's information as its curvature, as R's glm uses for errors."""
        return self

    def expansion(self) -> Loss:
        """The loss whose gradient on `expanded` batches is a Hessian-vector product."""
        return _Expansion()

    def expanded(self, batch: Batch, z: Array) -> Batch:
        return Batch(batch.block, None, batch.weighted(self.curvature(z, batch.y)[0]))


class _Expansion(Loss):
    """z²/2, for batches whose weights are the curvature."""

    formula = formulas.HESSIAN_PRODUCT

    def evaluate(self, z: Array, y: Array | None) -> tuple[Array, Array]:
        return formulas.squared(z, 0.0)
