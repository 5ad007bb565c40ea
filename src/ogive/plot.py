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
from ogive.report.shapes import shapes
from ogive.report.smooths import smooth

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
    "shapes",
    "smooth",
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
    """Draw the ROC curve and give its area. With more classes, each is against the rest.

    Parameters
    ----------
    fitted : estimator, ogive.Model or Regression
        The fitted model.
    X : frame or array-like
        Rows with the model's columns.
    y : str or array-like, optional
        The true outcomes, or their column. Leave it out if X has the fit's outcome.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.
    sample_weight : str or array-like, optional
        A column, or a weight for each row.
    offset : str, float or array-like, optional
        For a fit that had one.

    Returns
    -------
    matplotlib.axes.Axes

    Raises
    ------
    InputError
        If the model is linear, or the rows are all of one class.

    Examples
    --------
    >>> d = pd.DataFrame({"dose": [1, 2, 3, 4, 5, 6], "cured": [0, 0, 1, 0, 1, 1]})
    >>> fit = ogive.logistic("cured ~ dose", d)
    >>> ogive.plot.roc(fit, d).lines[0].get_label()
    '1 (AUC 0.889)'
    """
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
    """Draw precision against recall, and give the average precision.

    Parameters
    ----------
    fitted : estimator, ogive.Model or Regression
        The fitted model.
    X : frame or array-like
        Rows with the model's columns.
    y : str or array-like, optional
        The true outcomes, or their column. Leave it out if X has the fit's outcome.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.
    sample_weight : str or array-like, optional
        A column, or a weight for each row.
    offset : str, float or array-like, optional
        For a fit that had one.

    Returns
    -------
    matplotlib.axes.Axes

    Raises
    ------
    InputError
        If the model is linear, or the rows are all of one class.

    Examples
    --------
    >>> d = pd.DataFrame({"dose": [1, 2, 3, 4, 5, 6], "cured": [0, 0, 1, 0, 1, 1]})
    >>> fit = ogive.logistic("cured ~ dose", d)
    >>> ogive.plot.precision_recall(fit, d).lines[0].get_label()
    '1 (average precision 0.917)'
    """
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
    """Draw how often a class occurs against its predicted probability.

    Parameters
    ----------
    fitted : estimator, ogive.Model or Regression
        The fitted model.
    X : frame or array-like
        Rows with the model's columns.
    y : str or array-like, optional
        The true outcomes, or their column. Leave it out if X has the fit's outcome.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.
    sample_weight : str or array-like, optional
        A column, or a weight for each row.
    bins : int, default 10
        The most groups of rows to draw. Those with very few rows are left out.
    offset : str, float or array-like, optional
        For a fit that had one.

    Returns
    -------
    matplotlib.axes.Axes

    Raises
    ------
    InputError
        If the model is linear, or the rows are all of one class.

    Examples
    --------
    >>> d = pd.DataFrame({"dose": [1, 2, 3, 4, 5, 6], "cured": [0, 0, 1, 0, 1, 1]})
    >>> fit = ogive.logistic("cured ~ dose", d)
    >>> ogive.plot.calibration(fit, d, bins=1).lines[0].get_xydata().round(2).tolist()
    [[0.5, 0.5]]
    """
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
    """Draw the counts of true and predicted classes, shaded by their share of the true class.

    Parameters
    ----------
    fitted : estimator, ogive.Model or Regression
        The fitted model.
    X : frame or array-like
        Rows with the model's columns.
    y : str or array-like, optional
        The true outcomes, or their column. Leave it out if X has the fit's outcome.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.
    sample_weight : str or array-like, optional
        A column, or a weight for each row.
    offset : str, float or array-like, optional
        For a fit that had one.

    Returns
    -------
    matplotlib.axes.Axes

    Raises
    ------
    InputError
        If the model is linear, or the rows are all of one class.

    Examples
    --------
    >>> d = pd.DataFrame({"dose": [1, 2, 3, 4, 5, 6], "cured": [0, 0, 1, 0, 1, 1]})
    >>> fit = ogive.logistic("cured ~ dose", d)
    >>> [count.get_text() for count in ogive.plot.confusion_matrix(fit, d).texts]
    ['2', '1', '1', '2']
    """
    return quality.confusion_matrix(predictions(fitted, X, y, sample_weight, offset), ax)
