"""The units in which a standardised fit penalises its coefficients."""

from typing import TYPE_CHECKING

from ogive.types import Array

if TYPE_CHECKING:
    from ogive.fitting.problem import Problem


def penalty_scale(problem: "Problem", whole: "Problem | None") -> Array | None:
    """`whole` has all the rows, if `problem` is a fold of them."""
    return problem.moments[1] if problem.settings.standardize else None
