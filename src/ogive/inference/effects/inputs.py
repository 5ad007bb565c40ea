"""The columns of a fit, as users name them and give them values."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import scipy.sparse

from ogive.data.arrays import LARGEST, on_host
from ogive.data.records import Records
from ogive.data.table import Table
from ogive.data.values import PLURALS, as_number, from_days, is_absent
from ogive.errors import InputError, nearest
from ogive.features.inputs import MISSING, Factor, Number
from ogive.features.schema import Schema
from ogive.inference.curves import present_values, quantiles_of
from ogive.inference.fitted import Fitted
from ogive.types import Array


def as_list(values: Any) -> list[Any]:
    """From one value or several."""
    is_one = isinstance(values, str | bytes | Mapping) or not np.iterable(values)
    return [values] if is_one else list(values)


def table_of(schema: Schema, X: Any, names: Iterable[str]) -> Table:
    """A table that has these inputs, even if the rows are a matrix."""
    if isinstance(X, Table):
        return X

    def column(name: str) -> Array:
        own = X[:, [schema.inputs.index(name)]]
        return np.asarray(own.toarray() if scipy.sparse.issparse(own) else on_host(own))[:, 0]

    return Table({name: column(name) for name in names}, X.shape[0])


def level_value(factor: Factor, code: int) -> Any:
    """A level in the type that it came as."""
    return (factor.keys if factor.kind in ("flag", "integer", "float") else factor.levels)[code]


class Inputs:
    def __init__(self, fitted: Fitted) -> None:
        self.fitted, self.schema = fitted, fitted.problem.schema
        self.factors = {factor.name: factor for factor in self.schema.factors}

    @cached_property
    def numbers(self) -> dict[str, Number]:
        schema, offset = self.schema, self.fitted.offset_column
        numbers = map(Number, schema.inputs) if schema.terms is None else schema.numbers
        return ({offset: Number(offset)} if offset else {}) | {own.name: own for own in numbers}

    def require(self, name: Any) -> str:
        """The name of a column that can be given a value."""
        if not isinstance(name, str):
            raise InputError(f"Name a column by text, as in {[*self.schema.inputs, 'x'][0]!r}.")
        if name in self.fitted.without_margins:
            raise InputError(f"The effect of {name!r} is {self.fitted.without_margins[name]}.")
        if name not in self.factors and name not in self.numbers:
            hint = nearest(name, [*self.numbers, *self.factors])
            raise InputError(f"No term of the model has {name!r} as a number or a factor. {hint}")
        return name

    def value(self, name: str, given: Any) -> float | str | None:
        """A level as the model spells it, or a number. Dates and durations are days."""
        if factor := self.factors.get(name):
            is_gap = is_absent(given) or (given == MISSING and MISSING not in factor.levels)
            code = factor.exact.get(None) if is_gap else factor.find(given)
            if code is None:
                hint = nearest(str(given), factor.labels, "levels")
                raise InputError(f"The fit has no level {given!r} of {name!r}. {hint}")
            return factor.levels[code]
        kind = self.numbers[name].kind
        try:
            value = np.nan if is_absent(given) else float(as_number(given, kind))
        except ValueError, TypeError, OverflowError:
            value = np.nan
        if not abs(value) <= LARGEST:
            raise InputError(f"{name!r} holds {PLURALS[kind]}, so it cannot be set to {given!r}.")
        return value

    def values(self, name: str, given: Any) -> list[Any]:
        """Without repeats."""
        if not (listed := as_list(given)):
            raise InputError(f"No values were given for {name!r}. Give one or more.")
        return list(dict.fromkeys(self.value(name, own) for own in listed))

    def shown(self, name: str, value: Any) -> Any:
        """A value in the type that its column came as."""
        if factor := self.factors.get(name):
            return level_value(factor, factor.levels.index(value))
        kind = self.numbers[name].kind
        return value if kind == "number" else from_days(value, kind)

    def _sample(self, name: str) -> Records:
        sample = self.fitted.problem.sample
        if name not in self.schema.inputs:
            return replace(sample, X=Table({name: sample.offset}, len(sample)))
        return replace(sample, X=table_of(self.schema, sample.X, [name]))

    def observed(self, name: str) -> Array:
        """A number's values: all of them, or a sample's if the rows are in parts."""
        return present_values(self.numbers[name], self._sample(name))[0]

    def quantiles(self, name: str) -> Array:
        """Rounded, from the 2nd percentile to the 98th. The median is in the middle."""
        return quantiles_of(self.fitted.model, self.numbers[name], self._sample(name))

    def median(self, name: str) -> float:
        return float(np.median(self.quantiles(name)))

    def is_beyond_data(self, name: str, value: Any) -> bool:
        if not (isinstance(value, float) and self.fitted.problem.dataset.in_memory):
            return False
        if name not in self._ranges:
            self._ranges[name] = (x := self.observed(name)).min(), x.max()
        return bool(value < self._ranges[name][0] or value > self._ranges[name][1])

    @cached_property
    def _ranges(self) -> dict[str, tuple[float, float]]:
        return {}

    def binary(self, names: Iterable[str]) -> set[str]:
        """Those of these columns that are numbers, and 0 or 1 in every row that has a value."""
        numbers = [self.numbers[name] for name in names if name not in self.factors]
        if not numbers:
            return set()
        others = self.fitted.problem.dataset.sum(partial(_other_values, self.schema, numbers))
        return {own.name for own, count in zip(numbers, others, strict=True) if not count}


def _other_values(schema: Schema, numbers: list[Number], records: Records) -> Array:
    X = records.X
    if records.weight is not None and not records.weight.all():
        X = X[np.flatnonzero(records.weight)]
    if isinstance(X, Table) or len(numbers) < X.shape[1]:
        table = table_of(schema, X, [own.name for own in numbers])
        columns = (number.values(table) for number in numbers)
        return np.array([np.count_nonzero((x != 0) & (x != 1) & (x == x)) for x in columns])
    X = X.copy() if scipy.sparse.issparse(X) else X  # a comparison would rearrange the user's
    counts = np.asarray((X != 0).sum(axis=0) - (X == 1).sum(axis=0)).ravel()
    place_of = {name: j for j, name in enumerate(schema.inputs)}
    return counts[[place_of[own.name] for own in numbers]]
