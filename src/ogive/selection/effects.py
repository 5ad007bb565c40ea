"""A penalised fit's largest effects, on a scale on which they can be compared."""

from typing import Any

import numpy as np

from ogive.selection.assessment import Assessment


def largest_effects(assessment: Assessment, most: int) -> dict[str, Any]:
    """Columns of a table. Pixels and a network's weights have no meaning one by one."""
    model = assessment.model
    if model.layers or model.schema.picture is not None or not model.coef.size:
        return {}
    effects = assessment.effects().ravel()
    chosen = np.argsort(-np.abs(effects), kind="stable")[:most]
    outputs, places = np.divmod(chosen, model.coef.shape[1])
    names, estimates = model.names, model.coef.ravel()[chosen]
    columns = {"term": [names[j] for j in places], "estimate": estimates, "effect": effects[chosen]}
    if len(model.coef) > 1:
        return {"outcome": [str(model.classes[k]) for k in outputs]} | columns
    return columns | (
        {"odds_ratio": np.exp(effects[chosen].clip(max=700))} if model.kind == "binomial" else {}
    )
