"""A formula once it is read: its outcome, its terms, and the columns that they use."""

import warnings
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from ogive.data.table import Column, Levels, Table, is_missing
from ogive.data.values import spelling
from ogive.errors import DataWarning, InputError, nearest
from ogive.features.formula import syntax
from ogive.features.formula.absence import needed, spells_na
from ogive.features.formula.algebra import Expansion
from ogive.features.formula.calls import learns, resolve
from ogive.features.formula.outcomes import outcome_column, with_own_values
from ogive.features.formula.scope import Scope
from ogive.features.formula.syntax import Call, Literal, Name, Node, called, columns_in, walk
from ogive.types import Array

# These keep a column's name for its term. The others also read numbers as levels.
_WRAPPERS = ("factor", "as.factor", "ordered", "as.ordered", "relevel", "C", "droplevels", "addNA")
_FACTOR_MAKERS = (*_WRAPPERS, "interaction", "as.character")


@dataclass(frozen=True, eq=False)
class Formula:
    text: str
    outcomes: tuple[Node, ...]  # none, one, or the successes and the failures
    terms: tuple[tuple[Node, ...], ...]
    offsets: tuple[Node, ...]
    intercept: bool
    response: Node | None = None  # the whole left side, which is never a term by itself
    set_aside: tuple[str, ...] = ()  # the columns that a dot left out, since they have another use
    says_intercept: bool = False  # whether it asks for one with a 1

    @classmethod
    def parse(
        cls,
        text: str,
        available: Sequence[str],
        *,
        set_aside: Collection[str] = (),
        one_sided: bool = False,
    ) -> Formula:
        """A dot stands for the `available` columns that are not `set_aside` or in the outcome.

        With `one_sided`, the outcome and the ~ may be left out.
        """
        left, right = syntax.parse(text)
        if left is None and not one_sided:
            raise InputError(f"The formula {text!r} needs an outcome and a ~, as in 'y ~ a + b'.")
        columns = dict.fromkeys(available)
        outcome = left and resolve(left, columns, "cbind")
        taken = {*set_aside, *(columns_in(outcome) if outcome else ())}
        dot = [name for name in columns if name not in taken]
        as_variable = partial(resolve, columns=columns, outermost="offset")
        found = Expansion(outcome, right, dot, as_variable)
        kept = {node for term in found.terms for node in term}
        for name in columns_in(*found.variables.keys() - kept - {outcome}):
            if name not in columns and name not in taken:
                raise InputError(f"There is no column {name!r} to remove. {nearest(name, columns)}")
        terms, offsets = [], []
        for term in found.terms:
            if "offset" not in map(called, term):
                terms.append(term)
            elif len(term) == 1 and isinstance(term[0], Call):
                offsets.append(term[0].children[0])
            else:
                raise InputError("An offset cannot interact. Make it a term of its own.")
        if outcome and (outcome,) in terms:
            message = f"The outcome {outcome.text} is also a term. As in R, that term is dropped."
            warnings.warn(message, DataWarning, stacklevel=2)
        aside: tuple[str, ...] = ()
        if Name(".") in walk(right):
            named = columns_in(outcome or right, right)
            aside = tuple(name for name in set_aside if name in columns and name not in named)
        sides = _outcomes(outcome), tuple(terms), tuple(offsets)
        return cls(text, *sides, found.intercept, outcome, aside, found.says_intercept)

    @cached_property
    def variables(self) -> list[Node]:
        terms = (term for term in self.terms if term != (self.response,))
        return list(dict.fromkeys(node for term in terms for node in term))

    @cached_property
    def inputs(self) -> list[str]:
        return columns_in(*self.variables, *self.offsets)

    @cached_property
    def optional(self) -> set[str]:
        """The inputs that a row may lack, and still have a value for every term."""
        return set(self.inputs).difference(*map(needed, (*self.variables, *self.offsets)))

    @cached_property
    def as_factors(self) -> tuple[str, ...]:
        """The inputs that some term reads as levels, even if they hold numbers."""
        return tuple(dict.fromkeys(_read_as_levels(*self.variables, *self.offsets)))

    @property
    def categorical(self) -> tuple[str, ...]:
        """The inputs that every term reads as levels."""
        nodes = *self.variables, *self.offsets
        uses = [own.name for own in walk(*nodes) if isinstance(own, Name)]
        as_levels = _read_as_levels(*nodes)
        return tuple(name for name in self.as_factors if uses.count(name) == as_levels.count(name))

    @property
    def outcome_inputs(self) -> list[str]:
        return columns_in(*self.outcomes)

    @property
    def outcome_name(self) -> str:
        return (wrapped_column(self.outcomes[0]) or self.outcomes[0].text) if self.outcomes else ""

    @property
    def outcome_is_computed(self) -> bool:
        return any(isinstance(_unwrapped(node), Call) for node in self.outcomes)

    @property
    def outcome_is_learned(self) -> bool:
        """Whether one row's outcome depends on the other rows, as that of `scale(y)` does."""
        return any(map(learns, self.outcomes))

    @property
    def outcome_reference(self) -> str | None:
        """A level that the left side puts first. One part of the rows need not have it."""
        for node in self.outcomes:
            if isinstance(node, Call) and node.function == "relevel":
                if isinstance(level := getattr(node.children[1], "value", None), str):
                    return spelling(level)
        return None

    @cached_property
    def outcome_levels(self) -> list[tuple[str, str]]:
        """Each column that the left side compares with text, and that text."""
        pairs = []
        for node in walk(*self.outcomes):
            if isinstance(node, Call) and node.function in ("==", "!=", "%in%"):
                names = [own.name for own in node.children if isinstance(own, Name)]
                values = [own.value for own in walk(node) if isinstance(own, Literal)]
                pairs += [(name, own) for name in names for own in values if isinstance(own, str)]
        return pairs

    def outcome_values(self, table: Table) -> list[Column]:
        """A plain column as it is, a factor as ordered levels, and anything else as numbers."""
        values = []
        for node in map(_unwrapped, self.outcomes):
            if isinstance(node, Name):
                values.append(table.column(node.name))
            else:
                scope = Scope.of_part(table.select(columns_in(node)), _read_as_levels(node))
                column, name = outcome_column(scope, node), wrapped_column(node)
                if name and isinstance(column, Levels):
                    column = with_own_values(column, table.column(name))
                values.append(column)
        return values

    def gaps(self, table: Table) -> Iterator[tuple[str, Array]]:
        """Each input, and the rows in which its missing value leaves some term without a value.

        A variable that can be NA by itself, as in `ifelse(x > 0, x, NA)`, comes last by its text.
        """
        missing = {name: is_missing(table.column(name)) for name in self.inputs}
        lost = {name: rows & (name not in self.optional) for name, rows in missing.items()}
        incomplete = {name for name in self.optional if missing[name].any()}
        for node in (*self.variables, *self.offsets):
            names = columns_in(node)
            if incomplete.intersection(names) or any(map(spells_na, walk(node))):
                scope = Scope.of_part(table.select(names), self.as_factors)
                absent = scope.evaluate(scope.run([partial(scope.absence, node)])[0]) > 0
                for name in names:
                    lost[name] |= absent & missing[name]
                if (unexplained := absent & table.are_complete(names)).any():
                    lost[node.text] = unexplained
        return iter(lost.items())


