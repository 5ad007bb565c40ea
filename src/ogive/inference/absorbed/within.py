"""The columns within the groups: what is left of them once the effects are taken out."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np
import scipy.linalg

from ogive.data.blocks.dense import DenseBlock
from ogive.data.threads import thread_map, total
from ogive.inference.absorbed.elimination import FACTORED, Elimination
from ogive.inference.absorbed.graphs import count_components
from ogive.inference.absorbed.panel import Hessian, Panel
from ogive.inference.information import PLAIN
from ogive.objective.root import Triangle, triangle
from ogive.solvers.factorisation import require_finite
from ogive.types import Array

# Shares of a column's norm. With less than the first left, it is aliased. The second is the error
# allowed in taking out the effects, whose square reaches the covariance, and the third is the same
# where little may be left.
_ALIASED, _ROUGH, _FINE = 1e-8, 1e-8, 1e-11
_ROUNDING = 1e-7  # of a column's centre, which times `_ALIASED` is its values' own rounding
_DRAGGED = 10  # widths of a column's bulk: a mean further from it than this is an outlier's doing
_LEAST_PIVOT = 1e-9  # of a level's rows: with less, other levels determine it


class Within:
    """X̃ = X − D·Γ, where Γ is the weighted regression of the columns on the indicators D.

    `upper` has the Gram matrix of X̃. Its columns are as long as those of X̃, and may be aliased.
    """

    def __init__(self, panel: Panel, h: Array, hessian: Hessian | None = None) -> None:
        self.panel, self.h, self.hessian = panel, h, hessian or panel.hessian(h)
        self.effects, columns = Elimination(self.hessian), self.hessian.columns
        require_finite(columns)
        noise = _ROUNDING * np.sqrt(h.sum()) * np.abs(panel.batch.block.centre)
        self.size = np.maximum(np.sqrt(np.abs(columns.diagonal())) + noise, np.finfo(float).tiny)
        self.gamma = self.effects.solve(self.hessian.border, _ROUGH * self.size)
        self.gram = self._gram()
        self.is_plain = self.are_plain(np.arange(len(columns)))
        if self.is_plain:
            self.upper = np.linalg.cholesky(self.gram, upper=True)
            return
        if not self.effects.is_direct:
            self.gamma = self.effects.solve(self.hessian.border, _FINE * self.size)
        self.upper = total(thread_map(self._triangle, panel.tiles())).r

    def _gram(self) -> Array:
        """XᵀWX − Bᵀ·Γ, less Γᵀ·(B − A·Γ) so that an error in Γ counts only by its square."""
        effects, border = self.effects, self.hessian.border
        gram = self.hessian.columns - border.T @ self.gamma
        if not effects.is_direct and gram.size:
            others = self.gamma[: effects.n_others]
            products = np.column_stack(list(map(effects.product, others.T)))
            gram -= others.T @ (effects.reduce(border) - products)
        return (gram + gram.T) / 2

    def are_plain(self, columns: Array) -> bool:
        """Whether so much is left of them that the subtraction in `gram` loses few digits."""
        size = self.size[columns]
        scaled = self.gram[np.ix_(columns, columns)] / size / size[:, None]
        return bool(np.linalg.eigvalsh(scaled).min(initial=1) > PLAIN)

    def directions(self, coef: Array) -> Array:
        """A θ for each column of `coef`, whose linear predictor is X̃ times that column."""
        return np.hstack([np.zeros((coef.shape[1], 1)), coef.T, -coef.T @ self.gamma.T])

    def left_of(self, values: Array) -> float:
        """The share of their norm that is left once the columns and effects are taken out."""
        design, size = self.panel.design, np.sqrt(self.h @ np.square(values))
        sums, q = design.transposed_product((self.h * values)[None])[0], self.panel.first_level
        directions = self.directions(self.root)
        theta = (directions @ sums) @ directions
        theta[q:] += self.effects.solve(sums[q:, None], np.array([_FINE * size]))[:, 0]
        left = values - design.product(theta[None])[0]
        return float(np.sqrt(self.h @ np.square(left)) / max(size, np.finfo(float).tiny))

    @cached_property
    def _each_column(self) -> Array:
        return self.directions(np.eye(len(self.size)))

    def _triangle(self, rows: slice) -> Triangle:
        within = self.panel.design.rows(rows).product(self._each_column)
        return Triangle(triangle((within * np.sqrt(self.h[rows])).T))

    @cached_property
    def root(self) -> Array:
        """T for which T·Tᵀ is the inverse of X̃ᵀWX̃, if no column is aliased."""
        return _inverse(self.upper)

    @property
    def is_absorbed(self) -> Array:
        """Flags for the columns that the effects determine by themselves."""
        return np.linalg.norm(self.upper, axis=0) <= _ALIASED * self.size

    def independent(self, order: Array) -> Array:
        """Flags for the columns that neither the effects nor the earlier in `order` determine."""
        is_kept = np.full(len(order), self.is_plain)
        basis = np.empty((0, len(self.upper)))
        for j in () if self.is_plain else order:
            rest = self.upper[:, j]
            for _ in range(2):  # twice makes Gram–Schmidt exact
                rest = rest - (basis @ rest) @ basis
            if (length := np.linalg.norm(rest)) > _ALIASED * self.size[j]:
                basis, is_kept[j] = np.vstack([basis, rest / length]), True
        return is_kept

    def null_space(self, is_kept: Array) -> Array:
        """For each aliased column, coefficients that only the effects can tell from zero."""
        null = np.eye(len(is_kept))[:, ~is_kept]
        if null.size:
            q, upper = np.linalg.qr(self.upper[:, is_kept])
            null[is_kept] = -_inverse(upper) @ (q.T @ self.upper[:, ~is_kept])
        return null / self.size[~is_kept]


def _inverse(upper: Array) -> Array:
    return scipy.linalg.solve_triangular(upper, np.eye(len(upper)), check_finite=False)


@dataclass(frozen=True, eq=False)
class Basis:
    """The columns that are fitted: X·coef − D·shift, for the model's own columns X."""

    panel: Panel  # which has them
    coef: Array
    shift: Array | None = None

    @classmethod
    def of(cls, within: Within, is_kept: Array) -> Basis:
        """The kept columns themselves, unless they are nearly collinear within the groups."""
        panel, kept = within.panel, np.flatnonzero(is_kept)
        coef = np.eye(len(is_kept))[:, kept]
        if within.is_plain:
            return cls._recentred(panel, coef)
        if within.are_plain(kept):
            return cls._recentred(panel.with_batch(panel.batch.columns(kept)), coef)
        coef = coef @ _inverse(triangle(within.upper[:, kept])) * np.sqrt(within.h.sum())
        directions = within.directions(coef)
        values = panel.by_row(lambda tile: tile.block.product(directions).T)
        batch = replace(panel.batch, block=DenseBlock(values, np.zeros(len(kept)), 1.0))
        return cls(panel.with_batch(batch), coef, within.gamma @ coef)

    @classmethod
    def _recentred(cls, panel: Panel, coef: Array) -> Basis:
        """On the medians, if an outlier has dragged a mean away from the other rows.

        Once that row is saturated, its column would be all but constant, and so collinear.
        """
        median, width = panel.bulk
        if (np.abs(median) <= _DRAGGED * width).all():
            return cls(panel, coef)
        block = DenseBlock(panel.batch.block.dense()[:, 1:] - median, np.zeros(len(median)), 1.0)
        is_largest = np.arange(panel.crossing.n_levels) >= panel.crossing.n_others
        moved = panel.with_batch(replace(panel.batch, block=block))
        return cls(moved, coef, np.outer(is_largest, median))

    def restored(self, theta: Array) -> Array:
        """Each row of θ, for the model's own columns."""
        own, effects = theta[:, 1 : self.panel.first_level], theta[:, self.panel.first_level :]
        effects = effects if self.shift is None else effects - own @ self.shift.T
        return np.hstack([theta[:, :1], own @ self.coef.T, effects])

    def gradient(self, by_restored: Array) -> Array:
        """By θ, from one by the model's own columns."""
        by_coef, by_effects = np.split(by_restored[1:], [len(self.coef)])
        shifted = 0.0 if self.shift is None else by_effects @ self.shift
        return np.r_[0.0, by_coef @ self.coef - shifted, by_effects]


def effects_rank(panel: Panel) -> int:
    """How many of the effects are free. It may be too high for three large factors or more.

    Two factors share a constant in each component of their graph. A further factor loses at least
    as many levels as it has components with any one that came before it.
    """
    crossing = panel.crossing
    if len(crossing.sizes) > 2 and crossing.n_others <= FACTORED:
        effects = Elimination(panel.hessian(np.ones(panel.design.n_rows)))
        scale = 1 / np.sqrt(effects.own)
        rank = scipy.linalg.lapack.dpstrf(effects.reduced * scale * scale[:, None], _LEAST_PIVOT)[2]
        return crossing.sizes[-1] + rank
    lost = np.zeros(len(crossing.sizes), int)
    for i, j in combinations(range(len(lost)), 2):
        lost[i] = max(lost[i], count_components(crossing.codes[i], crossing.codes[j]))
    return crossing.n_levels - int(lost.sum())
