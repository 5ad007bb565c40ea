"""Look for higher peaks of the marginal likelihood than the one that was climbed.

Small data often has one peak at a straight line and another at a curve. An outlier adds one at
which the only bend is across its gap. So each penalty's strength is tried over its whole range,
with the others held and the loss taken as quadratic. That needs no pass over the rows.

With the other coefficients integrated out, let the penalty's own have the information A and the
score b. At precisions P the negative log marginal likelihood is then, but for a constant,

    ½·log det(A + P) − ½·log det P − ½·bᵀ(A + P)⁻¹b.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from ogive.objective.objective import Objective
from ogive.penalties.penalty import Penalty
from ogive.smoothing.learning import Learned
from ogive.smoothing.posterior import Posterior
from ogive.smoothing.prior import Penalties
from ogive.solvers.result import Status
from ogive.types import Array

_DISTINCT = 0.02  # a smaller change in the log-likelihood is no other peak
_HIGHER = 0.25  # the rows cannot choose between peaks that are closer, so the first one stays
_SLACK = 0.25  # by which the quadratic loss, and holding the rest, may understate a peak
_BEYOND = 5.0  # in the log strength, past which every coefficient is free or is held at zero
_ROUNDING = 1e-12  # of a coefficient's own information, by which A may be out


def highest_peak(
    objective: Objective,
    learned: Learned,
    climbed: Callable[[Penalties, Learned], Learned],
    dispersed: bool,
) -> Learned:
    """`climbed` learns anew from a prior, and from a fit that is near."""
    free = np.count_nonzero(learned.posterior.ridge == 0)
    df = max(objective.scale * objective.total_weight - free, 1.0) if dispersed else np.inf
    cost = partial(_cost, objective, df)
    while learned.settled:
        assert isinstance(learned.prior, Penalties)
        theta = learned.solution.theta[0]
        for prior in other_peaks(theta, learned.posterior, learned.prior, df, _SLACK):
            trial = climbed(prior, learned)
            is_sound = trial.settled and trial.solution.status is Status.CONVERGED
            if is_sound and cost(trial) < cost(learned) - _HIGHER:
                learned = trial
                break
        else:
            break
    return learned


def other_peaks(
    theta: Array, posterior: Posterior, prior: Penalties, df: float, slack: float = -_HIGHER
) -> list[Penalties]:
    """A prior near each peak that is higher, or lower by under `slack`. The best comes first.

    `df` is the rows less the free coefficients if a dispersion is learned too, and otherwise inf.
    """
    covariance, found = posterior.covariance(), []
    hessian = posterior.curvatures[0].matrix / posterior.dispersion
    for k, shape in enumerate(prior.shapes):
        if not len(own := np.flatnonzero((shape > 0) & (hessian.diagonal() > 0))):
            continue
        # V's block is (A + P)⁻¹. To take P from its inverse would leave nothing of a small A.
        sides = np.column_stack([covariance[own] @ hessian[:, own], theta[own]])
        errors = np.sqrt(covariance.diagonal()[own, None])
        correlation = covariance[np.ix_(own, own)] / errors / errors.T
        solved = np.linalg.lstsq(correlation, sides / errors)[0] / errors
        sizes, learned = hessian.diagonal()[own], prior.strengths[k] * shape[own]
        information = (solved[:, :-1] + solved[:, :-1].T) / 2 + np.diag(_ROUNDING * sizes)
        rest = np.delete(prior.strengths, k) @ np.delete(prior.shapes[:, own], k, axis=0)
        balances = np.log(sizes / learned)
        for way in (-1, 1):
            steps = np.exp(way * np.arange(max((way * balances).max() + _BEYOND, 0) + 1))
            rises = _rises(information, solved[:, -1], rest + np.outer(steps, learned), df)
            is_past_a_dip = rises < np.maximum.accumulate(rises) - _DISTINCT
            if (least := rises.min(where=is_past_a_dip, initial=np.inf)) < slack:
                strengths = prior.strengths.copy()
                strengths[k] *= steps[is_past_a_dip & (rises < least + _DISTINCT)][0]
                found.append((least, replace(prior, strengths=strengths)))
    return [own for _, own in sorted(found, key=lambda pair: pair[0])]


def _rises(information: Array, score: Array, precisions: Array, df: float) -> Array:
    """The value at each row of precisions, less that at the first. It is inf if rounding wins."""
    scales = np.sqrt(np.abs(information.diagonal()) + precisions)
    matrices = information + precisions[:, None] * np.eye(len(score))
    matrices /= scales[:, None] * scales[..., None]
    signs, values = np.linalg.slogdet(matrices)
    matrices[signs <= 0], scores = np.eye(len(score)), score / scales
    values += np.log(scales**2 / precisions).sum(axis=1)
    explained = np.vecdot(scores, np.linalg.solve(matrices, scores[..., None])[..., 0])
    squares = explained[0] - explained  # the rise in the penalised sum of squares, which was df
    if np.isfinite(df):
        squares = df * np.log(np.maximum(1 + squares / df, _ROUNDING))
    return np.where(signs > 0, values - values[0] + squares, np.inf) / 2


def _cost(objective: Objective, df: float, learned: Learned) -> float:
    """The negative log marginal likelihood itself, at the best dispersion if there is one."""
    posterior, ridge = learned.posterior, learned.posterior.ridge
    value = objective.with_penalty(Penalty(ridge)).evaluate(learned.solution.theta).value
    if np.isfinite(df):
        value = df / 2 * np.log(max(value, np.finfo(float).tiny))
    return float(value + (posterior.log_determinant - np.log(ridge[ridge > 0]).sum()) / 2)
