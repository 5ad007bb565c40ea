"""A fit's model with one of its terms at a time, for the unadjusted column of a table."""

from collections.abc import Sequence
from dataclasses import replace

from ogive.data import frames
from ogive.data.threads import computing
from ogive.errors import InputError
from ogive.features.formula import Formula
from ogive.features.terms import inputs_of
from ogive.inference.batched.each import fit_each, in_memory, positions, restricted
from ogive.inference.regression import Regression
from ogive.inference.request import Request


def univariable_fits(fit: Regression, same_rows: bool = True) -> dict[str, Regression | InputError]:
    """By each term's name, the fit that has that term alone, or the error that prevents one.

    An interaction comes with the terms inside it. All that says how the rows were gathered is
    kept: weights, offsets, clusters, a survey's design, random and absorbed effects, and strata.
    With `same_rows` each has the rows of `fit`, and otherwise all that its own columns allow.
    """
    request = fit.request
    with computing(request.settings.n_jobs):
        if same_rows and fit.n_dropped:
            given = in_memory(request, "A univariable fit to the complete rows")
            request = restricted(request, positions(given, fit.rows))
        requests = (_by_term if request.formula else _by_column)(fit, request)
        found = fit_each(requests.__getitem__, list(requests), fit.fitted.problem.n_rows)
    return dict(zip(requests, found, strict=True))


def _by_term(fit: Regression, request: Request) -> dict[str, Request]:
    formula = request.formula
    assert formula is not None
    terms = [term for term in formula.terms if term != (formula.response,)]
    # A schema has these terms in order, among the indicators of missing values, and then smooths.
    indicators = {f"{name}[missing]" for name in formula.inputs}.difference(formula.inputs)
    names = [own.name for own, _ in fit.fitted.problem.schema.spans if own.name not in indicators]
    formulas = {}
    for name, term in zip(names, terms, strict=False):
        inside = tuple(own for own in terms if set(own) <= set(term))
        formulas[name] = replace(formula, terms=inside, smooths=())
    for smooth in formula.smooths:
        # A smooth for each level of a factor is centred, so it needs that factor's own term.
        inside = tuple(own for own in terms if set(own) <= set(smooth.nodes))
        formulas[smooth.label] = replace(formula, terms=inside, smooths=(smooth,))
    return {name: _with_formula(request, own) for name, own in formulas.items()}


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

    def with_only(columns: Sequence[str]) -> Request:
        own = replace(encoding.for_columns(columns), degree=1)
        own = replace(own, degree=encoding.degree) if numbers.intersection(columns) else own
        data = replace(given, X=table.select([*columns, *given.named]))
        return replace(request, data=data, settings=replace(request.settings, encoding=own))

    return {term.name: with_only(inputs_of(term)) for term, _ in schema.spans}
