"""The pass that gives loss, gradient and movement."""

from dataclasses import dataclass, replace

import numpy as np

from ogive.data.batch import Batch
from ogive.data.blocks.block import NO_LABELS, NO_NUMBERS, Job, read_only
from ogive.data.blocks.dense import DenseBlock
from ogive.data.blocks.single import in_single
from ogive.data.threads import total
from ogive.families.loss import Loss, ModelLoss
from ogive.families.multinomial import CompiledSoftmaxLoss
from ogive.types import Array

_FUSED_OUTPUTS = 128  # with more, BLAS repays its copies of X
_LEAST_LOSS = 1e-9  # for each unit of weight: far above the least probability in float32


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
    """`evaluate` in float32, unless that overflows or the loss is too small for it."""
    block, is_few = batch.block, len(theta) <= _FUSED_OUTPUTS and batch.offset is None
    if is_few and isinstance(loss, CompiledSoftmaxLoss) and isinstance(block, DenseBlock):
        result = _fused_softmax(theta, step, block, batch)
    elif block.compiled and loss.formula is not None:
        real = np.float32 if block.gains_in_single else float
        result = evaluate(
            loss, theta.astype(real), step if step is None else step.astype(real), batch
        )
    else:
        result = evaluate(loss, theta, step, replace(batch, block=in_single(block)))
    weight = block.n_rows if batch.weight is None else batch.weight.sum()
    is_sound = np.isfinite(result.gradient.sum()) and _LEAST_LOSS * weight < result.loss < np.inf
    return result if is_sound else evaluate(loss, theta, step, batch)


def evaluate_with_moments(loss: ModelLoss, theta: Array, single: bool, batch: Batch) -> Evaluation:
    """With `hessian.moments` stacked under the gradient. At the origin it reads X once."""
    z = batch.linear_predictor(theta)
    (losses, derivatives), h = loss.evaluate(z, batch.y), loss.curvature(z, batch.y)
    block = in_single(batch.block) if single else batch.block
    gradient, moments = block.sums(batch.weighted(derivatives), batch.weighted(h))
    return Evaluation(float(batch.weighted(losses).sum()), np.concatenate([[gradient], moments]))


def _fused_softmax(theta: Array, step: Array | None, block: DenseBlock, batch: Batch) -> Evaluation:
    from ogive.kernels.single import LANES, softmax_pass

    (outputs, width), vectors = theta.shape, [theta] if step is None else [theta, step]
    padded = np.zeros((len(vectors), *(-(-n // LANES) * LANES for n in theta.shape)), np.float32)
    padded[:, :outputs, :width] = vectors
    panels = padded.reshape(-1, LANES, padded.shape[2]).transpose(0, 2, 1).copy()
    y, weight, gradient = _plain(batch.y), _plain(batch.weight), np.zeros(theta.shape)
    unit = float(weight.max(initial=0)) or 1.0
    used = width if panels[:, 1:].any() else 1  # the origin has only intercepts
    loss, *moves = softmax_pass(block.for_kernels(), panels, used, y, weight, unit, gradient)
    return Evaluation(loss, gradient, *moves)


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


def _plain(values: Array | None, absent: Array = NO_NUMBERS) -> Array:
    return absent if values is None else read_only(values.ravel())


def _fused(formula: int, theta: Array, step: Array | None, batch: Batch) -> Evaluation:
    gradient = np.zeros(theta.shape)
    rows = _plain(batch.y, NO_LABELS), _plain(batch.weight), _plain(batch.offset)
    job = Job(formula, *rows, gradient[0])
    loss, *moves = batch.block.kernel_pass(theta[0], None if step is None else step[0], job)
    gradient[0, 0] *= batch.block.constant
    return Evaluation(loss, gradient, *moves)
