"""A penalised fit's largest effects, on a scale on which they can be compared."""

from typing import Any

import numpy as np

from ogive.features.terms import Words
from ogive.fitting.problem import Problem
from ogive.inference import ratios
from ogive.inference.formatting import Summary, shown
from ogive.inference.summary import (
    curve_notes,
    has_ratios,
    model_curves,
    output_labels,
    ratio_columns,
    summarise_shapes,
    title_of,
)
from ogive.model.model import Model
from ogive.types import Array


def _steps(problem: Problem) -> Array:
    """A typical change in each feature: 1 for a 0/1 column, or else its standard deviation."""
    mean, spread = (own[np.argsort(problem.schema.order)] for own in problem.moments)
    # Among values from 0 to 1, only a 0/1 column has so large a variance.
    return np.where(np.isclose(spread**2, mean * (1 - mean), 1e-6, 0), 1.0, spread)


def effect_summary(problem: Problem, model: Model, most: int) -> Summary | None:
    """None for pixels and for a network's weights, which have no meaning one by one."""
    schema = model.schema
    if schema.shapes:
        return summarise_shapes(model, most)
    if model.layers or schema.picture is not None or not model.coef.size:
        return None
    found, steps = ratios.comparisons(model), _steps(problem)
    steps = np.where(np.array(found.against, bool), 1.0, steps)
    effects = found.coef * steps
    outputs, places = found.largest(effects, most)
    if not effects.any():  # as when a lasso has removed every column
        return None
    is_word = np.zeros(schema.width, bool)
    for _, span in schema.of_kind(Words) if schema.terms else ():
        is_word[span] = True

    def change(j: int) -> str:
        if found.against[j]:
            return f"from {found.against[j]}"
        return "word alone" if is_word[j] else f"+{shown(steps[j])}"

    names, labels = model.names, output_labels(model)
    columns: dict[str, Any] = {"outcome": [labels[k] for k in outputs]} if len(effects) > 1 else {}
    columns |= {
        "term": [names[j] for j in places],
        "estimate": model.coef[outputs, places],
        "change": list(map(change, places)),
        "effect": effects[outputs, places],
    }
    if has_ratios(model):
        columns |= ratio_columns(model, {"estimate": columns["effect"]}, ~found.of_curves[places])
    curves = model_curves(model, problem.sample)
    scale = f"the {model.family.scale}"
    if model.family.outputs_are_coupled:
        scale = f"the class's {model.family.scale}, against the average class"
    notes = [
        f"The estimate is the coefficient. The effect is that of the change on {scale}.",
        "A number changes by a standard deviation, a 0/1 column by 1, and a factor from its "
        "reference level.",
        *ratios.reading_notes(model, compared=True),
        *curve_notes(model, len(curves)),
    ]
    if (every := len(found.listed)) > most:
        notes.append(f"The {most} largest of {every:,} effects. `ogive show` has every term.")
    return Summary(title_of(model), columns, (), notes, None, curves)
