"""Find the columns that rank the rows without a mistake, which leaves a fit with no optimum.

Cuts and the sets' intercepts can follow any slopes, so only the order of z matters. The rows are
separated if some direction puts no winner below a loser of its contest, and some above. That is
the binary case for the differences between pairs of rows, so the same linear program decides it.
"""

import numpy as np
import scipy.sparse

from ogive.data.batch import Batch
from ogive.data.blocks.sparse import SparseBlock
from ogive.data.sources.source import MemorySource
from ogive.fitting.linear_program import separating_direction
from ogive.inference.nuisance.objective import Ranking
from ogive.types import Array

_ROUNDS = 30
_TOLERANCE = 1e-9  # overlap, as a share of the range of z, that counts as rounding error
_NAMED_SHARE = 0.05  # of the largest column's part in the direction


def separating_columns(ranking: Ranking, slopes: Array) -> Array | None:
    """The largest part first. Empty if there is an optimum, and None if that is undecided.

    There are too many pairs to list. So each row is paired with the hardest rival that it has at
    the fitted `slopes`. Those pairs span all the others, which join as answers get them wrong.
    """
    design, wins, loses = ranking
    winners, losers = np.flatnonzero(wins >= 0), np.flatnonzero(loses >= 0)
    lowest, highest = _closest(ranking, design @ slopes)
    above = np.r_[winners, lowest[loses[losers]]]
    below = np.r_[highest[wins[winners]], losers]
    for _ in range(_ROUNDS):
        differences = design[above] - design[below]
        differences.eliminate_zeros()
        size = _typical_sizes(differences)
        if (direction := _direction(differences, size)) is None:
            return None
        if not direction.any():
            return np.empty(0, int)
        lowest, highest = _closest(ranking, z := design @ direction)
        if not (wrong := z[highest] - z[lowest] > _TOLERANCE * np.ptp(z)).any():
            shares = np.abs(direction) * size
            order = np.argsort(-shares, kind="stable")
            return order[shares[order] > _NAMED_SHARE * shares.max()]
        above, below = np.r_[above, lowest[wrong]], np.r_[below, highest[wrong]]
    return None


def _closest(ranking: Ranking, z: Array) -> tuple[Array, Array]:
    """The rows of each contest's lowest winner and highest loser."""

    def least(contests: Array, values: Array) -> Array:
        order = np.lexsort((values, contests))
        return order[np.searchsorted(contests[order], np.arange(contests.max() + 1))]

    return least(ranking.wins, z), least(ranking.loses, -z)


def _typical_sizes(matrix: scipy.sparse.csr_array) -> Array:
    """The geometric mean of each column's nonzero sizes, which outliers hardly move."""
    counts = np.bincount(matrix.indices, minlength=matrix.shape[1])
    logs = np.bincount(matrix.indices, np.log(np.abs(matrix.data)), len(counts))
    return np.exp(logs / np.maximum(counts, 1))


def _direction(differences: scipy.sparse.csr_array, size: Array) -> Array | None:
    n, p = differences.shape
    block = SparseBlock(differences, np.zeros(p), 0.0)
    ways = np.tile(np.arange(1 + p) > 0, (2, 1))
    source = MemorySource(Batch(block, np.ones(n, np.uint8)))
    found = separating_direction(source, 1, np.r_[0, 1 / size], ways)
    return None if found is None else found[0, 1:]
