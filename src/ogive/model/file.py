"""The model file: JSON that is only ever read as data. docs/model-file.md describes it."""

import json
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ogive.data.output import replacing
from ogive.errors import InputError
from ogive.features import expressions
from ogive.features.inputs import Factor, Number, Text
from ogive.features.pictures import MAX_SIDE, PictureShape
from ogive.features.schema import Schema
from ogive.features.terms import Coded, Numeric, Term, Words
from ogive.model.model import KINDS, Model
from ogive.types import Array

FORMAT, VERSION = "ogive-model", 1


def save(model: Model, path: str | PathLike[str]) -> None:
    text = json.dumps(to_json(model), allow_nan=False)
    with replacing(path) as file:
        file.write(text.encode() + b"\n")


def load(path: str | PathLike[str]) -> Model:
    """Read a model that `Model.save` or `ogive fit --out` wrote. No code in it is ever run."""
    content = Path(path).read_bytes()
    try:
        document = json.loads(content)
        _check(document["format"] == FORMAT, "it is another kind of file")
        if document["version"] <= VERSION:
            return from_json(document)
    except (
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        RecursionError,
        OverflowError,
    ) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(
            f"{path} is damaged or is not an ogive model ({cause}). Save the model again."
        ) from None
    raise InputError(
        f"{path} has format version {document['version']}, and this ogive reads up to {VERSION}. "
        "Upgrade ogive."
    )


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
        "target": model.target,
        "classes": labels,
        "class_type": classes.dtype.str,
        "threshold": float(model.threshold),
        "about": model.about,
        "schema": {
            "n_inputs": schema.n_inputs,
            "input_names": schema.input_names,
            "numbers": [asdict(number) for number in schema.numbers],
            "factors": [_fields(factor) for factor in schema.factors],
            "terms": schema.terms and [_term_to_json(term) for term in schema.terms],
            "offset": schema.offset,
            "unseen": schema.unseen,
            "picture_side": schema.picture and schema.picture.side,
        },
        "layers": [
            {"weights": np.asarray(weights).tolist(), "biases": np.asarray(biases).tolist()}
            for weights, biases in ((model.coef, model.intercept), *model.layers)
        ],
    }


def _fields(record: Any) -> dict[str, Any]:
    return {name: getattr(record, name) for name in record.__dataclass_fields__}


def _term_to_json(term: Term) -> dict[str, Any]:
    if isinstance(term, Coded):
        return {"type": "factor", "name": term.name, "reference": term.reference}
    if isinstance(term, Words):
        return {"type": "text", **_fields(term.text)}
    return {"type": "numeric", **_fields(term)}


def _check(holds: object, problem: str) -> None:
    if not holds:
        raise ValueError(problem)


def _finite(values: Any, ndim: int) -> Array:
    array = np.array(values, float)
    _check(array.ndim == ndim and np.isfinite(array).all(), "some numbers are missing or misshapen")
    return array


def from_json(document: dict[str, Any]) -> Model:
    kind, schema = document["kind"], _schema(document["schema"])
    _check(kind in KINDS, f"{kind!r} is not a kind of model")
    layers = [
        (_finite(layer["weights"], 2), _finite(layer["biases"], 1)) for layer in document["layers"]
    ]
    size = schema.width
    for weights, biases in layers:
        _check(weights.shape == (len(biases), size), "the coefficients do not match the columns")
        size = len(biases)
    class_type = np.dtype(document["class_type"])
    _check(class_type.itemsize <= 1 << 20, "the classes have a strange type")
    classes = np.array(document["classes"], class_type)
    expected = {"linear": 0, "binomial": 2 if size == 1 else -1}.get(kind, size if size > 1 else -1)
    _check(classes.shape == (expected,), "the coefficients do not match the classes")
    _check(0 < document["threshold"] < 1, "the threshold is not a probability")
    return Model(
        kind,
        schema,
        *layers[0],
        classes,
        document["threshold"],
        tuple(layers[1:]),
        document["target"],
        dict(document["about"]),
    )


def _schema(part: dict[str, Any]) -> Schema:
    numbers = tuple(
        Number(n["name"], n["date"], None if n["fill"] is None else float(_finite(n["fill"], 0)))
        for n in part["numbers"]
    )
    factors = {
        f["name"]: Factor(
            f["name"], tuple(f["levels"]), tuple(_finite(f["shares"], 1).tolist()), f["numeric"]
        )
        for f in part["factors"]
    }
    for factor in factors.values():
        named = all(level is None or isinstance(level, str) for level in factor.levels)
        _check(named and len(factor.levels) == len(factor.shares), "a factor's levels are wrong")
    names, side = part["input_names"], part["picture_side"]
    _check(
        names is None or [type(name) for name in names] == [str] * part["n_inputs"],
        "the columns' names are wrong",
    )
    _check(
        side is None or (side in range(1, MAX_SIDE + 1) and 3 * side**2 == part["n_inputs"]),
        "the picture size is wrong",
    )
    _check(part["unseen"] in ("mean", "error"), "the rule for unseen levels is unknown")
    terms = None if part["terms"] is None else tuple(_term(term, factors) for term in part["terms"])
    offset = part["offset"] and expressions.from_json(part["offset"])
    used = [e for term in terms or () if isinstance(term, Numeric) for e in term.expressions]
    known = {number.name for number in numbers}
    for kind, name, *table in {
        leaf for e in [*used, offset or ("constant", 0)] for leaf in expressions.leaves(e)
    }:
        matches = len(table[0]) == len(factors[name].levels) if table else name in known
        _check(matches or kind == "constant", f"the column {name!r} is not described")
    return Schema(
        int(part["n_inputs"]),
        None if names is None else tuple(names),
        terms,
        numbers,
        tuple(factors.values()),
        offset,
        part["unseen"],
        side and PictureShape(side),
    )


def _term(part: dict[str, Any], factors: dict[str, Factor]) -> Term:
    if part["type"] == "factor":
        return Coded(factors[part["name"]], bool(part["reference"]))
    if part["type"] == "text":
        _check(len(part["words"]) == len(part["rarity"]), "a text's words are wrong")
        return Words(
            Text(part["name"], tuple(part["words"]), tuple(_finite(part["rarity"], 1).tolist()))
        )
    _check(
        part["type"] == "numeric" and len(part["names"]) == len(part["expressions"]),
        "a term is wrong",
    )
    return Numeric(
        part["name"], tuple(part["names"]), tuple(map(expressions.from_json, part["expressions"]))
    )
