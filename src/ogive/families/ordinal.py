"""Ordered levels, by a cumulative link: P(y ≤ k) = F(cutₖ − z).

A row of level k lies between a = cutₖ − z and b = cutₖ₋₁ − z, so its loss is −log(F(a) − F(b)).
That is convex in (a, b) wherever F has a log-concave density (Pratt, 1981).
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from ogive.data.blocks.block import TILE_VALUES, ranges
from ogive.data.labels import Labels, ordered_labels
from ogive.expressions import Expression, Z, constant
from ogive.families.binomial import Binomial
from ogive.families.family import Categorical
from ogive.families.logit import Logit
from ogive.families.loss import ModelLoss
from ogive.types import Array

_LARGEST_EXPONENT = 300.0  # beyond it the logit's loss is a straight line, to every digit
_CENTRAL = 2.0  # of z from a cut, within which every link moves about as the logit does


class Interval(NamedTuple):
    """Each row's loss ℓ(a, b), with its derivatives.

    Its Hessian is diag(upper_bend, lower_bend) + tie·[[1, −1], [−1, 1]]. The tie is huge for a
    narrow level, and is kept apart since it cancels along z.
    """

    loss: Array
    upper: Array  # ∂ℓ/∂a
    lower: Array  # ∂ℓ/∂b
    upper_bend: Array
    lower_bend: Array
    tie: Array


@dataclass(frozen=True)
class Ordinal(Categorical):
    """It has one output, whatever the number of levels. The cuts stand in for an intercept."""

    binary: Binomial  # whose inverse link is F
    cuts: tuple[float, ...] = ()  # rising, and empty before a fit
    levels: tuple[Any, ...] | None = None  # the order that the user gave, for reading y

    kind = "ordinal"
    is_ordered = True

    @property
    def link(self) -> str:  # type: ignore[override]
        return self.binary.link

    @property
    def scale(self) -> str:  # type: ignore[override]
        return self.binary.scale if isinstance(self.binary, Logit) else "latent scale"

    @property
    def ratio(self) -> str | None:  # type: ignore[override]
        """Under cloglog, z lowers the hazard, so exp(coefficient) is not a hazard ratio."""
        return self.binary.ratio if isinstance(self.binary, Logit) else None

    def labels(self, y: Any, n_rows: int) -> Labels:
        return ordered_labels(y, n_rows, self.levels)

    def parameters(self) -> dict[str, list[float]]:
        return {"cuts": list(self.cuts)}

    def with_parameters(self, parameters: dict[str, Any]) -> Self:
        cuts = np.array(parameters["cuts"], float)
        is_sound = cuts.ndim == 1 and len(cuts) and np.isfinite(cuts).all()
        if parameters.keys() != {"cuts"} or not (is_sound and (np.diff(cuts) > 0).all()):
            raise ValueError("the cuts are not rising numbers")
        return replace(self, cuts=tuple(cuts.tolist()), levels=None)

    def class_count(self, outputs: int) -> int | None:
        return len(self.cuts) + 1 if outputs == 1 else None

    def loss(self, outputs: int = 1, compiled: bool = False) -> OrdinalLoss:
        return OrdinalLoss(self.binary, np.array(self.cuts))

    def log_probabilities(self, z: Array) -> Array:
        z, loss, count = np.asarray(z, float), self.loss(), len(self.cuts) + 1
        out = np.empty((len(z), count))
        for rows in ranges(len(z), TILE_VALUES // count):
            out[rows] = -loss.of_every_level(z[rows]).loss
        return out

    def mean(self, z: Array) -> Array:
        return self.probabilities(z)

    def row_losses(self, z: Array, y: Array) -> Array:
        return self.loss().interval(z, y).loss

    def choices(self, z: Array, threshold: float) -> Array:
        tiles = ranges(len(z), TILE_VALUES // (len(self.cuts) + 1))
        return np.concatenate([self.log_probabilities(z[rows]).argmax(axis=1) for rows in tiles])

    def inverse_link(self) -> tuple[Expression, ...]:
        """Each level's probability, as the difference of whichever two tails are the smaller."""
        tails = self.binary.inverse_link()
        above, below = ([_at_cut(tail, cut) for cut in self.cuts] for tail in tails)
        between = (
            (
                "choose",
                ("less", Z, constant((low + high) / 2)),
                ("subtract", above[k], above[k + 1]),
                ("subtract", below[k + 1], below[k]),
            )
            for k, (low, high) in enumerate(pairwise(self.cuts))
        )
        return below[0], *between, above[-1]


def _at_cut(expression: Any, cut: float) -> Any:
    """With cut − Z in the place of Z."""
    if expression == Z:
        return "subtract", constant(cut), Z
    if not isinstance(expression, tuple):
        return expression
    return tuple(_at_cut(part, cut) for part in expression)


