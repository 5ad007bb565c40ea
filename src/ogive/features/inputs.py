"""How a model reads each of its input columns."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal
from unicodedata import normalize

import numpy as np

from ogive.data.table import Levels, Table
from ogive.data.values import as_number, kind_of, level_name, spelling
from ogive.errors import InputError, Message, Row
from ogive.features.words import word_counts
from ogive.types import Array

MISSING = "(missing)"  # the name of the level None
LevelKind = Literal["text", "flag", "integer", "float", "date", "duration", "time"]


@dataclass(frozen=True)
class Number:
    name: str
    date: bool = False
    fill: float | None = None  # what stands for a missing value, if anything may
    time: Literal["duration", "time"] | None = None

    @property
    def kind(self) -> str:
        """A "number", or the days of a "date", a "duration" or a "time" of day."""
        return "date" if self.date else self.time or "number"

    def values(self, table: Table) -> Array:
        """The column, with NaN where it is missing."""
        return table.numbers(self.name, self.kind)

    def read(self, table: Table) -> Array:
        values = self.values(table)
        if values.dtype.kind != "f" or not np.isnan(values.min(initial=0)):
            return values
        missing = np.isnan(values)
        if self.fill is None:
            template = (
                "The column {!r} contains NaN or is missing {} ({:,} in all). Drop those rows, or "
                "fit with `missing='impute'` to use the column's mean and an indicator."
            )
            row, count = Row(int(missing.argmax())), int(missing.sum())
            raise InputError(Message(template, self.name, row, count))
        return np.where(missing, np.float64(self.fill), values)


def folded(level: str) -> str:
    """What is left of a spelling without its case and outer spaces."""
    return normalize("NFC", level).strip().casefold()


@dataclass(frozen=True)
class Factor:
    name: str
    levels: tuple[str | None, ...]
    shares: tuple[float, ...]  # of the training rows' weight
    numeric: bool = False  # whether the levels came as numbers
    stored: LevelKind | None = None  # None in format 1, where names are as given, and may be blank
    # Other spellings, each with its level. A model file has them in `about`, and not here.
    variants: tuple[tuple[str, str], ...] = field(default=(), metadata={"unsaved": True})

    @cached_property
    def kind(self) -> LevelKind:
        """What the levels came as."""
        if self.stored:
            return self.stored
        if self.numeric:
            return "float"
        return "flag" if {*self.levels} <= {"False", "True", None} else "text"

    @cached_property
    def keys(self) -> tuple[Any, ...]:
        """Each level as a value of its kind. Dates, durations and times are days."""
        if self.kind == "text":
            return self.levels
        cast = {"flag": bool, "integer": int}.get(self.kind, float)
        return tuple(level and cast(as_number(level, self.kind)) for level in self.levels)

    @cached_property
    def _by_key(self) -> dict[Any, int]:
        if self.kind != "text":
            return {key: code for code, key in enumerate(self.keys)}
        found = {}  # format 1 made text levels of objects such as Decimal("1.50") beside 0
        for code, level in enumerate(self.levels):
            with suppress(ValueError, OverflowError):
                found[as_number(level)] = code
        return found

    @cached_property
    def exact(self) -> dict[str | None, int]:
        codes = {level: code for code, level in enumerate(self.levels)}
        return {other: codes[level] for other, level in self.variants if level in codes} | codes

    @cached_property
    def loose(self) -> dict[str, int]:
        """The folded spellings that lead to exactly one level."""
        found: dict[str, list[int]] = {}
        for code, level in enumerate(self.levels):
            if level is not None:
                found.setdefault(folded(level), []).append(code)
        if self.stored and found.keys() in ({"no", "yes"}, {"n", "y"}, {"f", "t"}):
            no, yes = sorted(found)  # DuckDB and others read such a column as true and false
            found |= {"false": found[no], "true": found[yes]}
        return {spelling: codes[0] for spelling, codes in found.items() if len(codes) == 1}

    @property
    def labels(self) -> list[str]:
        return [MISSING if level is None else level for level in self.levels]

    def find(self, value: Any) -> int | None:
        """The code of the level that a value stands for, if there is one."""
        name = spelling(value) if self.stored else level_name(value)
        if name in self.exact:
            return self.exact[name]
        if self.kind == "text" and (self.stored or kind_of(value.__class__) != "number"):
            return self.loose.get(folded(name))
        try:
            return self._by_key.get(as_number(value, self.kind))
        except ValueError, OverflowError:
            return None

    def read(self, table: Table) -> tuple[Array, dict[str | None, int]]:
        """Each row's level, or len(levels) if it is unseen, and the counts of the unseen."""
        column, names = self._column(table)
        unseen = len(self.levels)
        if tuple(names) == self.levels and column.codes.min(initial=0) >= 0:
            return column.codes, {}
        named = [*names, None]
        mapping = np.array([self.exact.get(name, unseen) for name in named], np.int32)
        codes = mapping[column.codes]
        if codes.max(initial=0) < unseen:
            return codes, {}
        counts = column.totals(None)
        for code in np.flatnonzero(counts[:-1] * (mapping[:-1] == unseen)).tolist():
            if (found := self.find(column.values[code])) is not None:
                mapping[code] = found
        strange = np.flatnonzero(counts * (mapping == unseen))
        return mapping[column.codes], {named[code]: int(counts[code]) for code in strange}

    def _column(self, table: Table) -> tuple[Levels, list[str]]:
        if self.stored:
            return (levels := table.levels(self.name)), levels.names
        column = table.column(self.name)
        if isinstance(column, Levels):
            codes = column.codes if column.with_blanks is None else column.with_blanks
            levels = Levels(codes, column.values)
        elif self.name in table.kinds and not self.numeric:
            levels = table.levels(self.name)
        else:  # long integers beside missing values were read as floats
            levels = Levels.of_numbers(column.astype(float) if column.dtype == object else column)
            if "" in self.exact and None not in self.exact:  # blanks among numbers were a level
                levels = Levels(levels.codes % (len(levels.values) + 1), [*levels.values, ""])
        return levels, list(map(level_name, levels.values))

    def with_mean(self, effects: Any) -> Array:
        """The levels' effects, and then that of an unseen level: their mean, by frequency."""
        return np.concatenate([effects, [np.dot(self.shares, effects)]])


@dataclass(frozen=True)
class Text:
    """tf-idf: each word's count times its inverse document frequency, in rows of length 1."""

    name: str
    words: tuple[str, ...]
    idf: tuple[float, ...]
    ngrams: int = 1  # the most words in a row that make one feature
    unicode: bool = False  # False in format 1, which only lower-cases text and splits it at spaces

    @cached_property
    def _index(self) -> dict[str, int]:
        return {word: j for j, word in enumerate(self.words)}

    def read(self, table: Table) -> Any:
        from scipy.sparse import csr_array

        column = table.levels(self.name)
        counts, words = word_counts(column, self.ngrams, self.unicode)
        known = np.array([self._index.get(word, -1) for word in words], np.int32)
        rows = np.flatnonzero(known >= 0).astype(np.int32)
        scores = np.array(self.idf)[known[rows]]
        weights = csr_array((scores, (rows, known[rows])), (len(words), len(self.words)))
        matrix = counts[column.codes] @ weights
        matrix.data /= np.repeat(np.sqrt(matrix.power(2).sum(axis=1)), np.diff(matrix.indptr))
        return matrix
