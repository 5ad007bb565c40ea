"""Add up the splines of a smooth term before exporting them, so that a row finds its piece once."""

from collections.abc import Iterable

import numpy as np

from ogive.expressions import LEAVES, ONE, Expression, constant, spline
from ogive.types import Array

Weighted = tuple[Expression, float]


def with_splines_merged(
    expressions: list[Expression], weights: Array
) -> tuple[list[Expression], Array]:
    """Fewer features with the same weighted sum. `weights` has the shape (outputs, features)."""
    is_smooth = np.array(list(map(_has_spline, expressions)), bool)
    if len(weights) > 1 or not is_smooth.any():
        return expressions, weights
    pairs = list(zip(expressions, weights[0].tolist(), strict=True))
    kept = [pair for pair, flag in zip(pairs, is_smooth, strict=True) if not flag]
    kept += _merged(pair for pair, flag in zip(pairs, is_smooth, strict=True) if flag)
    return [own for own, _ in kept], np.array([[weight for _, weight in kept]])


def _has_spline(expression: Expression) -> bool:
    name, *arguments = expression
    return name == "spline" or (name not in LEAVES and any(map(_has_spline, arguments)))


def _merged(pairs: Iterable[Weighted]) -> list[Weighted]:
    """By Σ w·(u·v) = (Σ w·u)·v, and by adding the pieces of splines that share their knots."""
    by_factor: dict[Expression, list[Weighted]] = {}
    cubics: dict[tuple[Expression, tuple[float, ...]], Array] = {}
    rest, shift = list[Weighted](), 0.0
    for expression, weight in pairs:
        own = expression
        if own[0] == "subtract" and own[2][0] == "constant":  # which centres a curve
            own, shift = own[1], shift - weight * own[2][1]
        if own[0] == "multiply":
            by_factor.setdefault(own[2], []).append((own[1], weight))
        elif own[0] == "spline":
            pieces = np.array(own[2][1])
            key = own[1], tuple(pieces[:, 0].tolist())
            cubics[key] = cubics.get(key, 0.0) + weight * pieces[:, 1:]
        else:
            rest.append((own, weight))
    rest += [(spline(x, origins, own), 1.0) for (x, origins), own in cubics.items()]
    rest += [(("multiply", _sum(_merged(own)), factor), 1.0) for factor, own in by_factor.items()]
    return rest + [(ONE, shift)] * bool(shift)


def _sum(pairs: list[Weighted]) -> Expression:
    first, *others = (own if w == 1 else ("multiply", constant(w), own) for own, w in pairs)
    for other in others:
        first = ("add", first, other)
    return first
