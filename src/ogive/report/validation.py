"""The figures of an evaluation, each with a line for every subgroup or outcome."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ogive.errors import InputError
from ogive.families.logit import sigmoid
from ogive.report.canvas import GREY, NO_EFFECT, axes, colour, line, plain
from ogive.report.quality import roc_lines
from ogive.types import Array
from ogive.validation import tables
from ogive.validation.lowess import Curve
from ogive.validation.tally import Tally

_SHOWN = 0.999  # of the weight: the axes end where so few rows are left that they show nothing


class Line(NamedTuple):
    label: str
    tally: Tally
    curve: Curve
    level: float


def _reach(lines: Sequence[Line]) -> float:
    """The highest probability that is worth showing."""
    if not lines:
        raise InputError("This plot needs up to 30 classes, and rows of at least two of them.")
    tallies = [own.tally for own in lines]
    ends = (np.searchsorted(np.cumsum(t.weights), _SHOWN * t.weights.sum()) for t in tallies)
    return max(float(sigmoid(t.scores[end])) for t, end in zip(tallies, ends, strict=True))


def _bars(table: Mapping[str, Array]) -> Array:
    return np.abs([table["ci_low"], table["ci_high"]] - table["observed"])


def calibration(lines: Sequence[Line], ax: Any = None) -> Any:
    reach = top = _reach(lines)
    ax = axes(ax, "Calibration", "predicted probability", "observed share")
    for j, own in enumerate(lines):
        x, y, low, high = tables.calibration_band(own.curve, own.level).values()
        ax.fill_between(x, low, high, color=colour(j), alpha=0.15, linewidth=0)
        ax.plot(x, y, label=plain(own.label, 24) if len(lines) > 1 else "lowess", **line(j))
        top = max(top, float(np.interp(reach, x, high)))
    if len(lines) == 1:
        table = tables.deciles(lines[0].tally, 10, lines[0].level)
        style = {"fmt": "o", "markersize": 3.5, "color": "black", "linewidth": 0.8}
        ax.errorbar(table["predicted"], table["observed"], _bars(table), label="deciles", **style)
        top = max(top, table["ci_high"].max())
    ax.plot([0, 1], [0, 1], **NO_EFFECT)
    ax.set(xlim=(0, min(1.03 * reach, 1) or 1), ylim=(0, min(1.03 * top, 1.01)))
    ax.legend(loc="upper left", fontsize="small")
    return ax


def roc(lines: Sequence[Line], ax: Any = None) -> Any:
    _reach(lines)
    return roc_lines([(own.label, own.tally) for own in lines], ax)


def decision(lines: Sequence[Line], ax: Any = None) -> Any:
    thresholds = np.linspace(0, min(max(_reach(lines), 1e-6), 0.99), 201)[1:]
    ax, top = axes(ax, "Decision curve", "threshold probability", "net benefit"), 0.0
    for j, own in enumerate(lines):
        table = tables.decision_curve(own.tally, thresholds)
        ax.plot(thresholds, table["net_benefit"], label=plain(own.label, 24), **line(j))
        ax.plot(thresholds, table["net_benefit_all"], ":", color=colour(j), linewidth=1)
        top = max(top, own.tally.totals[0] / sum(own.tally.totals))
    ax.plot([], [], ":", color=GREY if len(lines) > 1 else colour(0), label="act on all")
    ax.axhline(0, label="act on none", **NO_EFFECT)
    ax.set(xlim=(0, thresholds[-1]), ylim=(-0.15 * top, 1.08 * top))
    ax.legend(loc="upper right", fontsize="small")
    return ax


def deciles(table: Mapping[str, Array], measure: str, ax: Any = None) -> Any:
    ax, groups = axes(ax, "Deciles", "from the highest predictions down", measure), table["group"]
    errors = _bars(table) if "ci_low" in table else None
    style = {"color": colour(0), "alpha": 0.6, "error_kw": {"linewidth": 0.8}}
    ax.bar(groups, table["observed"], yerr=errors, label="observed", **style)
    ax.plot(groups, table["predicted"], "o", color=colour(1), markersize=5, label="predicted")
    ax.set_xticks(groups)
    ax.legend(fontsize="small")
    return ax
