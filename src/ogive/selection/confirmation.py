"""Try the remedy for a suspected underfit, so that it is only advised where it helps."""

import math
from dataclasses import replace

import numpy as np

from ogive.data.table import Table
from ogive.errors import InputError
from ogive.fitting.refitting import on_rows
from ogive.selection.diagnosis import WORTH_HAVING
from ogive.selection.fold_problems import SCORING_TOL
from ogive.selection.folds import thinned
from ogive.selection.scheme import Scheme
from ogive.selection.scouting import chosen_penalty
from ogive.selection.underfitting import Underfit
from ogive.selection.validation import Candidate, Search

_MOST_ROWS, _MOST_FEATURES = 6000, 600  # with which a higher degree is tried
_AMPLE = 20  # rows for each feature, with which estimating them all costs less than they can gain
_MOST_DECADES = 20


def confirmed(
    suspected: Underfit, search: Search, own: Candidate, scheme: Scheme, chooses_penalty: bool
) -> Underfit | None:
    """With the degree to ask for, and the gain that it gave."""
    problem = search.problem
    if suspected.degree == 1:
        return _with_less_penalty(search, own)
    if problem.settings.encoding.formula is not None:  # it can take just the terms that helped
        return suspected
    degree = max(suspected.degree, problem.settings.encoding.degree + 1)
    is_table = isinstance(problem.sample.X, Table)
    numbers = len(problem.schema.numbers) if is_table else problem.schema.n_inputs
    features = math.comb(numbers + degree, degree)
    if problem.schema.picture or (math.inf == own.C and problem.n_rows < 5 * features):
        return None
    if features > _MOST_FEATURES:
        return replace(suspected, degree=degree) if problem.n_rows >= _AMPLE * features else None
    degrees = problem.settings.encoding.degree, degree
    try:
        before, after = (_score_at(d, search, own, scheme, chooses_penalty) for d in degrees)
    except InputError:  # such as powers that are collinear
        return None
    return _if_worth_having(degree, before, after)


def _if_worth_having(degree: int, before: float, after: float) -> Underfit | None:
    """The scores are losses with a minus sign."""
    helps = after - before > -WORTH_HAVING * before
    return Underfit(degree, 1 - after / before) if helps else None


def _with_less_penalty(search: Search, own: Candidate) -> Underfit | None:
    best = own.score
    for decade in range(1, _MOST_DECADES + 1):
        score = search.candidate(own.C * 10**decade, own.l1_ratio).score
        if found := _if_worth_having(1, own.score, score):
            return found
        if score < best * (1 + 1e-3):
            break
        best = max(best, score)
    return None


def _score_at(
    degree: int, search: Search, own: Candidate, scheme: Scheme, chooses_penalty: bool
) -> float:
    """On a sample of the rows, with a penalty that has the same strength for each row."""
    problem = search.problem
    some = thinned(problem.sample, _MOST_ROWS)
    C = own.C and own.C * problem.n_rows / len(some)
    smaller = on_rows(problem, some[np.flatnonzero(search.outliers.inliers(some))], degree)
    search = Search(smaller, scheme.folds(smaller.dataset), search.make_fitter, SCORING_TOL)
    if chooses_penalty:
        return chosen_penalty(search, scheme, own.l1_ratio).score
    return search.candidate(C, own.l1_ratio).score
