"""The closed set of transforms that make a numeric feature. They are data, and never code.

An expression is a tuple: the name of an operation, and then its arguments. The leaves are
("constant", value), ("number", column), ("missing", column) and ("lookup", column, values), which
gives a value for each level of a factor.

("spline", x, ("constant", pieces)) is a piecewise cubic. Each piece is its origin, and then its
coefficients of the powers 0 to 3 of x − origin. A piece applies from its origin on, and the first
applies below the second's. An interpreter with no meaning for it gets it written out in the others.

NaN spreads as NA does in R. A comparison with NaN is NaN, and so is a choice whose test is NaN.
Only the branch that is not chosen, and the first argument of "coalesce", can hide one.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

Expression = tuple[Any, ...]

LEAVES = ("constant", "number", "missing", "lookup")
_FUNCTIONS = ("log", "exp", "sqrt", "abs", "sin", "cos", "floor")


def _spreading_nan(result: Any, *arguments: Any) -> Any:
    for argument in arguments:
        if (undefined := np.isnan(argument)).any():
            result = np.where(undefined, np.nan, result)
    return result


def _comparison(test: Callable[..., Any]) -> Callable[..., Any]:
    return lambda a, b: _spreading_nan(test(a, b) * 1.0, a, b)


OPERATIONS: dict[str, tuple[int, Callable[..., Any]]] = {
    **{name: (2, getattr(np, name)) for name in ("add", "subtract", "multiply", "divide", "power")},
    **{name: (2, _comparison(getattr(np, name))) for name in ("less", "less_equal", "equal")},
    **{name: (1, getattr(np, name)) for name in _FUNCTIONS},
    "choose": (3, lambda test, a, b: _spreading_nan(np.where(test != 0, a, b), test)),
    "coalesce": (2, lambda a, b: np.where(a != a, b, a)),
}


def _spline(x: Any, pieces: Any) -> Any:
    origins, *coefficients = np.transpose(pieces)
    piece = np.searchsorted(origins[1:], x, "right")
    t = x - origins[piece]
    return reduce(lambda total, c: total * t + c[piece], coefficients[::-1], 0.0)


NUMPY = {name: function for name, (_, function) in OPERATIONS.items()}
NUMPY["spline"] = _spline


def constant(value: float) -> Expression:
    return ("constant", float(value))


ZERO, ONE = constant(0), constant(1)
UNDEFINED: Expression = ("divide", ZERO, ZERO)  # a constant must be finite, so this spells NaN
Z: Expression = ("number", "z")  # the linear predictor, in an inverse link


def product(factors: Sequence[Expression]) -> Expression:
    return reduce(lambda a, b: ("multiply", a, b), factors)


def polynomial(x: Expression, coefficients: Sequence[float]) -> Expression:
    """Horner's rule, with the highest power's coefficient first."""
    first, *rest = map(constant, np.trim_zeros(np.array(coefficients), "f").tolist() or [0.0])
    return reduce(lambda total, c: ("add", ("multiply", total, x), c), rest, first)


def spline(x: Expression, origins: Any, coefficients: Any) -> Expression:
    pieces = np.column_stack([origins, coefficients]).tolist()
    return ("spline", x, ("constant", tuple(map(tuple, pieces))))


def _written_out(x: Expression, pieces: Sequence[Sequence[float]]) -> Expression:
    if len(pieces) == 1:
        origin, *coefficients = pieces[0]
        return polynomial(("subtract", x, constant(origin)), coefficients[::-1])
    half = len(pieces) // 2
    below = ("less", x, constant(pieces[half][0]))
    return ("choose", below, _written_out(x, pieces[:half]), _written_out(x, pieces[half:]))


def interpreter(
    meanings: Mapping[str, Callable[..., Any]], remember: Callable[[Expression], bool]
) -> Callable[[Expression], Any]:
    """Give expressions a meaning, such as an array or SQL. Some are worked out only once."""
    return _Interpreter(meanings, remember).meaning


class _Interpreter:
    """Not a closure: one that calls itself is a cycle, and would keep a table's rows alive."""

    def __init__(
        self, meanings: Mapping[str, Callable[..., Any]], remember: Callable[[Expression], bool]
    ) -> None:
        self.meanings, self.remember = meanings, remember
        self.known: dict[Expression, Any] = {}

    def meaning(self, expression: Expression) -> Any:
        if expression in self.known:
            return self.known[expression]
        name, *arguments = expression
        if name == "spline" and name not in self.meanings:
            name, *arguments = _written_out(arguments[0], arguments[1][1])
        values = arguments if name in LEAVES else map(self.meaning, arguments)
        result = self.meanings[name](*values)
        if self.remember(expression):
            self.known[expression] = result
        return result


def substitute(
    meanings: Mapping[str, Callable[..., Any]], functions: Sequence[Expression], z: Any
) -> list[Any]:
    """The meaning of each expression in `Z`, where `Z` means z."""
    return list(map(interpreter({**meanings, "number": lambda _: z}, lambda _: True), functions))


def folding(
    operations: Mapping[str, Callable[..., Any]],
    constant: Callable[[Any], Any],
    value_of: Callable[[Any], Any],
) -> dict[str, Callable[..., Any]]:
    """Meanings that work out constants in NumPy. `value_of` gives None for any other operand."""

    def apply(name: str, *operands: Any) -> Any:
        if any(value_of(own) is None for own in operands):
            return operations[name](*operands)
        with np.errstate(all="ignore"):
            return constant(float(NUMPY[name](*(np.float64(value_of(own)) for own in operands))))

    return {"constant": constant} | {name: partial(apply, name) for name in operations}


def leaves(expression: Expression) -> Iterator[Expression]:
    if expression[0] in LEAVES:
        yield expression
    else:
        for argument in expression[1:]:
            yield from leaves(argument)


def from_json(value: Any) -> Expression:
    name, *arguments = value
    if name == "constant":
        return constant(*arguments)
    if name == "spline":
        x, (_, table) = arguments
        pieces = np.array(table, float)
        if pieces.shape[1:] != (5,) or (np.diff(pieces[:, 0]) < 0).any():
            raise ValueError("a spline's pieces are wrong")
        return spline(from_json(x), pieces[:, 0], pieces[:, 1:])
    if name in LEAVES:
        column, *table = arguments
        if len(table) != (name == "lookup"):
            raise ValueError(f"{name!r} has the wrong arguments")
        return (name, str(column), *(tuple(map(float, values)) for values in table))
    if name not in OPERATIONS or len(arguments) != OPERATIONS[name][0]:
        raise ValueError(f"{name!r} is not a known transform")
    return (name, *map(from_json, arguments))


def from_format_1(expression: Expression) -> Expression:
    """In format 1 a comparison with NaN was false, and a test that was NaN counted as true."""
    name, *arguments = expression
    if name in LEAVES:
        return expression
    first, *rest = arguments = list(map(from_format_1, arguments))
    if name == "choose" and _may_be_nan(first):
        return (name, ("coalesce", first, ONE), *rest)
    if name in ("less", "less_equal", "equal") and any(map(_may_be_nan, arguments)):
        return ("coalesce", (name, *arguments), ZERO)
    return (name, *arguments)


def _may_be_nan(expression: Expression) -> bool:
    return expression[0] not in (*LEAVES, "less", "less_equal", "equal", "coalesce")
