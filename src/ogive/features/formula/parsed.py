"""A formula once it is read: its outcome, its terms, and the columns that they use."""

import warnings
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from ogive.data.table import Column, Levels, Table, is_missing
from ogive.data.values import spelling
from ogive.errors import DataWarning, InputError, nearest
from ogive.features.formula import specials, syntax
from ogive.features.formula.absence import needed, spells_na
from ogive.features.formula.algebra import Expansion
from ogive.features.formula.calls import learns, resolve
from ogive.features.formula.outcomes import outcome_column, with_own_values
from ogive.features.formula.scope import Scope
from ogive.features.formula.specials import Group, RandomTerm, Smooth, group_text
from ogive.features.formula.syntax import Call, Literal, Name, Node, called, columns_in, walk
from ogive.types import Array

# These keep a column's name for its term. The others also read numbers as levels.
_WRAPPERS = ("factor", "as.factor", "ordered", "as.ordered", "relevel", "C", "droplevels", "addNA")
_FACTOR_MAKERS = (*_WRAPPERS, "interaction", "as.character")
_BOTH = "ogive.logistic and ogive.linear"
_AS_FACTOR = "For a few large groups, add factor(group) instead."
# For each field of special terms: what they are, what fits them, and what could stand in for them.
_SPECIALS = {
    "smooths": ("smooth terms", _BOTH, "Use a spline, such as ns(x, df = 4), instead."),
    "random": ("random effects", _BOTH, f"{_AS_FACTOR} For a logical or, write I(a | b)."),
    "strata": ("conditional likelihoods", "ogive.logistic", _AS_FACTOR),
    "absorbed": ("absorbed effects", _BOTH, f"{_AS_FACTOR} For a logical or, write I(a | b)."),
}
SPECIAL_KINDS = tuple(_SPECIALS)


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
    smooths: tuple[Smooth, ...] = ()
    random: tuple[RandomTerm[Formula], ...] = ()
    strata: Group = ()  # the columns of strata(), which together name each row's set
    absorbed: tuple[Group, ...] = ()  # what follows the bar in y ~ x | a + b

    @classmethod
    def parse(
        cls,
        text: str,
        available: Sequence[str],
        *,
        set_aside: Collection[str] = (),
        one_sided: bool = False,
        allow: Collection[str] = (),
    ) -> Formula:
        """A dot stands for the `available` columns that are not `set_aside`, in the outcome,
        smoothed, or used to name groups.

        With `one_sided`, the outcome and the ~ may be left out. `allow` has those of
        `SPECIAL_KINDS` that the caller can fit, and the others are refused.
        """
        left, right = syntax.parse(text)
        if left is None and not one_sided:
            raise InputError(f"The formula {text!r} needs an outcome and a ~, as in 'y ~ a + b'.")
        formula = _read(text, left, right, dict.fromkeys(available), set_aside)
        if formula.special_kinds:
            formula.refuse_all_but(allow)
        return formula

    @cached_property
    def special_kinds(self) -> list[str]:
        """Those of `SPECIAL_KINDS` that it has."""
        return [kind for kind in SPECIAL_KINDS if getattr(self, kind)]

    def special_text(self, kind: str) -> str:
        """The terms of one kind, as a message would quote them."""
        if kind == "strata":
            return f"strata({', '.join(Name(name).text for name in self.strata)})"
        if kind == "absorbed":
            return "| " + " + ".join(map(group_text, self.absorbed))
        return " + ".join(term.label for term in getattr(self, kind))

    def refuse_all_but(self, kinds: Collection[str], model: str | None = None) -> None:
        """`model` names what cannot have the other kinds of term, as in "an ordinal model"."""
        for kind in self.special_kinds:
            if kind not in kinds:
                name, functions, instead = _SPECIALS[kind]
                found = f"The formula has {self.special_text(kind)}, but "
                if model:
                    raise InputError(f"{found}{model} cannot have {name}. {instead}")
                raise InputError(f"{found}{name} are for {functions}, with no penalty. {instead}")

    @cached_property
    def group_columns(self) -> list[str]:
        """The columns that name the groups of random effects, strata or absorbed effects."""
        groups = *(term.group for term in self.random), self.strata, *self.absorbed
        return list(dict.fromkeys(name for group in groups for name in group))

    @cached_property
    def computed(self) -> tuple[Node, ...]:
        """All that is worked out for each row: variables, offsets, smooths and random slopes."""
        smoothed = (node for term in self.smooths for node in term.nodes)
        slopes = (node for term in self.random for node in term.effects.variables)
        return (*self.variables, *self.offsets, *smoothed, *slopes)

    @cached_property
    def variables(self) -> list[Node]:
        terms = (term for term in self.terms if term != (self.response,))
        return list(dict.fromkeys(node for term in terms for node in term))

    @cached_property
    def inputs(self) -> list[str]:
        return columns_in(*self.computed, *map(Name, self.group_columns))

    @cached_property
    def optional(self) -> set[str]:
        """The inputs that a row may lack, and still have a value for every term."""
        return set(self.inputs).difference(self.group_columns, *map(needed, self.computed))

    @cached_property
    def as_factors(self) -> tuple[str, ...]:
        """The inputs that some term reads as levels, even if they hold numbers."""
        return tuple(dict.fromkeys(_read_as_levels(*self.computed)))

    @property
    def categorical(self) -> tuple[str, ...]:
        """The inputs that every term reads as levels."""
        nodes = self.computed
        uses = [own.name for own in walk(*nodes) if isinstance(own, Name)]
        as_levels = _read_as_levels(*nodes)
        names = dict.fromkeys((*self.as_factors, *self.group_columns))
        return tuple(name for name in names if uses.count(name) == as_levels.count(name))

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
        for node in self.computed:
            names = columns_in(node)
            if incomplete.intersection(names) or any(map(spells_na, walk(node))):
                scope = Scope.of_part(table.select(names), self.as_factors)
                absent = scope.evaluate(scope.run([partial(scope.absence, node)])[0]) > 0
                for name in names:
                    lost[name] |= absent & missing[name]
                if (unexplained := absent & table.are_complete(names)).any():
                    lost[node.text] = unexplained
        return iter(lost.items())


