"""Plots. Each takes a Matplotlib Axes as `ax`, makes one if there is none, and returns it.

`fitted` is an estimator, an `ogive.Model`, or a result of `ogive.logistic`.
"""

from typing import Any

import numpy as np

from ogive.data.arrays import as_weights, on_host
from ogive.data.labels import encode_labels
from ogive.report import quality
from ogive.report.boundary import decision_boundary
from ogive.report.canvas import model_of
from ogive.report.curves import cost_history, learning_curve, path, validation_curve
from ogive.report.effects import coefficients, curve, forest, weight_picture
from ogive.selection.quality import Predictions

__all__ = [
    "calibration",
    "coefficients",
    "confusion_matrix",
    "cost_history",
    "curve",
    "decision_boundary",
    "forest",
    "learning_curve",
    "path",
    "precision_recall",
    "roc",
    "validation_curve",
    "weight_picture",
]


def _predictions(fitted: Any, X: Any, y: Any, sample_weight: Any) -> Predictions:
    model = model_of(fitted)
    z, y = on_host(model.decision_function(X)), on_host(y)
    weight = as_weights(sample_weight, len(z))
    truth = y if model.kind == "linear" else encode_labels(y, len(z)).among(model.classes)
    return Predictions(model, z, truth, np.ones(len(z)) if weight is None else weight)


def roc(fitted: Any, X: Any, y: Any, ax: Any = None, sample_weight: Any = None) -> Any:
    """The ROC curve and its area. With more classes, each against the rest."""
    return quality.roc(_predictions(fitted, X, y, sample_weight), ax)


def precision_recall(fitted: Any, X: Any, y: Any, ax: Any = None, sample_weight: Any = None) -> Any:
    """Precision against recall, and the average precision."""
    return quality.precision_recall(_predictions(fitted, X, y, sample_weight), ax)


def calibration(
    fitted: Any, X: Any, y: Any, ax: Any = None, sample_weight: Any = None, bins: int = 10
) -> Any:
    """How often a class occurs against its predicted probability."""
    return quality.calibration(_predictions(fitted, X, y, sample_weight), ax, bins)


def confusion_matrix(fitted: Any, X: Any, y: Any, ax: Any = None, sample_weight: Any = None) -> Any:
    """Counts of true and predicted classes, shaded by their share of the true class."""
    return quality.confusion_matrix(_predictions(fitted, X, y, sample_weight), ax)
