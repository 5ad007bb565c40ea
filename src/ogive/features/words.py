"""Split free text into words and phrases, and count them."""

from typing import Any
from unicodedata import normalize

import numpy as np

from ogive.data.table import Levels

# These scripts put no spaces between words, so each character counts as a share of a word:
# a Chinese word has about two, and a word in one of the others about three.
_HAN = r"\p{Han}"
_UNSPACED = _HAN + r"\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
_WORD, _HALF, _THIRD = 6, 3, 2
_TOKEN = rf"[\w--[{_UNSPACED}]]{{2,}}|[\w&&[{_UNSPACED}]]\p{{M}}*"


def word_counts(column: Levels, ngrams: int = 1, unicode: bool = True) -> tuple[Any, list[str]]:
    """A row of counts for each distinct text, then an empty one for missing text, and the words."""
    key = "words", ngrams, unicode
    if key not in column.cache:
        import polars as pl
        from scipy.sparse import csr_array

        plain = not unicode or all(map(str.isascii, column.names))
        texts = map(str, column.values) if not unicode else column.names
        series = pl.Series("word", [*(texts if plain else map(_folded, texts)), ""], pl.String)
        series = series.str.to_lowercase() if plain else series
        found = series.str.extract_all(r"\w\w+" if plain else _TOKEN)
        rows = np.repeat(np.arange(len(found), dtype=np.int32), found.list.len().to_numpy())
        tokens = found.filter(found.list.len() > 0).explode().drop_nulls()
        if ngrams > 1 or not plain:
            rows, tokens = _with_phrases(rows, tokens, ngrams)
        words = tokens.unique().sort()
        codes = tokens.cast(pl.Enum(words)).to_physical().cast(pl.Int32).to_numpy(writable=True)
        counts = csr_array((np.ones(len(codes)), (rows, codes)), (len(found), len(words)))
        column.cache[key] = counts, words.to_list()
    return column.cache[key]


def _folded(text: str) -> str:
    """One form for every case, width and way of writing an accent."""
    return normalize("NFKC", normalize("NFKC", text).casefold())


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
