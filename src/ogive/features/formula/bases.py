"""Polynomial and spline bases, as piecewise polynomial expressions. Parameters have R's names."""

import math
from collections.abc import Callable
from functools import partial
from itertools import product as combinations
from typing import Any

import numpy as np

from ogive.expressions import ONE, ZERO, Expression, constant, polynomial, product
from ogive.features.formula import knots as placing
from ogive.features.formula.arguments import as_expression, count, flag, numbers
from ogive.features.formula.builders import piecewise, times, total
from ogive.features.formula.rows import Rows
from ogive.features.formula.summaries import standardised
from ogive.features.formula.values import Basis, CallError, Value
from ogive.types import Array

MAX_DEGREE, MAX_COLUMNS = 25, 300
_CUBIC = 3


def poly(rows: Rows, *x: Any, degree: Any = None, raw: Any = False) -> Value:
    """Of several variables, the products whose degrees add up to at most `degree`."""
    if degree is None and len(x) > 1 and isinstance(x[-1], tuple):
        x, degree = x[:-1], x[-1]
    if any(isinstance(own, tuple) for own in x):
        raise CallError(
            "give the columns and one degree. Name any other argument, as in raw = TRUE."
        )
    most = 1 if degree is None else count(degree, "degree", 1, MAX_DEGREE)
    if math.comb(len(x) + most, most) > MAX_COLUMNS or (most + 1) ** len(x) > 10**6:
        raise CallError(f"there would be over {MAX_COLUMNS} columns. Lower the degree.")
    powers = _powers if flag(raw, "raw") else _orthogonal
    own = [[ONE, *powers(rows, as_expression(value), most)] for value in x]
    degrees = [k[::-1] for k in combinations(range(most + 1), repeat=len(x)) if 0 < sum(k) <= most]
    return Basis(
        [product([column[k] for column, k in zip(own, ks, strict=True) if k]) for ks in degrees],
        [".".join(map(str, ks)) for ks in degrees],
    )


def _powers(_: Rows, x: Expression, degree: int) -> list[Expression]:
    return [x] + [("power", x, constant(k)) for k in range(2, degree + 1)]


def _orthogonal(rows: Rows, x: Expression, degree: int) -> list[Expression]:
    """If 1, t, t², … = QR, then the columns of R⁻¹ are the coefficients of those of Q."""
    t = standardised(rows, x)
    r = rows.vandermonde_r(t, degree)
    if (np.abs(np.diag(r)) < 1e-10 * np.linalg.norm(r, axis=0)).any():
        raise CallError("the degree must be less than the number of distinct values. Lower it.")
    coefficients = np.linalg.inv(r) * np.sign(np.diag(r))
    return [polynomial(t, coefficients[k::-1, k]) for k in range(1, degree + 1)]


def _b_splines(inner: Array, ends: Array, degree: int, intercept: bool) -> Any:
    from scipy.interpolate import BSpline

    knots = np.r_[[ends[0]] * (degree + 1), inner, [ends[1]] * (degree + 1)]
    return BSpline(knots, np.eye(len(inner) + degree + 1)[:, int(not intercept) :], degree)


def _constrained(spline: Any, constraints: Array) -> Any:
    """The combinations of the columns for which each row of `constraints` gives zero."""
    q = np.linalg.qr(constraints.T + 0.0, "complete").Q  # -0.0 would turn a column's sign
    return type(spline)(spline.t, spline.c @ q[:, len(constraints) :], spline.k)


def _pieces(spline: Any, x: Expression, straight_ends: bool) -> list[Expression]:
    """Taylor's polynomial between each two knots. The end pieces go on, or their tangents do."""
    knots = np.unique(spline.t)
    centres, breaks = [(knot, spline.k) for knot in knots[:-1]], knots[1:-1]
    if straight_ends:
        centres, breaks = [(knots[0], 1), *centres, (knots[-1], 1)], knots
    pieces = []
    for centre, degree in centres:
        taylor = np.array([spline(centre, k) / math.factorial(k) for k in range(degree, -1, -1)])
        pieces.append([polynomial(("subtract", x, constant(centre)), own) for own in taylor.T])
    below = [("less", x, constant(knot)) for knot in breaks]
    return [piecewise(below, column) for column in zip(*pieces, strict=True)]


