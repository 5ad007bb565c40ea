"""Functions that are written out as others before they are evaluated.

Those others already know in which rows they are missing. Parameters have R's names.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce

from ogive.features.formula.syntax import Call, Literal, Node
from ogive.features.formula.values import CallError

_NA, _TRUE, _TWO = Literal("NA", float("nan")), Literal("TRUE", True), Literal("2", 2)
_MOST_NODES = 20_000  # a shorthand may repeat its arguments, and so grow exponentially


def _call(function: str, *arguments: Node, **keywords: Node) -> Call:
    texts = [own.text for own in arguments] + [f"{key}={own.text}" for key, own in keywords.items()]
    is_named = function[0].isalpha()
    text = f"{function}({', '.join(texts)})" if is_named else f"({f' {function} '.join(texts)})"
    return Call(text, function, arguments, tuple(keywords.items()))


def _size(node: Node) -> int:
    """A bound on the count of its nodes once it is written out."""
    if not isinstance(node, Call):
        return 1
    repeats = node.function.rpartition("::")[2] in SHORTHANDS or "na.rm" in dict(node.keywords)
    return 1 + sum(map(_size, node.children)) * (len(node.children) ** 2 if repeats else 1)


def require_small(node: Call) -> None:
    if _size(node) > _MOST_NODES:
        raise CallError("there is too much to compute. Make a part of it a column.")


def _first_known(a: Node, b: Node) -> Call:
    return _call("ifelse", _call("is.na", a), b, a)


def _extreme_of_known(name: str, values: tuple[Node, ...]) -> Call:
    if len(values) == 1:
        return _call("I", values[0])
    half = len(values) // 2
    a, b = _extreme_of_known(name, values[:half]), _extreme_of_known(name, values[half:])
    return _call(name, _first_known(a, b), _first_known(b, a))


def without_options(node: Call, name: str) -> Call:
    """Write out `na.rm` and `exclude`, which change the rows that have a value."""
    option = {"pmin": "na.rm", "pmax": "na.rm", "factor": "exclude", "ordered": "exclude"}.get(name)
    given = [own.text for key, own in node.keywords if key == option]
    if len(given) != 1:
        return node
    require_small(node)
    keywords = {key: own for key, own in node.keywords if key != option}
    plain = _call(name, *node.arguments, **keywords)
    if option == "exclude":
        if given == ["NA"]:
            return plain
        if given[0] not in ("NULL", "None") or len(plain.children) > 1:
            raise CallError(
                "exclude can only be NULL, with no other option. To keep missing values as a "
                "level, write addNA(factor(...)). To leave out a level, drop its rows."
            )
        return _call("addNA", plain)
    if given[0] not in ("TRUE", "T", "True", "FALSE", "F", "False"):
        raise CallError("na.rm must be TRUE or FALSE.")
    is_plain = given[0].startswith("F") or keywords or not node.arguments
    return plain if is_plain else _extreme_of_known(name, node.arguments)


def paste(*values: Node, sep: Node | None = None) -> Call:
    """R spells a missing value NA, and so keeps its row."""
    known = (own if isinstance(own, Literal) else _call("addNA", own) for own in values)
    return replace(_call("paste", *known, sep=sep or Literal("' '", " ")), function="pasted text")


def paste0(*values: Node) -> Call:
    return paste(*values, sep=Literal("''", ""))


def coalesce(*values: Node) -> Call:
    return _call("I", reduce(lambda b, a: _first_known(a, b), values[::-1]))


def replace_na(data: Node, replace: Node) -> Call:
    return _first_known(data, replace)


def na_if(x: Node, y: Node) -> Call:
    return _call("ifelse", _call("==", x, y), _NA, x)


def between(x: Node, left: Node, right: Node) -> Call:
    return _call("&", _call(">=", x, left), _call("<=", x, right))


def pol(x: Node, parms: Node = _TWO) -> Call:
    return _call("poly", x, degree=parms, raw=_TRUE)


SHORTHANDS: dict[str, Callable[..., Call]] = {
    own.__name__: own for own in (paste, paste0, coalesce, replace_na, na_if, between, pol)
}
