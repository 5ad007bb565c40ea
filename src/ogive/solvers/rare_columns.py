"""Under an L2 penalty, leave out empty columns, and merge those that occur in only one row.

The columns that only row i has reach the loss through one sum, Σⱼ xᵢⱼ·θⱼ. The cheapest way to any
value of it has θⱼ ∝ xᵢⱼ / l2ⱼ, so they act as one column. Most words of a vocabulary are like this.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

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
    """θⱼ = sharesⱼ·θ′[placesⱼ]. A row's first private column stands for them all in θ′."""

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
        self.shares = is_kept.astype(float)
        self.shares[columns], is_kept[columns] = weights, is_first
        self.places, self.kept = np.cumsum(is_kept) - 1, np.flatnonzero(is_kept)
        self.places[columns] = self.places[leaders][groups]
        self.private, self.strengths = columns, strengths[columns]

        growth = np.ones(len(self.kept))
        growth[self.places[leaders]] = np.bincount(groups, weights * values) / values[is_first]
        merged = matrix[:, self.kept[1:] - 1]
        merged.data = merged.data * growth[1:].take(merged.indices)
        block = SparseBlock(merged, block.centre[self.kept[1:] - 1], block.constant, block.compiled)
        self.source = MemorySource(replace(rows.batch, block=block))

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
        strengths = np.bincount(self.places, objective.penalty.diagonal() * self.shares**2)
        penalty = Penalty.ridge(strengths[1:], len(strengths), self.source.example.constant)
        origin = objective.origin.take(self.kept, axis=1)
        return replace(objective, source=self.source, penalty=penalty, origin=origin)

    def project(self, theta: Array) -> Array:
        """The θ′ with the same linear predictor."""
        weights = np.ones(len(self.shares))
        weights[self.private] = self.strengths / self.strengths.max(initial=0)
        weights *= self.shares
        sums = np.array([np.bincount(self.places, weights * own) for own in theta])
        return sums / np.bincount(self.places, weights * self.shares)

    def expand(self, theta: Array) -> Array:
        whole = theta.take(self.places, axis=1)
        whole *= self.shares
        return whole
