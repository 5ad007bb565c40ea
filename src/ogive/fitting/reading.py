"""Check what a user passed, and turn it into records."""

import math
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from hashlib import blake2b
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.data import frames
from ogive.data.arrays import (
    as_matrix,
    as_row_values,
    as_weights,
    check_length,
    is_on_device,
    on_host,
)
from ogive.data.records import SECOND_GROUP, Records
from ogive.data.renumbering import renumbered
from ogive.data.series import is_series, read_series
from ogive.data.table import Column, Levels, Table, is_missing
from ogive.data.values import spelling
from ogive.errors import DataWarning, Either, InputError, Message, Option, Row, nearest
from ogive.families import Family
from ogive.features.column_statistics import ColumnStatistics, column_statistics
from ogive.features.encoding import Encoding
from ogive.features.pictures import Pictures
from ogive.types import Array

if TYPE_CHECKING:
    from ogive.data.sources.partitions import Partitions
    from ogive.features.formula import Formula

_ROLES = "y", "weights", "offset", "cluster", "trials"  # of `Records.beside`


@dataclass(frozen=True)
class Reader:
    """How to read the rows as they were passed. Calling it checks them, or one part of them."""

    family: Family  # as it was asked for, before the classes are counted
    encoding: Encoding
    complete: bool = False  # drop the rows that lack a value, as statisticians do
    repeats: bool = False  # whether weights count repeated observations
    matrix: bool | None = None  # whether a frame is one matrix, if settled for all its parts
    shares: bool = False  # whether y holds shares of successes, and not labels

    @property
    def has_labels(self) -> bool:
        return self.family.has_classes and not self.shares

    def __call__(self, given: Records) -> Records | None:
        """None if no row is complete."""
        with renumbered(given.places):
            X, beside = self.split(given)
        places, fold_key, labels = given.places, given.fold_key, beside.pop("labels", None)
        if self.complete:
            lacking = np.zeros(X.shape[0], bool)
            beside = _as_columns(beside, len(lacking))
            for _, flags in self._missing(X, beside, labels, given):
                lacking |= flags
            if not len(kept := (~lacking).nonzero()[0]):
                return None
            if len(kept) < len(lacking):
                X, beside = X[kept], {k: v if v is None else v[kept] for k, v in beside.items()}
                labels = None if labels is None else labels[kept]
            fold_key = None if fold_key is None else fold_key[kept]
            places = kept if places is None else places[kept]
        with renumbered(places):
            y, weight, offset, group, trials, count = self._checked(X.shape[0], beside, given)
            if labels is not None and SECOND_GROUP in labels.columns:
                group = np.column_stack([group, _present_keys(labels.levels(SECOND_GROUP))])
        rest = given.first, fold_key, places, count, None, labels
        return Records(X, y, weight, offset, group, trials, *rest)

    def _checked(self, n: int, beside: dict[str, Any], given: Records) -> tuple[Any, ...]:
        def numbers(role: str) -> Any:
            return _numbers(beside[role], self.name(role, given))

        y, weight, offset, group, trials = beside.values()
        if weight is not None:
            name = "weights" if self.complete else "sample_weight"
            weight = as_weights(numbers("weights"), n, name)
        count = weight if self.repeats else None
        if self.family.has_classes and not self.shares:
            y = self.family.labels(y, n)
        else:
            y = as_row_values(numbers("y"), n, self.name("y", given), columns=not self.shares)
        if trials is not None:
            trials = np.asarray(as_weights(numbers("trials"), n, "The number of trials"))
            y = np.divide(y, trials, y.copy(), where=trials > 0)
            weight = trials if weight is None else weight * trials
        if self.shares:
            _require_shares(y, trials is not None)
        if offset is not None:
            offset = as_row_values(numbers("offset"), n, "offset", columns=True)
        if group is not None:
            group = _present_keys(as_column(group, n, "groups or cluster"))
        return y, weight, offset, group, trials, count

    def split(self, given: Records) -> tuple[Any, dict[str, Any]]:
        """X as a table or matrix of inputs alone, and the values that go beside it, by role.

        Any `labels` are among those, as a table.
        """
        X = given.X.pixels if isinstance(given.X, Pictures) else given.X
        beside, formula = dict(zip(_ROLES, given.beside, strict=True)), self.encoding.formula
        if type(X) is np.ndarray or not frames.is_frame(X := frames.collected(X)):
            if named := given.named:
                raise InputError(f"{named[0]!r} can name a column only when X is a data frame.")
            if given.labels:
                beside["labels"] = _labels(given.labels, Table({}, frames.row_count(X)))
            if self.encoding.is_plain:
                return as_matrix(X), beside
            X = frames.as_any_matrix(X)
            return frames.table_of_array(X, [f"x{j}" for j in range(X.shape[1])]), beside
        if (named := given.named) or formula:
            outer = frames.required_table(X, named + (formula.outcome_inputs if formula else []))
            beside = {k: outer.column(v) if isinstance(v, str) else v for k, v in beside.items()}
            if isinstance(given.group, str):
                beside["cluster"] = outer.levels(given.group)
        if given.labels:
            known = outer if named else Table({}, frames.row_count(X))
            beside["labels"] = _labels(given.labels, known)
        if not formula:
            return self._inputs(frames.without(X, named) if named else X), beside
        if formula.outcomes:
            beside["y"], *failures = values = formula.outcome_values(outer)
            if failures and not self.family.has_classes:
                raise InputError(
                    "cbind(successes, failures) is for a logistic model. "
                    "Fit each outcome of a linear model by itself."
                )
            if failures and given.trials is not None:
                raise InputError("cbind(successes, failures) gives the trials. Leave out trials=.")
            if failures:
                names = (outcome.text for outcome in formula.outcomes)
                beside["trials"] = np.add(*map(_numbers, values, names, strict=True))
        return frames.required_table(X, formula.inputs), beside

    def _inputs(self, frame: Any) -> Any:
        """A frame of only numbers and flags is one matrix, as it is to scikit-learn."""
        plain = self.encoding.is_plain and not (self.complete or isinstance(frame, Table))
        plain = plain and self.matrix is not False
        if plain and (matrix := frames.plain_numbers(frame)) is not None:
            return as_matrix(matrix)
        table = frames.as_table(frame)
        if not table.n_rows or not (table.columns or self.complete):
            raise InputError(f"X has no {'columns' if table.n_rows else 'rows'} to learn from.")
        return table.matrix() if plain and (self.matrix or table.is_plain) else table

    def name(self, role: str, given: Records) -> str:
        """The user's name for a value that goes beside X, or else its role."""
        name, formula = given.beside[_ROLES.index(role)], self.encoding.formula
        if role == "y" and formula and formula.outcomes:
            name = formula.outcome_name
        elif role == "y":
            name = getattr(name, "name", name)
        return name if isinstance(name, str) and name else role

    def lacking(self, given: Records) -> Counter[str]:
        """How many rows lack a value, by column."""
        X, beside = self.split(given)
        labels = beside.pop("labels", None)
        missing = self._missing(X, _as_columns(beside, X.shape[0]), labels, given)
        return +Counter({name: int(flags.sum()) for name, flags in missing})

    def _missing(
        self, X: Any, beside: dict[str, Any], labels: Table | None, given: Records
    ) -> Iterator[tuple[str, Array]]:
        """Each column whose missing values cost a row, and where they are."""
        if isinstance(X, Table) and self.encoding.missing != "impute":
            formula, every = self.encoding.formula, X.columns.items()
            yield from formula.gaps(X) if formula else ((n, is_missing(c)) for n, c in every)
        if isinstance(X, np.ndarray) and X.dtype.kind == "f" and math.isnan(X.min()):
            with np.errstate(all="ignore"):
                suspects = np.flatnonzero(np.isnan(np.ones(len(X), X.dtype) @ X))
            yield from ((f"x{j}", np.isnan(X[:, j])) for j in suspects)
        if is_on_device(X):
            for j in np.flatnonzero(np.asarray((X != X).sum(axis=0))).tolist():
                yield f"x{j}", np.isnan(np.asarray(X[:, j]))
        for role, column in beside.items():
            if column is not None:
                yield self.name(role, given), is_missing(column)
        for name, column in labels.columns.items() if labels else ():
            source = given.labels[name]
            yield source if isinstance(source, str) else name, is_missing(column)


