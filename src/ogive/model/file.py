"""The model file: JSON that is only ever read as data. docs/model-file.md describes it."""

import json
from dataclasses import fields
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from ogive.data.output import replacing
from ogive.errors import InputError
from ogive.families import FAMILIES
from ogive.features.terms import Coded, Term, Words
from ogive.model.document import check, family_name, from_json, short_integer
from ogive.model.model import Model

FORMAT, VERSION = "ogive-model", 3


def save(model: Model, path: str | PathLike[str]) -> None:
    document = to_json(model)
    try:
        text = json.dumps(document, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{path} was not written ({error}). A model's coefficients must be finite, and its "
            "`about` may hold only text, finite numbers, lists and dicts."
        ) from None
    with replacing(path) as file:
        file.write(text.encode() + b"\n")


def load(path: str | PathLike[str]) -> Model:
    """Read a model that `Model.save` or `ogive fit --out` wrote. No code in it is ever run."""
    content = Path(path).read_bytes()
    try:
        document = json.loads(content, parse_int=short_integer)
        check(document["format"] == FORMAT, "it is another kind of file")
        check(type(version := document["version"]) is int and version > 0, "it has no version")
        if version > VERSION:
            unknown = f"has format version {version}, and this ogive reads up to {VERSION}"
        elif (name := family_name(document)) not in FAMILIES:
            unknown = "holds a {!r} model with the link {!r}, which this ogive lacks".format(*name)
        else:
            return from_json(document)
    except (
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        RecursionError,
        OverflowError,
        msgspec.ValidationError,
    ) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(
            f"{path} is damaged or is not an ogive model ({cause}). Save the model again."
        ) from None
    raise InputError(f"{path} {unknown}. Upgrade ogive.")


def to_json(model: Model) -> dict[str, Any]:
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
        "kind": model.kind,
        "link": model.link,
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


def _fields(record: Any) -> dict[str, Any]:
    return {field.name: getattr(record, field.name) for field in fields(record)}


def _term_to_json(term: Term) -> dict[str, Any]:
    if isinstance(term, Coded):
        return {"type": "factor", "name": term.name, "reference": term.reference}
    if isinstance(term, Words):
        return {"type": "text", **_fields(term.text)}
    return {"type": "numeric", **_fields(term)}
