"""Operators and functions of one row's numbers, and of constants. Parameters have R's names."""

import math
from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np

from ogive.expressions import NUMPY, ONE, ZERO, Expression, constant, interpreter, polynomial
from ogive.features.formula.arguments import (
    as_expression,
    as_test,
    constants,
    count,
    numbers,
    one_number,
)
from ogive.features.formula.builders import negated, total
from ogive.features.formula.values import CallError, Numbers, Value

MAX_SEQUENCE = 100_000
_TWO, _TEN = constant(2), constant(10)


def elementwise(
    template: Callable[..., Expression],
    logical: bool = False,
    read: Callable[[Any], Expression] = as_expression,
) -> Callable[..., Value]:
    """A function of values, from one of expressions. Constants are worked out at once."""

    def apply(arguments: Any, keywords: dict[str, Any]) -> Expression:
        return template(*map(read, arguments), **{key: read(own) for key, own in keywords.items()})

    @wraps(template)
    def function(*arguments: Any, **keywords: Any) -> Value:
        given = [*arguments, *keywords.values()]
        if not all(isinstance(value, tuple) for value in given):
            return Numbers(apply(arguments, keywords), logical)
        size = max(len(numbers(value, "a constant")) for value in given)
        if any(len(value) not in (1, size) for value in given):
            raise CallError("the vectors must have the same length.")
        evaluate, results = interpreter(NUMPY | {"constant": np.float64}, lambda _: False), []
        for k in range(size):
            own = [(value[k % len(value)],) for value in given]
            named = dict(zip(keywords, own[len(arguments) :], strict=True))
            with np.errstate(all="ignore"):
                number = float(evaluate(apply(own[: len(arguments)], named)))
            results.append(bool(number) if logical and number == number else number)
        return tuple(results)

    return function


def _unary(name: str) -> Callable[..., Expression]:
    return lambda x: (name, x)


def _negative(x: Expression) -> Expression:
    return ("subtract", ZERO, x)


def _ceiling(x: Expression) -> Expression:
    return _negative(("floor", _negative(x)))


def _sign(x: Expression) -> Expression:
    return ("subtract", ("less", ZERO, x), ("less", x, ZERO))


def truncated(x: Expression) -> Expression:
    return ("choose", ("less", x, ZERO), _ceiling(x), ("floor", x))


def _log(x: Expression, base: Expression | None = None) -> Expression:
    if base is None:
        return ("log", x)
    # log(1000)/log(10) falls just short of 3, which floor and cut would show. Adding and taking
    # away 128 rounds to about 1e-14, and so makes the logarithms of the base's powers whole.
    ratio, shift = ("divide", ("log", x), ("log", base)), constant(128)
    return ("subtract", ("add", ratio, shift), shift)


def _leftover(x: Expression, y: Expression, quotient: Expression) -> Expression:
    """x − quotient·y. R takes this without rounding the product, so 1 %/% 0.1 is 9. A constant y
    is split into two halves of its digits, whose products are exact."""
    if y[0] != "constant":
        return ("subtract", x, ("multiply", quotient, y))
    fraction, exponent = math.frexp(y[1])
    high = math.ldexp(math.trunc(fraction * 2**26), exponent - 26)
    rest = ("subtract", x, ("multiply", quotient, constant(high)))
    low = y[1] - high
    return ("subtract", rest, ("multiply", quotient, constant(low))) if low else rest


def _quotient(x: Expression, y: Expression) -> Expression:
    rough = ("floor", ("divide", x, y))
    if y[0] == "constant" and y[1].is_integer():
        return rough
    return ("add", rough, ("floor", ("divide", _leftover(x, y, rough), y)))


def _remainder(x: Expression, y: Expression) -> Expression:
    return _leftover(x, y, _quotient(x, y))


def _round(x: Expression, digits: Expression = ZERO) -> Expression:
    """To the nearer of the two neighbours, and to the even one in a tie."""
    places = count(digits[1:] if digits[0] == "constant" else None, "digits", -15, 15)
    unit = constant(10.0**places)
    steps = ("floor", ("multiply", x, unit))
    down, up = ("divide", steps, unit), ("divide", ("add", steps, ONE), unit)
    excess = ("subtract", ("subtract", x, down), ("subtract", up, x))
    upward = ("choose", excess, ("less", ZERO, excess), _remainder(steps, _TWO))
    return ("choose", upward, up, down)


def _signif(x: Expression, digits: Expression = ("constant", 6.0)) -> Expression:
    """Powers of ten below 1 are not exact, so it multiplies or divides by one above."""
    kept = count(digits[1:] if digits[0] == "constant" else None, "digits", 1, 15)
    places = ("subtract", constant(kept - 1), ("floor", _log(("abs", x), _TEN)))
    unit = ("power", _TEN, ("abs", places))
    coarse = ("multiply", _round(("divide", x, unit)), unit)
    fine = ("divide", _round(("multiply", x, unit)), unit)
    return ("choose", x, ("choose", ("less", places, ZERO), coarse, fine), ZERO)


