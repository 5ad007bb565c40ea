"""A fit's model with one of its terms at a time, for the unadjusted column of a table."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache

from ogive.data import frames
from ogive.data.threads import computing
from ogive.errors import InputError
from ogive.features.formula import Formula
from ogive.features.formula.specials import Smooth
from ogive.features.formula.syntax import Node, columns_in
from ogive.features.terms import Coded, Numeric, Term, inputs_of
from ogive.inference.batched.each import attempt_each, in_memory, positions, restricted
from ogive.inference.dispatch import run_quietly
from ogive.inference.regression import Regression
from ogive.inference.request import Request


def univariable_fits(
    fit: Regression, same_rows: bool = True, names: Collection[str] | None = None
) -> dict[str, Regression | InputError]:
    """By each term's name, the fit that has that term alone, or the error that prevents one.

    An interaction comes with the terms inside it, and the terms of one number come together, as
    in age + I(age^2). All that says how the rows were gathered is kept: weights, offsets,
    clusters, a survey's design, random and absorbed effects, and strata. With `same_rows` each has
    the rows of `fit`, and otherwise all that its own columns allow. `names` chooses some terms.
    """
    request = _with_implied_intercept(fit)
    with computing(request.settings.n_jobs):
        if same_rows and fit.n_dropped:
            given = in_memory(request, "A univariable fit to the complete rows")
            request = restricted(request, positions(given, fit.rows))
        requests = (_by_term if request.formula else _by_column)(fit, request)
        requests = {name: own for name, own in requests.items() if names is None or name in names}
        distinct = list(dict.fromkeys(requests.values()))
        fits = attempt_each(run_quietly, distinct, fit.fitted.problem.n_rows)
    found = dict(zip(distinct, fits, strict=True))
    return {name: found[own] for name, own in requests.items()}


def _with_implied_intercept(fit: Regression) -> Request:
    """In y ~ 0 + arm + age the arms stand in for the intercept, which age alone then needs."""
    request, spans = fit.request, fit.fitted.problem.schema.spans
    if request.settings.fit_intercept or not any(_has_every_level(term) for term, _ in spans):
        return request
    request = replace(request, settings=replace(request.settings, fit_intercept=True))
    formula = request.formula
    return _with_formula(request, replace(formula, intercept=True)) if formula else request


def _by_term(fit: Regression, request: Request) -> dict[str, Request]:
    formula, schema = request.formula, fit.fitted.problem.schema
    assert formula is not None
    terms = [term for term in formula.terms if term != (formula.response,)]
    numbers = {number.name for number in schema.numbers}

    def with_only(nodes: Sequence[Node], smooth: Smooth | None = None) -> Request:
        """A smooth for each level of a factor is centred, so it too needs the terms inside it."""
        inside = tuple(own for own in terms if set(own) <= set(nodes))
        return _with_formula(
            request, replace(formula, terms=inside, smooths=(smooth,) if smooth else ())
        )

    @cache
    def with_curve(number: str) -> Request:
        own = tuple(term for term in terms if columns_in(*term) == [number])
        smooths = tuple(term for term in formula.smooths if columns_in(*term.nodes) == [number])
        return _with_formula(request, replace(formula, terms=own, smooths=smooths))

    # A schema has these terms in order, among the indicators of missing values, and then smooths.
    indicators = {f"{name}[missing]" for name in formula.inputs}.difference(formula.inputs)
    names = [own.name for own, _ in schema.spans if own.name not in indicators]
    every = [(name, term, None) for name, term in zip(names, terms, strict=False)]
    found = {}
    for name, nodes, smooth in (*every, *((s.label, s.nodes, s) for s in formula.smooths)):
        first, *others = columns_in(*nodes)
        is_curve = first in numbers and not others
        found[name] = with_curve(first) if is_curve else with_only(nodes, smooth)
    return found


def _has_every_level(term: Term) -> bool:
    if isinstance(term, Coded):
        return not term.reference
    parts = term.parts if isinstance(term, Numeric) else ()
    return bool(parts) and all(part.full for part in parts)


def _with_formula(request: Request, formula: Formula) -> Request:
    encoding = replace(request.settings.encoding.for_columns(formula.inputs), formula=formula)
    return replace(request, settings=replace(request.settings, encoding=encoding))


def _by_column(fit: Regression, request: Request) -> dict[str, Request]:
    schema, given = fit.fitted.problem.schema, in_memory(request, "Without a formula, each term")
    if frames.is_frame(given.X):
        table = frames.as_table(given.X)
    else:
        table = frames.table_of_array(frames.as_any_matrix(given.X), schema.inputs)
    encoding = request.settings.encoding.named(schema.inputs)
    numbers = {number.name for number in schema.numbers}

    @cache
    def with_only(*columns: str) -> Request:
        own = replace(encoding.for_columns(columns), degree=1)
        own = replace(own, degree=encoding.degree) if numbers.intersection(columns) else own
        data = replace(given, X=table.select([*columns, *given.named]))
        return replace(request, data=data, settings=replace(request.settings, encoding=own))

    return {term.name: with_only(*inputs_of(term)) for term, _ in schema.spans}
