"""Single values of a table: their kinds, their names as levels, and the numbers they stand for."""

import re
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from functools import cache
from numbers import Real
from typing import Any, Literal
from unicodedata import normalize

import numpy as np

# Each is held as a number of days: since the start of 1970 in UTC, in all, or since midnight.
TimeKind = Literal["date", "duration", "time"]
Kind = Literal["text", "flag", "number"] | TimeKind
PLURALS = {
    "text": "text",
    "flag": "true and false",
    "number": "numbers",
    "date": "dates",
    "duration": "durations",
    "time": "times of day",
}
EXACT = 2**53  # floats skip some of the integers above this

_EPOCH, _DAY = datetime(1970, 1, 1), timedelta(1)
_KINDS: dict[Kind, Any] = {
    "flag": bool | np.bool_,
    "date": date | np.datetime64,
    "duration": timedelta | np.timedelta64,
    "time": time,
    "number": Real | Decimal,
}
_DURATION = re.compile(r"(?:(-?\d+) days?,? ?)?(?:([-+]?)(\d+):(\d\d)(?::(\d\d(?:\.\d+)?))?)?")


@cache
def kind_of(cls: type) -> Kind:
    if cls.__name__ == "Period":  # pandas', which stands for its start
        return "date"
    return next((kind for kind, classes in _KINDS.items() if issubclass(cls, classes)), "text")


def is_absent(value: Any) -> bool:
    """Whether this is None, blank text, or any library's NaN, NaT or NA."""
    if isinstance(value, str):
        return not value.strip()
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


def level_name(value: Any) -> str:
    """3 and 3.0 are one level, since a missing value turns a column of integers into floats."""
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    return str(value)


def spelling(value: Any) -> str:
    """A level's name, which is the same whichever library's type holds the value."""
    kind = kind_of(value.__class__)
    if kind == "text":
        return normalize("NFC", str(value))
    if kind in ("date", "time"):
        return str(from_days(as_number(value, kind), kind)).removesuffix(" 00:00:00")
    return str(value) if kind == "flag" else level_name(as_number(value, kind))


def as_days(times: Any) -> Any:
    """NumPy's dates as days since 1970, or its durations as days."""
    durations = times - np.datetime64(0, "D") if times.dtype.kind == "M" else times
    return durations / np.timedelta64(1, "D")


def from_days(days: float, kind: str) -> datetime | time | timedelta:
    span = timedelta(days)
    if kind == "duration":
        return span
    return _EPOCH + span if kind == "date" else (_EPOCH + span).time()


def can_stand_for(given: str, wanted: str) -> bool:
    """Numbers may be days, and a spreadsheet does not tell a duration from a time of day."""
    return given in (wanted, "number") or "date" not in (given, wanted)


def as_number(value: Any, kind: str = "number") -> int | float:
    """What a value stands for in a column of this kind, or a ValueError. Integers stay exact."""
    if isinstance(value, str):
        value = _parsed(value.strip(), kind)
    own = kind_of(value.__class__)
    if own == "text" or not can_stand_for(own, kind):
        raise ValueError(value)
    if own in ("number", "flag"):
        whole = abs(float(value)) < 1e40 and value == int(value)
        return int(value) if whole else float(value)
    if isinstance(value, np.generic):
        return float(as_days(value))
    if isinstance(value, timedelta):
        return value / _DAY
    value = getattr(value, "start_time", value)
    if isinstance(value, time):
        value = datetime.combine(_EPOCH, value, None)
    elif not isinstance(value, datetime):
        value = datetime.combine(value, time())
    elif value.tzinfo:
        value = value.astimezone(UTC).replace(tzinfo=None)
    return (value - _EPOCH) / _DAY


def _parsed(text: str, kind: str) -> Any:
    if kind == "date":
        month_or_year = re.fullmatch(r"\d{4}(-\d\d)?", text)
        return np.datetime64(text) if month_or_year else datetime.fromisoformat(text)
    if kind in ("duration", "time") and text and (match := _DURATION.fullmatch(text)):
        days, sign, *clock = match.groups("")
        hours, minutes, seconds = (float(sign + (part or "0")) for part in clock)
        return timedelta(int(days or 0), seconds, minutes=minutes, hours=hours)
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    number = float(text)
    return Decimal(text) if abs(number) >= EXACT else number
