"""The function that solvers minimise. They see coefficient-sized arrays, and never X."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ogive.data.batch import Batch
from ogive.data.source import MemorySource, Source
from ogive.objective import hessian, passes
from ogive.objective.hessian import HessianPlan
from ogive.objective.losses import ModelLoss
from ogive.objective.penalty import Penalty
from ogive.types import Array


@dataclass(slots=True)
class Point:
    theta: Array
    value: float
    gradient: Array
    # The most that a margin moved on the way here: among the rows whose predictions it changes,
    # and among those whose curvature it changes. Both are infinite if they were not measured.
    movement: float
    swing: float

    def require_finite(self) -> None:
        """Any NaN or infinity in X reaches the gradient, so X needs no pass of its own."""
        if not np.isfinite(self.gradient).all():
            raise FloatingPointError("the gradient is not finite")


@dataclass(frozen=True)
class Objective:
    """scale·Σᵢ sᵢ·lossᵢ + penalty. Dividing by `total_weight` gives the textbook's cost J."""

    source: Source
    loss: ModelLoss
    penalty: Penalty
    total_weight: float
    origin: Array  # the best θ that has only an intercept
    scale: float = 1.0  # lets a sample stand for all the rows

    def evaluate(self, theta: Array, step: Array | None = None) -> Point:
        result = self.source.sum(partial(passes.evaluate, self.loss, theta, step))
        shrinkage = self.penalty.l2 * theta
        value = self.scale * result.loss + 0.5 * float(np.vdot(shrinkage, theta))
        gradient = result.gradient if self.scale == 1 else self.scale * result.gradient
        moves = (np.inf, np.inf) if step is None else (result.movement, result.swing)
        return Point(theta, value, gradient + shrinkage, *moves)

    def slope(self, point: Point, direction: Array) -> float:
        return float(np.vdot(point.gradient, direction))

    def margins(self, theta: Array) -> Array:
        return np.concatenate(self.source.sum(lambda batch: [batch.margins(theta)]), axis=1)

    def loss_hessian(self, theta: Array, plan: HessianPlan) -> Array:
        """Diagonal blocks, without the penalty."""
        blocks = self.source.sum(partial(hessian.hessian, self.loss, theta, plan))
        return blocks if self.scale == 1 else blocks * self.scale

    def hessian_moments(self, theta: Array) -> Array:
        return self.scale * self.source.sum(partial(hessian.moments, self.loss, theta))

    def hessian_root(self, theta: Array) -> Array:
        root = self.source.sum(partial(hessian.hessian_root, self.loss, theta))
        return np.sqrt(self.scale) * root.r

    def hessian_product(self, theta: Array) -> Callable[[Array], Array]:
        """v ↦ H·v, at one pass a call."""
        expanded = self.source.map(partial(_expanded, self.loss, theta))

        def product(v: Array) -> Array:
            result = expanded.sum(partial(passes.evaluate, self.loss.expansion(), v, None))
            return self.scale * result.gradient + self.penalty.l2 * v

        return product

    def on_sample(self, sample: Batch) -> "Objective":
        """An estimate of this objective from some of its rows."""
        weight = sample.block.n_rows if sample.weight is None else sample.weight.sum()
        return replace(self, source=MemorySource(sample), scale=self.total_weight / weight)


def _expanded(loss: ModelLoss, theta: Array, batch: Batch) -> Batch:
    return loss.expanded(batch, batch.margins(theta))
