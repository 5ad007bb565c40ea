"""The population stability index, Σ (new − old)·ln(new / old) over the shares of some bins."""

import numpy as np
from scipy.special import chdtri

from ogive.types import Array


@np.errstate(invalid="ignore", divide="ignore")
def psi_terms(old: Array, new: Array, old_rows: float, new_rows: Array) -> Array:
    """Each bin's part of the index. `new` has a row of shares for each of `new_rows`.

    A bin that is empty on one side would make it infinite. It gets half a row there, or the other
    side's share if that is less, since so rare a bin may well be empty.
    """
    before = np.where(old > 0, old, np.minimum(0.5 / old_rows, new))
    after = np.where(new == 0, np.minimum(0.5 / new_rows[:, None], old), new)
    return np.where(after == before, 0.0, (after - before) * np.log(after / before))


def by_chance(old: Array, old_rows: float, new_rows: Array) -> Array:
    """The index that two samples of one population pass 1 time in 20.

    To second order the index is Σ (new − old)² / old, and so Pearson's χ² times 1/m + 1/n.
    """
    return chdtri(max(np.count_nonzero(old) - 1, 1), 0.05) * (1 / old_rows + 1 / new_rows)