@dataclass(frozen=True, eq=False)
class OrdinalLoss(ModelLoss):
    """The loss at given cuts. y has the levels' codes."""

    binary: Binomial
    cuts: Array
    can_separate = True

    @cached_property
    def _edges(self) -> Array:
        return np.concatenate([[-np.inf], self.cuts, [np.inf]])

    @cached_property
    def _by_level(self) -> Array:
        """For the logit: the odds of a higher level and of a lower one at z = 0, and then
        −log(1 − exp(−gap)) with its derivatives by the lower cut."""
        edges, gap = self._edges, np.diff(self._edges)
        inside = -np.expm1(-gap)
        slope = np.exp(-gap) / inside
        odds = np.exp(np.minimum([-edges[1:], edges[:-1]], _LARGEST_EXPONENT))
        return np.array([*odds, -np.log(inside), slope, slope * (1 + slope)])

    def interval(self, z: Array, y: Array) -> Interval:
        y = y.astype(np.intp, copy=False)
        if isinstance(self.binary, Logit):
            return self._logit_interval(z, y)
        return _any_interval(self.binary, self._edges[1:].take(y) - z, self._edges.take(y) - z)

    def _logit_interval(self, z: Array, y: Array) -> Interval:
        """σ(a) − σ(b) = σ(a)·σ(−b)·(1 − exp(b − a)), whose last factor is the level's alone."""
        over, under, rest, slope, tie = (own.take(y) for own in self._by_level)
        sizes = z.max(initial=0), -z.min(initial=0), self.cuts[-1], -self.cuts[0]
        if all(size < _LARGEST_EXPONENT for size in sizes):  # one exponential serves both ends
            odds = np.exp(z)
            over, under = over * odds, under / odds
        else:
            ends = np.array([z - self._edges[1:].take(y), self._edges.take(y) - z])
            rest = rest + np.maximum(ends.max(axis=0) - _LARGEST_EXPONENT, 0.0)
            over, under = np.exp(np.minimum(ends, _LARGEST_EXPONENT))
        loss = np.log1p(over + under + over * under) + rest
        not_over, not_under = 1 / (1 + over), 1 / (1 + under)
        over *= not_over
        under *= not_under
        bends, tie = (over * not_over, under * not_under), np.broadcast_to(tie, loss.shape)
        return Interval(loss, -slope - over, slope + under, *bends, tie)

    def of_every_level(self, z: Array) -> Interval:
        """With the shape (rows, levels)."""
        return self.interval(z[:, None], np.arange(len(self.cuts) + 1))

    def evaluate(self, z: Array, y: Array | None) -> tuple[Array, Array]:
        assert y is not None
        found = self.interval(z, y)
        return found.loss, -(found.upper + found.lower)

    def curvature(self, z: Array, y: Array | None) -> Array:
        assert y is not None
        found = self.interval(z, y)
        return np.maximum(found.upper_bend + found.lower_bend, 0.0)

    def movement(self, z: Array, change: Array) -> tuple[Array, Array]:
        """Well beyond the outermost cuts, a row moves and saturates as one of two classes does."""
        low, high, movement = self.cuts[0], self.cuts[-1], np.abs(change)
        largest = movement.copy()
        if (is_far := (z < low - _CENTRAL) | (z > high + _CENTRAL)).any():
            far = z[is_far]
            found = self.binary.loss().movement(np.clip(far, low, high) - far, -change[is_far])
            movement[is_far], largest[is_far] = found
        return movement, largest

    def link(self, mean: Array) -> Array:
        return np.zeros(1)


def _any_interval(binary: Binomial, a: Array, b: Array) -> Interval:
    """F(a) − F(b), or else the same from the upper tails, where those are the smaller."""
    out = np.empty((len(Interval._fields), *a.shape))
    low = a < -b
    loss, upper, lower, upper_bend, lower_bend, tie = _difference(binary.success, a[low], b[low])
    out[:, low] = loss, upper, lower, upper_bend, lower_bend, tie
    loss, lower, upper, lower_bend, upper_bend, tie = _difference(binary.failure, b[~low], a[~low])
    out[:, ~low] = loss, upper, lower, upper_bend, lower_bend, tie
    return Interval(*out)


def _difference(tail: Any, near: Array, far: Array) -> tuple[Array, ...]:
    """−log(exp(−N) − exp(−R)) for N = tail(near) and R = tail(far), in the order of `Interval`."""
    is_open = np.isinf(far)
    (n, n1, n2), (r, r1, r2) = tail(near), tail(np.where(is_open, near, far))
    gap = np.where(is_open, np.inf, r - n)
    inside = -np.expm1(-gap)
    odds = np.exp(-gap) / inside
    both = odds * (1 + odds)
    near_bend = (1 + odds) * n2 + both * n1 * (n1 - r1)
    far_bend = both * r1 * (r1 - n1) - odds * r2
    return n - np.log(inside), (1 + odds) * n1, -odds * r1, near_bend, far_bend, both * n1 * r1
