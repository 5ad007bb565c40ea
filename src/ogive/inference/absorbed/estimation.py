"""From a panel to its optimum: aliased columns, the fit, separation and the bias correction."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ogive.data.batch import Batch
from ogive.families import Family
from ogive.fitting.separation import separating_columns
from ogive.inference.absorbed.newton import optimum
from ogive.inference.absorbed.panel import Panel
from ogive.inference.absorbed.within import Basis, Within
from ogive.kernels.formulas import SATURATED
from ogive.solvers.result import Control, Status
from ogive.types import Array

_PROVED = 500  # coefficients and effects, up to which a linear program confirms separation
_NOISE = 1e-6  # of a column's norm, below which it has no part in a null direction
_WILD = 30.0  # an offset this far from its group's mean saturates a row
_NAMED = 0.05  # of the largest term, from which a column is named as separating


class Estimation:
    """The optimum on the columns that are not aliased. `order` is that of the model's terms.

    `theta` and `information` are for the columns of `basis`.
    """

    def __init__(self, panel: Panel, family: Family, order: Array, control: Control) -> None:
        self.family, self.control = family, control
        effects, h = _start(panel, family)
        self.at_start = first = Within(panel, h)
        self.is_kept = first.independent(order)
        self.basis = Basis.of(first, self.is_kept)
        self.panel = own = self.basis.panel
        self._first = first.hessian if own is panel else own.hessian(h)
        start = np.r_[np.zeros(own.design.width - len(effects)), effects][None]
        solution = optimum(own, start, self._first, control, panel.batch.offset is None)
        self.theta, self.history, self._status = solution.theta, solution.history, solution.status
        self.loss = self.history[-1] * own.objective.total_weight
        if own.loss.is_quadratic:  # whose last value is a difference, and may have lost digits
            self.loss = own.objective.evaluate(self.theta).value

    @cached_property
    def information(self) -> Within:
        """Fisher's, on which R's glm bases its errors."""
        panel, first = self.panel, self.at_start
        if panel.loss.is_quadratic:
            return first if panel is first.panel else Within(panel, first.h, self._first)
        return Within(panel, panel.curvature(self.theta, panel.loss.expected()))

    @property
    def status(self) -> Status:
        """Of the fit, and of every solve with the effects so far."""
        solves = self.at_start, vars(self).get("information", self.at_start)
        is_short = self._status is Status.CONVERGED and any(s.effects.fell_short for s in solves)
        return Status.STALLED if is_short else self._status

    def loose(self, null: Array) -> Array:
        """Flags for the model's columns that these null directions move."""
        moves = np.abs(null) * self.at_start.size[:, None]
        return (moves > _NOISE * moves.max(axis=0, initial=0)).any(axis=1)

    def separating(self) -> Array:
        """The model's columns that separate the classes within the groups, the strongest first.

        The fit drives any row that they separate to saturation. So if the other rows determine
        every coefficient, there is no separation.
        """
        panel, none = self.panel, np.empty(0, int)
        if not panel.loss.can_separate:
            return none
        low, high = (self.family.quantile(1 / (1 + np.exp(z))) for z in (SATURATED, -SATURATED))

        def is_open(tile: Batch) -> Array:
            z, y = tile.linear_predictor(self.theta)[0], np.asarray(tile.y)
            return ~(((z < low) & (y == 0)) | ((z > high) & (y == 1)))

        if (flags := panel.by_row(is_open)).all():
            return none
        rest = Within(panel, self.at_start.h * flags)
        if (is_kept := rest.independent(np.arange(len(rest.size)))).all():
            return none
        if panel.design.width <= _PROVED:
            proof = separating_columns(panel.objective, self.theta)
            if proof is not None and not len(proof):
                return none
        null = rest.null_space(is_kept) * rest.size[~is_kept]
        coef = self.basis.restored(self.theta)[0, 1 : 1 + len(self.is_kept)]
        spread = np.linalg.norm(self.at_start.upper, axis=0)
        shares = np.abs(coef) * spread * self.loose(self.basis.coef @ null)
        order = np.argsort(-shares, kind="stable")
        return order[shares[order] >= _NAMED * shares.max()]

    def correct_bias(self) -> None:
        """Remove the leading term of the incidental parameters' bias, and fit the effects anew.

        β gains (X̃ᵀWX̃)⁻¹·½·Σ_g (Σ x̃·w·F″/F′) / (Σ w), over the groups g of each factor and the
        rows in each (Fernández-Val and Weidner, 2016, for regressors that are strictly exogenous).
        """
        panel, within, q = self.panel, self.information, self.panel.first_level
        diagonal = np.maximum(within.hessian.diagonal, np.finfo(float).tiny)
        z = panel.objective.linear_predictor(self.theta)[0]
        first, second = self.family.mean_derivatives(z)
        by_row = np.divide(within.h * second, first, np.zeros(len(z)), where=first > 0)
        slots = zip(panel.crossing.codes, panel.crossing.starts[:-1], strict=True)
        by_row *= sum(1 / diagonal[start:][codes] for codes, start in slots) / 2
        tiles = panel.tiles()
        sums = sum(panel.design.rows(r).transposed_product(by_row[None, r])[0] for r in tiles)
        directions = within.directions(within.root)
        theta = self.theta + (directions @ sums) @ directions

        fixed = panel.batch.linear_predictor(theta[:, :q])  # with any offset
        alone = panel.with_batch(replace(panel.batch.columns(np.empty(0, int)), offset=fixed))
        start, control = np.c_[0.0, theta[:, q:]], replace(self.control, progress=None)
        solution = optimum(alone, start, alone.hessian(self.at_start.h), control)
        theta[:, q:], self._status = solution.theta[:, 1:], self.status
        self._status = solution.status if self._status is Status.CONVERGED else self._status
        self.theta, self.loss = theta, solution.history[-1] * alone.objective.total_weight
        del self.information


def _start(panel: Panel, family: Family) -> tuple[Array, Array]:
    """The largest factor's effects from its groups' means, and each row's curvature there.

    A share is drawn towards a half by one observation, so the curvature is never near zero.
    """
    batch, size = panel.batch, panel.crossing.sizes[-1]
    codes = panel.crossing.codes[-1].astype(np.intp)
    weight = np.bincount(codes, batch.weight, size)
    effects: Any = np.bincount(codes, batch.weighted(np.asarray(batch.y).ravel()), size) / weight
    curvature = np.ones(size)
    if family.has_classes:
        rows = np.bincount(codes, minlength=size)
        effects = family.quantile((rows * effects + 0.5) / (rows + 1))
        curvature = panel.loss.expected().curvature(effects[None], None)[0]
    if batch.offset is not None:
        offset = batch.offset[0]
        usual = np.bincount(codes, batch.weighted(offset), size) / weight
        if family.has_classes and np.abs(offset - usual.take(codes)).max() > _WILD:
            usual = _medians(offset, codes)
        effects = effects - usual
    return effects, batch.weighted(curvature.take(codes))


def _medians(values: Array, codes: Array) -> Array:
    ordered, rows = values[np.lexsort((values, codes))], np.bincount(codes)
    first = np.cumsum(rows) - rows
    return (ordered[first + (rows - 1) // 2] + ordered[first + rows // 2]) / 2
