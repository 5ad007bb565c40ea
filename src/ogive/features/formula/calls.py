"""The functions that a formula may call, and R's matching of arguments to their parameters."""

import math
from collections.abc import Callable, Collection
from dataclasses import replace
from difflib import get_close_matches
from functools import cache
from inspect import Parameter, signature
from typing import Any
from unicodedata import normalize

from ogive.errors import InputError, listed
from ogive.features.formula import (
    arithmetic,
    bases,
    comparisons,
    contrasts,
    dates,
    factors,
    intervals,
    summaries,
)
from ogive.features.formula.shorthands import SHORTHANDS, require_small, without_options
from ogive.features.formula.syntax import Call, Literal, Name, Node, called, walk
from ogive.features.formula.values import CallError, Value

FUNCTIONS: dict[str, Callable[..., Value]] = {
    **arithmetic.FUNCTIONS,
    **comparisons.FUNCTIONS,
    **dates.FUNCTIONS,
    **factors.FUNCTIONS,
    **intervals.FUNCTIONS,
    **contrasts.FUNCTIONS,
    **summaries.SUMMARIES,
    **summaries.SCALINGS,
    **bases.FUNCTIONS,
    "offset": lambda object: object,
    "cbind": lambda *values: values,
}
_SYNONYMS = {
    "minimum": "pmin",
    "maximum": "pmax",
    "where": "ifelse",
    "if_else": "ifelse",
    "power": "^",
    "ceil": "ceiling",
    "absolute": "abs",
    "arcsinh": "asinh",
    "arcsin": "asin",
    "arccos": "acos",
    "arctan": "atan",
    "arctanh": "atanh",
    "is.element": "%in%",
    "isnan": "is.na",
    "logb": "log",
    "as.double": "as.numeric",
    "identity": "I",
    "||": "|",
}
_PACKAGES: tuple[str, ...] = ("np.", "numpy.", "base::", "stats::", "splines::", "rms::", "dplyr::")
_PACKAGES += ("Hmisc::", "lubridate::", "tidyr::", "mgcv::", "survival::")
# Unless the data has a column of that name.
_CONSTANTS: dict[str, Any] = {"T": True, "True": True, "F": False, "False": False, "None": None}
_CONSTANTS |= {"pi": math.pi, "np.pi": math.pi, "numpy.pi": math.pi, "np.e": math.e}
_CONSTANTS |= {"np.inf": math.inf, "np.nan": math.nan}
_BY_PLACE = ("as.numeric", "as.integer", "<", ">", "<=", ">=")
_FINDING_LEVELS = ("factor", "as.factor", "ordered", "as.ordered", "C", "interaction")
_REFUSALS = {
    **dict.fromkeys(("s", "te", "strata"), "that must be a term of its own, after the ~."),
    **dict.fromkeys(("ti", "t2"), "ogive's only smooth surface is te(a, b), main effects and all."),
    "cluster": "clusters are not a term. Pass cluster= instead.",
    "offset": "an offset must be a term of its own, as in y ~ x + offset(log(exposure)).",
    "cbind": "cbind(successes, failures) can only be the whole left side.",
}


def resolve(node: Node, columns: Collection[str], outermost: str | None = None) -> Node:
    """Make each name a column or a constant, and give each argument its parameter's name.

    `outermost` is a function that the node itself may call, though nothing inside it may.
    """
    if isinstance(node, Name):
        return _name(node, columns)
    if isinstance(node, Literal):
        return node
    name = node.function
    for package in _PACKAGES:
        name = name.removeprefix(package)
    name = _SYNONYMS.get(name, name)
    if name == "Q":
        quoted = getattr(node.children[0], "value", None) if len(node.children) == 1 else None
        if not isinstance(quoted, str):
            raise InputError(f"In the formula's {node.text}, Q needs one name in quotes.")
        return _name(Name(quoted, quoted=True), columns)
    if name in _REFUSALS and name != outermost:
        raise InputError(f"The formula has {node.text}, but {_REFUSALS[name]}")
    if name not in FUNCTIONS and name not in SHORTHANDS:
        # Only a slip of about one letter, since many of R's other functions have similar names.
        close = get_close_matches(name.lower(), [*FUNCTIONS, *SHORTHANDS], 1, 0.85)
        raise InputError(
            f"A formula cannot compute {node.text}, since it does not know {node.function!r}. "
            + (f"Did you mean {close[0]}()? If not, make" if close else "Make")
            + " it a column of the data."
        )
    if (longhand := _longhand(node, name)) is not node:
        return resolve(replace(longhand, text=node.text), columns)
    arguments, keywords = _matched(node, name)
    if name == "C" and "contrasts" in keywords:
        keywords["contrasts"] = _coding(keywords["contrasts"])
    return replace(
        node,
        function=name,
        arguments=tuple(resolve(own, columns) for own in arguments),
        keywords=tuple((key, resolve(own, columns)) for key, own in keywords.items()),
    )


