"""Proximal Newton for more coefficients than a dense Hessian can serve.

This is the one method that sees X: where the rows are in memory, it sweeps over their columns.
"""

from functools import cached_property
from typing import Any

import numpy as np

from ogive.data.block import read_only
from ogive.data.source import MemorySource
from ogive.objective.hessian import chosen_hessian
from ogive.objective.losses import Softmax
from ogive.objective.objective import Objective, Point
from ogive.objective.penalty import Kinks
from ogive.solvers.curvature import MAX_COUPLED
from ogive.solvers.descent import Method
from ogive.solvers.face import DAMPING
from ogive.solvers.quadratic import DenseQuadratic, Quadratic, finish
from ogive.solvers.stopping import StoppingRule, hidden_gap, least_curvature
from ogive.types import Array

_SWEEPS = 60
_LOOSE, _CLOSE = 0.1, 3e-3  # the range of the kernels' `enough`
_PRODUCTS = 500


def sweeps_suit(objective: Objective) -> bool:
    """Whether a sweep over sparse columns costs less than one over a dense Hessian would."""
    source = objective.source
    if not (source.in_memory and source.example.is_sparse):
        return False
    return objective.origin.size > 700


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

    def __init__(self, objective: Objective, tol: float) -> None:
        self.objective = objective
        # One typical row's margin moving by a tenth of `tol` would gain about this.
        self.least_gain = (
            1e-3 * (tol * objective.unit) ** 2 * objective.total_weight / objective.source.n_rows
        )
        self.exact = not isinstance(objective.source, MemorySource)  # whether to finish by CG
        self.enough = _LOOSE
        self.weighted = np.empty(0, np.float32)
        self.spent, self.is_dense = 0.0, False
        self.fall = np.inf  # of the objective, in the last step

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
        source, x, settled = self.objective.source, point.theta, False
        if isinstance(source, MemorySource):
            chosen = _chosen(point, self.kinks)
            if self._has_earned_a_hessian(chosen):
                return self._by_hessian(source, point, chosen) - point.theta
            x, settled = self._sweep(source, point, chosen)
            settled = settled or np.count_nonzero(chosen) <= MAX_COUPLED  # a Hessian can follow
        if self.exact or not settled:
            x = finish(ImplicitQuadratic(self.objective, point.theta), point, self.kinks, x, 8)
        return x - point.theta

    def _has_earned_a_hessian(self, chosen: Array) -> bool:
        """Sweeps crawl along correlated columns. Give up on them once they have cost as much as
        a few exact steps would. The costs are in the units of `solvers.costs`."""
        size, source = np.count_nonzero(chosen), self.objective.source
        filled = min(source.pass_cost / (source.n_rows * source.width), 1.0)
        price = source.n_rows * size**2 * min(0.1, 3 * filled**2) + size**3 / 8
        self.is_dense = size <= MAX_COUPLED and (self.exact or self.spent > 2 * price)
        return self.is_dense

    def _by_hessian(self, source: MemorySource, point: Point, chosen: Array) -> Array:
        """Minimise the model exactly, on the Hessian of the chosen coefficients alone."""
        loss, (outputs, columns) = self.objective.loss, np.nonzero(chosen)
        matrix = chosen_hessian(
            loss, self.objective.margins(point.theta), outputs, columns, source.batch
        )
        penalty, x = self.objective.penalty.columns(columns), point.theta.copy()
        own = Point(point.theta[chosen][None], point.value, point.gradient[chosen][None])
        assert penalty.kinks is not None
        x[chosen] = DenseQuadratic(matrix, penalty, True).minimise(own, penalty.kinks)[0]
        return x

    def _sweep(self, source: MemorySource, point: Point, chosen: Array) -> tuple[Array, bool]:
        from ogive.kernels.sweeps import column_sweeps, weigh_columns

        theta, kinks, (values, rows, bounds) = point.theta, self.kinks, self._columns
        root, p, corner = self._by_row(source, theta)
        outputs, columns = np.nonzero(chosen[:, 1:])
        at, places = (outputs, columns + 1), np.array([outputs, columns])
        begins = np.cumsum(np.r_[0, bounds[columns + 1] - bounds[columns]], dtype=np.uint64)
        if len(self.weighted) < begins[-1]:
            self.weighted = np.empty(2 * int(begins[-1]), np.float32)
        (units, diagonal), cross = np.empty((2, len(columns))), np.zeros((len(columns), len(root)))
        weigh_columns(
            values, rows, bounds, places, root, p.T.copy(), root.mean() + 1e-100, begins,
            self.weighted, units, diagonal, cross,
        )  # fmt: skip
        inverse = source.example.constant * np.linalg.pinv(corner, 1e-12, hermitian=True)
        shift, l2 = cross @ inverse, self.objective.penalty.l2[at[1]]
        curvature = np.maximum(diagonal - np.vecdot(cross, shift), 1e-10 * diagonal) + l2 + 1e-100
        table = np.array([kinks.l1[at[1]], kinks.lower[at[1]], kinks.upper[at[1]]])
        x, own, intercepts = theta.copy(), theta[at], -inverse @ point.gradient[:, 0]
        sweeps = column_sweeps(
            rows, bounds, places, begins, self.weighted, units, source.n_rows, np.sqrt(p),
            cross, shift, curvature, l2, table, own, point.gradient[at], intercepts,
            self.enough, self.least_gain, _SWEEPS,
        )  # fmt: skip
        x[at] = own
        x[:, 0] += intercepts
        self.spent += 15.0 * (sweeps + 2) * begins[-1]
        return x, sweeps < _SWEEPS

    def _by_row(self, source: MemorySource, theta: Array) -> tuple[Array, Array, Array]:
        """The kernels' `root` and `p`, and the intercepts' block of the Hessian."""
        loss, z = self.objective.loss, self.objective.margins(theta)
        if not isinstance(loss, Softmax):
            h = source.batch.weighted(loss.curvature(z))
            return np.sqrt(h), np.empty((0, 0)), h.sum(keepdims=True)
        p = loss.probabilities(z)
        own = source.batch.weighted(p)
        return np.sqrt(own), p, np.diag(own.sum(axis=1)) - own @ p.T

    def observe(self, before: Point, after: Point, fraction: float) -> None:
        """While Newton's own error slows the fall, closer sweeps would be wasted."""
        fall = max(before.value - after.value, 0.0)
        if 0 < self.fall < np.inf and self.enough >= _CLOSE:
            self.enough = min(max(0.3 * fall / self.fall, _CLOSE), _LOOSE)
        self.fall = fall

    def vouches(self, point: Point, rule: StoppingRule) -> bool:
        """Sweeps are slow along flat directions, so also ask the optimality conditions."""
        if rule.tol >= 1 or self.is_dense:
            return True
        violation = self.kinks.violation(point.theta, point.gradient)
        violation[np.abs(violation) <= 10 * rule.tol * self.kinks.l1] = 0
        diagonal = self.objective.hessian_moments(point.theta)[1]
        floor = least_curvature(diagonal, self.objective.penalty.l2)
        met = rule.allows_hidden(hidden_gap(violation, floor), point.value)
        self.exact |= not met and self.enough < 1e-4
        self.enough, self.least_gain = (self.enough, self.least_gain) if met else (1e-5, 0.0)
        return met

    def retarget(self, objective: Objective) -> bool:
        self.objective, self.enough, self.fall = objective, _CLOSE, np.inf
        self.spent *= self.is_dense
        return True

    def try_harder(self) -> bool:
        was_exact, self.exact = self.exact, True
        return not was_exact


def _chosen(point: Point, kinks: Kinks) -> Array:
    """The coefficients in use, and the likeliest to join. Far from the optimum, most would."""
    held, pull = (point.theta != 0) | (kinks.l1 == 0), kinks.pull(point.gradient) / kinks.l1
    outside, most = pull[~held & (pull > 0.95)], 10 * max(np.count_nonzero(held), 100)
    return held | (pull >= (np.partition(outside, -most)[-most] if len(outside) > most else 0.95))
