"""Costs, paths, learning curves and validation curves."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ogive.checks import require
from ogive.report.canvas import axes, line, plain, say_below

_NAMED, _DRAWN = 8, 300  # lines on a path


def cost_history(histories: Any, ax: Any = None) -> Any:
    """Draw the cost at each iteration of one or more fits.

    Parameters
    ----------
    histories : estimator, array-like, list or dict
        A fitted estimator or its `history_`, or several. A dict's keys are the labels.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> len(ogive.plot.cost_history({"slow": [3, 2.5, 2.2], "fast": [3, 2]}).lines)
    2
    """
    histories = getattr(histories, "history", histories)  # as a statistical fit has it
    require(hasattr(histories, "history_") or len(histories), "histories", histories, "not empty")
    if isinstance(histories, Mapping):
        pairs = list(histories.items())
    else:
        is_one = hasattr(histories, "history_") or np.isscalar(histories[0])
        pairs = [(_label(own), own) for own in ([histories] if is_one else histories)]
    ax, lengths = axes(ax, "Convergence", "iteration", "cost J"), []
    for k, (label, own) in enumerate(pairs):
        costs = np.asarray(getattr(own, "history_", own))
        marker = "o" if len(costs) < 30 else None
        ax.plot(costs, marker=marker, markersize=3, label=plain(label), **line(k))
        lengths.append(len(costs))
    if max(lengths) > 20 * min(lengths):
        ax.set_xscale("symlog", linthresh=10)
        ax.set_xlim(left=0)
    else:
        ax.xaxis.get_major_locator().set_params(integer=True)
    if len(lengths) > 1 and all(label != "" for label, _ in pairs):
        ax.legend()
    return ax


def _label(fitted: Any) -> str:
    rate = getattr(fitted, "learning_rate", "auto")
    return getattr(fitted, "solver", "") + ("" if rate == "auto" else f", α = {rate:g}")


def path(found: Any, ax: Any = None, output: int = 0) -> Any:
    """Draw each coefficient against C. The first to enter the model are named.

    Parameters
    ----------
    found : result of `ogive.path`
        The fits along the path.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.
    output : int, default 0
        Which class's or target's coefficients to draw, if there are several.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(60, 2))
    >>> y = X[:, 0] + X[:, 1] ** 2 > 1
    >>> ogive.plot.path(ogive.path(X, y, Cs=5)).get_title()
    'Regularisation path'
    """
    require(output in range(n := found.coef.shape[1]), "output", output, f"from 0 to {n - 1}")
    ax, coef = axes(ax, "Regularisation path", "C = 1/λ", "coefficient"), found.coef[:, output]
    if found.scale is not None:
        coef = coef * found.scale
        ax.set_ylabel("standardised coefficient")
    order = np.lexsort((-np.abs(coef[-1]), -np.count_nonzero(coef, axis=0)))
    order = order[coef[:, order].any(axis=0)]
    ax.plot(found.Cs, coef[:, order[_NAMED:_DRAWN]], color="#cccccc", linewidth=0.7)
    for k, j in enumerate(order[:_NAMED]):
        ax.plot(found.Cs, coef[:, j], label=plain(found.names[j]), **line(k))
    ax.set_xscale("log")
    if len(order) > _DRAWN:
        say_below(ax, f"The first {_DRAWN} of {len(order):,} coefficients to enter are drawn.")
    if len(order):
        ax.legend(fontsize="small", loc="upper left")
    return ax


def _losses(curve: Any, measure: str, title: str, ax: Any) -> Any:
    ax, finite = axes(ax, title, curve.name, measure), np.isfinite(curve.values)
    sides = {"training": curve.training, "held out": curve.validation}
    for k, (label, losses) in enumerate(sides.items()):
        ax.plot(curve.values[finite], losses[finite], marker="os"[k], label=label, **line(k))
    if curve.name in ("C", "alpha"):
        ax.set_xscale("log")
    elif curve.name == "degree":
        ax.set_xticks(curve.values)
    ax.legend()
    return ax


def learning_curve(found: Any, ax: Any = None) -> Any:
    """Draw the training and held-out losses against the number of training rows.

    Parameters
    ----------
    found : result of `ogive.diagnose`
        The losses of the refits.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(60, 2))
    >>> y = X[:, 0] + X[:, 1] ** 2 > 1
    >>> found = ogive.diagnose(ogive.LogisticRegression(), X, y)
    >>> ogive.plot.learning_curve(found).get_xlabel()
    'training rows'
    """
    return _losses(found.learning_curve, found.measure, "Learning curve", ax)


def validation_curve(found: Any, ax: Any = None) -> Any:
    """Draw the training and held-out losses against C or the degree.

    Parameters
    ----------
    found : result of `ogive.diagnose`
        The losses of the refits.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(60, 2))
    >>> y = X[:, 0] + X[:, 1] ** 2 > 1
    >>> found = ogive.diagnose(ogive.LogisticRegression(), X, y)
    >>> ogive.plot.validation_curve(found).get_xlabel()
    'C'
    """
    if found.validation_curve is None:
        return axes(ax, "No setting to vary")
    return _losses(found.validation_curve, found.measure, "Validation curve", ax)


def diagnosis(found: Any, pair: Any = None) -> Any:
    if pair is None:
        import matplotlib.pyplot as plt

        pair = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")[1]
    learning_curve(found, pair[0])
    validation_curve(found, pair[1])
    return pair