def _longhand(node: Call, name: str) -> Call:
    try:
        if name not in SHORTHANDS:
            return without_options(node, name)
        arguments, keywords = _matched(node, name)
        require_small(node)
        return SHORTHANDS[name](*arguments, **keywords)
    except CallError as error:
        raise InputError(f"In the formula's {node.text}, {error}") from None


def _name(node: Name, columns: Collection[str]) -> Node:
    if node.name == "." and not node.quoted:
        raise InputError("A dot stands for terms, so it cannot be an outcome or in a function.")
    if node.name in columns:
        return node
    if node.name in _CONSTANTS and not node.quoted:
        return Literal(node.name, _CONSTANTS[node.name])
    composed = normalize("NFC", node.name)
    return Name(next((own for own in columns if normalize("NFC", own) == composed), node.name))


def _coding(node: Node) -> Node:
    """contr.sum, "contr.sum", Sum and Sum() are all the call contr.sum()."""
    name = node.name if isinstance(node, Name) else called(node) or str(getattr(node, "value", ""))
    if (kind := contrasts.kind_of(name)) is None:
        return Literal(node.text, name)  # which C refuses
    call = node if isinstance(node, Call) else Call(node.text, name, ())
    return replace(call, function=f"contr.{kind}")


@cache
def parameters(name: str) -> dict[str, Parameter]:
    """`rows`, where a function has it, is not for the formula to give."""
    return dict(signature(SHORTHANDS.get(name) or FUNCTIONS[name]).parameters)


def _matched(node: Call, name: str) -> tuple[tuple[Node, ...], dict[str, Node]]:
    """By whole names, then by their beginnings, and then by position."""
    own = [parameter for key, parameter in parameters(name).items() if key != "rows"]
    named = [parameter.name for parameter in own if parameter.kind != Parameter.VAR_POSITIONAL]
    keys = [(key.lower().replace(".", "_"), key, value) for key, value in node.keywords]
    found: dict[str, Node] = {}
    for key, typed, value in sorted(keys, key=lambda entry: entry[0] not in named):
        matches = [key] if key in named else [own for own in named if own.startswith(key)]
        if len(matches := [own for own in matches if own not in found]) != 1:
            raise _mismatch(node, named, f"the argument {typed!r} is unknown or repeated")
        found[matches[0]] = value
    if len(named) < len(own):  # it takes any number of values
        if not node.arguments:
            raise _mismatch(node, named, "there are no values")
        return node.arguments, found
    free = [p.name for p in own if p.kind != Parameter.KEYWORD_ONLY and p.name not in found]
    if len(node.arguments) > len(free):
        hint = f". To compare within a row, use p{name}()" * (name in ("min", "max"))
        extra = node.arguments[len(free)].text
        raise _mismatch(node, named, f"the argument {extra} is extra{hint}")
    found |= zip(free, node.arguments, strict=False)
    if lacking := [p.name for p in own if p.default is Parameter.empty and p.name not in found]:
        raise _mismatch(node, named, f"the argument {lacking[0]!r} is not given")
    return (), {key: found[key] for key in named if key in found}


def _mismatch(node: Call, named: list[str], problem: str) -> InputError:
    spellings = (name.rstrip("_").replace("_", ".") for name in named)
    known = f" Its arguments are {listed(spellings)}." * bool(named)
    return InputError(f"In the formula's {node.text}, {problem}.{known}")


def learns(node: Node) -> bool:
    """Whether a row's value depends on the other rows."""
    return any(_learns(own) for own in walk(node) if isinstance(own, Call))


def _learns(call: Call) -> bool:
    keywords = dict(call.keywords)
    if call.function == "cut":
        return called(keywords["breaks"]) not in ("c", ":", "seq", "as.Date")
    by_number = type(getattr(keywords.get("ref"), "value", None)) in (int, float)
    if by_number or "labels" in keywords or call.function in _BY_PLACE:
        # A level's place depends on which other levels the rows have.
        return any(
            own.function in _FINDING_LEVELS and "levels" not in dict(own.keywords)
            for own in walk(call)
            if isinstance(own, Call)
        )
    return call.function in (*summaries.SUMMARIES, *summaries.SCALINGS, *bases.FUNCTIONS, "cut2")
