"""The functions from which a column's curve, and its side of a pair, are built.

They average zero over the training rows, and are nearly uncorrelated there. Each has an
independent coefficient, so every prior is a ridge, with variances from the basis's `profiles`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from ogive.features.axes import Axis, FactorAxis, NumberAxis
from ogive.smoothing.additive import tuning
from ogive.smoothing.additive.knots import bulk
from ogive.types import Array


@dataclass(frozen=True, eq=False)
class Basis:
    matrix: Array | None  # (nodes, functions). None is the identity, for a factor of many levels.
    profiles: dict[str, Array]  # by kind of effect, a variance for each function
    size: int  # how many functions
    coarsened: Callable[[], Basis] | None = None

    @cached_property
    def coarse(self) -> Basis:
        """With few bends, for pairs under constraints, whose work grows fast with the functions."""
        return self.coarsened() if self.coarsened else self

    @property
    def nodes(self) -> int:
        return self.size if self.matrix is None else len(self.matrix)

    @cached_property
    def sides(self) -> dict[str, Array]:
        """Its profile in each kind of pair. Special values share in them all."""
        own = self.profiles
        special, simplest = (
            own.get("special", np.zeros(self.size)),
            own.get("levels", own.get("line", 0.0)),
        )
        return {kind: own.get(kind, simplest) + special for kind in tuning.PAIR}

    @cached_property
    def _squares(self) -> Any:
        return None if self.matrix is None else np.square(self.matrix)

    def expand(self, coef: Array, squared: bool = False) -> Array:
        """From coefficients along the last axis to values at the nodes."""
        return coef if self.matrix is None else coef @ (self._squares if squared else self.matrix).T

    def pull(self, values: Array, squared: bool = False) -> Array:
        """The transpose of `expand`."""
        return (
            values if self.matrix is None else values @ (self._squares if squared else self.matrix)
        )

    def at(self, functions: Array, nodes: Array, fractions: Array | None, dtype: Any) -> Array:
        """(functions, rows): some functions' values in some rows."""
        if self.matrix is None:
            return (functions[:, None] == nodes).astype(dtype)
        table = self.matrix.T[functions].astype(dtype)
        values = table.take(nodes, axis=1)
        if fractions is not None:
            rises = np.diff(table, append=table[:, -1:]).take(nodes, axis=1)
            values += np.multiply(rises, fractions, out=rises)
        return values


def basis_of(axis: Axis, counts: Array, curve: Array | None = None) -> Basis:
    """`counts` has the training weight at each node, and `curve` a first fit's values there."""
    shares = counts / counts.sum()
    if isinstance(axis, FactorAxis):
        return _factor_basis(axis, shares)
    return _number_basis(axis, shares, curve)


def _factor_basis(axis: FactorAxis, shares: Array) -> Basis:
    """Independent effects. A group's is shrunk as those of all its levels would be."""
    if axis.groups is not None:
        matrix = _uncorrelated(np.diag(np.bincount(axis.groups) ** -0.5), shares)
    elif axis.size > tuning.ROTATED_LEVELS:
        return Basis(None, {"levels": np.ones(axis.size)}, axis.size)
    else:
        matrix = _uncorrelated(np.eye(axis.size), shares)
    size = min(matrix.shape[1], axis.size - 1)  # the last is a constant
    return Basis(matrix[:, :size], {"levels": np.ones(size)} if size else {}, size)


def _number_basis(
    axis: NumberAxis, shares: Array, curve: Array | None, is_coarse: bool = False
) -> Basis:
    """A line, the principal components of a random walk along the knots, and special values.

    The walk's k-th component has a variance near 1/k². The smooth and rough profiles tilt that.
    A spike has the curve's value at its place, plus an effect of its own.
    """
    m, known = axis.ordinary, axis.size - axis.missing
    knots = np.arange(m, dtype=float) if axis.steps else np.array(axis.knots)
    spikes = np.searchsorted(axis.knots, axis.spikes, "right") if axis.steps else axis.spikes
    ranks = np.r_[np.arange(m), np.interp(spikes, knots, np.arange(m))]
    low, high = bulk(knots, shares[:m])
    weights = shares[:known] / (shares[:known].sum() or 1.0)
    line = (np.r_[knots, spikes].clip(low, high)[:, None] - low) / (high - low or 1.0)
    line = (line - weights @ line)[:, : int(m > 1)]
    walk = _uncorrelated(_ramps(ranks, m, curve, is_coarse), weights)
    curved = np.pad(np.hstack([line, walk]), ((0, int(axis.missing)), (0, 0)))
    special = (np.eye(axis.size) - shares)[:, m:]
    matrix, order = np.hstack([curved, special]), np.arange(1.0, walk.shape[1] + 1)

    profiles, spreads = {}, np.square(matrix[:m]).mean(axis=0)
    for kind, start, profile in (
        ("line", 0, np.ones(line.shape[1])),
        ("smooth", 1, order**-tuning.TILT),
        ("wiggly", 1, np.ones(len(order))),
        ("rough", 1, order**tuning.TILT),
    ):
        if len(profile):  # scaled to a variance of 1 among the knots
            padded = np.pad(profile, (start, matrix.shape[1] - start - len(profile)))
            profiles[kind] = padded / (padded @ spreads)
    if special.size:
        profiles["special"] = np.r_[np.zeros(curved.shape[1]), np.ones(special.shape[1])]
    return Basis(
        matrix, profiles, matrix.shape[1], partial(_number_basis, axis, shares, curve, True)
    )


def _ramps(ranks: Array, m: int, curve: Array | None, is_coarse: bool) -> Array:
    """(nodes, steps): what each step of a random walk along m knots adds."""
    if m <= 2:
        return np.empty((len(ranks), 0))
    ramps, variances = (ranks[:, None] - np.arange(m - 1)).clip(0, 1), np.ones(m - 1)
    if curve is not None:
        rises = np.linalg.norm(np.diff(curve[:, :m]), axis=0)
        variances += tuning.ADAPTED_SHARE * (rises / (rises.mean() or 1.0) - 1)
    if not is_coarse or m - 1 <= tuning.COARSE_STEPS:
        return ramps * np.sqrt(variances)
    middles = (variances.cumsum() - variances / 2) / variances.sum()
    starts = np.unique((middles * tuning.COARSE_STEPS).astype(int), return_index=True)[1]
    joined = np.add.reduceat(ramps * variances, starts, axis=1)
    return joined / np.sqrt(np.add.reduceat(variances, starts))


def _uncorrelated(functions: Array, shares: Array) -> Array:
    """Centred, and rotated so that they are uncorrelated, with the largest first."""
    centred = functions - shares @ functions
    return centred @ np.linalg.eigh((centred.T * shares) @ centred)[1][:, ::-1]
