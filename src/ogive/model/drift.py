"""Notice new data that is far from the training data, from a few quantiles of each column.

The rules are loose on purpose. A subgroup of the training data, or a mild shift, must not trip
them, while another unit, two swapped columns or an emptied column must.
"""

import math
import warnings
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from ogive.data.device_array import DeviceArray
from ogive.data.table import Table, is_missing, join_tables
from ogive.errors import DriftWarning
from ogive.features.schema import Schema
from ogive.features.terms import Words
from ogive.parameters import Quantiles
from ogive.types import Array

LEVELS = np.array([0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98])
MOST_COLUMNS = 1000
_DENSE = np.ndarray | Table | DeviceArray
_LEAST_TRAINING = 30  # values, so that the outer quantiles are not the extremes
_SAMPLE = 256  # training rows, which leave five beyond each outer quantile
_LEAST_FOR_SHARE, _LEAST_FOR_MEDIAN, _LEAST_FOR_SHAPE = 4, 10, 30  # new values
_NEW_ROWS = 200  # the most that are looked at, which tells a share to within 0.1
# Multiples of the golden ratio spread evenly at any count, and follow no period of the rows.
_PLACES = np.arange(1, 4097) * (5**0.5 - 1) / 2 % 1


@lru_cache(64)
def _spread(n_rows: int, size: int) -> Any:
    return slice(None) if n_rows <= size else (_PLACES[:size] * n_rows).astype(np.intp)


def _values(schema: Schema, inputs: Any) -> Array:
    """(columns, rows) as a new array, with 0 for any level or known word, and NaN for none."""
    if not isinstance(inputs, Table):
        return np.array(np.asarray(inputs).T, float, order="C")
    numbers = {number.name: number for number in schema.numbers}
    values = np.zeros((schema.n_inputs, inputs.n_rows))
    for row, name in zip(values, schema.inputs, strict=True):
        if name in numbers:
            row[:] = numbers[name].values(inputs)
        else:
            row[is_missing(inputs.columns[name])] = np.nan
    for term, _ in schema.of_kind(Words) if inputs.n_rows >= _LEAST_FOR_SHARE else ():
        unknown = np.diff(term.text.read(inputs).indptr) == 0
        values[schema.inputs.index(term.name), unknown] = np.nan
    return values


@lru_cache(64)
def _ranks(n: int, trim: int) -> Array:
    return np.minimum(np.maximum((LEVELS * n).astype(np.intp), trim), n - 1 - trim)


def _quantiles(values: Array, trim: int = 0) -> tuple[Array, Array]:
    """(levels, columns), never among the `trim` outermost values, and each column's count."""
    values.sort()  # NaN goes last
    n = values.shape[1]
    if not np.isnan(values[:, -1].sum()):
        return values.T[_ranks(n, trim)], np.full(len(values), n)
    counts = n - np.isnan(values).sum(axis=1)
    ranks = np.clip((LEVELS[:, None] * counts).astype(np.intp), trim, counts - 1 - trim)
    return values[np.arange(len(values)), ranks.clip(0)], counts


