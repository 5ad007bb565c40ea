"""The distribution of which members of each set are chosen, given how many are.

A subset of the right size has the probability Π eᶻ over its members, divided by the sum of that
over all such subsets. z has the shape (size, sets), and x has the
shape (columns, size, sets).
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from ogive.families.logit import sigmoid
from ogive.inference.conditional.sets import Panel
from ogive.kernels import formulas
from ogive.types import Array

_PADDING = -1e300  # a z that is never chosen, and unlike −∞ can be multiplied by 0
_NEGLIGIBLE = 40.0  # exp(−this) is below rounding error, beside a probability of 1/size
_NEAR = 0.25  # how far the expected count may be from the observed, once z is shifted
_SHIFT_STEPS = 200  # enough to halve any bracket down to rounding


class Chances(ABC):
    losses: Array  # each set's −log probability of the members that were chosen
    residuals: Array  # each member's chance of being chosen, less 1 if it was: the loss's gradient
    log_odds: Array  # roughly each member's, which says whether it is saturated

    @abstractmethod
    def relative(self, change: Array) -> Array:
        """A change in z, less the part that moves a whole set and so changes nothing."""

    @abstractmethod
    def covariance(self, x: Array, weight: Array | None) -> Array:
        """Of Σx over the chosen members, added up over the sets: the loss's Hessian."""


def chances(panel: Panel, z: Array) -> Chances:
    is_full = panel.sizes.min() == len(z)
    padded = z if is_full else np.where(panel.before(panel.sizes), z, _PADDING)
    return OneChosen(padded) if panel.has_one_chosen else SeveralChosen(panel, padded, z)


def sums(x: Array, by_member: Array) -> Array:
    """(columns, sets)."""
    return np.einsum("pjs,js->ps", x, by_member)


def _products(left: Array, right: Array) -> Array:
    """Σ left·rightᵀ over members, for arrays that are alike in memory."""
    if left.strides[1] < left.strides[2]:
        left, right = left.swapaxes(1, 2), right.swapaxes(1, 2)
    return left.reshape(len(left), -1) @ right.reshape(len(right), -1).T


class OneChosen(Chances):
    """The softmax. z is 0 for the chosen member."""

    def __init__(self, z: Array) -> None:
        self.log_odds = z - z.max(axis=0)
        self.residuals = shares = np.exp(self.log_odds)
        rest = shares[1:].sum(axis=0)
        self.losses, scale = formulas.softmax_loss(self.log_odds[0], rest)
        self.first = shares[0] * scale
        shares[0] = -rest
        shares *= scale

    def relative(self, change: Array) -> Array:
        return change

    def covariance(self, x: Array, weight: Array | None) -> Array:
        shares = self.residuals.copy("K")
        shares[0] = self.first
        centred = x - sums(x, shares)[:, None]
        centred *= np.sqrt(shares if weight is None else shares * weight)
        return _products(centred, centred)


