"""Learn a schema: decide what features a table's columns become."""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations_with_replacement
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.data.arrays import require_room
from ogive.data.order import merged_order
from ogive.data.table import Table
from ogive.data.values import Kind, spelling
from ogive.errors import InputError, nearest
from ogive.expressions import constant, product
from ogive.features.column_statistics import ColumnStatistics, LevelStatistics, NumberStatistics
from ogive.features.inputs import MISSING, Factor, LevelKind, Number, Text
from ogive.features.schema import Schema
from ogive.features.terms import Coded, Numeric, Term, Words

if TYPE_CHECKING:
    from ogive.features.formula import Formula

MAX_POWERS = 200_000  # columns
_LEAST_ROWS_FOR_A_WORD = 2


class Numbered(str):
    """A column that was given as an integer. It is spelled as an array's column is, like x3."""

    def among(self, columns: Sequence[str], by_place: bool) -> str:
        """The column that has the integer as its name, or else the one in that place."""
        if (number := self[1:]) in columns:
            return number
        if by_place and int(number) < len(columns):
            return columns[int(number)]
        raise InputError(
            f"There is no column {number}. "
            + (
                f"Places go from 0 to {len(columns) - 1}."
                if by_place
                else "Give a name that the formula uses."
            )
        )


@dataclass(frozen=True)
class Encoding:
    degree: int = 1
    missing: str = "error"
    unseen: str = "mean"
    reference: Mapping[str, Any] = field(default_factory=dict)
    categorical: tuple[str, ...] = ()  # numeric columns to treat as factors
    text: tuple[str, ...] = ()
    ngrams: int = 1  # the most words in a row that make one feature of text
    formula: "Formula | None" = None

    @property
    def is_plain(self) -> bool:
        """Whether a matrix of numbers needs no encoding."""
        changes = self.categorical or self.text or self.formula or self.reference
        return self.degree == 1 and self.missing == "error" and not changes

    def named(self, columns: Collection[str]) -> "Encoding":
        """With names for the columns that were given as integers."""
        given = (*self.categorical, *self.text, *self.reference)
        if not any(isinstance(own, Numbered) for own in given):
            return self
        known, by_place = list(columns), self.formula is None

        def name(own: str) -> str:
            return own.among(known, by_place) if isinstance(own, Numbered) else own

        return replace(
            self,
            categorical=tuple(map(name, self.categorical)),
            text=tuple(map(name, self.text)),
            reference={name(own): level for own, level in self.reference.items()},
        )

    def for_columns(self, names: Collection[str]) -> "Encoding":
        """Without what it says of other columns."""
        categorical, text = (
            tuple(n for n in own if n in names) for own in (self.categorical, self.text)
        )
        reference = {name: level for name, level in self.reference.items() if name in names}
        return replace(self, categorical=categorical, text=text, reference=reference)

    def number(self, name: str, survey: NumberStatistics) -> Number:
        mean = survey.total / survey.weight if survey.weight else 0.0
        fill = float(mean) if self.missing == "impute" else None
        return Number(
            name, survey.kind == "date", fill, None if survey.kind == "date" else survey.kind
        )


def learn_factor(name: str, survey: LevelStatistics, reference: Any = None) -> Factor:
    places, names = np.flatnonzero(survey.weights).tolist(), survey.levels
    kind = _level_kind(survey.kind, [names[place] for place in places])
    parse: Any = {"integer": int, "float": float, "duration": float}.get(kind)
    if list(survey.orders) != [tuple(names)]:  # or else they are in their own order already
        keys = {place: parse(names[place]) for place in places} if parse else names
        places.sort(key=keys.__getitem__)
        if survey.orders:
            index = {names[place]: place for place in places}
            places = [index[level] for level in merged_order(survey.orders, list(index))]
    levels: list[Any] = [names[place] for place in places]
    weights = survey.weights[places]
    if survey.rest:
        levels, weights = [*levels, None], np.r_[weights, survey.rest]
    shares = tuple((weights / weights.sum()).tolist())
    factor = Factor(name, tuple(levels), shares, parse is not None, kind)
    return factor if reference is None else _with_reference(factor, reference)


