"""Which coefficients are logarithms of odds or hazard ratios, and against what."""

from collections import Counter
from math import prod
from typing import NamedTuple

import numpy as np

from ogive.errors import listed
from ogive.expressions import Expression, leaves
from ogive.features.schema import Schema
from ogive.features.terms import Coded, Numeric, Part, Term, width
from ogive.inference.derivatives import has_slope
from ogive.model.model import Model
from ogive.types import Array

_NAMED = 20  # reference levels in a note
# Each coding's name, and what an estimate is.
_CODINGS = {
    "sum": ("Sum", "its level against the plain mean of all the levels"),
    "diff": ("Successive-difference", "its level against the level before"),
    "helmert": (
        "Helmert",
        "1/k of the contrast of the k-th level with the mean of the levels before",
    ),
    "poly": (
        "Polynomial",
        "a trend over the levels (.L linear, .Q quadratic), not a level's effect",
    ),
}
_AGAINST = {"sum": "mean of levels", "diff": "level before"}


def parts_of(term: Term) -> tuple[Part, ...]:
    if isinstance(term, Coded):
        return (Part(term.name, width(term), term.factor.labels[0], not term.reference),)
    return term.parts or (Part(term.name),) if isinstance(term, Numeric) else ()


def _spans(schema: Schema) -> list[tuple[tuple[Part, ...], slice]]:
    """Each term's variables, and its coefficients apart from any missing-value indicator."""
    if schema.terms is None:  # plain columns, of which there may be millions
        return []
    found = ((parts_of(term), span.start) for term, span in schema.spans)
    sized = ((own, at, prod(part.width for part in own)) for own, at in found if own)
    return [(own, slice(at, at + size)) for own, at, size in sized if size]


def numbers_in(expression: Expression) -> set[str]:
    return {leaf[1] for leaf in leaves(expression) if leaf[0] == "number"}


def numeric_features(schema: Schema) -> dict[int, Expression]:
    """The features that are computed from numbers, by the places of their coefficients."""
    terms = schema.of_kind(Numeric)
    return {j: own for term, span in terms for j, own in enumerate(term.expressions, span.start)}


def curved_columns(schema: Schema) -> list[str]:
    """The numbers that are under a spline or a polynomial, or have several terms of their own."""
    curved = {
        name for own, _ in _spans(schema) for part in own if part.curve for name in part.inputs
    }
    counts: Counter[str] = Counter()
    for term, _ in schema.of_kind(Numeric) if schema.terms else ():
        if any(part.reference is not None or part.contrasts in _CODINGS for part in term.parts):
            continue
        for expression in term.expressions:
            names = {leaf[1] for leaf in leaves(expression) if leaf[0] != "constant"}
            counts.update(x for x in names if len(names) == 1 and has_slope(expression, x))
    curved |= {name for name, count in counts.items() if count > 1}
    return [number.name for number in schema.numbers if number.name in curved]


def of_bases(schema: Schema) -> Array:
    """Flags for the coefficients of spline and polynomial bases."""
    flags = np.zeros(schema.width, bool)
    for parts, span in _spans(schema):
        flags[span] = any(part.curve for part in parts)
    return flags


def of_curves(schema: Schema) -> Array:
    """Those flags, and the other coefficients that shape the same curves."""
    flags = of_bases(schema)
    if curved := set(curved_columns(schema)):
        for j, expression in numeric_features(schema).items():
            flags[j] |= any(has_slope(expression, x) for x in numbers_in(expression) & curved)
    return flags


def are_ratios(schema: Schema) -> Array:
    """Flags for the coefficients whose own exponentials compare two values of a column.

    Where every level has a coefficient, none of them compares two levels.
    """
    flags = ~of_curves(schema)
    for parts, span in _spans(schema):
        flags[span] &= not all(part.full for part in parts)
    return flags


class Comparisons(NamedTuple):
    """A model's coefficients, as they would be if each factor's first level had none."""

    coef: Array
    against: list[str]  # what a factor's own coefficients compare their levels with
    listed: Array  # the places in `coef.flat` of all but the references and the bases
    of_curves: Array

    def largest(self, sizes: Array, most: int) -> tuple[Array, Array]:
        """The output and the feature of each listed coefficient whose size is among the largest."""
        order = np.argsort(-np.abs(sizes.ravel()[self.listed]), kind="stable")
        return np.divmod(self.listed[order[:most]], self.coef.shape[1])


