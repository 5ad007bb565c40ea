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


def statistical_fit(options: Options, loaded: Loaded, settings: Settings) -> Assessment:
    from ogive.inference.analysis import FirthFitter
    from ogive.inference.dispatch import run
    from ogive.inference.request import Request

    inference = options.weight_type, options.cov, options.firth, options.baseline
    fit = run(Request.of(loaded.data, settings, loaded.family, *inference))
    problem, make_fitter = fit.fitted.problem, FirthFitter if options.firth else PATH_FITTER
    found = Assessment(
        problem, make_fitter, math.inf, 0.0, fit.model, fit.history, fit.warning, fit
    )
    found.cross_validate(loaded.scheme, _outlier_rows(problem, loaded, kept=True))
    if loaded.scheme.kind == "groups" and options.cluster is None:
        name = loaded.scheme.column
        found.notes.append(
            "The standard errors take the rows as independent. "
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
