"""A fit's model on a resample of its rows, and its linear predictor for all the original rows."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ogive.data.arrays import on_host
from ogive.data.records import SECOND_GROUP, STRATA, SUBPOPULATION, Records
from ogive.data.table import Levels
from ogive.errors import InputError, SeparationError
from ogive.features.formula.syntax import columns_in
from ogive.fitting.problem import Problem
from ogive.fitting.targets import OneClassError
from ogive.inference.batched import newton
from ogive.inference.batched.each import attempt
from ogive.inference.batched.resampling import Observations, groupings, lies_within, units_of
from ogive.inference.dispatch import method_of
from ogive.inference.plain import PlainFit, analyse
from ogive.inference.regression import Regression
from ogive.model.model import Model
from ogive.types import Array

_WIDEST, _MOST_VALUES = 150, 20_000_000  # of a design that is stacked, and so made dense
_SETTLED = 1e-3  # the last step's largest change in z, which leaves an error under 1e-6
_ALIASED = "It lacks a level, or some of its terms are aliased."
_ABSENT = "It lacks a class."
SEPARATED = "Its classes are separated."


class Refits:
    """Any model is fitted anew to the drawn rows, with its knots, smoothing and variances.

    `rows`, `y` and `weight` are of what is scored. A row of shares is scored as one of each class.
    """

    def __init__(self, fit: Regression) -> None:
        self.fit, self.request, self.problem = fit, fit.request, fit.fitted.problem
        every = self.problem.dataset.records("The bootstrap")
        weight = np.ones(len(every)) if every.weight is None else np.asarray(every.weight, float)
        self.kept = np.flatnonzero(weight > 0)
        self.records = every if len(self.kept) == len(every) else every[self.kept]
        self.units, self.notes = units_of(self.request, self.records)
        self._renamed = self._columns_to_rename()
        self.rows, self.weight = np.arange(len(self.kept)), weight[self.kept]
        self.y = np.asarray(self.problem.targets.encode(self.records)[0])
        if self.problem.dataset.reader.shares:
            weight = np.r_[self.weight * (1 - self.y), self.weight * self.y]
            self.y, self.rows = np.divmod(np.flatnonzero(weight), len(self.kept))
            self.weight = weight[weight > 0]

    def weights(self, draws: Array) -> Array:
        """Of the scored rows in one resample."""
        return self.weight * self.units.factors(draws)[self.rows]

    def apparent(self) -> Array:
        return self._predictor(self.fit.estimates.model)

    def predictors(self, draws: list[Array], weights: Array) -> list[Array | InputError]:
        """z of the scored rows under each resample's fit, or why there is none."""
        return [attempt(self._refitted, own) for own in draws]

    @cached_property
    def _inputs(self) -> Any:
        return self.request.on_rows(np.asarray(self.records.places)).given.X

    def _predictor(self, model: Model) -> Array:
        """The model of the estimates has no group effects, so each group is taken as a new one."""
        z = np.asarray(on_host(model.decision_function(self._inputs, self.records.offset)))
        if not np.isfinite(z).all():
            raise InputError(_ALIASED)
        return z[self.rows]

    def _columns_to_rename(self) -> dict[str, Levels]:
        """Those that name groups within a unit. A unit that is drawn twice makes two of each."""
        if not (ways := groupings(self.request, self.records)):
            return {}
        assert self.request.formula is not None
        within = {own for own, index in ways.items() if lies_within(index, self.units.of_row)}
        names = {name for own in within for name in own}
        names -= {name for own in ways.keys() - within for name in own}
        names -= set(columns_in(*self.request.formula.computed))
        if stuck := [own[0] for own in within if names.isdisjoint(own)]:
            raise InputError(
                f"The bootstrap cannot draw the groups of {stuck[0]!r}, since other terms use that "
                "column too. Give those terms a copy of it."
            )
        return {name: self._inputs.levels(name) for name in names}

    def _refitted(self, draws: Array) -> Array:
        records, repeats = self.records, draws[self.units.of_row]
        if isinstance(self.units, Observations):  # their weights say how many there are
            repeats = np.minimum(repeats, 1)
        rows = np.arange(len(records)).repeat(repeats)
        request = self.request.on_rows(np.asarray(records.places)[rows])
        # The errors are not wanted, so the clusters and the survey's design have no more use.
        labels = dict(request.given.labels or {})
        for name in (SECOND_GROUP, STRATA, SUBPOPULATION):
            labels.pop(name, None)
        given = replace(request.given, group=None, labels=labels or None)
        if not request.formula and request.given.named:
            given = _without_named(request.given, given)
        if given.weight is not None:
            weight = np.asarray(records.weight) / (1 if records.trials is None else records.trials)
            given = replace(
                given, weight=(weight * self.units.factors(draws))[rows] / repeats[rows]
            )
        if columns := self._renamed:
            copy = np.arange(len(rows)) - (repeats.cumsum() - repeats)[rows]
            named = {k: v.codes[rows] + copy * len(v.values) for k, v in columns.items()}
            table = replace(given.X, columns=given.X.columns | named)
            kinds = {name: kind for name, kind in table.kinds.items() if name not in named}
            given = replace(given, X=replace(table, kinds=kinds))
        options = {name: own for name, own in request.options.items() if name != "lonely"}
        request = replace(request, data=given, cov="classical", options=options)
        again = method_of(request)(request)
        self._require_like_the_fit(again)
        return self._predictor(again.estimates.model)

    def _require_like_the_fit(self, again: Regression) -> None:
        ours, theirs = self.fit.estimates, again.estimates
        if again.warning:
            raise InputError(str(again.warning))
        if not ours.model.family.is_ordered and len(theirs.model.classes) < len(ours.model.classes):
            raise OneClassError(_ABSENT)
        levels = [{f.name: {*f.levels} for f in own.model.schema.factors} for own in (ours, theirs)]
        aliased = [np.isnan(own.estimate).sum() for own in (ours, theirs)]
        if levels[0] != levels[1] or aliased[1] > aliased[0]:
            raise InputError(_ALIASED)