class Profile(Quantiles):
    """The training columns' quantiles, with the rules that judge new data by them."""

    @classmethod
    def of(cls, schema: Schema, inputs: Any, weight: Array | None) -> Profile | None:
        """From a fiftieth of the rows that have weight, but at least 256 and at most 4,096."""
        is_dense = isinstance(inputs, _DENSE)
        if schema.picture or not 0 < schema.n_inputs <= MOST_COLUMNS or not is_dense:
            return None
        counted = None if weight is None else np.flatnonzero(weight)
        n = inputs.shape[0] if counted is None else len(counted)
        if n < _LEAST_TRAINING:
            return None
        rows = _spread(n, min(max(n // 50, _SAMPLE), len(_PLACES)))
        values = _values(schema, inputs[rows if counted is None else counted[rows]])
        values.sort()
        if math.isfinite(sum(values[:, -1].tolist()) - sum(values[:, 0].tolist())):
            size = values.shape[1]  # no NaN or infinity, as is usual
            return cls(values.T[_ranks(size, 2)], np.zeros(len(values)), size)
        quantiles, counts = _quantiles(values, trim=2)
        judged = (counts >= _LEAST_TRAINING) & np.isfinite(quantiles[-1] - quantiles[0])
        return cls(np.where(judged, quantiles, 0.0), 1 - counts / values.shape[1], values.shape[1])

    @property
    def _caution(self) -> float:
        """Widens the limits where a few rows have shown little of the tails: 16-fold for 40."""
        return max(_SAMPLE / self.rows, 1.0) ** 1.5

    @cached_property
    def fences(self) -> tuple[Array, Array]:
        """Beyond these, even one value is far: 14 deviations if normal, more in a heavy tail."""
        q = self.quantiles
        span, outer, inner = q[-1] - q[0], abs(q[[0, -1]] - q[3]), abs(q[[1, -2]] - q[3])
        growth = np.divide(outer, inner, np.full(outer.shape, 10.0), where=10 * inner > outer)
        reach = np.where(span > 0, np.maximum(3 * span, 2 * outer * growth**2), np.inf)
        return q[:1] - self._caution * reach[0], q[-1:] + self._caution * reach[1]

    @cached_property
    def _usual(self) -> tuple[Array, Array]:
        """A little beyond the outer quantiles, but not across zero. A median belongs inside."""
        q = self.quantiles
        low, high = q[0] - (q[1] - q[0]) / 2, q[-1] + (q[-1] - q[-2]) / 2
        low = np.where(q[0] > 0, np.maximum(low, q[0] / 2), low)
        # With a few whole values, such as a count, the next one is no stranger.
        slack = np.where(q[-1] > q[0], (q[[0, -1]] == q[[1, -2]]) * (q[-1] - q[0]) / 2, np.inf)
        slack += (self._caution - 1) / 30 * (q[-1] - q[0])
        return low - slack[0], high + slack[1]

    def check(self, schema: Schema, inputs: Any) -> None:
        """Warn of the columns that are unlike those of the training data."""
        n = inputs.shape[0]
        if type(inputs) is np.ndarray and n < _LEAST_FOR_MEDIAN:
            low, high = self.fences
            # Searching the flags' bytes takes a third of the time of any().
            if 1 not in (inputs < low).tobytes() and 1 not in (inputs > high).tobytes():
                return
        if not n or not isinstance(inputs, _DENSE):
            return
        values = _values(schema, inputs if n <= _NEW_ROWS else inputs[_spread(n, _NEW_ROWS)])
        with np.errstate(all="ignore"):
            if found := self._findings(schema, values):
                _warn({schema.inputs[j]: found[j] for j in sorted(found)})

    def _findings(self, schema: Schema, values: Array) -> dict[int, str]:
        (low, high), n, old = self.fences, values.shape[1], self.quantiles
        rows = values.T
        if n < _LEAST_FOR_SHARE and not ((rows < low) | (rows > high)).any():
            return {}
        new, counts = _quantiles(values)
        tail = int(n < 100)  # one wild value is not drift, but a fiftieth of many is
        unlike = (new[tail] < low[0]) | (new[-1 - tail] > high[0])
        dates = {number.name for number in schema.numbers if number.date}
        if n >= _LEAST_FOR_MEDIAN:
            moved = self._moved(new, counts)
            if dates:  # new data is bound to be later
                moved &= [name not in dates for name in schema.inputs]
            unlike |= moved
        found = {}
        for j in np.flatnonzero(unlike).tolist():
            now, then = (_range(own[:, j], schema.inputs[j] in dates) for own in (new, old))
            found[j] = f"is {now}, and was mostly {then}"
        for j, other in self._swaps(new, counts) if n >= _LEAST_FOR_SHAPE else ():
            found[j] = f"seems to be swapped with {schema.inputs[other]!r}"
        for j in self._emptied(n - counts, n).tolist() if counts.min() < n / 2 else ():
            is_text = any(term.name == schema.inputs[j] for term, _ in schema.of_kind(Words))
            lacks = "missing or without a known word" if is_text else "missing"
            found[j] = f"is {1 - counts[j] / n:.0%} {lacks}, and was {self.missing[j]:.0%}"
        return found

    def _moved(self, new: Array, counts: Array) -> Array:
        """Columns whose median is outside the usual values, or which are all near zero."""
        (low, high), old = self._usual, self.quantiles
        size = np.maximum(-new[0], new[-1])
        # One value throughout is one case tried many ways, unless it is a zero for "no data".
        outside = ((new[3] < low) | (new[3] > high)) & ((new[0] < new[-1]) | (size == 0))
        shrunk = (size > 0) & (50 * size < np.maximum(-old[1], old[-2]))
        return (outside & (counts >= _LEAST_FOR_MEDIAN)) | (shrunk & (counts >= _LEAST_FOR_SHAPE))

    def _swaps(self, new: Array, counts: Array) -> list[tuple[int, int]]:
        """Pairs of columns each of which is far from its own quantiles, and near the other's."""
        new, old = new[1:-1], self.quantiles[1:-1]
        own = np.abs(new - old).sum(axis=0)
        # A quantile's standard error is about 0.6/√n of the range from 10% to 90%.
        noise = len(old) * (old[-1] - old[0]) * (0.1 + 1.2 / np.sqrt(np.minimum(counts, self.rows)))
        suspects = np.flatnonzero(own > noise)
        if len(suspects) > 1:  # a flag's quantiles jump by chance
            suspects = suspects[np.count_nonzero(np.diff(old[:, suspects], axis=0), axis=0) > 1]
        if len(suspects) < 2:
            return []
        across = np.abs(new[:, suspects, None] - old[:, None, suspects]).sum(axis=0)
        near = 3 * across < own[suspects, None]
        return [(suspects[a], suspects[b]) for a, b in np.argwhere(near & near.T)]

    def _emptied(self, missing: Array, n: int) -> Array:
        """Columns that have lost over half of their values, in too many rows for chance."""
        chance = np.maximum(self.missing, 0.02) ** missing
        return np.flatnonzero((missing / n > (1 + self.missing) / 2) & (chance < 1e-6))


def _range(quantiles: Array, is_date: bool) -> str:
    low, high = (
        str(np.datetime64(int(q), "D")) if is_date and abs(q) < 1e6 else f"{float(f'{q:.4g}'):.10g}"
        for q in quantiles[[0, -1]]
    )
    return low if low == high else f"{low} to {high}"


def _warn(found: dict[str, str], most: int = 8) -> None:
    shown = "; ".join(f"{name!r} {what}" for name, what in list(found.items())[:most])
    rest = f"; and {len(found) - most:,} more columns" * (len(found) > most)
    message = (
        f"The data is far from the training data, so its predictions may be wrong: {shown}{rest}. "
        "Check the units and the columns' names."
    )
    warnings.warn(DriftWarning(message, found), stacklevel=6)


class Monitor:
    """Checks data that comes in parts as one whole, by keeping a bounded, even sample of it."""

    def __init__(self, schema: Schema, profile: Profile | None) -> None:
        self.schema, self.profile = schema, profile
        self.kept: Any = None
        self.stride, self.seen = 1, 0

    def add(self, inputs: Any) -> None:
        """`inputs` is what `Schema.read` gives."""
        if self.profile is None or not isinstance(inputs, _DENSE):
            return
        n = inputs.shape[0]
        while self.seen + n > 10 * _NEW_ROWS * self.stride:
            self.stride = 3 * self.stride
            self.kept = None if self.kept is None else self.kept[::3]
        some = inputs[np.arange(-self.seen % self.stride, n, self.stride)]
        join: Any = join_tables if isinstance(some, Table) else np.concatenate
        self.kept, self.seen = some if self.kept is None else join([self.kept, some]), self.seen + n

    def report(self) -> None:
        if self.profile is not None and self.kept is not None:
            self.profile.check(self.schema, self.kept)
