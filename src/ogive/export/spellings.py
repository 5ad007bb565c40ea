"""`Factor.find`'s rules for text, as tables.

No engine can be asked to fold text as Python does: SQLite knows only ASCII, PostgreSQL follows the
server's locale, and ONNX cannot change text at all. So each export lists what its levels need.
"""

from collections.abc import Iterable
from functools import cache
from unicodedata import normalize

from ogive.features.inputs import Factor, folded

SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))


def exact_spellings(factor: Factor) -> dict[str, int]:
    """The code of each text that is a level as it stands."""
    levels = {level: code for level, code in factor.exact.items() if level is not None}
    return _with_decomposed(factor, levels)


def loose_spellings(factor: Factor) -> dict[str, int]:
    """The code of each text that is a level once it is trimmed and folded letter by letter."""
    found = _with_decomposed(factor, factor.loose)
    if factor.stored and None in factor.exact:
        found[""] = factor.exact[None]
    return found


def _with_decomposed(factor: Factor, codes: dict[str, int]) -> dict[str, int]:
    if not factor.stored:
        return dict(codes)
    return {normalize("NFD", text): code for text, code in codes.items()} | codes


@cache
def _all_foldings() -> dict[str, str]:
    letters = (letter for letter in map(chr, range(0x1F000)) if letter not in SPACES)
    return {letter: folded(letter) for letter in letters if folded(letter) != letter}


def foldings(spellings: Iterable[str]) -> dict[str, str]:
    """The letters that fold to some part of these spellings, and what each of them folds to."""
    text = "\n".join(spellings)
    alphabet = set(text)
    return {
        letter: result
        for letter, result in _all_foldings().items()
        if (result in alphabet if len(result) == 1 else result in text)
    }
