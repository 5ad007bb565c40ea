"""An ordinal fit's optimum, with the covariance of its slopes and of its cuts."""

from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from ogive.data.batch import Batch
from ogive.data.blocks.block import ranges
from ogive.families.ordinal import Ordinal
from ogive.fitting.problem import Problem
from ogive.inference.nuisance.analysis import NuisanceAnalysis
from ogive.inference.nuisance.newton import optimum
from ogive.inference.ordinal.objective import OrdinalObjective, scores
from ogive.inference.sandwich import Meat, Sandwich, Scores, counts
from ogive.inference.survey import SurveyDesign
from ogive.model.model import Model
from ogive.objective.objective import Objective
from ogive.types import Array

_CUTS_AT_ONCE = 64  # whose robust errors share a pass


class OrdinalAnalysis(NuisanceAnalysis):
    """The problem's family has the cuts for its centred design, and the model's for raw columns."""

    separated = (
        "The levels are separated by {}, so no finite estimates exist. Merge rare levels, or merge "
        "or drop what separates them."
    )
    sandwich: Sandwich | None = None  # once robust errors have been asked for

    def __init__(self, problem: Problem) -> None:
        family = problem.family
        assert isinstance(family, Ordinal)
        totals = problem.targets.totals[problem.targets.totals > 0]
        below, above = np.cumsum(totals)[:-1], np.cumsum(totals[::-1])[-2::-1]
        cuts = family.binary.quantile(np.minimum(below / (below + above), 1 - 2**-53))
        problem.family = replace(family, cuts=tuple(cuts.tolist()), levels=None)
        super().__init__(problem)
        loss = self.own.split(self.whole.best.theta)[0]
        problem.family = self.family = replace(family, cuts=tuple(loss.cuts.tolist()), levels=None)
        self.start, self.objective = self.objective, replace(self.objective, loss=loss)

    def objective_of(self, plain: Objective) -> OrdinalObjective:
        self.own = OrdinalObjective.of(plain)
        return self.own

    def _model(self) -> Model:
        model = super()._model()
        cuts = np.array(self.family.cuts) - model.intercept
        family = replace(self.family, cuts=tuple(cuts.tolist()))
        return replace(model, family=family, intercept=np.zeros(1), classes=self.classes)

    def _statistics(self) -> dict[str, float]:
        problem, source = self.problem, self.objective.source
        null = self.family.null_loss(problem.targets.totals, None)
        if source.has_offsets:
            empty = OrdinalObjective.of(self.start.restricted(np.zeros(1, int)))
            point, solution = optimum(empty, None)
            self._note_status(solution, "The fit for the null deviance")
            null = point.value
        return self.goodness(source.sum(_observations), null, len(self.family.cuts))

    def _meat(self, cov: str, n: float, design: SurveyDesign | None) -> Meat:
        """The cuts count as one intercept, since there may be one for each row."""
        self.sandwich = Sandwich(cov, n, len(self.columns), design)
        return self._meat_along(self.whole.root.of_slopes)

    def _meat_along(self, directions: Array) -> Meat:
        assert self.sandwich is not None
        of_tile = partial(scores, *self.own.split(self.whole.best.theta), directions)
        return self.sandwich.meat(Scores(self.objective.source, of_tile))

    @cached_property
    def joint_root(self) -> Array:
        """Of the covariance of the whole θ, whose size goes with the square of the levels."""
        root = self.whole.root @ np.eye(self.whole.best.theta.size - 1)
        return root if self.sandwich is None else self._meat_along(root).around(root)

    @cached_property
    def cut_errors(self) -> Array:
        """Of the cuts for raw columns, which are the centred ones less the design's intercept."""
        root, width = self.whole.root, len(self.columns)
        intercept = self.problem.coefficients(self.widened(np.eye(width)))[1]
        if self.sandwich is None:
            shared = root.of_slopes[width:] - intercept @ root.of_slopes[:width]
            return np.sqrt(root.curvature.variances() + np.vecdot(shared, shared))
        count, variances = len(self.family.cuts), []
        for part in ranges(count, _CUTS_AT_ONCE):
            own = np.eye(part.stop - part.start, count, part.start)
            rows = np.hstack([np.tile(-intercept, (len(own), 1)), own])
            variances.append(self._meat_along(root @ (rows @ root).T).matrix.diagonal())
        return np.sqrt(np.concatenate(variances))


def _observations(batch: Batch) -> float:
    return float(((batch.weighted(np.ones(batch.block.n_rows)) > 0) * counts(batch)).sum())
