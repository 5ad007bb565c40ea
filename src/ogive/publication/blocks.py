"""One fit as a paper reports it: a block of rows for each variable, with one test."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ogive.publication.counts import Count

type Level = tuple[str | None, ...]  # for each variable of a term: its level, or None for a number


class Effect(NamedTuple):
    """As a ratio, if the model has them."""

    estimate: float
    low: float
    high: float
    p_value: float


@dataclass
class Entry:
    effects: list[Effect] | None  # by outcome. A reference level has none.
    count: Count | None = None
    is_test: bool = False  # whether it has only a p-value


@dataclass
class Block:
    variables: tuple[str, ...]
    terms: list[str]
    entries: dict[Level, Entry] = field(default_factory=dict)
    p_value: float | None = None
    is_curve: bool = False
    held: list[str] = field(default_factory=list)  # where its effects hold, if it interacts


@dataclass(frozen=True)
class Choices:
    """What is the same for every fit of a table."""

    ci: str | None
    level: float
    per: Mapping[str, float]
    at: Mapping[str, Sequence[float]]  # each curve's values, with the reference first
    show: Collection[str] | None
    tests: bool
