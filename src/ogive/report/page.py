"""The report: one HTML page that needs no other file."""

import base64
import io
import warnings
from collections.abc import Callable
from functools import partial
from importlib.resources import files
from os import PathLike
from typing import Any

import numpy as np
from jinja2 import Environment
from matplotlib import rc_context
from matplotlib.figure import Figure

from ogive.data.labels import Labels
from ogive.data.output import replacing
from ogive.features.terms import Words
from ogive.inference.summary import shown, title_of
from ogive.report import curves, effects, quality
from ogive.report.boundary import decision_boundary
from ogive.selection.assessment import Assessment, largest_effects
from ogive.selection.quality import MEASURES, quality_columns

_MOST_ROWS = 200


def _figure(
    draw: Callable[..., Any], caption: str, height: float = 3.7, width: float = 5.0
) -> dict[str, str]:
    figure, image = Figure((width, height), layout="constrained"), io.BytesIO()
    ax = draw(ax=figure.subplots())
    with warnings.catch_warnings():  # the browser draws the text, so it needs no glyphs from here
        warnings.filterwarnings("ignore", "Glyph")
        with rc_context({"svg.fonttype": "none", "svg.hashsalt": "ogive"}):
            figure.savefig(image, format="svg", metadata={"Date": None, "Creator": None})
    return {
        "title": ax.get_title(),
        "caption": caption,
        "data": base64.b64encode(image.getvalue()).decode(),
    }


def _quality_figures(assessment: Assessment) -> list[dict[str, str]]:
    found, model, sample = assessment.held_out, assessment.model, assessment.problem.sample
    if found is None:
        return []
    if model.kind == "linear":
        return [
            _figure(
                partial(quality.fitted_values, found),
                "Points on the dashed line are predicted exactly.",
            )
        ]
    figures = [
        _figure(
            partial(quality.roc, found),
            "The further above the dashed line, the better the model ranks the rows.",
        ),
        _figure(
            partial(quality.calibration, found),
            "Near the dashed line, the probabilities can be taken at their word.",
        ),
        _figure(
            partial(quality.confusion_matrix, found),
            "Right predictions lie on the diagonal.",
            3.7 if len(model.classes) < 8 else 5,
        ),
        _figure(
            partial(quality.precision_recall, found),
            "How many of the flagged rows are right, as more are found.",
        ),
    ]
    schema = model.schema
    if schema.n_inputs == 2 and not schema.factors and not schema.of_kind(Words):
        y = sample.y.classes[sample.y.codes] if isinstance(sample.y, Labels) else None
        X = (
            sample.X
            if schema.input_names or not hasattr(sample.X, "columns")
            else np.column_stack(list(sample.X.columns.values()))
        )
        figures.append(
            _figure(
                partial(decision_boundary, model, X, y), "The line is where the prediction changes."
            )
        )
    return figures


def _effect_figures(assessment: Assessment) -> list[dict[str, str]]:
    model = assessment.model
    if model.schema.picture is not None:
        caption = "Bright colours raise the score, and dark ones lower it."
        return [
            _figure(partial(effects.weight_picture, model, output=k), caption)
            for k in range(min(len(model.coef), 12))
        ]
    if model.layers or not model.coef.size:
        return []
    if assessment.regression is not None:
        caption = "An interval that crosses the dashed line is compatible with no effect."
        return [
            _figure(
                partial(effects.forest, assessment.regression),
                caption,
                1.4 + 0.2 * min(model.coef.size, 40),
            )
        ]
    values = largest_effects(assessment, 20)
    names = values["term"]
    names = (
        [f"{label}: {name}" for label, name in zip(values["outcome"], names, strict=True)]
        if "outcome" in values
        else names
    )
    measure = "effect" if model.kind == "linear" else "effect on the log-odds"
    caption = (
        "For a number, the effect of one standard deviation. "
        "These are associations, and not causes."
    )

    def draw(ax: Any) -> Any:
        effects.bars(names, values["effect"], measure, ax, 20).set_title("The largest effects")
        return ax

    return [_figure(draw, caption, 1.4 + 0.2 * len(names))]


def _top_words(assessment: Assessment) -> dict[str, list[str]]:
    model, rows = assessment.model, []
    sides = list(zip(map(str, model.classes), model.coef, strict=False))
    if len(model.coef) == 1:
        sides = list(
            zip(
                map(str, model.classes) if len(model.classes) else ("lower", "higher"),
                (-model.coef[0], model.coef[0]),
                strict=True,
            )
        )
    for term, span in () if model.layers else model.schema.of_kind(Words):
        for label, coef in sides:
            top = [j for j in np.argsort(-coef[span])[:12] if coef[span][j] > 0]
            rows.append((term.name, label, ", ".join(term.text.words[j] for j in top)))
    return dict(
        zip(("column", "outcome", "top words"), map(list, zip(*rows, strict=True)), strict=False)
    )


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


def write_page(assessment: Assessment, path: str | PathLike[str]) -> None:
    model, diagnosis, regression = assessment.model, assessment.diagnosis(), assessment.regression
    scores = assessment.held_out.quality() if assessment.held_out else {}
    summary = regression.summary() if regression is not None else None
    checks = (
        [
            _figure(
                partial(curves.cost_history, assessment.history),
                "The cost at each step of the final fit.",
            )
        ]
        if len(assessment.history)
        else []
    )
    if diagnosis is not None:
        checks.append(
            _figure(
                partial(curves.learning_curve, diagnosis),
                "A gap that stays wide means overfitting.",
            )
        )
        if diagnosis.validation_curve is not None:
            checks.append(
                _figure(
                    partial(curves.validation_curve, diagnosis),
                    "The model is more flexible to the right.",
                )
            )
    environment = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["shown"] = shown
    environment.globals["zip"] = zip
    page = environment.from_string(
        files(__package__).joinpath("page.html").read_text("utf-8")
    ).render(
        title=title_of(model),
        headline=scores and _headline(scores),
        notes=[
            *map(str, filter(None, [assessment.warning])),
            *assessment.notes,
            *(summary.notes if summary else ()),
        ],
        facts=[*assessment.facts().items(), *(summary.facts if summary else ())],
        columns=assessment.columns
        and {"column": list(assessment.columns), "use": list(assessment.columns.values())},
        quality=scores
        and quality_columns(scores) | {"meaning": [MEASURES[name] for name in scores]},
        quality_figures=_quality_figures(assessment),
        effect_figures=_effect_figures(assessment),
        words=_top_words(assessment),
        effects=summary.columns if summary else largest_effects(assessment, _MOST_ROWS),
        penalised=summary is None,
        diagnosis=diagnosis,
        converged=assessment.warning is None,
        checks=checks,
    )
    with replacing(path) as file:
        file.write(page.encode(errors="replace"))
