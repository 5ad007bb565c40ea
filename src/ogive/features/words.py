"""Split free text into words and phrases, and count them."""

from typing import Any
from unicodedata import normalize

import numpy as np

from ogive.data.series import new_categories, sorted_codes
from ogive.data.table import Levels
from ogive.data.threads import thread_map

# These scripts put no spaces between words, so each character counts as a share of a word:
# a Chinese word has about two, and a word in one of the others about three.
_HAN = r"\p{Han}"
_UNSPACED = _HAN + r"\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
_WORD, _HALF, _THIRD = 6, 3, 2
_TOKEN = rf"[\w--[{_UNSPACED}]]{{2,}}|[\w&&[{_UNSPACED}]]\p{{M}}*"
_TEXTS_AT_ONCE = 2000  # so that threads share them, and few words are held as text


def word_counts(column: Levels, ngrams: int = 1, unicode: bool = True) -> tuple[Any, list[str]]:
    """A row of counts for each distinct text, then an empty one for missing text, and the words."""
    key = "words", ngrams, unicode
    if key not in column.cache:
        import polars as pl
        from scipy.sparse import csr_array

        texts = [*(column.names if unicode else map(str, column.values)), ""]
        starts, dtype = range(0, len(texts), _TEXTS_AT_ONCE), new_categories()

        def coded(start: int) -> tuple[np.ndarray, Any]:
            rows, tokens = _tokens(texts[start : start + _TEXTS_AT_ONCE], ngrams, unicode)
            return rows + start, tokens.cast(dtype)

        rows, tokens = zip(*thread_map(coded, starts), strict=True)
        codes, words = sorted_codes(pl.concat(tokens))
        places = np.concatenate(rows), codes
        column.cache[key] = (
            csr_array((np.ones(len(codes)), places), (len(texts), len(words))),
            words,
        )
    return column.cache[key]


def _tokens(texts: list[str], ngrams: int, unicode: bool) -> tuple[np.ndarray, Any]:
    """Every word and phrase as a Polars series, after the place of the text that each is from."""
    import polars as pl

    series = pl.Series("word", list(map(_folded, texts)) if unicode else texts, pl.String)
    if not unicode:
        series = series.str.to_lowercase()
    spaced = not unicode or all(map(str.isascii, texts))
    spaced = spaced or not series.str.contains(f"[{_UNSPACED}]").any()
    found = series.str.extract_all(r"\w\w+" if spaced else _TOKEN)
    rows = np.repeat(np.arange(len(found), dtype=np.int32), found.list.len().to_numpy())
    tokens = found.filter(found.list.len() > 0).explode().drop_nulls()
    return (rows, tokens) if spaced and ngrams == 1 else _with_phrases(rows, tokens, ngrams)


def _folded(text: str) -> str:
    """One form for every case, width and way of writing an accent."""
    return text.lower() if text.isascii() else normalize("NFKC", normalize("NFKC", text).casefold())


def _with_phrases(rows: np.ndarray, tokens: Any, ngrams: int) -> tuple[np.ndarray, Any]:
    """Adds each run of a text's tokens that is worth at most `ngrams` words."""
    import polars as pl

    han, unspaced = (tokens.str.contains(f"^[{own}]").to_numpy() for own in (_HAN, _UNSPACED))
    shares = np.where(han, _HALF, np.where(unspaced, _THIRD, _WORD))
    every_row, every_phrase = [rows], [tokens]
    ends, phrases, sizes = np.arange(len(rows)), tokens, shares
    goes_on, next_share = np.r_[rows[1:] == rows[:-1], False], np.r_[shares[1:], 0]
    while len(grow := np.flatnonzero(goes_on[ends] & (sizes + next_share[ends] <= _WORD * ngrams))):
        ends = ends[grow] + 1
        sizes = sizes[grow] + shares[ends]
        gaps = pl.Series([" ", ""]).gather((unspaced[ends] & unspaced[ends - 1]).astype(int))
        phrases = phrases.gather(grow) + gaps + tokens.gather(ends)
        every_row.append(rows[ends])
        every_phrase.append(phrases)
    return np.concatenate(every_row), pl.concat(every_phrase)
