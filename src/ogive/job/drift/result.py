"""What `Model.drift` returns."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ogive.checks import is_number, require
from ogive.errors import InputError, nearest
from ogive.features.inputs import MISSING
from ogive.inference.formatting import Formatted, Summary
from ogive.job.judging.judged import ALL
from ogive.job.judging.wording import Columns, with_first
from ogive.model.binning import Binning
from ogive.types import Array
from ogive.validation.stability import by_chance, psi_terms

_MOST_SHOWN = 40  # columns


class Compared(NamedTuple):
    binning: Binning
    old: Array  # the reference's share of each slot
    counts: Array  # the weight in each slot, for all the rows and then for each group, or NaN


class Drift:
    """How far new rows are from the reference. `found["age"]` is a column's index over all rows.

    The score is the column "(score)", or among several classes "(score: name)" for each. Tables
    are pandas frames if the data was pandas, and otherwise Polars frames. With `by`, each starts
    with that column, which has "(all)" and then each period or group.

    Attributes
    ----------
    rows, reference_rows : int
        How many rows were counted, and how many the reference's histograms came from.
    notes : list of str
        What could not be compared, or was not compared like for like.

    Examples
    --------
    >>> X, y = np.arange(100.0)[:, None], np.arange(100) % 2
    >>> found = ogive.LogisticRegression().fit(X, y).drift(X[20:], reference=X)
    >>> found.rows, round(found["x0"], 2)
    (80, 0.56)
    """

    def __init__(
        self,
        columns: dict[str, Compared],
        by: str,
        labels: list[str],
        rows: Array,
        squares: Array,
        reference_rows: int,
        notes: list[str],
        frame: Callable[[Columns], Any],
    ) -> None:
        self._columns, self._by, self._labels, self._frame = columns, by, [ALL, *labels], frame
        self.rows, self.reference_rows, self.notes = int(rows[0]), reference_rows, notes
        self._rows = rows.astype(int)
        self._totals = np.fmax.reduce([own.counts.sum(axis=1) for own in columns.values()])
        # Kish's effective sample size. A group that has no weight gets NaN throughout.
        self._totals[self._totals == 0] = np.nan
        self._sizes = self._totals**2 / squares
        self._psi = np.array([self._terms(name).sum(axis=1) for name in columns]).T

    def _shares(self, name: str) -> Array:
        return self._columns[name].counts / self._totals[:, None]

    def _terms(self, name: str) -> Array:
        old = self._columns[name].old
        return psi_terms(old, self._shares(name), self.reference_rows, self._sizes)

    def _known(self, name: str) -> str:
        if name not in self._columns:
            raise InputError(f"{name!r} was not compared. {nearest(name, list(self._columns))}")
        return name

    def __getitem__(self, column: str) -> float:
        return float(self._psi[0, list(self._columns).index(self._known(column))])

    def _by_group(self, columns: Columns, each: int) -> Columns:
        if len(self._labels) == 1:
            return columns
        return with_first(self._by, np.repeat(self._labels, each).tolist(), columns)

    def _table(self) -> Columns:
        names, groups = list(self._columns), len(self._labels)
        olds = [own.old for own in self._columns.values()]
        last = np.array([self._shares(name)[:, -2:] for name in names])
        chance = [by_chance(old, self.reference_rows, self._sizes) for old in olds]
        columns = {
            "column": names * groups,
            "rows": self._rows.repeat(len(names)),
            "psi": self._psi.ravel(),
            "by_chance": np.transpose(chance).ravel(),
            "missing": last[:, :, 1].T.ravel(),
            "missing_before": np.tile([old[-1] for old in olds], groups),
            "unseen": last[:, :, 0].T.ravel(),
        }
        return self._by_group(columns, len(names))

    def _above(self, limit: float) -> Columns:
        require(is_number(limit, 0, 1e300), "limit", limit, "a number, 0 or more")
        table = self._table()
        rows = np.flatnonzero(table["psi"] > limit)
        return {name: np.asarray(own)[rows] for name, own in table.items()}

    def table(self) -> Any:
        """Give each column's index, and its rates of missing and unseen values.

        Returns
        -------
        frame
            column, rows, psi, by_chance, missing, missing_before and unseen. `by_chance` is the
            index that sampling alone passes 1 time in 20. The score is missing in the rows that
            the model cannot predict.

        Examples
        --------
        >>> X, y = np.arange(100.0)[:, None], np.arange(100) % 2
        >>> found = ogive.LogisticRegression().fit(X, y).drift([[np.nan], [3]], reference=X)
        >>> found.table().select("column", "missing").rows()
        [('(score)', 0.5), ('x0', 0.5)]
        """
        return self._frame(self._table())

    def above(self, limit: float = 0.25) -> Any:
        """Give the rows of `table` whose index is above a limit, overall or in any period.

        Parameters
        ----------
        limit : float, default 0.25

        Returns
        -------
        frame
            It is empty if all is well.

        Examples
        --------
        >>> X, y = np.arange(100.0)[:, None], np.arange(100) % 2
        >>> len(ogive.LogisticRegression().fit(X, y).drift(X, reference=X).above(0.1))
        0
        """
        return self._frame(self._above(limit))

    def bins(self, column: str = "(score)") -> Any:
        """Show where one column has moved.

        Parameters
        ----------
        column : str, default "(score)"
            The score's bins are of the linear predictor, or among several classes a probability.

        Returns
        -------
        frame
            bin, its shares before and now, and its part of the psi. Bins that were empty and
            still are have no row.

        Raises
        ------
        InputError
            If the column was not compared.

        Examples
        --------
        >>> X, y = np.arange(100.0)[:, None], np.arange(100) % 2
        >>> found = ogive.LogisticRegression().fit(X, y).drift(X[:50], reference=X)
        >>> found.bins("x0").row(0)[:3]
        ('<= 9.5', 0.1, 0.2)
        """
        binning, old, counts = self._columns[self._known(column)]
        labels, groups = [*binning.labels, "(unseen)", MISSING], len(self._labels)
        used = np.flatnonzero(old + counts[0])
        columns = {
            "bin": [labels[slot] for slot in used] * groups,
            "before": np.tile(old[used], groups),
            "now": self._shares(column)[:, used].ravel(),
            "psi": self._terms(column)[:, used].ravel(),
        }
        return self._frame(self._by_group(columns, len(used)))

    def _summary(self) -> Summary:
        names, table = list(self._columns), self._table()
        is_score = np.array([own.binning.reader is None for own in self._columns.values()])
        order = np.lexsort((-self._psi[0], ~is_score))[:_MOST_SHOWN]
        overall: Columns = {"column": [names[j] for j in order]}
        overall |= {name: _shown(table[name][order], ".3f") for name in ("psi", "by_chance")}
        for name in ("missing", "missing_before", "unseen"):
            overall[name] = _shown(table[name][order], ".1%")
        others = []
        if len(self._labels) > 1:
            psi = self._psi[1:]
            columns: Columns = {"rows": self._rows[1:]}
            if is_score.any():
                columns["score_psi"] = _shown(psi[:, is_score].max(axis=1), ".3f")
            if not is_score.all():
                worst = np.where(is_score, -2, np.nan_to_num(psi, nan=-1)).argmax(axis=1)
                columns["worst_column"] = [names[j] for j in worst]
                columns["its_psi"] = _shown(psi[np.arange(len(psi)), worst], ".3f")
            others.append(("", with_first(self._by, self._labels[1:], columns)))
        title = f"Stability of {self.rows:,} rows, against {self.reference_rows:,} of the reference"
        rest = [f"{len(names) - len(order):,} more columns have less."] * (len(names) > len(order))
        return Summary(title, overall, (), [*rest, *self.notes], curves=others)

    def __repr__(self) -> str:
        return repr(self._summary())

    def _repr_html_(self) -> str:
        return self._summary()._repr_html_()


def _shown(values: Array, style: str) -> list[float]:
    return [
        Formatted.of(value, format(value, style) if value == value else "-") for value in values
    ]
