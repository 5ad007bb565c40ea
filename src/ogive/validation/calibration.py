"""Whether probabilities can be taken at their word. A tally's scores here are log-odds."""

import math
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
    intercept, slope = _refitted(tally, tally.scores[:, None], None)
    return intercept, slope


def calibration_in_the_large(tally: Tally) -> Estimate:
    """a in logit P(event) = a + score: how far the log-odds are too low on the whole."""
    if not all(tally.totals):
        return Estimate()
    return _refitted(tally, np.zeros((len(tally.scores), 1)), tally.scores)[0]


def _refitted(tally: Tally, X: Array, offset: Array | None) -> list[Estimate]:
    """The intercept, and a slope if there is no offset. NaN if the fit does not converge."""
    size = 2 if offset is None else 1
    records = Records(X, tally.events / tally.weights, tally.weights, offset)
    dataset = read_dataset(records, Reader(LOGIT, PLAIN, repeats=True, shares=True))
    fit = Fitter(Problem(dataset, _SETTINGS)).fit(math.inf if offset is None else 1.0, 0.0)
    if fit.warning is not None:
        return [Estimate()] * size
    a, b = float(fit.model.intercept[0]), float(fit.model.coef[0, 0])
    p = sigmoid(a + (b * tally.scores if offset is None else offset))
    curvature = tally.weights * p * (1 - p)
    if not curvature.any():
        return [Estimate(a), Estimate(b)][:size]
    spread = curvature
    if tally.sampled is not None:
        spread = tally.squares[0] * np.square(1 - p) + tally.squares[1] * np.square(p)
    errors = line_errors(tally.scores if offset is None else None, curvature, spread)
    return list(map(Estimate, (a, b)[:size], errors, strict=True))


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
