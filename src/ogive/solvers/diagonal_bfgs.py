"""L-BFGS on the Hessian's diagonal, for sparse rows under a strong penalty.

There the diagonal is nearly the whole Hessian, so that each pass gains about a digit. Newton-CG
would need as many products, and two more passes for each of its steps.
"""

import math

from ogive.data.blocks.sparse import SparseBlock
from ogive.objective.objective import Objective, Point
from ogive.solvers import tuning
from ogive.solvers.descent import DescentMethod
from ogive.solvers.diagonal import CentredDiagonal
from ogive.solvers.newton_cg import NewtonCG
from ogive.solvers.quasi_newton import Memory
from ogive.solvers.sparse_softmax import can_interleave
from ogive.solvers.stopping import StoppingRule, hidden_gap
from ogive.types import Array

_ERROR = 1 / (1 - tuning.DIAGONAL_RATE)  # as `PreconditionedBFGS` derives it


def may_be_easy(objective: Objective) -> bool:
    """Conjugate gradients are the best there is for a quadratic, and cheap in float32."""
    block = objective.source.example
    if not isinstance(block, SparseBlock) or objective.penalty.leaves_columns_free:
        return False
    if objective.loss.is_quadratic or can_interleave(objective):
        return False
    return block.matrix.nnz >= tuning.VALUES_A_COLUMN * block.width


class DiagonalBFGS(DescentMethod):
    """Gives way to `NewtonCG` at the first sign that the problem is not easy."""

    name, takes_many_steps, hessian_error = "", True, _ERROR

    def __init__(self, objective: Objective, tol: float, keep: bool = False) -> None:
        super().__init__(objective, tol, keep)
        self.diagonal: CentredDiagonal | None = None
        self.memory, self.is_stuck = Memory(tuning.DIAGONAL_MEMORY), False
        self.decrements: list[float] = []

    def direction(self, point: Point) -> Array | DescentMethod:
        self.diagonal = self.diagonal or CentredDiagonal(self.objective, point.theta)
        direction = self.memory.direction(point.gradient, self.diagonal, bool(self.memory.pairs))
        decrement = self.objective.decrement(point, direction)
        earlier = (
            self.decrements[-tuning.RECENT] if len(self.decrements) >= tuning.RECENT else math.inf
        )
        is_quick = decrement <= earlier * tuning.DIAGONAL_RATE ** (2 * tuning.RECENT)
        if self.is_stuck or not (is_quick and decrement <= tuning.BOLDEST * abs(point.value)):
            successor = NewtonCG(self.objective, self.tol, self.keep)
            if not self.decrements:  # so the diagonal was taken here
                successor.diagonal, successor.is_stale = self.diagonal, False
            return successor
        self.name = "diagonal-bfgs"
        self.decrements.append(decrement)
        return direction

    def observe(self, before: Point, after: Point, fraction: float) -> None:
        self.memory.learn(after.theta - before.theta, after.gradient - before.gradient)

    def certifies(self, point: Point, rule: StoppingRule) -> bool:
        assert self.diagonal is not None
        gap = hidden_gap(point.gradient, self.diagonal.least_curvature)
        return rule.allows_hidden(gap, point.value)

    def try_harder(self) -> bool:
        self.is_stuck = True
        return True
