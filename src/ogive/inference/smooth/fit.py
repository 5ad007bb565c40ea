"""Fit a formula that has smooth terms, for `ogive.logistic` and `ogive.linear`."""

from functools import partial
from typing import Any

import numpy as np

from ogive.errors import InputError
from ogive.features.smooths import SmoothTerm
from ogive.features.terms import Term
from ogive.fitting.problem import Problem
from ogive.inference import remarks
from ogive.inference.analysis import MAX_COEFFICIENTS
from ogive.inference.estimates import Estimates
from ogive.inference.fitted import Dropped, Fitted
from ogive.inference.plain import PlainFit, described
from ogive.inference.request import Request
from ogive.inference.smooth.analysis import SmoothAnalysis
from ogive.inference.smooth.result import SmoothRegression
from ogive.inference.smooth.terms import Smooths, approximate_ratio_test
from ogive.inference.successes import fractional_successes

NAME = "a model with smooth terms"


def fit(request: Request) -> SmoothRegression:
    problem = checked_problem(request)
    fractions = fractional_successes(problem, request.given.trials is not None)
    analysis = SmoothAnalysis(problem, request.weight_type)
    fitted = described(SmoothFit, analysis, request, fractions)
    fitted.warning, fitted.history = analysis.warning, np.array(analysis.history)
    fitted.smooths.annotate()
    return SmoothRegression(fitted, request)


def checked_problem(request: Request) -> Problem:
    instead = "Use a spline, such as ns(x, df = 4), instead."
    request.refuse(NAME, "firth", mend=f"Leave it out. {instead}")
    problem = request.problem()
    if problem.outputs > 1:
        raise InputError(
            f"Smooth terms need an outcome of two classes, and this one has {problem.outputs:,}. "
            + (remarks.numbers_as_classes(problem) or f"{instead} Or use ogive.LogisticGAM.")
        )
    if (width := problem.source.width) > MAX_COEFFICIENTS:
        raise InputError(
            f"Smooth terms are limited to models of {MAX_COEFFICIENTS:,} coefficients, and this "
            f"one has {width:,}. Group rare levels, or make a large factor a term (1 | group)."
        )
    return problem


class SmoothFit(PlainFit):
    """Its estimates are shrunk, so no test here rests on a refit under the same penalty."""

    name = NAME

    def __init__(self, analysis: SmoothAnalysis, estimates: Estimates) -> None:
        super().__init__(analysis, estimates)
        self.smooths = Smooths(
            analysis.components, estimates, analysis.freedom, analysis.hessian, analysis.columns
        )

    def profiled(self, columns: dict[str, Any], level: float) -> dict[str, Any]:
        return Fitted.profiled(self, columns, level)

    def dropped(self) -> dict[str, Dropped]:
        smooth = {own.term for own in self.smooths.components}
        others = {name: test for name, test in super().dropped().items() if name not in smooth}
        return others | self.smooths.tests

    def without(self, term: Term, span: slice) -> Dropped:
        if isinstance(term, SmoothTerm):
            return Dropped(0)  # `dropped` has its test
        held = self._constraints(self._places[span])
        return self.wald_test(len(held), partial(self._wald, held))

    def tested_against(self, smaller: Fitted) -> Dropped:
        return approximate_ratio_test(self, smaller)
