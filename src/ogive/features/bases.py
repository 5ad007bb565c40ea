"""formulaic's polynomial and spline bases, rewritten as piecewise polynomial expressions."""

from itertools import pairwise
from typing import Any

import numpy as np

from ogive.errors import InputError
from ogive.features.expressions import Expression, constant, polynomial
from ogive.types import Array

BASES = ("poly", "bs", "cr", "cs")


def basis(
    name: str, x: Expression, values: Array, arguments: list[Any], options: dict[str, Any]
) -> list[Expression]:
    """Learn the basis from x's values. Beyond their range, its end pieces go on."""
    from formulaic.transforms import TRANSFORMS

    if name == "poly" and options.get("raw"):
        degree = arguments[0] if arguments else options.get("degree", 1)
        return [x] + [("power", x, constant(k)) for k in range(2, degree + 1)]
    if name in ("cr", "cs"):  # without this its columns add up to the intercept
        options = {"constraints": "center"} | options
    state: dict[str, Any] = {}

    def evaluate(at: Array) -> Array:
        result = TRANSFORMS[name](at, *arguments, **options, _state=state)
        return (
            np.column_stack(list(result.values()))
            if isinstance(result, dict)
            else np.asarray(result)
        )

    try:
        size = evaluate(values).shape[1]
    except (TypeError, ValueError, IndexError) as error:
        raise InputError(f"The formula's {name}(…) cannot be used: {error}") from None
    knots = np.unique(state.get("knots", [values.min(), values.max()]))
    if len(knots) < 2:
        raise InputError(f"The formula's {name}(…) needs a column that varies.")
    degree = size if name == "poly" else 3
    if name == "bs":
        degree = arguments[2] if len(arguments) > 2 else options.get("degree", 3)
    pieces = [(low, high, degree) for low, high in pairwise(knots)]
    if name in ("cr", "cs"):  # a natural spline is straight beyond its knots
        span = knots[-1] - knots[0]
        pieces = [(knots[0] - span, knots[0], 1), *pieces, (knots[-1], knots[-1] + span, 1)]

    columns: list[Expression] = []
    for low, high, power in reversed(pieces):
        # A polynomial is fixed by its values at power + 1 points.
        middle, half = (low + high) / 2, (high - low) / 2
        nodes = np.polynomial.chebyshev.chebpts1(power + 1)
        fitted = np.linalg.solve(np.vander(nodes), evaluate(middle + half * nodes))
        t = ("divide", ("subtract", x, constant(middle)), constant(half))
        own = [polynomial(t, coefficients) for coefficients in fitted.T]
        below = ("less", x, constant(high))
        columns = (
            [("choose", below, a, b) for a, b in zip(own, columns, strict=True)] if columns else own
        )
    return columns
