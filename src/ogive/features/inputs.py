"""How a model reads each of its input columns."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ogive.data.table import Levels, Table
from ogive.errors import InputError
from ogive.types import Array

MISSING = "(missing)"  # the name of the level None


@dataclass(frozen=True)
class Number:
    name: str
    date: bool = False
    fill: float | None = None  # what stands for a missing value, if anything may

    def read(self, table: Table) -> Array:
        values = table.numbers(self.name, self.date)
        if values.dtype.kind != "f" or not np.isnan(values.min(initial=0)):
            return values
        missing = np.isnan(values)
        if self.fill is None:
            raise missing_numbers(self.name, int(missing.sum()), int(missing.argmax()))
        return np.where(missing, np.float64(self.fill), values)


def missing_numbers(name: str, count: int, row: int) -> InputError:
    return InputError(
        f"The column {name!r} contains NaN or is missing at row {row} ({count:,} in all). Drop "
        "those rows, or fit with missing='impute' to use the column's mean and an indicator."
    )


def folded(level: str) -> str:
    """What is left of a spelling without its case and outer spaces."""
    return level.strip().lower()


@dataclass(frozen=True)
class Factor:
    name: str
    levels: tuple[str | None, ...]
    shares: tuple[float, ...]  # of the training rows' weight
    numeric: bool = False  # whether the levels came as numbers

    @cached_property
    def exact(self) -> dict[str | None, int]:
        return {level: code for code, level in enumerate(self.levels)}

    @cached_property
    def loose(self) -> dict[str, int]:
        """The folded spellings that lead to exactly one level."""
        found: dict[str, list[int]] = {}
        for code, level in enumerate(self.levels):
            if level is not None:
                found.setdefault(folded(level), []).append(code)
        return {spelling: codes[0] for spelling, codes in found.items() if len(codes) == 1}

    @property
    def labels(self) -> list[str]:
        return [MISSING if level is None else level for level in self.levels]

    def read(self, table: Table) -> tuple[Array, dict[str | None, int]]:
        """Each row's level, or len(levels) if it is unseen, and the counts of the unseen."""
        column, unseen = table.levels(self.name), len(self.levels)
        if tuple(column.names) == self.levels and column.codes.min(initial=0) >= 0:
            return column.codes, {}
        names = [*column.names, None]
        mapping = np.array([self.exact.get(name, unseen) for name in names], np.int32)
        strange = np.flatnonzero(mapping == unseen)
        for code in strange[strange < len(column.names)]:
            mapping[code] = self._loosely(column.names[code])
        codes = mapping[column.codes]
        if codes.max(initial=0) < unseen:
            return codes, {}
        counts = column.totals(None) * (mapping == unseen)
        return codes, {names[code]: int(counts[code]) for code in np.flatnonzero(counts)}

    def _loosely(self, name: str) -> int:
        spelling = folded(name)
        if self.numeric:
            spelling = spelling.removesuffix(".0")
        return self.loose.get(spelling, len(self.levels))

    def with_mean(self, effects: Any) -> Array:
        """The levels' effects, and then that of an unseen level: their mean, by frequency."""
        return np.concatenate([effects, [np.dot(self.shares, effects)]])


@dataclass(frozen=True)
class Text:
    """tf-idf: each word's count times its rarity, scaled so that a row has the length 1."""

    name: str
    words: tuple[str, ...]
    rarity: tuple[float, ...]

    @cached_property
    def _index(self) -> dict[str, int]:
        return {word: j for j, word in enumerate(self.words)}

    def read(self, table: Table) -> Any:
        from scipy.sparse import csr_array

        column = table.levels(self.name)
        counts, words = word_counts(column)
        known = np.array([self._index.get(word, -1) for word in words], np.int32)
        rows = np.flatnonzero(known >= 0).astype(np.int32)
        scores = np.array(self.rarity)[known[rows]]
        matrix = counts[column.codes] @ csr_array(
            (scores, (rows, known[rows])), (len(words), len(self.words))
        )
        matrix.data /= np.repeat(np.sqrt(matrix.power(2).sum(axis=1)), np.diff(matrix.indptr))
        return matrix


def word_counts(column: Levels) -> tuple[Any, list[str]]:
    """A row of counts for each distinct text, then an empty one for missing text, and the words."""
    if "words" not in column.cache:
        import polars as pl
        from scipy.sparse import csr_array

        texts = pl.Series([*column.names, ""], dtype=pl.String)
        found = texts.str.to_lowercase().str.extract_all(r"\w\w+")
        tokens = found.filter(found.list.len() > 0).explode().drop_nulls()
        words = tokens.unique().sort()
        codes = tokens.cast(pl.Enum(words)).to_physical().cast(pl.Int32).to_numpy(writable=True)
        bounds = np.r_[0, np.cumsum(found.list.len().to_numpy())].astype(np.int32)
        counts = csr_array((np.ones(len(codes)), codes, bounds), (len(texts), len(words)))
        counts.sum_duplicates()
        column.cache["words"] = counts, words.to_list()
    return column.cache["words"]