def _without_named(before: Records, after: Records) -> Records:
    """With no formula, a column that has lost its role would become a term."""
    kept = replace(after, weight=None).named
    return replace(after, X=after.X.without([own for own in before.named if own not in kept]))


class PlainRefits(Refits):
    """A plain model keeps its design, knots and all, and a resample is only a set of weights."""

    def __init__(self, fit: Regression) -> None:
        super().__init__(fit)
        assert isinstance(fit.fitted, PlainFit)
        self.analysis, records = fit.fitted.analysis, self.records
        self._are_trials = records.trials is not None and self.request.cov == "classical"
        if self._are_trials:  # which that covariance takes as independent
            self.units = Observations("trials", self.rows, len(self.rows), self.weight)
        self.designs, columns = None, self.analysis.columns
        size = len(self.rows) * len(columns)
        is_small = len(columns) <= _WIDEST and size <= _MOST_VALUES
        is_steered = self.request.firth or self.request.settings.max_iter is not None
        source = self.analysis.objective.source
        if is_small and self.problem.outputs == 1 and source.example.threaded and not is_steered:
            batch = source.batch.rows(self.kept[self.rows])  # type: ignore[attr-defined]
            first = 0 if batch.block.constant else 1
            self.designs = newton.SharedRows(batch.block.dense().T[first:])
            self.theta = self.analysis.theta[:, first:].astype(float)
            self.z, self.y = batch.shifted(self.designs.product(self.theta)), self.y * 1.0

    def weights(self, draws: Array) -> Array:
        return draws * 1.0 if self._are_trials else super().weights(draws)

    def predictors(self, draws: list[Array], weights: Array) -> list[Array | InputError]:
        if self.designs is None or not self.theta.size:
            return [attempt(self._reweighted, own) for own in weights]
        start, objective = self.theta.repeat(len(weights), 0), self.analysis.objective
        tol = np.array(_SETTLED * objective.unit)
        found = newton.solve(self.designs, objective.loss, self.y, weights, start, self.z, tol)
        each = self.z + self.designs.product(found.theta - start)
        return [
            z if is_sound else attempt(self._reweighted, weight)
            for z, is_sound, weight in zip(each, found.is_sound, weights, strict=True)
        ]

    @cached_property
    def _inputs(self) -> Any:
        return self.records.X

    def _reweighted(self, scored: Array) -> Array:
        """With every safeguard, and a proof of any separation."""
        problem, n = self.problem, len(self.records)
        records = replace(self.records, weight=(weight := np.bincount(self.rows, scored, n)))
        if problem.dataset.reader.shares:
            successes = np.bincount(self.rows, scored * self.y, n)
            records = replace(records, y=successes / np.where(weight > 0, weight, 1))
        settings = replace(problem.settings, progress=None)
        own = Problem(replace(problem.dataset, parts=records), settings, schema=problem.schema)
        if np.count_nonzero(own.targets.totals) < np.count_nonzero(problem.targets.totals):
            raise OneClassError(_ABSENT)
        analysis, _, warning = analyse(own, self.request.firth, "classical", None)
        if analysis.likelihood.root.shape[1] < self.analysis.likelihood.root.shape[1]:
            raise InputError(_ALIASED)
        if warning := analysis.warning if analysis.aliasing else warning or analysis.warning:
            raise InputError(str(warning))
        return self._predictor(own.model(analysis.widened(analysis.theta)))


def why(error: InputError) -> str:
    """What is wrong with a resample, in words that others with the same fault share."""
    if isinstance(error, SeparationError):
        return SEPARATED
    return _ABSENT if isinstance(error, OneClassError) else str(error)


def refits_of(fit: Regression) -> Refits:
    return (PlainRefits if fit.request.is_plain else Refits)(fit)
