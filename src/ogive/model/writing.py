"""Write the model file, which is JSON. docs/model-file.md describes it."""

import json
from dataclasses import fields
from itertools import chain
from os import PathLike
from typing import Any

import numpy as np

from ogive.data.output import replacing
from ogive.errors import InputError
from ogive.features.terms import Coded, Term, Words
from ogive.parameters import Parameters

FORMAT, VERSION = "ogive-model", 3


def save(model: Parameters, path: str | PathLike[str]) -> None:
    import msgspec

    document = to_json(model)
    try:
        if not all(
            np.isfinite(a).all() for a in chain((model.coef, model.intercept), *model.layers)
        ):
            raise ValueError("a coefficient is not finite")
        # msgspec writes floats ten times as fast, but lets through what JSON cannot hold.
        layers = msgspec.json.encode(document.pop("layers"))
        rest = json.dumps(document, allow_nan=False).encode()
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{path} was not written ({error}). A model's coefficients must be finite, and its "
            "`about` may hold only text, finite numbers, lists and dicts."
        ) from None
    with replacing(path) as file:
        file.write(rest.removesuffix(b"}") + b', "layers": ' + layers + b"}\n")


def to_json(model: Parameters) -> dict[str, Any]:
    schema, classes = model.schema, model.classes
    values = classes.astype(str) if classes.dtype.kind in "MmS" else classes
    labels = [label.item() if isinstance(label, np.generic) else label for label in values.tolist()]
    if not all(isinstance(label, str | int | float) for label in labels):
        raise InputError(
            "Only classes that are text, numbers or flags can be saved. Convert y first."
        )
    return {
        "format": FORMAT,
        "version": VERSION,
        "kind": model.family.kind,
        "link": model.family.link,
        "target": model.target,
        "classes": labels,
        "class_type": classes.dtype.str,
        "threshold": float(model.threshold),
        "about": model.about,
        "schema": {
            "n_inputs": schema.n_inputs,
            "input_names": schema.input_names,
            "numbers": [_fields(number) for number in schema.numbers],
            "factors": [_fields(factor) for factor in schema.factors],
            "terms": schema.terms and [_term_to_json(term) for term in schema.terms],
            "offset": schema.offset,
            "unseen": schema.unseen,
            "ticks": schema.ticks,
            "picture_side": schema.picture and schema.picture.side,
            "picture_extent": schema.picture and schema.picture.extent,
        },
        "profile": model.profile
        and {name: np.asarray(v).tolist() for name, v in _fields(model.profile).items()},
        "layers": [
            {"weights": np.asarray(weights).tolist(), "biases": np.asarray(biases).tolist()}
            for weights, biases in ((model.coef, model.intercept), *model.layers)
        ],
    }


def saved_fields(record: Any) -> list[str]:
    return [field.name for field in fields(record) if not field.metadata.get("unsaved")]


def _fields(record: Any) -> dict[str, Any]:
    return {name: getattr(record, name) for name in saved_fields(record)}


def _term_to_json(term: Term) -> dict[str, Any]:
    if isinstance(term, Coded):
        return {"type": "factor", "name": term.name, "reference": term.reference}
    if isinstance(term, Words):
        return {"type": "text", **_fields(term.text)}
    return {"type": "numeric", **_fields(term)}
