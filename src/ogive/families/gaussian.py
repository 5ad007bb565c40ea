"""Least squares: a Gaussian outcome with the identity link."""

import numpy as np

from ogive.families.family import Family
from ogive.families.loss import ModelLoss
from ogive.kernels import formulas
from ogive.types import Array


class Gaussian(Family):
    kind, link, scale = "linear", "identity", "outcome"
    estimates_dispersion = True

    def loss(self, outputs: int = 1, compiled: bool = False) -> ModelLoss:
        return SquaredLoss(outputs)

    def mean(self, z: Array) -> Array:
        return z

    def mean_derivatives(self, z: Array) -> tuple[Array, Array]:
        return np.ones_like(z), np.zeros_like(z)

    def row_losses(self, z: Array, y: Array) -> Array:
        return np.square(z - y.reshape(z.shape)).reshape(len(z), -1).mean(axis=1)

    def baseline_losses(self, y: Array, weight: Array) -> Array:
        return self.row_losses(np.zeros(y.shape) + weight @ y / weight.sum(), y)

    def null_loss(self, totals: Array, spread: Array | None) -> float:
        assert spread is not None
        return float(totals[0] * spread[0] ** 2 / 2)


class SquaredLoss(ModelLoss):
    is_quadratic = True

    def __init__(self, outputs: int = 1) -> None:
        self.outputs, self.formula = outputs, formulas.SQUARED if outputs == 1 else None

    def evaluate(self, z: Array, y: Array | None) -> tuple[Array, Array]:
        return formulas.squared(z, y)

    def curvature(self, z: Array, y: Array | None) -> Array:
        return np.ones_like(z)

    def link(self, mean: Array) -> Array:
        return mean
