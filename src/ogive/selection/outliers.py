"""Find outliers: a few values of a column that lie beyond a wide gap from all its others.

A heavy tail has large values too, but it grows into them by steps. Under a Pareto tail, the i-th
step down in log distance from the median is exponential with mean γ/i (Rényi's representation).
So the steps below a gap estimate γ (Hill's estimator), and give the chance of so wide a gap.
The row's outcome decides the doubtful cases: an honest extreme carries on its column's trend.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ogive.data.values import TimeKind, from_days, level_name
from ogive.errors import Message, Row
from ogive.types import Array

_STEPS = 40  # the most that estimate γ
_MOST_VALUES = 10  # distinct outliers in a column
_MOST_SHARE = 0.02  # of a column's rows that may be outliers, though two always may
_KEPT = _MOST_VALUES + _STEPS + 1
# A gap is a ratio of distances from the median. It must be this wide, and this unlikely.
_OUTLYING = 4.0, 4e-3
_OUTLYING_IF_SHORT = 2.0, 0.1  # if the row's outcome falls short of the trend
_OUTLYING_IF_CONTRARY = 4.0, 1.0  # if it falls short by three deviations
# No tail is taken as heavier than this γ. At 1, even the mean is infinite.
_HEAVIEST = 0.9
_UNKNOWN = 0.55  # the γ of a column that has too few values to estimate it
_NEIGHBOURS = 10  # the next furthest rows, whose outcomes show where the trend leads


@dataclass(frozen=True, eq=False)
class Cells:
    """Some of a column's values, with their rows' places in the data and their outcomes."""

    values: Array
    rows: Array
    outcomes: Array  # amounts or numbers for classes, and NaN if the column is the outcome


# Gives a part's cells in the named columns.
CellReader = Callable[[Iterable[Any], Any], Mapping[Any, Cells]]


@dataclass(frozen=True)
class ColumnOutliers:
    """One column's outliers: the cells more than `reach` from `centre`."""

    centre: float
    reach: float
    count: int
    value: float  # the furthest
    row: int  # the first that has it, counted from 0
    next_value: float  # the furthest that is no outlier

    def marks(self, values: Array) -> Array:
        return np.abs(values - np.float64(self.centre)) > self.reach

    def described(self, name: str, kind: TimeKind | None) -> Message:
        where, shown = Row(self.row), partial(_as_written, kind)
        others = f", and {self.count - 1:,} more far out" * (self.count > 1)
        template = "{!r} has {} {}{}, where the median is {} and the next furthest value is {}"
        facts = shown(self.value), where, others, shown(self.centre), shown(self.next_value)
        return Message(template, name, *facts)


def _as_written(kind: TimeKind | None, value: float) -> str:
    if kind is not None:
        return level_name(from_days(value, kind))
    return f"{value:.15g}" if abs(value) >= 1e6 and value.is_integer() else f"{value:.7g}"


@dataclass(frozen=True, eq=False)
class _Tail:
    """The distinct values furthest from the centre, each with its count and its first row."""

    centre: float
    cells: Cells
    counts: Array
    n_present: int
    n_apart: int  # cells that are not at the centre

    @classmethod
    def of(cls, centre: float, cells: Cells) -> _Tail:
        distances = np.abs(cells.values - np.float64(centre))
        present = np.isfinite(distances)
        apart = present & (distances > 0)
        # Sorting is much faster than ranking, so the far values are found before their rows.
        nearest = np.unique(distances[apart])[-_KEPT:].min(initial=np.inf)
        far = np.flatnonzero(apart & (distances >= nearest))
        chosen = Cells(cells.values[far].astype(float), cells.rows[far], cells.outcomes[far])
        return cls._furthest(centre, chosen, np.ones(len(far)), present.sum(), apart.sum())

    @classmethod
    def _furthest(cls, centre: float, cells: Cells, counts: Array, *sizes: Any) -> _Tail:
        distinct, first, index = np.unique(cells.values, return_index=True, return_inverse=True)
        kept = np.argsort(-np.abs(distinct - centre), kind="stable")[:_KEPT]
        outcomes = np.full(len(distinct), np.nan)
        np.fmin.at(outcomes, index, cells.outcomes)  # the first would depend on the order of rows
        chosen = Cells(distinct[kept], cells.rows[first[kept]], outcomes[kept])
        return cls(centre, chosen, np.bincount(index, counts, len(distinct))[kept], *sizes)

    def __add__(self, other: _Tail) -> _Tail:
        pairs = zip(vars(self.cells).values(), vars(other.cells).values(), strict=True)
        sizes = self.n_present + other.n_present, self.n_apart + other.n_apart
        counts = np.r_[self.counts, other.counts]
        return self._furthest(self.centre, Cells(*map(np.concatenate, pairs)), counts, *sizes)

    def outliers(self, least_gap: float, chance: float) -> ColumnOutliers | None:
        values, counts = self.cells.values, np.cumsum(self.counts)
        distances = np.abs(values - self.centre)
        most = min(max(2, _MOST_SHARE * self.n_present), max(self.n_apart / 10, self.n_apart > 4))
        for j in range(min(_MOST_VALUES, len(values) - 1), 0, -1):
            gap = distances[j - 1] / distances[j]
            if counts[j - 1] <= most and gap >= least_gap and gap >= self._widest_gap(j, chance):
                furthest = float(values[0]), int(self.cells.rows[0]), float(values[j])
                reach, count = 1.5 * distances[j], int(counts[j - 1])
                return ColumnOutliers(self.centre, reach, count, *furthest)
        return None

    def _widest_gap(self, j: int, chance: float) -> float:
        """That this chance would leave above the values from the j-th on."""
        logs = np.log(np.abs(self.cells.values[j:] - self.centre))
        above = np.cumsum(self.counts[j:])[:-1]
        # Only the outer part of a column is its tail.
        steps = (-np.diff(logs) * above)[above <= max(self.n_apart / 10, 8)][:_STEPS]
        if (k := len(steps)) < 5:
            spread = logs[0] - logs[min(len(logs) - 1, 2)]
            return min(np.exp(spread) * chance**-_UNKNOWN, chance**-_HEAVIEST)
        # A step over the mean of k others exceeds t with the chance (1 + t/k)^−k.
        t = k * (chance ** (-1 / k) - 1)
        return float(np.exp(min(t * steps.sum() / above[k - 1], -_HEAVIEST * np.log(chance))))


