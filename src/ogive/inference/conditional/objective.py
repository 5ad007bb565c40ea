"""The conditional likelihood, as a sum over panels of sets."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import scipy.sparse

from ogive.data.blocks.dense import DenseBlock
from ogive.data.sources.source import MemorySource
from ogive.data.threads import thread_map, total
from ogive.inference.conditional.chances import Chances, chances, sums
from ogive.inference.conditional.sets import Panel
from ogive.inference.nuisance.objective import Curvature, NuisanceObjective, Ranking
from ogive.kernels import formulas
from ogive.objective.objective import Point
from ogive.objective.passes import Evaluation
from ogive.types import Array

_THREADED_FROM = 200_000  # values: less work does not pay for waking a thread
_SAMPLE_SHARE, _SAMPLE_SETS = 12, 300  # one panel in so many, if that has such sets for each slope


@dataclass(frozen=True)
class ConditionalObjective(NuisanceObjective):
    """Its source is what `within_sets` gives."""

    panels: list[Panel] = field(kw_only=True)
    weight: Array | None = field(kw_only=True)  # of each set, by its code

    @cached_property
    def _columns(self) -> Array:
        block = self.source.example
        assert isinstance(block, DenseBlock)
        return np.ascontiguousarray(block.values.T)

    def _products(self, panel: Panel, vectors: Array) -> Array:
        """Of the design with rows like θ, each in the shape of the panel."""
        return panel.shaped(vectors[:, 1:] @ self._columns[:, panel.span])

    def _shifted(self, panel: Panel, z: Array) -> Array:
        assert isinstance(self.source, MemorySource)
        offset = self.source.batch.offset
        return z if offset is None else z + panel.of(offset[0])

    def _z(self, panel: Panel, theta: Array) -> Array:
        return self._shifted(panel, self._products(panel, theta)[0])

    def chances(self, panel: Panel, theta: Array) -> Chances:
        return chances(panel, self._z(panel, theta))

    def _weights(self, panel: Panel) -> Array | None:
        return None if self.weight is None else self.weight[panel.sets]

    def each[Result](self, function: Callable[[Panel], Result]) -> list[Result]:
        if self._columns.size < _THREADED_FROM:
            return list(map(function, self.panels))
        return thread_map(function, self.panels)

    def evaluate(self, theta: Array, step: Array | None = None, single: bool = False) -> Point:
        vectors = theta if step is None else np.concatenate([theta, step])

        def of_panel(panel: Panel) -> Evaluation:
            z, *change = self._products(panel, vectors)
            found = chances(panel, self._shifted(panel, z))
            losses, residuals = found.losses, found.residuals
            if (weight := self._weights(panel)) is not None:
                losses, residuals = losses * weight, residuals * weight
            slopes = self._columns[:, panel.span] @ panel.flat(residuals)
            gradient = np.concatenate([[0.0], slopes])[None]
            if not change:
                return Evaluation(float(losses.sum()), gradient, np.inf, np.inf)
            moves = formulas.logit_movement(found.log_odds, found.relative(change[0]))
            return Evaluation(float(losses.sum()), gradient, *(own.max() for own in moves))

        found = total(self.each(of_panel))
        value, gradient = self.scale * found.loss, self.scale * found.gradient
        return Point(theta, value, gradient, found.movement, found.largest_change)

    def curvature(self, theta: Array, basis: Array | None) -> Curvature:
        def of_panel(panel: Panel) -> Array:
            x = panel.of(self._columns) if basis is None else self._products(panel, basis.T)
            return self.chances(panel, theta).covariance(x, self._weights(panel))

        if self.source.width == 1:
            return Curvature(np.empty((0, 0)))
        return Curvature(self.scale * total(self.each(of_panel)))

    def scores(self, theta: Array) -> Array:
        """(sets, slopes): each set's weighted gradient, in the order of the panels."""

        def of_panel(panel: Panel) -> Array:
            found = sums(panel.of(self._columns), self.chances(panel, theta).residuals)
            return found.T if self.weight is None else (found * self._weights(panel)).T

        return np.concatenate(self.each(of_panel))

    def reach(self, theta: Array) -> float:
        return max(self.each(lambda panel: float(np.ptp(self._z(panel, theta), axis=0).max())))

    def ranking(self) -> Ranking:
        """Each set is a contest, which its chosen members win."""
        wins, loses = np.full((2, self._columns.shape[1]), -1)
        first = 0
        for panel in self.panels:
            contests, chosen = first + np.arange(len(panel.sets)), panel.before(panel.chosen)
            np.copyto(panel.of(wins), contests, where=chosen)
            np.copyto(panel.of(loses), contests, where=panel.before(panel.sizes) & ~chosen)
            first += len(contests)
        return Ranking(scipy.sparse.csr_array(self._columns.T), wins, loses)

    def sample(self) -> ConditionalObjective | None:
        some = self.panels[_SAMPLE_SHARE // 2 :: _SAMPLE_SHARE]
        chosen, whole = (sum(own.chosen.sum() for own in panels) for panels in (some, self.panels))
        if self.weight is not None or chosen < _SAMPLE_SETS * self.source.width:
            return None
        return replace(self, panels=some, scale=self.scale * whole / chosen)
