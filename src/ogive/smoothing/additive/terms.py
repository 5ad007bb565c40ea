"""The terms of an additive model, and the map from their coefficients θ to values at the nodes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import scipy.sparse

from ogive.smoothing.additive import tuning
from ogive.smoothing.additive.bases import Basis
from ogive.smoothing.additive.nodes import Tables
from ogive.smoothing.prior import Variances
from ogive.types import Array

_ABSENT = 1e-16  # the size of an effect that has been dropped
_SETTLED = 1e-6  # the spread of a size that is not to be learned
_UNUSED = 1e-9  # for a pair's function that no kind of effect has, since 0 would set it free


@dataclass(frozen=True, eq=False)
class Term:
    """A column's curve, or a pair's table, whose functions are products of its two columns'."""

    axes: tuple[int, ...]  # places among the columns
    bases: tuple[Basis, ...]
    # The size of each kind of effect, and the coefficients, once they have been estimated.
    sizes: dict[str, float] = field(default_factory=dict)
    coef: Array | None = None
    settled: frozenset[str] = frozenset()  # the kinds whose sizes are to stay as they are

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return tuple(basis.size for basis in self.bases)

    @property
    def is_pair(self) -> bool:
        return len(self.axes) == 2

    @cached_property
    def profiles(self) -> dict[str, Array]:
        """A pair has the kinds of effect that its numbers have. Special values share in each."""
        if not (self.is_pair and all(self.shape)):
            return {} if self.is_pair else self.bases[0].profiles
        first, second = self.bases
        kinds = [kind for kind in tuning.PAIR if kind in first.profiles or kind in second.profiles]
        kinds = [kind for kind in kinds if kind != "levels"] or ["levels"]
        found = {kind: (first.sides[kind][:, None] * second.sides[kind]).ravel() for kind in kinds}
        found[kinds[-1]] += _UNUSED
        return found

    def parts(self) -> list[slice]:
        """Of a curve's coefficients: its line, its bends and its special values, or its levels."""
        used = (np.flatnonzero(profile) for profile in self.profiles.values())
        return list(dict.fromkeys(slice(int(own[0]), int(own[-1]) + 1) for own in used))

    def kinds_in(self, part: slice) -> list[str]:
        return [kind for kind, profile in self.profiles.items() if profile[part].any()]

    def without(self, part: slice, unit: float) -> Term:
        """With these coefficients held at zero."""
        assert self.coef is not None
        kinds = self.kinds_in(part)
        coef, sizes = self.coef.copy(), dict.fromkeys(kinds, _ABSENT * unit**2)
        coef[:, part] = 0.0
        return replace(self, coef=coef, sizes=self.sizes | sizes, settled=self.settled.union(kinds))

    def expand(self, coef: Array, squared: bool = False) -> Array:
        """(outputs, coefficients) to (outputs, nodes)."""
        values = self.bases[-1].expand(coef.reshape(len(coef), *self.shape), squared)
        if self.is_pair:
            values = self.bases[0].expand(values.mT, squared).mT
        return values.reshape(len(coef), -1)

    def pull(self, values: Array, squared: bool = False) -> Array:
        """The transpose of `expand`."""
        if not self.is_pair:
            return self.bases[0].pull(values, squared)
        first, second = self.bases
        coef = second.pull(values.reshape(len(values), first.nodes, second.nodes), squared)
        return first.pull(coef.mT, squared).mT.reshape(len(values), -1)


class Terms:
    """All of a model's terms. θ has the intercept, and then each one's coefficients."""

    def __init__(self, terms: Sequence[Term], bases: Sequence[Basis]) -> None:
        self.terms, self.bases = list(terms), bases
        self.tables = Tables.of([term.axes for term in terms], [basis.nodes for basis in bases])
        ends = np.cumsum([1, *(math.prod(term.shape) for term in terms)]).tolist()
        self.spans, self.width = list(map(slice, ends, ends[1:], strict=False)), ends[-1]

    def expand(self, theta: Array) -> Array:
        parts = (
            term.expand(theta[:, span]) for term, span in zip(self.terms, self.spans, strict=True)
        )
        return np.hstack([theta[:, :1], *parts])

    def pull(self, values: Array, squared: bool = False) -> Array:
        pairs = zip(self.terms, self.tables.spans, strict=True)
        return np.hstack(
            [values[:, :1], *(term.pull(values[:, span], squared) for term, span in pairs)]
        )

    def places(self, column: int) -> list[Array]:
        """For each of a column's terms, (its nodes, the other column's): places among all nodes."""
        found = []
        for term, span in zip(self.terms, self.tables.spans, strict=True):
            if column in term.axes:
                places = np.arange(span.start, span.stop).reshape(term.bases[0].nodes, -1)
                found.append(places if term.axes[0] == column else places.T)
        return found

    def theta(self, intercept: Array) -> Array:
        """With the coefficients that the terms hold, or else zeros."""
        theta = np.zeros((len(intercept), self.width))
        theta[:, 0] = intercept
        for term, span in zip(self.terms, self.spans, strict=True):
            theta[:, span] = 0.0 if term.coef is None else term.coef
        return theta

    def dropped(self, unit: float) -> Array:
        """Which coefficients are held at zero. A descent leaves them only near it."""
        found = np.zeros(self.width, bool)
        for term, span in zip(self.terms, self.spans, strict=True):
            for kind in term.settled.intersection(term.profiles):
                if term.sizes[kind] < 2 * _ABSENT * unit**2:
                    found[span] |= term.profiles[kind] > 0
        return found

    def prior(self, unit: float) -> Variances:
        """`unit` is that of the linear predictor."""
        values, columns, numbers = [np.empty(0)], [np.empty(0, int)], []
        for term, span in zip(self.terms, self.spans, strict=True):
            typical = tuning.PAIR if term.is_pair else tuning.CURVE
            spread = tuning.PAIR_SPREAD if term.is_pair else tuning.CURVE_SPREAD
            for kind, profile in term.profiles.items():
                values.append(profile)
                columns.append(np.arange(span.start, span.stop))
                usual = typical[kind] * unit**2
                size = term.sizes.get(kind, usual)
                numbers.append(
                    (size, size, _SETTLED) if kind in term.settled else (size, usual, spread)
                )
        entries = np.concatenate(values), np.concatenate(columns), np.cumsum(list(map(len, values)))
        shapes = scipy.sparse.csr_array(entries, (len(numbers), self.width))
        return Variances(shapes, *np.reshape(numbers, (-1, 3)).T)

    def holding(self, theta: Array, prior: Variances) -> list[Term]:
        """The terms with these estimates in them, from which a fit with other terms can start."""
        sizes, terms = iter(prior.sizes.tolist()), []
        for term, span in zip(self.terms, self.spans, strict=True):
            own = {kind: next(sizes) for kind in term.profiles}
            terms.append(replace(term, sizes=own, coef=theta[:, span]))
        return terms
