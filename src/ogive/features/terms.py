"""Terms: the groups of coefficients that inputs give rise to."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ogive.expressions import Expression, leaves
from ogive.features.inputs import Factor, Text
from ogive.features.shapes import Shape

ContrastKind = Literal["treatment", "sum", "helmert", "diff", "poly"]


class Part(NamedTuple):
    """One variable of a formula's term. `a:b` has two."""

    label: str  # the same in every term that has this variable
    width: int = 1
    reference: str | None = None  # the first level of a factor that is coded by indicators
    full: bool = False  # whether that level has a column too
    curve: bool = False  # a spline or polynomial basis, whose columns mean nothing one by one
    inputs: tuple[str, ...] = ()  # the columns that it is computed from
    contrasts: ContrastKind = "treatment"  # how a factor's columns compare its levels


@dataclass(frozen=True)
class Numeric:
    name: str
    names: tuple[str, ...]
    expressions: tuple[Expression, ...]
    # From a formula, unless the term is a plain number. The first part's columns vary fastest.
    parts: tuple[Part, ...] = ()


@dataclass(frozen=True)
class Coded:
    factor: Factor
    reference: bool  # whether the first level has no coefficient

    @property
    def name(self) -> str:
        return self.factor.name

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(f"{self.name}[{label}]" for label in self.factor.labels[self.reference :])


@dataclass(frozen=True)
class Words:
    text: Text

    @property
    def name(self) -> str:
        return self.text.name

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(f"{self.name}[{word}]" for word in self.text.words)


Term = Numeric | Coded | Words | Shape


def width(term: Term) -> int:
    if isinstance(term, Coded):
        return len(term.factor.levels) - term.reference
    if isinstance(term, Shape):
        return term.counts.size
    return len(term.text.words if isinstance(term, Words) else term.names)


def variables_of(term: Term) -> frozenset[str]:
    """One term is inside another if its variables are a subset of the other's."""
    if isinstance(term, Shape):
        return frozenset(axis.name for axis in term.axes)
    parts = term.parts if isinstance(term, Numeric) else ()
    return frozenset([part.label for part in parts] or [term.name])


def inputs_of(term: Term) -> list[str]:
    """The columns that a term is computed from."""
    if isinstance(term, Shape):
        return [axis.name for axis in term.axes]
    return columns_in(term.expressions) if isinstance(term, Numeric) else [term.name]


def columns_in(expressions: Iterable[Expression]) -> list[str]:
    found = (leaf for tree in expressions for leaf in leaves(tree))
    return list(dict.fromkeys(leaf[1] for leaf in found if leaf[0] != "constant"))
