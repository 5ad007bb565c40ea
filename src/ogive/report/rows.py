"""New rows for a plot, with the outcome and the offset that the fit itself would take.

Estimators lie in a higher layer, so they are known here by their attributes.
"""

import warnings
from typing import Any

import numpy as np

from ogive.checks import require
from ogive.data import frames
from ogive.data.arrays import as_row_values, as_weights
from ogive.data.labels import encode_labels
from ogive.data.records import Records
from ogive.errors import DataWarning
from ogive.features.encoding import Encoding
from ogive.fitting.offsets import with_offset_column
from ogive.fitting.outcomes import gathered, has_columns, true_outcomes
from ogive.fitting.reading import Reader
from ogive.inference.regression import Regression
from ogive.report.canvas import model_of
from ogive.selection.quality import Predictions


def reader_of(fitted: Any) -> Reader:
    if isinstance(fitted, Regression):
        problem = fitted.fitted.problem
        return Reader(
            problem.family, problem.settings.encoding, shares=problem.dataset.reader.shares
        )
    if hasattr(fitted, "_options"):
        return fitted._reader
    return Reader(model_of(fitted).family, Encoding())


def note_lack_of_offset(fitted: Any) -> None:
    """A statistical fit refuses to go without its offset, and an estimator takes it as 0."""
    if isinstance(fitted, Regression):
        fitted.require_offset(None)
    if getattr(fitted, "_trained_on", {}).get("offset"):
        message = "The fit had an offset, but this plot takes it as 0. Give offset=."
        warnings.warn(message, DataWarning, stacklevel=4)


def _linear_predictor(fitted: Any, X: Any, offset: Any) -> Any:
    if offset is None and getattr(fitted, "_offset_column", None) is None:
        note_lack_of_offset(fitted)
    if hasattr(fitted, "_ask"):
        return fitted._ask("decision_function", X, offset)
    if isinstance(offset, str):
        return with_offset_column(model_of(fitted), offset).decision_function(X)
    return model_of(fitted).decision_function(X, offset)


def predictions(fitted: Any, X: Any, y: Any, sample_weight: Any, offset: Any) -> Predictions:
    model, reader, X = model_of(fitted), reader_of(fitted), frames.collected(X)
    z, formula = gathered(_linear_predictor(fitted, X, offset)), reader.encoding.formula
    if y is None and not (formula and formula.outcomes):
        y = model.target if model.target and has_columns(X, [model.target]) else None
    y, weight = true_outcomes(Records(X, y, sample_weight), reader)
    weight = as_weights(weight, len(z))
    weight = np.ones(len(z)) if weight is None else weight
    if reader.shares:
        share = as_row_values(y, len(z), "y")
        require(((share >= 0) & (share <= 1)).all(), "y", y, "shares of successes, from 0 to 1")
        return Predictions.of_parts(model, [(z, share, weight)], shares=True)
    truth = encode_labels(y, len(z)).among(model.classes) if model.family.has_classes else y
    return Predictions(model, z, truth, weight)
