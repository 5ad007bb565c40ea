"""Which figures an evaluation has, and its page."""

from collections.abc import Sequence
from os import PathLike
from typing import Any

from ogive.job.judging import wording
from ogive.job.judging.judged import ALL, Judged, has_two_classes
from ogive.report import quality, validation
from ogive.report.figures import svg_figure
from ogive.report.page import write_html

Parts = Sequence[tuple[str, Judged]]
_MOST_LINES = 8  # each has a colour of its own


def _lines(chosen: list[tuple[str, Judged, str]]) -> list[validation.Line]:
    """The heaviest, in their own order, of these labels, rows and outcomes."""
    usable = [own for own in chosen if all(own[1].tallies[own[2]].totals)]
    heaviest = sorted(usable, key=lambda own: -own[1].tallies[own[2]].totals[0])[:_MOST_LINES]
    return [
        validation.Line(label, judged.tallies[outcome], judged.curve(outcome), judged.level)
        for label, judged, outcome in usable
        if (label, judged, outcome) in heaviest
    ]


def plots(parts: Parts) -> dict[str, tuple[Any, ...]]:
    """By name: a function that draws, and then its arguments."""
    whole = parts[0][1]
    model = whole.found.model
    if not model.family.has_classes:
        deciles = validation.deciles, whole.deciles(ALL), "mean"
        return {"calibration": (quality.fitted_values, whole.found), "deciles": deciles}
    if len(parts) > 1 and has_two_classes(model):
        lines = _lines([(label, own, ALL) for label, own in parts[1:]])
    else:
        labels = {ALL: "model"} if has_two_classes(model) else {}
        lines = _lines([(labels.get(name, name), whole, name) for name in whole.tallies])
    found: dict[str, tuple[Any, ...]] = {
        "calibration": (validation.calibration, lines),
        "roc": (validation.roc, lines),
        "decision": (validation.decision, lines),
    }
    if has_two_classes(model):
        found["deciles"] = validation.deciles, whole.deciles(ALL), "share of events"
    return found


def write_page(
    parts: Parts, by: str, title: str, notes: list[str], path: str | PathLike[str]
) -> None:
    whole = parts[0][1]
    model, measures = whole.found.model, wording.overall(whole)
    meanings = wording.MEANINGS | _own_meanings(whole)
    has_one_score = has_two_classes(model) or not model.family.has_classes
    has_lines = len(parts) > 1 and has_two_classes(model)

    def figures(chosen: Parts, skipped: str = "") -> list[dict[str, str]]:
        drawn = (own for name, own in plots(chosen).items() if name != skipped)
        return [svg_figure(*own) for own in drawn if own[1]]

    write_html(
        "evaluation.html",
        path,
        title=title,
        headline=wording.headline(whole),
        notes=notes,
        level=f"{100 * whole.level:g}%",
        measures=measures | {"meaning": [meanings[name] for name in measures["measure"]]},
        curves=figures(parts[:1]),
        outcomes=wording.by_outcome(whole),
        deciles=has_one_score and {name: own.tolist() for name, own in whole.deciles(ALL).items()},
        confusion=wording.confusion(whole),
        by=by,
        subgroups=wording.by_subgroup(parts, by),
        subgroup_curves=has_lines and figures(parts, "deciles"),
        most_lines=_MOST_LINES if len(parts) > _MOST_LINES + 1 else None,
    )


def _own_meanings(whole: Judged) -> dict[str, str]:
    model = whole.found.model
    if model.family.is_ordered:
        return {
            "auc": "The chance that a row outranks one at a lower level: Harrell's c.",
            "brier": "The mean of the splits' Brier scores: the ranked probability score.",
        }
    if len(model.classes) > 2:
        return {
            "auc": "The mean, over the classes, of each one's AUC against the rest.",
            "brier": "The sum of the classes' Brier scores. Lower is better.",
        }
    return {}
