"""`write_report`."""

from functools import partial
from os import PathLike
from typing import Any

import numpy as np

from ogive.data.records import Given
from ogive.data.threads import computing
from ogive.errors import ConvergenceWarning, InputError
from ogive.estimators.shared import Estimator
from ogive.fitting.fitter import problem_of
from ogive.fitting.network import NetworkFitter
from ogive.fitting.reading import CLASSES, NUMBERS
from ogive.inference.analysis import FirthFitter
from ogive.inference.regression import Regression
from ogive.report.page import write_page
from ogive.selection.assessment import Assessment, describe_columns, held_out
from ogive.selection.trials import PATH, Method


def write_report(
    fitted: Any, path: str | PathLike[str], X: Any = None, y: Any = None, sample_weight: Any = None
) -> None:
    """Write the HTML report on a result of `logistic` or `linear`, or on a fitted estimator.

    An estimator does not keep its training data, so give that again. The report's measures of
    quality come from refitting on folds of it.
    """
    method: Method = PATH
    with computing():
        if isinstance(fitted, Regression):
            problem, model, history = fitted.analysis.problem, fitted.model, fitted.history
            method, C = FirthFitter if fitted.analysis.firth else PATH, np.inf
        elif isinstance(fitted, Estimator) and X is not None and y is not None:
            model, history, settings = fitted.model_, fitted.history_, fitted._chosen
            if model.kind == "linear" and len(model.coef) > 1:
                raise InputError("A report covers one target. Fit each on its own.")
            problem = problem_of(
                Given(X, y, sample_weight), NUMBERS if model.kind == "linear" else CLASSES, settings
            )
            if problem.schema.names != model.names:
                raise InputError("The report needs the data that the estimator was fitted on.")
            C = fitted.C if model.layers else settings.C
            method = partial(NetworkFitter, fitted.hidden_layer_sizes, 0) if model.layers else PATH
        else:
            raise InputError(
                "Give a result of ogive.logistic or ogive.linear, or a fitted estimator with its "
                "X and y."
            )
        warning = (
            None
            if getattr(fitted, "converged_", True)
            else ConvergenceWarning("The fit did not converge.")
        )
        ratio = problem.settings.l1_ratio
        assessment = Assessment(
            problem,
            method,
            C,
            ratio,
            model,
            history,
            warning,
            held_out(problem, method, C, ratio, model),
        )
        assessment.regression = fitted if isinstance(fitted, Regression) else None
        assessment.columns = describe_columns(problem)
        write_page(assessment, path)
