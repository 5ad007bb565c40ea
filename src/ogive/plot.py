"""Plots. Each takes a Matplotlib Axes as `ax`, makes one if there is none, and returns it.

`fitted` is an estimator, an `ogive.Model`, or a result of `ogive.logistic`. y, the weights and the
offset may name columns of X, and y may be left out if X has the outcome.
"""

from typing import Any

from ogive.report import quality
from ogive.report.boundary import decision_boundary
from ogive.report.curves import cost_history, learning_curve, path, validation_curve
from ogive.report.effects import coefficients, curve, forest, weight_picture
from ogive.report.rows import predictions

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


def roc(
    fitted: Any,
    X: Any,
    y: Any = None,
    ax: Any = None,
    sample_weight: Any = None,
    *,
    offset: Any = None,
) -> Any:
    """The ROC curve and its area. With more classes, each against the rest."""
    return quality.roc(predictions(fitted, X, y, sample_weight, offset), ax)


def precision_recall(
    fitted: Any,
    X: Any,
    y: Any = None,
    ax: Any = None,
    sample_weight: Any = None,
    *,
    offset: Any = None,
) -> Any:
    """Precision against recall, and the average precision."""
    return quality.precision_recall(predictions(fitted, X, y, sample_weight, offset), ax)


def calibration(
    fitted: Any,
    X: Any,
    y: Any = None,
    ax: Any = None,
    sample_weight: Any = None,
    bins: int = 10,
    *,
    offset: Any = None,
) -> Any:
    """How often a class occurs against its predicted probability."""
    return quality.calibration(predictions(fitted, X, y, sample_weight, offset), ax, bins)


def confusion_matrix(
    fitted: Any,
    X: Any,
    y: Any = None,
    ax: Any = None,
    sample_weight: Any = None,
    *,
    offset: Any = None,
) -> Any:
    """Counts of true and predicted classes, shaded by their share of the true class."""
    return quality.confusion_matrix(predictions(fitted, X, y, sample_weight, offset), ax)
