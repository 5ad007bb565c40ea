"""Decide what each column of text holds, from all of its rows, and stop where that is ambiguous."""

from collections.abc import Collection, Iterator

import polars as pl

from ogive.data.files.cells import CODE, DATE, FLAG, LEVEL, NOTATIONS, NUMBER, PARSERS, VERBATIM
from ogive.data.files.centuries import USUAL_LAST_YEAR, in_full, last_year_for
from ogive.data.files.converting import EMPTY, INTEGER, LABELS, PLACES, convert
from ogive.data.files.options import FileOptions
from ogive.data.files.parts import Part
from ogive.data.files.text_statistics import FEW, TextStatistics
from ogive.errors import InputError, Message, Option

_MOSTLY = 0.8
_KIND_OF = {notation: kind for kind, own in NOTATIONS.items() for notation in own}
_KINDS_TO_TRY: dict[str | None, list[str]] = {kind: [kind] for kind in NOTATIONS}
_KINDS_TO_TRY |= {None: [*NOTATIONS], NUMBER: [NUMBER, FLAG]}
_OF_NUMBERS = (EMPTY, INTEGER, *NOTATIONS[NUMBER])
_OPTION_OF = {NUMBER: "decimal", DATE: "dates"}


class TypeInference:
    """`add` takes note of each part, and a call converts one as well as is known so far.

    A column's reading is one of the notations, or a way of keeping its text.
    """

    def __init__(self, options: FileOptions, as_text: Collection[str] = ()) -> None:
        """The `as_text` columns are to come as text, even if they look like plain numbers."""
        self.options, self.as_text = options, as_text
        self.kinds = (
            dict.fromkeys(options.text, VERBATIM)
            | dict.fromkeys(options.numeric, NUMBER)
            | dict(options.kinds)
        )
        self.statistics: dict[str, TextStatistics] = {}
        self.parsed: dict[str, set[str]] = {}  # the marks of a column's parts that came as numbers
        self.separators: set[str | None] = set()
        self.readings: dict[str, str] = {}
        self.agreed: dict[str, str | None] = {}  # by kind, the notation that the table shows
        self.last_years: dict[str, int] = {}  # of the columns that have two-digit years
        self.is_stable = True  # whether the parts so far would still be converted as they were

    @property
    def texts(self) -> set[str]:
        """The columns whose spelling matters, so that they must not come as numbers."""
        known = (name for name, kind in self.kinds.items() if kind != NUMBER)
        found = (name for name, reading in self.readings.items() if reading not in _OF_NUMBERS)
        return {*known, *found, *self.as_text, *self.options.categorical}

    def add(self, part: Part) -> None:
        self.separators.add(part.separator)
        for name, dtype in part.untyped_schema.items():
            if dtype != pl.String:
                marks = {part.mark} if dtype == pl.Float64 else set()
                self.parsed[name] = self.parsed.get(name, set()) | marks
            elif (kind := self.kinds.get(name)) != VERBATIM:
                if name not in self.statistics:
                    self.statistics[name] = TextStatistics(_KINDS_TO_TRY.get(kind, []))
                self.statistics[name].add(part, name, self.options.missing)
        self.agreed = {kind: self._agreed(kind) for kind in _OPTION_OF}
        for name, column in self.statistics.items():
            old, new = self.readings.get(name), self._reading(name, column)
            widened = old in (EMPTY, INTEGER) and new in _OF_NUMBERS
            self.is_stable &= old in (None, new) or widened
            self.readings[name] = new
            if column.short_years and new in NOTATIONS[DATE]:
                self._choose_century(name, column.short_years)
        self.is_stable &= not self.misread

    def _choose_century(self, name: str, years: Collection[int]) -> None:
        given = self.options.last_year or self.options.training.last_years.get(name)
        new = given or last_year_for(years) or USUAL_LAST_YEAR
        old, self.last_years[name] = self.last_years.get(name, new), new
        self.is_stable &= all(in_full(year, old) == in_full(year, new) for year in years)

    @property
    def misread(self) -> set[str]:
        """Columns of which some parts came as numbers, though other parts contradict that."""
        names = {name for name, marks in self.parsed.items() if len(marks) > 1}
        for name in self.statistics.keys() & self.parsed.keys():
            column, marks = self.statistics[name], self.parsed[name] or {"."}
            unusual = column.counts["padded"] or column.counts["long"] or "%" in column.units
            if unusual or marks & column.unreadable.keys():
                names.add(name)
        return names

    @property
    def is_ambiguous(self) -> bool:
        """Whether later rows could yet change how a column of a known kind is read."""
        return any(map(self._reads_two_ways, self.statistics))

    def __call__(self, part: Part) -> pl.DataFrame:
        columns = []
        for name, dtype in part.untyped_schema.items():
            if dtype == pl.String:
                reading = self.readings.get(name, VERBATIM)
                if name in self.parsed and reading in (VERBATIM, EMPTY, INTEGER):
                    reading = min(self.parsed[name], default=INTEGER)
                labels = part.labels.get(name, {})
                if reading in (LEVEL, PLACES) and self.statistics[name].is_clean and not labels:
                    continue
                last_year = self.last_years.get(name, USUAL_LAST_YEAR)
                columns.append(convert(part.frame[name], reading, self.options, labels, last_year))
        return part.frame.with_columns(columns) if columns else part.frame

    def _evident(self, name: str, kind: str) -> str | None:
        """The notation that the column's own values call for, if they tell."""
        if stated := getattr(self.options, _OPTION_OF[kind]):
            return stated
        if kind == NUMBER and self.parsed.get(name):
            return min(self.parsed[name])
        counts, (first, second) = self.statistics[name].counts, NOTATIONS[kind]
        if counts[first] == counts[second]:
            return None
        return first if counts[first] > counts[second] else second

    def _agreed(self, kind: str) -> str | None:
        shown = {
            notation
            for name, column in self.statistics.items()
            if (notation := self._evident(name, kind))
            and 2 * column.counts[notation] >= column.present
        }
        if kind == NUMBER:
            shown.update(*self.parsed.values())
        return getattr(self.options, _OPTION_OF[kind]) or (shown.pop() if len(shown) == 1 else None)

    def _inherited(self, kind: str) -> str | None:
        """The training files' notation. Another separator is a sign of another origin."""
        training = self.options.training
        alike = self.separators == {training.separator}
        return getattr(training, _OPTION_OF[kind]) if alike else None

    def _notation(self, name: str, kind: str) -> str:
        if kind not in _OPTION_OF:
            return kind
        notation = self._evident(name, kind)
        if notation is None and kind in self.statistics[name].ambiguous:
            notation = self.agreed[kind] or self._inherited(kind)
        return notation or NOTATIONS[kind][0]

    def _reads_two_ways(self, name: str) -> bool:
        kind = _KIND_OF.get(self.readings[name], "")
        return kind in self.statistics[name].ambiguous and not self._evident(name, kind)

    def _best(self, name: str, column: TextStatistics) -> str:
        notations = [self._notation(name, kind) for kind in column.kinds]
        return max(notations, key=column.counts.__getitem__)

    def _reading(self, name: str, column: TextStatistics) -> str:
        kind, counts = self.kinds.get(name), column.counts
        if kind in (LEVEL, CODE):
            return kind
        if kind is None and column.labelled:
            if counts["labelled"] == column.present or name in self.options.categorical:
                return LABELS if counts["labelled"] == column.present else LEVEL
        if not column.present and kind in (None, NUMBER):
            return EMPTY
        best = self._best(name, column)
        if kind is None and self._has_levels(name, column, best):
            return PLACES if column.abbreviations else LEVEL
        return INTEGER if counts["integer"] == column.present and _KIND_OF[best] == NUMBER else best

    def _has_levels(self, name: str, column: TextStatistics, best: str) -> bool:
        kind, read = _KIND_OF[best], column.counts[best]
        unreadable = column.present - read
        if name in self.options.categorical:  # as they are written, unless nothing is lost
            if kind == NUMBER:
                return not column.is_lossless
            unclear = kind in column.ambiguous and not self._evident(name, kind)
            return bool(unreadable or unclear or column.counts["months"] or column.short_years)
        if kind == NUMBER and column.are_codes(best):
            return True
        if column.counts[f"any {kind}"] == column.present:  # even if they mix notations
            return False
        # A few values such as 0, 1, 2 and "3+" are levels. Many numbers and a word are a typo.
        mostly = read >= _MOSTLY * column.present
        if len(column.values) > FEW:
            return not (mostly or len(column.words) <= 3)
        return not (mostly and kind in _OPTION_OF and unreadable <= column.max_typos)

    def check(self) -> list[str]:
        """Refuse what cannot be read rightly, and return notes on what the user should know."""
        notes: list[str] = []
        for name, column in self.statistics.items():
            reading = self.readings[name]
            if (cell := column.error) and cell.text not in self.options.levels.get(name, ()):
                raise InputError(
                    f"{cell.path}: In the column {name!r}, data row {cell.row:,} has the "
                    f"spreadsheet error {cell.text!r}. "
                    + Message("Correct it, or name it in `missing=`.")
                )
            if reading in _KIND_OF:
                self._refuse_unreadable(name, column, reading)
            if reading in NOTATIONS[NUMBER]:
                _refuse_mixed_units(name, column)
            if self._reads_two_ways(name):
                notes += self._disambiguate(name, column, reading)
            if reading in NOTATIONS[DATE] and column.short_years and not self.options.last_year:
                notes.append(self._assumed_century(name, column))
            if name not in self.kinds and name not in self.options.categorical:
                notes += self._notes(name, column, reading)
        return notes

    def _refuse_unreadable(self, name: str, column: TextStatistics, notation: str) -> None:
        if cell := column.unreadable.get(notation):
            mend = Message("Correct it, or name it in `missing=` if it means no value")
            if name not in self.kinds:
                mend += Message(", or `categorical=` if the column has levels")
            if cell.row == 1:
                mend += Message(". If the row is part of a file's header, give `header_rows=`")
            raise InputError(
                f"{cell.path}: The column {name!r} holds {_KIND_OF[notation]}s, but data row "
                f"{cell.row:,} has {cell.text!r}. " + mend + "."
            )

    def _disambiguate(self, name: str, column: TextStatistics, notation: str) -> Iterator[str]:
        """For a column that reads well in two ways."""
        kind = _KIND_OF[notation]
        usual = notation == "." and not column.counts["comma"] and ";" not in self.separators
        if self.agreed[kind] or usual:
            return
        cell, option = column.ambiguous[kind], _OPTION_OF[kind]
        ways = "could have the day or the month first"
        if kind == NUMBER:
            point, comma = (PARSERS[mark](pl.Series([cell.text]))[0] for mark in NOTATIONS[kind])
            ways = f"could be {point:g} or {comma:g}"
        cause = f"{cell.path}: In the column {name!r}, {cell.text!r} {ways}."
        if not self._inherited(kind):
            choices = (Option(option, own) for own in NOTATIONS[kind])
            raise InputError(Message("{} Say which: {} or {}", cause, *choices))
        yield Message("{} It was read as in training, with {}", cause, Option(option, notation))

    def _assumed_century(self, name: str, column: TextStatistics) -> str:
        cell, last = min(column.short_years.values()), self.last_years[name]
        cause = f"{cell.path}: In the column {name!r}, dates such as {cell.text!r} have no century."
        mend = Message("give the latest year that they could have as `last_year=`.")
        if name in self.options.training.last_years:
            years = [last - 99, last]
        elif last_year_for(column.short_years):
            years = [in_full(year, last) for year in column.short_years]
        else:
            raise InputError(f"{cause} Write the years in full, or " + mend)
        return f"{cause} They were taken to be from {min(years)} to {max(years)}. If not, " + mend

    def _notes(self, name: str, column: TextStatistics, reading: str) -> Iterator[str]:
        if column.labelled and reading != LABELS:
            code, label = column.labelled
            yield (
                f"The column {name!r} is read as numbers, since only some have labels, such as "
                f"{code} for {label!r}. If that means no value, add "
                + Message("{}. If they are levels, add `categorical=`.", Option("missing", code))
            )
        if reading != LEVEL or _KIND_OF[best := self._best(name, column)] != NUMBER:
            return
        if column.are_codes(best):
            if len(column.widths) > 1 and column.counts["padded"]:
                yield (
                    f"The column {name!r} is read as codes, since some have leading zeros. "
                    + Message("If they are amounts, add `numeric=`.")
                )
        elif column.counts[best] >= _MOSTLY * column.present:
            cell = column.unreadable[best]
            yield (
                f"The column {name!r} is read as levels and not as numbers, since data row "
                f"{cell.row:,} of {cell.path} has {cell.text!r}. "
                + Message("If that means no value, name it in `missing=`.")
            )


def _refuse_mixed_units(name: str, column: TextStatistics) -> None:
    """People often leave out a currency's sign, but 5.3 beside 5.3% could be a hundred times it."""
    cells = sorted(cell for unit, cell in column.units.items() if unit or "%" in column.units)
    if len(cells) > 1:
        one, other = cells[:2]
        raise InputError(
            f"{one.path}: The column {name!r} mixes units. Data row {one.row:,} has {one.text!r}, "
            f"and data row {other.row:,}{f' of {other.path}' * (other.path != one.path)} has "
            f"{other.text!r}. Write all its values in one unit."
        )
