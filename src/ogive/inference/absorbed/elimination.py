"""Solve with the effects' block A of the Hessian.

The largest factor's block is a diagonal a, so it is eliminated exactly. That leaves the Schur
complement K = F − Eᵀ·a⁻¹·E on the other factors' levels, where E crosses the two and F is their
own block. A small K is factored, and a large one is left to conjugate gradients.

With two factors or more, K is singular. Any of its solutions gives the same linear predictor.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import scipy.linalg
import scipy.sparse

from ogive.data.threads import stop_if_abandoned, thread_map
from ogive.inference.absorbed.panel import Hessian
from ogive.solvers import tuning
from ogive.solvers.conjugate_gradients import Operator, conjugate_gradients
from ogive.solvers.factorisation import Cholesky, require_finite
from ogive.types import Array

FACTORED = 1000  # levels: K's Cholesky factor then takes 10 ms
_BLAS_GAIN = 200  # multiply-adds of a dense product, in the time of one of a sparse product
# A usual solve by conjugate gradients, in the same units: a fixed cost, and one for each cell.
_ITERATING = 150_000, 5
# Pairs of cells that share a group of the largest factor, for each cell. K is formed if there are
# so few that it is the quicker to multiply by, or few enough to hold once steps prove slow.
_FEW_PAIRS, _MOST_PAIRS = 3, 30
_PATIENCE, _MOST_STEPS = 50, 20_000  # of conjugate gradients: before K is factored, and in all
_ENVELOPE = 2e9, 3e7  # the most operations and entries of a sparse factor
_FLOOR = 1e-8  # of F's diagonal, under the preconditioner, so that it magnifies no rounding error


def damped_cholesky(matrix: Array, scale: Array) -> Cholesky:
    """With as small a share of `scale` added to the diagonal as lets it be factored."""
    require_finite(matrix)
    scale = np.maximum(scale, tuning.NO_CURVATURE)
    for share in tuning.MORE_DAMPING:
        if not (factor := Cholesky(matrix + np.diag(share * scale), True)).failed:
            break
    return factor


def _dense(matrix: Any) -> Array:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


class Elimination:
    """`damping` is added to A's diagonal. `fell_short` says that some solve missed its aim.

    If it is for only a few `solves`, K is not factored unless that is the quicker.
    """

    def __init__(
        self, hessian: Hessian, damping: Array | float = 0.0, solves: float = np.inf
    ) -> None:
        diagonal, self.n_others = hessian.diagonal + damping, hessian.crossed.shape[1]
        self.own, largest = np.split(diagonal, [self.n_others])
        self.inverse = np.where(largest > tuning.NO_CURVATURE, 1 / largest, 0.0)
        self.crossed, self.among, self.fell_short = hessian.crossed, hessian.among, False
        self.is_direct = isinstance(self.crossed, np.ndarray) or (
            self.n_others <= FACTORED
            and min(self._pairs, len(largest) * self.n_others**2 / _BLAS_GAIN)
            + self.n_others**3 / _BLAS_GAIN
            < solves * (_ITERATING[0] + _ITERATING[1] * self.crossed.nnz)
        )

    def __getstate__(self) -> dict[str, Any]:
        """Factors hold compiled routines, which do not pickle, so they are made again."""
        return {k: v for k, v in vars(self).items() if k not in ("factor", "_by_envelope")}

    # The reduced system

    @cached_property
    def _pairs(self) -> float:
        return float(np.square(np.diff(self.crossed.indptr), dtype=float).sum())

    @cached_property
    def reduced(self) -> Any:
        """K, which is dense if `is_direct`."""
        root, crossed = np.sqrt(self.inverse), self.crossed
        if isinstance(crossed, np.ndarray):
            scaled = crossed * root[:, None]
        elif self.is_direct and len(root) * self.n_others**2 < _BLAS_GAIN * self._pairs:
            scaled = crossed.toarray()
            scaled *= root[:, None]
        else:
            values = crossed.data * root.repeat(np.diff(crossed.indptr))
            scaled = scipy.sparse.csr_array(
                (values, crossed.indices, crossed.indptr), crossed.shape
            )
        through = scaled.T @ scaled
        if not self.is_direct:
            return (self.among - through + scipy.sparse.diags_array(self.own)).tocsr()
        return _dense(self.among) - _dense(through) + np.diag(self.own)

    @cached_property
    def factor(self) -> Cholesky:
        return damped_cholesky(self.reduced, self.own)

    def product(self, vector: Array) -> Array:
        """K·vector."""
        if self._pairs <= _FEW_PAIRS * self.crossed.nnz:
            return self.reduced @ vector
        through = self._transposed @ (self.inverse * (self.crossed @ vector))
        return self.own * vector + self.among @ vector - through

    @cached_property
    def _transposed(self) -> Any:
        return self.crossed.T

    @cached_property
    def _jacobi(self) -> Array:
        diagonal = np.maximum(self.own - self.crossed.power(2).T @ self.inverse, 0)
        return np.where(self.own > tuning.NO_CURVATURE, 1 / (diagonal + _FLOOR * self.own), 0.0)

    def _scaled(self, residual: Array) -> Array:
        return self._jacobi * residual

    @cached_property
    def _by_envelope(self) -> Operator | None:
        """A solve with K's sparse factor, if its levels can be ordered to keep that small.

        Conjugate gradients are slow where the groups form long chains, which is where they can.
        """
        from scipy.sparse.csgraph import reverse_cuthill_mckee
        from scipy.sparse.linalg import splu

        if self._pairs > _MOST_PAIRS * self.crossed.nnz:
            return None
        floor = _FLOOR * np.where(self.own > tuning.NO_CURVATURE, self.own, np.inf)
        matrix = (self.reduced + scipy.sparse.diags_array(np.minimum(floor, 1e100))).tocsr()
        order = reverse_cuthill_mckee(matrix, symmetric_mode=True)
        matrix, places = matrix[order][:, order].tocsc(), np.argsort(order)
        widths = np.arange(len(order)) - np.minimum.reduceat(matrix.indices, matrix.indptr[:-1])
        if np.square(widths, dtype=float).sum() > _ENVELOPE[0] or widths.sum() > _ENVELOPE[1]:
            return None
        factor = splu(matrix, "NATURAL", 0.0, options={"SymmetricMode": True})
        return lambda residual: factor.solve(residual[order])[places]

    def iterate(
        self, product: Operator, extend: Callable[[Operator], Operator], target: Array, aim: float
    ) -> Array:
        """Solve a system that holds K, until the scaled residual's norm is under `aim`.

        `extend` makes its preconditioner from one for K.
        """
        solution, residual = np.zeros(len(target)), target
        for limit in (_PATIENCE, _MOST_STEPS):
            precondition = extend((limit > _PATIENCE and self._by_envelope) or self._scaled)
            first = np.sqrt(abs(residual @ precondition(residual)))
            for state in conjugate_gradients(product, precondition, -residual, limit):
                if state[2] * first <= aim:
                    return solution + state[0]
                stop_if_abandoned()
            solution, residual = solution + state[0], state[1]
        self.fell_short = True
        return solution

    # The whole system

    def reduce(self, targets: Array) -> Array:
        """The right sides for K, from those for A. Each is a column."""
        others, largest = np.split(targets, [self.n_others])
        return others - self.crossed.T @ (self.inverse[:, None] * largest)

    def expand(self, targets: Array, others: Array) -> Array:
        """The solutions for A, from those for K."""
        largest = targets[self.n_others :] - self.crossed @ others
        return np.vstack([others, self.inverse[:, None] * largest])

    def solve_reduced(self, targets: Array, aims: Array) -> Array:
        if not targets.size:
            return targets
        if self.is_direct:
            return scipy.linalg.cho_solve((self.factor.lower, True), targets, check_finite=False)

        def of_column(j: int) -> Array:
            return self.iterate(self.product, lambda own: own, targets[:, j], aims[j])

        return np.column_stack(thread_map(of_column, range(targets.shape[1])))

    def solve(self, targets: Array, aims: Array) -> Array:
        """A⁻¹·targets. `aims` has the error allowed in each one's linear predictor, as a norm."""
        return self.expand(targets, self.solve_reduced(self.reduce(targets), aims))

    def root(self) -> Array:
        """T for which A⁻¹ = T·Tᵀ + diag(0, 1/a), if `is_direct`."""
        others = np.eye(self.n_others)
        if self.n_others:
            others = scipy.linalg.solve_triangular(self.factor.lower, others, "T", lower=True)
        return np.vstack([others, -self.inverse[:, None] * (self.crossed @ others)])
