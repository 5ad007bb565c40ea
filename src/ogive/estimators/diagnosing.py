"""`diagnose`, for an estimator or a pipeline."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from inspect import signature
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier

from ogive.checks import is_count, is_number, require, require_choice
from ogive.data import frames
from ogive.data.arrays import as_row_values, as_weights, on_host
from ogive.data.labels import Labels, encode_labels
from ogive.data.records import Records, join_records
from ogive.data.sources.source import spread_rows
from ogive.data.table import Levels
from ogive.data.threads import computing
from ogive.errors import DataWarning, InputError, SeparationWarning, UnseenLevelWarning
from ogive.estimators.compatibility import penalty_of
from ogive.estimators.reporting import assess_regression
from ogive.estimators.searching import Searching, splits_by
from ogive.estimators.shared import ConvergenceWarning, Estimator, generator
from ogive.estimators.strength import UNSET, inverse
from ogive.families import GAUSSIAN, LOGIT
from ogive.features.encoding import Encoding
from ogive.features.formula import Formula
from ogive.fitting.dataset import as_partitions
from ogive.fitting.outcomes import values_of
from ogive.fitting.reading import Reader, as_column, group_keys
from ogive.inference.regression import Regression
from ogive.selection import diagnosis
from ogive.selection.diagnosis import Diagnosis, Hyperparameter, shuffled
from ogive.selection.refitting import MOST_ROWS, diagnosis_of
from ogive.selection.scheme import Scheme
from ogive.types import Array

# Small subsets and extreme settings are tried on purpose.
_EXPECTED = SeparationWarning, UnseenLevelWarning, DataWarning, ConvergenceWarning


def diagnose(
    estimator: Any,
    X: Any = None,
    y: Any = None,
    *,
    over: str = "C",
    values: Any = None,
    cv: Any = 5,
    groups: Any = None,
    sample_weight: Any = None,
    random_state: Any = None,
) -> Diagnosis:
    """Say whether an estimator underfits or overfits this data, why, and what to try next.

    It compares the held-out loss with that of stronger and weaker penalties, and of lower and
    higher degrees. The estimator itself is not changed. Of a scan or of Dask data it takes a sample
    of 100,000 rows. A result of `logistic` or `linear` is diagnosed on its own rows and clusters.

    Parameters
    ----------
    estimator : estimator, pipeline, or a result of `logistic` or `linear`
        It need not be fitted, and may be any of scikit-learn's that gives probabilities or numbers.
    X, y, sample_weight
        As in `fit`. Leave them out for a result of `logistic` or `linear`.
    over : "C", "alpha" or "degree", default="C"
        What the validation curve varies. For `Ridge`, "C" varies alpha. So it does for a logistic
        regression that has an alpha and no C, unless `values` are given.
    values : array, optional
        The values to try for it.
    cv : int, splitter or iterable of (train, test), default=5
        A number gives shuffled, stratified folds.
    groups : column or array, optional
        Rows with the same label lie in one fold. A splitter is given them, and is refused if its
        folds cut a group.
    random_state : int, default=None
        Shuffles the rows. None is a fixed seed.

    Returns
    -------
    Diagnosis

    Raises
    ------
    InputError
        If there are too few rows, or an argument does not suit the estimator.

    References
    ----------
    .. [1] T. Hastie, R. Tibshirani and J. Friedman, "The Elements of Statistical Learning",
       2nd edition, 2009, chapter 7.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(200, 3))
    >>> y = X @ [2, -1, 0] + rng.logistic(size=200) > 0
    >>> ogive.diagnose(ogive.LogisticRegression(C=1e-4), X, y).verdict
    'underfitting'
    """
    require_choice("over", over, ("C", "alpha", "degree"))
    is_split = np.iterable(cv) or hasattr(cv, "split")
    require(is_count(cv, 2) or is_split, "cv", cv, "2 or more, or a splitter")
    given = Records(frames.collected(X), y, sample_weight, None, groups)
    seed = int((rng := generator(random_state)).integers(2**31))
    if isinstance(estimator, Regression):
        others = (X, *given.beside, values, cv if is_split else None, None if over == "C" else over)
        if any(value is not None for value in others):
            raise InputError(
                "A result of ogive.logistic or ogive.linear is diagnosed on its own rows and "
                "clusters. Give only the fit, and any number of folds as cv."
            )
        return _of_regression(estimator, cv, seed)
    if not hasattr(estimator, "get_params") or X is None:
        raise InputError("Give an estimator with its X and y, or a result of logistic or linear.")
    records = _rows(estimator, given, is_split)
    estimator = _with_one_strength(estimator, over, values)
    varied = _hyperparameters(estimator, records.X, over, values)
    truth = records.y.codes if (classify := is_classifier(estimator)) else records.y
    if is_split:
        splits: Any = splits_by(cv, given, records, {})
    elif len(truth) < 2 * cv:
        raise InputError(f"A diagnosis needs at least {2 * cv} rows, and there are {len(truth)}.")
    else:
        scheme = Scheme("random" if groups is None else "groups", cv, seed)
        splits = scheme.splits(replace(records, X=np.empty((len(truth), 0))))
    splits = shuffled(splits, truth, classify, records.group, rng)
    weight = np.ones(len(truth)) if records.weight is None else records.weight
    refit, family = partial(_refit, estimator, records), LOGIT if classify else GAUSSIAN
    with warnings.catch_warnings():
        for category in _EXPECTED:
            warnings.simplefilter("ignore", category)
        return diagnosis.diagnose(refit, splits, family, truth, weight, varied)


def _of_regression(fitted: Regression, count: int, seed: int) -> Diagnosis:
    if not fitted.request.is_plain:
        raise InputError(
            f"There is no diagnosis of {fitted.fitted.name}. Use ogive.write_report, which sets "
            "its training loss beside its held-out loss."
        )
    with computing():
        found = diagnosis_of(assess_regression(fitted, count, seed))
    if found is None:
        raise InputError(
            "A diagnosis needs 20 rows or more, with an outcome for each row and not a share of "
            "successes, and with two classes in some fold."
        )
    return found


def _rows(estimator: Any, given: Records, is_split: bool) -> Records:
    if not frames.is_partitioned(given.X):
        return _read(estimator, given)
    if is_split or not isinstance(estimator, Estimator):
        raise InputError(
            "A scan or Dask data needs one of ogive's own estimators, and a number as cv. "
            "For anything else, load the rows or a sample of them."
        )
    parts = as_partitions(given, Reader(LOGIT, Encoding()))
    chosen = np.sort(spread_rows(parts.n_rows, MOST_ROWS))
    return join_records(parts.sum(partial(_sampled, estimator, chosen)))


def _sampled(estimator: Any, chosen: Array, given: Records) -> list[Records]:
    records, rows = _read(estimator, given), chosen - given.first
    if frames.is_frame(records.X):
        records = replace(records, X=frames.as_table(records.X))
    return [records[rows[(rows >= 0) & (rows < len(records))]]]


def _read(estimator: Any, given: Records) -> Records:
    """X stays as the user has it, but for the columns that the other arguments name."""
    X, (y, weight, _, groups, _) = on_host(given.X), map(on_host, given.beside)
    outcome: list[str] = []
    if "~" in (text := getattr(estimator, "formula", None) or "").lstrip()[1:]:
        formula = Formula.parse(text, list(map(str, frames.column_names(X))))
        outcome = formula.outcome_inputs
        y = formula.outcome_values(frames.required_table(X, outcome))[0] if y is None else y
    require(y is not None, "y", y, "the outcome, or the name of its column")
    if named := [value for value in (y, weight, groups) if isinstance(value, str)]:
        expected = f"a data frame, for {named[0]!r} to name a column"
        require(frames.is_frame(X), "X", type(X), expected)
        column = frames.required_table(X, named).column
        y, weight, groups = (column(v) if isinstance(v, str) else v for v in (y, weight, groups))
        X = frames.without(X, [name for name in named if name not in outcome])
    n = frames.row_count(X)
    y = encode_labels(y, n) if is_classifier(estimator) else as_row_values(y, n, "y", columns=True)
    groups = None if groups is None else group_keys(as_column(groups, n, "groups"))
    return Records(X, y, as_weights(weight, n), None, groups)


def _prefix(estimator: Any) -> str:
    """What a pipeline puts before the parameters of its last step."""
    return f"{estimator.steps[-1][0]}__" if hasattr(estimator, "steps") else ""


def _refit(
    estimator: Any, records: Records, train: Array, changes: Mapping[str, Any]
) -> Callable[[Array], Array]:
    """Uses only scikit-learn's interface, so that any estimator will do."""
    fitted, prefix, extra = clone(estimator).set_params(**changes), _prefix(estimator), {}
    if records.weight is not None:
        extra[prefix + "sample_weight"] = records.weight[train]
    searches = isinstance(fitted[-1] if prefix else fitted, Searching)
    if records.group is not None and searches and len(np.unique(records.group[train])) > 1:
        extra[prefix + "groups"] = records.group[train]
    y = values_of(records.y)
    fitted.fit(frames.take(records.X, train), y[train], **extra)

    def losses(rows: Array) -> Array:
        X = frames.take(records.X, rows)
        if not isinstance(records.y, Labels):
            return GAUSSIAN.row_losses(np.asarray(fitted.predict(X)), y[rows])
        own = y[rows, None] == fitted.classes_
        return -np.log(np.maximum((fitted.predict_proba(X) * own).sum(axis=1), 1e-15))

    return losses


