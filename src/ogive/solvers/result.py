"""What every solver is told, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum

from ogive.types import Array


@dataclass(frozen=True)
class Control:
    tol: float = 1e-4  # the error allowed in a margin, and so four times that in a probability
    max_iter: int | None = None  # None leaves the limit to the solver
    progress: Callable[[int, float], None] | None = None  # told each iteration's number and cost

    def record(self, history: list[float], cost: float) -> None:
        history.append(cost)
        if self.progress is not None:
            self.progress(len(history) - 1, cost)


class Status(Enum):
    CONVERGED = "converged"
    OUT_OF_ITERATIONS = "out of iterations"
    STALLED = "stalled"  # rounding error hides any further progress


@dataclass
class Solution:
    theta: Array
    history: list[float]  # the cost J at the start and after each iteration
    status: Status
