"""Adaptive Gauss–Hermite quadrature over one effect in each group (Liu and Pierce, 1994).

A group's nodes are u = û + s·t, where s = H^(−½) and t are the standard normal's. With
P(u) = ℓ(u) + u²/2 and the rule's weights ω, the group's value is

    f = −log s − log Σ ω·exp(t²/2 − P(u)),

which with one node is Laplace's. Below, E is the mean over the nodes in proportion to those terms.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from ogive.families.loss import ModelLoss
from ogive.inference.mixed.pieces import Piece
from ogive.types import Array

MAX_NODES = 200


class Integral(NamedTuple):
    """What takes the place of the mode's own values in Laplace's formulas."""

    value: float  # without −log s
    slopes: Array  # E[ℓ′], by row
    effects: Array  # E[u], by group
    covariance: Any  # E[ℓ′·(u − û)], by row
    stretch: Any  # 1 − s·E[P′·t], by row: the value's slope by H, as a multiple of Laplace's


@cache
def _rule(nodes: int) -> tuple[Array, Array]:
    """The nodes, and log ω + t²/2."""
    points, weights = hermegauss(nodes)
    return points, np.log(weights / weights.sum()) + points**2 / 2


def integrate(
    piece: Piece, loss: ModelLoss, nodes: int, z: Array, mode: Array, loadings: Array, spread: Array
) -> Integral:
    """`z` is at the mode. `spread` is each group's s."""
    pattern, (points, log_weights) = piece.pattern, _rule(nodes)
    row_spread = spread[pattern.groups]
    reach, offsets = loadings[0] * row_spread, points[:, None] * spread
    exponents = log_weights[:, None] - (mode + offsets) ** 2 / 2
    slopes = np.empty((nodes, len(z)))
    for k, point in enumerate(points):
        losses, slopes[k] = loss.evaluate(z + point * reach, piece.y)
        exponents[k] -= pattern.by_group(piece.weighted(losses))
    largest = exponents.max(axis=0)
    shares = np.exp(exponents - largest)
    totals = shares.sum(axis=0)
    shares /= totals
    slopes *= shares.take(pattern.groups, axis=1)
    mean, by_point = piece.weighted(np.stack([np.ones(nodes), points]) @ slopes)
    covariance = by_point * row_spread
    of_prior = (shares * (mode + offsets) * offsets).sum(axis=0)
    stretch = 1 - pattern.by_group(loadings[0] * covariance) - of_prior
    effects = mode + (shares * offsets).sum(axis=0)
    value = -(largest + np.log(totals)).sum()
    return Integral(value, mean, effects, covariance, stretch[pattern.groups])