def _with_one_strength(estimator: Any, over: str, values: Any) -> Any:
    """An estimator that takes both C and alpha is left with only the one that will be varied."""
    prefix = _prefix(estimator)
    last = estimator[-1] if prefix else estimator
    params, parameters = last.get_params(), signature(type(last)).parameters
    if not {"C", "alpha"} <= parameters.keys():
        return estimator
    unset = {name: parameters[name].default for name in ("C", "alpha")}
    alpha = None if params["alpha"] == unset["alpha"] else params["alpha"]
    C, has_C = penalty_of(UNSET, 0.0, params["C"], alpha)[0], is_number(params["C"])
    is_of_C = over == "C" and values is not None
    if over == "alpha" or not (is_of_C or has_C or params["alpha"] is None):
        own = {"alpha": inverse(np.asarray(C)) if alpha is None else float(alpha)}
    else:
        own = {"C": C}
    return clone(estimator).set_params(**{prefix + k: v for k, v in (unset | own).items()})


def _hyperparameters(estimator: Any, X: Any, over: str, values: Any) -> list[Hyperparameter]:
    """The one for the validation curve comes first."""
    params, prefix, found = estimator.get_params(), _prefix(estimator), {}
    for name in (prefix + "alpha", prefix + "C"):
        if isinstance(params.get(name), float | int):
            found["C"] = Hyperparameter.of_penalty(name, params[name])
    if (name := prefix + "degree") in params and not params.get(prefix + "formula"):
        coded = 0 if (own := params.get(prefix + "categorical")) is None else np.size(own)
        numbers = max(_count_numbers(X) - coded, 0)
        found["degree"] = Hyperparameter.of_degree(name, params[name], numbers)
    shown = "degree" if over == "degree" else "C"
    known = shown in found or (shown == "C" and values is None)
    known = known and (over != "alpha" or prefix + "alpha" in params)
    require(known, "over", over, "a setting that this estimator has")
    if values is not None:
        found[shown] = replace(found[shown], values=list(values))
    return [found[key] for key in sorted(found, key=lambda key: key != shown)]


def _count_numbers(X: Any) -> int:
    if not frames.is_frame(X):
        return np.shape(X)[1]
    return sum(not isinstance(column, Levels) for column in frames.as_table(X).columns.values())
