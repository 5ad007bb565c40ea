"""Cross-validation over penalties. Each fold walks its own path."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ogive.data import progress
from ogive.data.sources.partitions import sharing_passes
from ogive.data.threads import total
from ogive.errors import ConvergenceWarning, InputError
from ogive.features.schema import Schema
from ogive.fitting.fitter import Fit, Fitter
from ogive.fitting.problem import ABSENT_INTERCEPT, Problem
from ogive.fitting.room import require_room_to_fit
from ogive.model.model import Model
from ogive.selection.fold_problems import (
    PATH_FITTER,
    FitterFactory,
    FoldProblem,
    FoldScorer,
    Score,
    default_score,
    fold_problem,
    require_some,
)
from ogive.selection.folds import Fold
from ogive.selection.grid import AdaptiveGrid, least_variance, penalty_range
from ogive.selection.outlier_rows import NO_OUTLIERS, OutlierRows
from ogive.selection.quality import Predictions
from ogive.types import Array

_WARM_FROM = 100_000  # a pass's cost
USUAL_POINTS = 8  # a search of the grid tries at least about this many penalties
_FLAT = 1e-6  # a relative gain in the score that is too small to chase
_ONE_BY_ONE_FROM = 2e7  # a pass's cost: it keeps every core busy, and a copy of X takes 160 MB

Scored = tuple[Fit | None, float]  # None and NaN for a fold that has only one class to learn from


@dataclass
class Candidate:
    C: float
    l1_ratio: float
    fits: list[Fit | None]  # by fold
    scores: Array  # by fold, with NaN where there was no fit
    warning: Warning | None = None  # of a rival that fell short, and so may have lost unfairly

    @classmethod
    def of(cls, C: float, l1_ratio: float, by_fold: Iterable[Scored]) -> Candidate:
        fits, scores = zip(*by_fold, strict=True)
        return cls(C, l1_ratio, list(fits), np.array(scores, float))

    @cached_property
    def standard_error(self) -> float:
        known = self.scores[~np.isnan(self.scores)]
        return float(known.std(ddof=1) / np.sqrt(len(known))) if len(known) > 1 else 0.0

    @cached_property
    def score(self) -> float:
        known = self.scores[~np.isnan(self.scores)]
        return float(known.mean()) if len(known) else -np.inf


class Search:
    def __init__(
        self,
        problem: Problem,
        folds: Sequence[Fold],
        make_fitter: FitterFactory = PATH_FITTER,
        tol: float = 0.0,
        outliers: OutlierRows = NO_OUTLIERS,
        scorer: FoldScorer = default_score,
    ) -> None:
        """`tol` is for folds whose fits only give scores.

        Rows with `outliers` are fitted, as they will be in the final fit, but are never scored: one
        of their losses could outweigh all the others.
        """
        self.problem, self.scorer, self.outliers, self.tol = problem, scorer, outliers, tol
        self.make_fitter, self.n_folds, self.n_kept = make_fitter, len(folds), 0
        self.require_room(1)
        if outliers.found:
            inliers = outliers.inliers(folds[0].pool)
            folds = [fold.scoring(inliers[fold.places]) for fold in folds]
        self.given, self.flat = folds, max(_FLAT, tol / 100)
        self._posed: dict[int, FoldProblem | None] = {}

    def require_room(self, more: int) -> None:
        """For each fold to keep so many more fits."""
        if self.make_fitter is PATH_FITTER:
            require_room_to_fit(self.problem, self.n_folds, self.n_kept + more)

    def fold(self, k: int) -> FoldProblem | None:
        """It is posed when it is first needed. None if it has only one class to learn from."""
        if k not in self._posed:
            self._posed[k] = fold_problem(self.given[k], self.problem, self.make_fitter, self.tol)
        return self._posed[k]

    @property
    def folds(self) -> list[FoldProblem | None]:
        return list(map(self.fold, range(self.n_folds)))

    def each[Result](
        self, work: Callable[[int], Result], folds: Sequence[int], frugal: bool = False
    ) -> list[Result]:
        """If `frugal`, large folds go one by one, so that memory does not grow with the cores."""
        source = self.problem.source
        if not source.in_memory:
            return sharing_passes(work, folds)
        if frugal and source.pass_cost > _ONE_BY_ONE_FROM:
            return list(map(work, folds))
        return source.each(work, folds)

    def candidate(self, C: float, l1_ratio: float, last: bool = False) -> Candidate:
        return self.over([C], l1_ratio, last)[0]

    def over(self, Cs: Sequence[float], l1_ratio: float, last: bool = False) -> list[Candidate]:
        """`last` says that no more are likely to follow, so each fold is freed when it is done."""
        rising, scorer, done = sorted(set(Cs)), self.scorer, []
        self.require_room(len(rising))
        self.n_kept += len(rising)

        def walk(k: int) -> tuple[list[Any], list[float]]:
            if (fold := self.fold(k)) is None:
                return [None] * len(rising), [np.nan] * len(rising)
            fits = [fold.fitter.fit(C, l1_ratio) for C in rising]
            if last:
                fold.release()
                done.append(k)
                progress.advance(len(done), self.n_folds)
            models = [fit.model for fit in fits]
            return fits, scorer.each(models, fold) if isinstance(scorer, Score) else []

        paths = []
        for k, (fits, ours) in enumerate(self.each(walk, range(self.n_folds), last)):
            # A user's scorer may not be safe on threads.
            scores = ours or [scorer(fit.model, self.fold(k)) for fit in fits]  # type: ignore[arg-type]
            paths.append(dict(zip(rising, zip(fits, scores, strict=True), strict=True)))
        require_some(self.folds)
        return [Candidate.of(C, l1_ratio, (path[C] for path in paths)) for C in Cs]

    def grid(self, l1_ratio: float, flat: float) -> Callable[[Callable[[float], float]], None]:
        """Calls a function that scores C at each value that a search for its best needs."""
        self.require_room(USUAL_POINTS)
        problem = self.outliers.excluded_from(self.problem)
        low, high = penalty_range(problem, l1_ratio)
        if self.scorer is not default_score:  # accuracy can stay flat until the penalty is weak
            high *= 100
        if flat > self.flat:  # it would not notice the first small gains from close columns
            high /= least_variance(problem) ** (0.5 if l1_ratio else 1)
        wide = problem.schema.width > problem.n_rows
        return lambda score: AdaptiveGrid(score, bool(l1_ratio), wide, flat).search(low, high)

    def explore(self, l1_ratio: float) -> list[Candidate]:
        """Candidates on a grid that is taken from the data."""
        found: dict[float, Candidate] = {}

        def score(C: float) -> float:
            found[C] = self.candidate(C, l1_ratio)
            progress.advance(len(found), max(USUAL_POINTS, len(found) + 1) + 1)
            return found[C].score

        self.grid(l1_ratio, self.flat)(score)
        return [found[C] for C in sorted(found)]

    def out_of_fold(self, chosen: Candidate, model: Model) -> Predictions:
        pairs = zip(self.folds, chosen.fits, strict=True)
        found = [next(fold.predictions([fit.model])) for fold, fit in pairs if fold and fit]
        parts = [(own.z, own.y, own.weight) for own in found]
        return Predictions.of_parts(model, parts, self.problem.dataset.reader.shares)


def choose(candidates: Sequence[Candidate], rule: str = "best") -> Candidate:
    """Under "1se", the strongest penalty whose score is within a standard error of the best."""
    best = max(candidates, key=lambda candidate: candidate.score)
    if not np.isfinite(best.score):
        raise InputError("No candidate has a finite score. Check the scoring, and the folds.")
    if rule == "1se":
        floor = best.score - best.standard_error
        near = [c for c in candidates if c.l1_ratio == best.l1_ratio and c.score >= floor]
        best = min(near, key=lambda candidate: candidate.C)
    warnings = (fit.warning for candidate in candidates for fit in candidate.fits if fit)
    short = next((own for own in warnings if isinstance(own, ConvergenceWarning)), None)
    return replace(best, warning=short)


def refit(problem: Problem, chosen: Candidate) -> Fit:
    """On all the rows. Its warning is also that of any fold that fell short."""
    fits = [fit for fit in chosen.fits if fit]
    # A small fit gains little from the folds' start, which would only leave its mark on the digits.
    is_large = problem.source.pass_cost > _WARM_FROM
    start = start_from(fits, problem) if is_large else None
    fit = Fitter(problem, start is not None).fit(chosen.C, chosen.l1_ratio, start)
    fit.warning = fit.warning or next((own.warning for own in fits if own.warning), chosen.warning)
    return fit


def start_from(fits: Sequence[Fit], problem: Problem) -> Model | None:
    """The mean of these folds' models, in the problem's columns.

    To first order, the errors that come from leaving out each fold cancel in it.
    """
    models = [fit.model for fit in fits]
    if problem.family.has_classes:
        models = [model for model in models if model.intercept.min() > ABSENT_INTERCEPT]
    if not models or problem.settings.solver != "auto":
        return None
    if problem.settings.l1_ratio:  # a mean would have the non-zero coefficients of them all
        models = models[-1:]
    coef = total(_in_columns_of(problem.schema, model) for model in models) / len(models)
    return problem.model_of(coef, np.mean([model.intercept for model in models], axis=0))


def _in_columns_of(schema: Schema, model: Model) -> Array:
    """With zeros for the levels and words that the model lacks."""
    if schema.terms is None or schema.names == model.names:
        return model.coef
    places = {name: j for j, name in enumerate(model.names)}
    return np.pad(model.coef, ((0, 0), (0, 1)))[:, [places.get(name, -1) for name in schema.names]]
