"""Results on standard output."""

import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ogive.inference.shapes import overview
from ogive.inference.summary import coefficient_columns
from ogive.model.model import Model


def as_rows(columns: Mapping[str, Any]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def model_as_json(model: Model) -> dict[str, Any]:
    facts: dict[str, Any] = {
        "kind": model.kind,
        "link": model.link,
        "target": model.target,
        "classes": model.classes.tolist(),
        "threshold": model.threshold,
    }
    facts |= model.family.parameters()
    if views := model.shapes():
        facts["terms"] = as_rows(overview(views))
    if groups := model.schema.groups:
        facts["groups"] = {own.name: len(own.effects) for own in groups}
    return facts | model.about | {"coefficients": as_rows(coefficient_columns(model))}


def as_json(value: Any) -> str:
    def plain(own: Any) -> Any:
        if isinstance(own, dict):
            return {key: plain(inner) for key, inner in own.items()}
        if isinstance(own, list):
            return list(map(plain, own))
        own = own.item() if isinstance(own, np.generic) else own
        return None if isinstance(own, float) and not math.isfinite(own) else own

    return json.dumps(plain(value), indent=1, default=str)
