"""What a formula learns from the training rows, which may be too many to hold.

A function asks `Rows` for a mean or a quantile. If that is not known yet, the query is noted,
and `PendingQuery` stops the function. One pass over the data then answers the queries of every
variable at once, and the functions start again.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ogive.data.table import Table
from ogive.data.threads import thread_map
from ogive.expressions import ZERO, Expression
from ogive.features.formula.histogram import Histogram
from ogive.features.formula.values import CallError, Categories
from ogive.features.schema import Schema
from ogive.features.undefined import explain_undefined
from ogive.types import Array

_TALL = 50_000  # rows, from which queries gain from threads


class PendingQuery(Exception):
    """A function needs another pass over the rows."""


@dataclass(frozen=True)
class Query:
    """`summarise(columns, weight, *options)` gives one part's answer, and answers add up."""

    summarise: Callable[..., Any]
    expressions: tuple[Expression, ...]
    absent: Expression | None  # the rows to leave out. With None, every row counts once.
    options: tuple[Any, ...] = ()
    label: str = field(default="", compare=False)


def answer(
    schema: Schema, queries: Sequence[Query], table: Table, weight: Array | None, places: Any
) -> Array:
    """One part's answers, in an array of objects so that they add one by one.

    `places` has the rows' numbers in the user's data.
    """
    evaluate = schema.row_values(table)

    def of_query(query: Query) -> Any:
        weighted = weight is not None and query.absent is not None
        own: Any = weight if weighted else np.ones(table.n_rows)
        is_kept = (own > 0) & (evaluate(query.absent or ZERO) == 0)
        kept = slice(None) if is_kept.all() else np.flatnonzero(is_kept)
        columns = [evaluate(expression)[kept] for expression in query.expressions]
        if not all(np.isfinite(column).all() for column in columns):
            rows, label = table[np.flatnonzero(is_kept)], f"In the formula's {query.label}, a value"
            numbers = np.asarray(places)[kept]
            explain_undefined(label, query.expressions, schema.row_values(rows), rows, numbers)
        return query.summarise(columns, own[kept].astype(float, copy=False), *query.options)

    return np.fromiter((thread_map if table.n_rows > _TALL else map)(of_query, queries), object)


@dataclass(frozen=True)
class Training:
    """The rows to learn from. `sum` adds a function of (table, weight, places) over its parts."""

    sum: Callable[[Callable[..., Array]], Array]
    in_memory: bool = True
    relative_weights: bool = False  # whether whole weights too say nothing of the number of rows
    known: dict[Query, Any] = field(default_factory=dict)
    open: dict[Query, None] = field(default_factory=dict)


def _sizes(_: list[Array], weight: Array) -> Array:
    return np.array([len(weight), weight.sum(), np.count_nonzero(weight % 1)])


def _sums(columns: list[Array], weight: Array) -> Array:
    return np.array([(weight * column).sum() for column in columns])


@dataclass
class _QR:
    """R of the columns' QR, which has their cross products without squaring their condition."""

    r: Array

    def __add__(self, other: _QR) -> _QR:
        return _QR(np.asarray(np.linalg.qr(np.vstack([self.r, other.r]), mode="r")))


def _powers(columns: list[Array], weight: Array, degree: int) -> _QR:
    rows = np.vander(columns[0], degree + 1, increasing=True) * np.sqrt(weight)[:, None]
    return _QR(rows) + _QR(np.zeros((degree + 1, degree + 1)))  # square, however few the rows


