"""Build an inverse Hessian to a plan, turning to more exact plans where rounding demands it."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle
from typing import Any

import numpy as np

from ogive.data.threads import thread_map
from ogive.objective.hessian import Form, HessianPlan
from ogive.objective.objective import Objective
from ogive.solvers import tuning
from ogive.solvers.factorisation import (
    BorderedFactorisation,
    Cholesky,
    Factorisation,
    FlooredFactorisation,
    require_finite,
    whitening_basis,
)
from ogive.types import Array


def can_factor(objective: Objective) -> bool:
    width, tail, loss = objective.source.width, objective.source.example.tail, objective.loss
    blocks = loss.outputs if tail and loss.sums_to_zero else 1  # see `exact_plan`
    return max(blocks / tuning.BORDERED_BLOCKS, 1) * (width - tail) * width <= tuning.MAX_COUPLED**2


def exact_plan(objective: Objective) -> HessianPlan:
    """The exact Hessian, except that with a large factor it leaves out the coupling of outputs."""
    if not objective.source.example.tail:
        return HessianPlan()
    form = Form.COUPLED if objective.loss.outputs == 1 else Form.SEPARATE
    return HessianPlan(form=form, bordered=True)


class InverseHessian:
    def __init__(
        self,
        factors: Sequence[Factorisation],
        plan: HessianPlan,
        objective: Objective,
        kept: Any = None,
    ) -> None:
        """`kept` is the loss's own Hessian, from which `repenalised` works."""
        self.factors, self.plan, self.kept = factors, plan, kept
        self.sums_to_zero = objective.loss.sums_to_zero

    def __call__(self, gradient: Array) -> Array:
        if len(gradient) == 1 and self.plan.basis is None:
            return self.factors[0](gradient[0])[None].astype(float, copy=False)
        return self.colour(self.whiten(gradient))

    def whiten(self, gradient: Array) -> Array:
        basis = self.plan.basis
        return self._by_block(
            "whiten", self._balanced(gradient if basis is None else gradient @ basis)
        )

    def colour(self, vector: Array) -> Array:
        result = self._balanced(self._by_block("colour", vector))
        return result if self.plan.basis is None else result @ self.plan.basis.T

    def _balanced(self, vectors: Array) -> Array:
        """Softmax's optimum sums to zero over the classes, so steps do too."""
        return vectors - vectors.mean(axis=0) if self.sums_to_zero else vectors

    def _by_block(self, half: str, vectors: Array) -> Array:
        vectors = np.asarray(vectors, float)
        if self.plan.form is Form.COUPLED:
            result = getattr(self.factors[0], half)(vectors.ravel())
            return np.asarray(result, float).reshape(vectors.shape)
        return np.array([getattr(f, half)(v) for f, v in zip(cycle(self.factors), vectors)], float)

    def is_accurate(self) -> bool:
        """Whether one solve is good to about ten digits."""
        return self.plan.basis is None and all(f.exceeds(tuning.ACCURATE) for f in self.factors)

    def repenalised(self, objective: Objective) -> InverseHessian | None:
        """The same Hessian of the loss with this objective's penalty, if that is sound."""
        if self.kept is None or self.plan.basis is not None:
            return None
        if self.plan.bordered:
            return _bordered_inverse(self.kept, objective, self.plan)
        factors = thread_map(Cholesky, penalised(self.kept.copy(), objective, self.plan))
        if all(f.is_sound and f.exceeds() for f in factors):
            return InverseHessian(factors, self.plan, objective, self.kept)
        return None


def _bordered_inverse(blocks: Any, objective: Objective, plan: HessianPlan) -> InverseHessian:
    factors = thread_map(
        lambda block: BorderedFactorisation(block, objective.penalty.diagonal()), blocks
    )
    return InverseHessian(factors, plan, objective, blocks)


def invert_hessian(
    objective: Objective, theta: Array, plan: HessianPlan, thorough: bool = True, keep: bool = False
) -> InverseHessian:
    """The result's own `plan` says what was needed."""
    if plan.bordered:
        return _bordered_inverse(objective.loss_hessian(theta, plan), objective, plan)
    fresh_basis = False
    while True:
        of_loss = objective.loss_hessian(theta, plan)
        blocks = penalised(of_loss.copy() if keep else of_loss, objective, plan)
        factors = thread_map(lambda block: Cholesky(block, not fresh_basis), blocks)  # noqa: B023
        # In a basis, a tiny diagonal is rounding error and not a column's unit.
        scaled = plan.basis is None or min(f.pivots.min() for f in factors) > tuning.RESOLVED
        if scaled and all(f.is_sound and (not thorough or f.exceeds()) for f in factors):
            return InverseHessian(factors, plan, objective, of_loss if keep else None)
        if plan.dtype == np.float64:
            require_finite(np.array([f.diagonal for f in factors]))
        if fresh_basis:
            return InverseHessian(
                [FlooredFactorisation(block) for block in blocks], plan, objective
            )
        if plan.dtype == np.float32:
            plan = replace(plan, dtype=np.float64)
        elif plan.share < 1:
            plan = replace(plan, share=1.0)
        else:
            root, centre = objective.hessian_root(theta), objective.source.example.centre
            plan = replace(plan, basis=whitening_basis(root, objective.penalty.diagonal(), centre))
            fresh_basis = True


def penalised(blocks: Array, objective: Objective, plan: HessianPlan) -> list[Array]:
    """Add the penalty in place, and make softmax's Hessian invertible."""
    ridge, basis = objective.penalty.diagonal(), plan.basis
    outputs = objective.loss.outputs if plan.form is Form.COUPLED else 1
    result = list(blocks)
    for block in result:
        width = len(block) // outputs
        if basis is None:
            diagonal = block.ravel()[:: len(block) + 1]
            diagonal += ridge if outputs == 1 else np.tile(ridge, outputs)
        else:
            block += np.kron(np.eye(outputs), objective.penalty.in_basis(basis))  # noqa: PLW2901
        if outputs > 1 and objective.loss.sums_to_zero:
            # Moving every class alike changes no probability. Curvature that way alters no step.
            by_output = block.reshape(outputs, width, outputs, width)
            by_output += np.einsum("kikj->ij", by_output)[:, None] / outputs**2
    return result


def sampled_inverse(sample: Objective, theta: Array) -> InverseHessian | None:
    """The inverse Hessian of a sample, if its two halves agree on it.

    A rare flag, an outlier or a heavy weight would make it wrong in some direction. Each of these
    leaves the halves singular or unlike, so agreement certifies every direction.
    """
    batch, plan = sample.source.batch, HessianPlan()  # type: ignore[attr-defined]
    n = batch.block.n_rows
    halves = [batch.rows(rows) for rows in (slice(0, n // 2), slice(n // 2, n))]
    if batch.block.tail or not all(half.weight is None or half.weight.any() for half in halves):
        return None
    hessians = thread_map(lambda half: sample.on_sample(half).loss_hessian(theta, plan), halves)
    bare = replace(sample, penalty=sample.penalty.ridge(0.0, len(theta[0]), batch.block.constant))
    first, second = (Cholesky(penalised(half.copy(), bare, plan)[0]) for half in hessians)
    if not (first.is_sound and second.is_sound):
        return None
    if np.abs(np.log(first.pivots / second.pivots)).max() > tuning.HALVES_AGREE:
        return None
    whole = Cholesky(penalised((hessians[0] + hessians[1]) / 2, sample, plan)[0])
    if not whole.exceeds():
        return None
    return InverseHessian([whole], HessianPlan(share=0.0), sample)
