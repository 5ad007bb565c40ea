"""Functions that are written out as others before they are evaluated.

Those others already know in which rows they are missing. Parameters have R's names.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce

from ogive.features.formula.syntax import Call, Literal, Node
from ogive.features.formula.values import Misuse

_NA, _TRUE, _TWO = Literal("NA", float("nan")), Literal("TRUE", True), Literal("2", 2)
_LONGEST_TEXT = 100_000  # a shorthand may repeat its arguments, and so grow exponentially


def _call(function: str, *arguments: Node, **keywords: Node) -> Call:
    texts = [own.text for own in arguments] + [f"{key}={own.text}" for key, own in keywords.items()]
    if sum(map(len, texts)) > _LONGEST_TEXT:
        raise Misuse("there is too much to compute. Make a part of it a column.")
    is_named = function[0].isalpha()
    text = f"{function}({', '.join(texts)})" if is_named else f"({f' {function} '.join(texts)})"
    return Call(text, function, arguments, tuple(keywords.items()))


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
    keywords = {key: own for key, own in node.keywords if key != option}
    plain = _call(name, *node.arguments, **keywords)
    if option == "exclude":
        if given == ["NA"]:
            return plain
        if given[0] not in ("NULL", "None") or len(plain.children) > 1:
            raise Misuse(
                "exclude can only be NULL, with no other option. To keep missing values as a "
                "level, write addNA(factor(...)). To leave out a level, drop its rows."
            )
        return _call("addNA", plain)
    if given[0] not in ("TRUE", "T", "True", "FALSE", "F", "False"):
        raise Misuse("na.rm must be TRUE or FALSE.")
    is_plain = given[0].startswith("F") or keywords or not node.arguments
    return plain if is_plain else _extreme_of_known(name, node.arguments)


def _paste(*values: Node, sep: Node | None = None) -> Call:
    """R spells a missing value NA, and so keeps its row."""
    known = (own if isinstance(own, Literal) else _call("addNA", own) for own in values)
    return replace(_call("paste", *known, sep=sep or Literal("' '", " ")), function="pasted text")


SHORTHANDS: dict[str, Callable[..., Call]] = {
    "paste": _paste,
    "paste0": lambda *values: _paste(*values, sep=Literal("''", "")),
    "coalesce": lambda *values: _call("I", reduce(lambda b, a: _first_known(a, b), values[::-1])),
    "replace_na": lambda data, replace: _call("coalesce", data, replace),
    "na_if": lambda x, y: _call("ifelse", _call("==", x, y), _NA, x),
    "between": lambda x, left, right: _call("&", _call(">=", x, left), _call("<=", x, right)),
    "pol": lambda x, parms=_TWO: _call("poly", x, degree=parms, raw=_TRUE),
}
