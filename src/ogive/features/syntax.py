"""Translate the Python inside a formula into expressions. None of it is ever run."""

import ast
import math
import re
from collections.abc import Callable
from typing import Any

from ogive.errors import InputError
from ogive.features.expressions import Expression, constant

_ONE, _ZERO = constant(1), constant(0)

_OPERATORS: dict[type, Callable[..., Expression]] = {
    ast.Add: lambda a, b: ("add", a, b),
    ast.Sub: lambda a, b: ("subtract", a, b),
    ast.Mult: lambda a, b: ("multiply", a, b),
    ast.Div: lambda a, b: ("divide", a, b),
    ast.Pow: lambda a, b: ("power", a, b),
    ast.FloorDiv: lambda a, b: ("floor", ("divide", a, b)),
    ast.BitAnd: lambda a, b: ("choose", a, b, _ZERO),
    ast.BitOr: lambda a, b: ("choose", a, _ONE, b),
    ast.Lt: lambda a, b: ("less", a, b),
    ast.Gt: lambda a, b: ("less", b, a),
    ast.LtE: lambda a, b: ("less_equal", a, b),
    ast.GtE: lambda a, b: ("less_equal", b, a),
    ast.Eq: lambda a, b: ("equal", a, b),
    ast.NotEq: lambda a, b: ("subtract", _ONE, ("equal", a, b)),
    ast.USub: lambda a: ("subtract", _ZERO, a),
    ast.UAdd: lambda a: a,
}


def _plain(name: str) -> Callable[[Expression], Expression]:
    return lambda a: (name, a)


FUNCTIONS: dict[str, Callable[..., Expression]] = {
    **{name: _plain(name) for name in ("log", "exp", "sqrt", "abs", "sin", "cos", "floor")},
    "I": lambda a: a,
    "log2": lambda a: ("divide", ("log", a), constant(math.log(2))),
    "log10": lambda a: ("divide", ("log", a), constant(math.log(10))),
    "log1p": lambda a: ("log", ("add", a, _ONE)),
    "square": lambda a: ("multiply", a, a),
    "power": _OPERATORS[ast.Pow],
    "minimum": lambda a, b: ("choose", ("less", b, a), b, a),
    "maximum": lambda a, b: ("choose", ("less", a, b), b, a),
    "where": lambda test, a, b: ("choose", test, a, b),
}


def parse(code: str) -> ast.expr:
    """`a name in backticks` becomes Q("…"), and ^ means a power, as it does in R."""
    pieces = re.split(r"""(`[^`]*`|"[^"]*"|'[^']*')""", code)
    for i, piece in enumerate(pieces):
        if piece[:1] == "`":
            pieces[i] = f"Q({piece[1:-1]!r})"
        elif i % 2 == 0:  # outside quotes
            pieces[i] = piece.replace("^", "**")
    try:
        return ast.parse("".join(pieces).strip(), mode="eval").body
    except SyntaxError:
        raise InputError(f"The formula's {code!r} cannot be read. Check its brackets.") from None


def called(node: ast.AST) -> str | None:
    """The name of the function that a node calls, without any `np.` before it."""
    return ast.unparse(node.func).rpartition(".")[2] if isinstance(node, ast.Call) else None


def column_of(node: Any) -> str | None:
    if isinstance(node, ast.Name):
        return node.id
    if isinstance(node, ast.Attribute) and (stem := column_of(node.value)):  # R's dotted names
        return None if stem in ("np", "numpy") else f"{stem}.{node.attr}"
    return str(literal(node.args[0])) if called(node) == "Q" else None


def columns_in(node: Any) -> list[str]:
    if name := column_of(node):
        return [name]
    if isinstance(node, ast.Call):
        children: list[Any] = node.args[:1] if is_wrapped(node) else node.args
    else:
        children = [] if isinstance(node, ast.Attribute) else list(ast.iter_child_nodes(node))
    return [name for child in children for name in columns_in(child)]


def literal(node: ast.expr) -> Any:
    try:
        return ast.literal_eval(node)
    except ValueError:
        raise InputError(f"Write {ast.unparse(node)!r} in the formula as a plain value.") from None


def translate(node: Any, special: Callable[[Any], Expression | None]) -> Expression:
    """`special` has the first say on each node, and must know columns."""
    if (known := special(node)) is not None:
        return known
    if isinstance(node, ast.Constant) and isinstance(node.value, int | float):
        return constant(node.value)
    if ast.unparse(node) in ("np.pi", "numpy.pi"):
        return constant(math.pi)
    make, arguments = None, []
    if isinstance(node, ast.BinOp):
        make, arguments = _OPERATORS.get(type(node.op)), [node.left, node.right]
    elif isinstance(node, ast.UnaryOp):
        make, arguments = _OPERATORS.get(type(node.op)), [node.operand]
    elif isinstance(node, ast.Compare):
        make, arguments = _OPERATORS.get(type(node.ops[0])), [node.left, *node.comparators]
    elif isinstance(node, ast.Call) and not node.keywords:
        make, arguments = FUNCTIONS.get(called(node) or ""), node.args
    if make is None or len(arguments) != make.__code__.co_argcount:
        raise InputError(
            f"A formula cannot compute {ast.unparse(node)!r}. Make it a column of the data, or use "
            "arithmetic, comparisons, C, poly, bs, cr, center, scale, offset, "
            f"{', '.join(FUNCTIONS)}."
        )
    return make(*(translate(argument, special) for argument in arguments))


def is_wrapped(node: ast.expr) -> bool:
    return called(node) in ("C", "factor")


def label_of(node: Any) -> str:
    return wrapped_column(node) or ast.unparse(node).replace(" ** ", "^")


def wrapped_column(node: Any) -> str | None:
    """The column that a node names, with or without C(…) around it."""
    return column_of(node.args[0] if is_wrapped(node) else node)
