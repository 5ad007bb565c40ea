"""The report: one HTML page that needs no other file."""

from os import PathLike
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader

from ogive.data import progress
from ogive.data.output import replacing
from ogive.features.terms import Words
from ogive.inference.formatting import shown
from ogive.inference.penalised import effect_summary
from ogive.inference.summary import title_of
from ogive.report.figures import check_figures, effect_figures, quality_figures
from ogive.selection.assessment import Assessment, predictions_on
from ogive.selection.diagnosis import Diagnosis
from ogive.selection.quality import MEASURES, quality_columns
from ogive.selection.refits import Refitted
from ogive.selection.refitting import diagnosis_of

_MOST_ROWS = 200


def _top_words(assessment: Assessment) -> dict[str, list[str]]:
    model, rows = assessment.model, []
    if model.layers or not model.schema.of_kind(Words):
        return {}
    labels = list(map(str, model.classes))
    labels = labels if labels and not model.family.is_ordered else ["lower", "higher"]
    weights = (-model.coef[0], model.coef[0]) if len(model.coef) == 1 else model.coef
    sides = list(zip(labels, weights, strict=True))
    for term, span in model.schema.of_kind(Words):
        for label, coef in sides:
            top = [j for j in np.argsort(-coef[span])[:12] if coef[span][j] > 0]
            rows.append((term.name, label, ", ".join(term.text.words[j] for j in top)))
    names = ("column", "outcome", "top words") if rows else ()
    return {name: [row[j] for row in rows] for j, name in enumerate(names)}


def _headline(scores: dict[str, dict[str, float]]) -> str:
    if "r2" in scores:
        rmse = scores["rmse"]
        return (
            f"On rows that it had not seen, the model's typical error is {shown(rmse['model'])}, "
            f"against {shown(rmse['baseline'])} for always guessing the mean."
        )
    accuracy = scores["accuracy"]
    text = (
        f"On rows that it had not seen, the model is right {accuracy['model']:.1%} of the time, "
        f"against {accuracy['baseline']:.1%} for always guessing the commonest class."
    )
    if "auc" in scores:
        auc = scores["auc"]["model"]
        text += f" Given one row of each class, it ranks them correctly {auc:.1%} of the time."
    return text


def _losses(assessment: Assessment, diagnosis: Diagnosis | None) -> dict[str, Any]:
    """The held-out loss is the quality table's, although the curves may be of fewer rows."""
    name = "log_loss" if assessment.model.family.has_classes else "rmse"
    if diagnosis is None:
        fitted = predictions_on(assessment.model, assessment.problem.dataset)
        training = fitted.mean(fitted.losses)
    else:
        training = diagnosis.training_loss
    training = training**0.5 if name == "rmse" else training
    return {"measure": name.replace("_", " "), "training": training, **assessment.quality()[name]}


def write_page(assessment: Assessment, path: str | PathLike[str], ci: str | None = None) -> None:
    model, regression = assessment.model, assessment.regression
    has_no_penalty = isinstance(assessment, Refitted)  # to vary, as a diagnosis would
    diagnosis = None if has_no_penalty else diagnosis_of(assessment)
    progress.stage("Drawing the report")
    scores = assessment.quality()
    summary = regression.summary(ci) if regression is not None else None
    write_html(
        "page.html",
        path,
        title=title_of(model),
        is_statistical=regression is not None,
        headline=scores and _headline(scores),
        notes=[
            *map(str, filter(None, [assessment.warning])),
            *assessment.notes,
            *(regression.estimates.notes if summary else ()),
        ],
        facts=[*assessment.facts().items(), *(summary.facts if summary else ())],
        columns=assessment.columns
        and {"column": list(assessment.columns), "use": list(assessment.columns.values())},
        quality=scores
        and quality_columns(scores) | {"meaning": [MEASURES[name] for name in scores]},
        quality_figures=quality_figures(assessment),
        effect_figures=effect_figures(assessment, ci),
        words=_top_words(assessment),
        effects=summary or effect_summary(assessment.problem, model, _MOST_ROWS),
        penalised=summary is None and not model.schema.shapes,
        diagnosis=diagnosis,
        losses=_losses(assessment, diagnosis) if diagnosis or (has_no_penalty and scores) else None,
        scheme=assessment.scheme,
        test=assessment.test,
        converged=assessment.warning is None,
        checks=check_figures(assessment.history, diagnosis),
    )


def write_html(template: str, path: str | PathLike[str], **values: Any) -> None:
    loader = PackageLoader("ogive.report", ".")
    environment = Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["shown"] = shown
    environment.globals["zip"] = zip
    page = environment.get_template(template).render(values)
    with replacing(path) as file:
        file.write(page.encode(errors="replace"))
