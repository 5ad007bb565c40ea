"""Robust, clustered and design-based covariance, for any model that has a score for each row.

The conventions are those of R's sandwich, unless a `Sandwich` says otherwise.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Protocol

import numpy as np
from scipy import special
from scipy.sparse import csc_array

from ogive.data.batch import Batch
from ogive.data.blocks.block import ranges
from ogive.data.distinct import distinct
from ogive.data.sources.source import Batches
from ogive.data.threads import total
from ogive.errors import InputError, Message
from ogive.families.loss import ModelLoss
from ogive.objective.objective import Objective
from ogive.types import Array

type ByRow = Callable[[Batch], Array]  # of a tile of rows

COVARIANCES = ("classical", "HC0", "HC1", "HC2", "HC3", "cluster", "survey")
VOID = 1e-5  # a robust error this much smaller than the classical one is zero but for rounding
_USE_HC1 = Message("Use `cov='HC1'`.")
_WORST_SIZE = 0.25  # the most often that a joint test at 5% may reject a true hypothesis
_EXACT_FIT = 1e-10  # a leverage this near to 1 is 1
_NEGATIVE = 1e-8  # of the largest eigenvalue: one further below zero is not rounding error
_MIXER = np.int64(0x2545F4914F6CDD1D)  # odd, so that two keys make one without losing either
_CLIPPED = (
    "The two-way covariance had a negative variance in some direction, which was raised to zero. "
    "That happens where one way has few clusters, or terms are constant within its clusters."
)


def supports_joint_test(clusters: float, q: int, df_residual: float) -> bool:
    """Whether a Wald test of q coefficients is anywhere near its stated level.

    With G like clusters the statistic is Hotelling's T²: q(G − 1)/(G − q) times F(q, G − q).
    """
    if q == 1 or q >= clusters:
        return q == 1
    chi_squared = np.isinf(df_residual)
    critical = special.chdtri(q, 0.05) / q if chi_squared else special.fdtri(q, df_residual, 0.95)
    size = special.fdtrc(q, clusters - q, critical * (clusters - q) / (clusters - 1))
    return bool(size <= _WORST_SIZE)


def leverage(loss: ModelLoss, z: Array, whitened: Array, tile: Batch) -> Array:
    """Of one observation in each row, for a model with one output. `whitened` is X·T."""
    information = tile.weighted(loss.expected().curvature(z, tile.y))[0]
    return information * np.vecdot(whitened, whitened) / counts(tile)


def counts(batch: Batch) -> Array | float:
    return 1.0 if batch.count is None else np.where(batch.count > 0, batch.count, 1.0)


def distinct_cells(keys: Array) -> tuple[Array, Array]:
    """The distinct columns of keys, which has a row for each grouping, and each one's index."""
    joint = keys[0] if len(keys) == 1 else keys[0] * _MIXER + keys[1]
    values, index = distinct(joint)
    if len(keys) == 1:
        return values[None], index
    cells = np.empty((2, len(values)), keys.dtype)
    cells[:, index] = keys
    return cells, index


def sum_by_index(index: Array, size: int, values: Array) -> Array:
    """Add up the rows of `values` that have the same index."""
    n = len(index)
    return csc_array((np.ones(n), index, np.arange(n + 1)), (size, n)) @ values


@dataclass
class CellSums:
    """The sum of the scores in each cluster, or in each cell of two groupings."""

    keys: Array  # (groupings, cells)
    sums: Array  # (cells, coefficients)

    @classmethod
    def of(cls, keys: Array, values: Array) -> CellSums:
        cells, index = distinct_cells(keys)
        return cls(cells, sum_by_index(index, cells.shape[1], values))

    def __add__(self, other: CellSums) -> CellSums:
        return self.of(np.hstack([self.keys, other.keys]), np.vstack([self.sums, other.sums]))

    def by(self, grouping: int) -> CellSums:
        return self.of(self.keys[grouping, None], self.sums)


@dataclass(frozen=True)
class Scores:
    """Each row's weighted gradient, in the coordinates where the information is the identity.

    `of_tile` gives (rows, coefficients), and `leverages` is needed only by HC2 and HC3. Both must
    pickle, since the rows may be on a cluster.
    """

    source: Batches
    of_tile: ByRow
    leverages: ByRow | None = None

    @classmethod
    def of_glm(cls, objective: Objective, theta: Array, root: Array) -> Scores:
        leverages = None if len(theta) > 1 else partial(_glm_leverages, objective.loss, theta, root)
        return cls(objective.source, partial(_glm_scores, objective.loss, theta, root), leverages)

    def products(self, factors: ByRow) -> Array:
        """Σ f·u·uᵀ over the scores u, where `factors` gives each row's f."""
        return self.source.sum(partial(_products, self.of_tile, factors))

    def by_cell(self) -> CellSums:
        return self.source.sum(partial(_cell_sums, self.of_tile))


def _glm_scores(loss: ModelLoss, theta: Array, root: Array, tile: Batch) -> Array:
    x = tile.block.dense()
    gradient = tile.weighted(loss.evaluate(tile.shifted(theta @ x.T), tile.y)[1])
    return np.einsum("kn,knp->np", gradient, x @ root.reshape(*theta.shape, -1))


