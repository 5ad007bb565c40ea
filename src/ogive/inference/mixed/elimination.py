"""Factor H = I + AᵀWA by eliminating its block-diagonal head.

With F = D⁻¹B and the Schur complement S = C − BᵀF,

    log det H = log det D + log det S,      H⁻¹ = [[D⁻¹ + F·S⁻¹·Fᵀ, −F·S⁻¹], [−S⁻¹·Fᵀ, S⁻¹]].

The likelihood's gradient needs H⁻¹ only where H has entries (Takahashi, Fagan and Chin, 1973).
"""

from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from scipy.linalg import lapack

from ogive.data.blocks.block import tall_ranges
from ogive.inference.mixed.pattern import Pattern
from ogive.types import Array


class Elimination:
    """Raises LinAlgError if rounding has left H without a factor."""

    def __init__(self, pattern: Pattern, loadings: Array, weight: Array) -> None:
        """`loadings` is (terms, rows): each row's entries in A."""
        self.pattern, self.loadings = pattern, loadings
        q, weighted = pattern.head_terms, loadings * weight
        head = np.array([pattern.by_group(own * loadings[:q]) for own in weighted[:q]])
        head += np.eye(q)[:, :, None]
        self.head, self.log_determinant = _invert_small(head)  # D⁻¹, as (terms, terms, groups)
        if pattern.n_tail:
            self._eliminate(weighted)

    def _eliminate(self, weighted: Array) -> None:
        pattern, width = self.pattern, self.pattern.block_width
        q, slots = pattern.head_terms, pattern.slots.ravel()
        others = self.loadings[q:]
        border = np.array([np.bincount(slots, (own * others).ravel()) for own in weighted[:q]])
        self.multipliers = _times(self.head[:, :, pattern.slot_groups], border)  # F, by slot
        self.sparse = pattern.border(self.multipliers)
        tail = np.zeros((pattern.n_tail // width, width, width))
        tail[:, range(width), range(width)] = 1.0
        for k, j in product(range(len(others)), repeat=2):
            np.add.at(tail.reshape(-1), pattern.pairs(k, j), weighted[q + k] * others[j])
        for tile in pattern.tiles:
            tile.subtract_product(border, self.multipliers, tail)
        self.tail, log_determinant = _invert_stack(tail)  # S⁻¹
        self.log_determinant += log_determinant

    @property
    def is_stiff(self) -> bool:
        """Whether a solve may lose four digits or more of what the prior contributes."""
        return bool(self.pattern.n_tail or self.head.diagonal().min() < 1e-4)

    def _times_tail(self, values: Array) -> Array:
        return (self.tail @ values.reshape(*self.tail.shape[:2], -1)).reshape(values.shape)

    def solve(self, right: Array) -> Array:
        """H⁻¹·right, for a vector or for several columns."""
        pattern = self.pattern
        first = right[: pattern.n_head]
        by_term = first.reshape(pattern.head_terms, pattern.n_groups, *right.shape[1:])
        head = np.einsum("abg,bg...->ag...", self.head, by_term).reshape(first.shape)
        if not pattern.n_tail:
            return head
        tail = self._times_tail(right[pattern.n_head :] - self.sparse.T @ first)
        return np.concatenate([head - self.sparse @ tail, tail])

    @cached_property
    def _selected(self) -> tuple[Array, Array]:
        """H⁻¹ in the places of D and of B."""
        pattern = self.pattern
        if not pattern.n_tail:
            return self.head, np.empty(0)
        border = np.empty_like(self.multipliers)
        for tile in pattern.tiles:
            tile.multiply(self.multipliers, self.tail, border)
        added = np.add.reduceat(border[:, None] * self.multipliers, pattern.slot_starts, axis=-1)
        return self.head + added, -border

    def solve_rows(self) -> Array:
        """(terms, rows): H⁻¹a for each row a of A, at that row's own effects."""
        pattern, (head, border) = self.pattern, self._selected
        q = pattern.head_terms
        own, others = self.loadings[:q], self.loadings[q:]
        solved = np.empty_like(self.loadings)
        for k in range(q):
            solved[k] = (head[k].take(pattern.groups, axis=1) * own).sum(axis=0)
        for k in range(len(others)):
            between = border.take(pattern.slots[k], axis=1)
            solved[:q] += between * others[k]
            solved[q + k] = (between * own).sum(axis=0)
            for j, other in enumerate(others):
                solved[q + k] += self.tail.take(pattern.pairs(k, j)) * other
        return solved

    def variances(self, rows: Any) -> Array:
        """aᵀH⁻¹a for each row a of a sparse matrix, whatever effects it combines."""
        pattern = self.pattern
        first, q = rows[:, : pattern.n_head], pattern.head_terms
        by_term = [first[:, k * pattern.n_groups : (k + 1) * pattern.n_groups] for k in range(q)]
        pairs = product(range(q), repeat=2)
        found = sum((by_term[k] * by_term[j]) @ self.head[k, j] for k, j in pairs)
        if pattern.n_tail:
            found += self._tail_variances(rows[:, pattern.n_head :] - first @ self.sparse)
        return np.asarray(found)

    def _tail_variances(self, rows: Any) -> Array:
        from scipy.sparse import bsr_array

        blocks = np.arange(len(self.tail) + 1)
        if len(self.tail) > 1:
            inverse = bsr_array((self.tail, blocks[:-1], blocks)).tocsr()
            return (rows * (rows @ inverse)).sum(axis=1)
        parts = (rows[part] for part in tall_ranges(*rows.shape))
        return np.concatenate([(part * (part @ self.tail[0])).sum(axis=1) for part in parts])


def _times(matrices: Array, vectors: Array) -> Array:
    return np.einsum("abs,bs->as", matrices, vectors)


def _invert_small(matrices: Array) -> tuple[Array, float]:
    """Gauss–Jordan elimination in place, on many small matrices along the last axis."""
    log_determinant = 0.0
    for k in range(len(matrices)):
        column = matrices[:, k].copy()
        row = matrices[k] / column[k]
        matrices -= column[:, None] * row
        matrices[k], matrices[:, k] = row, -column / column[k]
        matrices[k, k] = 1 / column[k]
        log_determinant += np.log(column[k]).sum()
    return matrices, log_determinant


def _invert_stack(matrices: Array) -> tuple[Array, float]:
    """The inverses, and the sum of the log determinants. It may overwrite the matrices."""
    if len(matrices) > 1:
        pivots = np.linalg.cholesky(matrices).diagonal(axis1=1, axis2=2)
        return np.linalg.inv(matrices), 2 * np.log(pivots).sum()
    lower, failed = lapack.dpotrf(matrices[0].T, lower=1, overwrite_a=1)
    if failed:
        raise np.linalg.LinAlgError("the Schur complement is not positive definite")
    log_determinant = 2 * np.log(lower.diagonal()).sum()
    half = lapack.dpotri(lower, lower=1, overwrite_c=1)[0].T
    half[np.diag_indices(len(half))] /= 2
    return np.ascontiguousarray(half + half.T)[None], log_determinant
