"""Proximal Newton for more coefficients than a dense Hessian can serve.

This is the one method that sees X: where the rows are in memory, it sweeps over their columns.
"""

from functools import cached_property
from typing import Any

import numpy as np

from ogive.data.block import read_only
from ogive.data.source import MemorySource
from ogive.objective.losses import Softmax
from ogive.objective.objective import Objective, Point
from ogive.objective.penalty import Kinks
from ogive.solvers.descent import Method
from ogive.solvers.quadratic import DAMPING, Quadratic, finish
from ogive.solvers.stopping import StoppingRule, hidden_gap, least_curvature
from ogive.types import Array

_SWEEPS = 60
_PRODUCTS = 500


class ImplicitQuadratic(Quadratic):
    """A Hessian that is known only by its products, so steps come from conjugate gradients."""

    def __init__(self, objective: Objective, theta: Array) -> None:
        self.product = objective.hessian_product(theta)
        self.diagonal = objective.hessian_moments(theta)[1] + objective.penalty.l2 + 1e-100

    def times(self, vector: Array) -> Array:
        return self.product(vector) + 1e3 * DAMPING * self.diagonal * vector

    def solve(self, moving: Array, slope: Array) -> Array:
        from scipy.sparse.linalg import LinearOperator, cg

        scale = moving / np.sqrt(self.diagonal)

        def scaled(vector: Array) -> Array:
            return (scale * self.times(scale * vector.reshape(scale.shape))).ravel()

        operator = LinearOperator((scale.size, scale.size), scaled, dtype=float)
        step = cg(operator, -(scale * slope).ravel(), rtol=1e-2, maxiter=_PRODUCTS)[0]
        return scale * step.reshape(scale.shape)


class SweepingNewton(Method):
    measures = True

    def __init__(self, objective: Objective) -> None:
        self.objective = objective
        self.exact = not isinstance(objective.source, MemorySource)  # whether to finish by CG
        self.enough = 1e-2

    @property
    def kinks(self) -> Kinks:
        assert self.objective.penalty.kinks is not None
        return self.objective.penalty.kinks

    @cached_property
    def _columns(self) -> tuple[Any, ...]:
        matrix = self.objective.source.example.by_column()
        rows = matrix.indices.view(f"u{matrix.indices.itemsize}")
        return read_only(matrix.data), read_only(rows), read_only(matrix.indptr)

    def direction(self, point: Point) -> Array:
        x, settled = point.theta, False
        if isinstance(self.objective.source, MemorySource):
            x, settled = self._sweep(self.objective.source, point)
            self.enough = max(self.enough / 3, 3e-4)
        if self.exact or not settled:
            x = finish(ImplicitQuadratic(self.objective, point.theta), point, self.kinks, x, 8)
        return x - point.theta

    def _sweep(self, source: MemorySource, point: Point) -> tuple[Array, bool]:
        from ogive.kernels.sweeps import column_curvatures, column_sweeps

        theta, kinks, batch = point.theta, self.kinks, source.batch
        z = self.objective.margins(theta)
        if len(z) == 1:
            own, p = batch.weighted(self.objective.loss.curvature(z)), np.empty((0, 0))
            corner = own.sum(keepdims=True)
        else:
            assert isinstance(self.objective.loss, Softmax)
            p = self.objective.loss.probabilities(z)
            own = batch.weighted(p).copy()
            corner = np.diag(own.sum(axis=1)) - own @ p.T
        chosen = (theta != 0) | (np.abs(point.gradient) > 0.95 * kinks.l1)
        outputs, columns = np.nonzero(chosen[:, 1:])
        at, places = (outputs, columns + 1), np.array([outputs, columns])

        diagonal, cross = column_curvatures(*self._columns, places, own, p.T.copy())
        inverse = batch.block.constant * np.linalg.pinv(corner, 1e-12, hermitian=True)
        shift, l2 = cross @ inverse, self.objective.penalty.l2[at[1]]
        curvature = np.maximum(diagonal - np.vecdot(cross, shift), 1e-10 * diagonal) + l2 + 1e-100
        table = np.array([kinks.l1[at[1]], kinks.lower[at[1]], kinks.upper[at[1]]])
        x, values, intercepts = theta.copy(), theta[at], -inverse @ point.gradient[:, 0]
        settled = column_sweeps(
            *self._columns, places, own, p, cross, shift, curvature, l2, table,
            values, point.gradient[at], intercepts, self.enough, _SWEEPS,
        )  # fmt: skip
        x[at] = values
        x[:, 0] += intercepts
        return x, settled

    def vouches(self, point: Point, rule: StoppingRule) -> bool:
        """Sweeps are slow along flat directions, so also ask the optimality conditions."""
        if rule.tol >= 1:  # only a rough answer is wanted
            return True
        violation = self.kinks.violation(point.theta, point.gradient)
        violation[np.abs(violation) <= 10 * rule.tol * self.kinks.l1] = 0
        diagonal = self.objective.hessian_moments(point.theta)[1]
        floor = least_curvature(diagonal, self.objective.penalty.l2)
        met = rule.allows_hidden(hidden_gap(violation, floor), point.value)
        self.exact |= not met and self.enough < 1e-4
        self.enough = self.enough if met else 1e-5
        return met

    def retarget(self, objective: Objective) -> bool:
        self.objective, self.enough = objective, 3e-3
        return True

    def try_harder(self) -> bool:
        was_exact, self.exact = self.exact, True
        return not was_exact
