"""`ogive.logistic` and `ogive.linear`."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from ogive.checks import require, require_choice, require_flag
from ogive.data import frames
from ogive.data.records import Given
from ogive.data.sources.partitions import Partitions
from ogive.data.table import Levels
from ogive.data.threads import computing
from ogive.errors import InputError, SeparationError, SeparationWarning, listed
from ogive.features.formula import Formula
from ogive.fitting.dataset import as_partitions, is_partitioned, read_dataset
from ogive.fitting.fitter import Fit, Fitter
from ogive.fitting.problem import Problem
from ogive.fitting.reading import CLASSES, NUMBERS, SHARES, Reader, as_column
from ogive.fitting.settings import Settings, settings_of
from ogive.fitting.targets import class_index
from ogive.inference import sandwich
from ogive.inference.analysis import MAX_COEFFICIENTS, Analysis
from ogive.inference.regression import Regression

_VOID_ERRORS = {"C", "l1_ratio", "class_weight", "lower_bounds", "upper_bounds", "multi_class"}
_WEIGHTS = {
    "frequency": "each row stands for that many observations",
    "sampling": "inverse chances of being sampled, so only robust errors hold",
    "precision": "inverse variances",
}


def logistic(
    formula: Any,
    data: Any,
    *,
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
    """Unpenalised logistic regression with its statistics: `logistic("y ~ a + b", frame)`, or
    `logistic(X, y)`. Rows that lack a value are dropped, and counted in the summary.

    Parameters
    ----------
    positive : label, optional
        The class whose probability is modelled. The default is the later in sorted order.
    baseline : label, optional
        With three or more classes, the one that the others are compared with.
    trials : column or array, optional
        y is then a number of successes. A formula may say `cbind(successes, failures) ~ …`.
    firth : bool
        Use Firth's penalised likelihood, which has finite estimates under separation.
    weights : column or array, optional
    weight_type : "frequency" or "sampling"
        Needed with `weights`, since the standard errors differ.
    offset : column or array, optional
    cov : "classical", "HC0", "HC1", "HC2", "HC3" or "cluster"
        The default is "cluster" with `cluster`, "HC1" with sampling weights, or else "classical".
    cluster : column or array, optional
    **options
        `fit_intercept`, `reference`, `categorical`, `degree`, `missing`, `unseen` and `n_jobs`.
    """
    given, settings = _request(formula, data, options | {"positive": positive})
    given = replace(given, weight=weights, offset=offset, group=cluster, trials=trials)
    return regress(given, settings, False, weight_type, cov, firth, baseline)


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
    """Least squares with its statistics. The parameters are those of `logistic`, and `weight_type`
    may also be "precision", which is what R's `lm` means by weights."""
    given, settings = _request(formula, data, options)
    return regress(
        replace(given, weight=weights, offset=offset, group=cluster),
        settings,
        True,
        weight_type,
        cov,
    )


def _request(first: Any, second: Any, options: dict[str, Any]) -> tuple[Given, Settings]:
    for name in options.keys() & _VOID_ERRORS:
        mend = "left out, since it voids standard errors. Use LogisticRegression"
        require(False, name, options[name], mend)
    settings = settings_of(**({"tol": 1e-5, "C": np.inf} | options))
    if not isinstance(first, str):
        return Given(first, second), settings
    if not frames.is_frame(second):
        raise InputError("A formula needs a data frame to go with it.")
    columns = list(map(str, frames.column_names(second)))
    return Given(second), settings.with_formula(Formula.parse(first, columns))


