"""Each level's probability: summed over rows for the marginal effects, or with its interval."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ogive.families import LOGIT
from ogive.families.ordinal import Ordinal
from ogive.inference.responses import Response, Total
from ogive.types import Array


@dataclass(frozen=True, eq=False)
class LevelResponse(Response):
    """It sums F(cut − z) for each cut. A level's sums are the difference of its two cuts'."""

    family: Ordinal

    def _predictions(self) -> Iterator[tuple[Array, Array]]:
        binary = self.family.binary
        for cut in self.family.cuts:
            yield binary.mean(cut - self.z)[0], -binary.mean_derivatives(cut - self.z)[0]

    def _slopes(self, dz: Array) -> Iterator[tuple[Array, Array, Array]]:
        for cut in self.family.cuts:
            density, bend = self.family.binary.mean_derivatives(cut - self.z)
            yield -(density * dz)[0], bend * dz, -density

    def predicted(self, places: Array, change: Array) -> Total:
        return _by_level(super().predicted(places, change), self.weight.sum())

    def slope(self, dz: Array, places: Array, rates: Array) -> Total:
        return _by_level(super().slope(dz, places, rates), 0.0)


def _by_level(by_cut: Total, beyond: float) -> Total:
    """`beyond` is the value for a cut at infinity. To raise a cut is to lower the intercept."""
    own = np.diag(-by_cut.gradient[:, 0, 0])
    gradient, own = (np.diff(x, axis=0, prepend=0, append=0) for x in (by_cut.gradient, own))
    value = np.diff(by_cut.value, prepend=0, append=beyond)
    return replace(by_cut, value=value, gradient=gradient, own=own)


def level_intervals(
    family: Ordinal, z: Array, moves: Array, of_cuts: Array, quantile: float
) -> dict[str, Array]:
    """(rows, levels). Each interval is found on the scale of its level's log-odds against the rest.

    `moves` and `of_cuts` are the rows of the covariance's root for z and for the cuts.
    """
    every, edges = family.loss().of_every_level(z), np.pad(of_cuts, ((1, 1), (0, 0)))
    # −log P moves by both·b + upper·gap, where b is the level's lower cut less z.
    both, gap, shared = every.upper + every.lower, np.diff(edges, axis=0), moves @ edges.T
    of_b = np.vecdot(edges, edges)[:-1] - 2 * shared[:, :-1] + np.vecdot(moves, moves)[:, None]
    across = np.vecdot(gap, edges[:-1]) - np.diff(shared, axis=1)
    variance = both * (both * of_b + 2 * every.upper * across) + every.upper**2 * np.vecdot(
        gap, gap
    )
    p, rest = np.exp(-every.loss), -np.expm1(-np.maximum(every.loss, np.finfo(float).tiny))
    error, log_odds = np.sqrt(np.maximum(variance, 0)), -every.loss - np.log(rest)
    low, high = (LOGIT.mean(log_odds + way * quantile * error / rest) for way in (-1, 1))
    return {"estimate": p, "std_error": p * error, "ci_low": low, "ci_high": high}
