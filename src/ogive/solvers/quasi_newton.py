"""Newton's method where a Hessian is cheap, and L-BFGS on top of an older one where it is not."""

from dataclasses import replace
from typing import Any

import numpy as np

from ogive.data.blocks.coded import CodedBlock
from ogive.data.blocks.dense import DenseBlock
from ogive.objective.hessian import Form, HessianPlan
from ogive.objective.objective import Objective, Point
from ogive.solvers import tuning
from ogive.solvers.costs import hessian_passes
from ogive.solvers.curvature import exact_plan, invert_hessian, sampled_inverse
from ogive.solvers.descent import DescentMethod
from ogive.solvers.memory import Memory
from ogive.solvers.stopping import StoppingRule, hidden_gap, least_curvature
from ogive.types import Array


def first_plan(objective: Objective) -> HessianPlan:
    """The cheapest plan that is likely to be of use."""
    source, exact = objective.source, exact_plan(objective)
    dtype = np.float32 if source.width > tuning.SINGLE_FROM else np.float64
    if exact.bordered or hessian_passes(objective, exact) <= tuning.CHEAP:
        is_dense = isinstance(source.example, DenseBlock) and objective.penalty.nonsmooth is None
        return replace(exact, dtype=dtype) if is_dense else exact
    share = max(
        tuning.LEAST_ROWS * source.width / source.n_rows, source.pass_cost / source.gram_cost
    )
    plan = HessianPlan(
        _rounded(share), Form.SHARED, np.float64 if _is_trapped(objective) else dtype
    )
    return _coupled_within(objective, plan, tuning.COUPLING)


def _is_trapped(objective: Objective) -> bool:
    """A factor's levels add up to the constant, and float32 would lose a penalty this weak."""
    block, l2 = objective.source.example, objective.penalty.diagonal()[-1]
    has_all_levels = isinstance(block, CodedBlock) and block.layout.is_full and block.constant
    return bool(has_all_levels and l2 < tuning.LEAST_PENALTY * objective.total_weight)


def _rounded(share: float) -> float:
    return share if share < tuning.NEARLY_ALL else 1.0


def _coupled_within(objective: Objective, plan: HessianPlan, budget: float) -> HessianPlan:
    outputs = objective.loss.outputs
    coupled = replace(plan, form=Form.COUPLED, bordered=plan.bordered and outputs == 1)
    fits = outputs * objective.source.width <= tuning.MAX_COUPLED
    pays = outputs == 1 or (fits and hessian_passes(objective, coupled) <= budget)
    return coupled if pays else plan


