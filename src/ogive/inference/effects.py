"""Average marginal effects by input column, with standard errors by the delta method."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive.expressions import leaves
from ogive.features.schema import Schema
from ogive.features.terms import Numeric, Words
from ogive.fitting.problem import Problem
from ogive.inference.analysis import Analysis
from ogive.inference.averages import (
    Prediction,
    Quantity,
    Slope,
    binary_columns,
    features_by_number,
    totals,
)
from ogive.inference.derivatives import has_slope
from ogive.inference.estimates import Estimates
from ogive.inference.formatting import row_labels
from ogive.inference.ratios import numbers_in, numeric_features
from ogive.inference.responses import Total
from ogive.types import Array


@dataclass(frozen=True)
class _Effect:
    """The average of one quantity, less that of another. With neither, `note` is the reason."""

    term: str
    note: str
    of: Quantity | None = None
    against: Quantity | None = None


def marginal_effects(analysis: Analysis, estimates: Estimates, level: float) -> dict[str, Any]:
    problem, outputs = analysis.problem, len(analysis.theta)
    effects = list(_effects(problem, analysis.offset_column))
    wanted = dict.fromkeys(q for own in effects for q in (own.of, own.against) if q is not None)
    theta = analysis.widened(analysis.theta.astype(float))
    found = totals(problem, theta, list(wanted), analysis.offset_column)
    values, errors = np.full((2, outputs, len(effects)), np.nan)
    notes = [effect.note for effect in effects]
    for j, effect in enumerate(effects):
        if effect.of is None:
            continue
        value, gradient = _mean(found[effect.of])
        if effect.against is not None:
            base, base_gradient = _mean(found[effect.against])
            value, gradient = value - base, gradient - base_gradient
        if reason := _fault(analysis, effect, found[effect.of], gradient):
            notes[j] = reason
            continue
        root = analysis.roots(gradient[..., analysis.columns].reshape(outputs, -1))
        values[:, j], errors[:, j] = value, np.linalg.norm(root, axis=1)
        if np.isnan(errors[:, j]).any():
            notes[j] += "; the data gives no standard error"
    difference = "risk difference" if problem.family.has_classes else "difference"
    kinds = [difference if effect.against else "derivative" for effect in effects]
    labels = row_labels(analysis.classes if outputs > 1 else None, [own.term for own in effects])
    tests = estimates.tests(values.ravel(), errors.ravel(), level)
    # Polars prints only the first four columns and the last four.
    return labels | {"effect": kinds * outputs} | tests | {"note": notes * outputs}


def _mean(total: Total) -> tuple[Array, Array]:
    return total.value / total.weight, total.gradient / total.weight


def _fault(analysis: Analysis, effect: _Effect, total: Total, gradient: Array) -> str | None:
    if total.jumps:
        return "no derivative, since some rows sit on a jump"
    if not np.isfinite(gradient).all():
        if effect.against:
            return "undefined, since the change leaves some rows with no value for a term"
        return "undefined, since it is infinite in some rows"
    aliasing = analysis.aliasing
    if aliasing and aliasing.undetermined(gradient.reshape(-1, gradient.shape[-1])).any():
        return "not estimable: an empty cell or aliased column"
    return None


def _effects(problem: Problem, offset_column: str | None) -> Iterator[_Effect]:
    schema, binary = problem.schema, binary_columns(problem)
    factors, features = {f.name: f for f in schema.factors}, features_by_number(schema)
    in_days = {number.name for number in schema.numbers if number.kind != "number"}
    texts, tested = {term.name for term, _ in schema.of_kind(Words)}, _tested_for_gaps(schema)
    in_offset = {offset_column, *(numbers_in(schema.offset) if schema.offset else ())}
    for name in schema.inputs:
        if (factor := factors.get(name)) and len(factor.levels) == 1:
            yield _Effect(name, "not estimable: it has one level")
        elif factor:
            first, note = Prediction(name, factor.levels[0]), f"against {factor.labels[0]}"
            for level, label in zip(factor.levels[1:], factor.labels[1:], strict=True):
                yield _Effect(f"{name}[{label}]", f"{label} {note}", Prediction(name, level), first)
        elif name in texts:
            yield _Effect(name, "no derivative, since it is free text")
        elif name not in features and name in tested:
            note = "missing against " + ("its mean" if name in in_offset else "not missing")
            missing, present = Prediction(name, np.nan), Prediction(name, tested[name])
            yield _Effect(f"{name}[missing]", note, missing, present)
        elif name not in features:  # it is only in the offset
            continue
        elif name in binary:
            yield _Effect(name, "1 against 0", Prediction(name, 1.0), Prediction(name, 0.0))
        elif any(slopes := [has_slope(own, name) for own in features[name].values()]):
            note = "per day" if name in in_days else "per unit"
            note += ", where it is not missing" * (name in tested)
            yield _Effect(name, note + ", leaving out its steps" * (not all(slopes)), Slope(name))
        elif name not in in_offset and (term := _only_factor(schema, name)):
            yield from _of_bands(problem, name, term)
        else:
            yield _Effect(name, "no derivative, since it acts only by steps")


def _tested_for_gaps(schema: Schema) -> dict[str, float]:
    """The mean of each number whose being missing matters to some term."""
    found = (leaf for own in numeric_features(schema).values() for leaf in leaves(own))
    tested = {leaf[1] for leaf in found if leaf[0] == "missing"}
    return {n.name: float(n.fill or 0) for n in schema.numbers if n.name in tested}


def _only_factor(schema: Schema, name: str) -> Numeric | None:
    """The term of a factor such as cut(age, …) or I(age > 30), if a number acts only through it."""
    terms = [term for term, _ in schema.of_kind(Numeric)]
    labels = {part.label for term in terms for part in term.parts if name in part.inputs}
    if len(labels) != 1:
        return None
    own = (term for term in terms if len(term.parts) == 1 and term.parts[0].inputs == (name,))
    return next((term for term in own if term.parts[0].reference is not None), None)


def _of_bands(problem: Problem, name: str, term: Numeric) -> Iterator[_Effect]:
    """To put every row in a band is to give them all the number of one row that is in it."""
    schema, table, part = problem.schema, problem.sample.X, term.parts[0]
    x = next(number for number in schema.numbers if number.name == name).values(table)
    with np.errstate(all="ignore"):
        inside = np.array(list(map(schema.evaluator(table, {}), term.expressions))) == 1
    inside = inside if part.full else np.vstack([~inside.any(axis=0), inside])
    rows = (inside * (1 + (x == x))).argmax(axis=1)  # with a number, rather than an imputed one
    first, *others = (Prediction(name, float(x[row])) for row in rows)
    for label, other, found in zip(term.names[part.full :], others, inside[1:], strict=True):
        if found.any() and inside[0].any():
            yield _Effect(label, f"against {part.reference}", other, first)
        else:
            yield _Effect(label, "not estimable: no row was found at this level")
