"""Share a linear predictor out among the original columns, and their pairs.

A term belongs to the columns that it reads. But a product a·b moves with each of them alone too,
by an amount that depends on their origins: b̄·(a − ā) + ā·(b − b̄). Those parts go to the columns,
and the pair keeps (a − ā)(b − b̄). So no origin or reference level changes an explanation.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np

from ogive.errors import InputError
from ogive.explanation.baseline import baseline_of
from ogive.expressions import Expression
from ogive.features.groups import Grouping
from ogive.features.schema import Schema
from ogive.features.terms import Coded, Numeric, Term, columns_in, inputs_of
from ogive.parameters import Parameters, level_effects
from ogive.types import Array

BASELINE, OFFSET = "(baseline)", "(offset)"
_MOST_IN_A_PRODUCT = 5  # columns. Its parts take 3ⁿ steps to share out.

Product = frozenset[tuple[Expression, ...]]  # for each column, the functions of it that multiply


@dataclass(eq=False)
class Contributor:
    """One column or pair. Its contribution is the sum of its parts, less `centre`."""

    columns: tuple[str, ...]
    centre: Array  # (outputs,): the parts' sum at the baseline
    size: Array  # (outputs,): of the numbers that cancel there, which sets the rounding error
    name: str = ""
    features: dict[int, Array] = field(default_factory=dict)  # weights of a design's numbers
    levels: dict[str, Array] = field(default_factory=dict)  # (levels + 1, outputs), by factor
    spans: list[tuple[Term, slice]] = field(default_factory=list)  # of shapes and words
    slopes: list[tuple[Grouping, int]] = field(default_factory=list)


def require_additive(model: Parameters) -> None:
    if model.layers:
        raise InputError(
            "A network's output is not a sum over its columns, so it has no contributions or "
            "reasons. Fit LogisticGAM, which finds curves and pairs and can explain them."
        )


class Contributors:
    """`baseline` and the contributions of `each` add up to the linear predictor, less offsets."""

    def __init__(self, model: Parameters) -> None:
        require_additive(model)
        self.schema, self.coef, self.means = model.schema, model.coef, baseline_of(model)
        self._found: dict[frozenset[str], Contributor] = {}
        self._numbers = self.schema.order[: self.schema.n_numeric].tolist()
        self._coded = {term.name: (term, span) for term, span in self.schema.of_kind(Coded)}
        expressions = [e for term, _ in self.schema.of_kind(Numeric) for e in term.expressions]
        self._products = [_as_product(expression) for expression in expressions]
        self._places = {product: j for j, product in enumerate(self._products)}
        place = 0
        for term, span in self.schema.spans:
            if isinstance(term, Numeric):
                for expression in term.expressions:
                    self._add_feature(place, columns_in([expression]))
                    place += 1
            elif isinstance(term, Coded):
                self._add_levels(self._of([term.name]), level_effects(term, self.coef[:, span]))
            else:
                own = self._of(inputs_of(term))
                own.spans.append((term, span))
                self._centre(own, self.coef[:, span], self.means[span])
        for grouping in self.schema.groups:
            for j, slope in enumerate(grouping.slopes):
                columns = [*columns_in([slope]), *(factor.name for factor in grouping.factors)]
                self._of(columns).slopes.append((grouping, j))
        self.baseline = model.intercept + sum(own.centre for own in self._found.values())
        self.each = _named([own for own in self._found.values() if own.columns], self.schema)

    def _of(self, columns: Iterable[str]) -> Contributor:
        columns = tuple(dict.fromkeys(columns))
        if (key := frozenset(columns)) not in self._found:
            self._found[key] = Contributor(columns, *np.zeros((2, len(self.coef))))
        return self._found[key]

    def _centre(self, own: Contributor, weights: Array, means: Array) -> None:
        own.centre += weights @ means
        own.size += np.abs(weights) @ np.abs(means)

    def _add_levels(self, own: Contributor, effects: Array, name: str | None = None) -> None:
        name = name or own.columns[0]
        own.levels[name] = own.levels.get(name, 0) + effects
        self._centre(own, effects[:-1].T, self._shares(name))

    def _shares(self, name: str) -> Array:
        term, span = self._coded[name]
        return np.r_[[1 - self.means[span].sum()] * term.reference, self.means[span]]

    def _add_number(self, own: Contributor, place: int, weights: Array) -> None:
        own.features[place] = own.features.get(place, 0) + weights
        self._centre(own, weights[:, None], self.means[[self._numbers[place]]])

    def _add_feature(self, place: int, columns: list[str]) -> None:
        """Πᵢ fᵢ = Σ over subsets S of Π_{i∈S} (fᵢ − mᵢ) · Π_{i∉S} mᵢ, each for the columns of S."""
        weights, product = self.coef[:, self._numbers[place]], self._products[place]
        factors = sorted(product, key=lambda own: [*map(columns.index, columns_in(own))])
        if not (
            1 < len(factors) <= _MOST_IN_A_PRODUCT and all(map(self._knows, _subsets(factors)))
        ):
            self._add_number(self._of(columns), place, weights)
            return
        means = {own: self._mean(own) for own in factors}
        for chosen in _subsets(factors):
            own = self._of(name for factor in chosen for name in columns_in(factor))
            for kept in _subsets(chosen):
                rest = math.prod(means[factor] for factor in factors if factor not in kept)
                self._add_product(own, kept, (-1) ** (len(chosen) - len(kept)) * rest * weights)

    def _knows(self, factors: tuple[Any, ...]) -> bool:
        """Whether the model has this product too, as it does if it keeps its terms' margins."""
        return frozenset(factors) in self._places or self._by_level(factors) is not None

    def _by_level(self, factors: tuple[Any, ...]) -> tuple[str, Array] | None:
        (kind, *arguments), *others = (one for factor in factors for one in factor)
        if others or kind != "lookup" or arguments[0] not in self._coded:
            return None
        return arguments[0], self._coded[arguments[0]][0].factor.with_mean(arguments[1])

    def _mean(self, factor: tuple[Expression, ...]) -> float:
        if by_level := self._by_level((factor,)):
            return float(self._shares(by_level[0]) @ by_level[1][:-1])
        return self.means[self._numbers[self._places[frozenset([factor])]]]

    def _add_product(self, own: Contributor, factors: tuple[Any, ...], weights: Array) -> None:
        if by_level := self._by_level(factors):
            self._add_levels(own, np.outer(by_level[1], weights), by_level[0])
        else:
            self._add_number(own, self._places[frozenset(factors)], weights)


