"""Notice a column that became a factor only because some of its numbers or dates are text."""

import re
import warnings

from ogive.data.table import Levels, Table
from ogive.data.values import PLURALS, kind_of
from ogive.errors import DataWarning, InputError, Message, Option, listed
from ogive.features.encoding import Encoding
from ogive.features.inputs import Factor
from ogive.features.schema import Schema

# What text may spell, and the fewest levels at which a factor of it is unlikely to be meant.
# Whole numbers with a leading zero are codes, and so is a column of nothing but whole numbers.
_SPELLINGS = (
    ("numbers", r"[-+]?((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][-+]?\d+)?", 20),
    ("numbers", r"-?\d+\.\d+", 3),
    ("dates", r"\d{4}-\d\d-\d\d([T ]\d\d:.*)?", 3),
    ("times", r"(-?\d+ days?,? )?\d+:\d\d:\d\d(\.\d+)?", 3),
)


def check_factors(schema: Schema, table: Table, encoding: Encoding) -> None:
    """`table` has some of the training rows. What the user made a factor is left alone."""
    chosen = {*encoding.categorical, *(encoding.formula.as_factors if encoding.formula else ())}
    for factor in schema.factors:
        column = table.columns[factor.name]
        if factor.name not in chosen and isinstance(column, Levels) and not column.ordered:
            _refuse_stray_words(factor.name, column)
            _warn_of_spelled_values(factor)


def _refuse_stray_words(name: str, column: Levels) -> None:
    if str not in column.types or len(column.types) == 1:
        return
    values = [column.values[code] for code in column.used()]
    words = [value for value in values if isinstance(value, str)]
    kinds = [kind for value in values if (kind := kind_of(value.__class__)) not in ("text", "flag")]
    if 0 < len(words) < len(kinds):
        raise InputError(
            f"The column {name!r} holds {PLURALS[kinds[0]]}, and also the text {listed(words, 3)}. "
            + Message(
                "Correct or blank it, or pass {} for a factor.", Option("categorical", [name])
            )
        )


def _warn_of_spelled_values(factor: Factor) -> None:
    n = len(factor.levels)
    middle = (factor.levels[n // 2] or "").strip()
    if factor.kind != "text" or not middle.lstrip("+-.")[:1].isdigit():
        return
    some = [level.strip() for level in factor.levels[:: n // 1000 + 1] if level]
    for what, pattern, fewest in _SPELLINGS:
        others = [level for level in some if not re.fullmatch(pattern, level)]
        are_codes = any(map(str.isdigit, others)) or all(map(str.isdigit, some))
        if len(some) >= max(fewest, 10 * len(others)) and not are_codes:
            apart = f", apart from {listed(others, 3)}" if others else ""
            warning = DataWarning(
                f"The column {factor.name!r} is text that spells {what}{apart}, so it became a "
                f"factor of {n:,} levels. Convert it to {what}, or pass "
                + Message("{} if a factor is meant.", Option("categorical", [factor.name]))
            )
            warnings.warn(warning, stacklevel=2)
            return
