"""Proximal Newton for more coefficients than a whole Hessian can serve.

Each direction comes from sweeps over X's columns, from the Hessian of only the coefficients in
play, or where the rows are not in memory, from conjugate gradients.
"""

from functools import cached_property

import numpy as np

from ogive.data.sources.source import MemorySource
from ogive.objective.hessian import chosen_hessian
from ogive.objective.objective import Objective, Point
from ogive.penalties.penalty import NonSmooth
from ogive.solvers import tuning
from ogive.solvers.descent import DescentMethod
from ogive.solvers.proximal.implicit import ImplicitQuadratic
from ogive.solvers.proximal.quadratic import DenseQuadratic, finish
from ogive.solvers.proximal.rooted import drowns_penalty, minimise_by_root
from ogive.solvers.proximal.sweeper import Sweeper
from ogive.solvers.result import joined
from ogive.solvers.stopping import StoppingRule, hidden_gap, least_curvature
from ogive.types import Array


class SweepingNewton(DescentMethod):
    name, measures = "", True

    def __init__(self, objective: Objective, tol: float, keep: bool = False) -> None:
        super().__init__(objective, min(tol, tuning.TOL))
        source = objective.source
        self.sweeper = Sweeper(source) if isinstance(source, MemorySource) else None
        self.enough = tuning.LOOSE_SWEEP
        # The gain from moving one typical row's linear predictor by a twentieth of `tol`.
        weight = objective.total_weight / source.n_rows
        self.least_gain = tuning.GAP * (self.tol * objective.unit) ** 2 * weight
        self.exact = self.sweeper is None  # whether sweeps alone will not do
        self.is_dense = False  # whether the last direction came from a Hessian
        self.fall = np.inf  # of the objective, in the last step
        self.step = np.zeros(objective.origin.shape)  # the last direction
        self.hidden = np.inf  # the gap that the last check could not rule out
        self.damping = 0.0  # as a share of the curvature at the origin

    def direction(self, point: Point) -> Array:
        """Where rows are saturated the model is flat, and its minimum may be far off. So a model
        that promises a fall of several times the objective's size is damped."""
        while True:
            self.step = step = self._minimum(self._damped(), point) - point.theta
            fall, most = self.objective.decrement(point, step), tuning.MARQUARDT_RANGE[1]
            if abs(fall) <= tuning.OVERSHOOT * abs(point.value) or self.damping > most:
                return step
            self._damp()

    def _damp(self) -> None:
        self.damping = max(tuning.DECADE * self.damping, tuning.MARQUARDT)

    def _damped(self) -> Objective:
        """Levenberg and Marquardt's model. It serves only for curvature, never for a gradient."""
        objective = self.objective
        if not self.damping:
            return objective
        return objective.with_penalty(objective.penalty.plus_ridge(self.damping * self._curvature))

    @cached_property
    def _curvature(self) -> Array:
        diagonal = self.objective.hessian_moments(self.objective.origin)[1].mean(axis=0)
        return np.r_[0, diagonal[1:]]

    def _minimum(self, objective: Objective, point: Point) -> Array:
        x, sweeper = point.theta, self.sweeper
        if sweeper is not None:
            chosen = _chosen(point, self.objective.nonsmooth)
            price = _hessian_price(sweeper.source, int(np.count_nonzero(chosen)))
            self.is_dense = price < np.inf and (self.exact or sweeper.spent >= price)
            self.name = joined(
                self.name, "proximal-newton" if self.is_dense else "coordinate-descent"
            )
            if self.is_dense:
                return _by_hessian(objective, sweeper.source, point, chosen)
            x = sweeper(objective, point, chosen, self.enough, self.least_gain, price)
            if objective.loss.sums_to_zero:  # one coefficient at a time cannot move that way
                x = self.objective.penalty.best_shifted(x)
            if price < np.inf or (sweeper.settled and not self.exact):  # a Hessian can follow
                return x
        self.name = joined(self.name, "proximal-newton-cg")
        model = ImplicitQuadratic(objective, point.theta, sweeper is None)
        return finish(model, point, self.objective.nonsmooth, x, tuning.CG_ROUNDS[sweeper is None])

    def observe(self, before: Point, after: Point, fraction: float) -> None:
        """While Newton's own error slows the fall, closer sweeps would be wasted."""
        fall = max(before.value - after.value, 0.0)
        if 0 < self.fall < np.inf and self.enough >= tuning.CLOSE_SWEEP:
            self.enough = min(
                max(tuning.FORCING * fall / self.fall, tuning.CLOSE_SWEEP), tuning.LOOSE_SWEEP
            )
        self.fall = fall
        if self.sweeper is not None:
            self.sweeper.is_far = fall > tuning.FAR_FALL * abs(after.value)
        if fraction < tuning.FAR_OUT:
            self._damp()
        elif fraction == 1:
            self.damping = self.damping / tuning.DECADE * (self.damping > tuning.MARQUARDT_RANGE[0])

    def certifies(self, point: Point, rule: StoppingRule) -> bool:
        """Sweeps are slow along flat directions, so also ask the optimality conditions."""
        damped, self.damping = self.damping, 0.0
        if rule.tol >= 1 or (self.is_dense and not damped):
            return True
        hidden = self._hidden_gap(point, rule)
        if not rule.allows_hidden(hidden, point.value):  # it may be only what the step removes
            after = self.objective.evaluate(self.objective.start(point.theta + self.step))
            hidden = self._hidden_gap(after, rule)
        if rule.allows_hidden(hidden, point.value):
            return True
        self.exact |= not hidden < self.hidden / tuning.DECADE
        self.hidden, self.enough, self.least_gain = hidden, tuning.EXACT_SWEEP / tuning.DECADE, 0.0
        return False

    def _hidden_gap(self, point: Point, rule: StoppingRule) -> float:
        objective = self.objective
        violation = objective.nonsmooth.violation(point.theta, point.gradient)
        violation[objective.nonsmooth.outweighs(violation, tuning.DECADE * rule.tol)] = 0
        known = self.sweeper.diagonal if self.sweeper and not self.is_dense else None
        if known is None or violation[known == 0].any():
            known = objective.hessian_moments(point.theta)[1]
        return hidden_gap(violation, least_curvature(objective, known))

    def retarget(self, objective: Objective) -> bool:
        self.objective, self.name = objective, ""
        self.enough, self.fall, self.hidden = tuning.CLOSE_SWEEP, np.inf, np.inf
        return True

    def try_harder(self) -> bool:
        was_exact, self.exact = self.exact, True
        return not was_exact


