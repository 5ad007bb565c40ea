"""Whether probabilities can be taken at their word. A tally's scores here are log-odds."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ogive.data.records import Records
from ogive.families import LOGIT
from ogive.families.logit import sigmoid
from ogive.fitting.dataset import read_dataset
from ogive.fitting.fitter import Fitter
from ogive.fitting.problem import Problem
from ogive.fitting.reading import Reader
from ogive.fitting.settings import PLAIN, Settings
from ogive.types import Array
from ogive.validation.tally import Tally

_SETTINGS = Settings(C=math.inf, tol=1e-7)
# From so many distinct scores the lines are fitted to cells, so that they need no kernel.
_POOLED_FROM = 50_000
_CELLS, _WIDEST = 4000, 0.001  # across the middle 80% of the scores; in log-odds
_STEEPEST = 0.003  # the most that the fitted log-odds may change within a cell


class Estimate(NamedTuple):
    value: float = math.nan
    error: float = math.nan  # its standard error


def brier(tally: Tally) -> Estimate:
    """The mean squared difference between the probability and the outcome."""
    p, total, size = sigmoid(tally.scores), sum(tally.totals), sum(tally.sizes)
    of_event, of_other = np.square(1 - p), np.square(p)
    mean = float(tally.events @ of_event + tally.others @ of_other) / total
    spread = tally.squares[0] @ (of_event - mean) ** 2 + tally.squares[1] @ (of_other - mean) ** 2
    return Estimate(mean, math.sqrt(spread * size / (size - 1)) / total if size > 1 else math.nan)


def calibration_line(tally: Tally) -> tuple[Estimate, Estimate]:
    """Cox's a and b in logit P(event) = a + b·score, which should be 0 and 1.

    They are NaN if the classes' scores do not overlap, since there is then no such line.
    """
    events, others = (np.flatnonzero(own) for own in (tally.events, tally.others))
    if not all(tally.totals) or others[-1] <= events[0] or events[-1] <= others[0]:
        return Estimate(), Estimate()
    pooled, width = _pooled(tally)
    intercept, slope = _refitted(pooled, has_slope=True)
    if pooled is not tally and not abs(slope.value) * width <= _STEEPEST:
        intercept, slope = _refitted(tally, has_slope=True)
    return intercept, slope


def calibration_in_the_large(tally: Tally) -> Estimate:
    """a in logit P(event) = a + score: how far the log-odds are too low on the whole."""
    if not all(tally.totals):
        return Estimate()
    return _refitted(_pooled(tally)[0], has_slope=False)[0]


def _pooled(tally: Tally) -> tuple[Tally, float]:
    """Each class's rows in narrow cells, at their mean score. With the cells' width.

    Its scores are in no order. The loss is smooth, so moving rows to their mean changes the
    estimates by about (slope × width)² / 12, which is near the fit's own tolerance.
    """
    scores, n = tally.scores, len(tally.scores)
    if n < _POOLED_FROM:
        return tally, 0.0
    width = min((scores[n - n // 10] - scores[n // 10]) / _CELLS, _WIDEST)
    cells = np.floor((scores - scores[n // 2]) / width)
    starts = np.flatnonzero(np.r_[True, cells[1:] != cells[:-1]])
    by_class = zip((tally.events, tally.others), tally.squares, strict=True)
    moments, weights, squares = np.concatenate(
        [[np.add.reduceat(v, starts) for v in (w * scores, w, s)] for w, s in by_class], axis=1
    )
    kept = np.flatnonzero(weights)
    sides = kept < len(starts), kept >= len(starts)
    events, others, *squared = (own[kept] * side for own in (weights, squares) for side in sides)
    sampled = tally.sampled and ((squared[0], squared[1]), tally.sizes)
    return Tally(moments[kept] / weights[kept], events, others, sampled), width


def _refitted(tally: Tally, has_slope: bool) -> list[Estimate]:
    """The intercept, and a slope or else the scores as an offset. NaN unless the fit converges."""
    scores, share = tally.scores, tally.events / tally.weights
    if has_slope:
        records = Records(scores[:, None], share, tally.weights)
    else:  # a fit needs a column, so the intercept is one
        rows = np.arange(max(len(scores), 2)) % len(scores)  # and more rows than columns
        records = Records(np.ones((len(rows), 1)), share[rows], tally.weights[rows], scores[rows])
    dataset = read_dataset(records, Reader(LOGIT, PLAIN, repeats=True, shares=True))
    fit = Fitter(Problem(dataset, replace(_SETTINGS, fit_intercept=has_slope))).fit(math.inf, 0.0)
    values = [float(fit.model.intercept[0])] * has_slope + [float(fit.model.coef[0, 0])]
    p = sigmoid(fit.model.linear_predictor(records.X, records.offset))[: len(scores)]
    spread = curvature = tally.weights * p * (1 - p)
    if fit.warning is not None or not curvature.any():
        return [Estimate()] * len(values)
    if tally.sampled is not None:
        spread = tally.squares[0] * np.square(1 - p) + tally.squares[1] * np.square(p)
    errors = line_errors(scores if has_slope else None, curvature, spread)
    return list(map(Estimate, values, errors, strict=True))


def line_errors(x: Array | None, curvature: Array, spread: Array) -> list[float]:
    """The sandwich errors of an intercept, and of a slope on x if there is one.

    `spread` has the variance of each row's weighted residual.
    """
    influences = [1 / curvature.sum()]
    if x is not None:
        mean = curvature @ x / curvature.sum()
        on_slope = (x - mean) / (curvature @ np.square(x - mean))
        influences = [influences[0] - mean * on_slope, on_slope]
    return [math.sqrt(np.sum(spread * np.square(own))) for own in influences]
