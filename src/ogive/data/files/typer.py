"""Decide what each column of text holds, from all of its rows, and stop where that is ambiguous."""

from collections.abc import Collection, Iterator

import polars as pl

from ogive.data.files.cells import CODE, DATE, FLAG, LEVEL, NOTATIONS, NUMBER, PARSERS, VERBATIM
from ogive.data.files.census import FEW, Census
from ogive.data.files.centuries import USUAL_LAST_YEAR, in_full, last_year_for
from ogive.data.files.converting import EMPTY, INTEGER, LABELS, PLACES, convert
from ogive.data.files.doubts import assumed_century, refuse_mixed_units
from ogive.data.files.options import FileOptions
from ogive.data.files.parts import Part
from ogive.errors import InputError

_MOSTLY = 0.8
_KIND_OF = {notation: kind for kind, own in NOTATIONS.items() for notation in own}
_OF_NUMBERS = (EMPTY, INTEGER, *NOTATIONS[NUMBER])
_OPTION_OF = {NUMBER: "decimal", DATE: "dates"}


class Typer:
    """`add` takes note of each part, and a call converts one as well as is known so far.

    A column's reading is one of the notations, or a way of keeping its text.
    """

    def __init__(self, options: FileOptions, spelled: Collection[str] = ()) -> None:
        """The `spelled` columns are to come as text, even if they look like plain numbers."""
        self.options, self.spelled = options, spelled
        self.kinds = (
            dict.fromkeys(options.text, VERBATIM)
            | dict.fromkeys(options.numeric, NUMBER)
            | dict(options.kinds)
        )
        self.censuses: dict[str, Census] = {}
        self.parsed: dict[str, set[str]] = {}  # the marks of a column's parts that came as numbers
        self.separators: set[str | None] = set()
        self.readings: dict[str, str] = {}
        self.agreed: dict[str, str | None] = {}  # by kind, the notation that the table shows
        self.last_years: dict[str, int] = {}  # of the columns that have two-digit years
        self.is_steady = True  # whether the parts so far would still be converted as they were

    @property
    def texts(self) -> set[str]:
        """The columns whose spelling matters, so that they must not come as numbers."""
        known = (name for name, kind in self.kinds.items() if kind != NUMBER)
        found = (name for name, reading in self.readings.items() if reading not in _OF_NUMBERS)
        return {*known, *found, *self.spelled, *self.options.categorical}

    def add(self, part: Part) -> None:
        self.separators.add(part.separator)
        for name, dtype in part.untyped_schema.items():
            if dtype != pl.String:
                self.parsed.setdefault(name, set()).update(
                    [part.mark] if dtype == pl.Float64 else []
                )
            elif (kind := self.kinds.get(name)) != VERBATIM:
                if name not in self.censuses:
                    kinds = [NUMBER, FLAG] if kind == NUMBER else [kind] if kind else NOTATIONS
                    self.censuses[name] = Census([own for own in kinds if own in NOTATIONS])
                labels = part.labels.get(name, {})
                self.censuses[name].add(
                    part.frame[name], part.path, part.before, self.options.missing, labels
                )
        self.agreed = {kind: self._agreed(kind) for kind in _OPTION_OF}
        for name, census in self.censuses.items():
            old, new = self.readings.get(name), self._reading(name, census)
            widened = old in (EMPTY, INTEGER) and new in _OF_NUMBERS
            self.is_steady &= old in (None, new) or widened
            self.readings[name] = new
            if census.short_years and new in NOTATIONS[DATE]:
                self._choose_century(name, census.short_years)
        self.is_steady &= not self.unspelled

    def _choose_century(self, name: str, years: Collection[int]) -> None:
        given = self.options.last_year or self.options.training.last_years.get(name)
        new = given or last_year_for(years) or USUAL_LAST_YEAR
        old, self.last_years[name] = self.last_years.get(name, new), new
        self.is_steady &= all(in_full(year, old) == in_full(year, new) for year in years)

    @property
    def unspelled(self) -> set[str]:
        """Columns of which some parts came as numbers, though other parts cast doubt on that."""
        doubted = {name for name, marks in self.parsed.items() if len(marks) > 1}
        for name in self.censuses.keys() & self.parsed.keys():
            census, marks = self.censuses[name], self.parsed[name] or {"."}
            unusual = census.counts["padded"] or census.counts["long"] or "%" in census.units
            if unusual or marks & census.strays.keys():
                doubted.add(name)
        return doubted

    @property
    def is_in_doubt(self) -> bool:
        """Whether later rows could yet change how a column of a known kind is read."""
        return any(self._doubted(name, census) for name, census in self.censuses.items())

    def __call__(self, part: Part) -> pl.DataFrame:
        columns = []
        for name, dtype in part.untyped_schema.items():
            if dtype == pl.String:
                reading = self.readings.get(name, VERBATIM)
                if name in self.parsed and reading in (VERBATIM, EMPTY, INTEGER):
                    reading = min(self.parsed[name], default=INTEGER)
                labels = part.labels.get(name, {})
                if reading in (LEVEL, PLACES) and self.censuses[name].is_tidy and not labels:
                    continue
                last_year = self.last_years.get(name, USUAL_LAST_YEAR)
                columns.append(convert(part.frame[name], reading, self.options, labels, last_year))
        return part.frame.with_columns(columns) if columns else part.frame

    def _proven(self, name: str, kind: str) -> str | None:
        """The notation that the column's own values call for, if they tell."""
        if stated := getattr(self.options, _OPTION_OF[kind]):
            return stated
        if kind == NUMBER and self.parsed.get(name):
            return min(self.parsed[name])
        counts, (first, second) = self.censuses[name].counts, NOTATIONS[kind]
        if counts[first] == counts[second]:
            return None
        return first if counts[first] > counts[second] else second

    def _agreed(self, kind: str) -> str | None:
        shown = {
            notation
            for name, census in self.censuses.items()
            if (notation := self._proven(name, kind))
            and 2 * census.counts[notation] >= census.present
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
        notation = self._proven(name, kind)
        if notation is None and kind in self.censuses[name].doubts:
            notation = self.agreed[kind] or self._inherited(kind)
        return notation or NOTATIONS[kind][0]

    def _doubted(self, name: str, census: Census) -> bool:
        kind = _KIND_OF.get(self.readings[name], "")
        return kind in census.doubts and not self._proven(name, kind)

    def _best(self, name: str, census: Census) -> str:
        notations = [self._notation(name, kind) for kind in census.kinds]
        return max(notations, key=census.counts.__getitem__)

    def _reading(self, name: str, census: Census) -> str:
        kind, counts = self.kinds.get(name), census.counts
        if kind in (LEVEL, CODE):
            return kind
        if kind is None and census.labelled:
            if counts["labelled"] == census.present or name in self.options.categorical:
                return LABELS if counts["labelled"] == census.present else LEVEL
        if not census.present and kind in (None, NUMBER):
            return EMPTY
        best = self._best(name, census)
        if kind is None and self._has_levels(name, census, best):
            return PLACES if census.abbreviations else LEVEL
        return INTEGER if counts["integer"] == census.present and _KIND_OF[best] == NUMBER else best

    def _has_levels(self, name: str, census: Census, best: str) -> bool:
        kind, read = _KIND_OF[best], census.counts[best]
        strays = census.present - read
        if name in self.options.categorical:  # as they are written, unless nothing is lost
            if kind == NUMBER:
                return not census.is_lossless
            doubtful = kind in census.doubts and not self._proven(name, kind)
            return bool(strays or doubtful or census.counts["months"] or census.short_years)
        if kind == NUMBER and census.are_codes(best):
            return True
        if census.counts[f"any {kind}"] == census.present:  # even if they mix notations
            return False
        # A few values such as 0, 1, 2 and "3+" are levels. Many numbers and a word are a slip.
        mostly = read >= _MOSTLY * census.present
        if len(census.values) > FEW:
            return not (mostly or len(census.words) <= 3)
        return not (mostly and kind in _OPTION_OF and strays <= census.rare)

    def check(self) -> list[str]:
        """Refuse what cannot be read rightly, and return notes on what the user should know."""
        notes: list[str] = []
        for name, census in self.censuses.items():
            reading = self.readings[name]
            if (cell := census.error) and cell.text not in self.options.levels.get(name, ()):
                raise InputError(
                    f"{cell.path}: In the column {name!r}, data row {cell.row:,} has the "
                    f"spreadsheet error {cell.text!r}. Correct it, or name it in --missing."
                )
            if reading in _KIND_OF:
                self._refuse_strays(name, census, reading)
            if reading in NOTATIONS[NUMBER]:
                refuse_mixed_units(name, census)
            if self._doubted(name, census):
                notes += self._settle(name, census, reading)
            if reading in NOTATIONS[DATE] and census.short_years and not self.options.last_year:
                is_learned = name in self.options.training.last_years
                notes.append(assumed_century(name, census, self.last_years[name], is_learned))
            if name not in self.kinds and name not in self.options.categorical:
                notes += self._surprises(name, census, reading)
        return notes

    def _refuse_strays(self, name: str, census: Census, notation: str) -> None:
        if cell := census.strays.get(notation):
            other = "" if name in self.kinds else ", or --categorical if the column has levels"
            if cell.row == 1:
                other += ". If the row is part of the header, give --header-rows"
            raise InputError(
                f"{cell.path}: The column {name!r} holds {_KIND_OF[notation]}s, but data row "
                f"{cell.row:,} has {cell.text!r}. Correct it, or name it in --missing if it means "
                f"no value{other}."
            )

    def _settle(self, name: str, census: Census, notation: str) -> Iterator[str]:
        """For a column that reads well in two ways."""
        kind = _KIND_OF[notation]
        usual = notation == "." and not census.counts["comma"] and ";" not in self.separators
        if self.agreed[kind] or usual:
            return
        cell = census.doubts[kind]
        if kind == NUMBER:
            point, comma = (PARSERS[mark](pl.Series([cell.text]))[0] for mark in NOTATIONS[kind])
            doubt, mend = f"could be {point:g} or {comma:g}", "--decimal . or --decimal ,"
        else:
            doubt, mend = "could have the day or the month first", "--dates dmy or --dates mdy"
        doubt = f"{cell.path}: In the column {name!r}, {cell.text!r} {doubt}."
        if not self._inherited(kind):
            raise InputError(f"{doubt} Say which: {mend}")
        yield f"{doubt} It was read as in training, with --{_OPTION_OF[kind]} {notation}"

    def _surprises(self, name: str, census: Census, reading: str) -> Iterator[str]:
        if census.labelled and reading != LABELS:
            code, label = census.labelled
            yield (
                f"The column {name!r} is read as numbers, since only some have labels, such as "
                f"{code} for {label!r}. If that means no value, add --missing={code}. If the "
                "values are levels, add --categorical."
            )
        if reading != LEVEL or _KIND_OF[best := self._best(name, census)] != NUMBER:
            return
        if census.are_codes(best):
            if len(census.widths) > 1 and census.counts["padded"]:
                yield (
                    f"The column {name!r} is read as codes, since some have leading zeros. "
                    "If they are amounts, add --numeric."
                )
        elif census.counts[best] >= _MOSTLY * census.present:
            cell = census.strays[best]
            yield (
                f"The column {name!r} is read as levels and not as numbers, since data row "
                f"{cell.row:,} of {cell.path} has {cell.text!r}. If that means no value, name it "
                "in --missing."
            )
