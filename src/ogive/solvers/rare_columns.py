"""Under an L2 penalty, leave out empty columns, and merge those that occur in only one row.

The columns that only row i has reach the loss through one sum, Σⱼ xᵢⱼ·θⱼ. The cheapest way to any
value of it has θⱼ ∝ xᵢⱼ / l2ⱼ, so they act as one column. Most words of a vocabulary are like this.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from ogive.data.blocks.sparse import SparseBlock
from ogive.data.sources.source import MemorySource
from ogive.objective.objective import Objective
from ogive.penalties.penalty import Penalty
from ogive.solvers import tuning
from ogive.solvers.result import Control, Solution, Solver, joined
from ogive.types import Array

_SQUARABLE = 1e-100, 1e100


def _is_worth_a_copy(objective: Objective, columns: float) -> bool:
    block, saved = objective.source.example, columns * objective.loss.outputs
    assert isinstance(block, SparseBlock)
    return saved >= max(block.matrix.nnz / tuning.COEFFICIENT_COST, tuning.LEAST_SAVED)


def may_have_rare_columns(objective: Objective) -> bool:
    """From the shape alone, which supposes that half of the columns would go."""
    source, loss = objective.source, objective.loss
    if not (isinstance(source, MemorySource) and isinstance(source.example, SparseBlock)):
        return False
    is_one_fit = loss.outputs == 1 or not loss.is_quadratic  # or else targets share a factor
    return is_one_fit and _is_worth_a_copy(objective, source.width / 2)


class MergingSolver(Solver):
    def __init__(self, choose: Callable[[Objective], Solver]) -> None:
        """`choose` gives the solver for the problem that is left."""
        self.choose = choose
        self.solver: Solver | None = None
        self.merger: _Merger | None = None

    def solve(self, objective: Objective, control: Control, start: Array | None = None) -> Solution:
        if start is not None and control.max_iter is not None:  # the caller is stepping by hand
            return self.choose(objective).solve(objective, control, start)
        if self.solver is None or (self.merger and not self.merger.suits(objective.penalty)):
            self.solver, self.merger = None, _Merger.of(objective)
        reduced = self.merger.reduce(objective) if self.merger else objective
        self.solver = self.solver or self.choose(reduced)
        if self.merger is None:
            return self.solver.solve(objective, control, start)
        start = None if start is None else self.merger.project(start)
        solution = self.solver.solve(reduced, control, start)
        theta, method = self.merger.expand(solution.theta), joined("merged", solution.method)
        return replace(solution, theta=theta, method=method)


class _Merger:
    """A row's first private column, its leader, stands for them all: θⱼ = sharesⱼ·θ′[leader].

    Most columns are often empty, so the work goes by the stored values where it can.
    """

    def __init__(self, objective: Objective, rows: MemorySource, counts: Array) -> None:
        block, strengths = rows.example, objective.penalty.diagonal()
        assert isinstance(block, SparseBlock)
        matrix = block.matrix
        entries = np.flatnonzero(((counts == 1) & (strengths[1:] > 0)).take(matrix.indices))
        columns, values = matrix.indices[entries] + 1, matrix.data[entries].astype(float)
        weights = values * (strengths[columns].min(initial=np.inf) / strengths[columns])
        usable = (np.abs(weights) > _SQUARABLE[0]) & (np.abs(weights) < _SQUARABLE[1])
        entries, columns, values, weights = (a[usable] for a in (entries, columns, values, weights))
        is_first = np.diff(np.searchsorted(matrix.indptr, entries, "right"), prepend=-1) > 0
        groups, leaders = np.cumsum(is_first) - 1, columns[is_first]
        weights /= np.sqrt(np.bincount(groups, weights**2))[groups]

        is_kept = np.concatenate([[True], counts > 0])
        is_kept[columns] = is_first
        self.kept, self.width = np.flatnonzero(is_kept), len(is_kept)
        places = np.empty(self.width, matrix.indices.dtype)  # in X′, of the columns that are kept
        places[self.kept] = np.arange(-1, len(self.kept) - 1, dtype=places.dtype)
        self.private, self.strengths, self.shares = columns, strengths[columns], weights
        self.groups, self.leaders = groups, places[leaders] + 1

        data, stays = matrix.data.astype(float), np.ones(matrix.nnz, bool)
        data[entries[is_first]], stays[entries] = self._by_group(weights * values), is_first
        bounds = matrix.indptr - np.searchsorted(entries[~is_first], matrix.indptr)
        staying, shape = np.flatnonzero(stays), (block.n_rows, len(self.kept) - 1)
        indices = places[1:].take(matrix.indices.take(staying))
        merged = csr_array((data.take(staying), indices, bounds.astype(indices.dtype)), shape)
        block = SparseBlock(merged, block.centre[self.kept[1:] - 1], block.constant, block.compiled)
        self.source = MemorySource(replace(rows.batch, block=block))

    def _by_group(self, values: Array) -> Array:
        """Sums over each row's private columns."""
        return np.bincount(self.groups, values)

    @classmethod
    def of(cls, objective: Objective) -> _Merger | None:
        """None if too few columns would go."""
        source = objective.source
        assert isinstance(source, MemorySource)
        assert isinstance(source.example, SparseBlock)
        if source.batch.weight is not None and not np.isfinite(source.example.matrix.data).all():
            raise FloatingPointError("X is not finite")  # rows without weight are checked too
        batch = source.batch.counted()
        assert isinstance(batch.block, SparseBlock)
        counts = np.bincount(batch.block.matrix.indices, minlength=source.width - 1)
        empty, private = (np.count_nonzero(counts == k) for k in (0, 1))
        if not _is_worth_a_copy(objective, empty + max(private - batch.block.n_rows, private / 3)):
            return None
        return cls(objective, MemorySource(batch), counts) if empty < len(counts) else None

    def suits(self, penalty: Penalty) -> bool:
        """Whether the merged columns' strengths are still in the same proportions."""
        ratios = penalty.diagonal()[self.private] / self.strengths
        return not len(ratios) or bool(np.ptp(ratios) < tuning.RESOLVED * ratios[0])

    def reduce(self, objective: Objective) -> Objective:
        whole = objective.penalty.diagonal()
        strengths = whole.take(self.kept)
        strengths[self.leaders] = self._by_group(whole.take(self.private) * self.shares**2)
        penalty = Penalty.ridge(strengths[1:], len(strengths), self.source.example.constant)
        origin = objective.origin.take(self.kept, axis=1)
        return replace(objective, source=self.source, penalty=penalty, origin=origin)

    def project(self, theta: Array) -> Array:
        """The θ′ with the same linear predictor."""
        weights = self.shares * self.strengths / self.strengths.max(initial=0)
        reduced, sizes = theta.take(self.kept, axis=1), self._by_group(weights * self.shares)
        for own, out in zip(theta, reduced, strict=True):
            out[self.leaders] = self._by_group(weights * own.take(self.private)) / sizes
        return reduced

    def expand(self, theta: Array) -> Array:
        whole, leaders = np.zeros((len(theta), self.width)), self.leaders.take(self.groups)
        for own, out in zip(theta, whole, strict=True):
            out[self.kept] = own
            out[self.private] = own.take(leaders) * self.shares
        return whole
