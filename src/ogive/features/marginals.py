"""The basis of a smooth term along one variable: natural cubic splines, as mgcv chooses them.

A natural cubic spline is known by its values at the knots, and its roughness is ∫f″². Each basis
is rotated so that its columns are a constant, a line, and bends whose roughness adds up. That
makes every penalty diagonal, a tensor product's too (Wood, Generalized Additive Models, 2017,
sections 5.3 to 5.6).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.linalg

from ogive.data.blocks.block import read_only
from ogive.data.blocks.spline import RUN
from ogive.expressions import ONE, Expression, spline
from ogive.types import Array

UNPENALISED = 2  # the constant and the line
_CUBIC = 3
# A thin plate basis has a knot at every value. With this many for each column, and this many more,
# its curves differ from that by a small part of their standard errors.
_KNOTS_EACH, _KNOTS_MORE = 3, 20
_RESOLVED = 1e-14  # of the largest eigenvalue
_MOST_RANKS = 20_000  # at which a pool may begin


@dataclass(frozen=True, eq=False)
class Marginal:
    """Beyond its first and last knots each column goes on in a straight line."""

    knots: Array
    coefficients: Array  # (B-splines, columns)
    roughness: Array  # of each column, as a share of the smoothest bend's
    cubics: Array  # (pieces, powers, 4): each piece's B-splines, as polynomials about its origin

    @property
    def size(self) -> int:
        return len(self.roughness)

    @cached_property
    def origins(self) -> Array:
        """Of the line below the first knot, and of the piece from each knot on."""
        return np.r_[self.knots[0], self.knots]

    def run(self, x: Array, compiled: bool) -> tuple[Array, Array]:
        """The first B-spline that is not zero at each value, and the values of those four."""
        if compiled:
            from ogive.kernels.splines import fill_run

            starts, values = np.empty(len(x), np.uint32), np.empty((len(x), RUN))
            x = read_only(np.ascontiguousarray(x, float))
            fill_run(x, self.origins, self.cubics, starts, values)
            return starts, values
        pieces = np.searchsorted(self.knots, x, "right")
        t, c = (x - self.origins[pieces])[:, None], self.cubics[pieces]
        values = ((c[:, 3] * t + c[:, 2]) * t + c[:, 1]) * t + c[:, 0]
        return _first_splines(len(self.knots))[pieces].astype(np.uint32), values

    def expressions(self, x: Expression) -> list[Expression]:
        runs = self.coefficients[_first_splines(len(self.knots))[:, None] + np.arange(RUN)]
        by_column = (self.cubics @ runs).transpose(2, 0, 1)
        return [ONE, *(spline(x, self.origins, cubics) for cubics in by_column[1:])]


def _first_splines(n_knots: int) -> Array:
    """For each piece."""
    return np.clip(np.arange(-1, n_knots), 0, n_knots - 2)


def cubic_regression(values: Array, k: int) -> Marginal:
    """With k knots, evenly spread among these distinct values."""
    knots = np.interp(np.linspace(0, len(values) - 1, k), np.arange(len(values)), values)
    return _rotated(knots, np.eye(k), np.ones(k))


def thin_plate(values: Array, k: int) -> Marginal:
    """Wood's (2003) basis, from the k leading eigenvectors of |xᵢ − xⱼ|³ among distinct values.

    Neighbouring values are pooled first, which leaves a small matrix and few knots.
    """
    knots, counts = _pooled(values, _KNOTS_EACH * k + _KNOTS_MORE)
    u, root = _unit(knots), np.sqrt(counts)
    if k == len(knots):
        return _rotated(knots, np.eye(k), root)
    sizes, vectors = np.linalg.eigh(np.abs(u[:, None] - u) ** _CUBIC * root * root[:, None])
    leading = np.argsort(-np.abs(sizes))[:k]
    if abs(sizes[leading[-1]]) < _RESOLVED * abs(sizes[leading[0]]):
        return cubic_regression(values, k)  # an outlier has left the other bends to rounding
    lines = np.column_stack([root, root * u])
    # The combinations that are orthogonal to lines are those that are straight beyond the ends.
    natural = np.linalg.qr(vectors[:, leading].T @ lines, "complete").Q[:, UNPENALISED:]
    bends = vectors[:, leading] @ np.linalg.qr(sizes[leading, None] * natural).Q
    return _rotated(knots, np.column_stack([lines, bends]), root)


def _unit(values: Array) -> Array:
    return (values - values[0]) / (values[-1] - values[0])


def _pooled(values: Array, most: int) -> tuple[Array, Array]:
    """The mean and the count of each pool. No pool is either wide or full, and the ends stay."""
    if len(values) <= most:
        return values, np.ones(len(values))
    last = len(values) - 1
    ranks = np.linspace(0, last, min(len(values), _MOST_RANKS)).round().astype(int)
    u = _unit(values[ranks])
    # Pools are even in a mean of the value, the rank, and a measure that is between the two.
    place = u + ranks / last + _unit(np.cumsum(np.sqrt(np.diff(u, prepend=0))))
    cuts = ranks[np.searchsorted(place, np.linspace(0, place[-1], most - 1)[1:-1])]
    starts = np.unique(np.r_[0, 1, cuts, last])
    if len(starts) < most // 2:  # a few wide gaps have taken most of the cuts
        starts = np.union1d(starts, np.linspace(1, last, most // 2).astype(int))
    counts = np.diff(starts, append=len(values))
    return values[0] + np.add.reduceat(values - values[0], starts) / counts, counts * 1.0


def _rotated(knots: Array, span: Array, root: Array) -> Marginal:
    """`span` has the values at the knots, times `root`, of functions that include the lines.

    The new columns are orthogonal over the knots, under the weights root².
    """
    from scipy.interpolate import BSpline, make_interp_spline

    u, k = _unit(knots), span.shape[1]
    lines = np.linalg.qr(np.column_stack([root, root * u])).Q
    lines *= np.sign(lines[-1])
    rest = span - lines @ (lines.T @ span)
    bends = scipy.linalg.svd(rest, full_matrices=False)[0][:, : k - UNPENALISED]
    at_knots = np.column_stack([lines, bends]) * (np.linalg.norm(root) / root[:, None])
    curves = make_interp_spline(u, at_knots, _CUBIC, bc_type="natural")
    # f″ is straight between knots, so Gauss's rule with two points integrates its square.
    gaps, second = np.diff(u)[:, None], curves(u, 2)[:, UNPENALISED:]
    middle, slope = (second[1:] + second[:-1]) / 2, (second[1:] - second[:-1]) / np.sqrt(12)
    _, sizes, rotation = scipy.linalg.svd(
        np.vstack([middle * np.sqrt(gaps), slope * np.sqrt(gaps)]), full_matrices=False
    )
    coefficients = curves.c.copy()
    turned = coefficients[:, UNPENALISED:] @ rotation[::-1].T
    coefficients[:, UNPENALISED:] = turned * np.where(turned[0] < 0, -1, 1)  # one sign everywhere
    roughness = np.r_[np.zeros(UNPENALISED), np.square(sizes[::-1] / sizes[-1])]
    each = BSpline(curves.t, np.eye(len(coefficients)), _CUBIC)
    return Marginal(knots, coefficients, roughness, _cubics(each, u, knots[-1] - knots[0]))


def _cubics(each: Any, u: Array, unit: float) -> Array:
    """Taylor's polynomial of each piece's four B-splines, in the variable's own units."""
    origins, columns = np.r_[u[0], u], _first_splines(len(u))[:, None] + np.arange(RUN)
    cubics = np.empty((len(origins), _CUBIC + 1, RUN))
    for power, factorial in enumerate((1, 1, 2, 6)):
        derivatives = np.take_along_axis(each(origins, power), columns, 1)
        cubics[:, power] = derivatives / (factorial * unit**power)
    cubics[[0, -1], UNPENALISED:] = 0
    return cubics
