"""The one grammar of formulas, which has R's precedence. As in R, an operator is a call."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from ogive.errors import InputError

MAX_DEPTH = 100

_NAME = r"(?!\.?[0-9])(?:[\w.]|[^!-~\s])+"  # any character beyond ASCII counts as a letter
# From the loosest operator to the tightest. `!` may stand wherever an operand may, and takes as
# much as it can, since the parser shifts where it could also reduce.
_GRAMMAR = rf"""
start: [[either] "~"] either
?either: both | either OR both -> binary
?both: comparison | both AND comparison -> binary
?comparison: sum | sum COMPARE sum -> binary
?sum: product (SIGN product)*
?product: special | product TIMES special -> binary
?special: colon | special SPECIAL colon -> binary
?colon: signed | colon COLON signed -> binary
?signed: power | SIGN signed -> unary
?power: atom | atom POWER signed -> binary
?atom: NUMBER -> number
    | STRING -> string
    | NAME -> name
    | BACKTICKS -> backticks
    | NOT comparison -> unary
    | NAME "(" _arguments? ")" -> call
    | "(" _arguments ")" -> brackets
    | "[" _arguments "]" -> vector
    | "{{" either "}}" -> braces
_arguments: argument ("," argument)*
argument: [NAME "="] either

OR: /\|\|?/
AND: /&&?/
COMPARE.2: /[<>]=?|[=!]=/
NOT: "!"
SIGN: /[-+]/
TIMES: /\*|\/\/?/
SPECIAL: /%[^%\s]*%/
COLON: ":"
POWER.2: /\^|\*\*/
NUMBER: /([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?L?/
STRING: /"(\\.|[^"\\])*"|'(\\.|[^'\\])*'/s
BACKTICKS: /`(\\.|[^`\\])*`/s
NAME: /([a-zA-Z]+::)?{_NAME}/
%ignore /\s+/
"""
_SYNONYMS = {"**": "^", "//": "%/%", "&&": "&"}
_WORDS: dict[str, Any] = {"TRUE": True, "FALSE": False, "NULL": None}
_WORDS |= {"NA": math.nan, "Inf": math.inf}
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", **{mark: mark for mark in "\\`'\""}}


@dataclass(frozen=True)
class Name:
    """After `calls.resolve`, always that of a column."""

    name: str
    quoted: bool = field(default=False, compare=False)

    @property
    def text(self) -> str:
        plain = re.fullmatch(_NAME, self.name) and self.name not in _WORDS
        return self.name if plain else f"`{self.name}`"


@dataclass(frozen=True)
class Literal:
    text: str
    value: Any = field(compare=False)


@dataclass(frozen=True)
class Call:
    """Two calls are one variable if their texts are the same. A sum is one call of "+"."""

    text: str
    function: str = field(compare=False)
    arguments: tuple[Node, ...] = field(compare=False)
    keywords: tuple[tuple[str, Node], ...] = field(default=(), compare=False)
    depth: int = field(default=1, compare=False)

    @property
    def children(self) -> tuple[Node, ...]:
        return (*self.arguments, *(node for _, node in self.keywords))


Node = Name | Literal | Call


def called(node: Node) -> str | None:
    return node.function if isinstance(node, Call) else None


def walk(*nodes: Node) -> Iterator[Node]:
    for node in nodes:
        yield node
        if isinstance(node, Call):
            yield from walk(*node.children)


def columns_in(*nodes: Node) -> list[str]:
    names = (own.name for own in walk(*nodes) if isinstance(own, Name))
    return list(dict.fromkeys(names))


def parse(text: str) -> tuple[Node | None, Node]:
    """The two sides of the ~."""
    from lark import UnexpectedInput

    try:
        return _parser().parse(text)
    except UnexpectedInput as error:
        ended = getattr(getattr(error, "token", None), "type", None) == "$END"
        problem = "It ends too soon. Check its brackets and its last operator."
        if not ended:
            problem = _unexpected(text[error.pos_in_stream :])
        shown = text if len(text) < 200 else text[:200] + "..."
        raise InputError(f"The formula {shown!r} cannot be read. {problem}") from None


