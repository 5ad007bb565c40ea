"""Which penalties to try: their range from the data, and a search along it."""

from collections.abc import Callable

import numpy as np

from ogive.data.threads import total
from ogive.fitting.fitter import Fitter
from ogive.fitting.problem import Problem
from ogive.types import Array

_MOST_CS = 60
_SPECTRUM_ROWS, _SPECTRUM_COLUMNS = 5000, 300  # more columns than these leave no gap in it
_COLLINEAR = 1e-11  # an eigenvalue of the correlations below which only rounding parts the columns


def penalty_range(problem: Problem, l1_ratio: float) -> tuple[float, float]:
    """Two values of C: where the first column starts to count, and where nearly all of them do."""
    objective, penalties = problem.apart[0], problem.penalties
    sums = total(own.hessian_moments(own.origin).mean(axis=1) for own in problem.apart[:3])
    first, second = sums / min(len(problem.apart), 3)
    if not np.isfinite(second).all():
        problem.explain_bad_values()
    curvature = (second - first**2 / first[0] if first[0] > 0 else second)[1:]
    counted = (curvature > 1e-13 * second[1:]) & penalties.applies
    if not counted.any():
        return 1.0, 1.0
    # An L2 term halves a coefficient where it equals the column's curvature.
    halving = penalties.over_l2(curvature)[counted]
    low, high = 1 / halving.max(), 1 / np.quantile(halving, 0.1, method="lower")
    if l1_ratio:
        # An L1 term lets noise in where it equals the gradient's standard deviation.
        noise = objective.unit * np.quantile(penalties.over_l1(np.sqrt(curvature))[counted], 0.1)
        low = max(_all_zero(problem, counted) * l1_ratio, low / 1000 * (l1_ratio < 1e-2))
        high = l1_ratio / noise + (1 - l1_ratio) * high * (l1_ratio < 1e-2)
    return float(low), float(max(low, high))


def least_variance(problem: Problem) -> float:
    """Of any combination of the standardised columns that varies at all.

    The difference of two close columns, such as a start and an end, can matter, yet counts only at
    an L2 penalty that is this many times as strong as that at which each of them does.
    """
    schema = problem.schema
    count = schema.width if schema.width <= _SPECTRUM_COLUMNS else schema.n_numeric
    if not 1 < count <= _SPECTRUM_COLUMNS:
        return 1.0
    X = problem.source.sample(_SPECTRUM_ROWS).counted().block.columns(np.arange(count)).dense()
    X = X[:, np.ptp(X, axis=0) > 0] if len(X) else X
    if min(X.shape) < 2 or not np.isfinite(correlations := np.corrcoef(X.T)).all():
        return 1.0
    values = np.linalg.eigvalsh(correlations)
    return float(values[values > _COLLINEAR].min())


def _all_zero(problem: Problem, counted: Array) -> float:
    """The greatest C at which the lasso leaves every penalised coefficient at zero."""

    def limit(thetas: list[Array]) -> float:
        pairs = zip(problem.apart, thetas, strict=True)
        gradients = np.vstack([objective.evaluate(theta).gradient for objective, theta in pairs])
        # Zero meets the KKT conditions while C·|gradient| is within each column's L1 strength.
        most = problem.penalties.over_l1(np.abs(gradients[:, 1:]).max(axis=0))[counted].max()
        return 1 / (most * (1 + 1e-8)) if most > 0 else 1.0

    C = limit([objective.origin for objective in problem.apart])
    if problem.source.has_offsets or not problem.penalties.applies.all():  # fit what is free first
        theta = Fitter(problem).fit(1e-6 * C, 1.0).theta
        C = limit(np.split(theta, len(problem.apart))) * (1 - 1e-3)
    return C


class AdaptiveGrid:
    """Looks for the best score among the values C = 10^(k/4), for whole k."""

    def __init__(
        self, score: Callable[[float], float], sparse: bool, wide: bool, flat: float
    ) -> None:
        """`sparse` says that there is an L1 term. A relative gain below `flat` is not chased."""
        self.score, self.sparse, self.wide, self.flat = score, sparse, wide, flat
        self.stride = 2 if sparse else 4
        self.scores: dict[int, float] = {}

    def search(self, low: float, high: float) -> None:
        """Go on until the best is at neither edge, and then halve the steps beside it."""
        scores, stride, half = self.scores, self.stride, self.stride // 2
        first = stride * int(np.floor(4 * np.log10(low) / stride))
        self._visit(first, first + stride)
        while len(scores) < _MOST_CS and (self._may_hide_more(high) or self._gains(max(scores))):
            if (edge := max(scores)) - half in scores and self._gains(edge):
                self._visit(edge + half)  # the best is near, and overshooting it is costly
                continue
            self._visit(edge := edge + stride)
            # Weak penalties cost the most, so look inside first if the rise has all but ended.
            rises = np.diff([scores[edge - back * stride] for back in (2, 1, 0)])
            if 0 < 3 * rises[1] < rises[0]:
                self._visit(edge - half)
        while not self.sparse and len(scores) < _MOST_CS and self._gains(min(scores)):
            self._visit(min(scores) - stride)
        best = max(scores, key=scores.__getitem__)
        beside = (best + half, best - half)
        self._visit(*(r for r in beside if min(scores) < r < max(scores) and r not in scores))

    def _visit(self, *exponents: int) -> None:
        for k in exponents:
            self.scores[k] = self.score(10 ** (k / 4))

    def _gains(self, edge: int) -> bool:
        score = self.scores[edge]
        rest = [own for k, own in self.scores.items() if k != edge]
        perfect = -1e-6 * abs(rest[0]) < score <= 0
        return not perfect and score - max(rest) > self.flat * abs(score)

    def _may_hide_more(self, high: float) -> bool:
        """Columns in small units have yet to count, and overfitting has not set in.

        With more columns than rows, the first columns to count are enough to overfit.
        """
        edge, best = max(self.scores), max(self.scores.values())
        allowed = 0.0 if self.wide else 0.05 * abs(best)
        return 10 ** (edge / 4) < high and self.scores[edge] >= best - allowed