def _hessian_price(source: MemorySource, size: int) -> float:
    """Of one exact step on so many coefficients, in the units of `solvers.costs`."""
    if size > tuning.MAX_COUPLED:
        return np.inf
    filled = min(source.pass_cost / (source.n_rows * source.width), 1.0)
    by_pair = min(tuning.GRAM_COST, tuning.SPARSE_GRAM_COST * filled**2)
    arithmetic = size**2 * (source.n_rows * by_pair + size / tuning.ACTIVE_SET_FLOPS)
    return (
        tuning.HESSIAN_CALLS * tuning.CALL_COST
        + arithmetic
        + tuning.HESSIAN_PASSES * source.pass_cost
    )


def _by_hessian(objective: Objective, source: MemorySource, point: Point, chosen: Array) -> Array:
    """Minimise the model exactly, on the Hessian of the chosen coefficients alone."""
    loss, (outputs, columns) = objective.loss, np.nonzero(chosen)
    matrix = chosen_hessian(
        loss, objective.linear_predictor(point.theta), outputs, columns, source.batch
    )
    part, x = objective.with_penalty(objective.penalty.columns(columns)), point.theta.copy()
    own = Point(point.theta[chosen][None], point.value, point.gradient[chosen][None])
    if drowns_penalty(part, matrix, own.theta):
        x[chosen] = minimise_by_root(objective.restricted(columns), own)[0]
    else:
        x[chosen] = DenseQuadratic(matrix, part.penalty, True).minimise(own, part.nonsmooth)[0]
    return x


def _chosen(point: Point, nonsmooth: NonSmooth) -> Array:
    """The coefficients in use, and the likeliest to join. Far from the optimum, most would."""
    scores, least = nonsmooth.scores(point.theta, point.gradient), tuning.LIKELY[0]
    held = np.isinf(scores)
    most = tuning.CHEAP_GROWTH * max(int(held.sum()), tuning.FIRST_COLUMNS)
    outside = scores[~held & (scores > least)]
    return scores >= (np.partition(outside, -most)[-most] if len(outside) > most else least)
