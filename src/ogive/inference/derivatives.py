"""Exact derivatives of features by an input column, by forward differentiation."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ogive.expressions import LEAVES, NUMPY, Expression, interpreter

Dual = tuple[Any, Any]  # a value, and its rate of change

# The derivative by each argument.
_PARTIALS: dict[str, tuple[Callable[..., Any], ...]] = {
    "add": (lambda a, b: 1.0, lambda a, b: 1.0),
    "subtract": (lambda a, b: 1.0, lambda a, b: -1.0),
    "multiply": (lambda a, b: b, lambda a, b: a),
    "divide": (lambda a, b: 1 / b, lambda a, b: -a / b**2),
    "power": (lambda a, b: b * a ** (b - 1), lambda a, b: a**b * np.log(np.where(a == 0, 1, a))),
    "log": (np.reciprocal,),
    "exp": (np.exp,),
    "sqrt": (lambda a: 0.5 / np.sqrt(a),),
    "sin": (np.cos,),
    "cos": (lambda a: -np.sin(a),),
}
_COMPARISONS = ("less", "less_equal", "equal")


def _smooth(name: str, *arguments: Dual) -> Dual:
    values = [value for value, _ in arguments]
    rate: Any = 0.0
    for partial_of, (_, own) in zip(_PARTIALS[name], arguments, strict=True):
        if np.any(own):  # an argument that stands still adds nothing, whatever its partial is
            rate = rate + np.where(own == 0, 0.0, partial_of(*values) * own)
    return NUMPY[name](*values), rate


def _compared(name: str, a: Dual, b: Dual) -> Dual:
    """Where the two are equal, the way in which they are moving decides."""
    test = NUMPY[name]
    return np.where(a[0] == b[0], test(a[1], b[1]), test(a[0], b[0])), 0.0


def _spline(x: Dual, pieces: Dual) -> Dual:
    """Its pieces meet smoothly, so the side does not matter."""
    table = np.asarray(pieces[0])
    slopes = np.column_stack([table[:, 0], table[:, 2:] * (1, 2, 3)])
    return NUMPY["spline"](x[0], table), NUMPY["spline"](x[0], slopes) * x[1]


_RULES: dict[str, Callable[..., Dual]] = {
    "spline": _spline,
    "floor": lambda a: (np.floor(a[0]) - ((a[0] % 1 == 0) & (a[1] < 0)), 0.0),
    "abs": lambda a: (np.abs(a[0]), np.where(a[0] == 0, np.abs(a[1]), np.sign(a[0]) * a[1])),
    "choose": lambda test, a, b: (
        NUMPY["choose"](test[0], a[0], b[0]),
        np.where(test[0] != 0, a[1], b[1]),
    ),
    "coalesce": lambda a, b: (NUMPY["coalesce"](a[0], b[0]), np.where(a[0] != a[0], b[1], a[1])),
}
_RULES |= {name: partial(_smooth, name) for name in _PARTIALS}
_RULES |= {name: partial(_compared, name) for name in _COMPARISONS}


def differentiator(
    evaluate: Callable[[Expression], Any], column: str
) -> Callable[[Expression], tuple[Any, Any]]:
    """Gives an expression's derivative by the column, and which rows sit on a jump of it.

    At a kink, the derivative is the mean of those from the left and from the right.
    """

    def towards(side: float) -> Callable[[Expression], Dual]:
        def leaf(*expression: Any) -> Dual:
            return evaluate(expression), side * (expression == ("number", column))

        meanings = _RULES | {name: partial(leaf, name) for name in LEAVES}
        return interpreter(meanings, lambda expression: expression[0] == "number")

    sides = towards(-1.0), towards(1.0)

    def derivative(expression: Expression) -> tuple[Any, Any]:
        (before, leftwards), (after, rightwards) = (side(expression) for side in sides)
        # The pieces of a spline meet only to within rounding.
        noise = 1e-9 * np.max(np.abs(after), initial=0, where=np.isfinite(after))
        at = evaluate(expression)  # x == 0 is the same on both sides of 0, but not at it
        gap = np.maximum(np.abs(after - at), np.abs(before - at))
        return (rightwards - leftwards) / 2, ~(gap <= noise)

    return derivative


def has_slope(expression: Expression, column: str) -> bool:
    """Whether it moves with the column other than by steps."""
    name, *arguments = expression
    if name in (*LEAVES, *_COMPARISONS, "floor"):
        return expression == ("number", column)
    return any(has_slope(own, column) for own in arguments[name == "choose" :])
