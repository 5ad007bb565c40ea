"""Check what a user passed, and turn it into records."""

from dataclasses import dataclass
from hashlib import blake2b
from typing import Any

import numpy as np

from ogive.data import frames
from ogive.data.arrays import as_matrix, as_row_values, as_weights, check_length, on_host
from ogive.data.labels import encode_labels
from ogive.data.records import Given, Records
from ogive.data.series import is_series, read_series
from ogive.data.table import Column, Levels, Table, is_missing
from ogive.errors import InputError
from ogive.features.encoding import Encoding
from ogive.features.pictures import Pictures
from ogive.types import Array

# What y holds: labels, shares of successes from 0 to 1, or the numbers of a linear model.
CLASSES, SHARES, NUMBERS = "classes", "shares", "numbers"


@dataclass(frozen=True)
class Reader:
    task: str
    encoding: Encoding
    complete: bool = False  # drop the rows that lack a value, as statisticians do
    repeats: bool = False  # whether weights count repeated observations

    def __call__(self, given: Given) -> Records | None:
        X, beside = self.split(given)
        places = None
        if self.complete:
            X, beside, places = _complete_rows(X, beside, self.encoding.missing == "impute")
            if not X.shape[0]:
                return None
        n, (y, weight, offset, group, trials) = X.shape[0], beside
        weight = count = as_weights(weight, n)
        if self.task == CLASSES:
            y = encode_labels(y, n)
        else:
            y = as_row_values(_numbers(y, "y"), n, "y", columns=self.task == NUMBERS)
        if (trials := as_weights(trials, n, "The number of trials")) is not None:
            y = np.divide(y, trials, y.copy(), where=trials > 0)
            weight = trials if weight is None else weight * trials
        if self.task == SHARES and not (inside := (y >= 0) & (y <= 1)).all():
            raise InputError(
                f"The outcome is {y[inside.argmin()]:g} as a proportion at row {inside.argmin()}. "
                "Successes must be from 0 to the number of trials, and proportions from 0 to 1."
            )
        if offset is not None:
            offset = as_row_values(offset, n, "offset", columns=True)
        group = None if group is None else _cluster_keys(as_column(group, n, "cluster"))
        return Records(
            X, y, weight, offset, group, count if self.repeats else None, None, places, given.first
        )

    def split(self, given: Given) -> tuple[Any, list[Any]]:
        """X as a table or matrix of inputs alone, and the values that go beside it."""
        X, beside, formula = given.X, list(given.beside), self.encoding.formula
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
        if formula:
            beside[0], *failures = formula.outcome_values(outer)
            if failures:
                beside[4] = _numbers(beside[0], "y") + _numbers(failures[0], "y")
            return frames.required_table(X, formula.inputs), beside
        X = frames.without(X, named) if named else X
        if self.encoding.is_plain and not self.complete:
            if (matrix := frames.plain_numbers(X)) is not None:
                return as_matrix(matrix), beside
        table = frames.as_table(X)
        if not table.n_rows or not (table.columns or self.complete):
            raise InputError(f"X has no {'columns' if table.n_rows else 'rows'} to learn from.")
        return table, beside


def _numbers(values: Any, name: str) -> Any:
    return (
        Table({name: values}, len(values)).numbers(name) if isinstance(values, Levels) else values
    )


def as_column(values: Any, n_rows: int, name: str) -> Column:
    if not isinstance(values, Levels):
        values = values if is_series(values) else np.asarray(on_host(values))
        if isinstance(values, np.ndarray) and values.ndim != 1:
            raise InputError(f"{name} has the shape {values.shape}. Give one value for each row.")
        values = read_series(values)[0]
    check_length(len(values), n_rows, name)
    return values


def _complete_rows(X: Any, beside: list[Any], imputed: bool) -> tuple[Any, list[Any], Array]:
    n, names = X.shape[0], ("y", "weights", "offset", "cluster", "trials")
    beside = [
        v if v is None else as_column(v, n, name) for v, name in zip(beside, names, strict=True)
    ]
    lacking = np.zeros(n, bool)
    inputs = list(X.columns.values()) if isinstance(X, Table) and not imputed else []
    for column in (*inputs, *beside):
        if column is not None:
            lacking |= is_missing(column)
    if isinstance(X, np.ndarray) and X.dtype.kind == "f":
        with np.errstate(all="ignore"):
            suspects = np.flatnonzero(np.isnan(X @ np.ones(X.shape[1], X.dtype)))
        lacking[suspects] |= np.isnan(X[suspects]).any(axis=1)
    places = np.flatnonzero(~lacking)
    if len(places) == n:
        return X, beside, places
    return X[places], [v if v is None else v[places] for v in beside], places


def _cluster_keys(column: Column) -> Array:
    """A hash of each label, which is the same in every partition."""
    levels = column if isinstance(column, Levels) else Levels.of_numbers(column)
    digests = b"".join(blake2b(name.encode(), digest_size=8).digest() for name in levels.names)
    return np.frombuffer(digests, np.int64)[levels.codes]
