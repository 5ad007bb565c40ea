"""Plain Newton steps, as R's `glm` takes them, for a small fit in which nothing is amiss.

Standard errors need the Hessian at the optimum, and these steps end with it in hand. A `Fitter`
would save no work at this size, and its own overhead would be most of the time.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from ogive.data.blocks.dense import DenseBlock
from ogive.data.sources.source import MemorySource
from ogive.families.logit import LogitLoss
from ogive.fitting.problem import Problem
from ogive.inference.information import PLAIN, inverse_transpose
from ogive.objective.objective import Point
from ogive.solvers import tuning
from ogive.solvers.factorisation import Cholesky
from ogive.types import Array

_MOST_WORK = 500_000  # rows × width²: beyond this a `Fitter` gains by taking fewer Hessians
_MOST_STEPS = 10  # a regular fit takes about five, and a separated one never ends
_SETTLED = 1e-6  # the largest change left in any z, which bounds the Hessian's relative error
# A column's mean square about its centre must be far from underflow, overflow and rounding error.
_HUGE, _VARIED = 1e100, 1e-6


class Optimum(NamedTuple):
    point: Point
    root: Array  # times its transpose, the inverse Hessian
    history: list[float]


def direct_optimum(problem: Problem) -> Optimum | None:
    """None if there is any doubt. A `Fitter` then finds the optimum, or says what is wrong.

    A separated row moves by about 1 at each step, so steps that settle rule separation out.
    """
    if not _is_suited(problem):
        return None
    objective, source = problem.joint, problem.source
    assert isinstance(source, MemorySource)
    loss, batch, block = objective.loss, source.batch, source.example
    settled = min(_SETTLED, problem.settings.tol) * objective.unit
    theta, history = objective.origin, list[float]()
    for _ in range(_MOST_STEPS):
        z = batch.linear_predictor(theta)
        losses, derivatives = loss.evaluate(z, batch.y)
        value = float(batch.weighted(losses).sum())
        gradient = block.transposed_product(batch.weighted(derivatives))
        if not (history and loss.is_quadratic):
            hessian = block.gram(batch.weighted(loss.curvature(z, batch.y))[0])
            lower, failed = lapack.dpotrf(hessian, 1)
        step = lapack.dpotrs(lower, gradient[0], 1)[0]
        history.append(value / objective.total_weight)
        if failed or not history[-1] <= min(history) * (1 + 1e-12) < np.inf:  # or it overshot
            return None
        decrement = gradient[0] @ step
        is_short = decrement <= settled**2 * hessian[0, 0]  # in the mean over rows
        if is_short and np.abs(batch.product(step[None])).max() <= settled:
            break
        if len(history) == 1 and isinstance(loss, LogitLoss) and batch.offset is None:
            if abs(theta[0, 0]) <= tuning.BALANCED:  # a longer first step, as in `line_search`
                step /= max(1 - decrement / objective.total_weight, tuning.LEAST_LEFT)
        theta = theta - step
    else:
        return None
    if history[-1] < tuning.CANCELLED * history[0]:  # so exact a fit needs a solver's refinement
        return None
    factor = Cholesky(hessian, True)
    squares = factor.diagonal[1:] / factor.diagonal[0]
    is_ordinary = (squares > np.square(_VARIED * block.centre) + 1 / _HUGE) & (squares < _HUGE)
    if not (is_ordinary.all() and factor.is_sound and factor.exceeds(PLAIN)):
        return None
    return Optimum(Point(theta, value, gradient), inverse_transpose(factor), history)


def _is_suited(problem: Problem) -> bool:
    settings, source, block = problem.settings, problem.source, problem.source.example
    is_small = source.n_rows * source.width**2 <= _MOST_WORK and not block.compiled
    is_dense = isinstance(source, MemorySource) and isinstance(block, DenseBlock)
    is_steered = settings.solver != "auto" or settings.max_iter is not None or settings.progress
    is_plain = problem.outputs == 1 and settings.fit_intercept and not settings.is_bounded
    return is_small and is_dense and is_plain and not is_steered
