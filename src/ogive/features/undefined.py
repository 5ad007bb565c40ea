"""Say where a transform has no value, such as the logarithm of a negative number."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ogive.data.table import Levels, Table
from ogive.errors import InputError, Message, Row
from ogive.expressions import LEAVES, UNDEFINED, Expression, leaves

# These are NaN too. Their forms differ so that even a saved model can say why a row has no value.
WRITTEN_NA: Expression = ("abs", UNDEFINED)
NEW_LEVEL: Expression = ("floor", UNDEFINED)
_MENDS = {
    WRITTEN_NA: "An NA that the formula makes is never imputed. Give it a value with replace_na(), "
    + Message("or make those cells missing in the data and fit with `missing='impute'`."),
    NEW_LEVEL: "A computed factor has only the levels that it was fitted on. For a new level to "
    "get the mean effect, make the factor a column of the data.",
    UNDEFINED: "cut() has no value outside its breaks, or at the lowest one unless "
    "include.lowest = TRUE.",
}


def explain_undefined(
    label: str,
    expressions: Iterable[Expression],
    evaluate: Callable[[Expression], Any],
    table: Table,
    places: Any = None,
) -> None:
    """Raise an error with the row and its values, if any of a term's expressions is not finite.

    `places` has the rows' numbers in the user's data.
    """
    for expression in expressions:
        values = evaluate(expression)
        if not (good := np.isfinite(values)).all():
            row, others = int(good.argmin()), np.count_nonzero(~good) - 1
            cells = _cells(expression, table[np.array([row])])
            raise InputError(
                f"{label} is {'NaN' if np.isnan(values[row]) else 'infinite'} "
                + Message("{}", Row(row if places is None else int(places[row])))
                + f", where {' and '.join(cells[:4])}" * bool(cells)
                + f", and in {others:,} more" * bool(others)
                + Message(". {}", _mend(expression, cells))
            )


def _cells(expression: Expression, row: Table) -> list[str]:
    cells = []
    for name in dict.fromkeys(leaf[1] for leaf in leaves(expression) if leaf[0] != "constant"):
        column = row.column(name)
        if isinstance(column, Levels):
            text = "missing" if column.codes[0] < 0 else repr(column.names[column.codes[0]])
        else:
            text = "missing" if column[0] != column[0] else f"{column[0]:.10g}"
        cells.append(f"{name!r} is {text}")
    return cells


def _gaps(expression: Expression) -> set[Expression]:
    """The ways in which it leaves values out by design, other than those that are missing."""
    if expression[0] in LEAVES:
        return set()
    if any(expression == gap for gap in _MENDS):
        return {expression}
    inner = expression[1:]
    if inner[1:2] == (UNDEFINED,) and any(leaf[0] == "missing" for leaf in leaves(inner[0])):
        inner = inner[2:]
    return set().union(*map(_gaps, inner))


def _mend(expression: Expression, cells: list[str]) -> str:
    gaps = _gaps(expression)
    if any(cell.endswith(" is missing") for cell in cells) and WRITTEN_NA not in gaps:
        return Message("Drop such rows or fill them in, or fit with `missing='impute'`.")
    first = "Drop or correct such rows, or change the term so that it has a value there."
    return Message.joining([first, *(" " + mend for gap, mend in _MENDS.items() if gap in gaps)])
