"""Leave out the rows that the effects alone fit exactly, and that so say nothing of the rest.

Those are the groups of one observation, and for classes the groups whose outcome never varies.
Leaving them out can make more of another factor's groups so, and it is repeated until none is.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy.sparse import csr_array

from ogive.data.batch import Batch
from ogive.data.threads import thread_map
from ogive.inference.absorbed.factors import AbsorbedFactor
from ogive.inference.absorbed.graphs import components
from ogive.types import Array

_SCANS = 8  # of all the rows, which cost about as much as an index of each group's rows


@dataclass
class _Tally:
    """What each group of a factor has left."""

    factor: AbsorbedFactor
    counts: Array  # (kinds, groups)
    is_out: Array
    scans: int = 0

    @cached_property
    def _members(self) -> csr_array:
        codes = self.factor.codes
        places = codes, np.arange(len(codes))
        return csr_array((np.ones(len(codes), bool), places), (self.factor.size, len(codes)))

    def rows_of(self, groups: Array) -> Array:
        """Of these groups, which are now out, and perhaps of those that were out already."""
        self.is_out[groups], self.scans = True, self.scans + 1
        if self.scans <= _SCANS:
            return np.flatnonzero(self.is_out.take(self.factor.codes))
        return self._members[groups].indices


class Trimming:
    """`kept` flags the rows that remain of those that were `usable`."""

    def __init__(
        self, factors: list[AbsorbedFactor], batch: Batch, has_classes: bool, usable: Array
    ) -> None:
        self.kept, self.n_separated = usable.copy(), 0
        # A group needs two observations, and for classes a success and a failure.
        self._kinds = [usable if batch.count is None else usable * (1 + (batch.count > 1))]
        if has_classes:
            y = np.asarray(batch.y)
            self._kinds += [usable & (y > 0), usable & (y < 1)]
        self._least = np.array([2, 1, 1])[: len(self._kinds), None]
        self._tallies = thread_map(self._tally, factors)
        self._peel([np.arange(factor.size) for factor in factors])
        while has_classes and len(rows := self._separated()):
            self.n_separated += len(rows)
            self._peel(self._remove(rows))

    def _tally(self, factor: AbsorbedFactor) -> _Tally:
        codes = factor.codes.astype(np.intp, copy=False)
        counts = np.array([np.bincount(codes, kind, factor.size) for kind in self._kinds])
        return _Tally(factor, counts, np.zeros(factor.size, bool))

    def _remove(self, rows: Array) -> list[Array]:
        """Returns each factor's groups that lost rows."""
        self.kept[rows] = False
        touched = [tally.factor.codes[rows] for tally in self._tallies]
        for tally, groups in zip(self._tallies, touched, strict=True):
            for counts, kind in zip(tally.counts, self._kinds, strict=True):
                np.subtract.at(counts, groups, kind[rows] * 1.0)
        return touched

    def _peel(self, touched: list[Array]) -> None:
        """Each round looks only at the groups that the last one changed."""
        while any(map(len, touched)):
            found = [np.empty(0, np.intp)]
            for tally, groups in zip(self._tallies, touched, strict=True):
                lacks = (tally.counts[:, groups] < self._least).any(axis=0) & ~tally.is_out[groups]
                if lacks.any():
                    rows = tally.rows_of(np.unique(groups[lacks]))
                    found.append(rows[self.kept[rows]])
            touched = self._remove(np.unique(np.concatenate(found)))

    def _separated(self) -> Array:
        """Rows that two factors fit exactly between them, though each of their groups varies.

        Let a success lead from one of a row's groups to the other, and a failure back. The effects
        of two strong components can move apart for ever, and fit the rows that join them (Fischer,
        1981, for the Rasch model).
        """
        rows = slice(None) if self.kept.all() else np.flatnonzero(self.kept)
        pairs = combinations((own.factor.codes[rows] for own in self._tallies), 2)
        ups, downs = (kind[rows] for kind in self._kinds[1:])
        for first, second in pairs if len(ups) else ():
            ends = components(first, second, ups, downs)
            if ends is not None and (apart := ends[0] != ends[1]).any():
                return np.flatnonzero(self.kept)[apart]
        return np.empty(0, np.intp)
