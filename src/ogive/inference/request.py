"""What a statistical fit was asked for, before it is known which model answers it."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.checks import require
from ogive.data import frames
from ogive.data.labels import ContinuousError
from ogive.data.records import SUBPOPULATION, Records
from ogive.data.sources.partitions import Partitions
from ogive.data.table import Table
from ogive.errors import InputError, Message, Option
from ogive.families import Family
from ogive.features.formula import SPECIAL_KINDS, Formula
from ogive.fitting.dataset import as_partitions, read_dataset
from ogive.fitting.problem import Problem
from ogive.fitting.reading import Reader, as_column
from ogive.fitting.settings import Settings
from ogive.fitting.targets import class_index
from ogive.inference.indexes import paired
from ogive.inference.options import (
    check_firth,
    check_lonely,
    covariance_type,
    unpenalised_settings,
    with_groupings,
)
from ogive.inference.snapshots import snapshot
from ogive.types import Array

if TYPE_CHECKING:
    from ogive.inference.survey import SurveyDesign

# Options that need one kind of term: its field in `Formula`, and how it is written.
OWN_OPTIONS = {
    "quadrature": ("random", "a random term such as (1 | group)"),
    "reml": ("random", "a random term such as (1 | group)"),
    "bias_correction": ("absorbed", "absorbed effects, as in y ~ x | firm"),
}


def require_terms_for(options: Iterable[str], kinds: Collection[str]) -> None:
    for name in options:
        if name in OWN_OPTIONS and OWN_OPTIONS[name][0] not in kinds:
            needed = OWN_OPTIONS[name][1]
            raise InputError(
                Message("{} needs a formula with {}. Leave it out.", Option(name, ...), needed)
            )


@dataclass(frozen=True, eq=False)
class Request:
    """The rows and the options. The same request with other `data` is a refit."""

    data: Records | Partitions
    settings: Settings
    family: Family  # says how to read the outcome. The link comes from the settings.
    weight_type: str | None = None
    cov: str = "classical"
    firth: bool = False
    baseline: Any = None
    options: Mapping[str, Any] = field(default_factory=dict)  # those that only some models take
    original: Any = None  # the user's own frame, if `data` has a snapshot of all its rows

    @classmethod
    def of(
        cls,
        data: Records | Partitions,
        settings: Settings,
        family: Family,
        weight_type: str | None = None,
        cov: str | None = None,
        firth: bool = False,
        baseline: Any = None,
        original: Any = None,
        **options: Any,
    ) -> Request:
        """Checked, with the default covariance filled in. An option of None was not given."""
        given = data if isinstance(data, Records) else data.head
        absorbs = bool((formula := settings.encoding.formula) and formula.absorbed)
        cov = covariance_type(given, family, weight_type, cov, absorbs)
        check_lonely(options.get("lonely"), given)
        check_firth(firth, settings, cov)
        if settings.sort_classes:
            settings = replace(settings, sort_classes=False)
        own = {name: value for name, value in options.items() if value is not None}
        return cls(data, settings, family, weight_type, cov, firth, baseline, own, original)

    @property
    def given(self) -> Records:
        """The rows as they were passed, or the first part of them."""
        return self.data if isinstance(self.data, Records) else self.data.head

    @property
    def formula(self) -> Formula | None:
        return self.settings.encoding.formula

    @property
    def is_plain(self) -> bool:
        """Whether it asks for a generalised linear model, and no more."""
        return not (self.family.is_ordered or (self.formula and self.formula.special_kinds))

    def on_rows(self, rows: Array) -> Request:
        """With these rows of the data, by their places as a fit's `rows` has them."""
        if not isinstance(given := self.data, Records) or frames.is_partitioned(given.X):
            raise InputError("A refit on some of the rows needs them in memory. Load them first.")
        X, n = given.X, frames.row_count(given.X)
        rows = rows if given.places is None else np.searchsorted(given.places, rows)
        if formula := self.formula:
            X = frames.required_table(X, [*formula.inputs, *formula.outcome_inputs, *given.named])
        elif frames.is_frame(X):
            X = frames.as_table(X)
        else:
            X = frames.as_any_matrix(X)

        def chosen(values: Any) -> Any:
            if values is None or isinstance(values, str) or np.isscalar(values):
                return values
            if isinstance(values, dict):
                return {name: chosen(own) for name, own in values.items()}
            return (values if isinstance(values, Table) else as_column(values, n, "A column"))[rows]

        subset = Records(X[rows], *map(chosen, given.beside))
        return replace(self, data=replace(subset, labels=chosen(given.labels)), original=None)

    @property
    def reader(self) -> Reader:
        repeats = self.weight_type == "frequency"
        return Reader(self.family, self.settings.encoding, complete=True, repeats=repeats)

    @cached_property
    def design(self) -> SurveyDesign | None:
        """A survey's, from all of its rows."""
        if self.cov != "survey":
            return None
        from ogive.inference.survey import SurveyDesign

        return SurveyDesign.of(self.data, self.options.get("lonely"))

    @cached_property
    def members(self) -> Records | Partitions:
        """The rows to fit: those of a survey's subpopulation, or else all."""
        if SUBPOPULATION not in (self.given.labels or ()):
            return self.data
        from ogive.inference.survey import subpopulation_of

        return subpopulation_of(self.data)

    def in_parts(self) -> Request:
        """With a scan or a Dask frame as its partitions."""
        if not (isinstance(self.data, Records) and frames.is_partitioned(self.data.X)):
            return self
        return replace(self, data=as_partitions(self.data, self.reader).map(paired))

    def problem(self) -> Problem:
        """The complete rows. Classes are read as shares if they have trials or hold a fraction."""
        formula, settings, baseline = self.formula, self.settings, self.baseline

        def read(**changes: Any) -> Problem:
            reader = replace(self.reader, **changes) if changes else self.reader
            return Problem(read_dataset(self.members, reader), settings)

        if not self.family.has_classes:
            return read()
        if self.given.trials is not None or (formula and len(formula.outcomes) == 2):
            problem = read(shares=True)
        else:
            try:
                problem = read()
            except ContinuousError:  # a frequency is then the number of trials
                problem = read(shares=True, repeats=False)
        classes = problem.targets.classes
        if problem.outputs > 1 or baseline is None or not class_index(classes, baseline):
            return problem
        if settings.positive is not None:
            raise InputError(
                f"{baseline!r} cannot be both the positive class and the baseline. Give only one."
            )
        return Problem(problem.dataset, replace(settings, positive=classes[0]))

    def refuse(self, model: str, *names: str, mend: str = "Leave it out.") -> None:
        """Stop if any of these options was given, since `model` cannot use it."""
        given = self.given
        asked = {
            "weights": given.weight is not None,
            "offset": given.offset is not None,
            "trials": given.trials is not None,
            "cluster": given.group is not None,
            "cov": self.cov != "classical",
            "firth": self.firth,
            "baseline": self.baseline is not None,
        }
        for name in names:
            if asked.get(name, name in self.options):
                subject = model[0].upper() + model[1:]
                raise InputError(Message("{} takes no {}. {}", subject, Option(name, ...), mend))


def request_of(
    first: Any,
    second: Any,
    beside: Records,
    options: dict[str, Any],
    family: Family,
    strata: Any = None,
    subpopulation: Any = None,
    **asked: Any,
) -> Request:
    """From a formula and a frame, or X and y. `options` go to the settings, and `asked` to `of`."""
    settings = unpenalised_settings(options, family)
    data = frames.collected(second if isinstance(first, str) else first)
    y = None if isinstance(first, str) else second
    given = with_groupings(replace(beside, X=data, y=y), strata, subpopulation)
    if isinstance(first, str):
        if not frames.is_frame(data):
            raise InputError(
                f"A formula needs a data frame to go with it, and not a {type(second).__name__}."
            )
        columns = list(map(str, frames.column_names(data)))
        formula = Formula.parse(first, columns, set_aside=given.named, allow=SPECIAL_KINDS)
        wanted = options.get("fit_intercept")
        require(
            formula.intercept or not wanted, "fit_intercept", wanted, "left out with - 1 or + 0"
        )
        settings = settings.with_formula(formula)
    kept = snapshot(paired(given))
    original = None if kept.X is data else data
    return Request.of(kept, settings, family, original=original, **asked)
