"""Group effects, random or absorbed: numbers for each group that are not among the coefficients."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ogive.expressions import Expression
from ogive.features.inputs import Factor
from ogive.types import Array


@dataclass(frozen=True, eq=False)
class Grouping:
    """Adds Σⱼ effects[group, j] × slopes[j] to the linear predictor, and 0 for an unseen group."""

    name: str
    factors: tuple[Factor, ...]
    cells: (
        Array | None
    )  # (groups, factors): each group's levels. None for each level of one factor.
    names: tuple[str, ...]  # of the slopes
    slopes: tuple[Expression, ...]  # an intercept is the constant 1
    effects: Array  # (groups, slopes)
    absorbed: bool = False  # whether they are fixed effects, and not drawn from a distribution

    @property
    def radices(self) -> list[int]:
        """A combination of levels is one key, with a digit for each factor's code."""
        sizes = [len(factor.levels) + 1 for factor in self.factors]
        return [math.prod(sizes[j + 1 :]) for j in range(len(sizes))]

    @property
    def keys(self) -> Array:
        """Each group's key."""
        return np.arange(len(self.effects)) if self.cells is None else self.cells @ self.radices

    @cached_property
    def _sorted(self) -> tuple[Array, Array]:
        order = np.argsort(keys := self.keys)
        return np.r_[keys[order], -1], np.r_[order, len(order)]

    @cached_property
    def table(self) -> Array:
        """(slopes, groups + 1). The last column is for unseen groups."""
        return np.column_stack([self.effects.T, np.zeros(len(self.slopes))])

    def locate(self, codes: Mapping[str, Array]) -> Array:
        """Each row's group, or the number of groups if it is unseen."""
        if self.cells is None:
            return codes[self.factors[0].name]
        digits = zip(self.factors, self.radices, strict=True)
        key = sum(codes[factor.name].astype(np.int64) * radix for factor, radix in digits)
        keys, groups = self._sorted
        place = keys[:-1].searchsorted(key)
        return np.where(keys[place] == key, groups[place], groups[-1])

    def new_cells(self, codes: Mapping[str, Array], rows: Array) -> dict[str | None, int]:
        """Counts of these rows' combinations, other than those with a level that is itself new."""
        cells = np.column_stack([codes[factor.name][rows] for factor in self.factors])
        known = (cells < [len(factor.levels) for factor in self.factors]).all(axis=1)
        cells, counts = np.unique(cells[known], axis=0, return_counts=True)
        labels = [factor.labels for factor in self.factors] if len(cells) else []
        names = (
            ":".join(map(list.__getitem__, labels, cell, strict=True)) for cell in cells.tolist()
        )
        return dict(zip(names, counts.tolist(), strict=True))
