"""How well scores rank: the area under the ROC curve and its kin. Each is NaN with one class."""

import numpy as np

from ogive.types import Array
from ogive.validation.tally import Tally


def _outranked(weights: Array) -> Array:
    """The weight below each score, with half of its own."""
    return np.cumsum(weights) - weights / 2


def auc(tally: Tally) -> float:
    """The chance that an event outranks another row, with a tie as a half."""
    pairs = tally.totals[0] * tally.totals[1]
    return float(tally.events @ _outranked(tally.others) / pairs) if pairs else np.nan


def auc_error(tally: Tally) -> float:
    """The standard error of DeLong, DeLong and Clarke-Pearson (Biometrics, 1988).

    A row's placement is the share of the other class that it is ranked rightly against. The
    variance is the sum, over both classes, of that of the mean placement.
    """
    if min(tally.sizes) <= 1:
        return np.nan
    (events, others), area = tally.totals, auc(tally)
    placements = _outranked(tally.others) / others, 1 - _outranked(tally.events) / events
    by_class = zip(placements, tally.squares, tally.totals, tally.sizes, strict=True)
    variances = (
        squares @ np.square(own - area) / total**2 * size / (size - 1)
        for own, squares, total, size in by_class
    )
    return float(np.sqrt(sum(variances)))


def ks(tally: Tally) -> float:
    """Kolmogorov and Smirnov's statistic: the widest gap between the classes' distributions."""
    if not all(tally.totals):
        return np.nan
    true, false = tally.above
    return float(np.abs(true / true[-1] - false / false[-1]).max())


def precisions(tally: Tally) -> Array:
    """Among the k highest scores, for k from 1."""
    true, false = tally.above
    return true[1:] / (true[1:] + false[1:])


def average_precision(tally: Tally) -> float:
    """The mean, over the events, of the precision at their own score."""
    if not all(tally.totals):
        return np.nan
    return float(precisions(tally) @ tally.events[::-1] / tally.totals[0])


def concordance(score: Array, level: Array, weight: Array | None = None) -> float:
    """Harrell's c: of the pairs of rows whose ordered levels differ, the share ranked rightly.

    Two levels first differ in one binary digit, so each pair is counted in just one AUC between
    the halves of a block of levels. That takes log₂(levels) sorts.
    """
    ranks = np.unique(score, return_inverse=True)[1]
    level, right, pairs = np.asarray(level, np.int64), 0.0, 0.0
    for digit in range(int(level.max(initial=0)).bit_length()):
        block, is_upper = level >> (digit + 1), (level >> digit) & 1 == 1
        tally = Tally.of(block * len(score) + ranks, is_upper, weight)
        upper, lower = (
            np.bincount(tally.scores // len(score), own) for own in (tally.events, tally.others)
        )
        # The rows of earlier blocks are outranked too, but are no part of these pairs.
        right += float(tally.events @ _outranked(tally.others) - upper @ (lower.cumsum() - lower))
        pairs += float(upper @ lower)
    return float(right / pairs) if pairs else np.nan
