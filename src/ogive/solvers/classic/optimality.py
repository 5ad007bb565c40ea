"""The final check on a named solver: is its answer as near the optimum as the promise says?"""

from ogive.objective.objective import Objective, Point
from ogive.solvers.result import Control, Solver, Status
from ogive.solvers.stopping import StoppingRule
from ogive.types import Array


class OptimalityCheck:
    """A small gradient proves little, so this compares with the automatic solver's optimum."""

    def __init__(self, objective: Objective, tol: float, reference: Solver) -> None:
        self.objective, self.tol, self.reference = objective, max(tol, 1e-7), reference
        self.optimum: tuple[Array, float] | None = None

    def passes(self, point: Point, tol: float | None = None) -> bool:
        objective, tol = self.objective, tol or self.tol
        if self.optimum is None:
            solution = self.reference.solve(objective, Control(min(self.tol, 1e-4) / 10))
            if solution.status is not Status.CONVERGED:
                return False
            self.optimum = solution.theta, objective.evaluate(solution.theta).value
        theta, value = self.optimum
        if point.value - value > 5e-3 * tol * max(
            value, StoppingRule(objective, tol).smallest_value
        ):
            return False
        return objective.evaluate(theta, theta - point.theta).movement <= tol
