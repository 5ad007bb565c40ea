"""Fit a formula that has smooth terms, for `ogive.logistic` and `ogive.linear`."""

import numpy as np

from ogive.inference.plain import described
from ogive.inference.request import Request
from ogive.inference.smooth.analysis import SmoothAnalysis
from ogive.inference.smooth.fitted import WithSmooths, checked_problem
from ogive.inference.smooth.result import SmoothRegression
from ogive.inference.successes import fractional_successes


def fit(request: Request) -> SmoothRegression:
    if request.formula and request.formula.random:
        from ogive.inference.smooth.grouped import fit_with_groups

        return fit_with_groups(request)
    problem = checked_problem(request)
    fractions = fractional_successes(problem, request.given.trials is not None)
    analysis = SmoothAnalysis(problem, request.weight_type)
    fitted = described(WithSmooths, analysis, request, fractions)
    fitted.warning, fitted.history = analysis.warning, np.array(analysis.history)
    fitted.add_smooths(analysis, analysis.freedom)
    return SmoothRegression(fitted, request)
