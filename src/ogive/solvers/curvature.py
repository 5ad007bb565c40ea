"""Build an inverse Hessian to a plan, turning to more exact plans where rounding demands it."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle

import numpy as np

from ogive.data.threads import thread_map
from ogive.objective.hessian import Form, HessianPlan
from ogive.objective.objective import Objective
from ogive.solvers.factor import Cholesky, Solve, floored_inverse, whitening_basis
from ogive.types import Array

MAX_COUPLED = 6000  # coefficients: the exact Hessian then takes 290 MB


class InverseHessian:
    def __init__(self, solves: Sequence[Solve], plan: HessianPlan) -> None:
        self.solves, self.plan = solves, plan

    def __call__(self, gradient: Array) -> Array:
        basis = self.plan.basis
        vectors = gradient if basis is None else gradient @ basis
        if self.plan.form is Form.COUPLED:
            result = np.asarray(self.solves[0](vectors.ravel()), float).reshape(vectors.shape)
        else:
            result = np.array([solve(v) for solve, v in zip(cycle(self.solves), vectors)], float)
        if len(result) > 1:  # softmax's optimum sums to zero over the classes, so steps do too
            result -= result.mean(axis=0)
        return result if basis is None else result @ basis.T


def invert_hessian(
    objective: Objective, theta: Array, plan: HessianPlan, thorough: bool = True
) -> InverseHessian:
    """The result's own `plan` says what was needed."""
    fresh_basis = False
    while True:
        blocks = penalised(objective.loss_hessian(theta, plan), objective, plan)
        factors = thread_map(lambda block: Cholesky(block, not fresh_basis), blocks)  # noqa: B023
        # In a basis, a tiny diagonal is rounding error and not a column's unit.
        scaled = plan.basis is None or min(f.pivots.min() for f in factors) > 1e-12
        if scaled and all(
            f.is_sound and (not thorough or f.is_well_conditioned()) for f in factors
        ):
            return InverseHessian(factors, plan)
        if plan.dtype == np.float64 and not all(np.isfinite(f.diagonal).all() for f in factors):
            raise FloatingPointError("the Hessian is not finite")
        if fresh_basis:
            return InverseHessian([floored_inverse(block) for block in blocks], plan)
        if plan.dtype == np.float32:
            plan = replace(plan, dtype=np.float64)
        elif plan.share < 1:
            plan = replace(plan, share=1.0)
        else:
            root, centre = objective.hessian_root(theta), objective.source.example.centre
            plan = replace(plan, basis=whitening_basis(root, objective.penalty.l2, centre))
            fresh_basis = True


def penalised(blocks: Array, objective: Objective, plan: HessianPlan) -> list[Array]:
    """Add the penalty in place, and make softmax's Hessian invertible."""
    l2, basis = objective.penalty.l2, plan.basis
    outputs = objective.loss.outputs if plan.form is Form.COUPLED else 1
    for block in blocks:
        width = len(block) // outputs
        if basis is None:
            diagonal = block.ravel()[:: len(block) + 1].reshape(outputs, width)
            diagonal += l2
        else:
            block += np.kron(np.eye(outputs), (basis.T * l2) @ basis)  # noqa: PLW2901
        if outputs > 1:
            # Moving every class alike changes no probability. Curvature that way alters no step.
            by_output = block.reshape(outputs, width, outputs, width)
            by_output += np.einsum("kikj->ij", by_output)[:, None] / outputs**2
    return list(blocks)


def sampled_inverse(sample: Objective, theta: Array) -> InverseHessian | None:
    """The inverse Hessian of a sample, if its two halves agree on it.

    A rare flag, an outlier or a heavy weight would make it wrong in some direction. Each of these
    leaves the halves singular or unlike, so agreement vouches for every direction.
    """
    batch, plan = sample.source.batch, HessianPlan()  # type: ignore[attr-defined]
    n = batch.block.n_rows
    halves = [batch.rows(rows) for rows in (slice(0, n // 2), slice(n // 2, n))]
    if not all(half.weight is None or half.weight.any() for half in halves):
        return None
    hessians = thread_map(lambda half: sample.on_sample(half).loss_hessian(theta, plan), halves)
    bare = replace(sample, penalty=sample.penalty.ridge(0.0, len(theta[0]), batch.block.constant))
    first, second = (Cholesky(penalised(half.copy(), bare, plan)[0]) for half in hessians)
    if not (first.is_sound and second.is_sound):
        return None
    if np.abs(np.log(first.pivots / second.pivots)).max() > 0.5:
        return None
    whole = Cholesky(penalised((hessians[0] + hessians[1]) / 2, sample, plan)[0])
    if not whole.is_well_conditioned():
        return None
    return InverseHessian([whole], HessianPlan(share=0.0))
