"""Coordinate descent on the quadratic model, straight from the columns of X."""

from functools import cached_property
from typing import Any

import numpy as np

from ogive.data.blocks.block import read_only
from ogive.data.sources.source import MemorySource
from ogive.families.multinomial import SoftmaxLoss
from ogive.objective.objective import Objective, Point
from ogive.solvers import tuning
from ogive.solvers.proximal.active_set import least_damping
from ogive.types import Array


class Sweeper:
    def __init__(self, source: MemorySource) -> None:
        self.source = source
        self.weighted = np.empty(0, np.float32)  # room for `weigh_columns`
        self.spent = 0.0  # in the units of `solvers.costs`

    @cached_property
    def _columns(self) -> tuple[Any, ...]:
        matrix = self.source.example.by_column()
        rows = matrix.indices.view(f"u{matrix.indices.itemsize}")
        return read_only(matrix.data), read_only(rows), read_only(matrix.indptr)

    def __call__(
        self, objective: Objective, point: Point, chosen: Array, enough: float, least_gain: float
    ) -> tuple[Array, bool]:
        """The model's minimum over the `chosen` coefficients, and whether the sweeps settled."""
        from ogive.kernels.sweeps import column_sweeps, weigh_columns

        values, rows, bounds = self._columns
        root, p, corner = self._by_row(objective, point.theta)
        outputs, columns = np.nonzero(chosen[:, 1:])
        at, places = (outputs, columns + 1), np.array([outputs, columns])
        begins = np.cumsum(np.r_[0, bounds[columns + 1] - bounds[columns]], dtype=np.uint64)
        if len(self.weighted) < begins[-1]:
            self.weighted = np.empty(2 * int(begins[-1]), np.float32)
        (units, diagonal), cross = np.empty((2, len(columns))), np.zeros((len(columns), len(root)))
        weigh_columns(
            values, rows, bounds, places, root, p.T.copy(), begins,
            self.weighted, units, diagonal, cross,
        )  # fmt: skip

        # The intercepts are eliminated, which centres the columns without filling them in.
        inverse = self.source.example.constant * np.linalg.pinv(
            corner, tuning.RESOLVED, hermitian=True
        )
        shift, ridge = cross @ inverse, objective.penalty.diagonal()[at[1]]
        curvature = np.maximum(diagonal - np.vecdot(cross, shift), tuning.NOISE * diagonal) + ridge
        curvature += least_damping(curvature)
        table = objective.nonsmooth.packed(at[1])
        x, own, intercepts = point.theta.copy(), point.theta[at], -inverse @ point.gradient[:, 0]
        sweeps = column_sweeps(
            rows, bounds, places, begins, self.weighted, units, self.source.n_rows, np.sqrt(p),
            cross, shift, curvature, ridge, table, own, point.gradient[at], intercepts,
            enough, least_gain, tuning.MAX_SWEEPS,
        )  # fmt: skip
        x[at] = own
        x[:, 0] += intercepts
        self.spent += tuning.SWEEP_COST * (sweeps + 2) * begins[-1]
        return x, sweeps < tuning.MAX_SWEEPS

    def _by_row(self, objective: Objective, theta: Array) -> tuple[Array, Array, Array]:
        """The kernels' `root` and `p`, and the intercepts' block of the Hessian."""
        loss, z, batch = objective.loss, objective.linear_predictor(theta), self.source.batch
        if not isinstance(loss, SoftmaxLoss):
            h = batch.weighted(loss.curvature(z, batch.y))
            return np.sqrt(h), np.empty((0, 0)), h.sum(keepdims=True)
        p = loss.probabilities(z)
        own = batch.weighted(p)
        return np.sqrt(own), p, np.diag(own.sum(axis=1)) - own @ p.T
