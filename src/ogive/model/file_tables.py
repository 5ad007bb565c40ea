"""Read and check a model file's shape functions and group effects."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import msgspec
import numpy as np

from ogive import expressions
from ogive.data.values import EXACT
from ogive.features.groups import Grouping
from ogive.features.inputs import Factor
from ogive.features.shapes import Axis, FactorAxis, NumberAxis, Shape
from ogive.model.binning import Binning, readers, score_names
from ogive.model.checking import check, finite, record
from ogive.parameters import Histogram, Parameters, Reference


@dataclass
class _Shape:
    axes: list[dict[str, Any]]
    counts: list[float]
    totals: list[list[float]] | None
    errors: list[list[float]] | None
    edf: float | None


@dataclass
class _FactorAxis:
    name: str
    groups: tuple[int, ...] | None


@dataclass
class _Grouping:
    name: str
    factors: list[str]
    cells: list[list[int]] | None  # a list for each factor
    names: tuple[str, ...]
    slopes: list[list[Any]]
    effects: list[list[float]]  # a list for each slope
    absorbed: bool


def read_shape(document: dict[str, Any], factors: dict[str, Factor]) -> Shape:
    part = record(_Shape, document)
    axes, counts = tuple(_axis(axis, factors) for axis in part.axes), finite(part.counts, 1)
    check(len({axis.name for axis in axes}) == len(axes) in (1, 2), "a shape's axes are wrong")
    check(len(counts) == math.prod(axis.size for axis in axes), "a shape's nodes are wrong")
    check(min(part.counts) >= 0 and 0 < sum(part.counts) < math.inf, "a shape's counts are wrong")
    totals, errors = (None if own is None else finite(own, 2) for own in (part.totals, part.errors))
    check(errors is None or (errors >= 0).all(), "a standard error is negative")
    return Shape(axes, counts, totals, errors, part.edf)


def check_shape(shape: Shape, numbers: set[str], outputs: int) -> None:
    for own in (shape.totals, shape.errors):
        check(own is None or own.shape == (outputs, len(shape.counts)), "a shape's facts are wrong")
    for axis in shape.axes:
        is_described = isinstance(axis, FactorAxis) or axis.name in numbers
        check(is_described, f"the column {axis.name!r} is not described")


def _axis(document: dict[str, Any], factors: dict[str, Factor]) -> Axis:
    rest = {key: value for key, value in document.items() if key != "type"}
    if document["type"] == "factor":
        part = record(_FactorAxis, rest)
        factor, used = factors[part.name], sorted(set(part.groups or ()))
        is_whole = part.groups is None or len(part.groups) == len(factor.levels)
        check(is_whole and used == list(range(len(used))), "the groups of levels are wrong")
        return FactorAxis(factor, part.groups)
    check(document["type"] == "number", "an axis is of an unknown type")
    axis = record(NumberAxis, rest)
    rising = all(0 < high - low < math.inf for low, high in pairwise(axis.knots))
    check(rising and axis.ordinary, "the knots are out of order, or there are none")
    check(len(set(axis.spikes)) == len(axis.spikes), "a spike is there twice")
    return axis


def read_grouping(document: dict[str, Any], factors: dict[str, Factor]) -> Grouping:
    part = record(_Grouping, document)
    own, effects = tuple(factors[name] for name in part.factors), finite(part.effects, 2).T
    sizes = [len(factor.levels) for factor in own]
    cells = None if part.cells is None else np.array(part.cells, np.int64).T
    check(len(part.names) == len(part.slopes) == effects.shape[1], "a group's slopes are wrong")
    slopes = tuple(map(expressions.from_json, part.slopes))
    grouping = Grouping(part.name, own, cells, part.names, slopes, effects, part.absorbed)
    if cells is None:
        check(sizes == [len(effects)], "the effects do not match the groups")
    else:
        check(cells.shape == (len(effects), len(own)), "the effects do not match the groups")
        are_levels = cells.size and ((cells >= 0) & (cells < sizes)).all()
        check(are_levels and math.prod(n + 1 for n in sizes) <= EXACT, "a group is of no level")
        check(len(np.unique(grouping.keys)) == len(cells), "a group is there twice")
    return grouping


def read_reference(part: dict[str, Any], model: Parameters) -> Reference:
    def histogram(own: dict[str, Any], name: str | None) -> Histogram:
        edges, shares = finite(own["edges"], 1), finite(own["shares"], 1)
        check(name is None or name in inputs, "the reference has a column that the model lacks")
        matches = (
            len(shares) == Binning.of(kinds.get(name or ""), edges).size and (shares >= 0).all()
        )
        check(matches and abs(shares.sum() - 1) < 1e-6, "the reference's shares are wrong")
        check(len(edges) < 100 and (np.diff(edges) > 0).all(), "the reference's bins are wrong")
        return Histogram(edges, shares)

    inputs, kinds = set(model.schema.inputs), readers(model.schema)
    columns = {name: histogram(own, name) for name, own in part["columns"].items()}
    scores = tuple(histogram(own, None) for own in part["scores"])
    check(len(scores) in (0, len(score_names(model))), "the reference's scores are wrong")
    check(type(part["rows"]) is int and part["rows"] > 0, "the reference is of no rows")
    return Reference(columns, scores, part["rows"], msgspec.convert(part["weighted"], bool))
