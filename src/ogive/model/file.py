"""Read a model file as data only, checking every part and converting older formats."""

import json
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np

from ogive import expressions
from ogive.data.files.options import Conventions, FileOptions
from ogive.errors import InputError
from ogive.families import FAMILIES
from ogive.features.inputs import Factor, Number, Text
from ogive.features.pictures import MAX_SIDE, PictureShape
from ogive.features.schema import Schema
from ogive.features.terms import Coded, Numeric, Term, Words
from ogive.model.checking import check, finite, record
from ogive.model.drift import LEVELS, Profile
from ogive.model.file_tables import check_shape, read_grouping, read_reference, read_shape
from ogive.model.model import Model
from ogive.model.writing import FORMAT, VERSION
from ogive.types import Array


def _short_integer(digits: str) -> int:
    check(len(digits) < 50, "a number is too long")
    return int(digits)


@dataclass
class _Columns:
    """The file's `schema`, before its records are read."""

    n_inputs: int
    input_names: tuple[str, ...] | None
    numbers: list[dict[str, Any]]
    factors: list[dict[str, Any]]
    terms: list[dict[str, Any]] | None
    offset: list[Any] | None
    unseen: Literal["mean", "error"]
    picture_side: int | None
    picture_extent: tuple[float, float] | None = None
    ticks: bool = True
    groups: tuple[dict[str, Any], ...] = ()


def load(path: str | PathLike[str]) -> Model:
    """Read a model that `Model.save` or `ogive fit --out` wrote. No code in it is ever run.

    Parameters
    ----------
    path : str or path
        A model file from this release or any earlier one.

    Returns
    -------
    Model
        Its predictions have the same bits as those of the model that was saved.

    Raises
    ------
    InputError
        If the file is damaged, is not a model, or has a format or a link from a later release.
    OSError
        If the file cannot be read.

    Examples
    --------
    >>> X, y = [[1], [2], [3], [4]], [0, 1, 0, 1]
    >>> ogive.LogisticRegression(link="probit").fit(X, y).model_.save("model.json")
    >>> ogive.load("model.json").link
    'probit'
    """
    content = Path(path).read_bytes()
    try:
        document = json.loads(content, parse_int=_short_integer)
        check(document["format"] == FORMAT, "it is another kind of file")
        check(type(version := document["version"]) is int and version > 0, "it has no version")
        if version > VERSION:
            unknown = f"has format version {version}, and this ogive reads up to {VERSION}"
        elif (name := _family_name(document)) not in FAMILIES:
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


def _family_name(document: dict[str, Any]) -> tuple[str, str]:
    """The model's kind and link. Before format 3, each kind had one link."""
    kind = document["kind"]
    if document["version"] < 3:
        return kind, "identity" if kind == "linear" else "logit"
    return kind, document["link"]


def from_json(document: dict[str, Any]) -> Model:
    version, target, threshold = document["version"], document["target"], document["threshold"]
    family, schema = FAMILIES[_family_name(document)], _schema(document["schema"], version)
    layers = tuple((finite(x["weights"], 2), finite(x["biases"], 1)) for x in document["layers"])
    size = schema.width
    for weights, biases in layers:
        check(weights.shape == (len(biases), size), "the coefficients do not match the columns")
        size = len(biases)
    _check_tables(schema, size, len(layers))
    classes = _classes(document["classes"], document["class_type"])
    family = family.with_parameters(dict(document["parameters"]) if version >= 4 else {})
    check(classes.shape == (family.class_count(size),), "the coefficients do not match the classes")
    check(0 < threshold < 1, "the threshold is not a probability")
    check(target is None or isinstance(target, str), "the target's name is not text")
    about = msgspec.convert(document["about"], dict[str, Any])
    for scores in msgspec.convert(about.get("quality", {}), dict[str, dict[str, float]]).values():
        check(scores.keys() >= {"model", "baseline"}, "the model's quality is wrong")
    own = msgspec.convert(about.get("files", {}), Conventions)
    FileOptions(own.separator, None, own.decimal, own.dates, own.encoding, training=own)  # checks
    spellings = msgspec.convert(about.get("spellings", {}), dict[str, dict[str, str]])
    schema = schema.with_spellings(spellings)
    model = Model(family, schema, *layers[0], classes, threshold, layers[1:], target, about)
    if version == 1:
        return _from_version_1(model)
    if (profile := document["profile"]) is not None:
        model.profile = _profile(profile, schema.n_inputs)
    if version >= 4 and (means := document["means"]) is not None:
        model.means = finite(means, 1)
        check(len(means) == schema.width, "the means do not match the columns")
    if version >= 4 and (reference := document.get("reference")) is not None:
        model.reference = read_reference(reference, model)
    return model


def _from_version_1(model: Model) -> Model:
    """Spell out what format 1 meant by comparisons with NaN, and by a network's offset."""
    schema, coef, migrated = model.schema, model.coef, expressions.from_format_1
    if schema.terms is None:
        return model
    terms = [
        replace(t, expressions=tuple(map(migrated, t.expressions))) if isinstance(t, Numeric) else t
        for t in schema.terms
    ]
    offset = schema.offset and migrated(schema.offset)
    if model.layers and offset:  # it went into each unit of the first layer, like a feature
        terms.append(Numeric("offset", ("offset",), (offset,)))
        coef, offset = np.column_stack([coef, np.ones(len(coef))]), None
    return replace(model, schema=replace(schema, terms=tuple(terms), offset=offset), coef=coef)


