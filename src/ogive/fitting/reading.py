"""Check what a user passed, and turn it into records."""

import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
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
from ogive.data.labels import encode_labels
from ogive.data.records import Records
from ogive.data.renumbering import renumbered
from ogive.data.series import is_series, read_series
from ogive.data.table import Column, Levels, Table, is_missing
from ogive.data.values import spelling
from ogive.errors import DataWarning, InputError, nearest
from ogive.families import GAUSSIAN, LOGIT, Family
from ogive.features.column_statistics import ColumnStatistics, column_statistics
from ogive.features.encoding import Encoding
from ogive.features.pictures import Pictures
from ogive.types import Array

if TYPE_CHECKING:
    from ogive.data.sources.partitions import Partitions
    from ogive.features.formula import Formula

# What y holds: labels, shares of successes from 0 to 1, or the numbers of a linear model.
CLASSES, SHARES, NUMBERS = "classes", "shares", "numbers"
_BESIDE = "y", "weights", "offset", "cluster", "trials"


@dataclass(frozen=True)
class Reader:
    family: Family  # as it was asked for, before the classes are counted
    encoding: Encoding
    complete: bool = False  # drop the rows that lack a value, as statisticians do
    repeats: bool = False  # whether weights count repeated observations
    matrix: bool | None = (
        None  # whether a frame is one matrix, if that is settled for all its parts
    )
    shares: bool = False  # whether y holds shares of successes, and not labels
    task: Any = None
    _was: Any = None

    def __post_init__(self) -> None:
        task: Any = self.task if self.task != self._was else self.family
        if isinstance(task, str):
            object.__setattr__(self, "family", GAUSSIAN if task == NUMBERS else LOGIT)
            object.__setattr__(self, "shares", task == SHARES)
        task = SHARES if self.shares else CLASSES if self.family.has_classes else NUMBERS
        object.__setattr__(self, "task", task)
        object.__setattr__(self, "_was", task)

    @property
    def has_labels(self) -> bool:
        return self.family.has_classes and not self.shares

    def __call__(self, given: Records) -> Records | None:
        with renumbered(given.places):
            X, beside = self.split(given)
        places, fold_key, formula = given.places, given.fold_key, self.encoding.formula
        if not self.family.has_classes and formula and len(formula.outcomes) == 2:
            raise InputError(
                "cbind(successes, failures) is for a logistic model. "
                "Fit each outcome of a linear model by itself."
            )
        if self.complete:
            X, beside, kept = self._complete_rows(X, beside)
            if not X.shape[0]:
                return None
            fold_key = None if fold_key is None else fold_key[kept]
            places = kept if places is None else places[kept]
        with renumbered(places):
            checked = self._checked(X.shape[0], beside, self._names(given))
        y, weight, offset, group, count, trials = checked
        return Records(X, y, weight, offset, group, trials, given.first, fold_key, places, count)

    def _checked(self, n: int, beside: list[Any], names: list[str]) -> tuple[Any, ...]:
        y, weight, offset, group, trials = beside
        outcome, weights, offsets, _, trials_name = names
        weight = count = as_weights(
            _numbers(weight, weights), n, "weights" if self.complete else "sample_weight"
        )
        if self.has_labels:
            y = encode_labels(y, n)
        else:
            y = as_row_values(_numbers(y, outcome), n, outcome, columns=not self.shares)
        trials = as_weights(_numbers(trials, trials_name), n, "The number of trials")
        if trials is not None:
            y = np.divide(y, trials, y.copy(), where=trials > 0)
            weight = trials if weight is None else weight * trials
        if self.shares:
            _require_shares(y, trials is not None)
        if offset is not None:
            offset = as_row_values(_numbers(offset, offsets), n, "offset", columns=True)
        group = None if group is None else _present_keys(as_column(group, n, "groups or cluster"))
        return y, weight, offset, group, count if self.repeats else None, trials

    def split(self, given: Records) -> tuple[Any, list[Any]]:
        """X as a table or matrix of inputs alone, and the values that go beside it."""
        X, beside, formula = frames.collected(given.X), list(given.beside), self.encoding.formula
        if isinstance(X, Pictures):
            X = X.pixels
        if type(X) is np.ndarray or not frames.is_frame(X):
            if names := [value for value in beside if isinstance(value, str)]:
                raise InputError(f"{names[0]!r} can name a column only when X is a data frame.")
            if self.encoding.is_plain:
                return as_matrix(X), beside
            X = frames.as_any_matrix(X)
            return frames.table_of_array(X, [f"x{j}" for j in range(X.shape[1])]), beside
        named = [value for value in beside if isinstance(value, str)]
        if named or formula:
            outer = frames.required_table(X, named + (formula.outcome_inputs if formula else []))
            beside = [outer.column(v) if isinstance(v, str) else v for v in beside]
            if isinstance(given.group, str):
                beside[3] = outer.levels(given.group)
        if not formula:
            return self._inputs(frames.without(X, named) if named else X), beside
        if formula.outcomes:
            beside[0], *failures = formula.outcome_values(outer)
            if failures and given.trials is not None:
                raise InputError("cbind(successes, failures) gives the trials. Leave out trials=.")
            if failures:
                beside[4] = np.add(
                    *map(_numbers, (beside[0], *failures), (own.text for own in formula.outcomes))
                )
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

    def _names(self, given: Records) -> list[str]:
        """The user's names for the values that go beside X."""
        names = [v if isinstance(v, str) else n for v, n in zip(given.beside, _BESIDE, strict=True)]
        formula, target = self.encoding.formula, getattr(given.y, "name", None)
        target = formula.outcome_name if formula and formula.outcomes else target
        names[0] = target if target and isinstance(target, str) else names[0]
        return names

    def lacking(self, given: Records) -> Counter[str]:
        """How many rows lack a value, by column."""
        X, beside = self.split(given)
        missing = self._missing(X, _as_columns(beside, X.shape[0]), self._names(given))
        return +Counter({name: int(flags.sum()) for name, flags in missing})

    def _missing(
        self, X: Any, beside: list[Any], names: Sequence[str] = _BESIDE
    ) -> Iterator[tuple[str, Array]]:
        """Each column whose missing values cost a row, and where they are."""
        if isinstance(X, Table) and self.encoding.missing != "impute":
            formula, every = self.encoding.formula, X.columns.items()
            yield from formula.gaps(X) if formula else ((n, is_missing(c)) for n, c in every)
        if isinstance(X, np.ndarray) and X.dtype.kind == "f":
            with np.errstate(all="ignore"):
                suspects = np.flatnonzero(np.isnan(np.ones(len(X), X.dtype) @ X))
            yield from ((f"x{j}", np.isnan(X[:, j])) for j in suspects)
        if is_on_device(X):
            for j in np.flatnonzero(np.asarray((X != X).sum(axis=0))).tolist():
                yield f"x{j}", np.isnan(np.asarray(X[:, j]))
        for name, column in zip(names, beside, strict=True):
            if column is not None:
                yield name, is_missing(column)

    def _complete_rows(self, X: Any, beside: list[Any]) -> tuple[Any, list[Any], Array]:
        beside, lacking = _as_columns(beside, X.shape[0]), np.zeros(X.shape[0], bool)
        for _, flags in self._missing(X, beside):
            lacking |= flags
        places = np.flatnonzero(~lacking)
        if len(places) == len(lacking):
            return X, beside, places
        return X[places], [v if v is None else v[places] for v in beside], places


