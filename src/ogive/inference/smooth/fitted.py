"""What every model with smooth terms has: its checks, and its tests of terms and of other fits."""

from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Any

import numpy as np
from scipy.linalg import lapack

from ogive.checks import require
from ogive.errors import InputError
from ogive.features.smooths import SmoothTerm
from ogive.features.terms import Term
from ogive.fitting.problem import Problem
from ogive.inference import remarks
from ogive.inference.analysis import MAX_COEFFICIENTS
from ogive.inference.estimates import joint_df, joint_p_value
from ogive.inference.fitted import Dropped, Fitted
from ogive.inference.plain import PlainFit
from ogive.inference.request import Request
from ogive.inference.smooth.analysis import SmoothAnalysis
from ogive.inference.smooth.freedom import Freedom
from ogive.inference.smooth.terms import Smooths
from ogive.types import Array

NAME = "a model with smooth terms"


def checked_problem(
    request: Request, read: Callable[[Request], Problem] = Request.problem
) -> Problem:
    assert request.formula is not None
    request.formula.refuse_all_but(["smooths", "random"], NAME)
    instead = "Use a spline, such as ns(x, df = 4), instead."
    request.refuse(NAME, "firth", mend=f"Leave it out. {instead}")
    solver = request.settings.solver
    require(solver == "auto", "solver", solver, f"left out of {NAME}")
    problem = read(request)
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


class WithSmooths(PlainFit):
    """Its estimates are shrunk, so no test here rests on a refit under the same penalty."""

    name = NAME
    smooths: Smooths

    def add_smooths(self, analysis: SmoothAnalysis, freedom: Freedom) -> None:
        # The test is of each curve as it is reported, and a design takes a centre off its columns.
        design = _square_root(analysis.hessian)
        design += np.outer(design[:, 0], np.r_[0, analysis.objective.source.example.centre])
        self.smooths = Smooths(
            analysis.components, self.estimates, freedom, design, analysis.columns, self.df_of
        )
        self.smooths.annotate()
        self.other_terms = (*self._texts, *self.other_terms)

    @property
    def _texts(self) -> list[str]:
        formula = self.problem.settings.encoding.formula
        return [own.text for own in formula.smooths] if formula else []

    def contains(self, smaller: Fitted) -> bool:
        """Smooth terms are in the design, so their columns decide, and not their names."""
        if isinstance(smaller, WithSmooths):
            own, smaller = smaller._texts, copy(smaller)
            smaller.other_terms = tuple(term for term in smaller.other_terms if term not in own)
        return super().contains(smaller)

    def profiled(self, columns: dict[str, Any], level: float) -> dict[str, Any]:
        return Fitted.profiled(self, columns, level)

    def dropped(self) -> dict[str, Dropped]:
        smooth = {own.term for own in self.smooths.components}
        others = {name: test for name, test in Fitted.dropped(self).items() if name not in smooth}
        return others | self.smooths.tests

    def without(self, term: Term, span: slice) -> Dropped:
        if isinstance(term, SmoothTerm):
            return Dropped(0)  # `dropped` has its test
        held = self._constraints(self._places[span])
        test = self.wald_test(len(held), partial(self._wald, held))
        if self.estimates.each_df is None or not len(held):
            return test
        df = joint_df(self.df_of, np.linalg.svd(self.analysis.roots(held), full_matrices=False).Vh)
        return test._replace(p_value=joint_p_value(test.statistic, test.df, df))

    def tested_against(self, smaller: Fitted) -> Dropped:
        """As mgcv's anova, whose degrees of freedom allow for smoothing and for learning it."""
        large, small = self.estimates.statistics, smaller.estimates.statistics
        # Two fits may be all but the same, and χ² on a sliver of freedom would call anything large.
        df = max(_reference_df(self) - _reference_df(smaller), 1.0)
        if self.estimates.cov != "classical":
            return Dropped(df, note="no test: use drop1() for smooth terms with robust errors")
        if self.has_f_test:
            statistic = max(small["deviance"] - large["deviance"], 0.0) / df / large["sigma"] ** 2
            p_value, note = joint_p_value(statistic, df, large["df_residual"]), "F"
        else:
            statistic = max(2 * (large["log_likelihood"] - small["log_likelihood"]), 0.0)
            p_value, note = self.ratio_p_value(smaller, statistic, df)
        note = note if note.startswith("no test") else f"approximate {note}"
        return Dropped(df, statistic=statistic, p_value=p_value, note=note)


def _square_root(gram: Array) -> Array:
    """R, with RᵀR = gram. That may be singular, and its columns of any sizes."""
    sizes = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1.0))
    upper, order, rank, _ = lapack.dpstrf(gram / sizes / sizes[:, None], tol=0.0)
    return np.triu(upper[: max(rank, 1)])[:, np.argsort(order)] * sizes


def _reference_df(fitted: Fitted) -> float:
    known = fitted.estimates.statistics
    df = known["n"] - known["df_residual"]
    if not isinstance(fitted, WithSmooths):
        return df
    freedom = fitted.smooths.freedom
    return float(df + freedom.reference.sum() + freedom.corrected - 2 * freedom.effective.sum())