def _along_trend(
    far: ColumnOutliers, outcome: float, sample: Cells, classes: bool
) -> tuple[float, float]:
    """The outlying row's outcome, and the deviation of the next furthest rows' outcomes.

    The scale has 0 at the mean of all rows, and 1 at that of the next furthest. Both are NaN if the
    outcome has no clear trend along the column.
    """
    usable = np.isfinite(sample.values) & np.isfinite(sample.outcomes) & ~far.marks(sample.values)
    if usable.sum() < 3 * _NEIGHBOURS or not np.isfinite(outcome):
        return np.nan, np.nan
    x, y = sample.values[usable] * np.sign(far.value - far.centre), sample.outcomes[usable]
    y, outcome = ((y == outcome) * 1.0, 1.0) if classes else (y, outcome)
    _, index, counts = np.unique(x, return_inverse=True, return_counts=True)
    ranks = (np.cumsum(counts) - counts / 2)[index] - len(x) / 2
    centred = y - y.mean()
    neighbours = centred[x >= np.sort(x)[-_NEIGHBOURS]]
    rise = neighbours.mean()
    score = ranks @ centred / max(np.linalg.norm(ranks * centred), 1e-300)
    if not score * np.sign(rise) > 2.5:
        return np.nan, np.nan
    return (outcome - y.mean()) / rise, neighbours.std(ddof=1) / abs(rise)


def suspects(sample: Array, lowest: Array, highest: Array, n_rows: int) -> dict[int, float]:
    """The medians of the columns whose extremes lie far enough beyond a sample's bulk to matter.

    `sample` has some rows of every column, with NaN where a value is missing.
    """
    columns = np.arange(sample.shape[1])
    ranked, counts = np.sort(sample, axis=0), np.count_nonzero(sample == sample, axis=0)
    centre = np.nan_to_num(ranked[counts // 2, columns].astype(float), posinf=0, neginf=0)
    # The bulk ends at about two deviations. So a value that is √n/20 times as far has about a
    # hundredth of the column's variance.
    reach = np.clip(np.sqrt(n_rows) / 20, _OUTLYING_IF_SHORT[0], 20)
    distances = np.sort(np.abs(ranked - centre), axis=0)
    bulk = distances[np.maximum(counts - 3 - (2 * _MOST_SHARE * counts).astype(int), 0), columns]
    far = ~(np.fmax(highest - centre, centre - lowest) <= reach * bulk)
    flags = (lowest == 0) & (highest == 1)
    return {int(j): float(centre[j]) for j in np.flatnonzero(far & ~flags)}


def find_outliers(
    add_up: Callable[[Callable[[Any], Any]], Any],
    read: CellReader,
    centres: dict[Any, float],
    sample: Any,
    classes: bool,
) -> dict[Any, ColumnOutliers]:
    """By column, among those that `centres` has.

    `add_up` makes one pass over the parts, and `sample` is a part with rows from all over them.
    """

    def tails_of(part: Any) -> Array:  # an array, so that those of two parts add up by column
        return np.array([_Tail.of(centres[name], own) for name, own in read(centres, part).items()])

    tails = dict(zip(centres, add_up(tails_of), strict=True)) if centres else {}
    caution = max(1.0, len(centres) / 20)  # so that a wide table has no more false alarms
    found, borne_out = {}, set()
    for name, tail in tails.items():
        tests = _OUTLYING, _OUTLYING_IF_SHORT, _OUTLYING_IF_CONTRARY
        sure, doubtful, far = (tail.outliers(gap, chance / caution) for gap, chance in tests)
        if (own := sure or doubtful or far) is None:
            continue
        outcome = tail.cells.outcomes[0]
        along, spread = _along_trend(own, outcome, read([name], sample)[name], classes)
        gap = abs((own.value - own.centre) / (own.next_value - own.centre))
        if not classes and gap / 2 < along < 20 * gap:  # the outcome is as far out as the value
            borne_out.add(own.row)
        elif sure or (doubtful and along < (0 if classes else 1)) or along < min(0, 1 - 3 * spread):
            found[name] = own
    return {
        name: own
        for name, own in found.items()
        if own.row not in borne_out or np.isfinite(tails[name].cells.outcomes[0])
    }