def comparisons(model: Model) -> Comparisons:
    """A penalised fit gives every level a coefficient, and only their differences have a meaning.

    From the highest interaction down, what a term has at a factor's first level is moved into the
    term without that factor. That leaves every prediction as it was.
    """
    schema, coef = model.schema, model.coef.T.copy()
    against, is_reference = np.full(len(coef), "", object), np.zeros(len(coef), bool)
    spans = {_key(parts): (parts, span) for parts, span in _spans(schema)}
    for key in sorted(spans, key=len, reverse=True):
        parts, span = spans[key]
        if len(parts) == 1:
            against[span] = _AGAINST.get(parts[0].contrasts, parts[0].reference or "")
        block, flags = (_by_variable(values, *spans[key]) for values in (coef, is_reference))
        for axis, part in enumerate(sorted(parts)):
            if part.full and (rest := key[:axis] + key[axis + 1 :]) in spans:
                first = block.take(0, axis)
                _by_variable(coef, *spans[rest])[...] += first
                block -= np.expand_dims(first, axis)
                np.moveaxis(flags, axis, 0)[0] = True
        if all(part.full for part in parts) and not flags.any():  # the intercept takes the first
            coef[span] -= coef[span.start].copy()
            against[span] = ":".join(part.reference for part in parts if part.reference is not None)
            is_reference[span.start] = True
    worth_listing = np.tile(~(is_reference | of_bases(schema)), len(model.coef))
    return Comparisons(coef.T, against.tolist(), np.flatnonzero(worth_listing), of_curves(schema))


def _key(parts: tuple[Part, ...]) -> tuple[tuple[str, int], ...]:
    return tuple(sorted((part.label, part.width) for part in parts))


def _by_variable(values: Array, parts: tuple[Part, ...], span: slice) -> Array:
    """A view with an axis for each variable, in the order of their labels."""
    backwards = parts[::-1]
    view = values[span].reshape(*(part.width for part in backwards), -1)
    return view.transpose(*np.argsort([part.label for part in backwards]), -1)


def has_interactions(schema: Schema) -> bool:
    return any(len(parts) > 1 for parts, _ in _spans(schema))


def coding_notes(schema: Schema) -> list[str]:
    """What is compared, for the factors that do not have a reference level."""
    parts = [part for own, _ in _spans(schema) for part in own]
    return [
        f"{name} contrasts for {listed(labels)}: each estimate is {meaning}."
        for kind, (name, meaning) in _CODINGS.items()
        if (labels := dict.fromkeys(part.label for part in parts if part.contrasts == kind))
    ]


def undetermined(model: Model) -> Array:
    """Flags for the features that were aliased in the fit, or are tied to those that were."""
    names = model.about.get("undetermined")
    if not isinstance(names, list):
        return np.zeros(model.schema.width, bool)
    return np.isin(model.names, list(map(str, names)))


def reading_notes(model: Model, compared: bool) -> list[str]:
    """How to read the terms. `compared` says that `comparisons` was used."""
    schema, loose = model.schema, undetermined(model)
    spans, notes = _spans(schema), []
    references = {
        part.label: part.reference
        for parts, _ in spans
        for part in parts
        if part.reference is not None and (compared or not part.full)
    }
    if references:
        named = [f"{label} = {level!r}" for label, level in references.items()]
        rest = f", and {len(named) - _NAMED:,} more factors at their first" * (len(named) > _NAMED)
        notes.append(f"Reference levels: {', '.join(named[:_NAMED])}{rest}.")
    notes += (codings := coding_notes(schema))
    whole = [own for own, span in spans if all(p.full for p in own) and not loose[span].all()]
    if whole and not compared:
        names = listed(":".join(part.label for part in parts) for parts in whole)
        notes.append(f"Every level of {names} has its own estimate, so these compare no levels.")
    if has_interactions(schema):
        notes.append(
            "A term that is also in an interaction is its effect where the interaction's other "
            "variables are at 0 or at their reference levels"
            + ", or averaged over the levels of a factor with other contrasts" * bool(codings)
            + ", if the data can determine that" * bool(loose.any())
            + "."
        )
    if any(len(parts) > 1 and any(part.curve for part in parts) for parts, _ in spans):
        notes.append("For a curve, that is where all its columns are 0, which may be in no row.")
    return notes
