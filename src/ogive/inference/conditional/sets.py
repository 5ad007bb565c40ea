"""Arrange the rows by set, in panels of sets that are about as large as each other."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ogive.data.batch import Batch
from ogive.data.blocks.block import ranges
from ogive.data.blocks.dense import DenseBlock
from ogive.data.threads import thread_map
from ogive.types import Array

_GROWTH = 1.4  # from a panel's smallest set to its largest, to which the others are padded
_PANEL_VALUES = 200_000  # of the design, which the second-level cache nearly holds
_LEAST_PANEL = 2000  # rows, so that a wide panel repays its Hessian
_ROUNDING = 1e-14  # of a column's values: smaller differences within a set are not real


@dataclass(frozen=True, eq=False)
class Panel:
    """Values for its members have the shape (size, sets), with the longer side along memory.

    The likelihood is the same with cases and controls swapped and z negated. So a set's `chosen`
    members are whichever are fewer, and they come first. Padding repeats the first member.
    """

    sets: Array  # their codes
    rows: Array  # each member's place in the data
    sizes: Array
    chosen: Array  # how many
    signs: Array  # 1 where the chosen are the cases, and −1 where they are the controls
    start: int  # of its members, among those of all the panels

    @property
    def has_one_chosen(self) -> bool:
        return self.chosen[0] == 1

    def before(self, counts: Array) -> Array:
        """Flags for the first `counts` members of each set."""
        flags = np.empty_like(self.rows, bool)
        return np.less(np.arange(len(self.rows))[:, None], counts, out=flags)

    def of(self, values: Array) -> Array:
        """A view of this panel's part of the last axis, which has the members of all of them."""
        return self.shaped(values[..., self.span])

    @property
    def span(self) -> slice:
        return slice(self.start, self.start + self.rows.size)

    def shaped(self, values: Array) -> Array:
        """From a last axis that has this panel's members alone."""
        (size, sets), others = self.rows.shape, values.shape[:-1]
        if size <= sets:
            return values.reshape(*others, size, sets)
        return values.reshape(*others, sets, size).swapaxes(-1, -2)

    def flat(self, values: Array) -> Array:
        """The reverse of `shaped`."""
        return values.ravel("C" if len(values) <= values.shape[1] else "F")


def panels_of(sets: Array, is_case: Array, rows: Array, width: int) -> list[Panel]:
    """Each member has a set's code and a row. Sets with no case, or no control, are left out."""
    sizes, cases = np.bincount(sets), np.bincount(sets, is_case).astype(np.intp)
    swapped, chosen = 2 * cases > sizes, np.minimum(cases, sizes - cases)
    rows = rows.take(np.argsort(2 * sets + (is_case == swapped.take(sets)), kind="stable"))
    starts, used = np.cumsum(sizes) - sizes, np.flatnonzero(chosen)
    kinds = 2 * (np.log(sizes[used]) / np.log(_GROWTH)).astype(np.int16) + (chosen[used] > 1)
    order = np.argsort(kinds, kind="stable")
    edges = np.flatnonzero(np.diff(kinds[order], prepend=-1, append=-1))
    panels, start = [], 0
    for first, end in pairwise(edges):
        alike = used[order[first:end]]
        most = max(_PANEL_VALUES // width, _LEAST_PANEL) // int(sizes[alike].max())
        for own in (alike[part] for part in ranges(len(alike), most)):
            places = np.arange(sizes[own].max())[:, None]
            members = rows.take(starts[own] + np.where(places < sizes[own], places, 0))
            members = members if len(places) <= len(own) else np.asfortranarray(members)
            signs = 1.0 - 2.0 * swapped[own]
            panels.append(Panel(own, members, sizes[own], chosen[own], signs, start))
            start += members.size
    return panels


def within_sets(batch: Batch, panels: list[Panel]) -> Batch:
    """Each member's design and offset, less those of one of its set, times the set's sign.

    What is constant within sets is then exactly zero, and raw units cost no digits.
    """
    block, count = batch.block, panels[-1].start + panels[-1].rows.size
    values = np.empty((block.width - 1, count))
    offset = None if batch.offset is None else np.empty((1, count))

    def fill(panel: Panel) -> Array:
        local, tile = panel.of(values), batch.rows(panel.flat(panel.rows))
        pairs = [(x := panel.shaped(tile.block.dense().T[1:]), local)]
        base = None if panel.has_one_chosen else _central_members(x)
        if offset is not None and tile.offset is not None:
            pairs.append((panel.shaped(tile.offset), panel.of(offset)))
        for given, out in pairs:
            origin = given[:, :1] if base is None else np.take_along_axis(given, base, 1)
            np.subtract(given, origin, out=out)
            if panel.signs.min() < 0:
                np.multiply(out, panel.signs, out=out)
        return np.maximum(local.max(axis=(1, 2)), -local.min(axis=(1, 2)))

    largest = np.max(thread_map(fill, panels), axis=0)
    values[largest < _ROUNDING * np.abs(block.centre)] = 0.0  # such as x * (1 / x)
    within = DenseBlock(values.T, np.zeros(len(values)), 0.0)
    return Batch(within, np.zeros(count, np.uint8), None, offset)


def _central_members(x: Array) -> Array:
    """One of each set that is no outlier, which would cost the others their digits.

    A lone chosen member serves even if it is one, since its set is then saturated.
    """
    sizes = np.abs(x)
    units = 1 / sizes.mean(axis=(1, 2)).clip(np.finfo(float).tiny)
    return np.einsum("pjs,p->js", sizes, units).argmin(axis=0)[None, None]