def _extreme(greatest: bool) -> Callable[..., Expression]:
    def extreme(*values: Expression) -> Expression:
        if len(values) == 1:
            return values[0]
        a, b = extreme(*values[: len(values) // 2]), extreme(*values[len(values) // 2 :])
        return ("choose", ("less", a, b) if greatest else ("less", b, a), b, a)

    return extreme


def _plogis(q: Expression) -> Expression:
    return ("divide", ONE, ("add", ONE, ("exp", _negative(q))))


def _asinh(x: Expression) -> Expression:
    root = ("sqrt", ("add", ("multiply", x, x), ONE))
    right, left = ("log", ("add", root, x)), _negative(("log", ("subtract", root, x)))
    return ("choose", ("less", x, ZERO), left, right)


def _twice_atan(t: Expression) -> Expression:
    """For t from −1 to 1. A guess is within 0.005, and a series gives the angle that it leaves."""
    guess = ("divide", t, polynomial(("power", t, _TWO), [0.28, 1]))
    cos, sin = ("cos", guess), ("sin", guess)
    rest = ("divide", ("subtract", ("multiply", t, cos), sin), ("add", cos, ("multiply", t, sin)))
    series = ("multiply", rest, polynomial(("power", rest, _TWO), [1 / 5, -1 / 3, 1]))
    return ("multiply", _TWO, ("add", guess, series))


def _half_tangent(x: Expression, sign: int) -> Expression:
    """tan(θ/2), where x is sin θ if the sign is −1, and tan θ if it is 1."""
    return ("divide", x, ("add", ONE, ("sqrt", polynomial(("power", x, _TWO), [sign, 1]))))


def _asin(x: Expression) -> Expression:
    return _twice_atan(_half_tangent(x, -1))


def _hyperbolic(name: str) -> Callable[..., Expression]:
    return lambda x: ("divide", (name, ("exp", x), ("exp", _negative(x))), _TWO)


def combine(*values: Any) -> Value:
    return tuple(own for value in values for own in constants(value, "each value"))


def seq(from_: Any = (1,), to: Any = None, by: Any = None, length_out: Any = None) -> Value:
    start = one_number(from_, "from")
    if length_out is not None and (to is None) != (by is None):
        size = count(length_out, "length.out", 1, MAX_SEQUENCE)
        if by is None:
            return tuple(np.linspace(start, one_number(to, "to"), size).tolist())
        return tuple((start + one_number(by, "by") * np.arange(size)).tolist())
    if to is None or length_out is not None:
        raise CallError("give from, and two of to, by and length.out.")
    end = one_number(to, "to")
    step = math.copysign(1, end - start) if by is None else one_number(by, "by")
    if not (step and 0 <= (end - start) / step < MAX_SEQUENCE):
        raise CallError(
            f"the steps must lead from the start to the end, in under {MAX_SEQUENCE:,}."
        )
    values = start + step * np.arange(int((end - start) / step + 1e-10) + 1)
    return tuple(np.clip(values, min(start, end), max(start, end)).tolist())


_TEMPLATES: dict[str, Any] = {
    "+": lambda *values: total(values),
    "-": _negative,
    "*": lambda x, y: ("multiply", x, y),
    "/": lambda x, y: ("divide", x, y),
    "^": lambda x, y: ("power", x, y),
    "%%": _remainder,
    "%/%": _quotient,
    **{name: _unary(name) for name in ("exp", "sqrt", "abs", "sin", "cos", "floor")},
    "log": _log,
    "log2": lambda x: _log(x, _TWO),
    "log10": lambda x: _log(x, _TEN),
    "log1p": lambda x: ("log", ("add", x, ONE)),
    "expm1": lambda x: ("subtract", ("exp", x), ONE),
    "square": lambda x: ("multiply", x, x),
    "tan": lambda x: ("divide", ("sin", x), ("cos", x)),
    "tanh": lambda x: ("subtract", ("multiply", _TWO, _plogis(("multiply", _TWO, x))), ONE),
    "sinh": _hyperbolic("subtract"),
    "cosh": _hyperbolic("add"),
    "asin": _asin,
    "acos": lambda x: ("subtract", constant(math.pi / 2), _asin(x)),
    "atan": lambda x: _twice_atan(_half_tangent(x, 1)),
    "asinh": _asinh,
    "atanh": lambda x: ("divide", ("log", ("divide", ("add", ONE, x), negated(x))), _TWO),
    "plogis": _plogis,
    "qlogis": lambda p: ("log", ("divide", p, negated(p))),
    "ceiling": _ceiling,
    "trunc": truncated,
    "round": _round,
    "signif": _signif,
    "sign": _sign,
    "pmin": _extreme(False),
    "pmax": _extreme(True),
}
_LOGIC: dict[str, Callable[..., Expression]] = {
    "!": negated,
    "&": lambda x, y: ("choose", x, y, ZERO),
    "|": lambda x, y: ("choose", x, ONE, y),
    "xor": lambda x, y: negated(("equal", x, y)),
    "as.logical": lambda x: x,
}
FUNCTIONS: dict[str, Callable[..., Value]] = {
    **{name: elementwise(template) for name, template in _TEMPLATES.items()},
    **{name: elementwise(template, True, as_test) for name, template in _LOGIC.items()},
    "(": lambda x: x,
    "I": lambda x: x,
    ":": seq,
    "c": combine,
    "seq": seq,
}
