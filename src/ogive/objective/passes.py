"""The pass that gives loss, gradient and movement."""

from dataclasses import dataclass, replace

import numpy as np

from ogive.data.batch import Batch
from ogive.data.blocks.block import NO_LABELS, NO_NUMBERS, Job, read_only
from ogive.data.blocks.single import in_single
from ogive.data.threads import total
from ogive.families.loss import Loss
from ogive.types import Array


@dataclass(slots=True)
class Evaluation:
    loss: float
    gradient: Array
    movement: float = 0.0
    largest_change: float = 0.0

    def __add__(self, other: Evaluation) -> Evaluation:
        moves = max(self.movement, other.movement), max(self.largest_change, other.largest_change)
        return Evaluation(self.loss + other.loss, self.gradient + other.gradient, *moves)


def evaluate(loss: Loss, theta: Array, step: Array | None, batch: Batch) -> Evaluation:
    """Evaluate at theta. With the step that led there, also measure how far z moved."""
    if not batch.block.compiled:
        return _by_products(loss, theta, step, batch if batch.block.threaded else batch.resident())
    if loss.formula is not None:
        return _fused(loss.formula, theta, step, batch)
    return total(_by_products(loss, theta, step, tile) for tile in batch.tiles(len(theta)))


def evaluate_in_single(loss: Loss, theta: Array, step: Array | None, batch: Batch) -> Evaluation:
    """`evaluate` with products in float32, unless they overflow."""
    result = evaluate(loss, theta, step, replace(batch, block=in_single(batch.block, len(theta))))
    is_finite = np.isfinite(result.loss + result.gradient.sum())
    return result if is_finite else evaluate(loss, theta, step, batch)


def _by_products(loss: Loss, theta: Array, step: Array | None, batch: Batch) -> Evaluation:
    if step is None or batch.block.is_sparse:
        z, change = batch.product(theta), step if step is None else batch.product(step)
    else:  # one product reads X once for both
        both = batch.product(np.concatenate([theta, step]))
        z, change = both[: len(theta)], both[len(theta) :]
    z = batch.shifted(z)
    losses, derivatives = loss.evaluate(z, batch.y)
    value = float(batch.weighted(losses).sum())
    gradient = batch.block.transposed_product(batch.weighted(derivatives))
    if change is None:
        return Evaluation(value, gradient)
    movement, largest_change = loss.movement(z, change)
    return Evaluation(value, gradient, float(movement.max()), float(largest_change.max()))


def _fused(formula: int, theta: Array, step: Array | None, batch: Batch) -> Evaluation:
    def plain(values: Array | None, absent: Array = NO_NUMBERS) -> Array:
        return absent if values is None else read_only(values.ravel())

    gradient = np.zeros(theta.shape)
    rows = plain(batch.y, NO_LABELS), plain(batch.weight), plain(batch.offset)
    job = Job(formula, *rows, gradient[0])
    loss, *moves = batch.block.kernel_pass(theta[0], None if step is None else step[0], job)
    gradient[0, 0] *= batch.block.constant
    return Evaluation(loss, gradient, *moves)
