"""The report's figures, as SVG with their captions."""

import base64
import io
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from ogive.data.labels import Labels
from ogive.features.terms import Words
from ogive.inference.curves import shown_curves
from ogive.inference.formatting import shown
from ogive.inference.penalised import effect_summary
from ogive.inference.ratios import comparisons
from ogive.inference.shapes import notable
from ogive.model.model import Model
from ogive.report import curves, effects, quality, shapes, smooths, validation
from ogive.report.boundary import decision_boundary
from ogive.report.canvas import height_of
from ogive.selection.assessment import Assessment
from ogive.selection.diagnosis import Diagnosis
from ogive.types import Array


def _largest(columns: Mapping[str, Any], measure: str, title: str, ax: Any) -> Any:
    outcomes = [f"{label}: " for label in columns.get("outcome", ())] or [""] * len(columns["term"])
    rows = zip(outcomes, columns["term"], columns["change"], strict=True)
    names = [f"{outcome}{term} ({change})" for outcome, term, change in rows]
    return effects.bars(names, columns["effect"], measure, ax, title)


def _importance(names: list[str], sizes: Array, ax: Any) -> Any:
    return effects.bars(names, sizes, "standard deviation of its effect", ax, "Importance")


_MOST_SHAPES = 24
_OF_A_PAIR = "What the pair adds to its columns' own effects. Grey cells had no rows."
_CAPTIONS: dict[Callable[..., Any], str] = {
    quality.fitted_values: "Points on the dashed line are predicted exactly.",
    quality.roc: "The further above the dashed line, the better the model ranks the rows.",
    quality.calibration: "Near the dashed line, the probabilities can be taken at their word.",
    quality.confusion_matrix: "Right predictions lie on the diagonal.",
    quality.precision_recall: "How many of the flagged rows are right, as more are found.",
    validation.roc: "The further above the dashed line, the better the model ranks the rows.",
    validation.calibration: (
        "Near the dashed line, the probabilities can be taken at their word. A band is pointwise."
    ),
    validation.decision: "The model is of use where it is above both acting on all and on none.",
    validation.deciles: "The dots should be near the tops of the bars.",
    decision_boundary: "The line is where the prediction changes.",
    effects.weight_picture: "Bright colours raise the score, and dark ones lower it.",
    effects.forest: "An interval that crosses the dashed line is compatible with no effect.",
    effects.curve: "The effect of this column through all of its terms.",
    smooths.smooth: "This term alone. A band is pointwise 95%, and marks show where the rows are.",
    _largest: (
        "The effect of the change in brackets: a standard deviation, or from the reference level. "
        "These are associations, and not causes."
    ),
    _importance: "How much each term moves the predictions. These are not causes.",
    shapes.shape: "Against the average, with 95% limits. Grey bars show where the rows are.",
    curves.cost_history: "The cost at each step of the final fit.",
    curves.learning_curve: "A gap that stays wide means overfitting.",
    curves.validation_curve: "The model is more flexible to the right.",
}


def svg_figure(
    draw: Callable[..., Any], *subject: Any, height: float = 3.7, **options: Any
) -> dict[str, str]:
    figure, image = Figure((5.0, height), layout="constrained"), io.BytesIO()
    ax = draw(*subject, ax=figure.subplots(), **options)
    with warnings.catch_warnings():  # the browser draws the text, so it needs no glyphs from here
        warnings.filterwarnings("ignore", "Glyph")
        with rc_context({"svg.fonttype": "none", "svg.hashsalt": "ogive"}):
            figure.savefig(image, format="svg", metadata={"Date": None, "Creator": None})
    data = base64.b64encode(image.getvalue()).decode()
    return {"title": ax.get_title(), "caption": _CAPTIONS[draw], "data": data}


def quality_figures(assessment: Assessment) -> list[dict[str, str]]:
    found, model, sample = assessment.held_out, assessment.model, assessment.problem.sample
    if found is None:
        return []
    if not model.family.has_classes:
        return [svg_figure(quality.fitted_values, found)]
    figures = [
        svg_figure(quality.roc, found),
        svg_figure(quality.calibration, found),
        svg_figure(quality.confusion_matrix, found, height=3.7 if len(model.classes) < 8 else 5),
        svg_figure(quality.precision_recall, found),
    ]
    schema = model.schema
    if schema.n_inputs == 2 and not schema.factors and not schema.of_kind(Words):
        y = sample.y.classes[sample.y.codes] if isinstance(sample.y, Labels) else None
        X = sample.X
        if not schema.input_names and hasattr(X, "columns"):
            X = np.column_stack(list(X.columns.values()))
        figures.append(svg_figure(decision_boundary, model, X, y))
    return figures


def effect_figures(assessment: Assessment, ci: str | None = None) -> list[dict[str, str]]:
    model = assessment.model
    if model.schema.picture is not None:
        outputs = range(min(len(model.coef), 12))
        return [svg_figure(effects.weight_picture, model, output=k) for k in outputs]
    if model.layers or not model.coef.size:
        return []
    if model.schema.shapes:
        return _shape_figures(model)
    regression, figures = assessment.regression, []
    if regression is not None:
        rows, notes = effects.forest_rows(regression)
        if len(rows):
            height = 1.4 + 0.2 * len(rows) + height_of(notes)
            figures.append(svg_figure(effects.forest, regression, height=height, ci=ci))
    elif (summary := effect_summary(assessment.problem, model, 20)) is not None:
        measure = f"effect on the {model.family.scale}"
        n, every = len(summary.columns["term"]), len(comparisons(model).listed)
        title = "The effects" if n == every else f"The {n} largest of {every:,} effects"
        if n:
            figures.append(
                svg_figure(_largest, summary.columns, measure, title, height=1.4 + 0.2 * n)
            )
    model = regression.estimates.model if regression is not None else model
    names = smooths.panel_names(regression)[:_MOST_SHAPES]
    figures += [svg_figure(smooths.smooth, regression, name) for name in names]
    for curve in shown_curves(model, assessment.problem.sample):
        if curve.number.name not in smooths.smoothed_columns(regression):
            figures.append(svg_figure(effects.curve, regression or assessment, curve.number.name))
    return figures


def _shape_figures(model: Model) -> list[dict[str, str]]:
    """In order of importance."""
    if not (views := notable(model.shapes())[:_MOST_SHAPES]):
        return []
    names, sizes = [view.name for view in views], np.array([view.importance for view in views])
    figures = [svg_figure(_importance, names, sizes, height=max(3.7, 1.2 + 0.17 * len(views)))]
    for view in views:
        figure = svg_figure(shapes.shape, model, view, limits=shapes.limits_of(views))
        caption = _OF_A_PAIR if len(view.axes) == 2 else figure["caption"]
        figures.append(figure | {"caption": f"Importance {shown(view.importance)}. {caption}"})
    return figures


def check_figures(history: Array, diagnosis: Diagnosis | None) -> list[dict[str, str]]:
    figures = [svg_figure(curves.cost_history, history)] if len(history) else []
    if diagnosis is not None:
        figures.append(svg_figure(curves.learning_curve, diagnosis))
        if diagnosis.validation_curve is not None:
            figures.append(svg_figure(curves.validation_curve, diagnosis))
    return figures