def _classes(labels: Any, type_name: str) -> Array:
    labels, dtype = msgspec.convert(labels, list[str | bool | int | float]), np.dtype(type_name)
    known = dtype.kind in "biufUSOMm" and dtype.itemsize * len(labels) <= 1 << 30
    check(known, "the classes have a strange type")
    classes = np.array(labels, dtype)
    check(dtype.kind in "SMm" or classes.tolist() == labels, "the classes are not of their type")
    check(len({type(label) is str for label in labels}) < 2, "the classes are of several types")
    check(len(set(labels)) == len(labels), "a class is there twice")
    return classes


def _profile(part: dict[str, Any], n_inputs: int) -> Profile:
    quantiles, missing = finite(part["quantiles"], 2), finite(part["missing"], 1)
    matches = quantiles.shape == (len(LEVELS), n_inputs) and len(missing) == n_inputs
    check(matches, "the quantiles do not match the columns")
    check((np.diff(quantiles, axis=0) >= 0).all(), "the quantiles are out of order")
    check(type(part["rows"]) is int and part["rows"] > 0, "the quantiles are of no rows")
    return Profile(quantiles, missing, part["rows"])


def _schema(document: Any, version: int) -> Schema:
    json.dumps(document, allow_nan=False)  # every number in it must be finite
    part = record(_Columns, document if version >= 4 else document | {"groups": []}, version)
    factors = {own["name"]: record(Factor, own, version) for own in part.factors}
    terms = tuple(_term(term, factors, version) for term in part.terms or ())
    schema = Schema(
        part.n_inputs,
        part.input_names,
        None if part.terms is None else terms,
        tuple(record(Number, own, version) for own in part.numbers),
        tuple(factors.values()),
        None if part.offset is None else expressions.from_json(part.offset),
        part.unseen,
        None if part.picture_side is None else PictureShape(part.picture_side, part.picture_extent),
        part.ticks and part.input_names is None,
        tuple(read_grouping(own, factors) for own in part.groups),
    )
    _check_inputs(schema)
    _check_expressions(schema)
    return schema


def _term(part: dict[str, Any], factors: dict[str, Factor], version: int) -> Term:
    kind, rest = part["type"], {key: value for key, value in part.items() if key != "type"}
    if kind == "factor":
        return Coded(factors[part["name"]], msgspec.convert(part["reference"], bool))
    if kind == "shape" and version >= 4:
        return read_shape(rest, factors)
    if kind == "text":
        if version < 3:
            rest["idf"] = rest.pop("rarity")
        text = record(Text, rest, version)
        check(len(text.words) == len(text.idf), "a text's words are wrong")
        return Words(text)
    check(kind == "numeric" and len(part["names"]) == len(part["expressions"]), "a term is wrong")
    trees = tuple(map(expressions.from_json, part["expressions"]))
    return replace(record(Numeric, rest, version), expressions=trees)


def _check_inputs(schema: Schema) -> None:
    """Before anything is made in the size that the file claims."""
    names, n = schema.input_names, schema.n_inputs
    check(names is None or len(names) == len(set(names)) == n, "the columns' names are wrong")
    if schema.picture is not None:
        side, extent = schema.picture.side, schema.picture.extent
        check(extent is None or extent[0] < extent[1], "the pictures' black and white are wrong")
        check(1 <= side <= MAX_SIDE and 3 * side**2 == n, "the picture size is wrong")
    described = {own.name for own in schema.numbers} | {own.name for own in schema.factors}
    if schema.terms is None:
        check(not described and not (schema.offset or schema.groups), "it lacks its terms")
        return
    described |= {term.name for term in schema.terms if isinstance(term, Words)}
    check(names is not None or n == len(described), "the number of columns is wrong")
    check(described <= set(schema.inputs), "a column that is described is not an input")
    for factor in schema.factors:
        check(0 < len(factor.exact) == len(factor.shares), "a factor's levels are wrong")
        check(abs(sum(factor.shares) - 1) < 1e-6, "a factor's shares are wrong")
        check(factor.kind == "text" or "" not in factor.keys, "a factor's levels are not its type")
        check(not factor.numeric or factor.kind != "text", "a factor has two types")


def _check_tables(schema: Schema, outputs: int, n_layers: int) -> None:
    check(n_layers == 1 or not (schema.shapes or schema.groups), "a network has shapes or groups")
    check(outputs == 1 or not schema.groups, "group effects are for one linear predictor")
    numbers = {number.name for number in schema.numbers}
    for shape, _ in schema.shapes:
        check_shape(shape, numbers, outputs)


def _check_expressions(schema: Schema) -> None:
    numbers, factors = {n.name for n in schema.numbers}, {f.name: f for f in schema.factors}
    trees = schema.expressions
    for kind, name, *table in {leaf for tree in trees for leaf in expressions.leaves(tree)}:
        matches = len(table[0]) == len(factors[name].levels) if table else name in numbers
        check(matches or kind == "constant", f"the column {name!r} is not described")
