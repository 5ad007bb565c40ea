"""Average marginal effects by input column, with standard errors by the delta method."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive.expressions import leaves
from ogive.features.schema import Schema
from ogive.features.terms import Numeric, Words
from ogive.fitting.problem import Problem
from ogive.inference.averages import (
    Prediction,
    Quantity,
    Slope,
    binary_columns,
    features_by_number,
    totals,
)
from ogive.inference.derivatives import has_slope
from ogive.inference.fitted import Fitted
from ogive.inference.formatting import row_labels
from ogive.inference.ratios import numbers_in, numeric_features
from ogive.inference.responses import Total


@dataclass(frozen=True)
class _Effect:
    """The average of one quantity, less that of another. With neither, `note` is the reason."""

    term: str
    note: str
    of: Quantity | None = None
    against: Quantity | None = None


def marginal_effects(fitted: Fitted, level: float) -> dict[str, Any]:
    problem, outcomes = fitted.problem, fitted.outcome_labels
    effects = list(_effects(problem, fitted.offset_column))
    count = 1 if outcomes is None else len(outcomes)
    wanted = dict.fromkeys(q for own in effects for q in (own.of, own.against) if q is not None)
    found = totals(fitted, list(wanted))
    values, errors = np.full((2, count, len(effects)), np.nan)
    df = np.full_like(values, fitted.estimates.df)
    notes = [effect.note for effect in effects]
    for j, effect in enumerate(effects):
        if effect.of is None:
            continue
        if reason := fitted.without_margins.get(effect.of.column):
            notes[j] = reason
            continue
        total = found[effect.of].mean()
        if effect.against is not None:
            total += found[effect.against].mean(-1)
        if reason := _fault(fitted, effect, total):
            notes[j] = reason
            continue
        roots = fitted.roots(total)
        values[:, j], errors[:, j] = total.value, np.linalg.norm(roots, axis=1)
        df[:, j] = fitted.df_of(roots)
        if np.isnan(errors[:, j]).any():
            notes[j] += "; the data gives no standard error"
    difference = "risk difference" if fitted.model.family.has_classes else "difference"
    kinds = [difference if effect.against else "derivative" for effect in effects]
    labels = row_labels(outcomes, [own.term for own in effects])
    tests = fitted.estimates.tests(values.ravel(), errors.ravel(), level, df.ravel())
    # Polars prints only the first four columns and the last four.
    return labels | {"effect": kinds * count} | tests | {"note": notes * count}


def _fault(fitted: Fitted, effect: _Effect, total: Total) -> str | None:
    if total.jumps:
        return "no derivative, since some rows sit on a jump"
    if not np.isfinite(total.gradient).all():
        if effect.against:
            return "undefined, since the change leaves some rows with no value for a term"
        return "undefined, since it is infinite in some rows"
    if not fitted.is_estimable(total):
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
