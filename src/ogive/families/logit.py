"""The logit link, F(z) = 1 / (1 + e⁻ᶻ). It has quicker forms of what other links inherit."""

from typing import Any

import numpy as np

from ogive.expressions import ONE, Expression, Z, constant
from ogive.families.binomial import Binomial, Derivatives
from ogive.families.loss import ModelLoss
from ogive.kernels import formulas
from ogive.types import Array

_SIGNS = np.array([[-1.0], [1.0]])
SIGMOID: Expression = ("divide", ONE, ("add", ONE, ("exp", ("multiply", constant(-1), Z))))


def sigmoid(z: Array) -> Array:
    return 1.0 / (1.0 + np.exp(np.minimum(-z, 709.0)))  # exp overflows beyond this


class Logit(Binomial):
    link, scale, ratio = "logit", "log-odds", "odds ratio"

    def success(self, z: Array) -> Derivatives:
        return *formulas.binomial(z, 1.0), formulas.binomial_curvature(z)

    def failure(self, z: Array) -> Derivatives:
        return *formulas.binomial(z, 0.0), formulas.binomial_curvature(z)

    def quantile(self, p: Any) -> Any:
        return np.log(p / (1 - p))

    def inverse_link(self) -> tuple[Expression, Expression]:
        return ("divide", ONE, ("add", ONE, ("exp", Z))), SIGMOID

    def loss(self, outputs: int = 1, compiled: bool = False) -> ModelLoss:
        return LogitLoss()

    def mean(self, z: Array) -> Array:
        return sigmoid(z)

    def information_derivative(self, z: Array) -> Array:
        return formulas.binomial_curvature(z) * (1 - 2 * sigmoid(z))

    def probabilities(self, z: Array) -> Array:
        if type(z) is not np.ndarray or len(z) < 100:
            return sigmoid(z * _SIGNS).T
        p = np.empty((2, len(z)))  # one exponential serves both classes
        odds = np.exp(np.clip(z, -709.0, 709.0, out=p[1]), out=p[1])
        odds *= np.reciprocal(np.add(odds, 1.0, out=p[0]), out=p[0])
        return p.T

    def log_probabilities(self, z: Array) -> Array:
        return -np.logaddexp(0.0, z * -_SIGNS).T


class LogitLoss(ModelLoss):
    formula, can_separate = formulas.BINOMIAL, True

    def evaluate(self, z: Array, y: Array | None) -> tuple[Array, Array]:
        return formulas.binomial(z, y)

    def movement(self, z: Array, change: Array) -> tuple[Array, Array]:
        return formulas.logit_movement(z, change)

    def curvature(self, z: Array, y: Array | None) -> Array:
        return formulas.binomial_curvature(z)

    def link(self, mean: Array) -> Array:
        return np.log(mean[1:] / mean[0])
