"""An estimator's `formula`, which may have a left side or leave the outcome to y."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.checks import require
from ogive.data import frames
from ogive.data.records import Records
from ogive.errors import InputError
from ogive.fitting.outcomes import two_outcomes

if TYPE_CHECKING:
    from ogive.features.formula import Formula


@dataclass(frozen=True)
class BoundFormula:
    """A formula with the columns that it was read against. It is plain data, so it can be saved."""

    text: str
    columns: list[str]
    set_aside: list[str]  # those that were named as y, the weights and so on
    has_outcome: bool

    def parse(self) -> Formula:
        from ogive.features.formula import Formula

        formula = Formula.parse(self.text, self.columns, set_aside=self.set_aside, one_sided=True)
        return formula if self.has_outcome else replace(formula, outcomes=())


def bind(text: Any, given: Records) -> tuple[BoundFormula, Formula]:
    require(isinstance(text, str), "formula", text, "text such as 'y ~ a + log(b)'")
    if frames.is_frame(given.X):
        columns = list(map(str, frames.column_names(given.X)))
    else:
        shape = given.X.shape if hasattr(given.X, "shape") else np.shape(given.X)
        columns = [f"x{j}" for j in range(shape[-1] if shape else 0)]
    named = given.named
    bound = BoundFormula(text, columns, named, True)
    formula = bound.parse()
    if len(formula.outcomes) > 1:
        raise InputError(
            f"An estimator's formula takes one outcome, but {text!r} has successes and failures. "
            "Use ogive.logistic."
        )
    if isinstance(given.y, str) and given.y in formula.inputs:
        raise InputError(f"{given.y!r} is y, so the formula cannot use it to predict y.")
    if formula.outcomes and given.y is not None:
        name = formula.outcome_name
        if isinstance(given.y, str) and given.y != name:
            raise two_outcomes(formula)
        only_names_y = not formula.outcome_is_computed and (name not in columns or name in named)
        if only_names_y:
            return replace(bound, has_outcome=False), replace(formula, outcomes=())
    if formula.outcomes and not frames.is_frame(given.X):
        raise InputError(
            f"The left side of the formula {text!r} needs X to be a data frame. Leave it out, "
            "and pass y."
        )
    return bound, formula
