"""The functions that make factors. Parameters have R's names."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import numpy as np

from ogive.data.values import spelling
from ogive.errors import listed
from ogive.expressions import ZERO, Expression, constant
from ogive.features.formula.arguments import constants, flag
from ogive.features.formula.builders import times, total
from ogive.features.formula.rows import Rows
from ogive.features.formula.values import FLAGS, CallError, Categories, Numbers, Value, alphabetical
from ogive.features.inputs import MISSING
from ogive.types import Array

MAX_COMPUTED_LEVELS = 2000  # each costs an expression, unlike the levels of a column


def of_test(test: Expression) -> Categories:
    def encode(numbers: Array) -> Expression:
        no, yes = numbers
        return test if (no, yes) == (0, 1) else ("choose", test, constant(yes), constant(no))

    return Categories(FLAGS, encode, is_factor=False)


def as_categories(rows: Rows, x: Any) -> Categories:
    if isinstance(x, Categories):
        return x
    if not isinstance(x, Numbers):
        raise CallError("a factor is made from a column, or from one number for each row.")
    if x.logical:
        return of_test(x.expression)
    if x.expression[0] == "number" and (column := rows.levels_of(x.expression[1])):
        return column
    values = rows.every_value(x.expression)
    if values is None or len(values) > MAX_COMPUTED_LEVELS:
        raise CallError(
            f"there are more than {MAX_COMPUTED_LEVELS:,} values, which is the limit for a "
            "computed factor. Use cut(), or make it a column of the data."
        )
    tests = [("equal", x.expression, constant(value)) for value in values]
    # As in R, values that agree to 15 digits are one level.
    names = [spelling(float(f"{value:.15g}")) for value in values]
    return Categories(
        names,
        lambda own: total([times(constant(a), test) for a, test in zip(own, tests, strict=True)]),
        is_closed=False,
    ).renamed(names, list(dict.fromkeys(names)))


def used_levels(rows: Rows, x: Categories) -> list[str]:
    codes = x.codes()
    values: Any = codes[2] if codes[0] == "lookup" else rows.every_value(codes)
    found = set(values)
    return [level for code, level in enumerate(x.levels, 1) if code in found]


def labelled(x: Categories, labels: Any) -> Categories:
    names = list(map(spelling, constants(labels, "labels")))
    known = [level for level in x.levels if level != MISSING]
    if len(names) != len(known):
        raise CallError(f"labels must have one name for each level: {listed(known)}.")
    names += [MISSING] * (MISSING in x.levels)
    return x.renamed(names, list(dict.fromkeys(names)))


def factor(
    rows: Rows, x: Any, levels: Any = None, labels: Any = None, *, ordered: Any = None
) -> Categories:
    result = as_categories(rows, x)
    if levels is not None:
        places = {own: result.find(own) for own in constants(levels, "levels")}
        names = [spelling(own) if k is None else result.levels[k] for own, k in places.items()]
        if len(set(names)) < len(levels):
            raise CallError("levels has a level twice.")
        names += [MISSING] * (MISSING in result.levels and MISSING not in names)
        if left_out := sorted(set(used_levels(rows, result)) - set(names)):
            raise CallError(f"levels lacks {listed(left_out)}. Add them, or drop those rows.")
        result = result.renamed(result.levels, names)
    elif result.is_factor and result.codes()[0] == "lookup":
        result = result.renamed(result.levels, used_levels(rows, result))
    if labels is not None:
        result = labelled(result, labels)
    result = replace(result, is_factor=True)
    return result if ordered is None else with_order(result, flag(ordered, "ordered"))


def with_order(x: Categories, ordered: bool) -> Categories:
    return replace(x, ordered=ordered, contrasts="poly" if ordered else "treatment")


def as_character(rows: Rows, x: Any) -> Value:
    known = as_categories(rows, x)
    text = known.renamed(known.levels, sorted(known.levels, key=alphabetical))
    return Categories(text.levels, text.encode, is_factor=False, is_closed=known.is_closed)


def ordered(rows: Rows, x: Any, levels: Any = None, labels: Any = None) -> Value:
    return factor(rows, x, levels, labels, ordered=True)


def chosen_level(rows: Rows, x: Categories, choice: Any, bare: bool) -> str:
    """As in R, a number is a level's place. R takes no `bare` numbers, so there it is a level."""
    if len(constants(choice, "the reference")) != 1:
        raise CallError("the reference must be one level.")
    if bare or isinstance(choice[0], str | bool):
        if (place := x.find(choice[0])) is None and rows.whole:
            raise x.no_level(choice[0])
        return spelling(choice[0]) if place is None else x.levels[place]
    if choice[0] not in range(1, len(x.levels) + 1):
        raise CallError(f"a number is a level's place. To name one, write '{spelling(choice[0])}'.")
    return x.levels[int(choice[0]) - 1]


