"""The losses for data that is large enough to use kernels. Their results are the same."""

import numpy as np

from ogive.data.blocks.block import read_only
from ogive.objective.losses import Binomial, Softmax
from ogive.types import Array


def _plain(values: Array) -> Array:
    return read_only(np.ascontiguousarray(values))


class CompiledBinomial(Binomial):
    def curvature(self, z: Array) -> Array:
        from ogive.kernels.scoring import to_curvature

        h = np.array(z, float, order="C")
        to_curvature(h.ravel())
        return h


class CompiledSoftmax(Softmax):
    def evaluate(self, z: Array, y: Array | None) -> tuple[Array, Array]:
        from ogive.kernels.softmax import softmax_slopes

        assert y is not None
        losses, slopes = np.empty(len(y)), np.empty(z.shape)
        softmax_slopes(_plain(z), _plain(y), losses, slopes)
        return losses, slopes

    def movement(self, z: Array, change: Array) -> tuple[Array, Array]:
        from ogive.kernels.softmax import softmax_movement

        largest = np.zeros(2)
        softmax_movement(_plain(z), _plain(change), largest)
        return largest[:1], largest[1:]

    def probabilities(self, z: Array) -> Array:
        return self._shares(z, curved=False)

    def curvature(self, z: Array) -> Array:
        return self._shares(z, curved=True)

    def _shares(self, z: Array, curved: bool) -> Array:
        from ogive.kernels.softmax import softmax_shares

        out = np.empty(z.shape)
        softmax_shares(_plain(z), curved, out)
        return out
