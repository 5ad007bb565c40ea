"""Coordinate descent on the quadratic model, straight from the columns of X.

Correlated columns make plain sweeps crawl. Momentum cuts their number to about its square root.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ogive.data.sources.source import MemorySource
from ogive.data.threads import stop_if_abandoned
from ogive.families.multinomial import SoftmaxLoss
from ogive.objective.objective import Objective, Point
from ogive.solvers import tuning
from ogive.solvers.proximal.active_set import least_damping
from ogive.solvers.proximal.columns import Columns, Design
from ogive.types import Array


class Model(NamedTuple):
    """The quadratic model, as `kernels.sweeps` describes it."""

    root: Array
    odds: Array
    by_coordinate: Array
    by_output: Array
    nonsmooth: Array
    start: Array


class Sweeper:
    def __init__(self, source: MemorySource) -> None:
        self.source = source
        self.diagonal = np.empty(0)  # of the last Hessian of the loss, or 0 where not chosen
        self.is_far = True  # from the optimum, which its owner judges
        self.settled = True  # whether the last sweeps came as close as was asked
        self.spent = 0.0  # on them and on any unsettled ones just before, as in `solvers.costs`

    @cached_property
    def _columns(self) -> Columns:
        return Columns(self.source.batch)

    def __call__(
        self,
        objective: Objective,
        point: Point,
        chosen: Array,
        enough: float,
        least_gain: float,
        budget: float,
    ) -> Array:
        """The model's minimum over the `chosen` coefficients, or as near as the `budget` buys."""
        outputs, columns = np.divmod(np.flatnonzero(chosen[:, 1:]), chosen.shape[1] - 1)
        at, ends = (outputs, columns + 1), np.searchsorted(outputs, np.arange(len(chosen) + 1))
        # For the range of single precision, z is in its own unit and the greatest curvature is 1.
        h, odds = self._by_row(objective, point.theta)
        greatest, z_unit = float(h.max()) or 1.0, objective.unit
        root, scale = np.sqrt(h / greatest).astype(np.float32), 1 / (greatest * z_unit**2)
        design, (unit, cross, diagonal) = self._columns.weigh(columns, ends, root, 1 / z_unit)

        corner = np.einsum("ki,ki->k", root, root, dtype=float)
        inverse = np.where(corner > 0, self.source.example.constant / corner, 0.0)
        ridge = scale * objective.penalty.diagonal()[at[1]]
        spread = np.maximum(diagonal - cross**2 * inverse[outputs], tuning.SWEEP_SPREAD * diagonal)
        curvature = spread + ridge + least_damping(spread + ridge)
        model = Model(
            root,
            odds,
            np.array([unit, cross, curvature, ridge, scale * point.gradient[at]]),
            np.array([scale * z_unit * point.gradient[:, 0], inverse]),
            objective.nonsmooth.packed(at[1], scale),
            np.concatenate([point.theta[at], np.zeros(len(chosen))]),
        )
        self.diagonal = np.zeros(chosen.shape)
        self.diagonal[at] = diagonal / scale
        self.diagonal[:, 0] = greatest * corner * self.source.example.constant
        cost = design.cost() + tuning.SWEEP_ROW_COST * root.size + tuning.SWEEP_CALL_COST
        most = min(budget / cost, tuning.MOST_SWEEPS)
        found, sweeps = _minimise(design, model, enough, scale * least_gain, most)
        self.spent = sweeps * cost + (0.0 if self.settled else self.spent)
        self.settled = sweeps < most

        x, intercepts = point.theta.copy(), z_unit * found[len(columns) :]
        x[at] = found[: len(columns)]
        x[:, 0] += intercepts - intercepts.mean() if objective.loss.sums_to_zero else intercepts
        return x

    def _by_row(self, objective: Objective, theta: Array) -> tuple[Array, Array]:
        """Each row's curvature, and the model's `odds`.

        A row far on the wrong side has little curvature, and asks for a step that overshoots. So
        early steps give it more, as LogitBoost does (Friedman, Hastie and Tibshirani, 2000).
        """
        loss, batch = objective.loss, self.source.batch
        is_level = loss.is_quadratic  # its curvature does not depend on z
        z = np.zeros((1, batch.block.n_rows)) if is_level else objective.linear_predictor(theta)
        curvature = loss.curvature(z, batch.y)
        if self.is_far and not is_level:
            curvature = np.maximum(
                curvature, np.abs(loss.evaluate(z, batch.y)[1]) / tuning.FARTHEST
            )
        h = objective.scale * batch.weighted(curvature)
        if not isinstance(loss, SoftmaxLoss):
            return h, np.empty((0, 0), np.float32)
        p = loss.probabilities(z)  # the exact curvature is p·(1 − p)
        return h, (p / np.sqrt(np.maximum(curvature, p / tuning.MOST_ODDS + 1e-300))).astype(
            np.float32
        )


def _minimise(
    design: Design, model: Model, enough: float, least_gain: float, most: float
) -> tuple[Array, int]:
    """Sweep until the last gains are `enough` times the whole. Also returns the number of sweeps.

    Nesterov's momentum starts again whenever the model rises (O'Donoghue and Candès, 2015). Each
    of its sweeps is shuffled: a fixed order makes it unstable, and is slower by the square of their
    number where columns share a common factor (Lee and Wright, 2019).
    """
    from ogive.kernels.sweeps import extrapolate, model_value, sweep

    columns, terms = tuple(design), tuple(model)  # Numba recognises plain tuples much faster
    state = model.start.copy(), np.zeros_like(model.root), np.zeros(model.odds.shape[1])
    done, gained, gain, last = 0, 0.0, np.inf, np.inf
    while done < tuning.PLAIN_SWEEPS or gain < tuning.QUICK * last:
        last, gain = gain, sweep(columns, terms, state, 0, tuning.REVISITS)
        done, gained = done + 1, gained + gain
        if not gain > max(enough * gained, least_gain):
            return state[0], done

    before = state[0].copy(), state[1].copy(), state[2].copy()
    values, run = [model_value(terms, state)], 0
    while done < most:
        stop_if_abandoned()
        extrapolate(state, before, model.odds, run / (run + 3))
        state, before = before, state
        sweep(columns, terms, state, done, 0.0)
        values.append(model_value(terms, state))
        done, run = done + 1, run + 1 if values[-1] < values[-2] else 0
        lowest, recent = min(values[-2:]), max(done // tuning.RECENT_SHARE, tuning.LEAST_RECENT)
        least = max(-enough * lowest, least_gain)
        if len(values) > recent and not values[-1 - recent] - lowest > least:
            break
    return (state if run else before)[0], done
