"""Deciles, the calibration curve and the decision curve, each as columns by name."""

import numpy as np

from ogive.families.logit import sigmoid
from ogive.types import Array
from ogive.validation.lowess import Curve
from ogive.validation.measures import wilson
from ogive.validation.tally import Tally

THRESHOLDS = np.arange(1, 100) / 100


def _starts(weights: Array, count: int) -> Array:
    """Of that many runs of about equal weight. A score goes where its middle lies."""
    middles = (np.cumsum(weights) - weights / 2) / weights.sum()
    starts = np.unique(np.searchsorted(middles, np.arange(count) / count))
    return starts[starts < len(weights)]


def _by_rank(predicted: Array, weights: Array, totals: Array, starts: Array) -> dict[str, Array]:
    """`predicted` falls, and `totals` has the weighted outcomes at each."""
    rows = np.add.reduceat(weights, starts)
    return {
        "group": np.arange(1, len(starts) + 1),
        "rows": rows,
        "from": predicted[np.r_[starts[1:], len(predicted)] - 1],
        "to": predicted[starts],
        "predicted": np.add.reduceat(weights * predicted, starts) / rows,
        "observed": np.add.reduceat(totals, starts) / rows,
    }


@np.errstate(invalid="ignore")
def deciles(tally: Tally, count: int, level: float) -> dict[str, Array]:
    """From the highest probabilities down. Equal scores stay together."""
    starts = _starts(weights := tally.weights[::-1], count)
    table = _by_rank(sigmoid(tally.scores[::-1]), weights, tally.events[::-1], starts)
    events, others, squares = (
        np.add.reduceat(own[::-1], starts)
        for own in (tally.events, tally.others, np.add(*tally.squares))
    )
    low, high = wilson(table["observed"], table["rows"] ** 2 / squares, level)
    captured = np.cumsum(events) / events.sum()
    return table | {
        "ci_low": low,
        "ci_high": high,
        "events": events,
        "lift": table["observed"] / (events.sum() / weights.sum()),
        "captured": captured,
        "ks": np.abs(captured - np.cumsum(others) / others.sum()).round(12),
    }


def deciles_of_amounts(predicted: Array, y: Array, weight: Array, count: int) -> dict[str, Array]:
    falling, places = np.unique(-predicted, return_inverse=True)
    weights = np.bincount(places, weight)
    return _by_rank(-falling, weights, np.bincount(places, weight * y), _starts(weights, count))


def calibration_band(curve: Curve, level: float) -> dict[str, Array]:
    """Pointwise. Each point is a weighted share of events, and has that share's interval."""
    observed = curve.observed.clip(0, 1)
    low, high = wilson(observed, curve.size, level)
    return {"predicted": curve.predicted, "observed": observed, "ci_low": low, "ci_high": high}


@np.errstate(invalid="ignore")
def decision_curve(tally: Tally, thresholds: Array) -> dict[str, Array]:
    """Vickers and Elkin's net benefit: true positives less t/(1 − t) of the false, for each row."""
    odds, (events, others) = thresholds / (1 - thresholds), tally.totals
    (true, false), total = tally.flagged(np.log(odds)), events + others
    return {
        "threshold": thresholds,
        "net_benefit": (true - odds * false) / total,
        "net_benefit_all": (events - odds * others) / total,
        "flagged": (true + false) / total,
        "precision": true / (true + false),
        "recall": true / events,
    }
