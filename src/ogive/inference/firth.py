"""Firth's penalised likelihood, which has Jeffreys' prior as its penalty under any link."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from ogive.data.batch import Batch
from ogive.data.threads import total
from ogive.families import Family
from ogive.inference.information import Information
from ogive.inference.likelihood import ConstrainedNewton, Likelihood
from ogive.objective.objective import Objective, Point
from ogive.solvers.choice import minimise
from ogive.solvers.descent import descend
from ogive.solvers.result import Control, Solution
from ogive.types import Array

_ROUGHLY = Control(tol=1e-2, max_iter=25)
_SMALL = 20_000  # values. With more, the plain estimate is itself near the optimum.
_BASIN = 10.0  # of the log-likelihood
_CENTRAL = np.linspace(-5, 5, 1001)  # the linear predictors among which a row is most informative


@dataclass(frozen=True)
class FirthObjective(Objective):
    """The loss − ½·log det I, for the expected information I, plus a constant."""

    family: Family = field(kw_only=True)
    ceiling: float = 0.0  # the greatest possible log det I, which keeps the penalty above zero

    @classmethod
    def of(cls, objective: Objective, family: Family) -> FirthObjective:
        expected = replace(objective, loss=objective.loss.expected())
        flat = replace(expected, source=expected.source.transformed(partial(replace, offset=None)))
        root, at_zero = Information(flat).root(0 * objective.origin)
        weights = expected.loss.curvature(np.r_[0, _CENTRAL][None], None)[0]
        ceiling = at_zero + root.shape[1] * np.log(weights.max() / weights[0])
        return cls(**vars(expected), family=family, ceiling=ceiling)

    def evaluate(self, theta: Array, step: Array | None = None, single: bool = False) -> Point:
        point = super().evaluate(theta, step)
        try:
            root, log_det = Information(self).root(theta)
        except np.linalg.LinAlgError:
            point.value = np.inf
            return point
        point.value += (self.ceiling - log_det) / 2
        point.gradient -= self.source.sum(partial(_log_det_gradient, self.family, theta, root)) / 2
        return point

    def maximise(
        self, plain: Objective, information: Information, control: Control
    ) -> tuple[Likelihood, Solution]:
        """The likelihood can have several optima, as where one far row alone gives the
        information at a coefficient of zero. So it is also sought from the plain estimate's side.
        """
        origin = self.origin

        def from_point(start: Point, control: Control) -> tuple[Solution, Point]:
            root, none = information.root(start.theta)[0], np.empty((0, origin.size))
            return descend(self, ConstrainedNewton(information, root, none), start, control)

        solution, best = from_point(self.evaluate(origin), control)
        # Under separation the plain estimate runs away, so points short of it are tried too.
        towards = minimise(plain, _ROUGHLY).theta - origin
        small = self.source.n_rows * origin.size < _SMALL
        for k in range(8 if small else 3):
            start = self.evaluate(origin + towards / 2**k)
            # A start far above the best would take long, only to lead back to it.
            if start.value < best.value + small * _BASIN:
                reached = from_point(start, _ROUGHLY)[1]
                if reached.value < best.value - 1e-6:
                    solution, best = from_point(reached, control)
        return Likelihood(self, information, information.root(best.theta)[0], best), solution


def _log_det_gradient(family: Family, theta: Array, root: Array, batch: Batch) -> Array:
    """Σ w′(z)·xᵀI⁻¹x·x, where I = Σ w(z)·x·xᵀ."""

    def of_tile(tile: Batch) -> Array:
        x = tile.block.dense()
        rates = tile.weighted(family.information_derivative(tile.shifted(theta @ x.T)))
        return (rates * np.square(x @ root).sum(axis=1)) @ x

    return total(of_tile(batch.rows(rows)) for rows in batch.block.dense_tiles())
