"""The smooth calibration curve: Cleveland's lowess with no robustness steps, as rms draws it."""

from typing import NamedTuple

import numpy as np

from ogive.families.logit import sigmoid
from ogive.types import Array
from ogive.validation.tally import Tally

_SPAN = 2 / 3  # the share of the rows in each local line
_STEP = 0.01  # of the range: the curve is straight between points that are no further apart
_FLAT = 0.001  # of the range: neighbours with less spread than this give a mean, and not a line
# With more distinct probabilities, neighbours are pooled into cells that are even in rank and in
# value. That moves the curve by about 1e-5, and makes its cost independent of the rows.
_CELLS = 5000


class Curve(NamedTuple):
    predicted: Array
    observed: Array
    size: Array  # a plain share of so many rows would have the same variance


def smooth_curve(tally: Tally) -> Curve:
    p = sigmoid(tally.scores)
    x, weight, events, squares = _pooled(p, tally.weights, tally.events, np.add(*tally.squares))
    size, whole = sum(tally.sizes), p[-1] - p[0]
    # The weight of that share of the observations, which is a whole number of them.
    wanted = min(max(np.floor(_SPAN * size + 1e-7), 2) / size, 1) * weight.sum() * (1 - 1e-12)
    points = _points(p)
    observed, sizes = np.empty(len(points)), np.empty(len(points))
    for j, point in enumerate(points):
        distance = np.abs(x - point)
        order = np.argsort(distance, kind="stable")  # two runs, so it is one merge
        reach = distance[order[np.searchsorted(np.cumsum(weight[order]), wanted)]]
        inside = np.minimum(distance / reach, 1) if reach else 1.0 * (distance > 0)
        kernel = (1 - inside * inside * inside) ** 3
        if not kernel.any():  # the nearest cell alone has the whole span
            kernel = 1.0 * (distance <= reach)
        kernel /= kernel @ weight
        centred = x - (mean := (kernel * weight) @ x)
        if (variance := (kernel * weight) @ centred**2) > (_FLAT * whole) ** 2 and reach:
            kernel *= 1 + (point - mean) * centred / variance
        observed[j], sizes[j] = kernel @ events, 1 / (kernel**2 @ squares)
    return Curve(points, observed, sizes)


def _points(p: Array) -> Array:
    """Each is the last probability within a step of the one before, or else the next."""
    points, step = [p[0]], _STEP * (p[-1] - p[0])
    while points[-1] < p[-1]:
        following, beyond = np.searchsorted(p, [points[-1], points[-1] + step], "right")
        points.append(p[max(following, beyond - 1)])
    return np.array(points)


def _pooled(p: Array, weight: Array, *sums: Array) -> tuple[Array, ...]:
    if len(p) <= 2 * _CELLS:
        return p, weight, *sums
    by_rank = np.linspace(0, len(p), _CELLS, endpoint=False).astype(int)
    starts = np.union1d(by_rank, np.searchsorted(p, np.linspace(p[0], p[-1], _CELLS)))
    moment, total, *rest = (np.add.reduceat(own, starts) for own in (p * weight, weight, *sums))
    return moment / total, total, *rest


def calibration_errors(tally: Tally, curve: Curve) -> tuple[float, float, float]:
    """The mean, the 90th percentile and the greatest of the rows' distances from the curve.

    These are Harrell's Eavg, E90 and Emax. The first is also the integrated calibration index.
    """
    p, size = sigmoid(tally.scores), sum(tally.sizes)
    errors = np.abs(p - np.interp(p, curve.predicted, curve.observed))
    weight = tally.weights
    if weight.min() == weight.max() and len(p) == size:
        high = np.quantile(errors, 0.9)
    else:  # the same rule, on rows that are repeated by their weights
        order = np.argsort(errors)
        ends, place = np.cumsum(weight[order]) * (size / weight.sum()), 0.9 * max(size - 1, 0)
        beside = np.searchsorted(ends, np.floor(place) + np.array([0, 1]) + 1e-9, "right")
        high = errors[order[beside.clip(max=len(p) - 1)]] @ [1 - place % 1, place % 1]
    return float(weight @ errors / weight.sum()), float(high), float(errors.max())
