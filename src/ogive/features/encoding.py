"""Learn a schema: decide what features a table's columns become."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement
from typing import TYPE_CHECKING

from ogive.data.arrays import require_room
from ogive.data.table import Table
from ogive.errors import InputError, Message, Option
from ogive.expressions import constant, product
from ogive.features.column_statistics import ColumnStatistics
from ogive.features.columns import MAX_FEATURES, ColumnOptions, number_term
from ogive.features.schema import Schema
from ogive.features.terms import Coded, Numeric, Term, Words

if TYPE_CHECKING:  # a fit without a formula starts sooner without that package
    from ogive.features.formula import Formula


class Numbered(str):
    """A column that was given as an integer. It is spelled as an array's column is, like x3."""

    def among(self, columns: Sequence[str], by_place: bool) -> str:
        """The column that has the integer as its name, or else the one in that place."""
        if (number := self[1:]) in columns:
            return number
        if by_place and int(number) < len(columns):
            return columns[int(number)]
        places = f"Places go from 0 to {len(columns) - 1}."
        mend = places if by_place else "Give a name that the formula uses."
        raise InputError(f"There is no column {number}. {mend}")


@dataclass(frozen=True)
class Encoding(ColumnOptions):
    """The options for columns, and any formula that makes terms of them."""

    formula: Formula | None = None

    @property
    def is_plain(self) -> bool:
        """Whether a matrix of numbers needs no encoding."""
        changes = self.categorical or self.text or self.formula or self.reference
        return self.degree == 1 and self.missing == "error" and not changes

    def named(self, columns: Collection[str]) -> Encoding:
        """With names for the columns that were given as integers."""
        known, by_place = list(columns), self.formula is None

        def name(own: str) -> str:
            return own.among(known, by_place) if isinstance(own, Numbered) else own

        return replace(
            self,
            categorical=tuple(map(name, self.categorical)),
            text=tuple(map(name, self.text)),
            reference={name(own): level for own, level in self.reference.items()},
        )

    def for_columns(self, names: Collection[str]) -> Encoding:
        """Without what it says of other columns."""
        categorical = tuple(name for name in self.categorical if name in names)
        text = tuple(name for name in self.text if name in names)
        reference = {name: level for name, level in self.reference.items() if name in names}
        return replace(self, categorical=categorical, text=text, reference=reference)


def learn_schema(
    table: Table, statistics: ColumnStatistics, encoding: Encoding, penalised: bool, intercept: bool
) -> Schema:
    """`table` has as many of the rows as will be encoded at once."""
    for name in (*encoding.categorical, *encoding.text, *encoding.reference):
        table.column(name)
    for name in encoding.reference:
        if name in encoding.text or name not in statistics.levels:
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
            terms.append(Words(encoding.learn_text(name, statistics.levels[name])))
        elif name in statistics.levels:
            factors.append(encoding.learn_factor(name, statistics.levels[name]))
            terms.append(Coded(factors[-1], spans_constant and not penalised))
            spans_constant = True
        else:
            numbers.append(encoding.learn_number(name, statistics.numbers[name]))
            terms.append(number_term(numbers[-1], statistics))
    terms += _powers([number.name for number in numbers], encoding.degree, table.n_rows)
    names, inputs = tuple(table.columns), (tuple(numbers), tuple(factors))
    return Schema(len(names), names, tuple(terms), *inputs, unseen=encoding.unseen)


def _powers(names: list[str], degree: int, n_rows: int) -> list[Numeric]:
    """Every product of two to `degree` of the columns, by rising degree."""
    count = math.comb(len(names) + degree, degree) - 1
    if degree > 1:
        option = Option("degree", degree)
        if not names:
            raise InputError(
                Message("{} multiplies numeric columns, and there are none. ", option)
                + "Leave it out. To cross factors, use a formula such as '(a + b)^2'."
            )
        expansion = Message("{} turns {:,} columns into {:,}", option, len(names), count)
        require_room(n_rows, count, expansion + ". ", "Lower the degree, or use fewer columns.")
        if count > MAX_FEATURES:
            raise InputError(expansion + f", and the limit is {MAX_FEATURES:,}. Lower the degree.")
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
