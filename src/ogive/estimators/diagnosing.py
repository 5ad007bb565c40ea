"""`diagnose`, for an estimator or a pipeline."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.utils import _safe_indexing, indexable

from ogive import errors
from ogive.data import frames
from ogive.data.arrays import as_weights
from ogive.data.labels import encode_labels
from ogive.data.table import Levels
from ogive.estimators.shared import ConvergenceWarning, generator
from ogive.fitting.settings import is_count, require, require_choice
from ogive.selection import diagnosis
from ogive.selection.diagnosis import Diagnosis, Knob, baseline_loss, shuffled_splits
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
    X, n, classify = indexable(X)[0], frames.row_count(X), is_classifier(estimator)
    labels = encode_labels(y, n) if classify else None
    truth = np.asarray(y, float) if labels is None else labels.codes
    weight = as_weights(sample_weight, n)
    params = estimator.get_params()
    prefix = f"{estimator.steps[-1][0]}__" if hasattr(estimator, "steps") else ""

    def learn(train: Array, test: Array, changes: Mapping[str, Any]) -> tuple[Array, Array]:
        extra = {} if weight is None else {f"{prefix}sample_weight": weight[train]}
        fitted = (
            clone(estimator)
            .set_params(**changes)
            .fit(
                _safe_indexing(X, train),
                truth[train] if labels is None else labels.classes[truth[train]],
                **extra,
            )
        )
        return losses(fitted, train), losses(fitted, test)

    def losses(fitted: Any, rows: Array) -> Array:
        if labels is None:
            return (
                np.square(fitted.predict(_safe_indexing(X, rows)) - truth[rows].squeeze())
                .reshape(len(rows), -1)
                .mean(axis=1)
            )
        own = labels.classes[truth[rows], None] == fitted.classes_
        return -np.log(
            np.maximum((fitted.predict_proba(_safe_indexing(X, rows)) * own).sum(axis=1), 1e-15)
        )

    strengths = [
        n for n in (prefix + "C", prefix + "alpha") if isinstance(params.get(n), float | int)
    ]
    knobs = {"C": Knob.of_penalty(strengths[0], params[strengths[0]])} if strengths else {}
    if prefix + "degree" in params:
        knobs["degree"] = Knob.of_degree(
            prefix + "degree", params[prefix + "degree"], _count_numbers(X)
        )
    shown = "degree" if over == "degree" else "C"
    require(
        shown in knobs or (shown == "C" and values is None),
        "over",
        over,
        "a setting that this estimator has",
    )
    if values is not None:
        knobs[shown] = Knob(knobs[shown].name, knobs[shown].current, list(values))
    given = None if is_count(cv, 2) else cv.split(X, y) if hasattr(cv, "split") else cv
    splits = shuffled_splits(truth, classify, given or cv, generator(random_state))
    counted = np.ones(n) if weight is None else weight
    with warnings.catch_warnings():  # small subsets and extreme settings are tried on purpose
        for category in (errors.SeparationWarning, errors.UnseenLevelWarning, ConvergenceWarning):
            warnings.simplefilter("ignore", category)
        ordered = [knobs[key] for key in sorted(knobs, key=lambda key: key != shown)]
        return diagnosis.diagnose(
            learn, splits, counted, ordered, *baseline_loss(truth, counted, classify)
        )


def _count_numbers(X: Any) -> int:
    if not frames.is_frame(X):
        return np.shape(X)[1]
    return sum(not isinstance(column, Levels) for column in frames.as_table(X).columns.values())
