"""`ogive.logistic` and `ogive.linear`."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from ogive.checks import require
from ogive.data import frames
from ogive.data.labels import ContinuousError
from ogive.data.records import Records
from ogive.data.sources.partitions import Partitions
from ogive.data.threads import computing
from ogive.errors import (
    DataWarning,
    Either,
    InputError,
    Message,
    SeparationError,
    SeparationWarning,
    listed,
    message_of,
)
from ogive.families import GAUSSIAN, LOGIT, Family
from ogive.features.formula import Formula
from ogive.fitting.dataset import as_partitions, read_dataset
from ogive.fitting.fitter import Fitter
from ogive.fitting.problem import Problem
from ogive.fitting.reading import Reader
from ogive.fitting.settings import Settings
from ogive.fitting.targets import class_index
from ogive.inference import remarks
from ogive.inference.analysis import MAX_COEFFICIENTS, Analysis
from ogive.inference.clusters import cluster_warning, own_estimates_note
from ogive.inference.direct import direct_optimum
from ogive.inference.indexes import paired
from ogive.inference.options import check_firth, covariance_type, one_cluster, unpenalised_settings
from ogive.inference.regression import Regression
from ogive.inference.successes import fractional_successes
from ogive.types import Array

_FIRTH = (
    "Firth's estimates, which have Jeffreys' prior as the penalty. Standard errors are from the "
    "inverse of X'WX, as in brglm. Profile intervals and their tests use the penalised likelihood."
)
_PENALISE = Either("add a penalty with LogisticRegression", Message("use a `lambda_` above 0"))


def logistic(
    formula: Any,
    data: Any,
    *,
    link: str = "logit",
    positive: Any = None,
    baseline: Any = None,
    trials: Any = None,
    firth: bool = False,
    weights: Any = None,
    weight_type: str | None = None,
    offset: Any = None,
    cov: str | None = None,
    cluster: Any = None,
    **options: Any,
) -> Regression:
    """Fit an unpenalised logistic, probit or complementary log-log regression, with statistics.

    Call it as `logistic("y ~ a + b", frame)` or `logistic(X, y)`. Rows that lack a value are
    dropped, and counted in the summary. The results are those of R's `glm`.

    Parameters
    ----------
    formula : str or array-like
        A formula such as "y ~ a + b", or else X.
    data : frame, scan or array-like
        The formula's columns, or else y.
    link : {"logit", "probit", "cloglog"}, default "logit"
        What turns the probability into the linear predictor. Three classes or more need "logit".
    positive : label, optional
        The class whose probability is modelled. The default is the later in a categorical
        outcome's own order, or else in sorted order.
    baseline : label, optional
        With three or more classes, the one that the others are compared with. The default is
        the first in that order.
    trials : str or array-like, optional
        y is then a number of successes, and not a proportion.
        A formula may say `cbind(successes, failures) ~ …`.
    firth : bool, default False
        Penalise the likelihood by Jeffreys' prior, which gives finite estimates under
        separation [2]_ [3]_. It needs two classes.
    weights : str or array-like, optional
        A column, or a weight for each row.
    weight_type : {"frequency", "sampling"}, optional
        Needed with `weights`, since the standard errors differ.
    offset : str or array-like, optional
        A column or values to add to the linear predictor, with a coefficient of 1.
    cov : {"classical", "HC0", "HC1", "HC2", "HC3", "cluster"}, optional
        The default is "cluster" with `cluster`, "HC1" with sampling weights, or else "classical".
    cluster : str or array-like, optional
        The group of each row, for errors that allow for dependence within groups.
    **options
        `fit_intercept`, `reference`, `categorical`, `degree`, `missing`, `unseen`, `max_iter` and
        `n_jobs`, as the estimators have them.

    Returns
    -------
    Regression
        The fit, with its tables, tests, diagnostics and predictions.

    Raises
    ------
    SeparationError
        If some columns separate the classes, and `firth` is False.
    InputError
        If the data or an option cannot be used as it is given.

    Notes
    -----
    Classical errors come from the expected information [1]_. Robust ones follow [4]_.

    References
    ----------
    .. [1] McCullagh, P. and Nelder, J. A. (1989). Generalized Linear Models, 2nd edition.
    .. [2] Firth, D. (1993). Bias reduction of maximum likelihood estimates. Biometrika 80, 27-38.
    .. [3] Kosmidis, I. and Firth, D. (2021). Jeffreys-prior penalty, finiteness and shrinkage in
       binomial-response generalized linear models. Biometrika 108, 71-82.
    .. [4] Zeileis, A. (2006). Object-oriented computation of sandwich estimators. Journal of
       Statistical Software 16(9).

    Examples
    --------
    >>> d = pd.DataFrame({"dose": [1, 2, 3, 4, 5, 6], "cured": [0, 0, 1, 0, 1, 1]})
    >>> ogive.logistic("cured ~ dose", d).table()[["term", "estimate", "std_error"]].round(2)
            term  estimate  std_error
    0  intercept     -4.25       3.39
    1       dose      1.21       0.91
    >>> round(ogive.logistic("cured ~ dose", d, link="probit").deviance, 2)
    4.84
    """
    beside = Records(None, None, weights, offset, cluster, trials)
    options |= {"positive": positive, "link": link}
    given, settings = _request(formula, data, beside, options, LOGIT)
    return regress(given, settings, LOGIT, weight_type, cov, firth, baseline)


def linear(
    formula: Any,
    data: Any,
    *,
    weights: Any = None,
    weight_type: str | None = None,
    offset: Any = None,
    cov: str | None = None,
    cluster: Any = None,
    **options: Any,
) -> Regression:
    """Fit ordinary or weighted least squares, with statistics.

    Call it as `linear("y ~ a + b", frame)` or `linear(X, y)`. Rows that lack a value are dropped,
    and counted in the summary. The results are those of R's `lm`.

    Parameters
    ----------
    formula : str or array-like
        A formula such as "y ~ a + b", or else X.
    data : frame, scan or array-like
        The formula's columns, or else y.
    weights : str or array-like, optional
        A column, or a weight for each row.
    weight_type : {"frequency", "sampling", "precision"}, optional
        Needed with `weights`, since the standard errors differ. R's `lm` means "precision".
    offset : str or array-like, optional
        A column or values to add to the linear predictor, with a coefficient of 1.
    cov : {"classical", "HC0", "HC1", "HC2", "HC3", "cluster"}, optional
        The default is "cluster" with `cluster`, "HC1" with sampling weights, or else "classical".
    cluster : str or array-like, optional
        The group of each row, for errors that allow for dependence within groups.
    **options
        `fit_intercept`, `reference`, `categorical`, `degree`, `missing`, `unseen`, `max_iter` and
        `n_jobs`, as the estimators have them.

    Returns
    -------
    Regression
        The fit, with its tables, tests, diagnostics and predictions.

    Raises
    ------
    InputError
        If the data or an option cannot be used as it is given.

    References
    ----------
    .. [1] MacKinnon, J. G. and White, H. (1985). Some heteroskedasticity-consistent covariance
       matrix estimators with improved finite sample properties. Journal of Econometrics 29,
       305-325.

    Examples
    --------
    >>> d = pd.DataFrame({"x": [1, 2, 3, 4], "y": [2, 3, 5, 6]})
    >>> fit = ogive.linear("y ~ x", d)
    >>> fit.table().estimate.round(2).tolist(), round(fit.r2, 2)
    ([0.5, 1.4], 0.98)
    """
    beside = Records(None, None, weights, offset, cluster)
    given, settings = _request(formula, data, beside, options, GAUSSIAN)
    return regress(given, settings, GAUSSIAN, weight_type, cov)


def _request(
    first: Any, second: Any, beside: Records, options: dict[str, Any], family: Family
) -> tuple[Records, Settings]:
    settings = unpenalised_settings(options, family)
    data = frames.collected(second if isinstance(first, str) else first)
    y, group = None if isinstance(first, str) else second, one_cluster(beside.group, data)
    given = Records(data, y, beside.weight, beside.offset, group, beside.trials)
    if not isinstance(first, str):
        return paired(given), settings
    if not frames.is_frame(data):
        raise InputError(
            f"A formula needs a data frame to go with it, and not a {type(second).__name__}."
        )
    columns = list(map(str, frames.column_names(data)))
    formula = Formula.parse(first, columns, set_aside=given.named)
    asked = options.get("fit_intercept")
    require(formula.intercept or not asked, "fit_intercept", asked, "left out with - 1 or + 0")
    return paired(given), settings.with_formula(formula)


def regress(
    data: Records | Partitions,
    settings: Settings,
    family: Family,
    weight_type: str | None = None,
    cov: str | None = None,
    firth: bool = False,
    baseline: Any = None,
) -> Regression:
    """`family` says how to read the outcome. Its link comes from the settings."""
    given = data if isinstance(data, Records) else data.head
    cov = covariance_type(given, family, weight_type, cov)
    check_firth(firth, settings, cov)
    if settings.sort_classes:
        settings = replace(settings, sort_classes=False)
    reader = Reader(family, settings.encoding, complete=True, repeats=weight_type == "frequency")
    with computing(settings.n_jobs):
        if isinstance(data, Records) and frames.is_partitioned(data.X):
            data = as_partitions(data, reader).map(paired)
        if family.has_classes:
            problem = _logistic_problem(data, reader, settings, baseline)
        else:
            problem = Problem(read_dataset(data, reader), settings)
        fractions = fractional_successes(problem, given.trials is not None)
        analysis, history, warning = _analyse(problem, firth, cov, baseline)
        analysis.offset_column = given.offset if isinstance(given.offset, str) else None
        estimates = analysis.estimates(cov)
        remarks.annotate(estimates, problem, data, weight_type)
        estimates.notes += [_FIRTH] * firth
        few = None
        if clusters := estimates.statistics.get("clusters"):
            few = cluster_warning(analysis, clusters, estimates.statistics["n"])
            estimates.notes += filter(None, [own_estimates_note(analysis, clusters)])
    result = Regression(analysis, estimates, history, warning, given.X)
    estimates.notes[:0] = [message_of(own) for own in (result.warning, few, fractions) if own]
    if result.warning:
        warnings.warn(result.warning, stacklevel=3)
    for message in filter(None, (few, fractions, analysis.imputed_note)):
        warnings.warn(message, DataWarning, stacklevel=3)
    return result


def _logistic_problem(
    data: Records | Partitions, reader: Reader, settings: Settings, baseline: Any
) -> Problem:
    """The outcome is taken as classes, unless it has trials or some row holds a fraction."""
    given, formula = data if isinstance(data, Records) else data.head, settings.encoding.formula

    def read(**changes: Any) -> Problem:
        own = replace(reader, **changes) if changes else reader
        return Problem(read_dataset(data, own), settings)

    if given.trials is not None or (formula and len(formula.outcomes) == 2):
        problem = read(shares=True)
    else:
        try:
            problem = read()
        except ContinuousError:
            problem = read(shares=True, repeats=False)  # a frequency is then the number of trials
    classes = problem.targets.classes
    if problem.outputs > 1 or baseline is None or not class_index(classes, baseline):
        return problem
    if settings.positive is not None:
        raise InputError(
            f"{baseline!r} cannot be both the positive class and the baseline. Give only one."
        )
    return Problem(problem.dataset, replace(settings, positive=classes[0]))


def _analyse(
    problem: Problem, firth: bool, cov: str, baseline: Any
) -> tuple[Analysis, Array, Warning | None]:
    """With the solver's history of the cost, and its warning."""
    targets, size = problem.targets, problem.joint.origin.size
    amounts = remarks.numbers_as_classes(problem)
    if size > MAX_COEFFICIENTS:
        raise InputError(
            f"Standard errors are limited to {MAX_COEFFICIENTS:,} coefficients, and this model "
            f"has {size:,}. " + (amounts or "Group rare levels, or use a penalised fit.")
        )
    if firth:
        if problem.outputs > 1:
            count = len(targets.classes)
            found = f"Firth's method needs two classes, and the outcome has {count:,}. "
            raise InputError(found + (amounts or Message("Merge them into two, or {}.", _PENALISE)))
        if not np.isfinite(problem.joint.evaluate(problem.joint.origin).gradient).all():
            problem.explain_bad_values()
        analysis = Analysis(problem, None)
        return analysis, np.array(analysis.history), analysis.warning
    if optimum := direct_optimum(problem):
        return Analysis(problem, optimum.point.theta, 0, optimum), np.array(optimum.history), None
    fit = Fitter(problem).fit(np.inf, 0.0)
    if isinstance(fit.warning, SeparationWarning):
        mend = "Merge rare classes,"
        if problem.outputs == 1:
            mend = Message("Use `firth=True`{},", " with classical errors" * (cov != "classical"))
        raise SeparationError(
            (amounts + " " if amounts else "")
            + f"The classes are separated by {listed(fit.warning.columns)}, so no finite estimates "
            + Message("exist. {} merge or drop what separates them, or {}.", mend, _PENALISE)
        )
    index = 0
    if baseline is not None and problem.family.outputs_are_coupled:
        index = class_index(targets.classes[targets.totals > 0], baseline)
    return Analysis(problem, fit.theta, index), fit.history, fit.warning
