"""Rough times that steer the choice of method, in units of one dense value read (about 0.2 ns).

They depend only on the data's shape, so a fit always takes the same course. A wrong estimate
costs time and never accuracy.
"""

from ogive.objective.hessian import Form, HessianPlan
from ogive.objective.objective import Objective

_PYTHON = 200_000  # the interpreter's part of any pass


def pass_cost(objective: Objective) -> float:
    source, outputs = objective.source, objective.loss.outputs
    if outputs == 1:
        return _PYTHON + source.pass_cost * (1 if source.example.compiled else 2)
    return _PYTHON + source.pass_cost * (2 + outputs / 5) + 50 * outputs * source.n_rows


def hessian_cost(objective: Objective, plan: HessianPlan) -> float:
    source, outputs = objective.source, objective.loss.outputs
    margins = source.pass_cost * (1 + outputs / 5) + 40 * outputs * source.n_rows
    if plan.form is Form.COUPLED and outputs > 1:
        size = outputs * source.width
        return margins + plan.share * source.n_rows * size * (10 + size / 50) + size**3 / 40
    blocks = outputs if plan.form is Form.SEPARATE else 1
    tail = source.example.tail if plan.bordered else 0
    factoring = (source.width - tail) ** 2 * (source.width + 2 * tail) / 40
    return margins + blocks * (plan.share * source.gram_cost + factoring)
