"""Proximal Newton for more coefficients than a whole Hessian can serve.

Each direction comes from sweeps over X's columns, from the Hessian of only the coefficients in
play, or where the rows are not in memory, from conjugate gradients.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from ogive.data.sources.source import MemorySource
from ogive.objective.hessian import chosen_hessian
from ogive.objective.objective import Objective, Point
from ogive.penalties.penalty import NonSmooth
from ogive.solvers.costs import pass_cost
from ogive.solvers.curvature import MAX_COUPLED
from ogive.solvers.descent import DescentMethod
from ogive.solvers.proximal.implicit import PRODUCTS, ImplicitQuadratic
from ogive.solvers.proximal.quadratic import DenseQuadratic, finish
from ogive.solvers.proximal.sweeper import Sweeper
from ogive.solvers.stopping import StoppingRule, hidden_gap, least_curvature
from ogive.types import Array

_LOOSE, _CLOSE = 0.1, 3e-3  # the range of the kernels' `enough`
_PATIENCE = 16  # slow steps, after which conjugate gradients finish what the sweeps begin
_FIRST_DAMPING = 0.03


class SweepingNewton(DescentMethod):
    measures = True

    def __init__(self, objective: Objective, tol: float) -> None:
        self.objective, source = objective, objective.source
        self.sweeper = Sweeper(source) if isinstance(source, MemorySource) else None
        self.ran: dict[str, None] = {}  # in order
        self.enough = _LOOSE
        # One typical row's margin moving by a tenth of `tol` would gain about this.
        self.least_gain = (
            1e-3 * (tol * objective.unit) ** 2 * objective.total_weight / source.n_rows
        )
        self.exact = self.sweeper is None  # whether sweeps alone will not do
        self.is_dense = False  # whether the last direction came from a Hessian
        self.fall = np.inf  # of the objective, in the last step
        self.slow_steps = 0
        self.damping = 0.0  # as a share of the curvature at the origin

    @property
    def nonsmooth(self) -> NonSmooth:
        assert self.objective.penalty.nonsmooth is not None
        return self.objective.penalty.nonsmooth

    def direction(self, point: Point) -> Array:
        """Where rows are saturated the model is flat, and its minimum may be far off. The objective
        cannot fall below zero, so a model that promises much more than that is damped."""
        while True:
            step = self._minimum(self._damped(), point) - point.theta
            if abs(self.objective.decrement(point, step)) <= 4 * point.value or self.damping > 1e3:
                return step
            self._damp()

    def _note(self, name: str) -> None:
        self.ran[name] = None
        self.name = "+".join(self.ran)

    def _damp(self) -> None:
        self.damping = max(10 * self.damping, _FIRST_DAMPING)

    def _damped(self) -> Objective:
        """Levenberg and Marquardt's model. It serves only for curvature, never for a gradient."""
        objective = self.objective
        if not self.damping:
            return objective
        l2 = objective.penalty.l2 + self.damping * self._first_curvature
        return objective.with_penalty(replace(objective.penalty, l2=l2))

    @cached_property
    def _first_curvature(self) -> Array:
        diagonal = self.objective.hessian_moments(self.objective.origin)[1].mean(axis=0)
        return np.r_[0, diagonal[1:]]

    def _minimum(self, objective: Objective, point: Point) -> Array:
        x, settled = point.theta, False
        if self.sweeper is not None:
            chosen = _chosen(point, self.nonsmooth)
            self.is_dense = self._has_earned_a_hessian(int(chosen.sum()), self.sweeper.spent)
            self._note("proximal-newton" if self.is_dense else "coordinate-descent")
            if self.is_dense:
                return _by_hessian(objective, self.sweeper.source, point, chosen)
            x, settled = self.sweeper(objective, point, chosen, self.enough, self.least_gain)
            if objective.loss.sums_to_zero:  # one coefficient at a time cannot move that way
                x = self.objective.penalty.best_shifted(x)
            settled = settled or int(chosen.sum()) <= MAX_COUPLED  # a Hessian can follow
        if self.exact or not settled or self.slow_steps >= _PATIENCE:
            self._note("proximal-newton-cg")
            model = ImplicitQuadratic(objective, point.theta, self.sweeper is None)
            x = finish(model, point, self.nonsmooth, x, 8 if self.sweeper is None else 3)
            if self.sweeper is not None:
                self.sweeper.spent += model.products * pass_cost(objective)
        return x

    def _has_earned_a_hessian(self, size: int, spent: float) -> bool:
        """Sweeps crawl along correlated columns. Give up on them once they have cost as much as
        a few exact steps would. The costs are in the units of `solvers.costs`."""
        source = self.objective.source
        filled = min(source.pass_cost / (source.n_rows * source.width), 1.0)
        price = source.n_rows * size**2 * min(0.1, 3 * filled**2) + size**3 / 8
        if self.slow_steps >= _PATIENCE:  # count the conjugate gradients that would come next
            spent += PRODUCTS * pass_cost(self.objective)
        return size <= MAX_COUPLED and (self.exact or spent > 2 * price)

    def observe(self, before: Point, after: Point, fraction: float) -> None:
        """While Newton's own error slows the fall, closer sweeps would be wasted."""
        fall = max(before.value - after.value, 0.0)
        if 0 < self.fall < np.inf and self.enough >= _CLOSE:
            self.enough = min(max(0.3 * fall / self.fall, _CLOSE), _LOOSE)
        self.slow_steps += fall > 0.6 * self.fall and fraction == 1
        if self.slow_steps > _PATIENCE + 1 and not self.is_dense:
            self.slow_steps = 0  # conjugate gradients are no quicker here, and cost far more
        self.fall = fall
        if fraction < 0.1:
            self._damp()
        elif fraction == 1:
            self.damping = self.damping / 10 if self.damping > 1e-4 else 0.0

    def certifies(self, point: Point, rule: StoppingRule) -> bool:
        """Sweeps are slow along flat directions, so also ask the optimality conditions."""
        damped, self.damping = self.damping, 0.0
        if rule.tol >= 1 or (self.is_dense and not damped):
            return True
        violation = self.nonsmooth.violation(point.theta, point.gradient)
        violation[np.abs(violation) <= 10 * rule.tol * self.nonsmooth.l1] = 0
        diagonal = self.objective.hessian_moments(point.theta)[1]
        floor = least_curvature(diagonal, self.objective.penalty.l2)
        met = rule.allows_hidden(hidden_gap(violation, floor), point.value)
        self.exact |= not met and self.enough < 1e-4
        if not met:
            self.enough, self.least_gain = 1e-5, 0.0
        return met

    def retarget(self, objective: Objective) -> bool:
        self.objective, self.enough, self.fall, self.ran = objective, _CLOSE, np.inf, {}
        if self.sweeper is not None and not self.is_dense:
            self.sweeper.spent, self.slow_steps = 0.0, 0
        return True

    def try_harder(self) -> bool:
        was_exact, self.exact = self.exact, True
        return not was_exact


def _by_hessian(objective: Objective, source: MemorySource, point: Point, chosen: Array) -> Array:
    """Minimise the model exactly, on the Hessian of the chosen coefficients alone."""
    loss, (outputs, columns) = objective.loss, np.nonzero(chosen)
    matrix = chosen_hessian(
        loss, objective.linear_predictor(point.theta), outputs, columns, source.batch
    )
    penalty, x = objective.penalty.columns(columns), point.theta.copy()
    own = Point(point.theta[chosen][None], point.value, point.gradient[chosen][None])
    assert penalty.nonsmooth is not None
    x[chosen] = DenseQuadratic(matrix, penalty, True).minimise(own, penalty.nonsmooth)[0]
    return x


def _chosen(point: Point, nonsmooth: NonSmooth) -> Array:
    """The coefficients in use, and the likeliest to join. Far from the optimum, most would."""
    held, pull = (
        (point.theta != 0) | (nonsmooth.l1 == 0),
        nonsmooth.pull(point.gradient) / nonsmooth.l1,
    )
    outside, most = pull[~held & (pull > 0.95)], 10 * max(int(held.sum()), 100)
    return held | (pull >= (np.partition(outside, -most)[-most] if len(outside) > most else 0.95))
