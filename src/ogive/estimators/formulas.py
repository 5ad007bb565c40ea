"""An estimator's `formula`, which may have a left side or leave the outcome to y."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.checks import require
from ogive.data import frames
from ogive.data.records import Given
from ogive.errors import InputError

if TYPE_CHECKING:
    from ogive.features.formula import Formula


@dataclass(frozen=True)
class BoundFormula:
    """A formula with the columns that it was read against. It is plain data, so it can be saved."""

    text: str
    columns: list[str]  # of X, but for those that were named as y, weights and so on
    has_outcome: bool

    def parse(self) -> "Formula":
        from ogive.features.formula import Formula

        formula = Formula.parse(self.text, self.columns)
        return formula if self.has_outcome else replace(formula, outcomes=())


def bind(text: Any, given: Given) -> tuple[BoundFormula, "Formula"]:
    require(isinstance(text, str), "formula", text, "text such as 'y ~ a + log(b)'")
    if frames.is_frame(given.X):
        every = list(map(str, frames.column_names(given.X)))
    else:
        shape = given.X.shape if hasattr(given.X, "shape") else np.shape(given.X)
        every = [f"x{j}" for j in range(shape[-1] if shape else 0)]
    named = {value for value in given.beside if isinstance(value, str)}
    columns = [name for name in every if name not in named]
    left, _, right = text.rpartition("~")
    bound = BoundFormula(f"{left.strip() or '_'} ~ {right}", columns, bool(left.strip()))
    formula = bound.parse()
    if len(formula.outcomes) > 1:
        raise InputError(
            f"An estimator's formula takes one outcome, but {text!r} has successes and failures. "
            "Use ogive.logistic."
        )
    if isinstance(given.y, str) and given.y in formula.inputs:
        raise InputError(f"{given.y!r} is y, so the formula cannot use it to predict y.")
    if formula.outcomes and given.y is not None:
        name = formula.outcome_name.strip("`")
        if isinstance(given.y, str) and given.y != name:
            raise two_outcomes(formula)
        if formula.outcome_inputs == [name] and name not in columns:  # the left side only names y
            return replace(bound, has_outcome=False), replace(formula, outcomes=())
    if formula.outcomes and not frames.is_frame(given.X):
        raise InputError(
            f"The left side of the formula {text!r} needs X to be a data frame. Leave it out, "
            "and pass y."
        )
    return bound, formula


def two_outcomes(formula: "Formula") -> InputError:
    return InputError(
        f"y is not the formula's outcome, {formula.outcome_name!r}. Leave out y, or the "
        "formula's left side."
    )
