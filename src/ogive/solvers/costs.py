"""Rough times that steer the choice of method, in units of one dense value read (about 0.2 ns).

They depend only on the data's shape, so a fit always takes the same course. A wrong estimate
costs time and never accuracy.
"""

from ogive.objective.hessian import Form, HessianPlan, is_narrow
from ogive.objective.objective import Objective
from ogive.solvers import tuning
from ogive.solvers.curvature import exact_plan


def pass_cost(objective: Objective) -> float:
    source, outputs = objective.source, objective.loss.outputs
    if outputs == 1:  # NumPy reads X twice, and a kernel once
        return tuning.CALL_COST + source.pass_cost * (1 if source.example.compiled else 2)
    products = source.pass_cost * (2 + outputs / tuning.MULTIPLY_ADDS)
    return tuning.CALL_COST + products + tuning.LOSS_COST * outputs * source.n_rows


def hessian_passes(objective: Objective, plan: HessianPlan) -> float:
    """The cost of building and factoring a Hessian, in passes."""
    source, outputs = objective.source, objective.loss.outputs
    n, width, gram = source.n_rows, source.width, plan.share * source.gram_cost
    by_value = tuning.CURVATURE_COST[outputs > 1 and not source.example.compiled]
    cost = source.pass_cost * (1 + outputs / tuning.MULTIPLY_ADDS) + by_value * outputs * n
    if plan.form is Form.COUPLED and outputs > 1:
        pairs = outputs * (outputs - 1) // 2
        cost += (outputs * width) ** 3 / tuning.FLOPS
        if is_narrow(source.example, pairs):
            by_row = width**2 * (tuning.PAIR_COST + pairs / tuning.BLAS_ADDS)
            cost += plan.share * n * (by_row + tuning.ROW_COST * (pairs / 2 + outputs))
        else:
            cost += pairs * (gram + tuning.ROW_COST * n)
    else:
        tail = source.example.tail if plan.bordered else 0
        factoring = (width - tail) ** 2 * (width + 2 * tail) / tuning.FLOPS
        cost += (outputs if plan.form is Form.SEPARATE else 1) * (gram + factoring)
    return cost / pass_cost(objective)


def newton_passes(objective: Objective) -> float:
    """The cost of a whole fit by `QuasiNewton`, for one output.

    The fewer rows there are for each column, the further curvature moves, and the less a sample
    tells of it.
    """
    source, hessians = objective.source, tuning.FIT_HESSIANS
    if source.example.compiled:  # or else sampling saves little
        hessians *= min(2 * (source.width / source.n_rows) ** 0.5, 1)
    return tuning.FIT_PASSES + hessians * hessian_passes(objective, exact_plan(objective))


def dual_passes(objective: Objective) -> float:
    """The cost of a whole fit by `WideSolver`: X·Xᵀ, and then a square problem's Hessians."""
    n, width = objective.source.n_rows, objective.source.width
    hessians = 1 if objective.loss.is_quadratic else tuning.FIT_HESSIANS
    speed = tuning.SINGLE_SPEED if objective.loss.sums_to_zero else 1  # of the passes
    cost = n**2 * (width + hessians * n) / tuning.DUAL_ADDS
    return tuning.FIT_PASSES + cost / pass_cost(objective) * speed
