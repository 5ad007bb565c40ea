"""Costs, paths, learning curves and validation curves."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ogive.report.canvas import axes, line, plain, say_below

_NAMED, _DRAWN = 8, 300  # lines on a path


def cost_history(histories: Any, ax: Any = None) -> Any:
    """The cost at each iteration, for a fit or its `history_`, or a list or dict of them."""
    if hasattr(histories, "history_") or (
        not isinstance(histories, Mapping) and np.isscalar(histories[0])
    ):
        histories = [histories]
    if isinstance(histories, Mapping):
        pairs = list(histories.items())
    else:
        pairs = [(_label(own), own) for own in histories]
    ax, lengths = axes(ax, "Convergence", "iteration", "cost J"), []
    for k, (label, own) in enumerate(pairs):
        costs = getattr(own, "history_", own)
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
    """Each coefficient against C, for a result of `ogive.path`. The first to enter are named."""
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
    """Loss against the number of training rows, for a result of `ogive.diagnose`."""
    return _losses(found.learning_curve, found.measure, "Learning curve", ax)


def validation_curve(found: Any, ax: Any = None) -> Any:
    """Loss against C or the degree, for a result of `ogive.diagnose`."""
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