def _inner_knots(
    rows: Rows, x: Expression, ends: Array, df: Any, knots: Any, least: int, place: Any
) -> Array:
    """A basis with no inner knots has `least` columns."""
    n = None if df is None else count(df, "df", least, MAX_COLUMNS) - least
    if knots is None:
        return place(rows, x, ends, n or 0)
    if len(inner := placing.given(knots, ends, n)) > MAX_COLUMNS:
        raise CallError(f"there are more than {MAX_COLUMNS} knots, which is the limit.")
    return inner


def bs(
    rows: Rows,
    x: Any,
    df: Any = None,
    knots: Any = None,
    degree: Any = (_CUBIC,),
    intercept: Any = False,
    boundary_knots: Any = None,
    *,
    include_intercept: Any = False,
    lower_bound: Any = None,
    upper_bound: Any = None,
) -> Value:
    x, degree = as_expression(x), count(degree, "degree", 1, MAX_DEGREE)
    intercept = flag(intercept, "intercept") or flag(include_intercept, "include_intercept")
    ends = placing.boundaries(rows, x, boundary_knots, lower_bound, upper_bound)
    place = partial(placing.at_quantiles, may_stay=True)
    inner = _inner_knots(rows, x, ends, df, knots, degree + intercept, place)
    return Basis(_pieces(_b_splines(inner, ends, degree, intercept), x, False))


def ns(
    rows: Rows,
    x: Any,
    df: Any = None,
    knots: Any = None,
    intercept: Any = False,
    boundary_knots: Any = None,
) -> Value:
    """Cubic B-splines whose second derivative is zero at both boundaries."""
    x, intercept = as_expression(x), flag(intercept, "intercept")
    ends = placing.boundaries(rows, x, boundary_knots)
    inner = _inner_knots(rows, x, ends, df, knots, 1 + intercept, placing.at_quantiles)
    spline = _b_splines(inner, ends, _CUBIC, intercept)
    return Basis(_pieces(_constrained(spline, spline(ends, 2)), x, True))


def cr(
    rows: Rows,
    x: Any,
    df: Any = None,
    knots: Any = None,
    lower_bound: Any = None,
    upper_bound: Any = None,
    constraints: Any = ("center",),
) -> Value:
    """The natural splines that are 1 at one knot and 0 at the rest, combined to have mean zero."""
    from scipy.interpolate import make_interp_spline

    if constraints != ("center",) or (df is None and knots is None):
        raise CallError("give df or knots. The only constraint is 'center', which always holds.")
    x = as_expression(x)
    ends = placing.boundaries(rows, x, None, lower_bound, upper_bound)
    inner = _inner_knots(rows, x, ends, df, knots, 1, placing.among_distinct_values)
    points = np.unique(np.r_[ends, inner])
    spline = make_interp_spline(points, np.eye(len(points)), _CUBIC, bc_type="natural")
    means = rows.means(*_pieces(spline, x, True))
    return Basis(_pieces(_constrained(spline, means[None]), x, True))


def rcs(rows: Rows, x: Any, parms: Any = (5,)) -> Value:
    """Harrell's restricted cubic spline. `parms` is the number of knots, or the knots."""
    x, knots = as_expression(x), np.unique(numbers(parms, "the knots"))
    if len(parms) == 1:
        knots = placing.harrell(rows, x, count(parms, "the number of knots", 3, MAX_COLUMNS))
    if not 3 <= len(knots) <= MAX_COLUMNS or not np.isfinite(knots).all():
        raise CallError(f"give from 3 to {MAX_COLUMNS} different knots.")

    def cube(knot: float, factor: float) -> Expression:
        past = ("subtract", x, constant(knot))
        scaled = times(constant(factor / (knots[-1] - knots[0]) ** 2), product([past] * _CUBIC))
        return ("choose", ("less", past, ZERO), ZERO, scaled)

    *first, a, b = knots
    # The last two cubes cancel each column's cubic and square terms beyond the last knot.
    sums = ([cube(k, 1), cube(a, (k - b) / (b - a)), cube(b, (a - k) / (b - a))] for k in first)
    return Basis([x, *map(total, sums)])


def lsp(x: Any, parms: Any) -> Value:
    """A linear spline: x, and how far it is past each knot."""
    x, knots = as_expression(x), numbers(parms, "the knots")
    if len(knots) > MAX_COLUMNS or not np.isfinite(knots).all():
        raise CallError(f"give at most {MAX_COLUMNS} finite knots.")
    pasts = (("subtract", x, constant(knot)) for knot in knots)
    return Basis([x, *(("choose", ("less", past, ZERO), ZERO, past) for past in pasts)])


FUNCTIONS: dict[str, Callable[..., Value]] = {f.__name__: f for f in (poly, bs, ns, cr, rcs, lsp)}
