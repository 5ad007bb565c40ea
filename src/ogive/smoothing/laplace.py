"""Finish learning a prior on the Laplace approximation itself, as mgcv's REML does.

`learn` holds the rows' curvature fixed while it changes the strengths. But the curvature moves with
θ, which matters where events are few. With precisions P and H the loss's Hessian, this minimises

    loss(θ) + θᵀPθ/2 + ½·log det(H + P) − ½·log det P

by Newton's method on the logarithms of the strengths (Wood, JRSS B 73, 2011).
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from ogive.data.batch import Batch
from ogive.data.blocks.spline import SplineBlock
from ogive.data.threads import total
from ogive.families.loss import ModelLoss
from ogive.objective.objective import Objective, Point
from ogive.penalties.penalty import Penalty
from ogive.smoothing.learning import Learned, PosteriorBFGS, exact_curvature
from ogive.smoothing.posterior import Posterior
from ogive.smoothing.prior import Penalties
from ogive.solvers.descent import descend
from ogive.solvers.result import Control, Solution
from ogive.types import Array

_NEAR = 2e-4  # the last step's squared length, in standard errors of the log strengths
_LONGEST = 5.0  # step in a log strength
_HALVINGS = 8
_FLAT = 1e-7
# A penalty that leaves fewer degrees of freedom than this has too little slope to move by.
_PINNED = 0.02
_NUDGE = 1e-4  # of z, for the curvature's derivative


def strength_derivatives(theta: Array, covariance: Array, precisions: Array) -> tuple[Array, Array]:
    """Of the negative log marginal likelihood by the log strengths, at a fixed curvature.

    `precisions` has a row for each penalty, and `covariance` is the posterior's.
    """
    whole, pulls = precisions.sum(axis=0), precisions * theta
    shares = np.divide(precisions, whole, np.zeros(precisions.shape), where=whole > 0)
    gradient = (pulls @ theta + precisions @ covariance.diagonal() - shares.sum(axis=1)) / 2
    overlaps = shares @ shares.T - precisions @ np.square(covariance) @ precisions.T
    return gradient, np.diag(gradient) + overlaps / 2 - pulls @ covariance @ pulls.T


@dataclass(frozen=True, eq=False)
class _Mode:
    """The optimum under one prior, and the posterior about it."""

    objective: Objective
    prior: Penalties
    solution: Solution

    @cached_property
    def posterior(self) -> Posterior:
        return Posterior(exact_curvature(self.objective, self.solution.theta), self.prior.precision)

    @cached_property
    def point(self) -> Point:
        return self.objective.evaluate(self.solution.theta)

    @cached_property
    def value(self) -> float:
        precision = self.prior.precision
        determinants = self.posterior.log_determinant - np.log(precision[precision > 0]).sum()
        return self.point.value + determinants / 2

    def step(self) -> tuple[Array, bool]:
        """Newton's, and whether it is too short to take."""
        theta, prior, covariance = self.solution.theta, self.prior, self.posterior.covariance()
        precisions, objective = prior.strengths[:, None] * prior.shapes, self.objective
        gradient, hessian = strength_derivatives(theta[0], covariance, precisions)
        root = self.posterior.blocks[0].root.T
        tilt = objective.source.sum(partial(_determinant_slopes, objective.loss, theta, root))
        gradient -= precisions * theta @ covariance @ tilt * (objective.scale / 2)
        values, vectors = np.linalg.eigh(hessian)
        step = -vectors @ (gradient @ vectors / np.maximum(np.abs(values), _FLAT))
        is_short = -gradient @ step < _NEAR
        freedom = precisions @ (self.posterior.edf / np.maximum(prior.precision, 1e-300))
        pinned = (freedom < _PINNED) & (gradient > _PINNED * freedom + _FLAT**2) & (freedom > 0)
        step *= min(_LONGEST / np.abs(step).max(initial=_FLAT), 1.0)
        step[pinned] = np.log(freedom[pinned] / (2 * _PINNED))
        return step, bool(is_short and not pinned.any())

    def moved(self, step: Array, control: Control) -> _Mode:
        prior = replace(self.prior, strengths=self.prior.strengths * np.exp(step))
        objective = self.objective.with_penalty(Penalty(prior.precision))
        guess = Posterior(self.posterior.curvatures, prior.precision)
        start = objective.repenalised(self.point, self.objective.penalty)
        method = PosteriorBFGS(objective, control.tol, guess)
        return _Mode(objective, prior, descend(objective, method, start, control)[0])


def refined(objective: Objective, learned: Learned, control: Control, steps: int) -> Learned:
    """For one output with no dispersion, and dense `Penalties`. Its curvature is at its own θ."""
    prior, settled = learned.prior, False
    assert isinstance(prior, Penalties)
    mode = _Mode(objective.with_penalty(Penalty(prior.precision)), prior, learned.solution)
    for _ in range(steps):
        step, settled = mode.step()
        if settled:
            break
        trials = (mode.moved(step / 2**k, control) for k in range(_HALVINGS))
        if (lower := next((own for own in trials if own.value < mode.value), None)) is None:
            settled = True  # the slope is exact, so only rounding is left
            break
        mode = lower
    return Learned(mode.solution, mode.prior, mode.posterior, learned.point, settled)


def _determinant_slopes(loss: ModelLoss, theta: Array, root: Array, batch: Batch) -> Array:
    """The gradient of log det(H + P) by θ: Σ h′·(xᵀVx)·x over the rows, where V = root·rootᵀ."""

    def of_tile(tile: Batch) -> Array:
        z, block = tile.linear_predictor(theta), tile.block
        rise = loss.curvature(z + _NUDGE, tile.y) - loss.curvature(z - _NUDGE, tile.y)
        if isinstance(block, SplineBlock):
            variances = block.quadratic_forms(root)
        else:
            variances = np.square(block.dense() @ root).sum(axis=1)
        return block.transposed_product(tile.weighted(rise) * variances)[0] / (2 * _NUDGE)

    block = batch.block
    tiles = block.tiles() if isinstance(block, SplineBlock) else block.dense_tiles()
    return total(of_tile(batch.rows(rows)) for rows in tiles)
