"""The classic solvers: gradient descent, and SciPy's optimisers through one adapter.

They work in coordinates where the Hessian is near the identity, so raw columns do not slow them.
The coordinates are renewed between rounds, as the Hessian changes on the way to the optimum.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ogive.errors import InputError, Message, Option
from ogive.objective.objective import Objective, Point
from ogive.solvers import tuning
from ogive.solvers.classic.optimality import Coordinates, coordinates_at, is_optimal
from ogive.solvers.result import Control, Solution, Solver, Status
from ogive.types import Array

SCIPY_METHODS = {"cg": "CG", "bfgs": "BFGS", "lbfgs": "L-BFGS-B", "nelder-mead": "Nelder-Mead"}
NAMES = ("gd", *SCIPY_METHODS)

Function = Callable[[Array], tuple[float, Array]]


class NamedSolver(Solver):
    def __init__(self, name: str) -> None:
        self.name = name
        self.last: Array | None = None

    def solve(self, objective: Objective, control: Control, start: Array | None = None) -> Solution:
        size = objective.origin.size
        if size > (most := tuning.MOST_COEFFICIENTS.get(self.name, size)):
            text = "{} suits at most {:,} coefficients, and this model has {:,}. "
            text += "Use 'auto' or 'lbfgs'."
            raise InputError(Message(text, Option("solver", self.name), most, size))
        per_round = tuning.SIMPLEX_ROUND * size if self.name == "nelder-mead" else tuning.ROUND
        max_iter = tuning.MAX_ROUNDS * per_round if control.max_iter is None else control.max_iter
        point = objective.evaluate(objective.start(self.last if start is None else start))
        point.require_finite()
        history: list[float] = []
        control.record(history, point.value / objective.total_weight)
        status, idle, axes = Status.OUT_OF_ITERATIONS, 0, coordinates_at(objective, point.theta)
        while len(history) <= max_iter and status is Status.OUT_OF_ITERATIONS:
            before, budget = point.value, min(per_round, max_iter + 1 - len(history))
            point = objective.evaluate(
                self._round(objective, point, axes, budget, control, history)
            )
            idle, axes = (
                0 if point.value < before else idle + 1,
                coordinates_at(objective, point.theta),
            )
            # Once rounding ends the progress, a tiny `tol` may fail and the promise still hold.
            is_idle = idle == tuning.IDLE_ROUNDS
            if is_optimal(objective, point, max(control.tol, is_idle * tuning.TOL), axes):
                status = Status.CONVERGED
            elif is_idle and budget < per_round:  # too few iterations were left to get anywhere
                break
            elif is_idle:
                status = Status.STALLED
        self.last = point.theta
        return Solution(point.theta, history, status, self.name)

    def _round(
        self,
        objective: Objective,
        start: Point,
        axes: Coordinates,
        budget: int,
        control: Control,
        history: list[float],
    ) -> Array:
        """Minimise f(u) = objective(θ + √size·T·u) / size, whose Hessian is near the identity."""
        size, shape = abs(start.value) or 1.0, axes.whiten(start.theta).shape

        def moved(u: Array) -> Array:
            return start.theta + np.sqrt(size) * axes.colour(u.reshape(shape))

        def function(u: Array) -> tuple[float, Array]:
            point = objective.evaluate(moved(u))
            return point.value / size, axes.whiten(point.gradient).ravel() / np.sqrt(size)

        def report(f: float) -> None:
            control.record(history, f * size / objective.total_weight)

        gtol = tuning.GAP * max(
            min(control.tol, tuning.TOL), tuning.LEAST_INEXACT_TOL / tuning.DECADE
        )
        if self.name == "gd":
            return moved(_gradient_descent(function, np.zeros(shape).ravel(), budget, gtol, report))
        return moved(_by_scipy(self.name, function, np.zeros(shape).ravel(), budget, gtol, report))


def _gradient_descent(
    function: Function, u: Array, budget: int, gtol: float, report: Callable[[float], None]
) -> Array:
    """u ← u − rate·∇f, with a rate that halves until the cost falls and then grows again."""
    rate, (value, gradient) = 1.0, function(u)
    while budget and rate > tuning.RESOLVED and np.abs(gradient).max() > gtol:
        trial = u - rate * gradient
        trial_value, trial_gradient = function(trial)
        if trial_value < value - tuning.SUFFICIENT * rate * (gradient @ gradient):
            u, value, gradient = trial, trial_value, trial_gradient
            budget, rate = budget - 1, tuning.RATE_GROWTH * rate
            report(value)
        else:
            rate /= 2
    return u


def _by_scipy(
    name: str,
    function: Function,
    u: Array,
    budget: int,
    gtol: float,
    report: Callable[[float], None],
) -> Array:
    from scipy.optimize import minimize

    def callback(intermediate_result: Any) -> None:
        report(intermediate_result.fun)

    call: dict[str, Any] = {"fun": function, "jac": True, "options": {"gtol": gtol}}
    if name == "lbfgs":
        call["options"]["ftol"] = 0.0
    elif name == "nelder-mead":  # it gets no gradient, only a first simplex of about the right size
        reach = max(float(np.linalg.norm(function(u)[1])), gtol)
        simplex = reach * np.vstack([u, np.eye(len(u))])
        options = {
            "initial_simplex": simplex,
            "xatol": tuning.SIMPLEX_TOL * reach,
            "adaptive": len(u) > 2,
        }
        call = {"fun": lambda u: function(u)[0], "options": options}
    call["options"]["maxiter"] = budget
    return minimize(x0=u, method=SCIPY_METHODS[name], callback=callback, **call).x
