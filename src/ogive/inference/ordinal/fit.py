"""Fit a request whose family is ordinal."""

from itertools import chain, pairwise
from typing import Any

import numpy as np

from ogive.checks import require, require_choice
from ogive.data.arrays import is_on_device
from ogive.data.batch import Batch
from ogive.data.labels import Labels
from ogive.data.records import Records
from ogive.data.values import level_name
from ogive.errors import InputError, Message, listed
from ogive.families.ordinal import Ordinal
from ogive.fitting.room import require_values
from ogive.fitting.targets import OneClassError
from ogive.inference import intervals
from ogive.inference.fitted import Dropped, Fitted
from ogive.inference.nuisance.fitted import NuisanceFit, check_options, require_few_columns
from ogive.inference.ordinal.analysis import OrdinalAnalysis
from ogive.inference.ordinal.order import require_order
from ogive.inference.ordinal.parallel import parallel_tests
from ogive.inference.ordinal.responses import LevelResponse, level_intervals
from ogive.inference.ordinal.result import OrdinalRegression
from ogive.inference.request import Request
from ogive.inference.responses import Total
from ogive.types import Array

_NAME = "an ordinal model"
_SHOWN_CUTS = 20  # the most that a summary has
_MOST_JOINT = 1000  # levels, for what needs the covariance of every pair of cuts
_VALUES_BY_CELL = 20  # that an interval needs for each row and level
_SHOWN = "term", "estimate", "ci_low", "ci_high", "std_error"  # of the cuts' columns


def fit(request: Request) -> OrdinalRegression:
    family = request.family
    assert isinstance(family, Ordinal)
    _check(request)
    try:
        problem = request.problem()
    except OneClassError:
        raise InputError("The outcome has only one level in the rows used. It needs two.") from None
    if family.levels is None:
        require_order(request, problem)
    require_few_columns(problem)
    levels, width = len(problem.targets.classes), problem.source.width
    shape = f"An ordinal fit of {levels:,} levels × {width - 1:,} features"
    require_values(8 * levels * width, shape, "Round the outcome, or use fewer features.")
    return OrdinalRegression(OrdinalFit(OrdinalAnalysis(problem), request), request)


def _check(request: Request) -> None:
    settings, formula = request.settings, request.formula
    request.refuse(_NAME, "trials", "baseline", "quadrature", "reml", "bias_correction")
    check_options(request, _NAME)
    require(settings.positive is None, "positive", settings.positive, f"left out of {_NAME}")
    if formula:
        formula.refuse_all_but([], _NAME)
    if formula and len(formula.outcomes) > 1:
        raise InputError(
            "An ordinal model has one outcome, and no cbind(). For counts, give a row for each "
            + Message("level, with `weights=` and `weight_type='frequency'`.")
        )
    if not settings.fit_intercept:
        raise InputError(
            "An ordinal model's cuts take the place of an intercept, so it cannot be left out. "
            + Message("Remove - 1, + 0 or `fit_intercept=False`.")
        )
    if is_on_device(request.given.X):
        raise InputError("An ordinal fit does not run on a GPU. Copy the data to the host.")


