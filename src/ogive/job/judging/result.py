"""What `ogive.evaluate` returns."""

from collections.abc import Callable
from os import PathLike
from typing import Any

import numpy as np

from ogive.checks import is_count, positive_numbers, require, require_choice
from ogive.errors import InputError, nearest
from ogive.inference.formatting import Summary
from ogive.inference.summary import title_of
from ogive.job.judging import wording
from ogive.job.judging.judged import ALL, MOST_OUTCOMES, Judged, has_two_classes
from ogive.job.judging.wording import Columns
from ogive.validation import tables
from ogive.validation.measures import Measure


class Evaluation:
    """A model's measures on some rows. `found["auc"]` gives one of them, over all the rows.

    Tables are pandas frames if the data was pandas, and otherwise Polars frames. With subgroups
    each starts with their column, and with three classes or more it has the column `outcome`.

    Attributes
    ----------
    model : ogive.Model
        With the threshold at which it was judged.
    rows : int
        How many rows were scored.
    confusion : ndarray of shape (classes, classes), or None for a linear model
        The weight of each true class (rows) and predicted class (columns).
    notes : list of str
        The rows that were left out, and why any measure is undefined.

    Examples
    --------
    >>> d = pd.DataFrame({"dose": [1, 2, 3, 4, 5, 6], "cured": [0, 0, 1, 0, 1, 1]})
    >>> found = ogive.evaluate(ogive.logistic("cured ~ dose", d), d)
    >>> found.rows, round(found["gini"], 3)
    (6, 0.778)
    """

    def __init__(
        self,
        parts: list[tuple[str, Judged]],
        by: str,
        rows: int,
        notes: list[str],
        frame: Callable[[Columns], Any],
    ) -> None:
        self._parts, self._by, self._frame, self._whole = parts, by, frame, parts[0][1]
        self.model, self.rows = self._whole.found.model, rows
        self.confusion = self._whole.found.confusion if self.model.family.has_classes else None
        self._measures = self._stacked(_of_measures, lambda judged: list(judged.measures))
        self.notes = [*notes, *wording.cautions(parts)]

    def __getitem__(self, term: str) -> float:
        if term not in (own := self._whole.measures[ALL]):
            raise KeyError(f"There is no measure {term!r}. {nearest(term, list(own), 'measures')}")
        return float(own[term].estimate)

    def _stacked(
        self,
        table: Callable[[Judged, str], Columns],
        outcomes: Callable[[Judged], list[str]] = lambda judged: list(judged.tallies),
    ) -> Columns:
        """A table for each subgroup and outcome, one under another."""
        keys = [(label, own, outcome) for label, own in self._parts for outcome in outcomes(own)]
        if not keys:
            raise InputError(
                f"This table is for a model of up to {MOST_OUTCOMES} classes. Use table(), or for "
                "a linear model deciles()."
            )
        pieces = [table(own, outcome) for _, own, outcome in keys]
        sizes = [len(next(iter(own.values()))) for own in pieces]
        columns = {name: np.concatenate([own[name] for own in pieces]) for name in pieces[0]}
        labels, _, each = (np.repeat(own, sizes).tolist() for own in zip(*keys, strict=True))
        if self.model.family.has_classes and not has_two_classes(self.model):
            columns = {"outcome": each} | columns
        return wording.with_first(self._by, labels, columns) if len(self._parts) > 1 else columns

    def table(self) -> Any:
        """Give every measure, with its interval and test where it has them.

        Returns
        -------
        frame
            term, estimate, std_error, statistic, p_value, ci_low and ci_high. The tests are of an
            AUC of 0.5, an intercept of 0 and a slope of 1.

        Examples
        --------
        >>> d = pd.DataFrame({"dose": [1, 2, 3, 4, 5, 6], "cured": [0, 0, 1, 0, 1, 1]})
        >>> ogive.evaluate(ogive.logistic("cured ~ dose", d), d).table().term[:3].tolist()
        ['auc', 'gini', 'ks']
        """
        return self._frame(self._measures)

    def deciles(self, count: int = 10) -> Any:
        """Cut the rows into groups of equal weight, from the highest predictions down.

        Parameters
        ----------
        count : int, default 10
            The most groups. There are fewer where many rows share a score.

        Returns
        -------
        frame
            group, rows, the predictions' range (from, to), and the means predicted and observed.
            For classes also Wilson's interval of the observed share, events, lift, and down to
            that group the share of events captured and the gap that KS measures.

        Examples
        --------
        >>> d = pd.DataFrame({"dose": [1, 2, 3, 4, 5, 6], "cured": [0, 0, 1, 0, 1, 1]})
        >>> ogive.evaluate(ogive.logistic("cured ~ dose", d), d).deciles(3).observed.tolist()
        [1.0, 0.5, 0.0]
        """
        require(is_count(count, 1) and count <= 10_000, "count", count, "from 1 to 10,000")
        return self._frame(self._deciles(count))

    def _deciles(self, count: int = 10) -> Columns:
        if self.model.family.has_classes:
            return self._stacked(lambda own, k: own.deciles(k, count))
        return self._stacked(lambda own, _: own.deciles(ALL, count), lambda _: [ALL])

    def calibration(self) -> Any:
        """Give the smooth calibration curve, which is the lowess of rms's ``val.prob``.

        Returns
        -------
        frame
            predicted, observed, and the pointwise band ci_low and ci_high.

        Raises
        ------
        InputError
            For a linear model.

        Examples
        --------
        >>> d = pd.DataFrame({"dose": [1, 2, 3, 4, 5, 6], "cured": [0, 0, 1, 0, 1, 1]})
        >>> list(ogive.evaluate(ogive.logistic("cured ~ dose", d), d).calibration())
        ['predicted', 'observed', 'ci_low', 'ci_high']
        """
        return self._frame(
            self._stacked(lambda own, k: tables.calibration_band(own.curve(k), own.level))
        )

    def decision_curve(self, thresholds: Any = None) -> Any:
        """Give the net benefit of acting on the rows above each threshold.

        Parameters
        ----------
        thresholds : sequence of float, optional
            Probabilities. The default is 0.01, 0.02 and so on to 0.99.

        Returns
        -------
        frame
            threshold, net_benefit, net_benefit_all (of acting on every row), flagged, precision
            and recall. Acting on no row has a net benefit of 0.

        Raises
        ------
        InputError
            For a linear model.

        Examples
        --------
        >>> d = pd.DataFrame({"dose": [1, 2, 3, 4, 5, 6], "cured": [0, 0, 1, 0, 1, 1]})
        >>> found = ogive.evaluate(ogive.logistic("cured ~ dose", d), d)
        >>> found.decision_curve([0.5]).net_benefit.round(3).tolist()
        [0.167]
        """
        cuts = (
            tables.THRESHOLDS if thresholds is None else positive_numbers("thresholds", thresholds)
        )
        require((cuts < 1).all(), "thresholds", thresholds, "between 0 and 1")
        return self._frame(
            self._stacked(lambda own, k: tables.decision_curve(own.tallies[k], cuts))
        )

    def plot(self, kind: str = "calibration", ax: Any = None) -> Any:
        """Draw one figure, with a line for each subgroup, or else for each outcome.

        Parameters
        ----------
        kind : {"calibration", "roc", "decision", "deciles"}, default "calibration"
            A linear model has only "calibration" and "deciles".
        ax : matplotlib.axes.Axes, optional
            Where to draw. The default is a new figure.

        Returns
        -------
        matplotlib.axes.Axes

        Examples
        --------
        >>> d = pd.DataFrame({"dose": [1, 2, 3, 4, 5, 6], "cured": [0, 0, 1, 0, 1, 1]})
        >>> ogive.evaluate(ogive.logistic("cured ~ dose", d), d).plot("decision").get_title()
        'Decision curve'
        """
        from ogive.job.judging.figures import plots

        offered = plots(self._parts)
        require_choice("kind", kind, tuple(offered))
        draw, *subject = offered[kind]
        return draw(*subject, ax=ax)

    def write_report(self, path: str | PathLike[str]) -> None:
        """Write the measures, tables and figures as one HTML page that needs no other file.

        Parameters
        ----------
        path : str or path-like
            The file is written whole or not at all.

        Examples
        --------
        >>> d = pd.DataFrame({"dose": [1, 2, 3, 4, 5, 6], "cured": [0, 0, 1, 0, 1, 1]})
        >>> ogive.evaluate(ogive.logistic("cured ~ dose", d), d).write_report("validation.html")
        """
        from ogive.job.judging.figures import write_page

        write_page(self._parts, self._by, self._title(), self.notes, path)

    def _title(self) -> str:
        cut = f", at the threshold {self.model.threshold:.4g}" * has_two_classes(self.model)
        return f"{title_of(self.model)}, on {self.rows:,} rows{cut}"

    def _summary(self) -> Summary:
        others = wording.by_outcome(self._whole), wording.by_subgroup(self._parts, self._by)
        curves = [("", own) for own in others if own]
        return Summary(self._title(), wording.overall(self._whole), (), self.notes, curves=curves)

    def __repr__(self) -> str:
        return repr(self._summary())

    def _repr_html_(self) -> str:
        return self._summary()._repr_html_()


def _of_measures(judged: Judged, outcome: str) -> Columns:
    own = judged.measures[outcome]
    numbers = np.array(list(own.values()), float).T
    return {"term": list(own)} | dict(zip(Measure._fields, numbers, strict=True))
