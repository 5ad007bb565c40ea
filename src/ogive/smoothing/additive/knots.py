"""Choose a number's knots and spikes, from its values alone."""

import numpy as np

from ogive.features.axes import NumberAxis
from ogive.smoothing.additive import tuning
from ogive.types import Array

_NEIGHBOURS = 3  # distinct values on each side, which a spike must tower over


def number_axis(
    name: str, values: Array, weight: Array | None, missing: bool, has_spikes: bool
) -> NumberAxis:
    """A column with few distinct values has a knot at each."""
    present = ~np.isnan(values)
    counts: Array
    if weight is None:
        distinct, counts = np.unique(values[present], return_counts=True)
    else:
        distinct, codes = np.unique(values[present], return_inverse=True)
        counts = np.bincount(codes, weight[present])
    distinct, spikes = distinct.astype(float), np.empty(0)
    if len(distinct) > tuning.MOST_DISTINCT and has_spikes:
        places = _spikes(counts)
        spikes, distinct, counts = (
            distinct[places],
            np.delete(distinct, places),
            np.delete(counts, places),
        )
    knots = _knots(distinct, counts) if len(distinct) > tuning.MOST_DISTINCT else distinct
    return NumberAxis(name, tuple(knots.tolist()) or (0.0,), False, tuple(spikes.tolist()), missing)


def _spikes(counts: Array) -> Array:
    """The places of values that are far commoner than those around them."""
    window = np.r_[np.ones(_NEIGHBOURS), 0, np.ones(_NEIGHBOURS)]
    around = np.convolve(counts, window, "same") / np.convolve(np.ones(len(counts)), window, "same")
    least = np.full(len(counts), tuning.SPIKE_SHARE * counts.sum())
    least[[0, -1]] /= tuning.RARER_AT_THE_ENDS
    found = np.flatnonzero(counts >= np.maximum(least, tuning.SPIKE_HEIGHT * around))
    return np.sort(found[np.argsort(-counts[found], kind="stable")[: tuning.MOST_SPIKES]])


def _knots(distinct: Array, counts: Array) -> Array:
    """Evenly spaced in a blend of rank, its square roots and value, so that the tails get some."""
    ranks = (counts.cumsum() - counts / 2) / counts.sum()
    low, high = bulk(distinct, counts)
    is_tail = np.minimum(ranks, 1 - ranks) < tuning.OUTLYING_SHARE
    kept = ~is_tail | ((distinct >= low) & (distinct <= high))
    distinct, ranks = distinct[kept], ranks[kept]
    blend = ranks + tuning.TAIL_WEIGHT * (np.sqrt(ranks) - np.sqrt(1 - ranks))
    blend += tuning.VALUE_WEIGHT * (distinct.clip(low, high) - low) / (high - low or 1.0)
    places = np.interp(np.linspace(blend[0], blend[-1], tuning.KNOTS), blend, np.arange(len(blend)))
    # Rounding at one half would let rounding error decide between evenly spaced values.
    return distinct[np.unique((places + 0.499).astype(np.intp))]


def bulk(values: Array, counts: Array) -> tuple[float, float]:
    """The least and the greatest of these rising values that are not far out."""
    shares = counts.cumsum() / (counts.sum() or 1.0)
    places = shares.searchsorted([tuning.FENCE_SHARE, 1 - tuning.FENCE_SHARE])
    low, high = values[places.clip(max=len(values) - 1)]
    reach = tuning.FENCE_WIDTHS * (high - low) or np.inf
    inside = values[(values >= low - reach) & (values <= high + reach)]
    return inside[0], inside[-1]
