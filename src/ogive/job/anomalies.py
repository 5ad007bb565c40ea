"""Look for mistakes in the target, the weights and the times."""

from collections.abc import Callable
from difflib import get_close_matches
from functools import partial
from typing import Any

import numpy as np

from ogive.data.records import Records
from ogive.data.table import Levels, Table
from ogive.errors import InputError, Message
from ogive.families import Family
from ogive.job.overview import Overview, level_keys
from ogive.job.preprocessing import Preprocessor
from ogive.types import Array

AddUp = Callable[[Callable[[Records], Any]], Any]

MOST_NUMBERED_CLASSES = 20
_MOST_STRAYS = 3  # rows
_ROWS_FOR_A_STRAY = 30
_HEAVY = 100  # times the weight at which the bulk ends
_HARMFUL = 0.05  # of all the weight


def stray_outcomes(
    add_up: AddUp, prep: Preprocessor, overview: Overview, sample: Table, name: str, family: Family
) -> list[str]:
    """Notes on a few values that make a class of their own, or that make classes into amounts."""
    assert overview.outcomes is not None
    values, counts = overview.outcomes.values, overview.outcomes.counts
    most = min(_MOST_STRAYS, overview.n_labelled // _ROWS_FOR_A_STRAY)
    stray = counts == 1 if family.has_classes else values % 1 > 0
    n_usual = np.count_nonzero(~stray)
    if not (0 < counts[stray].sum() <= most and 2 <= n_usual <= MOST_NUMBERED_CLASSES):
        return []
    found = sorted(add_up(partial(_rows_with, prep, values[stray])))
    if not family.has_classes:
        row, value = found[0]
        cell = (
            f"{name!r} has {value} in data row {row:,}, but one of {n_usual} whole numbers in "
            f"{overview.n_labelled - len(found):,} of its {overview.n_labelled:,} rows"
        )
        if n_usual > 2:
            return [f"{cell}. So it is taken as an amount. If they are classes, correct that."]
        mend = Message(". Correct or blank it, or add `task='linear'` if they are amounts.")
        raise InputError(cell + mend)
    y = prep.known_outcome(sample)
    usual = {y.names[code] for code in y.used()} if isinstance(y, Levels) else set()
    usual -= {value for _, value in found}
    notes = []
    for row, value in found:
        alike = "".join(f", such as for {own!r}" for own in get_close_matches(value, usual, 1))
        notes.append(
            f"{name!r} has {value!r} only in data row {row:,}, and that is fitted as a class of "
            f"its own. If it is a mistake{alike}, correct or blank it."
        )
    return notes


def _rows_with(prep: Preprocessor, keys: Array, given: Records) -> list[tuple[int, str]]:
    table = prep.table(given)
    y, rows = (prep.known_outcome(table), np.flatnonzero(table.are_complete(prep.outcome)))
    levels = y if isinstance(y, Levels) else Levels.of_numbers(y)
    own = level_keys(y)[y.codes] if isinstance(y, Levels) else y
    return [
        (given.first + int(rows[i]) + 1, levels.names[levels.codes[i]])
        for i in np.flatnonzero(np.isin(own, keys))
    ]


def extreme_weight(
    add_up: AddUp, prep: Preprocessor, overview: Overview, sample: Table
) -> list[str]:
    """A note on a weight that is far above the others, and large enough to move the fit."""
    if (name := prep.weights) is None or not np.isfinite(top := overview.columns[name].highest):
        return []
    weights = prep.labelled(sample).numbers(name)
    ranked = np.sort(weights[weights > 0])
    bulk = ranked[: max(len(ranked) - 2 - len(ranked) // 50, 0)]
    if len(bulk) < 10 or top < _HEAVY * bulk[-1]:
        return []
    totals, tops, rows = zip(*add_up(partial(_heaviest, prep, name)), strict=True)
    top, row = max(tops), rows[np.argmax(tops)]
    if top < max(_HARMFUL * sum(totals), _HEAVY * bulk[-1]):
        return []
    return [
        f"{name!r} has {top:.15g} in data row {row:,}, where the median is "
        f"{np.median(ranked):.7g}. That row has {top / sum(totals):.0%} of all the weight, in the "
        "fit and in its quality. If that is a mistake, correct it."
    ]


def _heaviest(prep: Preprocessor, name: str, given: Records) -> list[tuple[float, float, int]]:
    table = prep.table(given)
    weights = np.nan_to_num(table.numbers(name)) * table.are_complete(prep.outcome)
    if not len(weights):
        return []
    return [(float(weights.sum()), float(weights.max()), given.first + int(weights.argmax()) + 1)]


def require_time_order(name: str, sample: Table) -> None:
    """Refuse dates that are written as numbers which do not rise with time."""
    if name in sample.kinds:
        return
    values = np.unique(sample.numbers(name))
    if not (values[0] > 0 and values[-1] < 1e15):
        return
    if _ends_in_a_year(values) or _has_short_months(values):
        raise InputError(
            Message(
                "`time` orders the rows by {!r}, but numbers such as {:.15g} ", name, values[-1]
            )
            + "look like dates whose order as numbers is not their order in time. Write them as "
            "2024-01-31 or 2024-01."
        )


def _split(values: Array, digits: int) -> tuple[Array, Array] | None:
    """What comes before the last digits, and those. In fractions they are the decimals."""
    scaled = values * 10**digits if (values % 1).any() else values
    whole = np.round(scaled).astype(np.int64)
    return np.divmod(whole, 10**digits) if np.allclose(scaled, whole, 0, 1e-2) else None


def _ends_in_a_year(values: Array) -> bool:
    """As in 31012015, 12015, 1.2015 and 310115."""
    for digits in (4, 2):
        if (parts := _split(values, digits)) is None:
            continue
        before, years = map(np.unique, parts)
        pair = np.divmod(before, 100)
        early, late = np.minimum(*pair), np.maximum(*pair)
        is_day = ((early >= 1) & (early <= 12) & (late <= 31)).all()
        is_period = before[0] >= 1 and before[-1] <= (53 if digits == 4 else 12)
        if digits == 4:
            are_years = years[0] >= 1900 and years[-1] <= 2100
        else:  # a run of them, which cannot be months or the ends of months
            is_run = years[-1] - years[0] + 1 == len(years) <= 25
            are_years = is_run and years[-1] > 12 and not 28 <= years[0] <= 31
        if (is_day or is_period) and are_years and min(len(before), len(years)) > 1:
            return True
    return False


def _has_short_months(values: Array) -> bool:
    """As in 2015.9 before 2015.11, and 201512 before 20161."""
    if (values % 1).any():
        parts = _split(values, 2)
        decimals = set() if parts is None else set(parts[1].tolist())
        in_years = values[0] >= 1900 and values[-1] < 2101
        return in_years and {11, 90} <= decimals <= {11, 12, *range(10, 100, 10)}
    years, months = np.divmod(values, np.where(values < 1e5, 10, 100))
    are_dates = ((years >= 1900) & (years <= 2100) & (months >= 1) & (months <= 12)).all()
    return bool(are_dates and (np.diff(years) < 0).any())