def _glm_leverages(loss: ModelLoss, theta: Array, root: Array, tile: Batch) -> Array:
    x = tile.block.dense()
    return leverage(loss, tile.shifted(theta @ x.T), x @ root, tile)


def _tiles(batch: Batch, least: int = 0) -> Iterator[slice]:
    """Each tile's sums have a value for every cell or level, so it has at least as many rows."""
    usual = batch.block.dense_tiles()[0].stop
    return iter(ranges(batch.block.n_rows, max(usual, batch.block.width, least)))


def _products(scores: ByRow, factors: ByRow, batch: Batch) -> Array:
    def of_tile(tile: Batch) -> Array:
        own = scores(tile)
        return (own.T * factors(tile)) @ own

    batch = batch.counted()
    return total(of_tile(batch.rows(rows)) for rows in _tiles(batch))


def _cell_sums(scores: ByRow, batch: Batch) -> CellSums:
    batch = batch.counted()
    assert batch.group is not None
    cells, index = distinct_cells(np.atleast_2d(batch.group))
    size = cells.shape[1]
    parts = (sum_by_index(index[r], size, scores(batch.rows(r))) for r in _tiles(batch, size))
    return CellSums(cells, total(parts, in_place=True))


def _row_factors(cov: str, leverages: ByRow | None, tile: Batch) -> Array:
    """A row that stands for c observations has c scores, each of 1/c of its own."""
    factors = 1 / counts(tile) + np.zeros(tile.block.n_rows)
    if leverages is None:
        return factors
    if (rest := 1 - leverages(tile)).min(initial=1) < _EXACT_FIT:
        cause = f"{cov} is undefined, since a row alone decides its own fit (leverage 1). "
        raise InputError(cause + _USE_HC1)
    return factors / (rest if cov == "HC2" else rest**2)


@dataclass
class Meat:
    """The covariance of the sum of the scores, and what a summary says of it."""

    matrix: Array
    df: float | None = None  # for tests, or None to keep the classical ones
    statistics: dict[str, float] = field(default_factory=dict)
    facts: list[tuple[str, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def around(self, root: Array) -> Array:
        """The robust covariance's root, from that of the inverse of the information."""
        if not np.isfinite(self.matrix).all():
            return root * np.nan
        values, vectors = np.linalg.eigh(self.matrix)
        return root @ (vectors * np.sqrt(np.maximum(values, 0)))


class SamplingDesign(Protocol):
    """How the rows were drawn, as `survey.SurveyDesign` describes it."""

    def meat(self, scores: Scores, k: int) -> Meat: ...


@dataclass(frozen=True)
class Sandwich:
    """A kind of robust covariance, with its corrections for a small sample."""

    cov: str
    n: float
    k: int  # the parameters that HC1 allows for, and that a design's degrees of freedom lose
    design: SamplingDesign | None = None
    has_t_tests: bool = False  # then G clusters leave G − 1 degrees of freedom
    adjusts_clusters: bool = False  # by (n − 1)/(n − k) too
    by_fewest: bool = False  # whether two ways share the G/(G − 1) of the one with fewer clusters

    def meat(self, scores: Scores) -> Meat:
        if self.design is not None:
            return self.design.meat(scores, self.k)
        if self.cov == "cluster":
            return self._of_clusters(scores.by_cell())
        uses_leverage = self.cov in ("HC2", "HC3")
        if uses_leverage and scores.leverages is None:
            cause = f"{self.cov} is not defined for a model of three classes or more. "
            raise InputError(cause + _USE_HC1)
        factors = partial(_row_factors, self.cov, scores.leverages if uses_leverage else None)
        correction = self.n / np.float64(self.n - self.k) if self.cov == "HC1" else 1.0
        return Meat(scores.products(factors) * correction)

    def _of_clusters(self, cells: CellSums) -> Meat:
        """For two ways, the sum of each one's less that of their cells (Cameron et al., 2011)."""
        is_two_way = len(cells.keys) == 2
        terms = [cells.by(0), cells.by(1), cells] if is_two_way else [cells]
        sizes = [len(own.sums) for own in terms]
        if (fewest := min(sizes)) < 2:
            raise InputError("All the rows are in one cluster. Give two or more, or leave it out.")
        matrix = 0.0
        for own, size, sign in zip(terms, sizes, (1, 1, -1), strict=False):
            clusters = fewest if self.by_fewest else size
            matrix += sign * clusters / (clusters - 1) * (own.sums.T @ own.sums)
        correction = (self.n - 1) / np.float64(self.n - self.k) if self.adjusts_clusters else 1.0
        df = fewest - 1 if self.has_t_tests else None
        found = Meat(np.asarray(matrix * correction), df, {"clusters": fewest})
        if is_two_way:
            found.facts.append(("Two-way clusters", f"{sizes[0]:,} and {sizes[1]:,}"))
            if np.isfinite(found.matrix).all() and len(values := np.linalg.eigvalsh(matrix)):
                found.notes += [_CLIPPED] * bool(values[0] < -_NEGATIVE * values[-1])
        return found
