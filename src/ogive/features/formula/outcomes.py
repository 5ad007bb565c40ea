"""The values of a formula's left side, in one part of the rows."""

import re

import numpy as np

from ogive.data.table import Column, Levels
from ogive.errors import InputError
from ogive.features.formula.scope import Scope
from ogive.features.formula.syntax import Node
from ogive.features.formula.values import FLAGS, Categories, Numbers
from ogive.features.inputs import MISSING
from ogive.features.undefined import explain_undefined


def outcome_column(scope: Scope, node: Node) -> Column:
    """It is missing where its inputs are. Any other NaN, or an infinity, is refused."""
    ((value, absent),) = scope.run([lambda: (scope.value(node), scope.absence(node))])
    if not isinstance(value, Numbers | Categories):
        raise InputError(f"The outcome {node.text} must have one value for each row.")
    expression = value.codes() if isinstance(value, Categories) else value.expression
    present, values = ~(scope.evaluate(absent) > 0), scope.evaluate(expression)
    label = f"The outcome {node.text}"
    explain_undefined(label, [expression], lambda _: np.where(present, values, 0), scope.table)
    if isinstance(value, Numbers):
        return np.where(present, values, np.nan)
    levels = [level for level in value.levels if level != MISSING]
    if len(levels) < len(value.levels) and (values[present] == len(value.levels)).any():
        levels.append(MISSING)
    return Levels(np.where(present, values - 1, -1).astype(np.int32), levels, value.is_factor)


def with_own_values(levels: Levels, source: Column) -> Levels:
    """A factor of whole numbers or of flags has those as its classes, and not their names."""
    kind, names = source.kind if isinstance(source, Levels) else "number", levels.values
    if kind == "flag" and set(names) <= set(FLAGS):
        return Levels(levels.codes, [name == "True" for name in names], levels.ordered)
    if kind == "number" and all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", name) for name in names):
        return Levels(levels.codes, list(map(int, names)), levels.ordered)
    return levels
