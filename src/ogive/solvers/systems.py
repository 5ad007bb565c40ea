"""Newton's equation as conjugate gradients see it: products with H, and a preconditioner.

Products only steer, since the gradient is exact. So they may come from a smaller copy of X.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator

from ogive.data.sources.rounded import RoundedCopy
from ogive.data.sources.source import MemorySource
from ogive.objective.objective import Objective, Point
from ogive.solvers import tuning
from ogive.solvers.conjugate_gradients import Operator, conjugate_gradients
from ogive.solvers.diagonal import CentredDiagonal
from ogive.solvers.packed_rows import PackedRows
from ogive.solvers.stopping import hidden_gap
from ogive.types import Array

type Steps = Iterator[tuple[Array, Array, float, float]]  # as `conjugate_gradients` yields them


class System(ABC):
    cost = 1.0  # of a product, in passes
    is_exact = True  # whether no product has come from a copy
    is_rough = False  # whether the present ones are so far out that a residual proves nothing

    @abstractmethod
    def move_to(self, theta: Array, renew: bool, spent: float) -> bool:
        """Take the Hessian at θ, and if asked the preconditioner. False if this system will not do.

        `spent` is the cost of the products so far, which a copy of X must have been earned by.
        """

    @abstractmethod
    def steps(self, point: Point) -> Steps: ...

    @abstractmethod
    def hidden_gap(self, residual: Array) -> float:
        """As `stopping.hidden_gap`, for a residual from `steps`."""

    def direction(self, step: Array) -> Array:
        """A step from `steps`, in θ's form."""
        return step


class PlainSystem(System):
    def __init__(self, objective: Objective) -> None:
        self.objective = objective
        self.diagonal: CentredDiagonal | None = None

    def move_to(self, theta: Array, renew: bool, spent: float) -> bool:
        if renew or self.diagonal is None:
            self.diagonal = CentredDiagonal(self.objective, theta)
        self.product = self._from_a_copy(theta, spent) or self.objective.hessian_product(theta)
        return True

    def _from_a_copy(self, theta: Array, spent: float) -> Operator | None:
        return None

    def steps(self, point: Point) -> Steps:
        assert self.diagonal is not None
        return conjugate_gradients(self.product, self.diagonal, point.gradient, tuning.MAX_PRODUCTS)

    def hidden_gap(self, residual: Array) -> float:
        assert self.diagonal is not None
        return hidden_gap(residual, self.diagonal.least_curvature)


class PackedSystem(PlainSystem):
    """On a float32 copy of sparse rows, once the fit has proved long."""

    copy: PackedRows | None = None

    def _from_a_copy(self, theta: Array, spent: float) -> Operator | None:
        assert self.diagonal is not None
        if spent < tuning.BEFORE_PACKING or not self.diagonal.stiffness < tuning.STIFFEST:
            return None
        self.copy, self.is_exact = self.copy or PackedRows(self.objective), False
        return self.copy.hessian_product(theta)


class RoundedSystem(PlainSystem):
    """On a one-byte copy of a dense X, while the penalty outweighs the rounding error."""

    copy: RoundedCopy | None = None

    def _from_a_copy(self, theta: Array, spent: float) -> Operator | None:
        objective, source = self.objective, self.objective.source
        self.is_rough, self.cost = False, 1.0
        if spent < tuning.EASY_PRODUCTS:
            return None
        assert isinstance(source, MemorySource)
        copy = self.copy = self.copy or RoundedCopy(source)
        z = source.batch.shifted(copy.product(theta[0])[None])
        h = objective.scale * source.batch.weighted(objective.loss.curvature(z, source.batch.y))[0]
        noise = (copy.mean_squared_errors / objective.penalty.diagonal()[1:]).max() * h.sum()
        if not noise <= tuning.ROUNDING_NOISE:
            return None
        self.is_exact, self.is_rough, self.cost = False, True, tuning.ROUNDED_COST
        return lambda v: copy.gram_product(h, v[0]) + objective.penalty.gradient(v)
