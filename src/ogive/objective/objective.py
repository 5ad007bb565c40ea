"""The function that solvers minimise. They see coefficient-sized arrays, and never X."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ogive.data.batch import Batch
from ogive.data.sources.source import MemorySource, Source
from ogive.families.loss import ModelLoss
from ogive.objective import hessian, passes
from ogive.objective.hessian import HessianPlan
from ogive.objective.root import hessian_root
from ogive.penalties.penalty import NonSmooth, Penalty
from ogive.types import Array


@dataclass(slots=True)
class Point:
    theta: Array
    value: float
    gradient: Array
    # The most that the linear predictor moved on the way here: among the rows whose predictions it
    # changes, and among those whose curvature it changes. Both are infinite if not measured.
    movement: float = np.inf
    largest_change: float = np.inf
    is_single: bool = False  # whether its products were in float32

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
    unit: float = 1.0  # of the linear predictor: 1, or the target's spread in a linear model
    has_optimum: bool = False  # True once separation has been ruled out
    sums_over_rows = True  # whether `loss` at θ·Xᵀ is all there is to it, so any rows can scout

    @property
    def nonsmooth(self) -> NonSmooth:
        """For the methods that run only where the penalty has such a part."""
        assert self.penalty.nonsmooth is not None
        return self.penalty.nonsmooth

    def evaluate(self, theta: Array, step: Array | None = None, single: bool = False) -> Point:
        run = passes.evaluate_in_single if single else passes.evaluate
        result = self.source.sum(partial(run, self.loss, theta, step))
        gradient, nonsmooth = self.penalty.gradient(theta), self.penalty.nonsmooth
        value = self.scale * result.loss + 0.5 * float(np.vdot(gradient, theta))
        gradient = gradient + (result.gradient if self.scale == 1 else self.scale * result.gradient)
        value = value if nonsmooth is None else value + nonsmooth.value(theta)
        if step is None:
            return Point(theta, value, gradient, is_single=single)
        movement = result.movement / self.unit
        return Point(theta, value, gradient, movement, result.largest_change, single)

    def evaluate_with_moments(self, theta: Array, single: bool) -> tuple[Point, Array]:
        """The point and `hessian_moments`, for a smooth penalty. Only small data is `single`."""
        single &= not self.source.example.compiled
        result = self.source.sum(partial(passes.evaluate_with_moments, self.loss, theta, single))
        sums, value = self.scale * result.gradient, self.scale * result.loss
        gradient = sums[0] + self.penalty.gradient(theta)
        return Point(theta, value + self.penalty.value(theta), gradient, is_single=single), sums[1:]

    def start(self, theta: Array | None = None) -> Array:
        """The nearest θ within the bounds, to this one or the origin."""
        theta, nonsmooth = self.origin if theta is None else theta, self.penalty.nonsmooth
        return theta if nonsmooth is None else nonsmooth.clip(theta)

    def repenalised(self, point: Point, old: Penalty) -> Point:
        """A point that was evaluated under another penalty, at no pass over the data."""
        theta, loss = point.theta, point.value - old.value(point.theta)
        if not abs(loss) > 1e-3 * abs(point.value):  # the subtraction has lost digits
            return self.evaluate(theta)
        gradient = point.gradient + (self.penalty.gradient(theta) - old.gradient(theta))
        return Point(theta, loss + self.penalty.value(theta), gradient, is_single=point.is_single)

    def slope(self, point: Point, direction: Array) -> float:
        """The derivative on arriving at a point along a direction."""
        smooth, nonsmooth = float(np.vdot(point.gradient, direction)), self.penalty.nonsmooth
        return smooth if nonsmooth is None else smooth + nonsmooth.slope(point.theta, direction)

    def decrement(self, point: Point, step: Array) -> float:
        """The fall that a step would bring if the smooth part had no curvature."""
        smooth, nonsmooth = -float(np.vdot(point.gradient, step)), self.penalty.nonsmooth
        return smooth if nonsmooth is None else smooth - nonsmooth.rise(point.theta, step)

    def linear_predictor(self, theta: Array) -> Array:
        return np.concatenate(
            self.source.sum(lambda batch: [batch.linear_predictor(theta)]), axis=1
        )

    def loss_hessian(self, theta: Array, plan: HessianPlan) -> Array:
        """Diagonal blocks, without the penalty. Under a `bordered` plan they are `Bordered`."""
        blocks = self.source.sum(partial(hessian.hessian, self.loss, theta, plan))
        return blocks if self.scale == 1 else blocks * self.scale

    def hessian_moments(self, theta: Array) -> Array:
        return self.scale * self.source.sum(partial(hessian.moments, self.loss, theta))

    def hessian_root(self, theta: Array) -> Array:
        root = self.source.sum(partial(hessian_root, self.loss, theta))
        return np.sqrt(self.scale) * root.r

    def hessian_product(self, theta: Array) -> Callable[[Array], Array]:
        """v ↦ H·v, at one pass a call."""
        expanded = self.source.map(partial(_expanded, self.loss, theta))

        def product(v: Array) -> Array:
            result = expanded.sum(partial(passes.evaluate, self.loss.expansion(), v, None))
            curved = self.penalty.gradient(v)
            curved += result.gradient if self.scale == 1 else self.scale * result.gradient
            return curved

        return product

    def with_penalty(self, penalty: Penalty) -> Objective:
        return replace(self, penalty=penalty)

    def restricted(self, columns: Array) -> Objective:
        """With only these columns of the design, which are in order and begin with the constant."""
        if len(columns) == self.source.width:
            return self
        source = self.source.transformed(partial(Batch.columns, columns=columns[1:] - 1))
        penalty, origin = self.penalty.columns(columns), self.origin[:, columns]
        return replace(self, source=source, penalty=penalty, origin=origin)

    def on_sample(self, sample: Batch) -> Objective:
        """An estimate of this objective from some of its rows."""
        weight = sample.block.n_rows if sample.weight is None else sample.weight.sum()
        return replace(self, source=MemorySource(sample), scale=self.total_weight / weight)


def _expanded(loss: ModelLoss, theta: Array, batch: Batch) -> Batch:
    return loss.expanded(batch, batch.linear_predictor(theta))
