"""The groups of a mixed model's rows, and how θ gives the covariance of their effects."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy.linalg import block_diag

from ogive.types import Array


@dataclass(frozen=True, eq=False)
class Grouping:
    """A grouping factor. Each of its groups has one effect for each of some columns of Z."""

    name: str
    codes: Array  # each row's group
    n_groups: int
    terms: tuple[str, ...]  # the names of its columns of Z
    values: Array  # (terms, rows): those columns, standardised
    to_raw: Array  # turns a group's effects on `values` into those on the columns as given
    is_free: Array  # (terms, terms): which entries of Λ are estimated

    @property
    def n_effects(self) -> int:
        return self.n_groups * len(self.terms)

    def has_groups_of(self, other: Grouping) -> bool:
        """Whether it divides the same rows in the same way, under any labels."""
        if (self.n_groups, len(self.codes)) != (other.n_groups, len(other.codes)):
            return False
        partner = np.empty(self.n_groups, np.intp)
        partner[self.codes] = other.codes
        return np.array_equal(partner[self.codes], other.codes)


class Structure:
    """Λ has a row and a column for each term of each grouping, and is block diagonal.

    Effects are listed by grouping, then by term, and then by group.
    """

    def __init__(self, groupings: Sequence[Grouping]) -> None:
        """The largest grouping comes first, since it is the one that is eliminated."""
        self.groupings = sorted(groupings, key=lambda own: -own.n_effects)
        self.free = np.nonzero(block_diag(*(own.is_free for own in self.groupings)))
        self.to_raw = block_diag(*(own.to_raw for own in self.groupings))
        self.n_terms = len(self.to_raw)
        self.n_groups = np.array([own.n_groups for own in self.groupings for _ in own.terms])
        self.starts = np.r_[0, np.cumsum(self.n_groups)]  # of each term's effects

    @cached_property
    def spans(self) -> list[slice]:
        """Each grouping's terms among them all."""
        ends = np.cumsum([0, *(len(own.terms) for own in self.groupings)]).tolist()
        return [slice(*pair) for pair in pairwise(ends)]

    @property
    def identity(self) -> Array:
        """The θ at which Λ = I."""
        return np.equal(*self.free).astype(float)

    def factor(self, theta: Array) -> Array:
        factor = np.zeros((self.n_terms, self.n_terms))
        factor[self.free] = theta
        return factor

    def raw_factor(self, theta: Array) -> Array:
        """Times its transpose, the covariance of the effects on the columns as they were given."""
        return self.to_raw @ self.factor(theta)

    def span_of(self, grouping: Grouping) -> slice:
        return self.spans[self.groupings.index(grouping)]

    def table(self, grouping: Grouping, effects: Array) -> Array:
        """(terms, groups): one grouping's part of the values for all the effects."""
        span = self.span_of(grouping)
        return effects[self.starts[span.start] : self.starts[span.stop]].reshape(
            -1, grouping.n_groups
        )

    def effect_index(self, codes: Sequence[Array]) -> Array:
        """(terms, rows): the effect that each term takes, given each grouping's codes."""
        pairs = zip(self.spans, codes, strict=True)
        return np.concatenate([self.starts[span, None] + own for span, own in pairs])
