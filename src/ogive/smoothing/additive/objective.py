"""An additive model's objective, as a function of its bases' coefficients.

Passes work with values at the nodes, which makes a row cheap however many functions there are.
"""

from dataclasses import dataclass, field
from functools import partial

from ogive.data.batch import Batch
from ogive.families.loss import ModelLoss
from ogive.objective import passes
from ogive.objective.objective import Objective, Point
from ogive.smoothing.additive.terms import Terms
from ogive.types import Array


@dataclass(frozen=True)
class AdditiveObjective(Objective):
    terms: Terms = field(kw_only=True)
    constrained: frozenset[int] = field(kw_only=True)  # the columns that are to be monotone

    def evaluate(self, theta: Array, step: Array | None = None, single: bool = False) -> Point:
        change = None if step is None else self.terms.expand(step)
        found = self.source.sum(
            partial(passes.evaluate, self.loss, self.terms.expand(theta), change)
        )
        value = self.scale * found.loss + self.penalty.value(theta)
        gradient = self.scale * self.terms.pull(found.gradient) + self.penalty.gradient(theta)
        if step is None:
            return Point(theta, value, gradient)
        return Point(theta, value, gradient, found.movement / self.unit, found.largest_change)


def row_curvature(loss: ModelLoss, z: Array, batch: Batch) -> Array:
    """(outputs, rows). Softmax's is raised to what it is along directions that sum to zero."""
    h = batch.weighted(loss.expected().curvature(z, batch.y))
    return h * (len(z) / (len(z) - 1)) if loss.sums_to_zero else h


def node_curvature(loss: ModelLoss, values: Array, batch: Batch) -> Array:
    z = batch.shifted(batch.block.product(values))
    return batch.block.transposed_product(row_curvature(loss, z, batch))
