"""Each row's binomial loss and its derivatives at one linear predictor, with the weights."""

from functools import cached_property

import numpy as np

from ogive.families.binomial import Binomial
from ogive.inference.mixed.pieces import Piece
from ogive.kernels import formulas
from ogive.types import Array


class LinkLosses:
    """For any link. Its two sides are dear, so everything comes from one evaluation of each.

    `observed` is the second derivative, `expected` is W, and `bends` is W′.
    """

    def __init__(self, family: Binomial, piece: Piece, z: Array) -> None:
        success, failure, y = family.success(z), family.failure(z), piece.y
        mixed = (y * a + (1 - y) * b for a, b in zip(success, failure, strict=True))
        self.z, (self.losses, self.slopes, self.observed) = z, map(piece.weighted, mixed)
        self.expected = piece.weighted(-success[1] * failure[1])
        self.bends = piece.weighted(-success[2] * failure[1] - success[1] * failure[2])


class LogitLosses:
    """Each array is found when it is first asked for. W is the second derivative itself."""

    def __init__(self, family: Binomial, piece: Piece, z: Array) -> None:
        self.family, self.piece, self.z = family, piece, z

    @cached_property
    def _evaluated(self) -> tuple[Array, Array]:
        return formulas.binomial(self.z, self.piece.y)

    @cached_property
    def losses(self) -> Array:
        return self.piece.weighted(self._evaluated[0])

    @cached_property
    def slopes(self) -> Array:
        return self.piece.weighted(self._evaluated[1])

    @cached_property
    def observed(self) -> Array:
        return self.piece.weighted(formulas.binomial_curvature(self.z))

    @cached_property
    def expected(self) -> Array:
        return self.observed

    @cached_property
    def bends(self) -> Array:
        return self.piece.weighted(self.family.information_derivative(self.z))


class CompiledLogitLosses:
    def __init__(self, family: Binomial, piece: Piece, z: Array) -> None:
        from ogive.kernels.logit_rows import logit_derivatives

        logit_derivatives(z, piece.y, out := np.empty((4, len(z))))
        if piece.weight is not None:
            out *= piece.weight
        self.z, (self.losses, self.slopes, self.observed, self.bends) = z, out
        self.expected = self.observed


class CompiledLinkLosses:
    def __init__(self, family: Binomial, piece: Piece, z: Array) -> None:
        from ogive.kernels.link_rows import link_derivatives

        link_derivatives(family.link == "probit", z, piece.y, out := np.empty((5, len(z))))
        if piece.weight is not None:
            out *= piece.weight
        self.z, (self.losses, self.slopes, self.observed, self.expected, self.bends) = z, out


type RowLosses = LinkLosses | LogitLosses | CompiledLinkLosses | CompiledLogitLosses


def kind_for(family: Binomial, is_large: bool) -> type[RowLosses]:
    """`is_large` says that the data would repay a kernel."""
    if family.loss().formula != formulas.BINOMIAL:
        return CompiledLinkLosses if is_large else LinkLosses
    return CompiledLogitLosses if is_large else LogitLosses
