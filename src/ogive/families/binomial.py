"""Two classes, or shares of successes, with P(success) = F(z) for a log-concave distribution F."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ogive.expressions import Expression
from ogive.families.family import Categorical
from ogive.families.loss import ModelLoss
from ogive.kernels import formulas
from ogive.types import Array

Derivatives = tuple[Array, Array, Array]  # a value, and its first and second derivatives by z


class Binomial(Categorical):
    """A link gives the four abstract methods, and everything else follows from them."""

    kind = "binomial"

    @abstractmethod
    def success(self, z: Array) -> Derivatives:
        """−log F(z), accurate in both tails."""

    @abstractmethod
    def failure(self, z: Array) -> Derivatives:
        """−log(1 − F(z)), accurate in both tails."""

    @abstractmethod
    def quantile(self, p: Any) -> Any:
        """The link itself: the z at which F(z) = p."""

    @abstractmethod
    def inverse_link(self) -> tuple[Expression, Expression]:
        """1 − F(Z) and F(Z), each accurate in its own lower tail. Steps may overflow."""

    def class_count(self, outputs: int) -> int | None:
        return 2 if outputs == 1 else None

    def loss(self, outputs: int = 1, compiled: bool = False) -> ModelLoss:
        return CompiledBinomialLoss(self) if compiled else BinomialLoss(self)

    def mean(self, z: Array) -> Array:
        return np.exp(-self.success(z)[0])

    def mean_derivatives(self, z: Array) -> tuple[Array, Array]:
        loss, first, second = self.success(z)
        return -np.exp(-loss) * first, np.exp(-loss) * (first * first - second)

    def information_derivative(self, z: Array) -> Array:
        (_, s1, s2), (_, f1, f2) = self.success(z), self.failure(z)
        return -(s2 * f1 + s1 * f2)  # the expected curvature is −s1·f1

    def saturated_loss(self, y: Array) -> Array:
        from scipy.special import entr

        return entr(y * 1.0) + entr(1.0 - y)

    def row_losses(self, z: Array, y: Array) -> Array:
        return self.loss().evaluate(z, y)[0]

    def log_probabilities(self, z: Array) -> Array:
        return -np.stack([self.failure(z)[0], self.success(z)[0]]).T

    def choices(self, z: Array, threshold: float) -> Array:
        return (z > float(self.quantile(threshold))).astype(np.uint8)


@dataclass(frozen=True)
class BinomialLoss(ModelLoss):
    """−y·log F(z) − (1 − y)·log(1 − F(z))."""

    family: Binomial
    is_expected: bool = False
    can_separate = True

    def _mixed(self, z: Array, y: Any) -> list[Array]:
        pairs = zip(self.family.success(z), self.family.failure(z), strict=True)
        return [y * success + (1.0 - y) * failure for success, failure in pairs]

    def evaluate(self, z: Array, y: Array | None) -> tuple[Array, Array]:
        loss, gradient, _ = self._mixed(z, y)
        return loss, gradient

    def curvature(self, z: Array, y: Array | None) -> Array:
        if self.is_expected or y is None:  # f² / (F·(1 − F))
            return -self.family.success(z)[1] * self.family.failure(z)[1]
        return self._mixed(z, y)[2]

    def expected(self) -> ModelLoss:
        return replace(self, is_expected=True)

    def movement(self, z: Array, change: Array) -> tuple[Array, Array]:
        """On the scale of log-odds, so that one stopping rule serves every link."""
        now, before = map(self._log_odds, (z, z - change))
        return formulas.logit_movement(now, now - before)

    def _log_odds(self, z: Array) -> Array:
        return self.family.failure(z)[0] - self.family.success(z)[0]

    def link(self, mean: Array) -> Array:
        return self.family.quantile(np.minimum(mean[1:] / mean.sum(), 1 - 2**-53))  # never 1


class CompiledBinomialLoss(BinomialLoss):
    """For the probit or the cloglog, on data that repays a kernel."""

    def _rows(self, z: Array, y: Any, count: int) -> Array:
        """The kernel's first results, each in the shape that z and y broadcast to."""
        from ogive.kernels.link_rows import link_derivatives

        z, y = np.broadcast_arrays(z, y)
        flat = (np.array(own, float, order="C").ravel() for own in (z, y))
        link_derivatives(self.family.link == "probit", *flat, out := np.empty((count, z.size)))
        return out.reshape(count, *z.shape)

    def _mixed(self, z: Array, y: Any) -> list[Array]:
        return list(self._rows(z, y, 3))

    def curvature(self, z: Array, y: Array | None) -> Array:
        return self._rows(z, 0, 4)[3] if self.is_expected or y is None else self._mixed(z, y)[2]

    def _log_odds(self, z: Array) -> Array:
        return self._rows(z, 0, 6)[5]
