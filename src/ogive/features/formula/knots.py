"""Where splines put their knots: as R's splines package, Hmisc and mgcv do."""

import warnings
from typing import Any

import numpy as np

from ogive.errors import DataWarning, listed
from ogive.expressions import Expression, constant
from ogive.features.formula.arguments import numbers, one_number
from ogive.features.formula.rows import Rows
from ogive.features.formula.values import CallError
from ogive.types import Array

_POINT_MASS = 0.05  # the share of the rows at which Hmisc keeps knots off an extreme value
_FEW_ROWS = 100  # below this, Hmisc's outer knots are the fifth values from the ends


def boundaries(rows: Rows, x: Expression, both: Any, lower: Any = None, upper: Any = None) -> Array:
    if both is None:
        ends = rows.range(x)
        for side, own in enumerate((lower, upper)):
            ends[side] = ends[side] if own is None else one_number(own, "a bound")
    elif lower is not None or upper is not None:
        raise CallError("give Boundary.knots or the bounds, and not both.")
    else:
        ends = np.sort(numbers(both, "Boundary.knots"))
    if len(ends) != 2 or not -np.inf < ends[0] < ends[1] < np.inf:
        raise CallError("a spline needs values that vary, between two different boundary knots.")
    return ends


def given(knots: Any, ends: Array, expected: int | None) -> Array:
    inner = np.sort(numbers(knots, "knots"))
    if expected not in (None, len(inner)):
        raise CallError("df does not agree with the number of knots. Give just one of them.")
    if not ((inner > ends[0]) & (inner < ends[1])).all():
        raise CallError(
            f"the knots must be inside the boundaries, {ends[0]:g} and {ends[1]:g}. Move them, or "
            "widen the boundaries."
        )
    return inner


def _even_shares(n: int) -> Array:
    return np.linspace(0, 1, n + 2)[1:-1]


def _quantiles_between(rows: Rows, x: Expression, ends: Array, n: int) -> Array:
    start, size = 0.0, rows.size(x)
    low, high = rows.range(x)
    if low < ends[0] or high > ends[1]:
        outside = rows.means(("less", x, constant(ends[0])), ("less", constant(ends[1]), x))
        below, above = np.round(outside * size, 6)
        start, size = below, size - below - above
    if size <= 0:
        raise CallError("no training row is between the boundary knots.")
    return rows.quantiles(x, _even_shares(n), start, size)


def at_quantiles(rows: Rows, x: Expression, ends: Array, n: int, may_stay: bool = False) -> Array:
    """A knot that lands on a boundary moves an eighth of the way to the next knot.

    If they all land on one, R's bs lets them stay there, and its ns stops.
    """
    knots = _quantiles_between(rows, x, ends, n) if n else np.empty(0)
    for end in ends:
        if (on_end := knots == end).any():
            if on_end.all():
                cause = f"so many rows are at {end:g} that every knot falls there"
                mend = "Give the knots, as in knots = c(1, 2)."
                if not may_stay:
                    raise CallError(f"{cause}. {mend}")
                message = f"In the formula's {rows.label}, {cause}. As in R, they add no bend."
                warnings.warn(f"{message} {mend}", DataWarning, stacklevel=2)
                break
            gaps = knots[~on_end] - end
            knots[on_end] += gaps[np.abs(gaps).argmin()] / 8
    return knots


def among_distinct_values(rows: Rows, x: Expression, ends: Array, n: int) -> Array:
    """Where values are too many to list, ties are few, and the rows' own quantiles serve."""
    if (values := rows.distinct(x)) is None:
        return np.unique(at_quantiles(rows, x, ends, n))
    inside = values[(values >= ends[0]) & (values <= ends[1])]
    if len(inside) < 2:
        raise CallError("a spline needs values that vary between its bounds.")
    return np.quantile(inside, _even_shares(n))


def harrell(rows: Rows, x: Expression, n: int) -> Array:
    """All n knots of a restricted cubic spline, as Hmisc's rcspline.eval places them."""
    values = rows.distinct(x)
    few = values is not None and len(values) <= n + 2
    knots = np.unique(values[1:-1] if values is not None and few else _spread(rows, x, n))
    if len(knots) < 3:
        raise CallError(
            f"the values are so few or so tied that the knots would be {listed(knots) or 'none'}. "
            "Give three or more, as in rcs(x, c(1, 2, 3)), or use factor()."
        )
    return knots


def _spread(rows: Rows, x: Expression, n: int) -> Array:
    outer, size = 0.1 if n == 3 else 0.05 if n <= 6 else 0.025, rows.size(x)
    # Ranks this close together cannot miss a point mass.
    ranks = np.round(np.linspace(0, size - 1, int(2 / _POINT_MASS) + 1))
    values, below, tied = rows.ranked(x, ranks)
    masses = tied / size >= _POINT_MASS
    if masses[(values > values[0]) & (values < values[-1])].any():
        masses[:] = False
    # Beside a point mass at an end, the next value is a knot, and the rest share what is beyond.
    start, stop, fixed = 0.0, size, []
    if masses[0]:
        (knot,), (under,), (own,) = rows.ranked(x, [tied[0]])
        start, fixed = under + own, [knot]
    if masses[-1]:
        (knot,), (stop,), _ = rows.ranked(x, [below[-1] - 1])
        fixed.append(knot)
    n, size = n - len(fixed), stop - start
    if n == 1:
        return np.r_[fixed, rows.quantiles(x, [0.5], start, size)]
    knots = rows.quantiles(x, np.linspace(0.5 if n == 2 else outer, 1 - outer, n), start, size)
    if len(set(knots)) < min(n, 3):
        knots = rows.quantiles(x, np.linspace(outer, 1 - outer, 2 * n), start, size)
    if size < _FEW_ROWS:
        fifth = rows.ranked(x, np.clip([start + 4, stop - 5], start, stop - 1))[0]
        knots[[0, n - 1]] = np.where(masses[[0, -1]], knots[[0, n - 1]], fifth)
    return np.r_[fixed, knots]
