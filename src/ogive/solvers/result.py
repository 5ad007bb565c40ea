"""What every solver is told, and what it returns."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum

from ogive.objective.objective import Objective
from ogive.solvers import tuning
from ogive.types import Array


@dataclass(frozen=True)
class Control:
    tol: float = tuning.TOL  # the error allowed in the linear predictor, on the scale of log-odds
    max_iter: int | None = None  # None leaves the limit to the solver
    progress: Callable[[int, float], None] | None = None  # told each iteration's number and cost
    starts_near: bool = False  # whether the start is the optimum of nearly the same rows
    judges_rows: bool = True  # or only the objective, for a fit that only gives a mean loss

    def record(self, history: list[float], cost: float) -> None:
        history.append(cost)
        if self.progress is not None:
            self.progress(len(history) - 1, cost)

    def after(self, iterations: int) -> Control:
        """For an inner solve, which reports no progress, once these iterations are spent."""
        left = None if self.max_iter is None else max(self.max_iter - iterations, 0)
        return replace(self, max_iter=left, progress=None)


class Status(Enum):
    CONVERGED = "converged"
    OUT_OF_ITERATIONS = "out of iterations"
    DIVERGED = "diverged"  # a fixed learning rate is too large
    STALLED = "stalled"  # rounding error hides any further progress


@dataclass
class Solution:
    theta: Array
    history: list[float]  # the cost J at the start and after each iteration
    status: Status
    method: str  # all that ran, joined by "+" from the first or outermost
    safe_rate: float | None = None  # a learning rate that would not diverge


def joined(*methods: str) -> str:
    """One name for methods that ran in this order, with each of them once."""
    return "+".join(dict.fromkeys("+".join(filter(None, methods)).split("+")))


class Solver(ABC):
    """Solves objectives that differ only in their penalty, each from the last one's answer."""

    @abstractmethod
    def solve(
        self, objective: Objective, control: Control, start: Array | None = None
    ) -> Solution: ...
