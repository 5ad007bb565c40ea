"""The ways that people and programs spell numbers, dates, times, flags and missing values."""

import re
from collections.abc import Callable, Collection
from functools import partial

import polars as pl

from ogive.data.files.centuries import USUAL_LAST_YEAR, with_centuries

# The kinds of column. A CODE is a level that a model knows as a number or a flag.
NUMBER, DATE, TIME, DURATION, FLAG = "number", "date", "time", "duration", "flag"
LEVEL, CODE, VERBATIM = "level", "code", "verbatim"

# The notations that each kind may be written in. The first wins a tie.
NOTATIONS = {
    NUMBER: (".", ","),
    DATE: ("dmy", "mdy"),
    TIME: (TIME,),
    DURATION: (DURATION,),
    FLAG: (FLAG,),
}

NO_LEVEL = ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "#NULL!", "<NA>", "\\N"]
NO_NUMBER = {
    *map(str.lower, NO_LEVEL),
    *("none", "nil", "n.a.", "-", "--", "–", "—", "?", ".", "nat"),
    *(f".{letter}" for letter in "_abcdefghijklmnopqrstuvwxyz"),  # Stata's and SAS's
}
SPREADSHEET_ERROR = r"^(#[A-Z][A-Z_/0]{2,14}[!?]|#GETTING_DATA|#{5,}|Err:5\d\d)$"

# A Unicode noncharacter. It marks a fraction that the file stored as a number, and whose point is
# therefore decimal whatever the text beside it uses.
STORED = "\ufdd0"

UNIT = r"([$€£¥₹%])"
_AFFIX = r"[$€£¥₹]\s*|\s*[$€£¥₹%]$"
_GROUPED = {
    mark: (
        rf"^[-+]?(([1-9]\d{{0,2}}([{group}\s'’]\d{{3}})+"  # 1,234,567
        rf"|[1-9]\d?({group}\d\d)+{group}\d{{3}}"  # 12,34,567
        rf"|\d+)([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?$"
    )
    for mark, group in ((".", ","), (",", r"\."))
}
_ANY_ORDER = [
    *(f"%Y{s}%m{s}%d" for s in "-/."),
    *("%d-%b-%Y", "%d %B %Y", "%B %d, %Y", "%B %d %Y", "%d%b%Y"),
]
_DAYS = {"dmy": [f"%d{s}%m{s}%Y" for s in "/.-"], "mdy": [f"%m{s}%d{s}%Y" for s in "/-"]}
_YEAR = r"((?:1[89]|2[01])\d\d)"
_MONTHS = {  # each way to write a month, and then its first day
    rf"^{_YEAR}[-/M](\d\d)$": "$1-$2-01",
    rf"^(\d\d?)[-/]{_YEAR}$": "$2-$1-01",
    rf"^{_YEAR}[-/ ](\pL{{3,9}})$": "1 $2 $1",
    rf"^(\pL{{3,9}})[-/ ,.]{{0,2}}{_YEAR}$": "1 $1 $2",
}
MONTH = "|".join(_MONTHS)
_CLOCKS = ["%H:%M", "%H:%M:%S%.f", "%I:%M %p", "%I:%M:%S %p"]
_TIMES = ["", *(f" {clock}" for clock in _CLOCKS), " %H:%M:%S%.f%#z", " %H:%M%#z"]
_DURATIONS = [  # as pandas, Python and databases print them, and ISO 8601
    r"^((?<days>-?\d{1,7}) days?,? ?)?"
    r"((?<sign>[-+])?(?<h>\d{1,7}):(?<m>[0-5]\d):(?<s>[0-5]\d(\.\d+)?))?$",
    r"^P((?<days>-?\d{1,7})D)?T(?<sign>-)?((?<h>\d{1,7})H)?((?<m>\d{1,7})M)?((?<s>[\d.]{1,16})S)?$",
]

# What a value must look like for a kind's notations to be worth trying.
SHAPES = {
    NUMBER: rf"^[-+−({STORED}$€£¥₹\s]*"
    r"([.,]?\d[\d.,'’\s]*([eE][-+]?\d+)?[-)%$€£¥₹\s]*|(?i:inf(inity)?))$",
    DATE: rf"{MONTH}|"
    r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ](\d\d?|\pL{3,9})[-/. ]\d{2,4}"
    r"|\pL{3,9} \d\d?,? \d{4}|\d\d\pL{3}\d{4})([T ]\d.*)?$",
    TIME: r"^\d\d?:\d\d",
    DURATION: r"^-?\d+(:\d\d| day)|^P(-?\d+D)?T-?\d",
    FLAG: r"^(?i:true|false|[01])$",
}
# What a value must have for a kind's two notations to differ on it.
TWO_WAYS = {NUMBER: r"[.,]", DATE: r"^\d\d?[-/.]\d\d?[-/.]"}


