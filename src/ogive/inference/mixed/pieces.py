"""Cut the rows into pieces that share no group, so that the likelihood is a sum over them.

With one grouping factor, or nested ones, the pieces fit the cache and threads take them in turn.
Crossed factors join all the rows into one piece.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ogive.data.threads import thread_map
from ogive.errors import InputError
from ogive.fitting.room import require_values
from ogive.inference.mixed.pattern import Pattern
from ogive.inference.mixed.structure import Structure
from ogive.types import Array

_ROWS = 1 << 16  # in a piece: more leave the cache, and fewer keep threads waiting for the GIL
_STACKED = 64  # a wider block of the tail has a piece to itself, and LAPACK inverts it
# Each of about 30 evaluations inverts the tail in width³ operations: minutes, at this width.
MAX_CROSSED = 10_000
_TAIL_COPIES = 5


@dataclass(frozen=True, eq=False)
class Piece:
    """Its rows are sorted by their group in the largest grouping."""

    pattern: Pattern
    effects: Array  # the places of its effects among all of the model's
    x: Array  # (rows, coefficients)
    z: Array  # (terms, rows)
    y: Array
    weight: Array | None
    offset: Array | None

    def weighted(self, values: Array) -> Array:
        return values if self.weight is None else values * self.weight

    def fixed_part(self, beta: Array) -> Array:
        return self.x @ beta if self.offset is None else self.x @ beta + self.offset

    def loadings(self, factor: Array) -> Array:
        """(terms, rows): each row's entries in A = ZΛ."""
        return factor * self.z if len(factor) == 1 else factor.T @ self.z


# Gives x, y, the weights and the offsets of some rows.
type RowReader = Callable[[Array], tuple[Array, Array, Array | None, Array | None]]


class Partition:
    """Which piece each row and each effect belongs to. It refuses a model that is too large."""

    def __init__(self, structure: Structure) -> None:
        self.structure, head = structure, structure.groupings[0]
        self.n_head = head.n_effects
        of_group, of_tail = _components(structure)
        widths = np.bincount(of_tail, minlength=of_group.max() + 1)
        _require_room(structure, widths)
        # Components of equal width are neighbours, so that their blocks can be stacked.
        ranked = np.argsort(widths, kind="stable")
        rank = _inverse(ranked)
        of_group, of_tail, self.widths = rank[of_group], rank[of_tail], widths[ranked]
        self.groups, self.tail = _order(of_group), _order(of_tail)
        self.group_places, self.tail_places = _inverse(self.groups), _inverse(self.tail)
        self.rows = _order(self.group_places[head.codes])
        sizes = np.bincount(of_group[head.codes])
        self.row_ends = np.r_[0, np.cumsum(sizes)]
        self.group_ends = np.r_[0, np.cumsum(np.bincount(of_group))]
        self.tail_ends = np.r_[0, np.cumsum(self.widths)]

    def pieces(self, read: RowReader) -> list[Piece]:
        n, widths = len(self.rows), self.widths
        share = self.row_ends[:-1] * -(-n // _ROWS) // n
        is_first = (np.diff(share) > 0) | (np.diff(widths) > 0) | (widths[1:] > _STACKED)
        cuts = [0, *(1 + np.flatnonzero(is_first)).tolist(), len(widths)]
        return thread_map(lambda ends: self._piece(*ends, read), list(pairwise(cuts)))

    def _piece(self, first: int, last: int, read: RowReader) -> Piece:
        """Of the components from `first` up to `last`."""
        structure, head = self.structure, self.structure.groupings[0]
        rows = self.rows[self.row_ends[first] : self.row_ends[last]]
        groups = self.groups[self.group_ends[first] : self.group_ends[last]]
        tail = self.tail[self.tail_ends[first] : self.tail_ends[last]]
        q, terms = len(head.terms), np.arange(len(head.terms))[:, None]
        index = structure.effect_index([own.codes[rows] for own in structure.groupings])
        index[:q] = self.group_places[index[0]] - self.group_ends[first] + terms * len(groups)
        index[q:] = self.tail_places[index[q:] - self.n_head]
        index[q:] += q * len(groups) - self.tail_ends[first]
        pattern = Pattern(index, q, len(tail), int(self.widths[first]))
        effects = np.r_[(terms * head.n_groups + groups).ravel(), self.n_head + tail]
        z = np.concatenate([own.values[:, rows] for own in structure.groupings])
        x, y, weight, offset = read(rows)
        return Piece(pattern, effects, x, z, y, weight, offset)


def _components(structure: Structure) -> tuple[Array, Array]:
    """The connected component of each head group, and of each effect in the tail."""
    head, *others = structure.groupings
    if not others:
        return np.arange(head.n_groups), np.empty(0, np.intp)
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    ends = np.cumsum([own.n_groups for own in structure.groupings])
    targets = np.concatenate([own.codes + end for own, end in zip(others, ends, strict=False)])
    edges = np.ones(len(targets), bool), (np.tile(head.codes, len(others)), targets)
    labels = connected_components(coo_array(edges, (ends[-1], ends[-1])), directed=False)[1]
    of_head, *rest = np.split(labels.astype(np.intp), ends[:-1])
    by_effect = (np.tile(part, len(own.terms)) for own, part in zip(others, rest, strict=True))
    return of_head, np.concatenate(list(by_effect))


def _require_room(structure: Structure, widths: Array) -> None:
    sizes = " and ".join(f"{own.n_groups:,} groups of {own.name}" for own in structure.groupings)
    widest = int(widths.max())
    cause = (
        f"This model has {sizes}. Apart from the largest factor's, {widest:,} of their effects are "
        f"linked in one dense matrix of {8 * widest**2 / 1e9:,.1f} GB"
    )
    mend = "Merge rare groups, drop a term, or absorb the factors as in 'y ~ x | a + b'."
    if widest > MAX_CROSSED:
        raise InputError(f"{cause}, and the limit is {MAX_CROSSED:,} effects. {mend}")
    require_values(_TAIL_COPIES * float(widths @ widths), f"{cause}, so the fit", mend)


def _order(keys: Array) -> Array:
    """A stable argsort. Sorting keys that carry their own places is several times quicker."""
    bits = len(keys).bit_length()
    return np.sort((keys.astype(np.int64) << bits) | np.arange(len(keys))) & ((1 << bits) - 1)


def _inverse(order: Array) -> Array:
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return places