def _read(
    text: str, left: Node | None, right: Node, columns: Collection[str], set_aside: Collection[str]
) -> Formula:
    right, absorbed = specials.split_absorbed(right, columns)
    outcome = left and resolve(left, columns, "cbind")
    taken = {*set_aside, *(columns_in(outcome) if outcome else ())}
    dot = [name for name in columns if name not in taken]
    has_dot = Name(".") in walk(right)
    if has_dot:
        used = {*specials.columns_taken(right, columns), *(n for group in absorbed for n in group)}
        dot = [name for name in dot if name not in used]
    found = Expansion(outcome, right, dot, partial(resolve, columns=columns, outermost="offset"))
    kept = {node for term in found.terms for node in term}
    for name in columns_in(*found.variables.keys() - kept - {outcome}):
        if name not in columns and name not in taken:
            raise InputError(f"There is no column {name!r} to remove. {nearest(name, columns)}")
    for node in found.variables.keys() - kept:
        if specials.kind_of(node):
            raise InputError(f"The formula's {node.text} cannot be removed. Just leave it out.")
    terms, offsets, special = [], [], []
    for term in found.terms:
        apart = [node for node in term if called(node) == "offset" or specials.kind_of(node)]
        if not apart:
            terms.append(term)
        elif len(term) > 1 or not isinstance(node := term[0], Call):
            raise specials.interacting(apart[0])
        elif node.function == "offset":
            offsets.append(node.children[0])
        else:
            special.append(node)
    if outcome and (outcome,) in terms:
        message = f"The outcome {outcome.text} is also a term. As in R, that term is dropped."
        warnings.warn(message, DataWarning, stacklevel=3)
    aside: tuple[str, ...] = ()
    if has_dot:
        named = {*columns_in(outcome or right, right), *used}
        aside = tuple(name for name in set_aside if name in columns and name not in named)
    sides = _outcomes(outcome), tuple(terms), tuple(offsets)
    formula = Formula(text, *sides, found.intercept, outcome, aside, found.says_intercept)
    return _with_specials(formula, special, absorbed, columns) if special or absorbed else formula


def _with_specials(
    formula: Formula, calls: list[Call], absorbed: tuple[Group, ...], columns: Collection[str]
) -> Formula:
    def read(side: Node) -> Formula | None:
        own = _read(side.text, None, side, columns, ())
        is_ordinary = not (own.special_kinds or own.offsets)
        return own if is_ordinary and (own.terms or own.intercept) else None

    smooths, random, strata = [], [], list[str]()
    for call in calls:
        if (kind := specials.kind_of(call)) == "smooths":
            smooths.append(specials.smooth(call, columns))
        elif kind == "random":
            random += specials.random_terms(call, columns, read)
        else:
            strata += specials.strata_columns(call, columns)
    labels = [term.label for term in smooths] + [term.label for term in random]
    if repeated := [label for label in labels if labels.count(label) > 1]:
        raise InputError(f"The formula has {repeated[0]} twice. Leave one out.")
    sets = tuple(dict.fromkeys(strata))
    formula = replace(
        formula, smooths=tuple(smooths), random=tuple(random), strata=sets, absorbed=absorbed
    )
    predictors = [node for own in smooths for node in own.nodes]
    predictors += [node for own in random for node in own.effects.variables]
    for name in formula.outcome_inputs if not formula.outcome_is_computed else ():
        if name in formula.group_columns or Name(name) in predictors:
            raise InputError(f"{name!r} is the outcome, so the formula cannot use it to predict.")
    return formula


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
