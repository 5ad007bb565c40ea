"""Newton's method where a Hessian is cheap, and L-BFGS on top of an older one where it is not."""

from collections import deque
from dataclasses import replace

import numpy as np

from ogive.objective.hessian import Form, HessianPlan
from ogive.objective.objective import Objective, Point
from ogive.solvers.costs import hessian_cost, pass_cost
from ogive.solvers.curvature import MAX_COUPLED, InverseHessian, exact_plan, invert_hessian
from ogive.solvers.descent import DescentMethod
from ogive.solvers.stopping import StoppingRule, hidden_gap, least_curvature
from ogive.types import Array

_MEMORY = 20
_FAST = 0.15  # while steps shrink by this factor, the Hessian is good enough
_LAST_DECREMENT = 1e-13  # of the objective: about where fits end
_NEARLY = 1e-5  # of the objective: a decrement at which the Hessian's age starts to matter
_FRESH, _STALE = 0.1, 4.0  # swings since a Hessian was taken
_DOUBT = {Form.SHARED: 30.0, Form.SEPARATE: 6.0, Form.COUPLED: 1.0}
_MORE_ROWS = {Form.SHARED: 1.5, Form.SEPARATE: 2.0, Form.COUPLED: 3.0}  # for the next Hessian
_CHEAP = 2.5  # passes: an exact Hessian at this price is built at every iteration


def first_plan(objective: Objective) -> HessianPlan:
    """The cheapest plan that is likely to be of use."""
    source, one_pass = objective.source, pass_cost(objective)
    exact = exact_plan(objective)
    if exact.bordered or hessian_cost(objective, exact) <= _CHEAP * one_pass:
        return exact
    share = max(2 * source.width / source.n_rows, source.pass_cost / source.gram_cost)
    single = source.width > 32
    plan = HessianPlan(_rounded(share), Form.SHARED, np.float32 if single else np.float64)
    return _coupled_within(objective, plan, 4 * one_pass)


def _rounded(share: float) -> float:
    return share if share < 0.6 else 1.0


def _coupled_within(objective: Objective, plan: HessianPlan, budget: float) -> HessianPlan:
    outputs = objective.loss.outputs
    coupled = replace(plan, form=Form.COUPLED, bordered=plan.bordered and outputs == 1)
    fits = outputs * objective.source.width <= MAX_COUPLED
    return (
        coupled if outputs == 1 or (fits and hessian_cost(objective, coupled) <= budget) else plan
    )


