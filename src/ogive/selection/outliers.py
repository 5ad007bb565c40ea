"""Find wild cells: a few values of a column that lie beyond a wide gap from all its others.

A heavy tail has large values too, but it grows into them by steps. Under a Pareto tail, the i-th
step down in log distance from the median is exponential with mean γ/i (Rényi's representation).
So the steps below a gap estimate γ (Hill's estimator), and say how wide a gap chance would leave.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ogive.data.values import TimeKind, from_days, level_name
from ogive.types import Array

_CHANCE = 4e-3  # that a Pareto tail leaves a gap that is called wild. Lighter tails do so far less.
_STEPS = 40  # the most that estimate γ
_MOST_VALUES = 10  # distinct wild values in a column
_MOST_SHARE = 0.02  # of a column's rows that may be wild, though two always may
# A gap is a ratio of distances from the median. Whatever the tail, it must be at least the first of
# these, or the second if there are few steps to judge by. The third is always enough.
_LEAST_GAP, _LEAST_GAP_UNJUDGED, _SURE_GAP = 4.0, 20.0, 500.0

# Gives a part's cells in the named columns: for each, their values and the numbers of their rows.
Cells = Callable[[Iterable[Any], Any], Mapping[Any, tuple[Array, Array]]]


@dataclass(frozen=True)
class Wild:
    """One column's wild cells: those more than `reach` from `centre`."""

    centre: float
    reach: float
    count: int
    value: float  # the wildest
    row: int  # the first that has it, counted from 0
    next_value: float  # the furthest that is not wild

    def marks(self, values: Array) -> Array:
        return np.abs(values - np.float64(self.centre)) > self.reach

    def described(self, name: str, row: int, kind: TimeKind | None) -> str:
        shown = partial(_as_written, kind)
        others = f", and {self.count - 1:,} more far out" * (self.count > 1)
        return (
            f"{name!r} has {shown(self.value)} at row {row:,}{others}, where the median is "
            f"{shown(self.centre)} and the next furthest value is {shown(self.next_value)}"
        )


def _as_written(kind: TimeKind | None, value: float) -> str:
    if kind is not None:
        return level_name(from_days(value, kind))
    return f"{value:.15g}" if abs(value) >= 1e6 and value.is_integer() else f"{value:.7g}"


@dataclass(frozen=True, eq=False)
class _Tail:
    """The distinct values furthest from the centre, with their counts and first rows."""

    centre: float
    values: Array
    counts: Array
    rows: Array
    n_present: int
    n_apart: int  # cells that are not at the centre

    def __add__(self, other: "_Tail") -> "_Tail":
        pairs = ((getattr(self, f), getattr(other, f)) for f in ("values", "counts", "rows"))
        return _Tail(
            self.centre,
            *_furthest(self.centre, *map(np.concatenate, pairs)),
            self.n_present + other.n_present,
            self.n_apart + other.n_apart,
        )

    def wild(self, caution: float) -> Wild | None:
        """`caution` divides the chance of a false alarm."""
        distances, counts = np.abs(self.values - self.centre), np.cumsum(self.counts)
        most = min(max(2, _MOST_SHARE * self.n_present), max(self.n_apart / 10, self.n_apart > 4))
        for j in range(min(_MOST_VALUES, len(distances) - 1), 0, -1):
            gap = distances[j - 1] / distances[j]
            if counts[j - 1] <= most and gap >= _LEAST_GAP and gap >= self._widest_gap(j, caution):
                wildest = float(self.values[0]), int(self.rows[0]), float(self.values[j])
                return Wild(self.centre, 2 * distances[j], int(counts[j - 1]), *wildest)
        return None

    def _widest_gap(self, j: int, caution: float) -> float:
        """That chance would leave above the values from the j-th on."""
        logs = np.log(np.abs(self.values[j:] - self.centre))
        above = np.cumsum(self.counts[j:])[:-1]
        # Only the outer part of a column is its tail.
        steps = (-np.diff(logs) * above)[above <= max(self.n_apart / 10, 8)][:_STEPS]
        if (k := len(steps)) < 5:
            rise = logs[0] - logs[min(len(logs) - 1, 2)]
            return min(_LEAST_GAP_UNJUDGED * np.exp(rise), _SURE_GAP)
        # A step over the mean of k others has the tail (1 + t/k)^−k.
        t = k * ((caution / _CHANCE) ** (1 / k) - 1)
        return float(np.exp(min(t * steps.sum() / above[k - 1], np.log(caution * _SURE_GAP))))


def _furthest(centre: float, values: Array, counts: Array, rows: Array) -> tuple[Array, ...]:
    distinct, first, index = np.unique(values, return_index=True, return_inverse=True)
    kept = np.argsort(-np.abs(distinct - centre), kind="stable")[: _MOST_VALUES + _STEPS + 1]
    return distinct[kept], np.bincount(index, counts, len(distinct))[kept], rows[first[kept]]


@dataclass
class _Tails:
    by_column: dict[Any, _Tail]

    def __add__(self, other: "_Tails") -> "_Tails":
        return _Tails({name: own + other.by_column[name] for name, own in self.by_column.items()})


def _tails(cells: Cells, centres: dict[Any, float], part: Any) -> _Tails:
    tails = {}
    for name, (values, rows) in cells(centres, part).items():
        present, centre = np.isfinite(values), centres[name]
        apart = np.flatnonzero(present & (values != centre))
        # Sorting is much faster than ranking, so the far values are found before their rows.
        distances = np.abs(values[apart] - np.float64(centre))
        nearest = np.unique(distances)[-_MOST_VALUES - _STEPS - 1 :].min(initial=np.inf)
        far = apart[distances >= nearest]
        furthest = _furthest(centre, values[far].astype(float), np.ones(len(far)), rows[far])
        tails[name] = _Tail(centre, *furthest, int(present.sum()), len(apart))
    return _Tails(tails)


def suspects(sample: Array, lowest: Array, highest: Array) -> dict[int, float]:
    """The medians of the columns whose extremes lie far enough beyond a sample's bulk to be wild.

    `sample` has some rows of every column, with NaN where a value is missing.
    """
    columns = np.arange(sample.shape[1])
    if not len(sample):
        return {}
    ranked, counts = np.sort(sample, axis=0), np.count_nonzero(sample == sample, axis=0)
    centre = ranked[counts // 2, columns].astype(float)
    with np.errstate(invalid="ignore"):
        distances = np.sort(np.abs(ranked - centre), axis=0)
        bulk = distances[
            np.maximum(counts - 3 - (2 * _MOST_SHARE * counts).astype(int), 0), columns
        ]
        far = np.fmax(highest - centre, centre - lowest) > _LEAST_GAP * bulk
    flags = (lowest == 0) & (highest == 1)
    return {int(j): float(centre[j]) for j in np.flatnonzero((far | (counts == 0)) & ~flags)}


def wild_cells(
    add_up: Callable[[Callable[[Any], Any]], Any], cells: Cells, centres: dict[Any, float]
) -> dict[Any, Wild]:
    """By column, among those that `centres` has. `add_up` makes one pass over the parts."""
    centres = {name: centre if np.isfinite(centre) else 0.0 for name, centre in centres.items()}
    tails = add_up(partial(_tails, cells, centres)).by_column if centres else {}
    caution = max(1.0, len(centres) / 10)  # so that a wide table has no more false alarms
    return {name: wild for name, tail in tails.items() if (wild := tail.wild(caution))}