def _unexpected(rest: str) -> str:
    mends = {
        "`'\"": "Close the quotation.",
        "$[": "Name a column by itself, and use ifelse() to choose among rows.",
        "=": "Write == to compare.",
        "%": "Write %% for a remainder.",
        "<>": "Join two comparisons with &.",
        "~": "Use one ~, and ! for 'not'.",
        ",)]": "Check the brackets and commas.",
    }
    usual = "Put an operator between terms, and `backticks` around a name with spaces or symbols."
    mend = next((mend for marks, mend in mends.items() if rest[0] in marks), usual)
    return f"It goes wrong at {rest[:20]!r}. {mend}"


@cache
def _parser() -> Any:
    from lark import Lark

    return Lark(_GRAMMAR, parser="lalr", lexer="basic", transformer=_Nodes())


def _call(text: str, function: str, arguments: Sequence[Node], keywords: Any = ()) -> Call:
    children = [*arguments, *(node for _, node in keywords)]
    depth = 1 + max((child.depth for child in children if isinstance(child, Call)), default=0)
    if depth > MAX_DEPTH:
        raise InputError(
            f"The formula nests more than {MAX_DEPTH} operations. Make a part of it a column."
        )
    return Call(text, function, tuple(arguments), tuple(keywords), depth)


def _listing(before: str, function: str, arguments: list[Any], after: str) -> Call:
    texts = (f"{key}={node.text}" if key else node.text for key, node in arguments)
    return _call(
        before + ", ".join(texts) + after,
        function,
        [node for key, node in arguments if not key],
        [(str(key), node) for key, node in arguments if key],
    )


def _unquoted(token: str) -> str:
    def unescaped(match: re.Match[str]) -> str:
        return chr(int(match[1], 16)) if match[1] else _ESCAPES.get(match[2], match[0])

    return re.sub(r"\\u([0-9a-fA-F]{4})|\\(.)", unescaped, token[1:-1])


class _Nodes:
    """What each rule of the grammar makes of its parts."""

    start = argument = tuple

    def number(self, parts: list[str]) -> Node:
        digits = parts[0].removesuffix("L")
        value = int(digits) if digits.isdigit() and len(digits) < 40 else float(digits)
        return Literal(repr(value).removesuffix(".0"), value)

    def string(self, parts: list[str]) -> Node:
        return Literal(repr(value := _unquoted(parts[0])), value)

    def name(self, parts: list[str]) -> Node:
        name = str(parts[0])
        return Literal(name, _WORDS[name]) if name in _WORDS else Name(name)

    def backticks(self, parts: list[str]) -> Node:
        return Name(re.sub(r"\\([\\`])", r"\1", parts[0][1:-1]), quoted=True)

    def unary(self, parts: list[Any]) -> Node:
        return _call(parts[0] + parts[1].text, str(parts[0]), parts[1:])

    def binary(self, parts: list[Any]) -> Node:
        left, mark, right = parts
        mark = _SYNONYMS.get(mark, str(mark))
        between = mark if mark in "^:" else f" {mark} "
        return _call(left.text + between + right.text, mark, [left, right])

    def sum(self, parts: list[Any]) -> Node:
        pairs = list(zip(parts[1::2], parts[2::2], strict=True))
        text = parts[0].text + "".join(f" {sign} {node.text}" for sign, node in pairs)
        rest = (node if sign == "+" else self.unary([sign, node]) for sign, node in pairs)
        return _call(text, "+", [parts[0], *rest])

    def call(self, parts: list[Any]) -> Node:
        return _listing(f"{parts[0]}(", str(parts[0]), parts[1:], ")")

    def brackets(self, parts: list[Any]) -> Node:
        return _listing("(", "(" if len(parts) == 1 and not parts[0][0] else "c", parts, ")")

    def vector(self, parts: list[Any]) -> Node:
        return _listing("[", "c", parts, "]")

    def braces(self, parts: list[Any]) -> Node:
        return _call(f"I({parts[0].text})", "I", parts)
