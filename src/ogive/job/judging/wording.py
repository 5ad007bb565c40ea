"""An evaluation as tables and notes to read, for the terminal, a notebook and the page alike."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from ogive.errors import Message, Option, listed
from ogive.inference.formatting import Formatted, shown
from ogive.job.judging.judged import ALL, MOST_OUTCOMES, Judged, has_two_classes
from ogive.selection.quality import MEASURES
from ogive.validation.measures import Measure

Columns = dict[str, Any]
MEANINGS = MEASURES | {
    "gini": "Twice the AUC, less 1. Also called Somers' D, or the accuracy ratio.",
    "ks": "The widest gap between the two classes' distributions of scores.",
    "average_precision": "The area under the curve of precision against recall.",
    "brier": "The mean squared error of the probabilities. Lower is better.",
    "calibration_in_the_large": "Ideally 0. Above 0, predictions are too low on the whole.",
    "calibration_intercept": "Ideally 0. Fitted together with the slope.",
    "calibration_slope": "Ideally 1. Below 1, predictions are too extreme.",
    "e_avg": "How far a probability is from the calibration curve, on average.",
    "e_90": "The same distance, at the 90th percentile.",
    "e_max": "The same distance, at its greatest.",
    "flagged": "The share of rows above the threshold.",
    "precision": "The share of the flagged rows that are events.",
    "recall": "The share of the events that are flagged. Also called sensitivity.",
    "specificity": "The share of the other rows that are not flagged.",
    "cost": "The mean cost of a row's error.",
}
# What is shown side by side for subgroups and classes, under headings that fit a line.
_BRIEF = {
    "auc": "auc",
    "ks": "ks",
    "brier": "brier",
    "rmse": "rmse",
    "r2": "r2",
    "calibration_in_the_large": "in_the_large",
    "calibration_slope": "slope",
    "precision": "precision",
    "recall": "recall",
    "cost": "cost",
}
_FEW_EVENTS = 10  # with fewer, the normal approximation behind the intervals is poor


def _tidy(value: float) -> float:
    """A measure that is 0 but for rounding, as calibration is on the training rows, shows as 0."""
    return Formatted.of(value, "0") if abs(value) < 1e-7 else value


def overall(judged: Judged) -> Columns:
    own = judged.measures[ALL]
    tidy = _tidy if judged.found.model.family.has_classes else float
    columns = {"measure": list(own), "estimate": [tidy(m.estimate) for m in own.values()]}
    if all(math.isnan(m.ci_low) for m in own.values()):
        return columns
    return columns | {end: [getattr(m, end) for m in own.values()] for end in ("ci_low", "ci_high")}


def _side_by_side(rows: Sequence[dict[str, Measure]]) -> Columns:
    columns = {}
    for term in filter(rows[0].__contains__, _BRIEF):
        columns[_BRIEF[term]] = [_brief(own[term].estimate) for own in rows]
        if term == "auc" and not math.isnan(rows[0][term].ci_low):
            columns["auc_low"] = [_brief(own[term].ci_low) for own in rows]
            columns["auc_high"] = [_brief(own[term].ci_high) for own in rows]
    return columns


def _brief(value: float) -> float:
    return Formatted.of(value, f"{value:z.3f}") if abs(value) < 100 else value


def by_outcome(judged: Judged) -> Columns:
    rows = [own for outcome, own in judged.measures.items() if outcome != ALL]
    if not rows:
        return {}
    events = [tally.totals[0] for tally in judged.tallies.values()]
    return {"outcome": list(judged.tallies), "events": events} | _side_by_side(rows)


def by_subgroup(parts: Sequence[tuple[str, Judged]], name: str) -> Columns:
    if len(parts) == 1:
        return {}
    columns: Columns = {"rows": [own.found.weight.sum() for _, own in parts]}
    if has_two_classes(parts[0][1].found.model):
        columns["events"] = [own.tallies[ALL].totals[0] for _, own in parts]
    rows = [own.measures[ALL] for _, own in parts]
    columns |= _side_by_side(rows)
    if not parts[0][1].found.model.family.has_classes:  # amounts may have any size
        columns |= {_BRIEF[t]: [own[t].estimate for own in rows] for t in _BRIEF if t in rows[0]}
    return with_first(name, [label for label, _ in parts], columns)


def with_first(name: str, labels: list[str], columns: Columns) -> Columns:
    """A user's column may have the name of one of ours, and then gets "by_" before it."""
    return {f"by_{name}" if name in columns else name: labels} | columns


def confusion(judged: Judged) -> Columns:
    labels = list(map(str, judged.found.model.classes))
    if not 0 < len(labels) <= MOST_OUTCOMES:
        return {}
    return {"true \\ predicted": labels} | dict(zip(labels, judged.found.confusion.T, strict=True))


def headline(judged: Judged) -> str:
    own, model = judged.measures[ALL], judged.found.model
    if "rmse" in own:
        first = f"The typical error is {shown(own['rmse'].estimate)}, and R² is "
        first += shown(own["r2"].estimate)
    else:
        first = f"The AUC is {_with_interval(own['auc'], judged.level)}"
    if model.family.has_classes and not has_two_classes(model):
        return f"{first}, and {own['accuracy'].estimate:.1%} of rows are predicted rightly."
    slope = _with_interval(own["calibration_slope"], judged.level)
    return f"{first}. The calibration slope is {slope}, and would ideally be 1."


def _with_interval(measure: Measure, level: float) -> str:
    if math.isnan(measure.estimate):
        return "undefined"
    limits = f" ({100 * level:g}% interval {measure.ci_low:.3f} to {measure.ci_high:.3f})"
    return f"{measure.estimate:.3f}" + limits * (not math.isnan(measure.ci_low))


def cautions(parts: Sequence[tuple[str, Judged]]) -> Iterator[str]:
    """Why a measure is absent, or not to be relied on."""
    whole = parts[0][1]
    model = whole.found.model
    if len(model.classes) > MOST_OUTCOMES:
        yield f"With over {MOST_OUTCOMES} classes, they are not measured one by one."
    if whole.costs is not None:
        best = whole.costs[0] / sum(whole.costs)
        if not math.isclose(best, model.threshold, rel_tol=0.01):
            template = "The cost is at the threshold {:.4g}. These costs call for {}."
            yield Message(template, model.threshold, Option("threshold", float(f"{best:.4g}")))
    found: dict[str, list[str]] = {}
    for label, judged in parts:
        for outcome, tally in judged.tallies.items():
            if not all(tally.totals):
                reason = "The rows are all of one class, so AUC and calibration are undefined"
            elif math.isnan(judged.measures[outcome]["calibration_slope"].estimate):
                reason = "The classes' scores do not overlap, so there is no calibration slope"
            elif min(tally.sizes) < _FEW_EVENTS:
                reason = f"A class has under {_FEW_EVENTS} rows, so the intervals are unreliable"
            else:
                continue
            place = ": ".join(own for own in (label, outcome) if own != ALL)
            found.setdefault(reason, []).append(place)
    for reason, places in found.items():
        yield f"{reason}." if "" in places else f"{reason} for {listed(places)}."