@dataclass(frozen=True)
class Rows:
    """The training rows as one call sees them: those in which its arguments have values.

    Whole weights count repeated rows. Any others are scaled so that their mean is 1.
    """

    training: Training
    label: str  # the call's text
    absent: Expression
    whole: bool  # false for one part of the data, which need not have every level
    levels_of: Callable[[str], Categories | None]  # a column of numbers as a factor

    def _ask(self, *queries: Query) -> list[Any]:
        if unknown := [own for own in queries if own not in self.training.known]:
            self.training.open.update(dict.fromkeys(unknown))
            raise PendingQuery
        return [self.training.known[own] for own in queries]

    def summaries(
        self, summarise: Callable[..., Any], groups: Sequence[Sequence[Expression]], *options: Any
    ) -> list[Any]:
        """The answer to a `Query` for each group of expressions, under the weights as given."""
        queries = (Query(summarise, tuple(own), self.absent, options, self.label) for own in groups)
        return self._ask(*queries)

    def _weighted(
        self, summarise: Callable[..., Any], expressions: Sequence[Expression], *options: Any
    ) -> tuple[Any, float, float]:
        """An answer, the number of rows that the weights stand for, and that number per weight."""
        query = Query(summarise, tuple(expressions), self.absent, options, self.label)
        found, (n, weight, n_fractions) = self._ask(query, Query(_sizes, (), self.absent))
        if not n:
            raise CallError("no training row has a value to learn from.")
        size = float(n if n_fractions or self.training.relative_weights else weight)
        return found, size, size / weight

    def means(self, *expressions: Expression) -> Array:
        sums, size, unit = self._weighted(_sums, expressions)
        return sums * unit / size

    def size(self, x: Expression) -> float:
        return self._histogram(x)[1]

    def mean_square(self, x: Expression, ddof: int = 1) -> float:
        (squares,), size, unit = self._weighted(_sums, [("multiply", x, x)])
        return float(squares * unit / max(size - ddof, 1))

    def vandermonde_r(self, x: Expression, degree: int) -> Array:
        """R of the QR of 1, x, x², …"""
        found, _, unit = self._weighted(_powers, [x], degree)
        return found.r * np.sqrt(unit)

    def _histogram(self, x: Expression, within: Any = None) -> tuple[Histogram, float, float]:
        return self._weighted(Histogram.of, [x], not self.training.in_memory, within)

    def distinct(self, x: Expression) -> Array | None:
        """The values that have weight, or None if a histogram has no room for them all."""
        return self._histogram(x)[0].distinct()

    def every_value(self, x: Expression) -> Array | None:
        """Like `distinct`, but as with R's levels, rows with no weight count too."""
        options = not self.training.in_memory, None
        return self._ask(Query(Histogram.of, (x,), None, options, self.label))[0].distinct()

    def range(self, x: Expression) -> Array:
        histogram = self._histogram(x)[0]
        return np.array([histogram.low[0], histogram.high[-1]])

    def ranked(self, x: Expression, ranks: Any) -> tuple[Array, Array, Array]:
        """The value at each rank from 0, the number of rows below it, and the number with it."""
        histogram, _, unit = self._histogram(x)
        # A row fills the ranks from r to r + 1. Seek just off its middle, where no sum of round
        # weights falls, so that the order of summing cannot change which row is found.
        sought = (np.asarray(ranks, float) + 0.4999) / unit
        places, below = histogram.find(sought)
        while (histogram.low[places] < histogram.high[places]).any():
            places = np.unique(places)
            within = tuple(histogram.low[places].tolist()), tuple(histogram.high[places].tolist())
            histogram = self._histogram(x, within)[0]
            places, below = histogram.find(sought)
        return histogram.low[places], below * unit, histogram.weight[places] * unit

    def quantiles(self, x: Expression, shares: Any, start: float = 0, size: Any = None) -> Array:
        """R's default quantiles, of the `size` rows from the rank `start`, or else of all."""
        size = self.size(x) if size is None else size
        index = 1 + (size - 1) * np.asarray(shares, float)
        ranks = start - 1 + np.r_[np.floor(index), np.minimum(np.ceil(index), size)]
        low, high = self.ranked(x, ranks)[0].reshape(2, -1)
        return np.where(low == high, low, (1 - index % 1) * low + index % 1 * high)