def looks_numeric(cell: str) -> bool:
    """Loosely, for telling a header from data. Dates count."""
    pattern = rf"[-+−({STORED}$€£¥₹ ]*[.,]?\d[-+\d.,'’:/\seETZ]*[%)$€£]?"
    return bool(re.fullmatch(pattern, cell.strip()))


def are_missing(text: pl.Series, missing: Collection[str]) -> pl.Series:
    """Which values mean none, in a column of numbers or dates."""
    absent = text.str.head(8).str.to_lowercase().is_in(list(NO_NUMBER))
    return absent | text.str.strip_prefix(STORED).is_in(list(missing)) if missing else absent


def as_numbers(values: pl.Series, mark: str) -> pl.Series:
    if mark == ".":
        plain = values.str.strip_prefix(STORED)
    else:
        plain = values.str.replace(".", "_", literal=True).str.replace(",", ".", literal=True)
        if (stored := values.str.starts_with(STORED)).any():
            plain = values.str.strip_prefix(STORED).zip_with(stored, plain)
    numbers = plain.cast(pl.Float64, strict=False).fill_nan(None)
    if numbers.count() == values.count():
        return numbers
    bare = (
        values.str.replace("−", "-")
        .str.replace(r"^\((.*)\)$|^(.*\d)-$", "-$1$2")
        .str.replace(_AFFIX, "")
    )
    digits = bare.set(~bare.str.contains(_GROUPED[mark]).fill_null(False), None)
    digits = digits.str.replace_all(rf"[^-+\deE{mark}]", "").str.replace(",", ".", literal=True)
    percent = values.str.ends_with("%").cast(pl.Float64)
    return numbers.fill_null(digits.cast(pl.Float64, strict=False) / (1 + 99 * percent))


def as_dates(values: pl.Series, order: str, last_year: int = USUAL_LAST_YEAR) -> pl.Series:
    """A month stands for its first day."""
    text = values.str.replace(r"(\d)T(\d)", "$1 $2").str.replace(r" ?UTC$", "Z")
    text = with_centuries(text, last_year)
    if text.str.contains(MONTH).any():
        for month, first_day in _MONTHS.items():
            text = text.str.replace(month, first_day)
        text = text.str.replace(r"(?i) sept ", " Sep ")
    dates = pl.Series(values.name, dtype=pl.Datetime("us")).extend_constant(None, len(values))
    days = text.str.replace(r" \d+:.*", "").unique()
    for day in _ANY_ORDER + _DAYS[order]:
        if days.str.to_date(day, strict=False).count():
            for time in _TIMES:
                own = text.str.to_datetime(day + time, time_unit="us", strict=False)
                own = own.dt.replace_time_zone(None)
                dates = dates.fill_null(own.zip_with(own.dt.year() >= 1000, dates))
                if dates.count() == values.count():
                    return dates
    return dates


def as_times(values: pl.Series) -> pl.Series:
    text = values.str.replace(r"(?i)(\d)([AP]M)$", "$1 $2")
    text = text.set(~text.str.contains(SHAPES[TIME]).fill_null(False), None)
    readings = (text.str.to_time(clock, strict=False) for clock in _CLOCKS)
    return pl.select(pl.coalesce(readings)).to_series()


def as_durations(values: pl.Series) -> pl.Series:
    # Without seconds, 45:30 could be minutes. Only a clock's hours are taken as hours.
    text = values.str.replace(r"^(([01]?\d|2[0-3]):\d\d)$", "$1:00")
    part = {name: pl.col(name).cast(pl.Float64, strict=False) for name in ("days", *"hms")}
    zero = {name: own.fill_null(0) for name, own in part.items()}
    sign = pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    seconds = 86400 * zero["days"] + sign * (3600 * zero["h"] + 60 * zero["m"] + zero["s"])
    read = pl.when(pl.coalesce(part.values()).is_not_null()).then((seconds * 1e6).round())
    first, second = (
        text.str.extract_groups(pattern).struct.unnest().select(read).to_series()
        for pattern in _DURATIONS
    )
    return first.fill_null(second).cast(pl.Int64).cast(pl.Duration("us")).alias(values.name)


def as_flags(values: pl.Series) -> pl.Series:
    meanings = {"true": True, "1": True, "false": False, "0": False}
    return values.str.to_lowercase().replace_strict(meanings, default=None, return_dtype=pl.Boolean)


# Each gives nulls where it cannot read.
PARSERS: dict[str, Callable[[pl.Series], pl.Series]] = {
    **{mark: partial(as_numbers, mark=mark) for mark in NOTATIONS[NUMBER]},
    **{order: partial(as_dates, order=order) for order in NOTATIONS[DATE]},
    TIME: as_times,
    DURATION: as_durations,
    FLAG: as_flags,
}


def spelled(value: object) -> str:
    """A value that a file stored with its type, as text that can be read in one way only."""
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() and abs(value) < 2**53 else f"{STORED}{value}"
    return str(value)


def code_value(code: str) -> float:
    """The number that `spelled` wrote."""
    return float(code.removeprefix(STORED))
