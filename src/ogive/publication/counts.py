"""How many observations and events each level has, in the rows that a fit used."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ogive.data.records import Records
from ogive.features.schema import Schema
from ogive.features.terms import Coded, Numeric, Term
from ogive.fitting.targets import Targets
from ogive.inference.regression import Regression
from ogive.types import Array


class Count(NamedTuple):
    total: float
    events: float | None = None


def copies_of(fit: Regression) -> list[Regression]:
    """A pooled fit's, or else itself."""
    return getattr(fit, "copies", [fit])


def whole_count(fit: Regression) -> Count:
    known, counts = fit.estimates.statistics, fit.estimates.counts
    if "events" not in known:
        return Count(known["n"])
    return Count(known["n"] if counts is None or "sets" in known else counts.sum(), known["events"])


def level_counts(fit: Regression, terms: Sequence[Term]) -> list[list[Count]]:
    """By term and level, with the reference first. A term is a factor or a 0/1 number.

    Frequencies and trials count. Other weights do not, since a reader wants those who were seen.
    """
    has_events = whole_count(fit).events is not None
    tallies = zip(*(_tallies(own, terms, has_events) for own in copies_of(fit)), strict=True)
    means = (np.mean(own, axis=0).T.tolist() for own in tallies)
    return [[Count(n, k if has_events else None) for n, k in own] for own in means]


def _tallies(fit: Regression, terms: Sequence[Term], has_events: bool) -> list[Array]:
    if not terms:
        return []
    problem, request = fit.fitted.problem, fit.request
    # A conditional fit's problem keeps the sets that tell nothing.
    rows = fit.rows if request.formula and request.formula.strata else None
    weighs = request.weight_type in (None, "frequency")
    targets = problem.targets if has_events else None
    tally = partial(_tally, problem.schema, terms, targets, weighs, rows)
    return [np.sum(own, axis=0) for own in zip(*problem.dataset.sum(tally), strict=True)]


def _tally(
    schema: Schema,
    terms: Sequence[Term],
    targets: Targets | None,
    weighs: bool,
    rows: Array | None,
    records: Records,
) -> list[list[Array]]:
    """For one part of the data: each term's totals and events, as (2, levels)."""
    weight = np.ones(len(records)) if records.weight is None else np.asarray(records.weight)
    weight = weight if weighs else (weight > 0) * 1.0
    if rows is not None:
        weight = weight * np.isin(records.first + np.asarray(records.row_numbers), rows)
    events = weight * (0 if targets is None else np.ravel(targets.encode(records)[0]))
    found = []
    for term in terms:
        codes, size = _codes(schema, term, records)
        found.append(np.array([np.bincount(codes, own, size)[:size] for own in (weight, events)]))
    return [found]


def _codes(schema: Schema, term: Term, records: Records) -> tuple[Array, int]:
    """Each row's level, and how many levels there are."""
    if isinstance(term, Coded):
        return term.factor.read(records.X)[0], len(term.factor.levels)
    assert isinstance(term, Numeric)
    if schema.terms is None:
        unit = np.array(schema.inputs) == term.name
        return np.asarray(records.X @ (unit * 1.0) == 1, int), 2
    evaluate = schema.row_values(records.X)
    first = int(not (term.parts and term.parts[0].full))
    codes = sum(k * (evaluate(own) == 1) for k, own in enumerate(term.expressions, first))
    return np.asarray(codes), first + len(term.expressions)
