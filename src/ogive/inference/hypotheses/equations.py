"""Read equations such as "2 * a - b = 1", whose names may have spaces, brackets and operators."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from ogive.errors import InputError, nearest
from ogive.types import Array

_NUMBER = re.compile(r"(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?(?![\w.])")
_OPERATOR = re.compile(r"==|[-+*/()=,;]")
_QUOTED = re.compile(r"`([^`]*)`")
_WORD = re.compile(r"[^\s=+*/,;-]+")
_LONGEST, _DEEPEST = 100_000, 100  # characters, and nested brackets or signs

# The coefficients that each name stands for: their labels, and their places among the estimates.
# That of a reference level is 0, and has no place.
type Names = Mapping[str, Sequence[tuple[str, int | None]]]


class Token(NamedTuple):
    kind: str  # "name", "number" or the operator itself
    text: str
    start: int
    end: int


class Equation(NamedTuple):
    text: str
    row: Array  # the left side less the right: a weight for each estimate, and then a constant


def _tokens(text: str, names: Sequence[str]) -> Iterator[Token]:
    """The longest name that fits is taken."""
    at = 0
    while (at := len(text) - len(text[at:].lstrip())) < len(text):
        ends = {own: end for own in names if (end := _end_of(own, text, at))}
        name = max(ends, key=lambda own: (ends[own], text[at : ends[own]] == own), default="")
        number, quoted = _NUMBER.match(text, at), _QUOTED.match(text, at)
        if name and not (number and len(number[0]) > len(name)):
            _require_one_reading(name, names)
            token = Token("name", name, at, ends[name])
        elif quoted and quoted[1] in names:
            token = Token("name", quoted[1], at, quoted.end())
        elif found := number or _OPERATOR.match(text, at):
            token = Token("number" if number else found[0][0], found[0], at, found.end())
        elif text[at] in "<>!":
            raise InputError(f"Only equalities can be tested, so write {text!r} with =.")
        else:
            word = quoted[1] if quoted else _WORD.match(text, at)[0]  # type: ignore[index]
            raise InputError(f"There is no term {word!r}. {nearest(word, names, 'terms')}")
        at = token.end
        yield token


def _end_of(name: str, text: str, at: int) -> int:
    """Where the name ends, if it is there and is not just the start of a longer one. Or else 0.

    A call such as ns(x, df = 3) may be spaced in any way, as it may in a formula.
    """
    if not name or text[at] != name[0]:
        return 0
    end = at + len(name)
    if not text.startswith(name, at):
        pieces = map(re.escape, re.findall(r"\w+|\S", name))
        if "(" not in name or not (found := re.compile(r"\s*".join(pieces)).match(text, at)):
            return 0
        end = found.end()
    rest = text[end : end + 1]
    return end if not rest.strip() or (rest != "(" and _OPERATOR.match(rest)) else 0


def _require_one_reading(name: str, names: Sequence[str]) -> None:
    """A column may be called "2020", or "a-b" beside "a" and "b"."""
    if not (_NUMBER.fullmatch(name) or _OPERATOR.search(name)):
        return
    try:
        list(_tokens(name, [own for own in names if own != name and own in name]))
    except InputError:
        return
    raise InputError(
        f"{name!r} could be a term or arithmetic. Write the term between backticks, or spell the "
        "arithmetic in another way, as with spaces or a decimal point."
    )


class _Parser:
    """By recursive descent. A value is a row like an `Equation`'s."""

    def __init__(self, tokens: list[Token], places: Mapping[str, int | None], size: int, text: str):
        self.rest, self.places, self.size, self.text = tokens[::-1], places, size, text

    def _take(self, *kinds: str) -> Token | None:
        return self.rest.pop() if self.rest and self.rest[-1].kind in kinds else None

    def _fault(self) -> InputError:
        where = f"at {self.rest[-1].text!r}" if self.rest else "at the end of a side"
        return InputError(
            f"{self.text!r} is not understood {where}. Write a hypothesis as 'a = b' or "
            "'2 * a - b = 1'."
        )

    def whole(self) -> Array:
        value = self._sum(0)
        if self.rest:
            raise self._fault()
        return value

    def _sum(self, depth: int) -> Array:
        value = self._product(depth)
        while sign := self._take("+", "-"):
            value = value + self._product(depth) * (1 if sign.kind == "+" else -1)
        return value

    def _product(self, depth: int) -> Array:
        value = self._atom(depth)
        while operator := self._take("*", "/"):
            other = self._atom(depth)
            if operator.kind == "*" and not value[:-1].any():
                value, other = other, value
            if other[:-1].any():
                raise InputError(
                    f"{self.text!r} is not linear in the coefficients. Multiply them only by "
                    "numbers: for a / b = 2, write a = 2 * b."
                )
            value = value * other[-1] if operator.kind == "*" else value / other[-1]
        return value

    def _atom(self, depth: int) -> Array:
        token, value = self._take("name", "number", "(", "+", "-"), np.zeros(self.size + 1)
        if token is None or depth > _DEEPEST:
            raise self._fault()
        if token.kind == "number":
            value[-1] = float(token.text)
        elif token.kind == "name":
            if (place := self.places[token.text]) is not None:
                value[place] = 1
        elif token.kind == "(":
            value = self._sum(depth + 1)
            if not self._take(")"):
                raise self._fault()
        else:
            value = self._atom(depth + 1) * (1 if token.kind == "+" else -1)
        return value


def _split(tokens: list[Token], kinds: str) -> list[list[Token]]:
    pieces: list[list[Token]] = [[]]
    for token in tokens:
        if token.kind in tuple(kinds):
            pieces.append([])
        else:
            pieces[-1].append(token)
    return pieces


def equations_in(text: str, names: Names, size: int) -> Iterator[Equation]:
    """Commas or semicolons part them. A chain a = b = c is two, and a lone side is to equal 0."""
    if len(text) > _LONGEST:
        raise InputError(f"A hypothesis is limited to {_LONGEST:,} characters. Give a matrix.")
    text, names = normalize("NFC", text), {normalize("NFC", k): own for k, own in names.items()}
    tokens = list(_tokens(text, list(names)))
    for chain in _split(tokens, ",;"):
        sides = _split(chain, "=")
        for compared in pairwise(sides) if len(sides) > 1 else [sides]:
            yield from _of_sides(list(compared), text, names, size)


def _of_sides(sides: list[list[Token]], text: str, names: Names, size: int) -> Iterator[Equation]:
    """One for each coefficient, if some names stand for several."""
    used = {own.text: names[own.text] for side in sides for own in side if own.kind == "name"}
    if len(counts := {len(own) for own in used.values()} - {1}) > 1:
        raise InputError(f"The names in {text!r} stand for unequal numbers of coefficients.")
    for k in range(max(counts, default=1)):
        chosen = {name: own[k % len(own)] for name, own in used.items()}
        places = {name: place for name, (_, place) in chosen.items()}
        left, *right = (_Parser(side, places, size, text).whole() for side in sides)
        labels = [_written(side, text, chosen) for side in sides]
        yield Equation(" = ".join([*labels, "0"][:2]), left - sum(right))


def _written(side: list[Token], text: str, chosen: Mapping[str, tuple[str, int | None]]) -> str:
    """As it was typed, with each name as `table` has it."""
    gaps = ["", *(text[one.end : other.start] for one, other in pairwise(side))]
    words = (chosen[own.text][0] if own.kind == "name" else own.text for own in side)
    return "".join(gap + word for gap, word in zip(gaps, words, strict=True))