def name_unknown_levels(given: "Records | Partitions", formula: "Formula | None") -> None:
    """Warn of a level in the outcome that no row has, which no part can know by itself.

    With just one level the outcome would be constant, and that is refused without another pass.
    """
    if formula is None or len(formula.outcome_levels) < 2:
        return
    survey = partial(_survey, list(dict(formula.outcome_levels)))
    found = (survey(given) if isinstance(given, Records) else given.sum(survey)).levels
    for name, level in formula.outcome_levels:
        own = found.get(name)
        if own and own.kind == "text" and spelling(level) not in own.levels:
            warnings.warn(
                f"In the outcome {formula.outcome_name}, no row of {name!r} has the level "
                f"{level!r}. {nearest(level, own.levels, 'levels')}",
                DataWarning,
                stacklevel=2,
            )


def _survey(names: list[str], given: Records) -> ColumnStatistics:
    return column_statistics(frames.required_table(frames.collected(given.X), names), None, (), ())


def _require_shares(y: Array, has_trials: bool) -> None:
    if (inside := (y >= 0) & (y <= 1)).all():
        return
    row = inside.argmin()
    raise InputError(
        f"The outcome is {y[row]:g} as a proportion at row {row}. "
        "Successes must be from 0 to the number of trials, and proportions from 0 to 1."
        if has_trials
        else f"The outcome is {y[row]:g} at row {row}, so it is neither classes nor proportions "
        "from 0 to 1. To model an amount, use ogive.linear."
    )


def _numbers(values: Any, name: str) -> Any:
    return (
        Table({name: values}, len(values)).numbers(name) if isinstance(values, Levels) else values
    )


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


def _as_columns(beside: list[Any], n_rows: int) -> list[Any]:
    pairs = zip(beside, _BESIDE, strict=True)
    return [v if v is None else as_column(v, n_rows, name) for v, name in pairs]


def group_keys(column: Column) -> Array:
    """A hash of each label, which is the same in every partition. Missing ones share a key."""
    levels = Table({"cluster": column}, len(column)).levels("cluster")
    digests = (blake2b(name.encode(), digest_size=8).digest() for name in (*levels.names, ""))
    return np.frombuffer(b"".join(digests), np.int64)[levels.codes]


def _present_keys(column: Column) -> Array:
    if (missing := is_missing(column)).any():
        raise InputError(
            f"The group is missing at row {missing.argmax()}. "
            "Give every row a group, or drop those rows."
        )
    return group_keys(column)