def regress(
    data: Given | Partitions,
    settings: Settings,
    linear: bool,
    weight_type: str | None = None,
    cov: str | None = None,
    firth: bool = False,
    baseline: Any = None,
) -> Regression:
    require_flag("firth", firth)
    given = data if isinstance(data, Given) else data.head
    cov = _covariance(given, linear, weight_type, cov)
    reader = Reader(NUMBERS, settings.encoding, complete=True, repeats=weight_type == "frequency")
    with computing(settings.n_jobs):
        parts: Given | Partitions = (
            as_partitions(given, reader) if is_partitioned(given.X) else data
        )
        if not linear:
            reader = _for_outcome(reader, parts if isinstance(parts, Given) else parts.head)
        problem = Problem(read_dataset(parts, reader), settings)
        analysis, fit = _analyse(problem, firth, cov, baseline)
        estimates = analysis.estimates(cov)
    if weight_type == "sampling":  # these would change with the weights' scale
        estimates.statistics |= dict.fromkeys(("log_likelihood", "aic", "bic"), np.nan)
    notes = estimates.notes
    if dropped := problem.dataset.n_given - problem.n_rows:
        notes.append(
            f"{dropped:,} of {problem.dataset.n_given:,} rows lack a value, and were dropped."
        )
    if given.weight is not None:
        notes.append(f"{weight_type} weights: {_WEIGHTS[weight_type or '']}.".capitalize())
    if firth:
        notes.append(
            "Firth's estimates. Standard errors are from (X'WX)⁻¹, as in brglm. "
            "Profile intervals and their tests use the penalised likelihood."
        )
    if reader.task == SHARES:
        unsure = problem.sample.weight is None and cov == "classical"
        advice = " With no trials given, use cov='HC0'." if unsure else ""
        notes.append(f"The outcome is a share of successes.{advice}")
    return Regression(analysis, estimates, fit, frames.maker_like(given.X))


def _covariance(given: Given, linear: bool, weight_type: str | None, cov: str | None) -> str:
    if given.weight is not None and weight_type is None:
        raise InputError(
            "Say what the weights are, since the standard errors differ: weight_type='frequency' "
            "if a row stands for that many observations, or 'sampling' for survey weights"
            + ", or 'precision' for inverse variances" * linear
            + "."
        )
    if weight_type is not None:
        require_choice("weight_type", weight_type, tuple(_WEIGHTS)[: 2 + linear])
        require(given.weight is not None, "weights", None, "given with a weight_type")
    usual = "HC1" if weight_type == "sampling" else "classical"
    cov = cov or ("cluster" if given.group is not None else usual)
    require_choice("cov", cov, sandwich.KINDS)
    require(
        (cov == "cluster") == (given.group is not None),
        "cov",
        cov,
        "'cluster' when, and only when, cluster= is given",
    )
    require(
        cov != "classical" or weight_type != "sampling",
        "cov",
        cov,
        "robust with sampling weights, such as 'HC1'",
    )
    return cov


def _for_outcome(reader: Reader, head: Given) -> Reader:
    X, (y, *_, trials) = reader.split(head)
    if trials is not None:
        return replace(reader, task=SHARES)
    y = as_column(y, X.shape[0], "y")
    if isinstance(y, Levels) or y.dtype.kind != "f" or not (y % 1 > 0).any():
        return replace(reader, task=CLASSES)
    return replace(reader, task=SHARES, repeats=False)  # a frequency is then the number of trials


def _analyse(problem: Problem, firth: bool, cov: str, baseline: Any) -> tuple[Analysis, Fit | None]:
    targets, size = problem.targets, problem.joint.origin.size
    if size > MAX_COEFFICIENTS:
        raise InputError(
            f"Standard errors are limited to {MAX_COEFFICIENTS:,} coefficients, and this model "
            f"has {size:,}. Group rare levels, or use a penalised fit."
        )
    if (
        problem.kind == "binomial"
        and baseline is not None
        and class_index(targets.classes, baseline)
    ):
        problem = Problem(problem.dataset, replace(problem.settings, positive=targets.classes[0]))
    if firth:
        require(
            problem.kind == "binomial" and cov == "classical",
            "firth",
            True,
            "False, unless there are two classes and classical errors",
        )
        if not np.isfinite(problem.joint.evaluate(problem.joint.origin).gradient).all():
            problem.explain_bad_values()
        return Analysis(problem, None), None
    fit = Fitter(problem).fit(np.inf, 0.0)
    if isinstance(fit.warning, SeparationWarning):
        raise SeparationError(
            f"The classes are separated by {listed(fit.warning.columns)}, so no finite estimates "
            "exist. Use firth=True, merge or drop what separates them, or add a penalty with "
            "LogisticRegression."
        )
    if fit.warning is not None:
        warnings.warn(fit.warning, stacklevel=4)
    present = targets.classes[targets.totals > 0] if problem.kind == "multinomial" else None
    index = 0 if present is None or baseline is None else class_index(present, baseline)
    return Analysis(problem, fit.theta, index), fit
