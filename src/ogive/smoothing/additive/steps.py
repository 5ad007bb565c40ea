"""Cut each fitted curve into a few steps, and gather each factor's levels into a few groups.

Flattening a stretch of a curve f costs about Σ h·(f − mean)²/2 of log-likelihood, where h is the
curvature at each node. Dynamic programming finds the cheapest cuts (Fisher, JASA 53, 1958). They
follow the smoothed curve and not the raw rates, so noise makes no step.
"""

import math
from dataclasses import replace
from itertools import compress

import numpy as np

from ogive.features.axes import Axis, FactorAxis, NumberAxis
from ogive.smoothing.additive import tuning
from ogive.types import Array

_MOST_RUNS = 100  # of a factor's levels, between which a cut may fall


def stepped(axis: Axis, values: Array, curvatures: Array, counts: Array) -> Axis:
    """`values` and `curvatures` are (outputs, nodes), and `counts` has each node's weight."""
    if isinstance(axis, FactorAxis):
        return _grouped(axis, values, curvatures, counts)
    m, knots = axis.ordinary, axis.knots
    starts = _starts(values[:, :m], curvatures[:, :m], counts[:m], np.arange(m))
    cuts = tuple(_roundest(knots[j - 1], knots[j]) for j in starts[1:])
    # A spike stays apart only if it differs from the step that it lies in.
    masses = np.maximum(np.add.reduceat(curvatures[:, :m], starts, axis=1), 1e-300)
    means = np.add.reduceat((curvatures * values)[:, :m], starts, axis=1) / masses
    homes, own = np.searchsorted(cuts, axis.spikes, "right"), slice(m, m + len(axis.spikes))
    joint = curvatures[:, own] * masses[:, homes] / (curvatures[:, own] + masses[:, homes])
    costs = (joint * np.square(values[:, own] - means[:, homes])).sum(axis=0) / 2
    spikes = tuple(compress(axis.spikes, costs > tuning.SPIKE_PRICE))
    return NumberAxis(axis.name, cuts, True, spikes, axis.missing)


def _grouped(axis: FactorAxis, values: Array, curvatures: Array, counts: Array) -> FactorAxis:
    """A missing level stays apart."""
    known = np.flatnonzero([level is not None for level in axis.factor.levels])
    if not len(known):
        return axis
    leading = np.linalg.eigh((values * counts) @ values.T)[1][:, -1]
    order = known[np.argsort(leading @ values[:, known], kind="stable")]
    runs = np.unique(np.arange(_MOST_RUNS) * len(order) // _MOST_RUNS)
    starts = _starts(values[:, order], curvatures[:, order], counts[order], runs)
    groups = np.full(axis.size, len(starts))
    groups[order] = np.searchsorted(starts, np.arange(len(order)), "right") - 1
    return replace(axis, groups=tuple(groups.tolist()))


def _starts(values: Array, curvatures: Array, counts: Array, allowed: Array) -> list[int]:
    """The first node of each step, from among those that are `allowed`."""

    def between(amounts: Array) -> Array:
        sums = np.pad(np.atleast_2d(amounts).cumsum(axis=1), ((0, 0), (1, 0)))[:, edges]
        return sums[:, None, :] - sums[:, :, None]

    edges = np.r_[allowed, len(counts)]
    explained = np.square(between(curvatures * values)) / np.maximum(between(curvatures), 1e-300)
    rows = between(counts)[0]
    possible = (np.sum(curvatures * values**2) - explained[:, 0, -1].sum()) / 2
    # A rare flag, such as a past fraud, may be all that its column has to say.
    rare_price = tuning.RARE_STEP_PRICE + tuning.RARE_STEP_SHARE * possible
    prices = tuning.STEP_PRICE + rare_price * (rows <= tuning.LEAST_STEP_SHARE * counts.sum())
    # Σ h·f² is the same for any cuts, so it is left out. costs[i, j] is of a step from i to j.
    costs = np.where(rows > 0, prices - explained.sum(axis=0) / 2, np.inf)
    least, totals, before = costs[0], [costs[0, -1]], []
    for _ in range(tuning.MOST_STEPS - 1):
        longer = least[:, None] + costs
        least = longer.min(axis=0)
        before.append(longer.argmin(axis=0))
        totals.append(least[-1])
    starts, edge = [], len(edges) - 1
    for own in reversed(before[: int(np.argmin(totals))]):
        edge = own[edge]
        starts.append(int(edges[edge]))
    return [0, *reversed(starts)]


def _roundest(low: float, high: float) -> float:
    """A number with few digits, above `low` and at most `high`, and near their middle."""
    if low.is_integer() and high - low == 1:
        return high
    middle, gap = low / 2 + high / 2, high - low
    coarsest = -math.ceil(math.log10(gap))
    tried = (round(middle, digits) for digits in range(coarsest, coarsest + 3))
    return next((own + 0.0 for own in tried if abs(own - middle) <= gap / 4 and own > low), high)