def _labels(given: dict[str, Any], known: Table) -> Table:
    """Each is given as its values, or as the name of a `known` column."""
    columns, kinds = {}, {}
    for name, source in given.items():
        is_name = isinstance(source, str)
        columns[name] = known.column(source) if is_name else as_column(source, known.n_rows, name)
        if is_name and source in known.kinds:
            kinds[name] = known.kinds[source]
    return Table(columns, known.n_rows, kinds)


def name_unknown_levels(given: Records | Partitions, formula: Formula) -> None:
    """Warn of a level in the outcome that no row has, which no part can know by itself.

    With just one level the outcome would be constant, and that is refused without another pass.
    """
    if len(formula.outcome_levels) < 2:
        return
    of_part = partial(_statistics, list(dict(formula.outcome_levels)))
    found = (of_part(given) if isinstance(given, Records) else given.sum(of_part)).levels
    for name, level in formula.outcome_levels:
        own = found.get(name)
        if own and own.kind == "text" and spelling(level) not in own.levels:
            warnings.warn(
                f"In the outcome {formula.outcome_name}, no row of {name!r} has the level "
                f"{level!r}. {nearest(level, own.levels, 'levels')}",
                DataWarning,
                stacklevel=2,
            )


def _statistics(names: list[str], given: Records) -> ColumnStatistics:
    return column_statistics(frames.required_table(frames.collected(given.X), names), None, (), ())


