"""The units in which a standardised fit penalises its coefficients."""

from typing import TYPE_CHECKING

import numpy as np

from ogive.features.terms import Numeric
from ogive.types import Array

if TYPE_CHECKING:
    from ogive.fitting.problem import Problem

# A fold with less than this share of a column's deviation has left nearly all of it held out.
_LEAST_SHARE = 1 / 3


def penalty_scale(problem: "Problem", whole: "Problem | None") -> Array | None:
    """`whole` has all the rows, if `problem` is a fold of them.

    A fold uses its own standard deviations, except for a column that hardly varies in it. That
    column would be all but free of the penalty, and the held-out rows would lie thousands of
    deviations out, so it keeps the deviation that it has in the final fit.
    """
    if not problem.settings.standardize:
        return None
    own = problem.moments[1]
    if whole is None:
        return own
    overall = whole.moments[1]
    if problem.schema.terms is not None:  # a fold may lack a level or an indicator
        by_name = dict(zip(_numeric_names(whole), overall, strict=False))
        overall = own.copy()
        overall[: problem.schema.n_numeric] = [by_name.get(n, 0.0) for n in _numeric_names(problem)]
    return np.where(own < _LEAST_SHARE * overall, overall, own)


def _numeric_names(problem: "Problem") -> list[str]:
    return [name for term, _ in problem.schema.of_kind(Numeric) for name in term.names]
