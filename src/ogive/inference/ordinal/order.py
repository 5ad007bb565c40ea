"""Make sure that somebody chose the outcome's order, and that the alphabet did not."""

from collections import Counter
from typing import Any

import numpy as np

from ogive.data import frames
from ogive.data.records import Records
from ogive.data.series import is_series
from ogive.errors import InputError, Message, listed
from ogive.features.formula.parsed import wrapped_column
from ogive.features.formula.syntax import Call, Node
from ogive.fitting.problem import Problem
from ogive.inference.request import Request
from ogive.types import Array

_FACTORS = ("factor", "ordered")


def checked_levels(levels: Any) -> tuple[Any, ...] | None:
    if levels is None:
        return None
    is_list = hasattr(levels, "__len__") and not isinstance(levels, str | bytes | dict | set)
    own = tuple(levels.tolist() if hasattr(levels, "tolist") else levels) if is_list else ()
    if len(own) < 2 or not all(type(level).__hash__ for level in own):
        text = "`levels` must list two levels or more, from the lowest to the highest, not {!r}."
        raise InputError(Message(text, levels))
    if repeated := [level for level, count in Counter(own).items() if count > 1]:
        raise InputError(Message("`levels` has {} twice. List each level once.", listed(repeated)))
    return own


def require_order(request: Request, problem: Problem) -> None:
    """For a fit that was given no `levels`."""
    classes, formula = problem.targets.classes.tolist(), request.formula
    node = formula.outcomes[0] if formula and formula.outcomes else None
    if problem.targets.ordered:
        if _are_rising_numbers(problem.targets.classes) or (node and _states_order(node)):
            return
        is_declared = _has_ordered_type(request, node)
        # A file may not say whether the order that it keeps is more than the alphabet's.
        is_unsure = isinstance(node, Call) or classes == sorted(classes)
        if is_declared or (is_declared is None and not is_unsure):
            return
    raise InputError(
        f"The levels of {problem.dataset.target or 'y'} have no stated order: {listed(classes)}. "
        + Message("List them in `levels`, from the lowest to the highest, ")
        + "or give the column an ordered type."
    )


def _are_rising_numbers(classes: Array) -> bool:
    """factor() gives fractions as their names."""
    try:
        return bool((np.diff(classes.astype(float)) >= 0).all())
    except TypeError, ValueError:
        return False


def _states_order(node: Node) -> bool:
    if not isinstance(node, Call):
        return False
    if node.function == "cut":
        return True
    has_levels = len(node.arguments) > 1 or "levels" in dict(node.keywords)
    is_factor = node.function in (*_FACTORS, "as.ordered", "droplevels", "(")
    return is_factor and (has_levels or _states_order(node.children[0]))


def _has_ordered_type(request: Request, node: Node | None) -> bool | None:
    """None if the column's own type is not at hand."""
    data = request.given.X
    column: Any = request.given.y if node is None else wrapped_column(node)
    if isinstance(column, str):
        if not hasattr(data, "__getitem__") or column not in frames.column_names(data):
            return None
        column = data.column(column) if hasattr(data, "column") else data[column]
    if not is_series(column):
        return None
    kind = column.dtype if hasattr(column, "dtype") else column.type
    kind = getattr(kind, "pyarrow_dtype", kind)
    if type(kind).__name__ == "Enum":  # which a scan makes of any categorical, ordered or not
        return True if isinstance(request.data, Records) else None
    return bool(getattr(kind, "ordered", False))
