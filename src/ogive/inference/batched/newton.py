"""Newton's method for a stack of small models at once, so that they share Python's overhead.

It takes whole steps and has no safeguards. A fit whose steps settle, with a Hessian far from
singular, is at its optimum, since the loss is convex. A separated row moves by about 1 at each
step, so that also rules out separation. Any other fit is left to the caller, who has a `Fitter`.
"""

from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self

import numpy as np

from ogive.families.logit import LogitLoss
from ogive.families.loss import ModelLoss
from ogive.inference.information import PLAIN
from ogive.types import Array

PIECE_ROWS = 50_000  # of all the fits in one stack: enough to hide Python, and still in the cache
_MOST_STEPS = 12  # a regular fit takes about five, and one with a rare class a few more
_MOST_PRODUCTS = 8_000_000  # values in the table of products of columns
_FARTHEST = 700.0  # log-odds, beyond which an exponential overflows
_JITTER = 1e-14  # on a unit diagonal, so that one singular matrix does not stop the others' solves


class Designs(Protocol):
    """A design matrix for each fit. Every array has the fits along its first axis."""

    def product(self, theta: Array) -> Array: ...
    def transposed_product(self, values: Array) -> Array: ...
    def gram(self, weight: Array) -> Array: ...
    def take(self, fits: Array) -> Self: ...


@dataclass(frozen=True, eq=False)
class OwnRows:
    """Each fit has rows of its own. Those with fewer are padded with zeros."""

    x: Array  # (fits, columns, rows)

    def product(self, theta: Array) -> Array:
        return np.vecmat(theta, self.x)

    def transposed_product(self, values: Array) -> Array:
        return np.matvec(self.x, values)

    def gram(self, weight: Array) -> Array:
        return (self.x * weight[:, None]) @ self.x.mT

    def take(self, fits: Array) -> OwnRows:
        return OwnRows(self.x[fits])


class SharedRows:
    """The fits differ only in their weights, so each sum over rows is one matrix product."""

    def __init__(self, x: Array) -> None:
        """`x` is (columns, rows)."""
        self.x, self.products = np.ascontiguousarray(x), None
        first, second = np.triu_indices(len(x))
        self.pairs = np.empty((len(x), len(x)), np.intp)
        self.pairs[first, second] = self.pairs[second, first] = np.arange(len(first))
        if len(first) * x.shape[1] <= _MOST_PRODUCTS:
            self.products = np.concatenate([own * self.x[j:] for j, own in enumerate(self.x)])

    def product(self, theta: Array) -> Array:
        return theta @ self.x

    def transposed_product(self, values: Array) -> Array:
        return values @ self.x.T

    def gram(self, weight: Array) -> Array:
        if self.products is not None:
            return (weight @ self.products.T)[:, self.pairs]
        return np.array([(scaled := self.x * np.sqrt(own)) @ scaled.T for own in weight])

    def take(self, fits: Array) -> Self:
        return self


class Optima(NamedTuple):
    theta: Array
    covariance: Array  # the inverse of the last Hessian
    is_sound: Array  # the others' numbers mean nothing


def solve(
    designs: Designs, loss: ModelLoss, y: Array, weight: Array, start: Array, z: Array, tol: Array
) -> Optima:
    """Minimise each fit's weighted loss from `start`, where the linear predictor is z.

    `y`, `weight` and `z` broadcast to (fits, rows). A fit ends with the first step that moves none
    of its z by more than its `tol`, which leaves an error of about tol².
    """
    theta, (count, width) = start.copy(), start.shape
    hessians, is_settled = np.tile(np.eye(width), (count, 1, 1)), np.zeros(count, bool)
    active, tol = np.arange(count), np.broadcast_to(tol, count)
    for _ in range(_MOST_STEPS):
        slopes, curvatures = _derivatives(loss, z, y)
        gradient = designs.transposed_product(weight * slopes)
        hessian = designs.gram(weight * curvatures)
        step = np.matvec(inverses(hessian), gradient)
        change = designs.product(step)
        theta[active] -= step
        z, moved = z - change, np.abs(change).max(axis=1)
        ends, goes_on = moved <= tol[active], moved > tol[active]  # NaN does neither
        hessians[active[ends]], is_settled[active[ends]] = hessian[ends], True
        if not goes_on.any():
            break
        if not goes_on.all():
            y = y[goes_on] if y.ndim > 1 else y
            designs, weight, z = designs.take(goes_on), weight[goes_on], z[goes_on]
            active = active[goes_on]
    covariance = inverses(hessians)
    # On a unit diagonal, the inverse's trace is above the inverse of the least eigenvalue.
    trace = np.abs(diagonals(covariance) * diagonals(hessians)).sum(axis=1)
    return Optima(theta, covariance, is_settled & (trace < 1 / PLAIN))


def _derivatives(loss: ModelLoss, z: Array, y: Array) -> tuple[Array, Array]:
    """The first and the second. The logit's share one exponential, and need no logarithm."""
    if not isinstance(loss, LogitLoss):
        return loss.evaluate(z, y)[1], loss.curvature(z, y)
    odds_against = np.exp(-np.maximum(z, -_FARTHEST))
    p = 1 / (1 + odds_against)
    q = odds_against * p  # 1 − p would round to 0, and a separated fit would then seem settled
    return (1 - y) * p - y * q, p * q


def diagonals(matrices: Array) -> Array:
    return matrices.diagonal(axis1=1, axis2=2)


def inverses(hessians: Array) -> Array:
    """NaN for one that is not finite or has an empty column, and huge for one that is singular."""
    scale, identity = diagonals(hessians) ** -0.5, np.eye(hessians.shape[1])
    scales = scale[:, :, None] * scale[:, None]
    unit = hessians * scales + _JITTER * identity
    is_lost = ~np.isfinite(unit).all(axis=(1, 2))
    unit[is_lost], scales[is_lost] = identity, np.nan
    try:
        return np.linalg.inv(unit) * scales
    except np.linalg.LinAlgError:  # rounding cancelled the jitter exactly
        return np.full_like(unit, np.nan)
