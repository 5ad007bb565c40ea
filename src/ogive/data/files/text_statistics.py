"""Statistics of a column of text, over all of its rows: how many values each notation can parse."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ogive.data.files import cells
from ogive.data.files.cells import DATE, NOTATIONS, NUMBER, STORED
from ogive.data.files.centuries import short_years
from ogive.data.files.parts import Part, unnamed
from ogive.types import Array

FEW = 12  # distinct values
_MOST_FAMILIAR = 2000

_PROPERTIES = {
    "digits": r"^\d+$",
    "padded": r"^0\d+$",
    "comma": ",",
    "plain": r"^-?(0|[1-9]\d{0,8})(\.\d{1,6}|,00?)?$",
    # A number that is spelled as a program would print it.
    "canonical": rf"^{STORED}|^-?(0|[1-9]\d*)(\.0|\.\d*[1-9])?(e[-+]\d+)?$",
}


class Cell(NamedTuple):
    path: str
    row: int  # from 1, among the file's rows of data
    text: str


@dataclass
class TextStatistics:
    """Apart from the examples, nothing here depends on the order of the rows or on their parts."""

    kinds: Collection[str]  # those worth trying
    present: int = 0  # values that would not be missing among numbers
    counts: Counter[str] = field(default_factory=Counter)  # of those, by notation and property
    unreadable: dict[str, Cell] = field(default_factory=dict)  # the first that a notation fails on
    ambiguous: dict[str, Cell] = field(default_factory=dict)  # the first that a kind reads two ways
    error: Cell | None = None  # the first such as #REF!
    values: set[str] = field(default_factory=set)  # some that a notation reads
    words: set[str] = field(default_factory=set)  # some that none does
    widths: set[int] = field(default_factory=set)  # of those that are all digits
    places: set[int] = field(default_factory=set)  # after the point, of those that are plain
    units: dict[str, Cell] = field(default_factory=dict)  # the first with each, or with none ("")
    short_years: dict[int, Cell] = field(default_factory=dict)  # the first with each
    labelled: tuple[str, str] | None = None  # a code that the file has a label for, and that label
    abbreviations: bool = True  # whether all are like EU and US, among which NA is a place
    is_clean: bool = True  # whether, as levels, all would stay as they are written
    # Some texts of which nothing is left to learn, and whether each counts as present.
    familiar: dict[str | None, bool] = field(default_factory=lambda: {None: False})

    def add(self, source: Part, name: str, missing: Collection[str]) -> None:
        labels = source.labels.get(name)
        if (
            len(self.familiar) > 1
            and not labels
            and self._add_familiar(unnamed(source.frame[name]))
        ):
            return
        part = _Distinct(source, name, missing, counted=bool(self.kinds))
        values = part.values
        self.present += int(part.counts.sum())
        self.abbreviations &= part.abbreviations
        self.is_clean &= part.is_clean
        self.error = self.error or part.first(part.matches(cells.SPREADSHEET_ERROR))
        if labels:
            has_label = values.is_in(list(labels)).to_numpy()
            self.counts["labelled"] += part.count(has_label)
            if has_label.any():
                code = max(values.filter(has_label), key=lambda own: abs(cells.code_value(own)))
                self.labelled = code.removeprefix(STORED), labels[code]
        read = np.zeros(len(values), bool)
        any_shape = "|".join(f"({cells.SHAPES[kind]})" for kind in self.kinds) or "^$"
        shaped = part.matches(any_shape).any()
        for kind in self.kinds:
            read |= self._try(kind, part, part.matches(cells.SHAPES[kind]) if shaped else read)
        for examples, chosen in ((self.values, read), (self.words, ~read)):
            if len(examples) <= FEW and chosen.any():
                examples.update(values.gather(np.flatnonzero(chosen)[: FEW + 1]))
        if shaped or labels or len(part.written) > _MOST_FAMILIAR:
            self.familiar = {None: False}
        elif len(self.familiar) <= _MOST_FAMILIAR:
            self.familiar |= zip(part.written.to_list(), part.is_present.tolist(), strict=True)

    def _add_familiar(self, text: pl.Series) -> bool:
        """Most parts of a factor have only levels that came before, and need only be counted."""
        distinct = text.unique().to_list()
        if not all(map(self.familiar.__contains__, distinct)):
            return False
        absent = [own for own in distinct if not self.familiar[own]]
        if not self.kinds:
            self.present += len(distinct) - len(absent)
        else:
            words = [own for own in absent if own is not None]
            self.present += text.count() - (int(text.is_in(words).sum()) if words else 0)
        return True

    @property
    def max_typos(self) -> int:
        """As many values as could be typos."""
        return max(1, self.present // 100)

    @property
    def is_lossless(self) -> bool:
        """Whether reading them as numbers keeps them apart, as it would not 250.1 and 250.10."""
        fixed = self.counts["plain"] == self.present and len(self.places) <= 1
        return fixed or (self.counts["canonical"] == self.present and not self.counts["long"])

    def are_codes(self, mark: str) -> bool:
        """Digits with leading zeros, or too many to count with. One 05 among ages is a typo."""
        if self.counts["digits"] < self.counts[mark] or not self.widths:
            return False
        padded = self.counts["padded"] > (0 if len(self.widths) == 1 else self.max_typos)
        return padded or self.counts["long"] > (0 if min(self.widths) > 15 else self.max_typos)

    def _try(self, kind: str, part: _Distinct, shaped: Array) -> Array:
        """Which of the values some notation of this kind reads."""
        notations = NOTATIONS[kind]
        read = dict.fromkeys(notations, shaped)
        if shaped.any():
            values = part.values.set(pl.Series(~shaped), None)
            first = last = cells.PARSERS[notations[0]](values)
            if kind in cells.TWO_WAYS and values.str.contains(cells.TWO_WAYS[kind]).any():
                last = cells.PARSERS[notations[-1]](values)
                if cell := part.first((first != last).fill_null(False).to_numpy()):
                    self.ambiguous.setdefault(kind, cell)
            read[notations[0]] = first.is_not_null().to_numpy()
            read[notations[-1]] = last.is_not_null().to_numpy()
            if kind == NUMBER:
                self._describe_numbers(part, first.fill_null(last))
            elif kind == DATE:
                self.counts["months"] += part.count(part.matches(cells.MONTH))
                dates = read[notations[0]] | read[notations[-1]]
                self.short_years = part.firsts(short_years(part.values), dates) | self.short_years
        for notation, own in read.items():
            self.counts[notation] += part.count(own)
            if notation not in self.unreadable and (cell := part.first(~own)):
                self.unreadable[notation] = cell
        either = read[notations[0]] | read[notations[-1]]
        self.counts[f"any {kind}"] += part.count(either)
        return either

    def _describe_numbers(self, part: _Distinct, numbers: pl.Series) -> None:
        found = {name: part.matches(pattern) for name, pattern in _PROPERTIES.items()}
        found["integer"] = part.values.cast(pl.Int64, strict=False).is_not_null().to_numpy()
        found["long"] = found["digits"] & ~found["integer"]
        self.counts.update({name: part.count(own) for name, own in found.items()})
        self.widths.update(part.values.filter(found["digits"]).str.len_bytes().unique())
        fractions = part.values.filter(found["plain"]).str.extract(r"\.(\d+)").drop_nulls()
        self.places.update(fractions.str.len_bytes().unique())
        amounts = (numbers.fill_null(0) != 0).to_numpy()  # zero is the same in any unit
        units = part.values.str.extract(cells.UNIT).fill_null("")
        self.units = part.firsts(units, amounts) | self.units


class _Distinct:
    """The different values in one part of a column, in order, without those that are missing."""

    def __init__(self, part: Part, name: str, missing: Collection[str], counted: bool) -> None:
        """Counts are slow to find, so each is 1 unless `counted`."""
        self.path, text = part.path, part.frame[name].alias("text")
        if counted:
            rows = text.to_frame().with_row_index("row")
            groups = rows.group_by("text").agg(pl.first("row"), pl.len()).drop_nulls().sort("row")
        else:
            firsts = text.arg_unique()
            groups = pl.DataFrame({"text": text[firsts], "row": firsts, "len": 1}).drop_nulls()
        values = groups["text"].str.strip_chars()
        blank = values.is_in([*cells.NO_LEVEL, *missing])
        self.abbreviations = bool((blank | values.str.contains(r"^[A-Z]{2,5}$")).all())
        self.is_clean = not blank.any() and values.str.strip_prefix(STORED).equals(groups["text"])
        present = ~cells.are_missing(values, missing).to_numpy()
        self.written, self.is_present = groups["text"], present
        self.values = values.filter(present)
        self.rows = groups["row"].to_numpy()[present].astype(int) + part.before + 1
        self.counts = groups["len"].to_numpy()[present]

    def matches(self, pattern: str) -> Array:
        return self.values.str.contains(pattern).to_numpy()

    def count(self, chosen: Array) -> int:
        return int(self.counts[chosen].sum())

    def first(self, chosen: Array) -> Cell | None:
        return self._cell(int(chosen.argmax())) if chosen.any() else None

    def firsts(self, keys: pl.Series, chosen: Array) -> dict[Any, Cell]:
        """Of the chosen values, the first with each key."""
        places = np.flatnonzero(chosen & keys.is_not_null().to_numpy())
        places = places[keys.gather(places).arg_unique().to_numpy()]
        return {keys[k]: self._cell(k) for k in places.tolist()}

    def _cell(self, k: int) -> Cell:
        return Cell(self.path, int(self.rows[k]), self.values[k].removeprefix(STORED)[:60])