class SeveralChosen(Chances):
    """By Fourier inversion, whose time is linear in a set's size and which cannot overflow.

    Let each member be chosen independently with p = σ(z + α), and q = 1 − p. Given that their count
    S is m, this is the distribution wanted, whatever α is. So the loss is the plain logit's plus
    log P(S = m), and α is set to make m a typical count. For an odd N,

        P(S = m) = (1/N)·Σₜ φₜ,   φₜ = e^(−imω)·Π(q + p·e^(iω)),   ω = 2πt/N,

    apart from P(S = m ± N) and beyond. Derivatives by z go inside the sum. N and the last t are set
    so that all that is left out is below rounding error, which takes at most about 30 terms.
    """

    def __init__(self, panel: Panel, z: Array, unpadded: Array) -> None:
        self.chosen, was_chosen = panel.chosen, panel.before(panel.chosen)
        self.log_odds = z = z + _shifts(panel, z, unpadded)
        self.p, self.q = sigmoid(z) * (z > _PADDING), sigmoid(-z)
        self.variances = self.p * self.q
        self.periods, self.terms = _periods(panel, self.variances.sum(axis=0))
        self.total, self.pull = np.ones(z.shape[1]), np.zeros_like(z)
        for turn, inverse, phi in self._terms():
            self.total += phi.real
            self.pull += (inverse * (phi * (turn - 1))).real
        self.pull *= self.variances / self.total  # the chance given m, less p
        losses, slopes = formulas.binomial(z, was_chosen)
        self.losses = losses.sum(axis=0) + np.log(self.total / self.periods)
        self.residuals = slopes + self.pull

    def _terms(self) -> Iterator[tuple[Array, Array, Array]]:
        """For t > 0: e^(iω), 1/(q + p·e^(iω)), and 2φ, since the term for −t is the conjugate."""
        for t in range(1, self.terms.max() + 1):
            angle = 2 * np.pi * t / self.periods  # never π, so no factor is zero
            factors = self.p * (turn := np.exp(1j * angle))
            factors += self.q
            phi = factors.prod(axis=0) * np.exp(-1j * angle * self.chosen) * (2 * (t <= self.terms))
            yield turn, np.reciprocal(factors, out=factors), phi

    def _typical(self, weighted: Array) -> Array:
        return weighted / np.maximum(self.variances.sum(axis=0), np.finfo(float).tiny)

    def relative(self, change: Array) -> Array:
        return change - self._typical((self.variances * change).sum(axis=0))

    def covariance(self, x: Array, weight: Array | None) -> Array:
        """In the term for t, a member's chance is p + pq·(e^(iω) − 1)/(q + p·e^(iω))."""
        weight = np.ones(len(self.total)) if weight is None else weight
        x = x - self._typical(sums(x, self.variances))[:, None]
        mean, share, own = sums(x, self.pull), weight / self.total, np.ones_like(self.p)
        between = -(mean * weight) @ mean.T
        for turn, inverse, phi in self._terms():
            own += (inverse * inverse * (phi * turn)).real
            inverse *= self.variances  # noqa: PLW2901
            moved = (sums(x, inverse.real) + 1j * sums(x, inverse.imag)) * (turn - 1)
            between += ((moved * (phi * share)) @ moved.T).real
        return between + _products(x * (own * self.variances * share), x)


def _shifts(panel: Panel, z: Array, unpadded: Array) -> Array:
    """Each set's α, by Newton's method inside a bracket."""
    even = np.log(panel.chosen / (panel.sizes - panel.chosen))
    low, high = even - unpadded.max(axis=0), even - unpadded.min(axis=0)
    shift = even - unpadded.mean(axis=0)
    for _ in range(_SHIFT_STEPS):
        p = sigmoid(z + shift)
        excess = p.sum(axis=0) - panel.chosen
        if not (is_far := np.abs(excess) > _NEAR).any():
            break
        low, high = np.where(excess < 0, shift, low), np.where(excess > 0, shift, high)
        newton = shift - excess / (p * (1 - p)).sum(axis=0)
        inside = np.where((low < newton) & (newton < high), newton, (low + high) / 2)
        shift = np.where(is_far, inside, shift)
    return shift


def _periods(panel: Panel, variance: Array) -> tuple[Array, Array]:
    """Each set's N, and its last t, from the variance v of S.

    P(|S − ES| ≥ d) ≤ 2·exp(−d²/(2v + 2d/3)) by Bernstein's inequality, and no count is further from
    m than the number not chosen. Also |φ| ≤ exp(−v·(1 − cos ω)).
    """
    variance, third = np.nan_to_num(variance), _NEGLIGIBLE / 3
    unlikely = third + np.sqrt(third**2 + 2 * _NEGLIGIBLE * variance) + _NEAR
    half = np.ceil(np.minimum(unlikely, panel.sizes - panel.chosen) / 2)
    widest = np.arccos(1 - _NEGLIGIBLE / np.maximum(variance, _NEGLIGIBLE / 2))
    periods = 2 * half + 1
    return periods, (widest * periods / (2 * np.pi)).astype(int)
