"""Rough times that steer the choice of method, in units of one dense value read (about 0.2 ns).

They depend only on the data's shape, so a fit always takes the same course. A wrong estimate
costs time and never accuracy.
"""

from ogive.objective.hessian import Form, HessianPlan, is_narrow
from ogive.objective.objective import Objective

_PYTHON = 200_000  # the interpreter's part of any pass


def pass_cost(objective: Objective) -> float:
    source, outputs = objective.source, objective.loss.outputs
    if outputs == 1:
        return _PYTHON + source.pass_cost * (1 if source.example.compiled else 2)
    return _PYTHON + source.pass_cost * (2 + outputs / 5) + 50 * outputs * source.n_rows


def hessian_cost(objective: Objective, plan: HessianPlan) -> float:
    source, outputs = objective.source, objective.loss.outputs
    by_value = 40 if source.example.compiled or outputs == 1 else 150
    margins = source.pass_cost * (1 + outputs / 5) + by_value * outputs * source.n_rows
    if plan.form is Form.COUPLED and outputs > 1:
        pairs = outputs * (outputs - 1) // 2
        factoring = (outputs * source.width) ** 3 / 40
        if is_narrow(source.example, pairs):
            by_row = source.width**2 * (1.5 + pairs / 25) + 10 * pairs + 100
            return margins + plan.share * source.n_rows * by_row + factoring
        return margins + pairs * (plan.share * source.gram_cost + 20 * source.n_rows) + factoring
    blocks = outputs if plan.form is Form.SEPARATE else 1
    tail = source.example.tail if plan.bordered else 0
    factoring = (source.width - tail) ** 2 * (source.width + 2 * tail) / 40
    return margins + blocks * (plan.share * source.gram_cost + factoring)
