"""Comparisons, choices and conversions, which take text and factors as well as numbers."""

import operator
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from ogive.data.values import spelling
from ogive.errors import DataWarning
from ogive.expressions import ZERO, Expression, constant
from ogive.features.formula.arguments import (
    as_expression,
    as_test,
    constants,
    is_logical,
    is_na,
    is_text,
)
from ogive.features.formula.arithmetic import elementwise, truncated
from ogive.features.formula.builders import negated, times, total
from ogive.features.formula.dates import as_date
from ogive.features.formula.rows import Rows
from ogive.features.formula.values import CallError, Categories, Numbers, Value, alphabetical
from ogive.features.inputs import MISSING
from ogive.features.undefined import NEW_LEVEL, WRITTEN_NA

_ORDERINGS: dict[str, tuple[Callable[..., Any], Callable[..., Expression]]] = {
    "<": (operator.lt, lambda x, y: ("less", x, y)),
    ">": (operator.gt, lambda x, y: ("less", y, x)),
    "<=": (operator.le, lambda x, y: ("less_equal", x, y)),
    ">=": (operator.ge, lambda x, y: ("less_equal", y, x)),
}
_equal_numbers = elementwise(lambda x, y: ("equal", x, y), True)


def _parsed(value: Any) -> Any:
    """Text that is compared with numbers must spell a number or a date."""
    if not (isinstance(value, tuple) and is_text(value)):
        return value
    try:
        return tuple(map(float, value))
    except ValueError:
        try:
            return as_date(value)
        except CallError:
            raise CallError(f"numbers cannot be compared with the text {value[0]!r}.") from None


def _one_level(value: Any) -> Any:
    if not isinstance(value, tuple) or len(value) != 1:
        raise CallError("a factor can be compared with one level. To test several, use %in%.")
    return value[0]


def equal(rows: Rows, x: Any, y: Any) -> Value:
    if is_na(x) or is_na(y):
        raise CallError("nothing equals NA. Use is.na().")
    if isinstance(y, Categories):
        x, y = y, x
    if not isinstance(x, Categories) or (x.is_flag and not is_text(y)):
        return _equal_numbers(_parsed(x), _parsed(y))
    if isinstance(y, Categories):
        pairs = ((k, y.find(level)) for k, level in enumerate(x.levels) if level != MISSING)
        same = [times(x.among([k]), y.among([j])) for k, j in pairs if j is not None]
        return Numbers(total(same), True)
    return is_in(rows, x, (_one_level(y),))


def unequal(rows: Rows, x: Any, y: Any) -> Value:
    return elementwise(negated, True)(equal(rows, x, y))


def _ordering(mark: str) -> Callable[..., Value]:
    holds, template = _ORDERINGS[mark]
    of_numbers = elementwise(template, True)

    def compare(x: Any, y: Any) -> Value:
        for factor, level, sign in ((x, y, 1), (y, x, -1)):
            if isinstance(factor, Categories) and factor.ordered:
                if (place := factor.find(_one_level(level))) is None:
                    raise factor.no_level(level[0])
                known = (k for k, own in enumerate(factor.levels) if own != MISSING)
                chosen = [k for k in known if holds(sign * (k - place), 0)]
                return Numbers(factor.among(chosen), True)
            if isinstance(factor, Categories) and not factor.is_flag:
                raise CallError("the levels have no order. Use %in%, ordered() or as.numeric().")
        return of_numbers(_parsed(x), _parsed(y))

    return compare


def is_in(rows: Rows, x: Any, table: Any) -> Value:
    """As in R, a missing value is in the table only if NA is."""
    sought = [own for own in constants(table, "what follows %in%") if own == own]
    if isinstance(x, Categories):
        places = {own: x.find(own) for own in sought}
        strange = [own for own, place in places.items() if place is None]
        if strange and rows.whole:
            if len(strange) == len(places):
                raise x.no_level(strange[0])
            message = f"In the formula's {rows.label}, {x.no_level(strange[0])}"
            warnings.warn(message, DataWarning, stacklevel=2)
        found = x.among([place for place in places.values() if place is not None])
    else:
        tests = (_equal_numbers(x, (own,)) for own in dict.fromkeys(_parsed(tuple(sought))))
        found = total(list(map(as_expression, tests)))
    if rows.absent != ZERO:
        found = ("choose", rows.absent, constant(len(sought) < len(table)), found)
    return Numbers(found, True)


def missing(rows: Rows, x: Any) -> Value:
    value = x.codes() if isinstance(x, Categories) else as_expression(x)
    undefined = ZERO
    if value[0] not in ("number", "lookup"):
        undefined = negated(("coalesce", ("equal", value, value), ZERO))
    if rows.absent == ("missing", *value[1:]):
        return Numbers(rows.absent, True)
    return Numbers(("less", ZERO, total([rows.absent, undefined])), True)


def _as_text(value: Any) -> Categories:
    if isinstance(value, Categories):
        return value
    if is_na(value):
        return Categories([], lambda _: WRITTEN_NA)
    if not isinstance(value, tuple) or len(value) != 1:
        raise CallError("one result is text, so the other must be text, a factor or one constant.")
    return Categories([spelling(value[0])], lambda numbers: constant(numbers[0]))


def ifelse(test: Any, yes: Any, no: Any) -> Value:
    chosen = as_test(test)
    if not (is_text(yes) or is_text(no)):
        result = ("choose", chosen, as_expression(yes), as_expression(no))
        return Numbers(result, is_logical(yes) and is_logical(no))
    sides = _as_text(yes), _as_text(no)
    levels = sorted({*sides[0].levels, *sides[1].levels}, key=alphabetical)
    a, b = (side.renamed(side.levels, levels) for side in sides)
    return Categories(
        levels,
        lambda numbers: ("choose", chosen, a.encode(numbers), b.encode(numbers)),
        is_factor=False,
        is_closed=a.is_closed and b.is_closed,
    )


def as_numeric(x: Any) -> Value:
    """A factor gives the places of its levels, and text the numbers that it spells."""
    if not isinstance(x, Categories) or x.is_flag:
        return elementwise(lambda x: x)(_parsed(x))
    try:
        known = [level for level in x.levels if level != MISSING]
        values = np.arange(1.0, len(known) + 1) if x.is_factor else np.array(known, float)
    except ValueError:
        values = np.array([np.nan])
    if not np.isfinite(values).all():
        raise CallError(
            "the text does not spell numbers. To number its levels, write "
            "as.numeric(factor(x, levels = c('low', 'high')))."
        )
    result = x.renamed(x.levels, known).encode(values)
    return Numbers(result if x.is_closed else ("choose", x.codes(), result, NEW_LEVEL))


FUNCTIONS: dict[str, Callable[..., Value]] = {
    **{mark: _ordering(mark) for mark in _ORDERINGS},
    "==": equal,
    "!=": unequal,
    "%in%": is_in,
    "is.na": missing,
    "ifelse": ifelse,
    "as.numeric": as_numeric,
    "as.integer": lambda x: elementwise(truncated)(as_numeric(x)),
}
