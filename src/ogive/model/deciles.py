"""Histograms whose edges are near the deciles.

All the columns are worked on at once, since NumPy's calls for each would outlast a small fit.
"""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from ogive.parameters import Histogram
from ogive.types import Array

_DECILES = np.arange(1, 10) / 10 * (1 - 1e-12)  # so that rounding tips no exact tenth over
_SPIKE = 0.1  # a value with this share of the rows gets a bin of its own
_ROUNDING = 1e-6  # values that differ by less than this share of the spread are one value
_LIMITS = np.array([np.finfo(float).min, np.inf, np.nan])  # NaN sorts last


def decile_histograms(columns: Sequence[Array], weight: Array | None) -> list[Histogram]:
    """The columns are of one length, and have NaN where they are missing."""
    values, below = _sorted(np.array(columns, float), weight)
    if not values.size:
        return [Histogram(np.empty(0), np.zeros(3)) for _ in columns]
    each = np.arange(len(values))[:, None]
    first, end, present = np.array([own.searchsorted(_LIMITS) for own in values]).T[:, :, None]
    with np.errstate(all="ignore"):  # a column may have no finite value
        edges = _edges(values, below, first, end)
    is_new = np.repeat(end > first, edges.shape[1] + 3, axis=1)
    is_new[:, 1:-3] &= edges[:, 1:] > edges[:, :-1]
    is_new[:, -3:] = True  # the last bin, the unseen values, of which there are none, and the gaps
    cuts = [_search(values, edges, "right"), present, present, np.full_like(end, values.shape[1])]
    reached = below[each, np.hstack(cuts)]
    found = []
    for own, totals, kept in zip(edges, reached, is_new, strict=True):
        counts = totals[kept]
        counts[1:] = counts[1:] - counts[:-1]
        found.append(Histogram(own[kept[:-3]], counts / totals[-1]))
    return found


def _sorted(values: Array, weight: Array | None) -> tuple[Array, Array]:
    """Each column in order, and the weight that lies before each place in it."""
    if weight is None:
        values.sort()
        counts = np.arange(values.shape[-1] + 1.0)
        return values, np.broadcast_to(counts, (len(values), len(counts)))
    values, weight = values[:, weight > 0], weight[weight > 0]
    order, below = values.argsort(), np.zeros((len(values), len(weight) + 1))
    np.cumsum(weight[order], axis=1, out=below[:, 1:])
    return np.take_along_axis(values, order, axis=1), below


def _edges(values: Array, below: Array, first: Array, end: Array) -> Array:
    """Rising, with repeats. Each lies between two values, so that rounding moves no row across it.

    A column's finite values are those from `first` up to `end`.
    """
    each = np.arange(len(values))[:, None]

    def at(places: Array) -> Array:
        return values[each, np.minimum(np.maximum(places, first), end - 1)]

    total = below[each, end] - below[each, first]
    deciles = at(_search(below, below[each, first] + _DECILES * total, "left") - 1)
    lowest, spread = deciles[:, :1], deciles[:, -1:] - deciles[:, :1]
    slack = _ROUNDING * np.where(spread, spread, np.where(lowest, np.abs(lowest), 1.0))
    starts = _search(values, deciles - slack, "left")
    ends = _search(values, deciles + slack, "right")
    is_spike = (below[each, ends] - below[each, starts] >= _SPIKE * total) & (ends - starts > 1)
    places = np.hstack([ends, np.where(is_spike, starts, ends)])
    # Beyond a spike at either end is a bin that is empty, for now.
    beyond = slack * (1.0 * (places == end) - (places == first))
    return np.sort(at(places - 1) / 2 + at(places) / 2 + beyond)


def _search(rising: Array, wanted: Array, side: Literal["left", "right"]) -> Array:
    return np.array(
        [own.searchsorted(keys, side) for own, keys in zip(rising, wanted, strict=True)]
    )