class QuasiNewton(DescentMethod):
    """Builds a better Hessian when slow passes have cost as much, and as many more lie ahead."""

    def __init__(
        self, objective: Objective, inverse: InverseHessian | None = None, keep: bool = False
    ) -> None:
        """`keep` saves each Hessian of the loss, for `retarget`."""
        self.objective, self.inverse, self.keep = objective, inverse, keep
        self.measures = self.measures or keep
        self.anchor: Array | None = None  # where the Hessian was taken
        self.plan = first_plan(objective)  # for the next Hessian
        self.pass_cost = pass_cost(objective)
        self.always = hessian_cost(objective, exact_plan(objective)) <= _CHEAP * self.pass_cost
        self.always &= self.plan.form is Form.COUPLED
        self.pairs: deque[tuple[Array, Array, float]] = deque(maxlen=_MEMORY)
        self.decrements: list[float] = []  # since the last Hessian
        self.passes = self.builds = 0
        self.floor: Array | None = None
        self.is_newton = True  # until a direction comes from anything but an exact Hessian

    def direction(self, point: Point) -> Array:
        if self.anchor is None:
            self.anchor = point.theta
        if self._has_hessian() and not (self.always and self.builds and self.staleness > _FRESH):
            direction = self._solve(point)
            self.decrements.append(abs(self.objective.decrement(point, direction)))
            if not (self._has_earned_a_hessian(point.value) or self._is_too_stale(point)):
                return direction
        self._rebuild(point.theta)
        direction = self._solve(point)
        self.decrements = [abs(self.objective.decrement(point, direction))]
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
        self.staleness = self.objective.evaluate(
            point.theta, point.theta - self.anchor
        ).largest_change
        return self.staleness > _STALE

    def certifies(self, point: Point, rule: StoppingRule) -> bool:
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

    def _rebuild(self, theta: Array) -> None:
        self._discard()  # to free its memory first
        self.plan = plan = self._build(theta)
        self.anchor, self.hessian_error, self.staleness = theta, 0.0, 0.0
        if plan.share < 1 or plan.form is not Form.COUPLED:
            self.hessian_error = max(1 / plan.share, _DOUBT[plan.form])
            separate = plan.form is Form.SHARED and theta.size * theta.shape[1] <= MAX_COUPLED**2
            self.plan = replace(plan, form=Form.SEPARATE) if separate else plan
            self._take_more_rows(_MORE_ROWS[plan.form])
        self.pairs.clear()
        self.builds += 1

    def _take_more_rows(self, factor: float) -> None:
        self.plan = replace(self.plan, share=_rounded(factor * self.plan.share))

    def retarget(self, objective: Objective) -> bool:
        rise = objective.penalty.l2 - self.objective.penalty.l2
        self.objective, self.decrements, self.floor = objective, [], None
        if (
            self.hessian_error
            and hessian_cost(objective, exact_plan(objective)) < 25 * self.pass_cost
        ):
            self._discard()  # the fits to come will repay an exact one
        self._repenalise(rise)
        if not self._has_hessian():
            self._take_more_rows(np.inf if self.plan.share > 0.02 else 3)
        return True

    # These six are all that `ProximalNewton` does differently.

    def _has_hessian(self) -> bool:
        return self.inverse is not None

    def _discard(self) -> None:
        self.inverse = None

    def _build(self, theta: Array) -> HessianPlan:
        self.inverse = invert_hessian(self.objective, theta, self.plan, not self.builds, self.keep)
        return self.inverse.plan

    def _learn(self, step: Array, change: Array) -> None:
        if (curvature := float(np.vdot(step, change))) > 0:
            self.pairs.append((step, change, curvature))

    def _repenalise(self, rise: Array) -> None:
        self.inverse = self.inverse and self.inverse.repenalised(self.objective)
        pairs, self.pairs = self.pairs, deque(maxlen=_MEMORY)
        for step, change, _ in list(pairs)[-3:]:
            self._learn(step, change + rise * step)

    def _solve(self, point: Point) -> Array:
        """L-BFGS's two loops, with the factored Hessian as the initial matrix."""
        assert self.inverse is not None
        plan, vector, amounts = self.inverse.plan, -point.gradient, []
        self.is_newton &= not self.pairs and plan.share == 1 and plan.form is Form.COUPLED
        self.name = "elimination+" * plan.bordered + (
            "newton" if self.is_newton else "quasi-newton"
        )
        for step, change, curvature in reversed(self.pairs):
            amounts.append(np.vdot(step, vector) / curvature)
            vector = vector - amounts[-1] * change
        vector = self.inverse(vector)
        for (step, change, curvature), amount in zip(self.pairs, reversed(amounts), strict=True):
            vector += (amount - np.vdot(change, vector) / curvature) * step
        return vector

    def observe(self, before: Point, after: Point, fraction: float) -> None:
        self.passes += 1
        self.staleness += after.largest_change
        if self.always and self.builds:
            return
        self._learn(after.theta - before.theta, after.gradient - before.gradient)
        if fraction < 0.1 or (fraction < 1 and not self.builds):  # this Hessian is far out
            self._take_more_rows(2)
            self._discard()

    def try_harder(self) -> bool:
        exact = _coupled_within(
            self.objective, replace(self.plan, share=1.0, dtype=np.float64), np.inf
        )
        is_exact = self.always and self.builds and self.plan.dtype == np.float64
        if is_exact and self._has_hessian():
            return False
        self.plan, self.always = exact, True
        self._discard()
        return True
