"""Terms: the groups of coefficients that inputs give rise to."""

from dataclasses import dataclass

from ogive.features.expressions import Expression
from ogive.features.inputs import Factor, Text


@dataclass(frozen=True)
class Numeric:
    name: str
    names: tuple[str, ...]
    expressions: tuple[Expression, ...]
    # What a formula knows of the term. Without a formula these are empty.
    variables: tuple[str, ...] = ()  # whose product it is. Alone, a variable has the term's name.
    curve: tuple[str, ...] = ()  # the input columns under any spline or polynomial basis in it
    # Each variable that is a factor, and its reference level if it is coded against one.
    references: tuple[tuple[str, str | None], ...] = ()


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


Term = Numeric | Coded | Words


def width(term: Term) -> int:
    if isinstance(term, Coded):
        return len(term.factor.levels) - term.reference
    return len(term.text.words if isinstance(term, Words) else term.names)


def variables_of(term: Term) -> frozenset[str]:
    """One term is inside another if its variables are a subset of the other's."""
    return frozenset((isinstance(term, Numeric) and term.variables) or (term.name,))
