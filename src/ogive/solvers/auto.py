"""`solver="auto"`: choose a start and a method from the problem's shape."""

from ogive.objective.objective import Objective, Point
from ogive.solvers.costs import hessian_cost, pass_cost
from ogive.solvers.curvature import InverseHessian, can_factor, sampled_inverse
from ogive.solvers.descent import DescentMethod, descend
from ogive.solvers.newton_cg import NewtonCG
from ogive.solvers.proximal.newton import ProximalNewton
from ogive.solvers.proximal.sweeping import SweepingNewton
from ogive.solvers.quasi_newton import QuasiNewton, first_plan
from ogive.solvers.result import Control, Solution, Solver, Status
from ogive.types import Array

_SAMPLE_SHARE = 1 / 16
_ROUGHLY = Control(tol=3.0, max_iter=25)


class AutoSolver(Solver):
    def __init__(self, continues: bool = False) -> None:
        """`continues` says that more penalties will follow, so Hessians are worth keeping."""
        self.continues = continues
        self.method: DescentMethod | None = None
        self.last: tuple[Objective, Point] | None = None

    def solve(self, objective: Objective, control: Control, start: Array | None = None) -> Solution:
        if start is None and self.last is not None:
            point = objective.repenalised(self.last[1], self.last[0].penalty)
            return self.resume(objective, point, control)
        point, inverse = _starting_point(objective, control, start)
        self.method = self._method(objective, inverse, control)
        return self._descend(objective, point, control)

    def resume(self, objective: Objective, point: Point, control: Control) -> Solution:
        """Go on from a point of this objective, whose loss is that of any earlier call."""
        if self.method is None or not self.method.retarget(objective):
            self.method = self._method(objective, None, control)
        return self._descend(objective, point, control)

    def _descend(self, objective: Objective, point: Point, control: Control) -> Solution:
        assert self.method is not None
        solution, reached = descend(objective, self.method, point, control)
        self.last = objective, reached
        return solution

    def _method(
        self, objective: Objective, inverse: InverseHessian | None, control: Control
    ) -> DescentMethod:
        if objective.penalty.nonsmooth is not None:
            if _dense_hessian_suits(objective):
                return ProximalNewton(objective)
            return SweepingNewton(objective, min(control.tol, 1e-4))
        price = hessian_cost(objective, first_plan(objective)) / pass_cost(objective)
        if can_factor(objective) and price < 40:
            return QuasiNewton(objective, inverse, self.continues)
        return NewtonCG(objective, control.tol)


def _dense_hessian_suits(objective: Objective) -> bool:
    """With kinks. Sweeps need the rows in memory, and gain most where coefficients do not meet."""
    source, size = objective.source, objective.origin.size
    if not source.in_memory:
        return size <= 3000
    return size <= (700 if source.example.is_sparse or objective.loss.outputs > 1 else 2000)


def minimise(objective: Objective, control: Control, start: Array | None = None) -> Solution:
    return AutoSolver().solve(objective, control, start)


def _starting_point(
    objective: Objective, control: Control, start: Array | None
) -> tuple[Point, InverseHessian | None]:
    inverse, expected = None, 0.0
    if start is None and control.max_iter != 0 and (sample := _sample(objective)):
        rough = minimise(sample, _ROUGHLY)
        if rough.status is Status.CONVERGED:
            start, expected = rough.theta, 1.2 * rough.history[-1] * objective.total_weight
            if control is not _ROUGHLY and objective.penalty.nonsmooth is None:
                inverse = sampled_inverse(sample, start)
    point = objective.evaluate(objective.start(start))
    if start is not None and not point.value <= expected:  # it may be worse than no start at all
        origin = objective.evaluate(objective.start())
        return point if point.value <= origin.value else origin, None
    return point, inverse


def _sample(objective: Objective) -> Objective | None:
    """A sample that is much quicker to solve, and still has much to say about every coefficient."""
    source = objective.source
    if source.pass_cost < 400_000:
        return None
    coefficients = objective.origin.size
    size = min(int(_SAMPLE_SHARE * source.n_rows), 2500 * coefficients)
    information = size * objective.loss.curvature(objective.origin[:, :1], None).min()
    if information < 4 * source.width or size < 20 * coefficients or coefficients > 1000:
        return None
    batch = source.sample(size)
    return objective.on_sample(batch) if batch.weight is None or batch.weight.any() else None
