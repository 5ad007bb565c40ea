"""The closed set of transforms that make a numeric feature. They are data, and never code.

An expression is a tuple: the name of an operation, and then its arguments. The leaves are
("constant", value), ("number", column), ("missing", column) and ("lookup", column, values), which
gives a value for each level of a factor.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np

Expression = tuple[Any, ...]

LEAVES = ("constant", "number", "missing", "lookup")


def _as_number(test: Callable[..., Any]) -> Callable[..., Any]:
    return lambda a, b: test(a, b) * 1.0


OPERATIONS: dict[str, tuple[int, Callable[..., Any]]] = {
    **{name: (2, getattr(np, name)) for name in ("add", "subtract", "multiply", "divide", "power")},
    **{name: (2, _as_number(getattr(np, name))) for name in ("less", "less_equal", "equal")},
    **{
        name: (1, getattr(np, name))
        for name in ("log", "exp", "sqrt", "abs", "sin", "cos", "floor")
    },
    "choose": (3, lambda test, a, b: np.where(test != 0, a, b)),
}
NUMPY = {name: function for name, (_, function) in OPERATIONS.items()}


def constant(value: float) -> Expression:
    return ("constant", float(value))


def product(factors: Sequence[Expression]) -> Expression:
    return reduce(lambda a, b: ("multiply", a, b), factors)


def polynomial(x: Expression, coefficients: Sequence[float]) -> Expression:
    """Horner's rule, with the highest power's coefficient first."""
    first, *rest = map(constant, np.trim_zeros(np.array(coefficients), "f").tolist() or [0.0])
    return reduce(lambda total, c: ("add", ("multiply", total, x), c), rest, first)


def interpreter(
    meanings: Mapping[str, Callable[..., Any]], remember: Callable[[Expression], bool]
) -> Callable[[Expression], Any]:
    """Give expressions a meaning, such as an array or SQL. Some are worked out only once."""
    known: dict[Expression, Any] = {}

    def meaning(expression: Expression) -> Any:
        if expression in known:
            return known[expression]
        name, *arguments = expression
        result = meanings[name](*(arguments if name in LEAVES else map(meaning, arguments)))
        if remember(expression):
            known[expression] = result
        return result

    return meaning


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
    if name in LEAVES:
        column, *table = arguments
        if len(table) != (name == "lookup"):
            raise ValueError(f"{name!r} has the wrong arguments")
        return (name, str(column), *(tuple(map(float, values)) for values in table))
    if name not in OPERATIONS or len(arguments) != OPERATIONS[name][0]:
        raise ValueError(f"{name!r} is not a known transform")
    return (name, *map(from_json, arguments))
