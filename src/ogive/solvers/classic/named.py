"""The lectures' solvers: gradient descent, and SciPy's optimisers through one adapter.

They work in coordinates where the Hessian is near the identity, so raw columns do not slow them.
The coordinates are renewed between rounds, as the Hessian changes on the way to the optimum.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from ogive.errors import InputError
from ogive.objective.objective import Objective
from ogive.solvers.classic.optimality import OptimalityCheck
from ogive.solvers.curvature import invert_hessian
from ogive.solvers.diagonal import CentredDiagonal
from ogive.solvers.quasi_newton import first_plan
from ogive.solvers.result import Control, Solution, Solver, Status
from ogive.types import Array

SCIPY_METHODS = {"cg": "CG", "bfgs": "BFGS", "lbfgs": "L-BFGS-B", "nelder-mead": "Nelder-Mead"}
NAMES = ("gd", *SCIPY_METHODS)
_MOST_COEFFICIENTS = {"nelder-mead": 60, "bfgs": 2000}
_WHITEN_UP_TO = 2000  # columns: beyond this, coordinates come from the Hessian's diagonal

Function = Callable[[Array], tuple[float, Array]]


class Coordinates(Protocol):
    """A matrix T for which Tᵀ·H·T is near the identity."""

    def whiten(self, gradient: Array) -> Array:
        """Tᵀ·gradient."""

    def colour(self, vector: Array) -> Array:
        """T·vector."""


class NamedSolver(Solver):
    def __init__(self, name: str, reference: Solver) -> None:
        self.name, self.reference = name, reference
        self.last: Array | None = None

    def solve(self, objective: Objective, control: Control, start: Array | None = None) -> Solution:
        size = objective.origin.size
        if size > _MOST_COEFFICIENTS.get(self.name, size):
            raise InputError(
                f"solver={self.name!r} suits at most {_MOST_COEFFICIENTS[self.name]:,} "
                f"coefficients, and this model has {size:,}. Use 'auto' or 'lbfgs'."
            )
        per_round = 200 * size if self.name == "nelder-mead" else 25
        max_iter = 200 * per_round if control.max_iter is None else control.max_iter
        check = OptimalityCheck(objective, control.tol, self.reference)
        point = objective.evaluate(objective.start(self.last if start is None else start))
        point.require_finite()
        history: list[float] = []
        control.record(history, point.value / objective.total_weight)
        status, idle = Status.OUT_OF_ITERATIONS, 0
        while len(history) <= max_iter:
            before, budget = point.value, min(per_round, max_iter + 1 - len(history))
            theta = self._round(objective, point.theta, point.value, budget, control, history)
            point = objective.evaluate(theta)
            idle = 0 if point.value < before else idle + 1
            if idle == 3 and budget < per_round:  # too few iterations were left to get anywhere
                break
            if check.passes(point) or idle == 3:
                status = Status.CONVERGED if idle < 3 else Status.STALLED
                break
        if status is Status.STALLED and check.passes(point, Control().tol):
            status = Status.CONVERGED
        self.last = point.theta
        return Solution(point.theta, history, status, self.name)

    def _round(
        self,
        objective: Objective,
        theta: Array,
        value: float,
        budget: int,
        control: Control,
        history: list[float],
    ) -> Array:
        """Minimise f(u) = objective(θ + √value·T·u) / value, whose Hessian is near the identity."""
        coordinates, root = _coordinates(objective, theta), np.sqrt(value)
        shape = coordinates.whiten(theta).shape

        def moved(u: Array) -> Array:
            return theta + root * coordinates.colour(u.reshape(shape))

        def function(u: Array) -> tuple[float, Array]:
            point = objective.evaluate(moved(u))
            return point.value / value, coordinates.whiten(point.gradient).ravel() / root

        def report(f: float) -> None:
            control.record(history, f * value / objective.total_weight)

        zero, gtol = np.zeros(shape).ravel(), 1e-3 * max(min(control.tol, 1e-4), 1e-8)
        if self.name == "gd":
            return moved(_gradient_descent(function, zero, budget, gtol, report))
        return moved(_by_scipy(self.name, function, zero, budget, gtol, report))


def _coordinates(objective: Objective, theta: Array) -> Coordinates:
    if objective.source.width > _WHITEN_UP_TO:
        return CentredDiagonal(objective, theta)
    plan = first_plan(objective)
    share = min(1.0, max(plan.share, 50 * objective.source.width / objective.source.n_rows))
    return invert_hessian(objective, theta, replace(plan, share=share, bordered=False))


def _gradient_descent(
    function: Function, u: Array, budget: int, gtol: float, report: Callable[[float], None]
) -> Array:
    """u ← u − rate·∇f, with a rate that halves until the cost falls and then grows again."""
    rate, (value, gradient) = 1.0, function(u)
    while budget and rate > 1e-12 and np.abs(gradient).max() > gtol:
        trial = u - rate * gradient
        trial_value, trial_gradient = function(trial)
        if trial_value < value - 0.25 * rate * (gradient @ gradient):
            u, value, gradient = trial, trial_value, trial_gradient
            budget, rate = budget - 1, 1.3 * rate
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
        options = {"initial_simplex": simplex, "xatol": 1e-3 * reach, "adaptive": len(u) > 2}
        call = {"fun": lambda u: function(u)[0], "options": options}
    call["options"]["maxiter"] = budget
    return minimize(x0=u, method=SCIPY_METHODS[name], callback=callback, **call).x
