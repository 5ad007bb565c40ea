"""Read columns of typed-in text as numbers, dates or levels, and stop where that is ambiguous."""

import re
from collections.abc import Mapping

import polars as pl

from ogive.data.files.options import FileOptions
from ogive.errors import InputError

NUMBER, DATE, LEVEL, VERBATIM = "number", "date", "level", "verbatim"

NO_LEVEL = ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>", "\\N"]
NO_NUMBER = {*map(str.lower, NO_LEVEL), "none", "nil", "n.a.", "-", "--", "–", "—", "?", ".", "nat"}

_MOSTLY = 0.8
_AFFIX = r"[$€£¥₹]\s*|\s*[$€£¥₹%]$"
_STYLES = {
    mark: (
        rf"^[-+]?(([1-9]\d{{0,2}}([{group}\s'’]\d{{3}})+"  # 1,234,567
        rf"|[1-9]\d?({group}\d\d)+{group}\d{{3}}"  # 12,34,567
        rf"|\d+)([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?$"
    )
    for mark, group in ((".", ","), (",", r"\."))
}
_DAYS = {
    None: [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%Y.%m.%d",
        "%d-%b-%y",
        "%d-%b-%Y",
        "%d %B %Y",
        "%B %d, %Y",
        "%B %d %Y",
    ],
    "dmy": [f"%d{s}%m{s}{year}" for s in "/.-" for year in ("%y", "%Y")],
    "mdy": [f"%m{s}%d{s}{year}" for s in "/-" for year in ("%y", "%Y")],
}
_TIMES = ["", " %H:%M", " %H:%M:%S%.f", " %I:%M %p", " %I:%M:%S %p", " %H:%M:%S%.f%#z", " %H:%M%#z"]
_DATE_SHAPE = r"^(\d{1,4}[-/. ](\d\d?|\pL{3,9})[-/. ]\d{1,4}|\pL{3,9} \d\d?,? \d{4})([T ]\d.*)?$"


def looks_numeric(cell: str) -> bool:
    """Loosely, for telling a header from data. Dates count."""
    return bool(re.fullmatch(r"[-+−($€£¥₹ ]*[.,]?\d[-+\d.,'’:/\seETZ]*[%)$€£]?", cell.strip()))


