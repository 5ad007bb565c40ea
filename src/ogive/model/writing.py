"""Write the model file, which is JSON. docs/model-file.md describes it."""

import json
from dataclasses import fields
from itertools import chain
from os import PathLike
from typing import Any

import numpy as np

from ogive.data.output import replacing
from ogive.errors import InputError
from ogive.features.groups import Grouping
from ogive.features.shapes import Axis, FactorAxis, Shape
from ogive.features.terms import Coded, Term, Words
from ogive.parameters import Histogram, Parameters, Reference

FORMAT, VERSION = "ogive-model", 4


def save(model: Parameters, path: str | PathLike[str]) -> None:
    import msgspec

    document = to_json(model)
    try:
        if not all(
            np.isfinite(a).all() for a in chain((model.coef, model.intercept), *model.layers)
        ):
            raise ValueError("a coefficient is not finite")
        # msgspec writes floats ten times as fast, but lets through what JSON cannot hold.
        large = msgspec.json.encode({key: document.pop(key) for key in ("means", "layers")})
        rest = json.dumps(document, allow_nan=False).encode()
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{path} was not written ({error}). A model's coefficients must be finite, and its "
            "`about` may hold only text, finite numbers, lists and dicts."
        ) from None
    with replacing(path) as file:
        file.write(rest.removesuffix(b"}") + b", " + large.removeprefix(b"{") + b"\n")


def to_json(model: Parameters) -> dict[str, Any]:
    schema, classes, means = model.schema, model.classes, model.means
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
        "parameters": model.family.parameters(),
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
            "groups": [_grouping_to_json(grouping) for grouping in schema.groups],
        },
        "profile": model.profile
        and {name: np.asarray(v).tolist() for name, v in _fields(model.profile).items()},
        "means": means.tolist() if means is not None and np.isfinite(means).all() else None,
        "reference": model.reference and _reference_to_json(model.reference),
        "layers": [
            {"weights": np.asarray(weights).tolist(), "biases": np.asarray(biases).tolist()}
            for weights, biases in ((model.coef, model.intercept), *model.layers)
        ],
    }


def saved_fields(record: Any) -> list[str]:
    return [field.name for field in fields(record) if not field.metadata.get("unsaved")]


def _fields(record: Any) -> dict[str, Any]:
    return {name: getattr(record, name) for name in saved_fields(record)}


def _reference_to_json(reference: Reference) -> dict[str, Any]:
    def lists(histogram: Histogram) -> dict[str, Any]:
        return {name: own.tolist() for name, own in _fields(histogram).items()}

    columns = {name: lists(own) for name, own in reference.columns.items()}
    return _fields(reference) | {"columns": columns, "scores": list(map(lists, reference.scores))}


def _term_to_json(term: Term) -> dict[str, Any]:
    if isinstance(term, Coded):
        return {"type": "factor", "name": term.name, "reference": term.reference}
    if isinstance(term, Words):
        return {"type": "text", **_fields(term.text)}
    if isinstance(term, Shape):
        return _shape_to_json(term)
    return {"type": "numeric", **_fields(term)}


def _shape_to_json(shape: Shape) -> dict[str, Any]:
    def by_output(values: Any) -> Any:
        return None if values is None else np.reshape(values, (-1, shape.counts.size)).tolist()

    return {
        "type": "shape",
        "axes": [_axis_to_json(axis) for axis in shape.axes],
        "counts": np.ravel(shape.counts).tolist(),
        "totals": by_output(shape.totals),
        "errors": by_output(shape.errors),
        "edf": None if shape.edf is None else float(shape.edf),
    }


def _axis_to_json(axis: Axis) -> dict[str, Any]:
    if isinstance(axis, FactorAxis):
        groups = None if axis.groups is None else list(map(int, axis.groups))
        return {"type": "factor", "name": axis.name, "groups": groups}
    return {
        "type": "number",
        "name": axis.name,
        "knots": list(map(float, axis.knots)),
        "steps": bool(axis.steps),
        "spikes": list(map(float, axis.spikes)),
        "missing": bool(axis.missing),
    }


def _grouping_to_json(grouping: Grouping) -> dict[str, Any]:
    return {
        "name": grouping.name,
        "factors": [factor.name for factor in grouping.factors],
        "cells": None if grouping.cells is None else grouping.cells.T.tolist(),
        "names": grouping.names,
        "slopes": grouping.slopes,
        "effects": grouping.effects.T.tolist(),
        "absorbed": grouping.absorbed,
    }