class QuasiNewton(DescentMethod):
    """Builds a better Hessian when slow passes have cost as much, and as many more lie ahead."""

    def __init__(self, objective: Objective, tol: float, keep: bool = False) -> None:
        super().__init__(objective, tol, keep)
        self.hessian: Any = None  # an `InverseHessian`, or the model that `ProximalNewton` keeps
        self.is_coupled = True  # whether that has the blocks between outputs
        block = objective.source.example  # whose kernel may measure every step in any case
        is_free = (
            block.compiled and isinstance(block, DenseBlock) and objective.loss.formula is not None
        )
        self.measures = self.measures or keep or is_free
        self.anchor: Array | None = None  # where the Hessian was taken
        self.plan = first_plan(objective)  # for the next Hessian
        self.always = hessian_passes(objective, exact_plan(objective)) <= tuning.CHEAP
        self.always &= self.plan.form is Form.COUPLED
        self.memory = Memory()
        self.decrements: list[float] = []  # since the last Hessian
        self.passes = self.builds = 0
        self.floor: Array | None = None
        self.is_newton = True  # until a direction comes from anything but an exact Hessian

    def start_from(self, sample: Objective, theta: Array) -> None:
        if sample.penalty.nonsmooth is None:
            self.hessian = sampled_inverse(sample, theta)

    def start_near(self) -> None:
        """One Hessian will serve to the end, so it should be a good one."""
        if self.plan.form is not Form.COUPLED:
            plan = _coupled_within(self.objective, replace(self.plan, share=1.0), tuning.PATH_PRICE)
            self.plan = plan if plan.form is Form.COUPLED else self.plan

    def direction(self, point: Point) -> Array:
        if self.anchor is None:
            self.anchor = point.theta
        is_due = self.always and self.builds and self.staleness > tuning.FRESH
        if self.hessian and not is_due:
            direction = self._solve(point)
            self.decrements.append(abs(self.objective.decrement(point, direction)))
            if not (self._has_earned_a_hessian(point.value) or self._is_too_stale(point)):
                return direction
        self._rebuild(point.theta)
        direction = self._solve(point)
        self.decrements = [abs(self.objective.decrement(point, direction))]
        return direction

    def _has_earned_a_hessian(self, value: float) -> bool:
        steps, recent = len(self.decrements) - 1, self.decrements[-1 - tuning.RECENT :]
        if not steps or recent[-1] <= tuning.FAST**2 * recent[-2]:
            return False
        fall = max(
            np.log(np.divide(recent[0], recent[-1])) / (len(recent) - 1), tuning.SLOWEST_FALL
        )
        ahead = max(np.log(np.divide(recent[-1], tuning.LAST_DECREMENT * abs(value))), 1.0) / fall
        self.plan = _coupled_within(self.objective, self.plan, self.passes)
        price = hessian_passes(self.objective, self.plan)
        price *= tuning.SINGLE_SPEED if self.is_single else 1
        return bool(price <= min(tuning.PAYBACK * steps, tuning.SAVED * ahead))

    def _is_too_stale(self, point: Point) -> bool:
        """A change of s in z changes curvature by up to eˢ, so last steps need a recent Hessian."""
        if self.staleness <= tuning.STALE or self.decrements[-1] > tuning.NEARLY * abs(point.value):
            return False
        step = point.theta - self.anchor
        self.staleness = self.objective.evaluate(point.theta, step).largest_change
        return self.staleness > tuning.STALE

    def certifies(self, point: Point, rule: StoppingRule) -> bool:
        """Without coupling, an outlier that is torn between two classes makes both look stiff."""
        if self.is_coupled or self.hessian is None:
            return True
        if self.floor is None:
            diagonal = self.objective.hessian_moments(point.theta)[1]
            self.floor = least_curvature(self.objective, diagonal)
        if rule.allows_hidden(hidden_gap(point.gradient, self.floor), point.value):
            return True
        self.plan = _coupled_within(self.objective, self.plan, tuning.PAYBACK * self.passes)
        if self.plan.form is Form.COUPLED:
            self.hessian = None
        return False

    def _rebuild(self, theta: Array) -> None:
        self.hessian = None  # to free its memory first
        self.plan = plan = self._build(theta)
        self.is_coupled = plan.form is Form.COUPLED
        # Only the certificate of an uncoupled Hessian would notice what float32 loses.
        self.is_single &= not self.is_coupled and plan.dtype == np.float32
        self.anchor, self.hessian_error, self.staleness = theta, 0.0, 0.0
        if plan.share < 1 or not self.is_coupled:
            self.hessian_error = max(1 / plan.share, tuning.HESSIAN_ERROR[plan.form])
            fits = theta.size * theta.shape[1] <= tuning.MAX_COUPLED**2
            separate = fits and plan.form is Form.SHARED
            self.plan = replace(plan, form=Form.SEPARATE) if separate else plan
            self._take_more_rows(tuning.MORE_ROWS[plan.form])
        self.memory = Memory()
        self.builds += 1

    def _take_more_rows(self, factor: float) -> None:
        self.plan = replace(self.plan, share=_rounded(factor * self.plan.share))

    def retarget(self, objective: Objective) -> bool:
        rise = objective.penalty.diagonal() - self.objective.penalty.diagonal()
        self.objective, self.decrements, self.floor = objective, [], None
        self.is_newton, price = True, hessian_passes(objective, exact_plan(objective))
        if self.hessian_error and price < tuning.PATH_PRICE:
            self.hessian = None  # the fits to come will repay an exact one
        self._repenalise(rise)
        if self.hessian is None:
            self._take_more_rows(
                np.inf if self.plan.share > tuning.PATH_SHARE else tuning.MORE_ROWS[-1]
            )
        return True

    # These four are all that `ProximalNewton` does differently.

    def _build(self, theta: Array) -> HessianPlan:
        self.hessian = invert_hessian(self.objective, theta, self.plan, not self.builds, self.keep)
        return self.hessian.plan

    def _learn(self, step: Array, change: Array) -> None:
        self.memory.learn(step, change)

    def _repenalise(self, rise: Array) -> None:
        self.hessian = self.hessian and self.hessian.repenalised(self.objective)
        pairs, self.memory = self.memory.recent(tuning.RECENT), Memory()
        for step, change in pairs:
            self._learn(step, change + (rise * step.reshape(-1, len(rise))).ravel())

    def _solve(self, point: Point) -> Array:
        plan = self.hessian.plan
        self.is_newton &= not self.memory and plan.is_exact
        self.name = "elimination+" * plan.bordered + "quasi-" * (not self.is_newton) + "newton"
        return self.memory.direction(point.gradient, self.hessian)

    def observe(self, before: Point, after: Point, fraction: float) -> None:
        self.passes += 1
        self.staleness += after.largest_change
        if self.always and self.builds:
            return
        self._learn(after.theta - before.theta, after.gradient - before.gradient)
        if fraction < tuning.FAR_OUT or (
            fraction < 1 and not self.builds
        ):  # this Hessian is far out
            self._take_more_rows(tuning.MORE_ROWS[1])
            self.hessian = None

    def try_harder(self) -> bool:
        exact = replace(self.plan, share=1.0, dtype=np.float64)
        is_exact = self.always and self.builds and self.plan.dtype == np.float64
        if is_exact and self.hessian:
            return False
        self.plan, self.always = _coupled_within(self.objective, exact, np.inf), True
        self.hessian = None
        return True
