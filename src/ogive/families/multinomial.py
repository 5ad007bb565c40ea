"""Several classes: by softmax, or by one logistic model for each class against the rest."""

import numpy as np

from ogive.data.batch import Batch
from ogive.data.blocks.block import read_only
from ogive.expressions import Expression, Z, constant
from ogive.families.family import Categorical
from ogive.families.logit import SIGMOID, Logit
from ogive.families.loss import Loss, ModelLoss
from ogive.kernels import formulas
from ogive.types import Array


def softmax_parts(z: Array) -> tuple[Array, Array, Array]:
    """Log-probabilities, probabilities p, and 1 − p, all accurate when p is near 1."""
    shifted = z - z.max(axis=0)
    e = np.exp(shifted)
    top = shifted == 0
    rest = (e * ~top).sum(axis=0) + (top.sum(axis=0) - 1)  # Σe, less the largest term
    share = 1 / (1.0 + rest)
    return shifted - np.log1p(rest), e * share, ((1 - e) + rest) * share


def softmax(z: Array) -> Array:
    e = np.exp(z - z.max(axis=0))
    return e / e.sum(axis=0)


def _exponentiate(shifted: Array) -> Array:
    """In place."""
    if shifted.dtype == np.float32:
        np.maximum(shifted, -formulas.SINGLE_CAP, out=shifted)
    return np.exp(shifted, out=shifted)


def _is_single(z: Array) -> bool:
    return isinstance(z, np.ndarray) and z.dtype == np.float32


class Multinomial(Categorical):
    kind, link, scale, ratio = "multinomial", "logit", "log-odds", "odds ratio"
    outputs_are_coupled = True

    def loss(self, outputs: int = 1, compiled: bool = False) -> ModelLoss:
        return CompiledSoftmaxLoss(outputs) if compiled else SoftmaxLoss(outputs)

    def _logits(self, z: Array) -> Array:
        """(classes, rows), which is the quicker way round to reduce over classes."""
        return z.T.copy()

    def probabilities(self, z: Array) -> Array:
        return softmax(self._logits(z)).T

    mean = probabilities

    def log_probabilities(self, z: Array) -> Array:
        return softmax_parts(self._logits(z))[0].T


class OneVsRest(Multinomial):
    """Each class is fitted apart, and their probabilities are scaled to sum to 1."""

    kind = "ovr"
    outputs_are_coupled = False

    def loss(self, outputs: int = 1, compiled: bool = False) -> ModelLoss:
        if outputs == 1:
            return Logit().loss(outputs, compiled)
        return super().loss(outputs, compiled)

    def _logits(self, z: Array) -> Array:
        return -np.logaddexp(0.0, -z.T.copy())

    def inverse_link(self) -> tuple[Expression, ...]:
        """log σ(z), which is z itself far below zero."""
        return (("choose", ("less", Z, constant(-700)), Z, ("log", SIGMOID)),)


class SoftmaxLoss(ModelLoss):
    """log Σₖ exp(zₖ) − z_y. Adding a number to every z of a row changes nothing."""

    sums_to_zero = can_separate = True

    def __init__(self, outputs: int) -> None:
        self.outputs = outputs

    def evaluate(self, z: Array, y: Array | None) -> tuple[Array, Array]:
        if isinstance(z, np.ndarray):  # a device has neither indexing nor work in place
            assert y is not None
            e, places = np.subtract(z, z.max(axis=0), order="C"), np.arange(len(y))
            places += y.astype(np.intp) * len(y)
            lead = e.take(places)
            _exponentiate(e).ravel()[places] = 0
            losses, share = formulas.softmax_loss(lead, rest := e.sum(axis=0))
            e.ravel()[places] = -rest
            return losses.astype(float, copy=False), np.multiply(e, share, out=e)
        shifted, own = z - z.max(axis=0), y == np.arange(len(z), dtype=np.int32)[:, None]
        others = np.where(own, 0.0, np.exp(shifted))
        rest = others.sum(axis=0)
        losses, share = formulas.softmax_loss(np.where(own, shifted, 0.0).sum(axis=0), rest)
        return losses, np.where(own, -rest, others) * share

    def movement(self, z: Array, change: Array) -> tuple[Array, Array]:
        shifted = z - z.max(axis=0)
        leader = np.where(shifted == 0, change, -np.inf).max(axis=0)
        return formulas.logit_movement(shifted, change - leader)

    def curvature(self, z: Array, y: Array | None) -> Array:
        if _is_single(z):  # which only steers, so 1 − p may lose its digits
            p = _exponentiate(z - z.max(axis=0))
            p /= p.sum(axis=0)
            return np.multiply(p, 1 - p, out=p)
        return np.multiply(*softmax_parts(z)[1:])

    def probabilities(self, z: Array) -> Array:
        return softmax(z)

    def link(self, mean: Array) -> Array:
        return np.log(mean) - np.log(mean).mean()

    def expansion(self) -> Loss:
        return _SoftmaxExpansion()

    def expanded(self, batch: Batch, z: Array) -> Batch:
        return Batch(batch.block, self.probabilities(z), batch.weight)


class _SoftmaxExpansion(Loss):
    """zᵀ(diag(p) − ppᵀ)z / 2, with the probabilities p in the place of targets."""

    def evaluate(self, z: Array, y: Array | None) -> tuple[Array, Array]:
        gradient = y * (z - (y * z).sum(axis=0))
        return 0.5 * (z * gradient).sum(axis=0), gradient


def _plain(values: Array, dtype: type | None = float) -> Array:
    return read_only(np.ascontiguousarray(values, dtype))


class CompiledSoftmaxLoss(SoftmaxLoss):
    def evaluate(self, z: Array, y: Array | None) -> tuple[Array, Array]:
        from ogive.kernels.softmax import softmax_gradient

        if _is_single(z):
            return super().evaluate(z, y)
        assert y is not None
        losses, gradient = np.empty(len(y)), np.empty(z.shape)
        softmax_gradient(_plain(z), _plain(y, None), losses, gradient)
        return losses, gradient

    def movement(self, z: Array, change: Array) -> tuple[Array, Array]:
        from ogive.kernels.softmax import softmax_movement

        largest = np.zeros(2)
        softmax_movement(_plain(z), _plain(change), largest)
        return largest[:1], largest[1:]

    def probabilities(self, z: Array) -> Array:
        return self._shares(z, curved=False)

    def curvature(self, z: Array, y: Array | None) -> Array:
        return super().curvature(z, y) if _is_single(z) else self._shares(z, curved=True)

    def _shares(self, z: Array, curved: bool) -> Array:
        from ogive.kernels.softmax import softmax_shares

        out = np.empty(z.shape)
        softmax_shares(_plain(z), curved, out)
        return out
