"""L-BFGS on a preconditioner that costs about a pass, where a Hessian would cost many."""

import math
from dataclasses import replace

from ogive.data.blocks.dense import DenseBlock
from ogive.objective.hessian import Form
from ogive.objective.objective import Objective, Point
from ogive.solvers import tuning
from ogive.solvers.costs import hessian_passes
from ogive.solvers.curvature import can_factor
from ogive.solvers.descent import DescentMethod
from ogive.solvers.newton_cg import NewtonCG
from ogive.solvers.preconditioners import LowRankInverse, PooledInverse
from ogive.solvers.quasi_newton import Memory, QuasiNewton, first_plan
from ogive.solvers.stopping import StoppingRule, hidden_gap
from ogive.types import Array


class PreconditionedBFGS(DescentMethod):
    """Gives way to a dearer method once the steps that seem to lie ahead would cost more."""

    takes_many_steps = True

    def __init__(self, objective: Objective, tol: float, keep: bool = False) -> None:
        super().__init__(objective, tol, keep)
        self.is_pooled = objective.loss.outputs > 1
        self.is_single = self.is_pooled and isinstance(objective.source.example, DenseBlock)
        self.name = "pooled-bfgs" if self.is_pooled else "low-rank-bfgs"
        self.inverse: PooledInverse | LowRankInverse | None = None
        self.memory, self.is_stuck, self.overshoots = Memory(), False, False
        self.anchor = math.inf  # the objective where the inverse was taken
        self.decrements: list[float] = []  # since then
        self.plan = first_plan(objective)  # for the successor
        self.price = hessian_passes(objective, self.plan) if can_factor(objective) else math.inf
        self.worth = tuning.RESTART + 2 * min(self.price, tuning.CG_PASSES)  # in steps
        if self.is_pooled and self.plan.form is Form.SHARED:
            self.worth = math.inf
            if objective.origin.size * objective.source.width <= tuning.MAX_COUPLED**2:
                self.plan = replace(self.plan, form=Form.SEPARATE)
                self.worth = tuning.RESTART + 4 * hessian_passes(objective, self.plan)

    def direction(self, point: Point) -> Array | DescentMethod:
        if self.inverse is None or self.anchor - point.value > tuning.RENEWAL * point.value:
            kind = PooledInverse if self.is_pooled else LowRankInverse
            self.inverse, self.anchor = kind(self.objective, point.theta), point.value
            self.memory, self.decrements = Memory(tuning.SHORT_MEMORY), []
            self.overshoots = False
        if self.is_stuck or not self.inverse.is_sound:
            return self._successor()
        direction = self.memory.direction(point.gradient, self.inverse, self.overshoots)
        decrement = self.objective.decrement(point, direction)
        if not 0 < decrement < math.inf:
            return direction
        self._judge(decrement, point.value)
        # From the origin, curvature grows many times over, and a full step would saturate rows.
        return direction * min(1.0, tuning.BOLDEST * point.value / decrement)

    def _successor(self) -> DescentMethod:
        if self.price >= tuning.CG_PASSES:
            return NewtonCG(self.objective, self.tol, self.keep)
        successor = QuasiNewton(self.objective, self.tol, self.keep)
        successor.plan = self.plan
        successor.is_single = self.is_single and self.inverse is not None and self.inverse.is_sound
        return successor

    def _judge(self, decrement: float, value: float) -> None:
        """If δ shrinks by r at each step, the condition number is about 1 / (1 − r)².

        The stopping rule divides by 1 − r once, so `hessian_error` is the other half.
        """
        self.decrements.append(decrement)
        recent = self.decrements[-1 - 2 * tuning.TRIAL_STEPS :]
        steps = len(recent) - 1
        fall = max(math.log(recent[0] / decrement) / max(steps, 1), tuning.SLOWEST_FALL)
        self.hessian_error = max(-1 / math.expm1(-fall / 2), tuning.LEAST_ERROR)
        ahead = math.log(decrement / (tuning.LAST_DECREMENT * value)) / fall
        self.is_stuck = steps >= tuning.TRIAL_STEPS and ahead > self.worth

    def observe(self, before: Point, after: Point, fraction: float) -> None:
        self.overshoots |= fraction < 1 and bool(self.memory.pairs)
        self.memory.learn(after.theta - before.theta, after.gradient - before.gradient)

    def certifies(self, point: Point, rule: StoppingRule) -> bool:
        return rule.allows_hidden(self.hidden_gap(point), point.value)

    def hidden_gap(self, point: Point) -> float:
        assert self.inverse is not None
        return hidden_gap(point.gradient, self.inverse.floor)

    def try_harder(self) -> bool:
        self.is_stuck = True
        return True