class Typer:
    """Decides each column's kind from its first values, and holds later rows to that."""

    def __init__(self, options: FileOptions, separator: str, kinds: Mapping[str, str]) -> None:
        self.options, self.separator = options, separator
        self.decimal, self.order = options.decimal, options.dates
        self.kinds = dict.fromkeys(options.text, VERBATIM) | dict(kinds)
        self.known_levels: Mapping[str, Mapping[str | None, int]] = {}  # by column, from a model
        self.keeps_na: dict[str, bool] = {}
        self.flags = False  # whether true and false are numbers, as a model may have learned them
        self.rows_before = 0

    def __call__(self, frame: pl.DataFrame) -> pl.DataFrame:
        texts = {
            s.name: s.str.strip_chars()
            for s in frame
            if s.dtype == pl.String and self.kinds.get(s.name) != VERBATIM
        }
        values = {
            name: self._values(s) for name, s in texts.items() if self.kinds.get(name) != LEVEL
        }
        readings = {name: _as_numbers(s) for name, s in values.items() if self._may_be_numbers(s)}
        self.decimal = self.decimal or _decimal_mark(frame, readings)
        self.kinds = {
            s.name: NUMBER for s in frame if s.dtype != pl.String and s.count()
        } | self.kinds
        typed = frame.with_columns(
            self._column(s, values.get(name), readings.get(name)) for name, s in texts.items()
        )
        self.rows_before += len(frame)
        return typed

    def _values(self, text: pl.Series) -> pl.Series:
        if self.flags:
            text = text.str.replace("(?i)^true$", "1").str.replace("(?i)^false$", "0")
        return text.set(
            text.str.to_lowercase().is_in(list(NO_NUMBER)) | text.is_in(self.options.missing), None
        )

    def _may_be_numbers(self, values: pl.Series) -> bool:
        if values.name in self.kinds:
            return self.kinds[values.name] == NUMBER
        present = values.drop_nulls()
        probe = present.gather_every(len(present) // 300 + 1)
        return 2 * max(reading.count() for reading in _as_numbers(probe).values()) >= len(probe)

    def _column(
        self, text: pl.Series, values: pl.Series | None, readings: dict[str, pl.Series] | None
    ) -> pl.Series:
        name, known = text.name, self.kinds.get(text.name)
        if values is not None:
            if known is None and not values.count():
                return values.cast(pl.Float64)
            kind, read = self._reading(values, readings)
            if read is not None and (kind == known or _is_mostly(values, read)):
                self._refuse_strays(values, read, kind)
                self.kinds[name] = kind
                return read
        self.kinds[name] = LEVEL
        return self._levels(text)

    def _reading(
        self, values: pl.Series, readings: dict[str, pl.Series] | None
    ) -> tuple[str, pl.Series | None]:
        if values.name in self.options.categorical:  # codes such as 01 must keep their digits
            plain = values.cast(pl.Float64, strict=False)
            safe = plain.count() == values.count() and not values.str.contains(r"^0\d|\d{16}").any()
            return NUMBER, plain if safe or values.name in self.kinds else None
        return (
            (NUMBER, self._numbers(values, readings)) if readings else (DATE, self._dates(values))
        )

    def _levels(self, text: pl.Series) -> pl.Series:
        name, distinct = text.name, text.unique()
        blank = set(distinct.filter(distinct.is_in([*NO_LEVEL, *self.options.missing])))
        if name not in self.keeps_na and name not in self.known_levels:
            # Among codes such as EU and US, NA is a place.
            self.keeps_na[name] = (
                distinct.filter(~distinct.is_in(NO_LEVEL)).str.contains(r"^[A-Z]{2,5}$").all()
            )
        levels = {*self.known_levels.get(name, ()), *(["NA"] if self.keeps_na.get(name) else [])}
        blank -= levels - set(self.options.missing)
        text = text.set(text.is_in(list(blank)), None) if blank else text
        return text if distinct.str.normalize("NFC").equals(distinct) else text.str.normalize("NFC")

    def _numbers(self, values: pl.Series, readings: dict[str, pl.Series]) -> pl.Series:
        point, comma = readings["."], readings[","]
        if point.count() != comma.count() and not self.options.decimal:
            return max(point, comma, key=pl.Series.count)
        differ = (point != comma).fill_null(False)
        if (
            self.decimal is None
            and differ.any()
            and (self.separator == ";" or values.str.contains(",").any())
        ):
            row = differ.arg_max() or 0
            raise InputError(
                f"In the column {values.name!r}, {values[row]!r} could be {point[row]:g} or "
                f"{comma[row]:g}. Say which mark is decimal: --decimal . or --decimal ,"
            )
        return readings[self.decimal or "."]

    def _dates(self, values: pl.Series) -> pl.Series | None:
        first = values.drop_nulls().head(100)
        unlike_dates = 2 * first.str.contains(_DATE_SHAPE).sum() < len(first)
        if unlike_dates and self.kinds.get(values.name) != DATE:
            return None
        distinct = values.unique().drop_nulls()
        found = {
            order: _as_dates(distinct, _DAYS[None] + _DAYS[order])
            for order in ([self.order] if self.order else ["dmy", "mdy"])
        }
        best = max(found, key=lambda order: found[order].count())
        if len({dates.count() for dates in found.values()}) > 1:
            self.order = best
        elif len(found) > 1 and (differ := (found["dmy"] != found["mdy"]).fill_null(False)).any():
            raise InputError(
                f"In the column {values.name!r}, {distinct[differ.arg_max() or 0]!r} could have "
                "the day or the month first. Say which: --dates dmy or --dates mdy."
            )
        return values.replace_strict(
            distinct, found[best], default=None, return_dtype=pl.Datetime("us")
        )

    def _refuse_strays(self, values: pl.Series, read: pl.Series, kind: str) -> None:
        if read.count() < values.count():
            row = (values.is_not_null() & read.is_null()).arg_max() or 0
            other = (
                "" if values.name in self.kinds else ", or --categorical if the column has levels"
            )
            raise InputError(
                f"The column {values.name!r} holds {kind}s, but data row "
                f"{self.rows_before + row + 1:,} has {values[row][:60]!r}. Correct it, or name it "
                f"in --missing if it means no value{other}."
            )


def _is_mostly(values: pl.Series, read: pl.Series) -> bool:
    """A few values such as 0, 1, 2 and "3+" are levels. Many numbers and a word are a slip."""
    strays = values.count() - read.count()
    varied = read.n_unique() > 12 or strays <= max(1, values.count() // 100)
    return not strays or (varied and read.count() >= _MOSTLY * values.count())


def _as_numbers(values: pl.Series) -> dict[str, pl.Series]:
    """The values under each decimal mark, with nulls where they are not numbers."""
    bare, readings = values, {}
    if values.str.contains(r"[−($€£¥₹%]|-$").any():
        bare = (
            values.str.replace("−", "-")
            .str.replace(r"^\((.*)\)$|^(.*\d)-$", "-$1$2")
            .str.replace(_AFFIX, "")
        )
    for mark, pattern in _STYLES.items():
        digits = bare.set(~bare.str.contains(pattern).fill_null(False), None)
        digits = digits.str.replace_all(rf"[^-+\deE{mark}]", "").str.replace(",", ".", literal=True)
        percent = values.str.ends_with("%").cast(pl.Float64)
        readings[mark] = digits.cast(pl.Float64, strict=False) / (1 + 99 * percent)
    return readings


def _decimal_mark(frame: pl.DataFrame, readings: dict[str, dict[str, pl.Series]]) -> str | None:
    """The mark that the columns which leave no doubt agree on."""
    marks = {
        max(own, key=lambda mark: own[mark].count())
        for own in readings.values()
        if own["."].count() != own[","].count()
    }
    if readings and any((s != s.floor()).any() for s in frame if s.dtype == pl.Float64):
        marks.add(".")
    return marks.pop() if len(marks) == 1 else None


def _as_dates(text: pl.Series, days: list[str]) -> pl.Series:
    text = text.str.replace(r"(\d)T(\d)", "$1 $2")
    dates = pl.Series(text.name, [None] * len(text), pl.Datetime("us"))
    without_time = text.str.replace(r" \d+:.*", "")
    for day in days:
        if without_time.str.to_date(day, strict=False).count():
            for time in _TIMES:
                own = text.str.to_datetime(
                    day + time, time_unit="us", strict=False
                ).dt.replace_time_zone(None)
                dates = dates.zip_with(
                    dates.is_not_null(),
                    pl.select(pl.when(own.dt.year() >= 1000).then(own)).to_series(),
                )
                if not dates.null_count():
                    return dates
    return dates