def _level_kind(kind: Kind, levels: Collection[str]) -> LevelKind:
    """It goes by the values, since a missing one turns a column of integers into floats."""
    if kind == "number":
        return "integer" if "".join(levels).replace("-", "").isdigit() else "float"
    return "flag" if 0 < len(levels) <= 2 and {*levels} <= {"False", "True"} else kind


def _with_reference(factor: Factor, reference: Any) -> Factor:
    place = factor.find(reference)
    if place is None and reference == MISSING:
        place = factor.exact.get(None)
    if place is None:
        raise InputError(
            f"The column {factor.name!r} has no level {spelling(reference)!r} to be the reference. "
            f"{nearest(spelling(reference), factor.labels, 'levels')}"
        )
    order = [place, *range(place), *range(place + 1, len(factor.levels))]
    levels, shares = tuple(factor.levels[j] for j in order), tuple(factor.shares[j] for j in order)
    return replace(factor, levels=levels, shares=shares)


def learn_schema(
    table: Table,
    survey: ColumnStatistics,
    encoding: Encoding,
    n_rows: int,
    penalised: bool,
    intercept: bool,
) -> Schema:
    """`table` has some of the rows, and `n_rows` is the most that will be encoded at once."""
    for name in (*encoding.categorical, *encoding.text, *encoding.reference):
        table.column(name)
    for name in encoding.reference:
        if name in encoding.text or name not in survey.levels:
            raise InputError(
                f"reference names {name!r}, which is not a factor. "
                + ("Leave it out of text" if name in encoding.text else "Add it to categorical")
                + ", or leave it out of reference."
            )
    terms: list[Term] = []
    numbers, factors = [], []
    spans_constant = intercept
    for name in table.columns:
        if name in encoding.text:
            terms.append(Words(_learn_text(name, survey.levels[name], encoding.ngrams)))
        elif name in survey.levels:
            factors.append(learn_factor(name, survey.levels[name], encoding.reference.get(name)))
            terms.append(Coded(factors[-1], spans_constant and not penalised))
            spans_constant = True
        else:
            numbers.append(encoding.number(name, survey.numbers[name]))
            terms.append(number_term(numbers[-1], survey))
    terms += _powers([number.name for number in numbers], encoding.degree, n_rows)
    names = tuple(table.columns)
    return Schema(
        len(names), names, tuple(terms), tuple(numbers), tuple(factors), None, encoding.unseen
    )


def number_term(number: Number, survey: ColumnStatistics) -> Numeric:
    name = number.name
    if number.fill is None or not survey.numbers[name].missing:
        return Numeric(name, (name,), (("number", name),))
    return Numeric(name, (name, f"{name}[missing]"), (("number", name), ("missing", name)))


def _learn_text(name: str, survey: LevelStatistics, ngrams: int) -> Text:
    rows = dict(zip(survey.levels, survey.weights.tolist(), strict=True))
    words = sorted(word for word, n in rows.items() if n >= _LEAST_ROWS_FOR_A_WORD)
    if not words:
        raise InputError(f"No word is in two rows of the column {name!r}. Is it free text?")
    rarity = 1 + np.log((1 + survey.rest) / (1 + np.array([rows[word] for word in words])))
    return Text(name, tuple(words), tuple(rarity.tolist()), ngrams, unicode=True)


def _powers(names: list[str], degree: int, n_rows: int) -> list[Numeric]:
    """Every product of two to `degree` of the columns, in the lectures' order."""
    count = math.comb(len(names) + degree, degree) - 1
    if degree > 1:
        if not names:
            raise InputError(
                f"degree={degree} multiplies numeric columns, and there are none. Leave it out. "
                "To cross factors, use a formula such as '(a + b)^2'."
            )
        expansion = f"degree={degree} turns {len(names):,} columns into {count:,}"
        require_room(n_rows, count, f"{expansion}. ", "Lower the degree, or use fewer columns.")
        if count > MAX_POWERS:
            raise InputError(f"{expansion}, and the limit is {MAX_POWERS:,}. Lower the degree.")
    terms = []
    for size in range(2, degree + 1):
        for chosen in combinations_with_replacement(names, size):
            powers = Counter(chosen).items()
            name = "*".join(name if k == 1 else f"{name}^{k}" for name, k in powers)
            parts = [
                ("number", n) if k == 1 else ("power", ("number", n), constant(k))
                for n, k in powers
            ]
            terms.append(Numeric(name, (name,), (product(parts),)))
    return terms
