"""Fit what was loaded, and find its quality on held-out rows."""

import math
from dataclasses import replace
from functools import partial

from ogive.data import progress
from ogive.errors import Message, Option
from ogive.fitting.dataset import read_dataset
from ogive.fitting.network import NetworkFitter
from ogive.fitting.problem import Problem
from ogive.fitting.reading import Reader
from ogive.fitting.settings import Settings
from ogive.inference.request import OWN_OPTIONS, Request
from ogive.job.loading import Loaded
from ogive.job.options import Options
from ogive.selection.assessment import Assessment
from ogive.selection.fold_problems import PATH_FITTER, FitterFactory
from ogive.selection.outlier_rows import NO_OUTLIERS, OutlierRows, find_outlier_rows


def penalised_fit(options: Options, loaded: Loaded, settings: Settings) -> Assessment:
    shares = loaded.formula is not None and len(loaded.formula.outcomes) == 2
    reader = Reader(loaded.family, settings.encoding, shares=shares)
    dataset = replace(read_dataset(loaded.data, reader), target=loaded.target)
    problem = Problem(dataset.stored() if loaded.scheme.count else dataset, settings)
    outliers = _outlier_rows(problem, loaded, options.keep_outliers)
    if loaded.preprocessor is None and not options.keep_outliers:  # only a table has missing cells
        problem, outliers = outliers.excluded_from(problem), NO_OUTLIERS
    if options.lambda_ is None and not options.hidden:
        progress.stage("Choosing the penalty")
        rule = "1se" if options.one_se else "best"
        return Assessment.with_chosen_penalty(problem, loaded.scheme, rule, outliers)
    make_fitter: FitterFactory = (
        partial(NetworkFitter, options.hidden, options.seed) if options.hidden else PATH_FITTER
    )
    C, ratio = options.lambda_, options.l1_ratio
    if C is not None:
        C = 1 / C if C else math.inf
    fit = make_fitter(problem).fit(C, ratio)
    found = Assessment(problem, make_fitter, C, ratio, fit.model, fit.history, fit.warning)
    found.cross_validate(loaded.scheme, outliers)
    return found


def request_from(options: Options, loaded: Loaded, settings: Settings) -> Request:
    names = ("weight_type", "cov", "firth", "baseline", "lonely", *OWN_OPTIONS)
    asked = {name: getattr(options, name) for name, _ in options.given(names)}
    return Request.of(loaded.data, settings, loaded.family, **asked)


def statistical_fit(options: Options, loaded: Loaded, settings: Settings) -> Assessment:
    from ogive.inference.dispatch import run
    from ogive.job.assessing import assessment_of, require_folds

    if loaded.formula and loaded.formula.strata:
        options.refuse(["test"], "a conditional model, which gives no probabilities to score")
    fit = run(request_from(options, loaded, settings))
    steering = ["folds"] * bool(options.folds) + ["seed"] * (options.bootstrap is None)
    for option in options.given(steering + ["groups", "time"] * (options.test is None)):
        require_folds(fit, option)
    scheme = loaded.scheme
    if options.test is not None and not fit.request.is_plain:  # its folds would serve nothing
        scheme = replace(scheme, count=0)
    found = assessment_of(fit, scheme, _outlier_rows(fit.fitted.problem, loaded, kept=True))
    modelled = loaded.formula.group_columns if loaded.formula else []
    if loaded.scheme.kind == "groups" and not options.cluster and scheme.column not in modelled:
        name = loaded.scheme.column
        found.notes.append(
            f"The standard errors{' and the bootstrap' * bool(options.bootstrap)} take the rows as "
            + "independent. "
            + Message("If those of one {!r} are alike, add {}.", name, Option("cluster", name))
        )
    return found


def _outlier_rows(problem: Problem, loaded: Loaded, kept: bool) -> OutlierRows:
    """Those that are still in the problem. A table's were found and noted as it was read."""
    if loaded.preprocessor is not None:
        return find_outlier_rows(problem) if loaded.has_outliers else NO_OUTLIERS
    outliers = find_outlier_rows(problem)
    fate = "are in the fit, but are not scored"
    if not kept:
        fate = Message("were left out. If they are right, add `keep_outliers=True`")
    loaded.notes += [Message("{}. Such rows {}.", cell, fate) for cell in outliers.descriptions]
    return outliers