def relevel(rows: Rows, x: Any, ref: Any) -> Value:
    result = as_categories(rows, x)
    if result.contrasts != "treatment":
        raise CallError("an ordered factor, or one with other contrasts, has no reference level.")
    level = chosen_level(rows, result, ref, isinstance(x, Numbers))
    return replace(result.starting_with(level), is_factor=True, ordered=False, reference=level)


def add_na(rows: Rows, x: Any) -> Value:
    known = as_categories(rows, x)
    if MISSING in known.levels or rows.absent == ZERO:
        return known
    return Categories(
        [*known.levels, MISSING],
        lambda own: ("choose", rows.absent, constant(own[-1]), known.encode(own[:-1])),
        is_closed=known.is_closed,
    )


def _crossed(between: str, a: Categories, b: Categories) -> Categories:
    """Its levels' names may repeat."""
    if (size := len(a.levels) * len(b.levels)) > MAX_COMPUTED_LEVELS:
        raise CallError(
            f"there are {size:,} combinations, and the limit is {MAX_COMPUTED_LEVELS:,}. "
            "Join the columns into one column of the data."
        )

    def encode(numbers: Array) -> Expression:
        table = zip(np.eye(len(b.levels)), numbers.reshape(len(b.levels), -1), strict=True)
        return total([times(b.encode(one), a.encode(own)) for one, own in table if own.any()])

    names = [f"{first}{between}{second}" for second in b.levels for first in a.levels]
    return Categories(names, encode, is_closed=a.is_closed and b.is_closed)


def interaction(rows: Rows, *factors: Any, drop: Any = False, sep: Any = (".",)) -> Value:
    """Levels that no row has are dropped from any term, so `drop` changes nothing."""
    flag(drop, "drop")
    between = "".join(map(str, constants(sep, "sep")))
    result = reduce(partial(_crossed, between), (as_categories(rows, x) for x in factors))
    if len(set(result.levels)) < len(result.levels):
        raise CallError("two combinations would have the same name. Choose another sep.")
    return result


def pasted(rows: Rows, *values: Any, sep: Any) -> Value:
    def spelled(x: Any) -> Categories:
        if isinstance(x, tuple):
            x = Categories([spelling(x[0])], lambda numbers: constant(numbers[0]))
        names = {MISSING: "NA", **({"True": "TRUE", "False": "FALSE"} if x.is_flag else {})}
        return replace(x, levels=[names.get(level, level) for level in x.levels])

    between = "".join(map(str, constants(sep, "sep")))
    result = reduce(partial(_crossed, between), map(spelled, values))
    return as_character(rows, result.renamed(result.levels, list(set(result.levels))))


FUNCTIONS: dict[str, Callable[..., Value]] = {
    "factor": factor,
    "ordered": ordered,
    "as.factor": lambda rows, x: replace(as_categories(rows, x), is_factor=True),
    "as.ordered": lambda rows, x: factor(rows, x, ordered=True),
    "as.character": as_character,
    "droplevels": lambda rows, x: factor(rows, x, levels=None),
    "relevel": relevel,
    "addNA": add_na,
    "interaction": interaction,
    "pasted text": pasted,  # see shorthands.py
}
