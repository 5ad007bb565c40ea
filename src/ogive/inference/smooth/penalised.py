"""A mixed model's likelihoods, with a penalty on the coefficients β of its search."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ogive.inference.mixed.estimation import Coordinates
from ogive.inference.mixed.gaussian import Gaussian
from ogive.inference.mixed.laplace import Laplace
from ogive.inference.mixed.likelihood import inverse_root
from ogive.inference.mixed.search import Point
from ogive.types import Array


def penalised(ridge: Array, likelihood: Any, coordinates: Coordinates) -> Any:
    """`ridge` is on the design's coefficients, in the units of the loss."""
    basis = coordinates.basis
    matrix = (basis.T * ridge) @ basis / coordinates.mean_weight
    if isinstance(likelihood, Laplace):
        return PenalisedLaplace(likelihood, matrix)
    return PenalisedGaussian(likelihood, matrix, np.count_nonzero(ridge[basis.any(axis=1)]))


class PenalisedGaussian(Gaussian):
    """REML, in which `count` of the coefficients have a prior, and so cost no observation."""

    def __init__(self, plain: Gaussian, matrix: Array, count: int) -> None:
        vars(self).update(vars(plain))
        self.plain, self.df = plain, plain.df + count
        # The penalty is on origin + β, and the Gram matrix is multiplied by [−β, 1].
        rows = np.column_stack([-np.eye(self.n_fixed), self.origin])
        self.penalty = rows.T @ matrix @ rows

    def sums(self, theta: Array) -> Any:
        found = self.plain.sums(theta)
        return found._replace(gram=found.gram + self.penalty)

    def comparable(self, rivals: Sequence[Any]) -> Gaussian:
        return self

    def unpenalised_information(self, x: Array) -> Array:
        return self.plain.sums(x[self.theta]).gram[self.beta, self.beta]

    def unpenalised_value(self, x: Array) -> float:
        return self.plain.comparable(())(x).value


class PenalisedLaplace(Laplace):
    def __init__(self, plain: Laplace, matrix: Array) -> None:
        vars(self).update(vars(plain))
        self.penalty = matrix

    def _at(self, x: Array) -> Point:
        point, pull = super()._at(x), self.penalty @ x[self.beta]
        point.gradient[self.beta] += pull
        return point._replace(value=point.value + pull @ x[self.beta] / 2)

    def _rough_root(self, x: Array) -> Array:
        return inverse_root(self.unpenalised_information(x) + self.penalty)

    def _fixed_hessian(self, x: Array) -> Array:
        return super()._fixed_hessian(x) + self.penalty

    def unpenalised_information(self, x: Array) -> Array:
        return self.rough_hessian(x)

    def unpenalised_value(self, x: Array) -> float:
        return super()._at(x).value
