"""Adaptive Gauss–Hermite quadrature over one effect in each group (Liu and Pierce, 1994).

A group's nodes are u = û + s·t, where s = H^(−½) and t are the standard normal's. With
P(u) = ℓ(u) + u²/2 and the rule's weights ω, the group's value is

    f = −log s − log Σ ω·exp(t²/2 − P(u)),

which with one node is Laplace's. Below, E is the mean over the nodes in proportion to those terms.
"""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from ogive.inference.mixed.elimination import Elimination
from ogive.inference.mixed.rows import RowLosses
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


class Quadrature:
    """For one piece. `at` gives its rows' losses, and z and `hessian` are at the `mode`."""

    def __init__(
        self,
        at: Callable[[Array], RowLosses],
        nodes: int,
        z: Array,
        mode: Array,
        hessian: Elimination,
    ) -> None:
        self.at, self.z, self.mode, self.pattern = at, z, mode, hessian.pattern
        self.loadings, (self.points, log_weights) = hessian.loadings[0], _rule(nodes)
        spread = np.sqrt(hessian.head[0, 0])
        self.row_spread, self.offsets = spread[self.pattern.groups], self.points[:, None] * spread
        exponents = log_weights[:, None] - (mode + self.offsets) ** 2 / 2
        self.slopes = np.empty((nodes, len(z)))
        for k, rows in enumerate(self._each_node()):
            self.slopes[k] = rows.slopes
            exponents[k] -= self.pattern.by_group(rows.losses)
        largest = exponents.max(axis=0)
        terms = np.exp(exponents - largest)
        totals = terms.sum(axis=0)
        self.value, self.shares = -(largest + np.log(totals)).sum(), terms / totals

    def _each_node(self) -> Iterator[RowLosses]:
        reach = self.loadings * self.row_spread
        return (self.at(self.z + point * reach) for point in self.points)

    def integral(self) -> Integral:
        groups, mean, by_point = self.pattern.groups, np.zeros(len(self.z)), np.zeros(len(self.z))
        for point, shares, slopes in zip(self.points, self.shares, self.slopes, strict=True):
            mean += (own := shares.take(groups) * slopes)
            by_point += point * own
        covariance, moves = by_point * self.row_spread, self.shares * self.offsets
        of_prior = (moves * (self.mode + self.offsets)).sum(axis=0)
        stretch = 1 - self.pattern.by_group(self.loadings * covariance) - of_prior
        return Integral(
            self.value, mean, self.mode + moves.sum(axis=0), covariance, stretch[groups]
        )

    def fixed_hessian(self, effects: Array, left: Array) -> Array:
        """The integral's Hessian in β is E[P″] − Var(P′) (Louis, 1982).

        The nodes move with the mode, by −`effects`, so z moves by `left`. That changes no
        integral, and keeps the variance small, and with it the rule's error.
        """
        groups, curvature = self.pattern.groups, np.zeros(len(self.z))
        mean, hessian = np.zeros_like(effects), effects.T @ effects
        for k, rows in enumerate(self._each_node()):
            shares = self.shares[k]
            curvature += shares.take(groups) * rows.observed
            scores = self.pattern.design(rows.slopes[None]).T @ left
            scores -= (self.mode + self.offsets[k])[:, None] * effects
            mean += (weighted := shares[:, None] * scores)
            hessian -= weighted.T @ scores
        return hessian + mean.T @ mean + (left.T * curvature) @ left
