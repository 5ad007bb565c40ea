"""Plots that set predictions against the truth."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ogive.checks import is_count, require
from ogive.data.sources.source import spread_rows
from ogive.errors import InputError
from ogive.report.canvas import GREY, axes, colour, line, plain
from ogive.selection.quality import Predictions
from ogive.validation import ranking
from ogive.validation.tally import Tally

_POINTS, _NAMED = 1000, 12
_SLANTED = {"rotation": 60, "ha": "right", "rotation_mode": "anchor"}
_CHANCE = {"color": GREY, "linestyle": "--", "linewidth": 0.8}


def _classes(found: Predictions) -> list[int]:
    if not found.model.family.has_classes:
        raise InputError("This plot needs a classifier, and this model predicts a number.")
    totals = found.confusion.sum(axis=1)
    if np.count_nonzero(totals) < 2:
        raise InputError("This plot needs rows of at least two classes.")
    commonest = np.argsort(-totals)[: min(_NAMED, np.count_nonzero(totals))]
    return [1] if len(totals) == 2 else sorted(commonest)


def _thin(values: Any) -> Any:
    return values[np.unique(np.linspace(0, len(values) - 1, _POINTS).astype(int))]


def roc(found: Predictions, ax: Any = None) -> Any:
    return roc_lines([(found.model.classes[k], found.tally(k)) for k in _classes(found)], ax)


def roc_lines(tallies: Sequence[tuple[Any, Tally]], ax: Any) -> Any:
    ax = axes(ax, "ROC curve", "false positive rate", "true positive rate")
    for j, (name, tally) in enumerate(tallies):
        true, false = (counts / counts[-1] for counts in tally.above)
        label = f"{plain(name, 24)} (AUC {ranking.auc(tally):.3f})"
        ax.plot(_thin(false), _thin(true), label=label, **line(j))
    ax.plot([0, 1], [0, 1], **_CHANCE)
    ax.legend(loc="lower right", fontsize="small")
    return ax


def precision_recall(found: Predictions, ax: Any = None) -> Any:
    ax = axes(ax, "Precision and recall", "recall", "precision")
    for j, k in enumerate(_classes(found)):
        tally = found.tally(k)
        precision, recall = ranking.precisions(tally), tally.above[0] / tally.totals[0]
        average = ranking.average_precision(tally)
        label = f"{plain(found.model.classes[k], 24)} (average precision {average:.3f})"
        ax.step(_thin(recall), _thin(np.r_[precision[0], precision]), label=label, **line(j))
    ax.set_ylim(0, 1.03)
    ax.legend(fontsize="small")
    return ax


def calibration(found: Predictions, ax: Any = None, bins: int = 10) -> Any:
    require(is_count(bins, 1), "bins", bins, "a whole number above 0")
    ax, top = axes(ax, "Calibration", "predicted probability", "observed share"), 0.0
    for j, k in enumerate(_classes(found)):
        p = found.probabilities[:, k]
        # Bins are half by count and half by width, so that neither crowds nor tails hide the rest.
        place = (np.searchsorted(np.sort(p), p) / len(p) + p / max(p.max(), 1e-300)) / 2
        weight, predicted, observed = (
            np.bincount((place * bins).astype(int), found.weight * v) for v in (1, p, found.y == k)
        )
        enough = weight >= min(5 * found.weight.mean(), weight.max())
        x, y = predicted[enough] / weight[enough], observed[enough] / weight[enough]
        ax.plot(x, y, marker="o", markersize=4, label=plain(found.model.classes[k], 24), **line(j))
        top = max(top, x.max(), y.max())
    ax.plot([0, top], [0, top], **_CHANCE)
    ax.legend(loc="upper left", fontsize="small")
    return ax


def confusion_matrix(found: Predictions, ax: Any = None) -> Any:
    _classes(found)
    ax, counts = axes(ax, "Confusion matrix", "predicted", "true"), found.confusion
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-300)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    size = "medium" if len(counts) < 6 else "x-small"
    if len(counts) <= 40:
        labels = [plain(label, 20) for label in found.model.classes]
        slant = _SLANTED if sum(map(len, labels)) > 35 else {}
        ax.set_xticks(range(len(counts)), labels, fontsize=size, **slant)
        ax.set_yticks(range(len(counts)), labels, fontsize=size)
    for (i, j), count in np.ndenumerate(counts) if len(counts) <= 10 else ():
        ink = "white" if shares[i, j] > 0.55 else "black"
        text = f"{count:,.0f}" if count >= 10 else f"{count:.3g}"
        ax.text(j, i, text, ha="center", va="center", color=ink, fontsize=size)
    return ax


def fitted_values(found: Predictions, ax: Any = None) -> Any:
    ax = axes(ax, "Predicted and true values", "predicted", "true")
    rows = spread_rows(len(found.y), 2 * _POINTS)
    ax.scatter(found.z[rows], found.y[rows], s=10, color=colour(0), alpha=0.5, linewidths=0)
    ax.plot(*2 * [[found.z.min(), found.z.max()]], **_CHANCE)
    return ax
