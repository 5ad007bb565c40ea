"""Cross-validation over penalties. Each fold walks its own path."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ogive.errors import ConvergenceWarning, InputError
from ogive.fitting.fitter import Fit, Fitter
from ogive.fitting.problem import ABSENT_INTERCEPT, Problem
from ogive.fitting.room import require_room_to_fit
from ogive.model.model import Model
from ogive.selection.fold_problems import (
    NAMED_SCORES,
    PATH_FITTER,
    FitterFactory,
    FoldProblem,
    FoldScorer,
    default_score,
    fold_problems,
)
from ogive.selection.folds import Fold
from ogive.selection.grid import AdaptiveGrid, penalty_range
from ogive.selection.outlier_rows import NO_OUTLIERS, OutlierRows
from ogive.selection.quality import Predictions
from ogive.types import Array

_WARM_FROM = 100_000  # a pass's cost
_USUAL_POINTS = 8  # a search of the grid tries at least about this many penalties
_FLAT = 1e-6  # a relative gain in the score that is too small to chase


@dataclass
class Candidate:
    C: float
    l1_ratio: float
    fits: list[Fit | None]  # by fold
    scores: Array  # by fold, with NaN where there was no fit
    warning: Warning | None = None  # of a rival that fell short, and so may have lost unfairly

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
        tick: Callable[[], None] | None = None,
    ) -> None:
        """`tick` is called after each candidate. `tol` is for folds whose fits only give scores.

        Rows with `outliers` are fitted, as they will be in the final fit, but are never scored: one
        of their losses could outweigh all the others.
        """
        self.problem, self.scorer, self.tick, self.outliers = problem, scorer, tick, outliers
        self.make_fitter, self.n_folds, self.n_kept = make_fitter, len(folds), 0
        self._require_room(1)
        folds = [fold.scoring(outliers.inliers(fold.held)) for fold in folds]
        self.folds = fold_problems(problem, folds, make_fitter, tol)
        self.flat = max(_FLAT, tol / 100)

    def _require_room(self, more: int) -> None:
        if self.make_fitter is PATH_FITTER:
            require_room_to_fit(self.problem, self.n_folds, self.n_kept + more)

    def candidate(self, C: float, l1_ratio: float) -> Candidate:
        return self.over([C], l1_ratio)[0]

    def over(self, Cs: Sequence[float], l1_ratio: float) -> list[Candidate]:
        rising = sorted(set(Cs))
        self._require_room(len(rising))
        self.n_kept += len(rising)

        def walk(fold: FoldProblem | None) -> dict[float, tuple[Any, float]]:
            if fold is None:
                return dict.fromkeys(rising, (None, np.nan))
            fits = {C: fold.fitter.fit(C, l1_ratio) for C in rising}
            return {C: (fit, self.scorer(fit.model, fold)) for C, fit in fits.items()}

        # A user's scorer may not be safe on threads.
        ours = self.scorer in (default_score, *NAMED_SCORES.values())
        paths = self.problem.source.each(walk, self.folds) if ours else list(map(walk, self.folds))
        if self.tick:
            self.tick()
        fits = {C: [path[C][0] for path in paths] for C in Cs}
        scores = {C: np.array([path[C][1] for path in paths], float) for C in Cs}
        return [Candidate(C, l1_ratio, fits[C], scores[C]) for C in Cs]

    def explore(self, l1_ratio: float) -> list[Candidate]:
        """Candidates on a grid that is taken from the data."""
        self._require_room(_USUAL_POINTS)
        low, high = penalty_range(self.outliers.excluded_from(self.problem), l1_ratio)
        if self.scorer is not default_score:  # accuracy can stay flat until the penalty is weak
            high *= 100
        found: dict[float, Candidate] = {}

        def score(C: float) -> float:
            found[C] = self.candidate(C, l1_ratio)
            return found[C].score

        wide = self.problem.schema.width > self.problem.n_rows
        AdaptiveGrid(score, bool(l1_ratio), wide, self.flat).search(low, high)
        return [found[C] for C in sorted(found)]

    def out_of_fold(self, chosen: Candidate, model: Model) -> Predictions:
        pairs = zip(self.folds, chosen.fits, strict=True)
        found = [fold.predictions(fit.model) for fold, fit in pairs if fold and fit]
        parts = [(own.z, own.y, own.weight) for own in found]
        return Predictions.of_parts(model, parts, self.problem.dataset.reader.shares)


def choose(candidates: Sequence[Candidate], rule: str = "best") -> Candidate:
    """Under "1se", the strongest penalty whose score is within a standard error of the best."""
    best = max(candidates, key=lambda candidate: candidate.score)
    if not np.isfinite(best.score):
        raise InputError("No candidate has a finite score. Check the scoring, and the folds.")
    scores = best.scores[~np.isnan(best.scores)]
    if rule == "1se" and len(scores) > 1:
        floor = best.score - scores.std(ddof=1) / np.sqrt(len(scores))
        near = [c for c in candidates if c.l1_ratio == best.l1_ratio and c.score >= floor]
        best = min(near, key=lambda candidate: candidate.C)
    warnings = (fit.warning for candidate in candidates for fit in candidate.fits if fit)
    short = next((own for own in warnings if isinstance(own, ConvergenceWarning)), None)
    return replace(best, warning=short)


def refit(problem: Problem, chosen: Candidate) -> Fit:
    """On all the rows. Its warning is also that of any fold that fell short."""
    fits = [fit for fit in chosen.fits if fit]
    whole = [fit.model for fit in fits]
    if problem.family.has_classes:
        whole = [model for model in whole if model.intercept.min() > ABSENT_INTERCEPT]
    usable = whole and problem.settings.solver == "auto" and whole[0].names == problem.schema.names
    # A small fit gains little from a fold's start, which would only leave its mark on the digits.
    start = whole[0] if usable and problem.source.pass_cost > _WARM_FROM else None
    fit = Fitter(problem).fit(chosen.C, chosen.l1_ratio, start)
    fit.warning = fit.warning or next((own.warning for own in fits if own.warning), chosen.warning)
    return fit
