"""Terms: the groups of coefficients that inputs give rise to."""

from dataclasses import dataclass

from ogive.features.expressions import Expression
from ogive.features.inputs import Factor, Text


@dataclass(frozen=True)
class Numeric:
    name: str
    names: tuple[str, ...]
    expressions: tuple[Expression, ...]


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
