"""The report's figures, as SVG with their captions."""

import base64
import io
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from ogive.data.labels import Labels
from ogive.features.terms import Words
from ogive.report import curves, effects, quality
from ogive.report.boundary import decision_boundary
from ogive.selection.assessment import Assessment
from ogive.selection.diagnosis import Diagnosis
from ogive.selection.effects import largest_effects
from ogive.types import Array


def _largest(values: dict[str, Any], measure: str, ax: Any) -> Any:
    names = values["term"]
    if "outcome" in values:
        names = [f"{label}: {name}" for label, name in zip(values["outcome"], names, strict=True)]
    effects.bars(names, values["effect"], measure, ax, 20).set_title("The largest effects")
    return ax


_CAPTIONS: dict[Callable[..., Any], str] = {
    quality.fitted_values: "Points on the dashed line are predicted exactly.",
    quality.roc: "The further above the dashed line, the better the model ranks the rows.",
    quality.calibration: "Near the dashed line, the probabilities can be taken at their word.",
    quality.confusion_matrix: "Right predictions lie on the diagonal.",
    quality.precision_recall: "How many of the flagged rows are right, as more are found.",
    decision_boundary: "The line is where the prediction changes.",
    effects.weight_picture: "Bright colours raise the score, and dark ones lower it.",
    effects.forest: "An interval that crosses the dashed line is compatible with no effect.",
    _largest: (
        "For a number, the effect of one standard deviation. "
        "These are associations, and not causes."
    ),
    curves.cost_history: "The cost at each step of the final fit.",
    curves.learning_curve: "A gap that stays wide means overfitting.",
    curves.validation_curve: "The model is more flexible to the right.",
}


def _figure(
    draw: Callable[..., Any], *subject: Any, height: float = 3.7, **options: Any
) -> dict[str, str]:
    figure, image = Figure((5.0, height), layout="constrained"), io.BytesIO()
    ax = draw(*subject, ax=figure.subplots(), **options)
    with warnings.catch_warnings():  # the browser draws the text, so it needs no glyphs from here
        warnings.filterwarnings("ignore", "Glyph")
        with rc_context({"svg.fonttype": "none", "svg.hashsalt": "ogive"}):
            figure.savefig(image, format="svg", metadata={"Date": None, "Creator": None})
    return {
        "title": ax.get_title(),
        "caption": _CAPTIONS[draw],
        "data": base64.b64encode(image.getvalue()).decode(),
    }


def quality_figures(assessment: Assessment) -> list[dict[str, str]]:
    found, model, sample = assessment.held_out, assessment.model, assessment.problem.sample
    if found is None:
        return []
    if model.kind == "linear":
        return [_figure(quality.fitted_values, found)]
    figures = [
        _figure(quality.roc, found),
        _figure(quality.calibration, found),
        _figure(quality.confusion_matrix, found, height=3.7 if len(model.classes) < 8 else 5),
        _figure(quality.precision_recall, found),
    ]
    schema = model.schema
    if schema.n_inputs == 2 and not schema.factors and not schema.of_kind(Words):
        y = sample.y.classes[sample.y.codes] if isinstance(sample.y, Labels) else None
        X = (
            sample.X
            if schema.input_names or not hasattr(sample.X, "columns")
            else np.column_stack(list(sample.X.columns.values()))
        )
        figures.append(_figure(decision_boundary, model, X, y))
    return figures


def effect_figures(assessment: Assessment) -> list[dict[str, str]]:
    model = assessment.model
    if model.schema.picture is not None:
        outputs = range(min(len(model.coef), 12))
        return [_figure(effects.weight_picture, model, output=k) for k in outputs]
    if model.layers or not model.coef.size:
        return []
    if assessment.regression is not None:
        height = 1.4 + 0.2 * min(model.coef.size, 40)
        return [_figure(effects.forest, assessment.regression, height=height)]
    values = largest_effects(assessment, 20)
    measure = "effect" if model.kind == "linear" else "effect on the log-odds"
    return [_figure(_largest, values, measure, height=1.4 + 0.2 * len(values["term"]))]


def check_figures(history: Array, diagnosis: Diagnosis | None) -> list[dict[str, str]]:
    figures = [_figure(curves.cost_history, history)] if len(history) else []
    if diagnosis is not None:
        figures.append(_figure(curves.learning_curve, diagnosis))
        if diagnosis.validation_curve is not None:
            figures.append(_figure(curves.validation_curve, diagnosis))
    return figures