def _outcomes(left: Node | None) -> tuple[Node, ...]:
    outcomes: tuple[Node, ...] = () if left is None else (left,)
    if isinstance(left, Call) and left.function == "cbind":
        outcomes = left.arguments
        if len(outcomes) != 2:
            raise InputError("Before the ~, give one outcome, or cbind(successes, failures).")
    for node in outcomes:
        if not columns_in(node):
            raise InputError(
                f"The outcome {node.text} reads no column. Put a column's name in `backticks`."
            )
    return outcomes


def _unwrapped(node: Node) -> Node:
    """factor(y) is the column y, whose values stay the classes."""
    if isinstance(node, Call) and node.function in ("factor", "as.factor", "C", "I", "("):
        if len(node.children) == 1 and isinstance(node.children[0], Name):
            return node.children[0]
    return node


def _read_as_levels(*nodes: Node) -> list[str]:
    calls = (own for own in walk(*nodes) if isinstance(own, Call))
    return [
        child.name
        for call in calls
        if call.function in _FACTOR_MAKERS
        for child in (call.arguments or call.children[:1])
        if isinstance(child, Name)
    ]


def wrapped_column(node: Node) -> str | None:
    """The column that a node names, with or without factor() or the like around it."""
    while isinstance(node, Call) and node.function in _WRAPPERS:
        node = node.children[0]
    return node.name if isinstance(node, Name) else None
