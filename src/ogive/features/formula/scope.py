"""Work out the values of a formula's variables, from the columns and the training rows."""

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ogive.data.order import merged_order
from ogive.data.table import Table
from ogive.errors import InputError
from ogive.expressions import LEAVES, ZERO, Expression, leaves
from ogive.features.column_statistics import ColumnStatistics, column_statistics
from ogive.features.columns import ColumnOptions, learn_levels
from ogive.features.formula.absence import absence
from ogive.features.formula.arguments import as_test
from ogive.features.formula.builders import total
from ogive.features.formula.calls import FUNCTIONS, parameters
from ogive.features.formula.rows import PendingQuery, Rows, Training, answer
from ogive.features.formula.summaries import SUMMARIES
from ogive.features.formula.syntax import Call, Literal, Name, Node, walk
from ogive.features.formula.values import CallError, Categories, Contrasts, Learned, Numbers, Value
from ogive.features.inputs import MISSING, Factor, Number
from ogive.features.schema import Schema
from ogive.types import Array

MAX_OPERATIONS = 50_000  # in one expression. A function may repeat its argument several times.
_KEEPING_DATES = ("(", "I", "c", "pmin", "pmax", "min", "max", "mean", "median")


@dataclass(eq=False)
class Scope:
    table: Table
    statistics: ColumnStatistics
    options: ColumnOptions
    training: Training
    optional: Collection[str] = ()  # the columns that may be missing in a row that is used
    whole: bool = True  # false for one part of the data

    def __post_init__(self) -> None:
        self.numbers: dict[str, Number] = {}
        self.factors: dict[str, Factor] = {}
        self._values: dict[Node, Value] = {}
        self._sizes: dict[int, tuple[Expression, int]] = {}

    @classmethod
    def of_part(cls, table: Table, as_factors: Collection[str]) -> Scope:
        """For rows that have no statistics yet, in which any value may be missing."""
        training = Training(lambda function: function(table, None, range(table.n_rows)))
        statistics = column_statistics(table, None, as_factors, ())
        return cls(table, statistics, ColumnOptions(), training, table.columns, whole=False)

    def run[Result](self, tasks: Sequence[Callable[[], Result]]) -> list[Result]:
        """Run the tasks, with as few passes over the rows as their queries allow."""
        results: dict[int, Result] = {}
        while True:
            for place, task in enumerate(tasks):
                if place not in results:
                    with suppress(PendingQuery):
                        results[place] = task()
            if not (queries := list(self.training.open)):
                return [results[place] for place in range(len(tasks))]
            read = (e for own in queries for e in (*own.expressions, own.absent or ZERO))
            found = self.training.sum(partial(answer, self.schema(read), queries))
            self.training.known.update(zip(queries, found, strict=True))
            self.training.open.clear()

    def schema(self, expressions: Iterable[Expression], coded: Collection[str] = ()) -> Schema:
        """With no terms yet, and with the inputs that are read by the expressions or `coded`."""
        read = {leaf[:2] for expression in expressions for leaf in leaves(expression)}
        as_numbers = {name for kind, name in read if kind in ("number", "missing")}
        as_factors = {name for kind, name in read if kind == "lookup"} | set(coded)
        return Schema(
            len(self.table.columns),
            tuple(self.table.columns),
            (),
            tuple(number for name, number in self.numbers.items() if name in as_numbers),
            tuple(factor for name, factor in self.factors.items() if name in as_factors),
        )

    def evaluate(self, expression: Expression) -> Array:
        return self.schema([expression]).row_values(self.table)(expression)

    def value(self, node: Node) -> Value:
        if isinstance(node, Literal):
            return (node.value,)
        if node not in self._values:
            self._values[node] = self._call(node) if isinstance(node, Call) else self._column(node)
        return self._values[node]

    def rows(self, label: str, absent: Expression = ZERO) -> Rows:
        return Rows(self.training, label, absent, self.whole, self._categories)

    def absence(self, node: Node, numbers_only: bool = False) -> Expression:
        def of_column(name: str) -> Expression:
            column = self.value(Name(name))
            if not isinstance(column, Categories):
                return ZERO if self.numbers[name].fill is None else ("missing", name)
            place = None if numbers_only else column.find(MISSING)
            return ZERO if place is None else column.among([place])

        return absence(node, of_column, self._deciding_test)

    def _deciding_test(self, test: Node) -> Expression:
        """Rows are dropped before the levels of `categorical` are found and given places."""
        for own in walk(test) if self.options.missing != "impute" else ():
            if isinstance(own, Call) and own.function in ("as.numeric", "as.integer"):
                if isinstance(x := own.children[0], Name) and x.name in self.options.categorical:
                    raise InputError(
                        f"In the formula's {test.text}, the places of levels cannot decide which "
                        f"rows have a value. Name the levels, as in {x.text} %in% c(...)."
                    )
        return as_test(self.value(test))

    def gaps(self, node: Node) -> Expression:
        """Not 0 where the node needs a missing number that the fit may not fill in."""
        if not self.optional or self.options.missing == "impute":
            return ZERO
        return self.absence(node, numbers_only=True)

    def _column(self, node: Name) -> Value:
        name = node.name
        self.table.column(name)
        if name not in self.statistics.numbers or name in self.options.categorical:
            return self._categories(name) or ()
        # Any number may fill an optional column's gaps, since no result depends on it.
        own = self.options.learn_number(name, self.statistics.numbers[name], name in self.optional)
        self.numbers[name] = own
        return Numbers(("number", name), dated=own.date)

    def _categories(self, name: str) -> Categories | None:
        if (statistics := self.statistics.levels.get(name)) is None:
            return None
        factor = self.factors[name] = self.factors.get(name) or learn_levels(name, statistics)
        labels, has_gaps = factor.labels, None in factor.levels
        seen = Categories(
            labels,
            lambda values: ("lookup", name, tuple(np.asarray(values, float).tolist())),
            is_factor=bool(statistics.orders) or name in self.options.categorical,
            ordered=bool(statistics.orders),
        )
        if len(labels) == len(statistics.levels) + has_gaps:
            return seen
        # A formula may name a level that only held-out rows have, or that no row has.
        levels = list(dict.fromkeys([*labels[: len(labels) - has_gaps], *statistics.levels]))
        return seen.renamed(labels, merged_order(statistics.orders, levels) + [MISSING] * has_gaps)

    def _call(self, node: Call) -> Value:
        arguments = [self.value(own) for own in node.arguments]
        keywords = {key: self.value(own) for key, own in node.keywords}
        types = set(map(type, (*arguments, *keywords.values())))
        for key in [key for key, own in keywords.items() if own == (None,)]:
            if parameters(node.function)[key].default is None:  # NULL asks for the default
                del keywords[key]
        try:
            if (None,) in (*arguments, *keywords.values()):
                raise CallError("NULL is not a value that it can use.")
            if node.function != "C" and Contrasts in types:
                raise CallError("a coding belongs in C(), as in C(x, contr.sum).")
            rows = []
            if "rows" in parameters(node.function):
                rows = [self.rows(node.text, total(list(map(self.absence, node.children))))]
            result = FUNCTIONS[node.function](*rows, *arguments, **keywords)
            if isinstance(result, Numbers) and self.size(result.expression) > MAX_OPERATIONS:
                raise CallError("there is too much to compute. Make a part of it a column.")
        except CallError as error:
            raise InputError(f"In the formula's {node.text}, {error}") from None
        if isinstance(result, tuple) and (Learned in types or node.function in SUMMARIES):
            return Learned(result)
        if isinstance(result, Numbers):
            return replace(result, dated=self._dates(node) == 1)
        return result

    def _dates(self, node: Node) -> int:
        """How many dates it adds up, less those that it takes away. A date has 1."""
        if not isinstance(node, Call):
            return getattr(self.value(node), "dated", False)
        if node.function in ("+", "-"):
            return sum(map(self._dates, node.children)) * (1 if node.function == "+" else -1)
        keeps = node.function in _KEEPING_DATES and any(map(self._dates, node.children))
        return keeps or node.function == "as.Date"

    def size(self, expression: Expression) -> int:
        """The count of its operations. Each entry holds its expression, so that ids stay unique."""
        if expression[0] in LEAVES:
            return 1
        if id(expression) not in self._sizes:
            self._sizes[id(expression)] = expression, 1 + sum(map(self.size, expression[1:]))
        return self._sizes[id(expression)][1]
