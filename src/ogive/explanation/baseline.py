"""The baseline of an explanation: a typical value of each feature."""

from typing import Any

import numpy as np

from ogive.data.blocks.design import Design
from ogive.data.table import Levels, Table
from ogive.errors import InputError, listed
from ogive.features.schema import Schema
from ogive.features.shapes import NumberAxis, Shape, ShapeDesign
from ogive.features.terms import Coded, Numeric, Words, columns_in
from ogive.parameters import Parameters
from ogive.types import Array

_MEDIAN = 3  # among a profile's seven quantiles
_MEND = (
    "Fit it again, or give it typical rows: model.with_baseline(rows), which can be saved and "
    "exported."
)


def baseline_of(model: Parameters) -> Array:
    """The features' averages, or for a model that lacks them, the features of a typical row.

    That row has each number at its training median, each factor at its mean effect, and no words.
    """
    if model.means is not None:
        return model.means
    schema = model.schema
    if schema.terms is None:
        return _medians(model, schema.inputs)
    means = np.zeros(schema.width)
    for term, span in schema.of_kind(Coded):
        means[span] = term.factor.shares[term.reference :]
    for shape, span in schema.shapes:
        means[span] = shape.shares
    if expressions := [e for term, _ in schema.of_kind(Numeric) for e in term.expressions]:
        means[schema.order[: len(expressions)]] = _at_medians(model, expressions)
    return means


def _medians(model: Parameters, names: list[str]) -> Array:
    profile, places = model.profile, {name: j for j, name in enumerate(model.schema.inputs)}
    if profile is None and names:
        raise InputError(
            f"This model does not know typical values of {listed(names)}, from which their "
            f"contributions would be measured. {_MEND}"
        )
    chosen = [places[name] for name in names]
    return np.empty(0) if profile is None else profile.quantiles[_MEDIAN, chosen]


def _at_medians(model: Parameters, expressions: list[Any]) -> Array:
    schema, used = model.schema, set(columns_in(expressions))
    numbers = [number for number in schema.numbers if number.name in used]
    medians = _medians(model, [number.name for number in numbers])
    columns: dict[str, Array | Levels] = {
        # A column that was nearly always missing has no quantiles, but has a mean to fill it with.
        number.name: np.array([median or number.fill or 0.0])
        for number, median in zip(numbers, medians, strict=True)
    }
    unseen = {factor.name: np.array([len(factor.levels)]) for factor in schema.factors}
    evaluate = np.errstate(all="ignore")(schema.evaluator(Table(columns, 1), unseen))
    values = np.array([np.ravel(evaluate(expression))[0] for expression in expressions])
    if not np.isfinite(values).all():
        raise InputError(f"This model's terms have no value at the columns' medians. {_MEND}")
    return values


def means_of(schema: Schema, features: Any) -> Array:
    """The average of each feature over some rows, in the coefficients' order."""
    if not isinstance(features, Design):
        return np.asarray(features.mean(axis=0, dtype=float)).ravel()
    means, n = np.empty(schema.width), len(features.numbers)
    means[schema.order[: schema.n_numeric]] = features.numbers.mean(axis=0)
    for codes, (term, span) in zip(features.codes, schema.of_kind(Coded), strict=True):
        shares = np.bincount(codes, minlength=len(term.factor.levels) + 1) / n
        means[span] = (shares[:-1] + shares[-1] * np.array(term.factor.shares))[term.reference :]
    for words, (_, span) in zip(features.words, schema.of_kind(Words), strict=True):
        means[span] = words.mean(axis=0)
    if isinstance(features, ShapeDesign):
        for shape, span in schema.shapes:
            means[span] = _node_shares(shape, features) @ shape.padding
    return means


def _node_shares(shape: Shape, design: ShapeDesign) -> Array:
    """The rows' share of each node of the padded table."""
    corners: list[tuple[Any, Any]] = [(0, 1 / len(design.numbers))]
    for axis in shape.axes:
        columns = design.values if isinstance(axis, NumberAxis) else design.levels
        node, fraction = axis.locate(columns[axis.name])
        ends = (node, 1 - fraction), (node + (fraction > 0), fraction)
        corners = [(i * (axis.size + 1) + j, a * b) for i, a in corners for j, b in ends]
    return np.sum([np.bincount(*own, shape.padding.shape[0]) for own in corners], axis=0)
