"""The axes of a shape function: where on a row of nodes each value of a column falls.

A value falls on a node, or a fraction of the way from one to the next. The node `size`, which is
one past the last, is for what training never saw: a new level, or a gap in a column that had none.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ogive.features.inputs import MISSING, Factor
from ogive.types import Array

_LEVELS_IN_A_LABEL = 8
_SINGLES_ARE_WHOLE = 2.0**23  # from this size on


class Pieces(NamedTuple):
    """The number line, cut at `edges`. Piece j is edges[j − 1] ≤ x < edges[j], and the last is NaN.

    In it, x is the fraction (x − origin[j]) / width[j] of the way from node[j] to the next node.
    """

    edges: Array
    node: Array
    origin: Array
    width: Array  # infinite where the piece is flat


@dataclass(frozen=True)
class NumberAxis:
    """Its nodes are the knots or the bins, then the spikes, and then the missing value."""

    name: str  # of the column
    knots: tuple[float, ...]  # rising. Between them a shape is linear, and beyond them flat.
    steps: bool = False  # whether the knots are cuts between bins, each closed on the left
    spikes: tuple[float, ...] = ()  # values with a node of their own, such as −1 for "never"
    missing: bool = False  # whether a missing value has a node

    @property
    def ordinary(self) -> int:
        """How many nodes are knots or bins."""
        return len(self.knots) + self.steps

    @property
    def size(self) -> int:
        return self.ordinary + len(self.spikes) + self.missing

    @property
    def labels(self) -> list[str]:
        return self.labelled(_spelled([*self.knots, *self.spikes]))

    def labelled(self, spelled: list[str]) -> list[str]:
        """A label for each node, from a spelling of each knot and then of each spike."""
        knots, spikes = spelled[: len(self.knots)], spelled[len(self.knots) :]
        if self.steps and knots:
            inner = (f"{low} to < {high}" for low, high in pairwise(knots))
            knots = [f"< {knots[0]}", *inner, f"≥ {knots[-1]}"]
        elif self.steps:
            knots = ["any other" if spikes else "any"]
        return [*knots, *(f"exactly {spike}" for spike in spikes), *[MISSING] * self.missing]

    @cached_property
    def spike_nodes(self) -> dict[float, int]:
        """By value. A fraction such as 0.1 is its spike whether or not it has been a float32."""
        nodes = {spike: node for node, spike in enumerate(self.spikes, self.ordinary)}
        for spike, node in list(nodes.items()):
            if spike % 1 and abs(spike) < _SINGLES_ARE_WHOLE and (single := np.float32(spike)) % 1:
                nodes.setdefault(float(str(single) if float(single) == spike else single), node)
        return nodes

    @cached_property
    def pieces(self) -> Pieces:
        knots, spikes = np.array(self.knots, float), np.array([*self.spike_nodes], float)
        edges = np.unique(np.r_[knots, spikes, np.nextafter(spikes, np.inf)])
        starts = np.concatenate([[-np.inf], edges])
        below: Array = knots.searchsorted(starts, "right")
        node: Array = below if self.steps else np.maximum(below - 1, 0)
        origin, width = np.zeros(len(starts)), np.full(len(starts), np.inf)
        if not self.steps:
            sloped = (below > 0) & (below < len(knots)) & ~np.isin(starts, spikes)
            origin[sloped], width[sloped] = knots[node[sloped]], np.diff(knots)[node[sloped]]
        node[starts.searchsorted(spikes)] = [*self.spike_nodes.values()]
        gap = self.size - self.missing
        return Pieces(
            np.r_[edges, np.nan], np.r_[node, gap], np.r_[origin, 0.0], np.r_[width, np.inf]
        )

    def locate(self, values: Array) -> tuple[Array, Array]:
        """Each value's node, and the fraction of the way from there to the next."""
        edges, node, origin, width = self.pieces
        piece = edges.searchsorted(values, "right")
        return node[piece], fractions(values, origin[piece], width[piece])


def fractions(values: Array, origin: Array, width: Array) -> Array:
    with np.errstate(invalid="ignore"):
        return np.fmax((values - origin) / width, 0.0)  # which is 0 for NaN, as from ∞ / ∞


@dataclass(frozen=True)
class FactorAxis:
    """Its nodes are the factor's levels, or groups of them."""

    factor: Factor
    groups: tuple[int, ...] | None = None  # each level's node, from 0 and with none left out

    @property
    def name(self) -> str:
        return self.factor.name

    @cached_property
    def size(self) -> int:
        return len(self.factor.levels) if self.groups is None else max(self.groups) + 1

    @cached_property
    def nodes(self) -> Array:
        """The node of each level, and then of an unseen one."""
        own = range(self.size) if self.groups is None else self.groups
        return np.array([*own, self.size], np.intp)

    @property
    def members(self) -> list[list[str]]:
        """The levels at each node."""
        members: list[list[str]] = [[] for _ in range(self.size)]
        for label, node in zip(self.factor.labels, self.nodes.tolist(), strict=False):
            members[node].append(label)
        return members

    @property
    def labels(self) -> list[str]:
        most = _LEVELS_IN_A_LABEL
        return [
            ", ".join(own[:most]) + f" and {len(own) - most:,} more" * (len(own) > most)
            for own in self.members
        ]

    def locate(self, codes: Array) -> tuple[Array, Array]:
        """As for a number, from the codes that `Factor.read` gives."""
        return self.nodes[codes], np.zeros(len(codes))


Axis = NumberAxis | FactorAxis


def _spelled(values: list[float]) -> list[str]:
    """In six digits, or in as many more as tell the values apart."""
    for digits in range(6, 17):
        spelled = [f"{float(f'{value:.{digits}g}'):.16g}" for value in values]
        if len(set(spelled)) == len(set(values)):
            return spelled
    return list(map(repr, values))
