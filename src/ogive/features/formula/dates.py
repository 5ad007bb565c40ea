"""Dates, which are days since 1970, and the calendar. Parameters have R's names."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from ogive.data.values import as_days, from_days, spelling
from ogive.expressions import Expression, constant, polynomial
from ogive.features.formula.arguments import constants
from ogive.features.formula.values import CallError, Numbers, Value
from ogive.types import Array

_PERIODS = {"day": ("D", 1), "week": ("D", 7), "month": ("M", 1), "quarter": ("M", 3)}
_PERIODS["year"] = "M", 12
_MONDAY = 4  # the first after 1970 began
_CALENDAR = -719_162, 2_932_896  # the years 1 to 9999


def _days(x: Any) -> Expression:
    if not (isinstance(x, Numbers) and x.dated):
        raise CallError("the column must hold dates. Convert it to a type for dates first.")
    return ("floor", x.expression)


def as_date(x: Any) -> Value:
    if not isinstance(x, tuple):
        return Numbers(_days(x))
    try:
        return tuple(float(as_days(np.datetime64(str(own)))) for own in constants(x, "a date"))
    except ValueError:
        raise CallError("a date must be written out, as in '2020-06-30'.") from None


def date_name(days: float) -> str:
    if np.isinf(days):
        return f"{days:g}".replace("inf", "Inf")
    if not _CALENDAR[0] <= days <= _CALENDAR[1]:
        raise CallError("the breaks must be dates, as in as.Date(c('2020-01-01', '2021-01-01')).")
    return spelling(from_days(round(days * 86_400) / 86_400, "date"))


def period_starts(period: str, low: float, high: float, on_monday: bool) -> Array:
    """The breaks of periods such as "month" or "2 weeks", which cover the days from low to high."""
    found = re.fullmatch(rf"(?:([1-9]\d{{0,3}}) )?({'|'.join(_PERIODS)})s?", period)
    if not found:
        raise CallError(
            "breaks must be dates, their number, or 'day', 'week', 'month', 'quarter' or 'year', "
            "with or without a number, as in '2 weeks'."
        )
    unit, size = _PERIODS[found[2]]
    kind, step = f"M8[{unit}]", size * int(found[1] or 1)
    first, last = np.floor([low, high]).astype(int).astype("M8[D]").astype(kind).astype(int)
    first -= (first - (found[2] == "week") * (_MONDAY - (not on_monday))) % size
    return as_days(np.arange(first, last + step + 1, step).astype(kind).astype("M8[D]"))


def _whole(x: Expression, times: int, plus: int, over: int) -> Expression:
    return ("floor", ("divide", polynomial(x, [times, plus]), constant(over)))


def _from_march(x: Any) -> tuple[Expression, Expression]:
    """The year and the month from 0, if years began in March, which puts the leap day last."""
    day = ("add", _days(x), constant(719_468))  # since 1 March of the year 0
    century = _whole(day, 4, 3, 146_097)
    day = ("subtract", day, _whole(century, 146_097, 0, 4))
    year = _whole(day, 4, 3, 1461)
    day = ("subtract", day, _whole(year, 1461, 0, 4))
    return ("add", ("multiply", constant(100), century), year), _whole(day, 5, 2, 153)


def year(x: Any) -> Value:
    own, month = _from_march(x)
    return Numbers(("add", own, ("less", constant(9), month)))


def month(x: Any) -> Numbers:
    own = _from_march(x)[1]
    return Numbers(("add", own, ("choose", ("less", constant(9), own), constant(-9), constant(3))))


FUNCTIONS: dict[str, Callable[..., Value]] = {
    "as.Date": as_date,
    "year": year,
    "month": month,
    "quarter": lambda x: Numbers(_whole(month(x).expression, 1, 2, 3)),
}