def _subsets(items: Any) -> Iterator[tuple[Any, ...]]:
    """All but the empty one."""
    return (own for size in range(1, len(items) + 1) for own in combinations(items, size))


def _as_product(expression: Expression) -> Product:
    """An expression that does not split into functions of different columns is one factor."""
    by_columns: dict[tuple[str, ...], list[Expression]] = {}
    waiting, columns = [expression], columns_in([expression])
    while waiting and len(columns) > 1:
        tree = waiting.pop()
        if tree[0] == "multiply" and len(columns_in([tree])) > 1:
            waiting += tree[1:]
        else:
            by_columns.setdefault(tuple(columns_in([tree])), []).append(tree)
    if len(columns) < 2 or () in by_columns or sum(map(len, by_columns)) > len(columns):
        return frozenset([(expression,)])
    return frozenset(map(tuple, by_columns.values()))


def term_names(terms: Sequence[Sequence[str]], *taken: str) -> list[str]:
    """From each term's columns. Backticks tell "a:b" from the pair of a and b."""
    uses = Counter([*taken, *map(":".join, terms)])
    return [
        ":".join(own if uses[":".join(own)] == 1 else (f"`{name}`" for name in own))
        for own in terms
    ]


def _named(contributors: list[Contributor], schema: Schema) -> list[Contributor]:
    """Single columns first, as the data has them."""
    places = {name: j for j, name in enumerate(schema.inputs)}
    names = term_names([own.columns for own in contributors], BASELINE, OFFSET)
    for own, name in zip(contributors, names, strict=True):
        own.name = name
    singles = sorted(
        (own for own in contributors if len(own.columns) == 1), key=lambda c: places[c.columns[0]]
    )
    return singles + [own for own in contributors if len(own.columns) > 1]