class OrdinalFit(NuisanceFit):
    name = _NAME
    likelihood = "the likelihood of ordered levels"
    analysis: OrdinalAnalysis

    def __init__(self, analysis: OrdinalAnalysis, request: Request) -> None:
        super().__init__(analysis, request)
        estimates, family = self.estimates, analysis.family
        assert estimates.counts is not None
        estimates.counts = estimates.counts[self.problem.targets.totals > 0]
        estimates.statistics.pop("events", None)
        estimates.notes.append(
            f"The {family.link} of the chance of a level or a lower one is its cut less the terms, "
            "so a positive estimate favours higher levels."
        )
        if empty := self._empty_levels():
            estimates.notes.append(f"Left out, since no observation has it: {listed(empty, 30)}.")
        if len(family.cuts) <= _SHOWN_CUTS:
            estimates.tables.append(("Cuts, with 95% Wald intervals", self._shown_cuts()))
        else:
            estimates.notes.append(f"The {len(family.cuts):,} cuts are not shown. cuts() has them.")
        if len(analysis.classes) > _MOST_JOINT:
            reason = (
                f"are limited to {_MOST_JOINT:,} levels, since each level has its own, and this "
                f"outcome has {len(analysis.classes):,}. Round or merge its values."
            )
            self.refusals = {
                "margins": f"Marginal effects {reason}",
                "intervals": f"Intervals for predictions {reason}",
            }

    def _empty_levels(self) -> list[Any]:
        y, targets = self.problem.sample.y, self.problem.targets
        assert isinstance(y, Labels)
        named = dict.fromkeys(chain(*y.orders, targets.classes[targets.totals == 0].tolist()))
        used = set(self.analysis.classes.tolist()) if named else set()
        return [level for level in named if level not in used]

    def cuts(self, level: float) -> dict[str, Any]:
        names = list(map(level_name, self.analysis.classes.tolist()))
        terms = [f"{low}|{high}" for low, high in pairwise(names)]
        values = np.array(self.model.family.parameters()["cuts"])
        return {"term": terms} | self.estimates.tests(values, self.analysis.cut_errors, level)

    def _shown_cuts(self) -> dict[str, Any]:
        columns = self.cuts(0.95)
        return {name: columns[name] for name in _SHOWN}

    def parallel_tests(self) -> dict[str, Dropped]:
        return parallel_tests(self, self.analysis)

    def tested_against(self, smaller: Fitted) -> Dropped | None:
        """Fits are nested only if their levels have one order, or a symmetric link reverses it."""
        assert isinstance(smaller, OrdinalFit)
        ours, theirs = (own.analysis.classes.tolist() for own in (self, smaller))
        is_shifted = any(own.problem.source.has_offsets for own in (self, smaller))
        may_reverse = self.model.link != "cloglog" and not is_shifted
        if ours == theirs or (may_reverse and ours == theirs[::-1]):
            return None
        df = smaller.estimates.statistics["df_residual"] - self.estimates.statistics["df_residual"]
        return Dropped(df, note="no test: the levels are in different orders")

    def residuals(self, kind: str) -> Array:
        require_choice("kind", kind, ("deviance", "pearson", "response"))
        if kind == "pearson":
            raise InputError("An ordinal model has only 'deviance' and 'response' residuals.")
        if kind == "deviance":
            return super().residuals(kind)
        analysis, family = self.analysis, self.analysis.family
        levels, theta = len(analysis.classes), analysis.theta
        what = f"Residuals for {levels:,} levels"
        require_values(3 * levels * self.problem.n_rows, what, "Use the deviance residuals.")

        def of_batch(batch: Batch) -> list[Array]:
            chances = family.probabilities(batch.linear_predictor(theta)[0])
            return [np.equal.outer(np.asarray(batch.y), np.arange(levels)) - chances]

        return np.concatenate(analysis.objective.source.sum(of_batch))

    @property
    def outcome_labels(self) -> Array:
        return self.analysis.classes

    def response(
        self, records: Records | None, batch: Batch, z: Array, weight: Array
    ) -> LevelResponse:
        return LevelResponse(self.analysis.family, batch, z, weight)

    def roots(self, total: Total) -> Array:
        by_theta = np.hstack([total.gradient[:, 0, self.analysis.columns], total.own])
        return by_theta @ self.analysis.joint_root

    def predicted(self, inputs: Any, z: Array, new: bool, level: float) -> dict[str, Any]:
        analysis, classes = self.analysis, self.analysis.classes
        what = f"Intervals for {len(z):,} rows × {len(classes):,} levels"
        require_values(_VALUES_BY_CELL * len(z) * len(classes), what, "Predict for fewer rows.")
        of_design, of_cuts = np.split(analysis.joint_root, [len(analysis.columns)])
        moves, rows = np.full((len(z), of_cuts.shape[1]), np.nan), np.flatnonzero(~np.isnan(z))
        if len(rows):
            directions = [self.problem.coefficients(analysis.widened(of_design.T))]
            moves[rows] = intervals.moves(self.model.schema, inputs[rows], directions)[0]
        family = self.model.family
        assert isinstance(family, Ordinal)
        columns = level_intervals(family, z, moves, of_cuts, self.estimates.quantile(level))
        labels = {
            "row": np.tile(np.arange(len(z)), len(classes)),
            "outcome": np.repeat(classes.astype(str), len(z)),
        }
        return labels | {name: own.T.ravel() for name, own in columns.items()}
