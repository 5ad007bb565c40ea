"""How a model's linear predictor changes along one numeric column."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive.data.records import Records
from ogive.data.table import Table
from ogive.errors import InputError, nearest
from ogive.expressions import Expression, leaves
from ogive.features.inputs import Number
from ogive.features.schema import Schema
from ogive.features.smooths import SmoothTerm
from ogive.features.terms import columns_in
from ogive.inference.ratios import curved_columns, numbers_in, numeric_features
from ogive.model.drift import LEVELS
from ogive.model.model import Model
from ogive.types import Array

MOST_CURVES = 6
_MEDIAN = len(LEVELS) // 2


@dataclass(frozen=True, eq=False)
class Curve:
    """Each of `values` against the reference: the change is `contrasts` times the coefficients."""

    number: Number
    values: Array
    reference: float
    places: Array  # of the coefficients that shape it
    contrasts: Array  # (values, places)
    held: list[str]  # the columns that interact with it, and where they are held

    @property
    def terms(self) -> list[str]:
        return [spelled(self.number, value) for value in self.values]

    @property
    def conditions(self) -> str:
        against = f"against {spelled(self.number, self.reference)}"
        return against + (f", with {', '.join(self.held)}" if self.held else "")

    def change(self, coef: Array) -> Array:
        """(outputs, values, …) from coefficients of the shape (outputs, features, …)."""
        return np.einsum("vp,kp...->kv...", self.contrasts, coef[:, self.places])


def spelled(number: Number, value: float) -> str:
    if number.kind == "date":
        return f"{number.name} = {np.datetime64(int(value), 'D')}"
    return f"{number.name} = {value:.10g}" + " days" * (number.kind != "number")


def curve_of(
    model: Model,
    column: str,
    rows: Records | None = None,
    points: int | None = None,
    at: Sequence[float] = (),
    levels: Mapping[str, int] | None = None,
) -> Curve | None:
    """At the column's quantiles, or at so many points between the outer ones.

    They come from some training rows, or else from the model. It is None if neither has them.
    `at` may give the reference and the values instead, and `levels` the codes at which to hold
    factors, in place of their first.
    """
    schema, numbers = model.schema, {number.name: number for number in model.schema.numbers}
    if schema.terms is None:
        raise InputError("This model is a straight line in each column, so it has no curve.")
    features = {j: own for j, own in numeric_features(schema).items() if column in numbers_in(own)}
    if not features:
        raise InputError(
            f"No term has the number {column!r}. {nearest(column, numbers, 'numbers')}"
        )
    used = {leaf[1] for own in features.values() for leaf in leaves(own) if leaf[0] != "constant"}
    typical = {name: quantiles_of(model, numbers[name], rows) for name in used & numbers.keys()}
    quantiles = typical[column]
    if quantiles[0] == quantiles[-1]:
        return None
    reference = quantiles[_MEDIAN]
    if at:
        reference, values = at[0], np.array(at[1:], float)
    elif points is None:  # a few whole numbers are all shown
        distinct = (
            quantiles if rows is None else np.unique(present_values(numbers[column], rows)[0])
        )
        are_few = len(distinct) <= len(LEVELS) and not (distinct % 1).any()
        values = np.setdiff1d(distinct if are_few else quantiles, [reference])
    else:
        values = np.linspace(quantiles[0], quantiles[-1], points)
    n = len(values) + 1
    columns = {name: np.full(n, own[_MEDIAN]) for name, own in typical.items()}
    factors = [factor for factor in schema.factors if factor.name in used]
    codes = {factor.name: np.full(n, (levels or {}).get(factor.name, 0)) for factor in factors}
    columns[column] = np.r_[reference, values]
    design = features_at(schema, features.values(), columns, codes)
    if not np.ptp(design, axis=0).any():  # it is multiplied by a number whose median is 0
        zeros = [name for name in columns if name != column and columns[name][0] == 0]
        columns |= {name: np.full(n, max(typical[name], key=abs) or 1.0) for name in zeros}
        design = features_at(schema, features.values(), columns, codes)
    held = [spelled(numbers[x], columns[x][0]) for x in numbers if x in columns and x != column]
    held += [f"{factor.name} = {factor.labels[codes[factor.name][0]]!r}" for factor in factors]
    places = np.array(list(features))
    return Curve(numbers[column], values, reference, places, design[1:] - design[0], held)


def features_at(
    schema: Schema,
    features: Iterable[Expression],
    numbers: dict[str, Array],
    codes: dict[str, Array],
) -> Array:
    """(rows, features), for made-up rows that have these numbers and these codes of levels."""
    n = len(next(iter((numbers | codes).values())))
    kinds: Any = {own.name: own.kind for own in schema.numbers if own.kind != "number"}
    evaluate = schema.evaluator(Table(dict(numbers), n, kinds), codes)
    with np.errstate(all="ignore"):
        return np.array([evaluate(own) + np.zeros(n) for own in features]).reshape(-1, n).T


def shown_curves(model: Model, rows: Records | None) -> list[Curve]:
    """Those that a summary or a report has room for."""
    names = [] if model.layers else curved_columns(model.schema)[:MOST_CURVES]
    return [curve for name in names if (curve := curve_of(model, name, rows))]


def curves_by_level(model: Model, curve: Curve, rows: Records | None) -> list[Curve]:
    """s(x, by=g) has a curve for each level, and the first says nothing of the others."""
    name = curve.number.name
    bases = [term.basis for term in model.schema.terms or () if isinstance(term, SmoothTerm)]
    by = columns_in(own.codes for own in bases if name in columns_in(own.variables))
    others = (
        curve_of(model, name, rows, levels={factor.name: code})
        for factor in model.schema.factors
        if factor.name in by
        for code in range(1, min(len(factor.levels), MOST_CURVES))
    )
    return [curve, *filter(None, others)]


def present_values(number: Number, rows: Records) -> tuple[Array, Array]:
    """A column's values and their weights, in the rows that have both."""
    x = number.values(rows.X)
    weight = (x == x) * (1.0 if rows.weight is None else rows.weight)
    return x[weight > 0].astype(float), weight[weight > 0]


def quantiles_of(model: Model, number: Number, rows: Records | None) -> Array:
    """Rounded to three digits, or more if their range is narrow. All 0 if unknown."""
    found = 0 * LEVELS
    if rows is not None:
        x, weight = present_values(number, rows)
        if len(x):
            found = np.quantile(x, LEVELS, weights=weight, method="inverted_cdf")
    elif model.profile is not None:
        found = model.profile.quantiles[:, model.schema.inputs.index(number.name)]
    if number.kind == "date" and found[-1] - found[0] > 10:
        return np.floor(found)
    sizes = np.minimum(np.abs(found), found[-1] - found[0])
    places = [2 - int(np.floor(np.log10(size))) if size else 12 for size in sizes]
    return np.array([round(value, own) for value, own in zip(found.tolist(), places, strict=True)])
