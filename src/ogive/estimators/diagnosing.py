"""`diagnose`, for an estimator or a pipeline."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.utils import _safe_indexing, indexable

from ogive import errors
from ogive.checks import is_count, require, require_choice
from ogive.data import frames
from ogive.data.arrays import as_weights
from ogive.data.labels import encode_labels
from ogive.data.table import Levels
from ogive.estimators.shared import ConvergenceWarning, generator
from ogive.selection import diagnosis
from ogive.selection.diagnosis import Diagnosis, Knob, baseline_loss, shuffled_splits
from ogive.selection.quality import row_losses
from ogive.types import Array


def diagnose(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    over: str = "C",
    values: Any = None,
    cv: Any = 5,
    sample_weight: Any = None,
    random_state: Any = None,
) -> Diagnosis:
    """Say whether an estimator underfits or overfits this data, why, and what to try next.

    It compares the held-out loss with that of stronger and weaker penalties, and of lower and
    higher degrees. The estimator itself is not changed.

    Parameters
    ----------
    over : "C" or "degree"
        What the validation curve varies. For `Ridge`, "C" varies alpha.
    values : array, optional
        The values to try for it.
    cv : int or splitter, default=5
    """
    require_choice("over", over, ("C", "alpha", "degree"))
    learn, classify = (
        _Learner(estimator, indexable(X)[0], y, sample_weight),
        is_classifier(estimator),
    )
    require(
        is_count(cv, 2) or np.iterable(cv) or hasattr(cv, "split"),
        "cv",
        cv,
        "2 or more, or a splitter",
    )
    knobs = _knobs(estimator, learn.X, over, values)
    cv = cv.split(X, y) if hasattr(cv, "split") else cv
    splits = shuffled_splits(learn.truth, classify, cv, generator(random_state))
    weight = np.ones(len(learn.truth)) if learn.weight is None else learn.weight
    with warnings.catch_warnings():  # small subsets and extreme settings are tried on purpose
        for category in (errors.SeparationWarning, errors.UnseenLevelWarning, ConvergenceWarning):
            warnings.simplefilter("ignore", category)
        baseline = baseline_loss(learn.truth, weight, classify)
        return diagnosis.diagnose(learn, splits, weight, knobs, *baseline)


def _prefix(estimator: Any) -> str:
    """What a pipeline puts before the parameters of its last step."""
    return f"{estimator.steps[-1][0]}__" if hasattr(estimator, "steps") else ""


class _Learner:
    """Uses only scikit-learn's interface, so that any estimator will do."""

    def __init__(self, estimator: Any, X: Any, y: Any, sample_weight: Any) -> None:
        self.estimator, self.X, n = estimator, X, frames.row_count(X)
        self.labels = encode_labels(y, n) if is_classifier(estimator) else None
        self.truth = np.asarray(y, float) if self.labels is None else self.labels.codes
        self.y = self.truth if self.labels is None else self.labels.classes[self.truth]
        self.weight = as_weights(sample_weight, n)

    def __call__(
        self, train: Array, test: Array, changes: Mapping[str, Any]
    ) -> tuple[Array, Array]:
        fitted, extra = clone(self.estimator).set_params(**changes), {}
        if self.weight is not None:
            extra[_prefix(fitted) + "sample_weight"] = self.weight[train]
        fitted.fit(_safe_indexing(self.X, train), self.y[train], **extra)
        return self._losses(fitted, train), self._losses(fitted, test)

    def _losses(self, fitted: Any, rows: Array) -> Array:
        X = _safe_indexing(self.X, rows)
        if self.labels is None:
            return row_losses("linear", np.asarray(fitted.predict(X)), self.y[rows])
        own = self.y[rows, None] == fitted.classes_
        return -np.log(np.maximum((fitted.predict_proba(X) * own).sum(axis=1), 1e-15))


def _knobs(estimator: Any, X: Any, over: str, values: Any) -> list[Knob]:
    """The one for the validation curve comes first."""
    params, prefix, knobs = estimator.get_params(), _prefix(estimator), {}
    for name in (prefix + "alpha", prefix + "C"):
        if isinstance(params.get(name), float | int):
            knobs["C"] = Knob.of_penalty(name, params[name])
    if (name := prefix + "degree") in params:
        knobs["degree"] = Knob.of_degree(name, params[name], _count_numbers(X))
    shown = "degree" if over == "degree" else "C"
    known = shown in knobs or (shown == "C" and values is None)
    require(known, "over", over, "a setting that this estimator has")
    if values is not None:
        knobs[shown] = Knob(knobs[shown].name, knobs[shown].current, list(values))
    return [knobs[key] for key in sorted(knobs, key=lambda key: key != shown)]


def _count_numbers(X: Any) -> int:
    if not frames.is_frame(X):
        return np.shape(X)[1]
    return sum(not isinstance(column, Levels) for column in frames.as_table(X).columns.values())
