"""The terms of an additive model, and the map from their coefficients θ to values at the nodes."""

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

_UNUSED = 1e-6  # the variance of a function that no kind of effect has, since 0 would set it free


@dataclass(frozen=True, eq=False)
class Term:
    """A column's curve, or a pair's table, whose functions are products of its two columns'."""

    axes: tuple[int, ...]  # places among the columns
    bases: tuple[Basis, ...]
    # The size of each kind of effect, and the coefficients, once they have been estimated.
    sizes: dict[str, float] = field(default_factory=dict)
    coef: Array | None = None
    is_settled: bool = False  # whether its sizes are to stay as they are

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(basis.size for basis in self.bases)

    @property
    def is_pair(self) -> bool:
        return len(self.axes) == 2

    @cached_property
    def profiles(self) -> dict[str, Array]:
        """A pair has the kinds of effect that its numbers have. Special values share in each."""
        if not self.is_pair:
            return self.bases[0].profiles
        kinds = [kind for kind in tuning.PAIR if any(kind in own.profiles for own in self.bases)]
        kinds = [kind for kind in kinds if kind != "levels"] or ["levels"]
        found = {
            kind: np.outer(*(_side(own, kind) for own in self.bases)).ravel() for kind in kinds
        }
        found[kinds[-1]][sum(found.values()) == 0] = _UNUSED
        return found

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


def _side(basis: Basis, kind: str) -> Array:
    profiles = basis.profiles
    own = next((profiles[k] for k in (kind, "levels", "line") if k in profiles), 0.0)
    return own + profiles.get("special", np.zeros(basis.size))


class Terms:
    """All of a model's terms. θ has the intercept, and then each one's coefficients."""

    def __init__(self, terms: Sequence[Term], bases: Sequence[Basis]) -> None:
        self.terms, self.bases = list(terms), bases
        self.tables = Tables.of([term.axes for term in terms], [basis.nodes for basis in bases])
        ends = np.cumsum([1, *(np.prod(term.shape) for term in terms)]).tolist()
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

    def theta(self, intercept: Array) -> Array:
        """With the coefficients that the terms hold, or else zeros."""
        theta = np.zeros((len(intercept), self.width))
        theta[:, 0] = intercept
        for term, span in zip(self.terms, self.spans, strict=True):
            theta[:, span] = 0.0 if term.coef is None else term.coef
        return theta

    def prior(self, unit: float) -> Variances:
        """`unit` is that of the linear predictor."""
        values, columns, sizes, typical, spread = [], [], [], [], []
        for term, span in zip(self.terms, self.spans, strict=True):
            for kind, profile in term.profiles.items():
                values.append(profile)
                columns.append(np.arange(span.start, span.stop))
                usual = unit**2 * (tuning.PAIR if term.is_pair else tuning.CURVE)[kind]
                sizes.append(term.sizes.get(kind, usual))
                typical.append(sizes[-1] if term.is_settled else usual)
                spread.append(
                    1e-6
                    if term.is_settled
                    else tuning.PAIR_SPREAD
                    if term.is_pair
                    else tuning.CURVE_SPREAD
                )
        starts = np.cumsum([0, *map(len, values)])
        entries = (
            np.concatenate([[], *values]),
            np.concatenate([np.empty(0, int), *columns]),
            starts,
        )
        shapes = scipy.sparse.csr_array(entries, (len(values), self.width))
        return Variances(shapes, np.array(sizes), np.array(typical), np.array(spread))

    def holding(self, theta: Array, prior: Variances) -> list[Term]:
        """The terms with these estimates in them, from which a fit with other terms can start."""
        sizes, terms = iter(prior.sizes.tolist()), []
        for term, span in zip(self.terms, self.spans, strict=True):
            own = {kind: next(sizes) for kind in term.profiles}
            terms.append(replace(term, sizes=own, coef=theta[:, span]))
        return terms
