"""What `ogive.logistic`, `ogive.linear` and `ogive.ordinal` return with `by=`."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from ogive.data import frames
from ogive.data.records import Records
from ogive.data.renumbering import renumbered
from ogive.data.threads import computing
from ogive.errors import DataWarning, InputError, Message, listed, message_of, nearest
from ogive.families import Family
from ogive.inference.batched import grouped_tables
from ogive.inference.batched.each import attempt, attempt_each, in_memory, restricted
from ogive.inference.batched.grouped_tables import Rows
from ogive.inference.batched.groups import Groups, with_by
from ogive.inference.batched.stacks import stacks_of
from ogive.inference.dispatch import run_quietly
from ogive.inference.formatting import Summary
from ogive.inference.regression import Regression
from ogive.inference.request import Request, request_of
from ogive.inference.summary import title_of

_SHOWN_ROWS, _SHOWN_NOTES = 40, 10


class GroupedFits(Mapping[Any, Regression]):
    """A fit for each group. As a mapping, it gives the whole fit of each group that has one.

    A key is the group's value, or a tuple of them if `by` had several columns. Each fit is what
    that group's rows give by themselves, with their own levels, references and knots.

    Attributes
    ----------
    by : list of str
        The names of the columns that make the groups.
    failures : dict
        The reason for each group that has no fit.
    n_dropped : int
        The rows that lack a value of `by`, and so are in no group.
    notes : list of str
        From `ogive.fit`, what it did with the table.

    Examples
    --------
    >>> d = pd.DataFrame({"site": [*"aaaabbbb"], "x": [1, 2, 3, 4] * 2})
    >>> d["y"] = [2, 3, 5, 6, 8, 5, 4, 1]
    >>> fits = ogive.linear("y ~ x", d, by="site")
    >>> list(fits), round(fits["b"].r2, 2)
    (['a', 'b'], 0.97)
    """

    __eq__, __hash__ = object.__eq__, object.__hash__  # a mapping's own would make every fit

    def __init__(self, request: Request, spell: Callable[[object], str] = str) -> None:
        """`spell` words the options in a message as the user would give them."""
        self._spell, self.notes = spell, list[str]()
        given = in_memory(request, Message("`by=`"))
        self._request, self._groups = request, Groups.of(given)
        keys, index = self._groups.keys, self._groups.index
        self.by, self.n_dropped = list(self._groups.values), int((index < 0).sum())
        self._fits: dict[int, Regression] = {}
        self._errors: dict[int, InputError] = {}
        with computing(request.settings.n_jobs):
            self._stacks = [own for own in stacks_of(request, index, len(keys)) if len(own.groups)]
            stacked = {group for own in self._stacks for group in own.groups.tolist()}
            self._alone = [group for group in range(len(keys)) if group not in stacked]
            self._fit_in_full(self._alone)
        if len(self._errors) == len(keys):
            start = f"No group of {listed(self.by)} could be fitted. In {keys[0]!r}: "
            raise type(self._errors[0])(start + message_of(self._errors[0]))
        self.failures = {keys[k]: self._worded(own) for k, own in self._errors.items()}
        self._places = {key: k for k, key in enumerate(keys) if k not in self._errors}
        self._alone = [group for group in self._alone if group in self._fits]

    def _fit_in_full(self, groups: list[int]) -> None:
        def fit(group: int) -> Regression:
            rows = members[group]
            own = restricted(request, rows)
            # A message is to count rows as the whole data does.
            with renumbered(rows if is_renumbered else None):
                return run_quietly(own)

        request, members = self._request, self._groups.members
        is_renumbered = request.cov != "survey" and request.given.places is None
        groups = [group for group in groups if group not in self._fits]
        size = members.sizes[groups].mean() if groups else 0
        with computing(request.settings.n_jobs):
            for group, own in zip(groups, attempt_each(fit, groups, size), strict=True):
                if isinstance(own, InputError):
                    self._errors[group] = own
                else:
                    self._fits[group] = own

    def __len__(self) -> int:
        return len(self._places)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._places)

    def __contains__(self, key: object) -> bool:
        return key in self._places

    def __getitem__(self, key: Any) -> Regression:
        if key in self.failures:
            raise KeyError(f"The group {key!r} has no fit. {self.failures[key]}")
        if key not in self._places:
            raise KeyError(f"There is no group {key!r}. {nearest(key, self._places, 'groups')}")
        self._fit_in_full([group := self._places[key]])
        if group in self._errors:
            raise self._errors[group]
        return self._fits[group]

    def __getattr__(self, name: str) -> NoReturn:
        text = f"'GroupedFits' has no attribute {name!r}."
        if not name.startswith("_") and hasattr(Regression, name):
            text += f" Each group's fit has one, as in fits[key].{name}."
        raise AttributeError(text)

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()

    @cached_property
    def _estimates(self) -> list[tuple[Any, Any]]:
        """Groups, with estimates that have their terms."""
        stacked = [(own.groups, own.like) for own in self._stacks]
        return stacked + [(np.array([k]), self._fits[k].estimates) for k in self._alone]

    @cached_property
    def _notes(self) -> dict[int, str]:
        """By group: why it has no fit, what its fit warns of, or how its terms differ."""
        notes = grouped_tables.notes_on_terms(self._estimates)
        for group in self._alone:
            fit = self._fits[group]
            lines = filter(None, [fit.warning, *fit.fitted.cautions, notes.get(group)])
            if note := " ".join(map(self._worded, lines)):
                notes[group] = note
        return dict(sorted((notes | {k: self._worded(v) for k, v in self._errors.items()}).items()))

    def _worded(self, problem: object) -> str:
        return self._spell(message_of(problem))

    @property
    def caution(self) -> str:
        """Which groups have a note in the table. It is empty if none has."""
        keys, found = self._groups.keys, []
        if self.failures:
            count = f"{len(self.failures):,} of {len(keys):,} groups"
            found.append(f"{count} could not be fitted: {listed(map(_shown, self.failures))}.")
        if noted := [keys[group] for group in self._notes if group not in self._errors]:
            found.append(f"There is a warning about the fit of {listed(map(_shown, noted))}.")
        return " ".join(found + ["Each has a note in the table."] * bool(found))

    def columns(
        self, ci: str | None = None, level: float = 0.95, odds_ratio: bool = False
    ) -> dict[str, Any]:
        """Give the columns of `table` with no frame around them.

        Parameters
        ----------
        ci, level, odds_ratio
            As for `table`.

        Returns
        -------
        dict
            The values of each column, by its name.

        Examples
        --------
        >>> d = pd.DataFrame({"site": [*"aaabbb"], "y": [2, 3, 4, 6, 8, 7]})
        >>> ogive.linear("y ~ 1", d, by="site").columns()["site"]
        ['a', 'b']
        """
        if odds_ratio and not self._estimates[0][1].model.family.ratio:
            self[next(iter(self))].table(odds_ratio=True)  # which says why there are none
        stacks, alone, notes = self._stacks, self._alone, dict(self._notes)
        if ci not in (None, "wald"):
            stacks, alone = [], list(self._places.values())
            self._fit_in_full(alone)
        parts = [grouped_tables.rows_of_stack(own, level, odds_ratio) for own in stacks]

        def rows_of(group: int) -> Rows:
            return grouped_tables.rows_of_fit(group, self._fits[group], ci, level, odds_ratio)

        alone = [group for group in alone if group in self._fits]
        found = dict(zip(alone, (attempt(rows_of, group) for group in alone), strict=True))
        errors = {group: own for group, own in found.items() if isinstance(own, InputError)}
        if errors and len(errors) == len(self):
            raise errors[alone[0]]
        parts += [self._named(k, own) for k, own in found.items() if isinstance(own, Rows)]
        errors |= self._errors
        parts.append(Rows(np.array(list(errors), np.intp), {}))
        notes |= {group: self._worded(own) for group, own in errors.items()}
        return grouped_tables.joined(parts, self._groups.values, notes)

    def _named(self, group: int, rows: Rows) -> Rows:
        """A group with two classes says which is modelled, if the outcome has more elsewhere."""
        classes = self._fits[group].model.classes
        if "outcome" in rows.columns or not self._has_many_classes:
            return rows
        return Rows(rows.groups, {"outcome": [str(classes[1])] * len(rows.groups), **rows.columns})

    @cached_property
    def _has_many_classes(self) -> bool:
        models = (own.model for _, own in self._estimates if not own.model.family.is_ordered)
        return len({label for model in models for label in model.classes.tolist()}) > 2

    def table(self, ci: str | None = None, level: float = 0.95, odds_ratio: bool = False) -> Any:
        """Give each group's estimates, with their tests and intervals.

        Parameters
        ----------
        ci : {"wald", "profile"}, optional
            The kind of interval. The default is "wald", or "profile" for Firth's fits.
        level : float, default 0.95
            The intervals' confidence level.
        odds_ratio : bool, default False
            Add odds_ratio, odds_ratio_low and odds_ratio_high.

        Returns
        -------
        frame
            The columns of `by`, those of one fit's table, and note. A group that has no fit has
            one row, with its reason in note.

        Raises
        ------
        InputError
            If ratios or profile intervals are asked of a model that has none.

        Examples
        --------
        >>> d = pd.DataFrame({"site": [*"aaabbb"], "y": [2, 3, 4, 6, 8, 7]})
        >>> ogive.linear("y ~ 1", d, by="site").table()[["site", "term", "estimate"]].round(2)
          site       term  estimate
        0    a  intercept       3.0
        1    b  intercept       7.0
        """
        return self._frame(self.columns(ci, level, odds_ratio))

    def statistics(self) -> Any:
        """Give the size and the likelihood of each group's fit. It makes every whole fit.

        Returns
        -------
        frame
            A row for each group: the columns of `by`, then n, deviance, aic and the other numbers
            that a fit has as attributes, and note.

        Examples
        --------
        >>> d = pd.DataFrame({"site": [*"aaabbb"], "y": [2, 3, 4, 6, 9, 6]})
        >>> ogive.linear("y ~ 1", d, by="site").statistics()[["site", "n", "deviance"]].round(2)
          site    n  deviance
        0    a  3.0       2.0
        1    b  3.0       6.0
        """
        self._fit_in_full(list(self._places.values()))
        parts = [Rows(np.array(list(self._errors), np.intp), {})]
        for group, fit in self._fits.items():
            known = fit.estimates.statistics | {"n_dropped": fit.n_dropped}
            parts.append(Rows(np.array([group]), {name: [own] for name, own in known.items()}))
        return self._frame(grouped_tables.joined(parts, self._groups.values, self._notes))

    def _frame(self, columns: dict[str, Any]) -> Any:
        return frames.maker_like(self._request.given.X)(columns)

    def summary(self, ci: str | None = None, level: float = 0.95, whole: bool = False) -> Summary:
        """Gather the estimates, with the reason for each group that has none.

        Parameters
        ----------
        ci, level
            As for `table`.
        whole : bool, default False
            Show every row and each group's note, and not just the first.

        Returns
        -------
        Summary
            It prints as text, and shows as HTML in a notebook.

        Examples
        --------
        >>> d = pd.DataFrame({"site": [*"aaabbb"], "y": [2, 3, 4, 6, 8, 7]})
        >>> ogive.linear("y ~ 1", d, by="site").summary().facts
        [('Groups', '2')]
        """
        columns, keys = self.columns(ci, level), self._groups.keys
        del columns["note"]
        rows = np.flatnonzero([term is not None for term in columns["term"]])
        facts = [("Groups", f"{len(keys):,}")]
        facts += [("Not fitted", f"{len(self.failures):,}")] * bool(self.failures)
        facts += [("Rows in no group", f"{self.n_dropped:,}")] * bool(self.n_dropped)
        notes = [f"{_shown(keys[k])}: {own}" for k, own in self._notes.items()]
        if not whole and (len(rows) > _SHOWN_ROWS or len(notes) > _SHOWN_NOTES):
            rows = rows[:_SHOWN_ROWS]
            notes[_SHOWN_NOTES:] = ["These are the first rows and notes. table() has them all."]
        notes += [] if whole else self.notes
        title = f"{title_of(self._estimates[0][1].model)}, for each {listed(self.by)}"
        return Summary(title, columns, facts, notes, rows)


def _shown(key: Any) -> str:
    return " / ".join(map(str, key)) if isinstance(key, tuple) else str(key)


def fit_groups(
    by: Any,
    first: Any,
    second: Any,
    beside: Records,
    options: dict[str, Any],
    family: Family,
    **asked: Any,
) -> GroupedFits:
    """After `by`, it takes what `request_of` does. One warning stands for those of all the fits."""
    if isinstance(first, str):
        second = data = frames.collected(second)
    else:
        first = data = frames.collected(first)
    fits = GroupedFits(
        request_of(first, second, with_by(beside, by, data), options, family, **asked)
    )
    if fits.caution:
        warnings.warn(fits.caution, DataWarning, stacklevel=3)
    return fits
