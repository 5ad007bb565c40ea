"""Choose a large problem's penalty on a few of its folds, and fit the others only there.

A penalty is one number. Choosing it on held-out losses of effective size m = (Σℓ)²/Σℓ² leaves the
loss about 1/(3m) above its best, as estimating any one parameter does. So a fold of a few thousand
rows is enough to scout the grid.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ogive.data import progress
from ogive.fitting.fitter import Fit
from ogive.model.model import Model
from ogive.selection.fold_problems import FoldProblem, require_some
from ogive.selection.folds import drawer, group_keys_of
from ogive.selection.scheme import Scheme
from ogive.selection.validation import USUAL_POINTS, Candidate, Scored, Search, choose, start_from
from ogive.types import Array

_LARGE = 1e6  # rows × coefficients: with fewer, every fold's whole path takes under a second
_ENOUGH = 200  # the effective size at which the expected cost of the choice is under 0.2%
_ROUGH_TOL = 1.0  # for the worst row. The objective is then within 0.05%, and mostly far nearer.
_FORGETTING_TOL = 1e-3  # for the objective alone, which is then within 5e-7 of its least
_FLAT = 1e-3  # a relative gain too small to chase, as weak penalties are the slowest to fit
_TIED = 1e-4  # relative: rough fits cannot tell such scores apart, so the stronger penalty wins
_STAGES, _STAGE_TOL = (100, 10), 10.0  # from nothing, a weak penalty is reached sooner by these
_MOST_INPUTS = 1000  # with more, a stream scores so few rows that those in memory should all count
_TALL = 20  # rows a column, with which one fold's optimum is a better start for another than none


def chosen_penalty(
    search: Search, scheme: Scheme, l1_ratio: float, rule: str = "best"
) -> Candidate:
    """The best on a grid that is taken from the data, with a fit and a score for every fold."""
    problem = search.problem
    if problem.n_rows * problem.schema.width * problem.outputs < _LARGE:
        return choose(search.explore(l1_ratio), rule)
    scouting = _Scouting(search, scheme, l1_ratio)
    tried = scouting.explore()
    best = choose(tried)
    chosen = scouting.on_every_fold(_strongest(tried, best.score - _TIED * abs(best.score)))
    if rule == "1se":
        C = min(chosen.C, _strongest(tried, best.score - chosen.standard_error))
        chosen = scouting.on_every_fold(C)
    return replace(chosen, warning=best.warning)


def _strongest(tried: list[Candidate], least_score: float) -> float:
    return min(own.C for own in tried if own.score >= least_score)


class _Scouting:
    def __init__(self, search: Search, scheme: Scheme, l1_ratio: float) -> None:
        self.search, self.scheme, self.l1_ratio = search, scheme, l1_ratio
        self.scored: dict[tuple[int, float], Scored] = {}  # by fold and C
        # The scouts are the first folds. No period can stand for the others.
        self.n_scouts = search.n_folds if scheme.kind == "time" else 1
        self.is_drawn = drawer(search.problem.dataset, search.n_folds)

    def explore(self) -> list[Candidate]:
        """The grid's candidates, on as many folds as it takes to trust their best."""
        search = self.search
        walk = search.grid(self.l1_ratio, _FLAT)
        tried: dict[float, Candidate] = {}

        def score(C: float) -> float:
            scored = search.each(lambda k: self._fit(k, C), range(self.n_scouts), frugal=True)
            tried[C] = Candidate.of(C, self.l1_ratio, scored)
            return tried[C].score

        while True:
            tried.clear()
            if any(search.each(search.fold, range(self.n_scouts), frugal=True)):
                walk(score)
            best = max(tried.values(), key=lambda own: own.score, default=None)
            size = self._effective_size(best) if best else 0.0
            if size >= _ENOUGH or self.n_scouts == search.n_folds:
                require_some(map(search.fold, range(self.n_scouts)))
                return list(tried.values())
            needed = math.ceil(self.n_scouts * _ENOUGH / max(size, 1.0))
            self.n_scouts = min(needed, search.n_folds)

    def on_every_fold(self, C: float) -> Candidate:
        search, problem = self.search, self.search.problem
        scouts = [self._fit(k, C) for k in range(self.n_scouts)]
        for fold in filter(None, map(search.fold, range(self.n_scouts))):
            fold.release()
        is_tall = problem.n_rows >= _TALL * problem.schema.width
        near = [fit for fit, _ in scouts if fit and is_tall]
        strongest = min(own for _, own in self.scored)
        stages = [] if near else [C / step for step in _STAGES if C / step > strongest]

        def finish(k: int) -> Scored:
            if (fold := search.fold(k)) is None:
                return None, np.nan
            for stage in () if (k, C) in self.scored else stages:
                fold.fitter.fit(stage, self.l1_ratio, None, _STAGE_TOL)
            scored = self._fit(k, C, near)
            fold.release()
            return scored

        others = search.each(finish, range(self.n_scouts, search.n_folds), frugal=True)
        return Candidate.of(C, self.l1_ratio, scouts + others)

    def _fit(self, k: int, C: float, near: Sequence[Fit] = ()) -> Scored:
        """`near` has other folds' fits at this C, to start from."""
        if (fold := self.search.fold(k)) is None:
            return None, np.nan
        if (k, C) not in self.scored:
            if (start := start_from(near, fold.problem)) is None:
                fit = fold.fitter.fit(C, self.l1_ratio, None, _ROUGH_TOL)
            else:
                # The start was fitted to this fold's held-out rows, and a rough fit would remember
                # some of that. So its objective is brought far nearer.
                fit = fold.fitter.fit(C, self.l1_ratio, start, _FORGETTING_TOL, judges_rows=False)
            self.scored[k, C] = fit, self._score(fold, fit.model)
            self._tell_progress()
        return self.scored[k, C]

    def _tell_progress(self) -> None:
        """In fits, of which the last is that of all the rows."""
        scouted = sum(k < self.n_scouts for k, _ in list(self.scored))
        others = self.search.n_folds - self.n_scouts
        ahead = 0 if len(self.scored) > scouted else self.n_scouts
        planned = max(scouted + ahead, USUAL_POINTS * ahead) + others + 1
        progress.advance(len(self.scored), max(planned, len(self.scored) + 1))

    def _effective_size(self, candidate: Candidate) -> float:
        """Of the scouts' held-out losses. A group's rows count as one."""
        pairs = zip(map(self.search.fold, range(self.n_scouts)), candidate.fits, strict=True)
        losses = np.concatenate(
            [self._losses(fold, fit.model) for fold, fit in pairs if fold and fit]
        )
        squares = losses @ losses
        return float(losses.sum() ** 2 / squares) if 0 < squares < np.inf else 0.0

    def _weight(self, fold: FoldProblem) -> Array:
        """Only the rows that a stream would score count, so that both choose the same penalty."""
        held = fold.fold
        if not held.dataset.in_memory or held.dataset.n_inputs > _MOST_INPUTS:
            return fold.fitting_weight
        return fold.fitting_weight * self.is_drawn(held.pool, held.places)

    def _score(self, fold: FoldProblem, model: Model) -> float:
        total = self._weight(fold).sum()
        return -float(self._losses(fold, model).sum() / total) if total else np.nan

    def _losses(self, fold: FoldProblem, model: Model) -> Array:
        losses = self._weight(fold) * next(fold.predictions([model])).losses
        if self.scheme.kind != "groups":
            return losses
        keys = group_keys_of(fold.fold.pool)[fold.fold.places]
        return np.bincount(np.unique(keys, return_inverse=True)[1], losses)
