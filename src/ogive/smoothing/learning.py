"""Learn a prior's variances and the coefficients together.

Each round takes the loss's curvature, climbs the marginal likelihood of that quadratic model with
no pass over the rows, and then descends the true objective under the new prior.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ogive.objective.hessian import HessianPlan
from ogive.objective.objective import Objective, Point
from ogive.penalties.penalty import Penalty
from ogive.smoothing.posterior import Curvature, Posterior
from ogive.smoothing.prior import Prior
from ogive.solvers.descent import DescentMethod, descend
from ogive.solvers.quasi_newton import Memory
from ogive.solvers.result import Control, Solution
from ogive.types import Array

CurvatureAt = Callable[[Objective, Array], list[Curvature]]  # at θ

_LEAST_DISPERSION = 1e-12  # of the outcome's variance, for a model that goes through every point
_LEAST_RESIDUAL = 0.1  # of the loss that the rows last gave, however low its quadratic model goes
_UNCOUPLED_GROWTH = 1.25  # of a coefficient outside the core, in one round
_MEMORY = 30


@dataclass(frozen=True)
class Schedule:
    rounds: int = 50  # the most Hessians
    updates: int = 200  # of the variances, on each Hessian
    steps: int = 1  # of descent, between Hessians
    tol: float = 1e-4  # a round that changes no coefficient's edf by more than this is the last
    step_tol: float = 1e-4  # at which that descent may stop sooner
    descends_first: bool = False  # before any update, as a partial Hessian needs


EXACT = Schedule()


@dataclass(frozen=True)
class Learned:
    solution: Solution  # the optimum under `prior`, whose status is to be passed on
    prior: Prior
    posterior: Posterior  # from the last round's curvature
    point: Point  # the last that was evaluated, at or just short of the solution
    settled: bool  # whether the variances stopped changing before the rounds ran out

    @property
    def dispersion(self) -> float:
        return self.posterior.dispersion


class PosteriorBFGS(DescentMethod):
    """L-BFGS that starts from a posterior's covariance."""

    name, takes_many_steps = "quasi-newton", True
    hessian_error = 3.0  # it may have come from a sample, or from another θ

    def __init__(self, objective: Objective, tol: float, posterior: Posterior) -> None:
        super().__init__(objective, tol)
        self.posterior, self.memory = posterior, Memory(_MEMORY)

    def direction(self, point: Point) -> Array:
        return self.memory.direction(point.gradient, self.posterior.solve)

    def observe(self, before: Point, after: Point, fraction: float) -> None:
        self.memory.learn(after.theta - before.theta, after.gradient - before.gradient)


def exact_curvature(objective: Objective, theta: Array) -> list[Curvature]:
    """For one output."""
    return [Curvature.whole(objective.loss_hessian(theta, HessianPlan())[0])]


def learn(
    objective: Objective,
    prior: Prior,
    start: Array | None = None,
    dispersed: bool = False,
    schedule: Schedule = EXACT,
    control: Control | None = None,
    curvature_at: CurvatureAt = exact_curvature,
    dispersion: float | None = None,
) -> Learned:
    """The objective's own penalty is replaced, and `control` is for the last descent.

    If `dispersed`, the loss is half a sum of squares, whose variance is learned too. `dispersion`
    is then a first guess.
    """
    control = control or Control()
    dispersion = (dispersion or objective.unit**2) if dispersed else 1.0
    objective = objective.with_penalty(Penalty(dispersion * prior.precision))
    point, edf = objective.evaluate(objective.start(start)), None
    point.require_finite()
    between = Control(schedule.step_tol, schedule.steps, judges_rows=False)
    for left in reversed(range(schedule.rounds)):
        curvatures = curvature_at(objective, point.theta)
        posterior = Posterior(curvatures, dispersion * prior.precision, dispersion)
        if edf is None and schedule.descends_first:
            # Far from the optimum, each uncoupled coefficient would claim the whole residual.
            method = PosteriorBFGS(objective, control.tol, posterior)
            point = descend(objective, method, point, between)[1]
        edf = posterior.edf if edf is None else edf
        prior, posterior = WorkingModel(objective, point, dispersed).climb(
            prior, posterior, schedule
        )
        settled = bool(np.abs(posterior.edf - edf).max() <= schedule.tol)
        dispersion, edf, before = posterior.dispersion, posterior.edf, objective.penalty
        objective = objective.with_penalty(Penalty(posterior.ridge))
        method = PosteriorBFGS(objective, control.tol, posterior)
        point = objective.repenalised(point, before)
        is_last = settled or not left
        solution, point = descend(objective, method, point, control if is_last else between)
        if is_last:
            break
    return Learned(solution, prior, posterior, point, settled)


def finish(objective: Objective, learned: Learned, control: Control) -> Solution:
    """Go on to the optimum under a prior that was learned with a looser control."""
    objective = objective.with_penalty(Penalty(learned.posterior.ridge))
    method = PosteriorBFGS(objective, control.tol, learned.posterior)
    return descend(objective, method, learned.point, control)[0]


class WorkingModel:
    """The loss, expanded to second order about a point."""

    def __init__(self, objective: Objective, point: Point, dispersed: bool) -> None:
        self.point, self.dispersed = point, dispersed
        self.loss = point.value - objective.penalty.value(point.theta)
        self.pull = objective.penalty.gradient(point.theta)
        self.size = objective.scale * objective.total_weight
        self.least_dispersion = _LEAST_DISPERSION * objective.unit**2

    def climb(
        self, prior: Prior, posterior: Posterior, schedule: Schedule
    ) -> tuple[Prior, Posterior]:
        theta, curvatures, dispersion = self.point.theta, posterior.curvatures, posterior.dispersion
        # The loss's gradient. What a descent has yet to do outside the core is left to it, since
        # it sees their coupling.
        gradient = -self.pull
        in_core = np.zeros(theta.shape, bool)
        for row, own in zip(in_core.reshape(len(curvatures), -1), curvatures, strict=True):
            row[own.core] = True
        gradient += np.where(in_core, self.point.gradient, 0.0)
        # Uncoupled coefficients that say the same would each grow to explain it all.
        largest = np.where(in_core, np.inf, np.square(_UNCOUPLED_GROWTH * theta))
        for _ in range(schedule.updates):
            edf, step = posterior.edf, -posterior.solve(gradient + posterior.ridge * theta)
            prior = prior.updated(np.minimum(np.square(theta + step), largest).sum(axis=0), edf)
            if self.dispersed:
                rise = gradient[0] @ step[0] + curvatures[0].quadratic(step[0]) / 2
                dispersion = self._dispersion(self.loss + rise, edf.sum())
            posterior = Posterior(curvatures, dispersion * prior.precision, dispersion)
            if np.abs(posterior.edf - edf).max() <= schedule.tol / 100:
                break
        return prior, posterior

    def _dispersion(self, loss: float, edf: float) -> float:
        """The residual sum of squares over its degrees of freedom."""
        squares = 2 * max(loss, _LEAST_RESIDUAL * self.loss)
        return max(float(squares / max(self.size - edf, 1.0)), self.least_dispersion)
