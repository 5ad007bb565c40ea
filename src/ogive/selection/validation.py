"""Cross-validation over penalties. Each fold walks its own path."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ogive.errors import ConvergenceWarning, InputError
from ogive.fitting.fitter import Fit, Fitter
from ogive.fitting.problem import ABSENT_INTERCEPT, Problem
from ogive.fitting.reading import SHARES
from ogive.fitting.room import require_room_to_fit
from ogive.model.model import Model
from ogive.selection.folds import Fold
from ogive.selection.grid import AdaptiveGrid, penalty_range
from ogive.selection.quality import Predictions
from ogive.selection.trials import (
    NAMED_SCORES,
    PATH,
    Method,
    Scorer,
    Trial,
    default_score,
    trials_of,
)
from ogive.selection.wild import NONE, WildRows
from ogive.types import Array

_WARM_FROM = 100_000  # a pass's cost
_USUAL_RUNGS = 8  # a search of the grid tries at least about this many penalties
_FLAT = 1e-6  # a relative gain in the score that is too small to chase


@dataclass
class Candidate:
    C: float
    l1_ratio: float
    fits: list[Fit | None]  # by fold
    scores: Array  # by fold, with NaN where there was no fit
    warning: Warning | None = (
        None  # of a rival's fit that fell short, and so may have lost unfairly
    )

    @cached_property
    def score(self) -> float:
        known = self.scores[~np.isnan(self.scores)]
        return float(known.mean()) if len(known) else -np.inf


class Search:
    def __init__(
        self,
        problem: Problem,
        folds: Sequence[Fold],
        scorer: Scorer = default_score,
        method: Method = PATH,
        tick: Callable[[], None] | None = None,
        tol: float = 0.0,
        wild: WildRows = NONE,
    ) -> None:
        """`tick` is called after each candidate. `tol` is for folds whose fits only give scores.

        The `wild` rows are fitted, as they will be in the final fit, but are never scored: one of
        their losses could outweigh all the others.
        """
        self.problem, self.scorer, self.tick, self.wild = problem, scorer, tick, wild
        self.method, self.n_folds, self.n_kept = method, len(folds), 0
        self._require_room(1)
        self.trials = trials_of(problem, list(map(wild.unscored, folds)), method, tol)
        self.flat = max(_FLAT, tol / 100)

    def _require_room(self, more: int) -> None:
        if self.method is PATH:
            require_room_to_fit(self.problem, self.n_folds, self.n_kept + more)

    def candidate(self, C: float, l1_ratio: float) -> Candidate:
        return self.over([C], l1_ratio)[0]

    def over(self, Cs: Sequence[float], l1_ratio: float) -> list[Candidate]:
        rising = sorted(set(Cs))
        self._require_room(len(rising))
        self.n_kept += len(rising)

        def walk(trial: Trial | None) -> dict[float, tuple[Any, float]]:
            if trial is None:
                return dict.fromkeys(rising, (None, np.nan))
            fits = {C: trial.fitter.fit(C, l1_ratio) for C in rising}
            return {C: (fit, self.scorer(fit.model, trial)) for C, fit in fits.items()}

        # A user's scorer may not be safe on threads.
        ours = self.scorer in (default_score, *NAMED_SCORES.values())
        paths = (
            self.problem.source.each(walk, self.trials) if ours else list(map(walk, self.trials))
        )
        if self.tick:
            self.tick()
        return [
            Candidate(
                C, l1_ratio, [p[C][0] for p in paths], np.array([p[C][1] for p in paths], float)
            )
            for C in Cs
        ]

    def explore(self, l1_ratio: float) -> list[Candidate]:
        """Candidates on a grid that is taken from the data."""
        self._require_room(_USUAL_RUNGS)
        low, high = penalty_range(self.wild.spared(self.problem), l1_ratio)
        if self.scorer is not default_score:  # accuracy can stay flat until the penalty is weak
            high *= 100
        found: dict[float, Candidate] = {}

        def score(C: float) -> float:
            found[C] = self.candidate(C, l1_ratio)
            return found[C].score

        wide = self.problem.schema.width > self.problem.n_rows
        AdaptiveGrid(score, bool(l1_ratio), wide, self.flat).climb(low, high)
        return [found[C] for C in sorted(found)]

    def out_of_fold(self, chosen: Candidate, model: Model) -> Predictions:
        pairs = [(t, fit) for t, fit in zip(self.trials, chosen.fits, strict=True) if t and fit]
        parts = [(trial.linear_predictor(fit.model), trial.y, trial.weight) for trial, fit in pairs]
        z, y, weight = map(np.concatenate, zip(*parts, strict=True))
        shares = self.problem.dataset.task == SHARES
        return (Predictions.of_shares if shares else Predictions)(model, z, y, weight)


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
    whole = [
        f.model
        for f in fits
        if f.model.intercept.min() > ABSENT_INTERCEPT or f.model.kind == "linear"
    ]
    usable = whole and problem.settings.solver == "auto" and whole[0].names == problem.schema.names
    # A small fit gains little from a fold's start, which would only leave its mark on the digits.
    start = whole[0] if usable and problem.source.pass_cost > _WARM_FROM else None
    fit = Fitter(problem).fit(chosen.C, chosen.l1_ratio, start)
    fit.warning = fit.warning or next((own.warning for own in fits if own.warning), chosen.warning)
    return fit
