"""A histogram whose parts add up, from which exact weighted quantiles come in bounded memory.

Each distinct value has a bin, until there are too many. Then values share a bin if their leading
bits agree. Another pass, which splits only the bins that hold the ranks sought, narrows those by
up to 16 bits, so two passes nearly always find the values themselves.
"""

from dataclasses import dataclass

import numpy as np

from ogive.types import Array

MAX_BINS = 1 << 16

Ranges = tuple[tuple[float, ...], tuple[float, ...]]  # their lowest and their highest values


@dataclass(frozen=True, eq=False)
class Histogram:
    low: Array  # each bin's least value, in rising order
    high: Array
    weight: Array
    shift: int  # how many trailing bits are ignored
    within: Ranges | None  # where given, each gap between these ranges is a single bin

    @classmethod
    def of(
        cls, columns: list[Array], weight: Array, bounded: bool, within: Ranges | None
    ) -> Histogram:
        x = columns[0] + 0.0  # -0.0 is 0.0
        totals: Array
        if (weight == 1).all():  # much quicker, since it sorts no indices
            values, totals = np.unique(x, return_counts=True)
        else:
            values, codes = np.unique(x, return_inverse=True)
            totals = np.bincount(codes, weight, len(values))
        result = cls(values, values, totals.astype(float), 0, within)
        return result._bounded() if bounded else result

    def __add__(self, other: Histogram) -> Histogram:
        low, high = np.r_[self.low, other.low], np.r_[self.high, other.high]
        order, shift = np.argsort(low, kind="stable"), max(self.shift, other.shift)
        weight = np.r_[self.weight, other.weight][order]
        return Histogram(low[order], high[order], weight, shift, self.within)._bounded()

    def _bounded(self) -> Histogram:
        if not len(self.low):
            return self
        bits, shift = self.low.view(np.int64), self.shift
        differing, borders = (bits[1:] ^ bits[:-1]).view(np.uint64), np.zeros(len(bits) - 1, bool)
        if self.within is not None:
            lows, highs = self.within
            zone = np.searchsorted(lows, self.low, "right") + np.searchsorted(highs, self.low)
            differing, borders = differing * (zone[1:] % 2 == 1), zone[1:] != zone[:-1]
        while np.count_nonzero(differing >> np.uint64(shift)) >= MAX_BINS:
            shift += 1
        starts = np.flatnonzero(np.r_[True, borders | (differing >> np.uint64(shift) > 0)])
        high, weight = np.maximum.reduceat(self.high, starts), np.add.reduceat(self.weight, starts)
        return Histogram(self.low[starts], high, weight, shift, self.within)

    def distinct(self) -> Array | None:
        return self.low if self.shift == 0 and len(self.low) <= MAX_BINS else None

    def find(self, weights: Array) -> tuple[Array, Array]:
        """The bins in which the running total reaches these weights, and the totals before them."""
        totals = np.cumsum(self.weight)
        places = np.minimum(np.searchsorted(totals, weights), len(totals) - 1)
        return places, totals[places] - self.weight[places]
