"""Each row's binomial loss and its derivatives at one linear predictor, with the weights."""

from functools import cached_property

import numpy as np

from ogive.families import Family
from ogive.inference.mixed.pieces import Piece
from ogive.types import Array


class RowLosses:
    """For any link. Each array is found when it is first asked for."""

    def __init__(self, family: Family, piece: Piece, z: Array) -> None:
        self.family, self.loss, self.piece, self.z = family, family.loss(), piece, z

    @cached_property
    def _evaluated(self) -> tuple[Array, Array]:
        return self.loss.evaluate(self.z, self.piece.y)

    @cached_property
    def losses(self) -> Array:
        return self.piece.weighted(self._evaluated[0])

    @cached_property
    def slopes(self) -> Array:
        return self.piece.weighted(self._evaluated[1])

    @cached_property
    def observed(self) -> Array:
        """The second derivative."""
        return self.piece.weighted(self.loss.curvature(self.z, self.piece.y))

    @cached_property
    def expected(self) -> Array:
        """W, which is the same array under a canonical link."""
        if (expected := self.loss.expected()) is self.loss:
            return self.observed
        return self.piece.weighted(expected.curvature(self.z, self.piece.y))

    @cached_property
    def bends(self) -> Array:
        """W′."""
        return self.piece.weighted(self.family.information_derivative(self.z))


class CompiledRowLosses(RowLosses):
    """For the logit, on data that is large enough to repay a kernel."""

    def __init__(self, family: Family, piece: Piece, z: Array) -> None:
        from ogive.kernels.logit_rows import logit_derivatives

        super().__init__(family, piece, z)
        logit_derivatives(z, piece.y, out := np.empty((4, len(z))))
        if piece.weight is not None:
            out *= piece.weight
        self.losses, self.slopes, self.observed, self.bends = out
