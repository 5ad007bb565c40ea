"""The groups' effects given the data: their modes, and the errors of whatever they add up to."""

from functools import cached_property, partial
from typing import Any

import numpy as np
import scipy.sparse

from ogive.data.threads import thread_map
from ogive.inference.mixed.estimation import Optimum
from ogive.inference.mixed.likelihood import project
from ogive.types import Array


class Posterior:
    """Rows are sparse, with a column for each effect in u, and in the units of z."""

    def __init__(self, optimum: Optimum) -> None:
        self.likelihood, self.x = optimum.likelihood, optimum.x
        self.structure, self.numbers = self.likelihood.structure, range(len(self.likelihood.pieces))
        self.factor = optimum.coordinates.unit * self.structure.raw_factor(
            self.x[self.likelihood.theta]
        )

    def _joined(self, parts: list[Array]) -> Array:
        whole = np.empty((self.structure.starts[-1], *parts[0].shape[1:]))
        for piece, part in zip(self.likelihood.pieces, parts, strict=True):
            whole[piece.effects] = part
        return whole

    @cached_property
    def to_effects(self) -> Any:
        """The rows that give each effect on the columns as they were given."""
        pairs = zip(self.structure.groupings, self.structure.spans, strict=True)
        blocks = [
            scipy.sparse.kron(self.factor[span, span], scipy.sparse.eye_array(own.n_groups))
            for own, span in pairs
        ]
        return scipy.sparse.csr_array(scipy.sparse.block_diag(blocks))

    def effects(self) -> Array:
        modes = self._joined(thread_map(partial(self.likelihood.mode, self.x), self.numbers))
        pairs = zip(self.structure.groupings, self.structure.spans, strict=True)
        tables = (self.factor[span, span] @ self.structure.table(own, modes) for own, span in pairs)
        return np.concatenate([table.ravel() for table in tables])

    def variances(self, rows: Any) -> Array:
        """Of rows·u, if β and θ were known."""
        by_column, found = scipy.sparse.csc_array(rows), np.zeros(rows.shape[0])

        def of_piece(number: int) -> tuple[Array, Array]:
            own = by_column[:, self.likelihood.pieces[number].effects]
            touched, places = np.unique(own.indices, return_inverse=True)
            if not len(touched):
                return touched, np.empty(0)
            shape = len(touched), own.shape[1]
            own = scipy.sparse.csc_array((own.data, places, own.indptr), shape).tocsr()
            return touched, self.likelihood.hessian(self.x, number)[1].variances(own)

        for touched, variances in thread_map(of_piece, self.numbers):
            found[touched] += variances
        return self.likelihood.scale(self.x) ** 2 * found

    @cached_property
    def sensitivity(self) -> Array:
        """(effects, coefficients): how far the modes fall as β rises."""

        def of_piece(number: int) -> Array:
            piece = self.likelihood.pieces[number]
            weight, hessian = self.likelihood.hessian(self.x, number)
            return project(piece, hessian, weight, piece.x)[0]

        return self._joined(thread_map(of_piece, self.numbers))
