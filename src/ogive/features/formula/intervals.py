"""The functions that cut numbers or dates into intervals. Parameters have R's names."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from ogive.errors import listed
from ogive.expressions import UNDEFINED, constant
from ogive.features.formula.arguments import as_expression, count, flag, is_text, numbers
from ogive.features.formula.builders import piecewise
from ogive.features.formula.dates import as_date, date_name, period_starts
from ogive.features.formula.factors import MAX_COMPUTED_LEVELS, labelled, with_order
from ogive.features.formula.rows import Rows
from ogive.features.formula.values import CallError, Categories, Learned, Numbers, Value
from ogive.types import Array


def _bracketed(breaks: Array, digits: int, right: bool, closed: bool) -> list[str]:
    for shown in range(digits, 18):
        texts = [f"{edge + 0.0:.{shown}g}".replace("inf", "Inf") for edge in breaks]
        if len(set(texts)) == len(texts):
            break
    names = [f"({a},{b}]" if right else f"[{a},{b})" for a, b in pairwise(texts)]
    if closed and right:
        names[0] = "[" + names[0][1:]
    elif closed:
        names[-1] = names[-1][:-1] + "]"
    return names


def cut(
    rows: Rows,
    x: Any,
    breaks: Any,
    labels: Any = None,
    include_lowest: Any = False,
    right: Any = None,
    dig_lab: Any = (3,),
    ordered_result: Any = False,
    *,
    start_on_monday: Any = None,
) -> Value:
    """An end that is learned from the rows' extreme is open, so that new rows fall inside.

    As in R, intervals of dates are closed on the left, and are named by their starts.
    """
    value, dated = as_expression(x), getattr(x, "dated", False)
    if dated and is_text(breaks) and isinstance(breaks, tuple) and len(breaks) == 1:
        on_monday = flag(start_on_monday or True, "start.on.monday")
        low, high = rows.range(value)
        breaks = tuple(period_starts(breaks[0], low, high, on_monday))
    elif start_on_monday is not None:
        raise CallError("start.on.monday is for dates that are cut by 'week'.")
    elif isinstance(breaks, tuple) and is_text(breaks):
        if not dated:
            raise CallError("breaks must be numbers, since the column does not hold dates.")
        breaks = as_date(breaks)
    edges = np.sort(numbers(breaks, "breaks"))
    right = not dated if right is None else flag(right, "right")
    closed = flag(include_lowest, "include.lowest")
    has_ends = np.array([closed or not right, closed or right])
    is_open = np.isinf(edges[[0, -1]])
    if len(edges) == 1:
        low, high = rows.range(value)
        edges = np.linspace(low, high, count(breaks, "breaks", 2, MAX_COMPUTED_LEVELS) + 1)
        edges[[0, -1]] += np.array([low - high, high - low]) / 1000
        is_open[:] = True
    elif isinstance(breaks, Learned):
        is_open |= has_ends & (edges[[0, -1]] == rows.range(value))
    if len(edges) > MAX_COMPUTED_LEVELS + 1:
        raise CallError(
            f"there are {len(edges) - 1:,} intervals, and the limit is {MAX_COMPUTED_LEVELS:,}. "
            "Make them wider."
        )
    if not (edges[1:] > edges[:-1]).all():
        shown = (date_name(edge) if dated else f"{edge:g}" for edge in edges)
        raise CallError(f"the breaks must differ. They are {listed(shown)}.")
    strict = [has_ends[0], *[not right] * (len(edges) - 2), not has_ends[1]]
    inner = slice(int(is_open[0]), len(edges) - int(is_open[1]))
    below = [
        ("less" if own else "less_equal", value, constant(edge))
        for own, edge in zip(strict[inner], edges[inner], strict=True)
    ]
    before, after = ([] if own else [UNDEFINED] for own in is_open)
    digits = count(dig_lab, "dig.lab", 1, 17)
    names = [*map(date_name, edges[:-1])] if dated else _bracketed(edges, digits, right, closed)
    result = Categories(names, lambda own: piecewise(below, [*before, *map(constant, own), *after]))
    if labels == (False,):
        return Numbers(result.codes())
    named = result if labels is None else labelled(result, labels)
    return with_order(named, flag(ordered_result, "ordered_result"))


def cut2(rows: Rows, x: Any, cuts: Any = None, m: Any = None, g: Any = None) -> Value:
    """Hmisc's intervals: from cuts, or g of about equal size, or with about m rows in each."""
    if sum(own is not None for own in (cuts, m, g)) > 1:
        raise CallError("give just one of cuts, m and g.")
    value = as_expression(x)
    (low, high), n = rows.range(value), rows.size(value)
    if cuts is not None:
        starts = np.unique(numbers(cuts, "cuts"))
        starts = starts[: len(starts) - int(starts[-1] >= high)]  # then the last is an end
    else:
        g = g or (max(n // count(m or (150,), "m", 1, 10**9), 1),)
        groups = count(g, "the number of groups", 1, MAX_COMPUTED_LEVELS)
        _, below, tied = rows.ranked(value, np.ceil(np.arange(1, groups + 1) * (n / groups)) - 1)
        starts = np.unique(rows.ranked(value, np.r_[0, (below + tied)[below + tied < n - 0.5]])[0])
    return cut(rows, x, (-np.inf, *starts[starts > low], np.inf), right=False)


def find_interval(x: Any, vec: Any) -> Value:
    edges, value = numbers(vec, "vec"), as_expression(x)
    if not (edges[1:] >= edges[:-1]).all() or len(edges) > MAX_COMPUTED_LEVELS:
        raise CallError(f"vec must be in order, and have at most {MAX_COMPUTED_LEVELS:,} numbers.")
    below = [("less", value, as_expression((edge,))) for edge in edges]
    return Numbers(piecewise(below, [constant(k) for k in range(len(edges) + 1)]))


FUNCTIONS: dict[str, Callable[..., Value]] = {
    "cut": cut,
    "cut2": cut2,
    "findInterval": find_interval,
}