def _require_shares(y: Array, has_trials: bool) -> None:
    if (inside := (y >= 0) & (y <= 1)).all():
        return
    row = int(inside.argmin())
    message = (
        "The outcome is {:g} as a proportion {}. "
        "Successes must be from 0 to the number of trials, and proportions from 0 to 1."
        if has_trials
        else "The outcome is {:g} {}, so it is neither classes nor proportions from 0 to 1. "
        "To model an amount, use {}."
    )
    linear = Either("ogive.linear", Option("task", "linear"))
    raise InputError(Message(message, y[row], Row(row), linear))


def _numbers(values: Any, name: str) -> Any:
    return Table({name: values}, len(values)).numbers(name) if type(values) is Levels else values


def as_column(values: Any, n_rows: int, name: str) -> Column:
    if not isinstance(values, Levels):
        if isinstance(values, list | tuple) and len(set(map(type, values))) > 1:
            values = np.array(values, object)  # or a NaN among text would become "nan"
        values = values if is_series(values) else np.asarray(on_host(values))
        if isinstance(values, np.ndarray) and values.ndim != 1:
            raise InputError(f"{name} has the shape {values.shape}. Give one value for each row.")
        values = read_series(values, name)[0]
    check_length(len(values), n_rows, name)
    return values


def _as_columns(beside: dict[str, Any], n_rows: int) -> dict[str, Any]:
    return {role: v if v is None else as_column(v, n_rows, role) for role, v in beside.items()}


def group_keys(column: Column) -> Array:
    """A hash of each label, which is the same in every partition. Missing ones share a key."""
    levels = Table({"cluster": column}, len(column)).levels("cluster")
    digests = (blake2b(name.encode(), digest_size=8).digest() for name in (*levels.names, ""))
    return np.frombuffer(b"".join(digests), np.int64)[levels.codes]


def _present_keys(column: Column) -> Array:
    if (missing := is_missing(column)).any():
        message = "The group is missing {}. Give every row a group, or drop those rows."
        raise InputError(Message(message, Row(int(missing.argmax()))))
    return group_keys(column)
