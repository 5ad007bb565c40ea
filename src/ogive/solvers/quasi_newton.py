"""Newton's method where a Hessian is cheap, and L-BFGS on top of an older one where it is not."""

from collections import deque
from dataclasses import replace

import numpy as np

from ogive.objective.hessian import Form, HessianPlan
from ogive.objective.objective import Objective, Point
from ogive.solvers.costs import hessian_cost, pass_cost
from ogive.solvers.curvature import MAX_COUPLED, InverseHessian, invert_hessian
from ogive.solvers.descent import Method
from ogive.solvers.stopping import StoppingRule, hidden_gap, least_curvature
from ogive.types import Array

_MEMORY = 20
_FAST = 0.15  # while steps shrink by this factor, the Hessian is good enough
_LAST_DECREMENT = 1e-13  # of the objective: about where fits end
_NEARLY = 1e-5  # of the objective: a decrement at which the Hessian's age starts to matter
_STALE = 4.0
_DOUBT = {Form.SHARED: 30.0, Form.SEPARATE: 6.0, Form.COUPLED: 1.0}
_CHEAP = 2.5  # passes: an exact Hessian at this price is built at every iteration


def first_plan(objective: Objective) -> HessianPlan:
    """The cheapest plan that is likely to be of use."""
    source, one_pass = objective.source, pass_cost(objective)
    if hessian_cost(objective, HessianPlan()) <= _CHEAP * one_pass:
        return HessianPlan()
    share = max(2 * source.width / source.n_rows, source.pass_cost / source.gram_cost)
    single = source.width > 32
    plan = HessianPlan(_rounded(share), Form.SHARED, np.float32 if single else np.float64)
    return _coupled_within(objective, plan, 4 * one_pass)


def _rounded(share: float) -> float:
    return share if share < 0.6 else 1.0


def _coupled_within(objective: Objective, plan: HessianPlan, budget: float) -> HessianPlan:
    coupled, outputs = replace(plan, form=Form.COUPLED), objective.loss.outputs
    fits = outputs * objective.source.width <= MAX_COUPLED
    return (
        coupled if outputs == 1 or (fits and hessian_cost(objective, coupled) <= budget) else plan
    )


class QuasiNewton(Method):
    """Builds a better Hessian when slow passes have cost as much, and as many more lie ahead."""

    def __init__(self, objective: Objective, inverse: InverseHessian | None = None) -> None:
        self.objective, self.inverse = objective, inverse
        self.anchor: Array | None = None  # where the Hessian was taken
        self.plan = first_plan(objective)  # for the next Hessian
        self.pass_cost = pass_cost(objective)
        self.always = hessian_cost(objective, HessianPlan()) <= _CHEAP * self.pass_cost
        self.pairs: deque[tuple[Array, Array, float]] = deque(maxlen=_MEMORY)
        self.decrements: list[float] = []  # since the last Hessian
        self.passes = self.builds = 0
        self.floor: Array | None = None

    def direction(self, point: Point) -> Array:
        if self.anchor is None:
            self.anchor = point.theta
        if self.inverse is not None and not (self.always and self.builds):
            direction = self._from_memory(self.inverse, point.gradient)
            self.decrements.append(abs(float(np.vdot(direction, point.gradient))))
            if not (self._has_earned_a_hessian(point.value) or self._is_too_stale(point)):
                return direction
        self.inverse = None  # free it first
        self.inverse = self._rebuild(point.theta)
        direction = -self.inverse(point.gradient)
        self.decrements = [abs(float(np.vdot(direction, point.gradient)))]
        return direction

    def _has_earned_a_hessian(self, value: float) -> bool:
        if len(self.decrements) < 2 or self.decrements[-1] <= _FAST**2 * self.decrements[-2]:
            return False
        recent = np.log(self.decrements[-4:])
        fall = max((recent[0] - recent[-1]) / (len(recent) - 1), 1e-2)
        ahead = max(recent[-1] - np.log(_LAST_DECREMENT * value), 1.0) / fall
        self.plan = _coupled_within(self.objective, self.plan, self.passes * self.pass_cost)
        price = hessian_cost(self.objective, self.plan) / self.pass_cost
        return bool(price <= min(2 * (len(self.decrements) - 1), 0.6 * ahead))

    def _is_too_stale(self, point: Point) -> bool:
        """A swing of s changes curvature by up to eˢ, so the last steps need a recent Hessian."""
        if self.staleness <= _STALE or self.decrements[-1] > _NEARLY * point.value:
            return False
        self.staleness = self.objective.evaluate(point.theta, point.theta - self.anchor).swing
        return self.staleness > _STALE

    def vouches(self, point: Point, rule: StoppingRule) -> bool:
        """Without coupling, an outlier that is torn between two classes makes both look stiff."""
        if self.inverse is None or self.inverse.plan.form is Form.COUPLED:
            return True
        if self.floor is None:
            diagonal = self.objective.hessian_moments(point.theta)[1]
            self.floor = least_curvature(diagonal, self.objective.penalty.l2)
        if rule.allows_hidden(hidden_gap(point.gradient, self.floor), point.value):
            return True
        self.plan = _coupled_within(self.objective, self.plan, 2 * self.passes * self.pass_cost)
        if self.plan.form is Form.COUPLED:
            self.inverse = None
        return False

    def _rebuild(self, theta: Array) -> InverseHessian:
        inverse = invert_hessian(self.objective, theta, self.plan, thorough=not self.builds)
        self.plan = plan = inverse.plan
        self.anchor, self.doubt, self.staleness = theta, 0.0, 0.0
        if plan.share < 1 or plan.form is not Form.COUPLED:
            self.doubt = max(1 / plan.share, _DOUBT[plan.form])
            separate = plan.form is Form.SHARED and theta.size * theta.shape[1] <= MAX_COUPLED**2
            self.plan = replace(plan, form=Form.SEPARATE) if separate else plan
            self._take_more_rows(1.5 if separate else 3)
        self.pairs.clear()
        self.builds += 1
        return inverse

    def _take_more_rows(self, factor: float) -> None:
        self.plan = replace(self.plan, share=_rounded(factor * self.plan.share))

    def _from_memory(self, inverse: InverseHessian, gradient: Array) -> Array:
        """L-BFGS's two loops, with the factored Hessian as the initial matrix."""
        vector, amounts = -gradient, []
        for step, change, curvature in reversed(self.pairs):
            amounts.append(np.vdot(step, vector) / curvature)
            vector = vector - amounts[-1] * change
        vector = inverse(vector)
        for (step, change, curvature), amount in zip(self.pairs, reversed(amounts), strict=True):
            vector += (amount - np.vdot(change, vector) / curvature) * step
        return vector

    def observe(self, before: Point, after: Point, fraction: float) -> None:
        self.passes += 1
        self.staleness += after.swing
        if self.always and self.builds:
            return
        step, change = after.theta - before.theta, after.gradient - before.gradient
        curvature = float(np.vdot(step, change))
        if curvature > 0:
            self.pairs.append((step, change, curvature))
        if fraction < 0.1 or (fraction < 1 and not self.builds):  # this Hessian is far out
            self._take_more_rows(2)
            self.inverse = None

    def try_harder(self) -> bool:
        exact = _coupled_within(
            self.objective, replace(self.plan, share=1.0, dtype=np.float64), np.inf
        )
        if self.always and self.builds and self.inverse and self.plan.dtype == np.float64:
            return False
        self.plan, self.inverse, self.always = exact, None, True
        return True
