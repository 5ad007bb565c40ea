"""Losses. Each sees margins z of shape (outputs, rows) and targets, and never X."""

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
        """Each row's loss, and its derivatives by z."""

    def movement(self, z: Array, change: Array) -> tuple[Array, Array]:
        """How far margins moved to reach z: those that shape predictions, and curvature."""
        return np.abs(change), np.zeros(1)


class ModelLoss(Loss):
    """The loss of a model, which also has curvature."""

    is_quadratic = False
    sums_to_zero = False  # whether only the differences between outputs matter

    @abstractmethod
    def curvature(self, z: Array) -> Array:
        """The second derivative by each margin."""

    @abstractmethod
    def link(self, mean: Array) -> Array:
        """The constant margins that fit targets with this mean (for classes, these shares)."""

    def expansion(self) -> Loss:
        """The loss whose gradient on `expanded` batches is a Hessian-vector product."""
        return _Expansion()

    def expanded(self, batch: Batch, z: Array) -> Batch:
        return Batch(batch.block, None, batch.weighted(self.curvature(z)[0]))


class _Expansion(Loss):
    """z²/2, for batches whose weights are the curvature."""

    formula = formulas.HESSIAN_PRODUCT

    def evaluate(self, z: Array, y: Array | None) -> tuple[Array, Array]:
        return formulas.squared(z, 0.0)


class Squared(ModelLoss):
    is_quadratic = True

    def __init__(self, outputs: int = 1) -> None:
        self.outputs, self.formula = outputs, formulas.SQUARED if outputs == 1 else None

    def evaluate(self, z: Array, y: Array | None) -> tuple[Array, Array]:
        return formulas.squared(z, y)

    def curvature(self, z: Array) -> Array:
        return np.ones_like(z)

    def link(self, mean: Array) -> Array:
        return mean


class Binomial(ModelLoss):
    formula = formulas.BINOMIAL

    def evaluate(self, z: Array, y: Array | None) -> tuple[Array, Array]:
        return formulas.binomial(z, y)

    def movement(self, z: Array, change: Array) -> tuple[Array, Array]:
        return formulas.logit_movement(z, change)

    def curvature(self, z: Array) -> Array:
        return formulas.binomial_curvature(z)

    def link(self, mean: Array) -> Array:
        return np.log(mean[1:] / mean[0])


def softmax_parts(z: Array) -> tuple[Array, Array, Array]:
    """Log-probabilities, probabilities p, and 1 − p, all accurate when p is near 1."""
    shifted = z - z.max(axis=0)
    e = np.exp(shifted)
    top = shifted == 0
    rest = (e * ~top).sum(axis=0) + (top.sum(axis=0) - 1)  # Σe, less the largest term
    share = 1 / (1.0 + rest)
    return shifted - np.log1p(rest), e * share, ((1 - e) + rest) * share


class Softmax(ModelLoss):
    """log Σₖ exp(zₖ) − z_y. Adding a number to every margin of a row changes nothing."""

    sums_to_zero = True

    def __init__(self, outputs: int) -> None:
        self.outputs = outputs

    def evaluate(self, z: Array, y: Array | None) -> tuple[Array, Array]:
        shifted, own = z - z.max(axis=0), y == np.arange(len(z), dtype=np.int32)[:, None]
        others = np.where(own, 0.0, np.exp(shifted))
        rest = others.sum(axis=0)
        losses, share = formulas.softmax_loss(np.where(own, shifted, 0.0).sum(axis=0), rest)
        return losses, np.where(own, -rest, others) * share

    def movement(self, z: Array, change: Array) -> tuple[Array, Array]:
        shifted = z - z.max(axis=0)
        leader = np.where(shifted == 0, change, -np.inf).max(axis=0)
        return formulas.logit_movement(shifted, change - leader)

    def curvature(self, z: Array) -> Array:
        return np.multiply(*softmax_parts(z)[1:])

    def probabilities(self, z: Array) -> Array:
        e = np.exp(z - z.max(axis=0))
        return e / e.sum(axis=0)

    def link(self, mean: Array) -> Array:
        return np.log(mean) - np.log(mean).mean()

    def expansion(self) -> Loss:
        return _SoftmaxExpansion()

    def expanded(self, batch: Batch, z: Array) -> Batch:
        return Batch(batch.block, self.probabilities(z), batch.weight)


class _SoftmaxExpansion(Loss):
    """zᵀ(diag(p) − ppᵀ)z / 2, with the probabilities p in the place of targets."""

    def evaluate(self, z: Array, y: Array | None) -> tuple[Array, Array]:
        slopes = y * (z - (y * z).sum(axis=0))
        return 0.5 * (z * slopes).sum(axis=0), slopes
