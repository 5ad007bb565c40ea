"""The range of penalties that suits a problem, taken from its data."""

import numpy as np

from ogive.data.source import total
from ogive.fitting.fitter import Fitter
from ogive.fitting.problem import Problem
from ogive.types import Array


def penalty_range(problem: Problem, l1_ratio: float) -> tuple[float, float]:
    """Two values of C: where the first column starts to count, and where nearly all of them do."""
    objective, penalties = problem.apart[0], problem.penalties
    sums = total(own.hessian_moments(own.origin).mean(axis=1) for own in problem.apart[:3])
    first, second = sums / min(len(problem.apart), 3)
    if not np.isfinite(second).all():
        problem.explain_bad_values()
    curvature = (second - first**2 / max(first[0], 1e-300))[1:]
    counted = (curvature > 1e-13 * second[1:]) & (penalties.l2 > 0)
    if not counted.any():
        return 1.0, 1.0
    # An L2 term halves a coefficient where it equals the column's curvature.
    halving = (curvature / penalties.l2)[counted]
    low, high = 1 / halving.max(), 1 / np.quantile(halving, 0.1)
    if l1_ratio:
        # An L1 term lets noise in where it equals the gradient's standard deviation.
        noise = objective.unit * np.quantile((np.sqrt(curvature) / penalties.l1)[counted], 0.1)
        low = max(_all_zero(problem, counted) * l1_ratio, low / 1000 * (l1_ratio < 1e-2))
        high = l1_ratio / noise + (1 - l1_ratio) * high * (l1_ratio < 1e-2)
    return float(low), float(max(low, high))


def _all_zero(problem: Problem, counted: Array) -> float:
    """The greatest C at which the lasso leaves every penalised coefficient at zero."""

    def limit(thetas: list[Array]) -> float:
        gradients = np.vstack(
            [o.evaluate(t).gradient for o, t in zip(problem.apart, thetas, strict=True)]
        )
        pull = (np.abs(gradients[:, 1:]).max(axis=0) / problem.penalties.l1)[counted].max()
        return 1 / (pull * (1 + 1e-8)) if pull > 0 else 1.0

    C = limit([objective.origin for objective in problem.apart])
    if problem.source.has_offsets or not np.all(problem.penalties.l1):  # fit what is free first
        C = limit(np.split(Fitter(problem).fit(1e-6 * C, 1.0).theta, len(problem.apart))) * (
            1 - 1e-3
        )
    return C
