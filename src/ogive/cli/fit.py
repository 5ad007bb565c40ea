"""`ogive fit`."""

import math
from argparse import Namespace
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any

from ogive.cli import inputs
from ogive.cli.loading import Loaded, load
from ogive.cli.main import say
from ogive.cli.printing import Progress, as_json, as_rows, model_as_json, print_blocks, wrapped
from ogive.data.files.scanning import find_files
from ogive.data.records import Given
from ogive.data.threads import computing
from ogive.errors import InputError, printable
from ogive.features.pictures import Pictures
from ogive.fitting.dataset import read_dataset
from ogive.fitting.network import NetworkFitter
from ogive.fitting.problem import Problem
from ogive.fitting.reading import CLASSES, NUMBERS, SHARES, Reader
from ogive.fitting.settings import Settings, is_number, require, settings_of
from ogive.inference.summary import aligned, title_of
from ogive.selection.assessment import Assessment, describe_columns, held_out, largest_effects
from ogive.selection.folds import stratified_folds
from ogive.selection.quality import Predictions, quality_columns
from ogive.selection.validation import PATH, SCORING_TOL, Method, Search, choose, refit

_SHOWN = 25  # coefficients and columns
_STATISTICAL = ("ci", "cov", "cluster", "baseline", "reference")


def run(options: Namespace) -> None:
    inputs.check_outputs([options.out, options.report], find_files(options.data))
    _check(options)
    with ExitStack() as resources, Progress() as progress:
        progress.stage("Reading")
        loaded = load(options, resources)
        settings = _settings(options, loaded)
        with computing(settings.n_jobs):
            progress.stage("Fitting")
            found = (_infer if _is_statistical(options) else _train)(
                options, loaded, settings, progress
            )
            found.model.target, found.notes = loaded.target, loaded.notes + found.notes
            described = describe_columns(found.problem) | loaded.set_aside
            found.columns = {name: described[name] for name in loaded.names if name in described}
            results = _results(found, options)
            found.model.about = {
                name: results[name]
                for name in ("rows", "lambda", "l1_ratio", "converged", "quality")
            }
            if options.out:
                found.model.save(options.out)
            if options.report:
                from ogive.report.page import write_page

                progress.stage("Writing the report")
                write_page(found, options.report)
            blocks = [] if options.json else _blocks(found, options, results["quality"])
    for note in results["notes"]:
        say(note)
    print_blocks([[as_json(results)]] if options.json else blocks)


def _is_statistical(options: Namespace) -> bool:
    plain = not (
        options.learning_rate
        or options.hidden
        or options.balanced
        or options.lower
        or options.upper
    )
    return options.firth or (options.strength == 0 and plain and options.multiclass != "ovr")


def _check(options: Namespace) -> None:
    strength = options.strength
    require(strength is None or is_number(strength, 0, 1e300), "lambda", strength, "0 or more")
    require(
        options.folds == 0 or 2 <= options.folds <= 1000,
        "folds",
        options.folds,
        "from 2 to 1,000, or 0",
    )
    require(
        options.folds or strength is not None or options.firth or options.hidden,
        "folds",
        0,
        "2 or more to choose λ, so give --lambda too",
    )
    require(0 <= options.seed < 2**31, "seed", options.seed, "from 0 to 2,147,483,647")
    if options.firth and (
        strength
        or options.hidden
        or options.balanced
        or options.learning_rate
        or options.task == "linear"
    ):
        raise InputError(
            "--firth is its own penalty on a plain logistic model. "
            "Leave out --lambda and the other kinds of model."
        )
    for name in _STATISTICAL:
        if getattr(options, name) and not _is_statistical(options):
            raise InputError(
                f"--{name} belongs to the table of standard errors, which needs --lambda 0."
            )
    if options.hidden and (
        options.multiclass == "ovr"
        or options.solver != "auto"
        or options.learning_rate
        or options.lower
        or options.upper
    ):
        raise InputError(
            "--hidden has its own solver and a softmax output. "
            "Leave out --solver, --multiclass and bounds."
        )


def _pairs(given: list[str], kind: type) -> dict[str, Any] | None:
    try:
        return {
            name: kind(value) for name, value in (pair.rsplit("=", 1) for pair in given)
        } or None
    except ValueError:
        raise InputError(f"Write {given[0]!r} and the like as COLUMN=VALUE.") from None


def _settings(options: Namespace, loaded: Loaded) -> Settings:
    statistical = _is_statistical(options)
    pictures = isinstance(loaded.data, Given) and isinstance(loaded.data.X, Pictures)
    for name in ("positive", "balanced", "hidden", "baseline") if loaded.linear else ():
        if getattr(options, name):
            raise InputError(
                f"--{name} needs classes, but {loaded.target!r} is taken as an amount. "
                "Add --task logistic."
            )
    settings = settings_of(
        C=math.inf if options.strength == 0 or options.firth else 1.0,
        l1_ratio=options.l1_ratio,
        fit_intercept=not options.no_intercept,
        class_weight="balanced" if options.balanced else None,
        solver="gd" if options.learning_rate and options.solver == "auto" else options.solver,
        learning_rate="auto" if options.learning_rate is None else options.learning_rate,
        multi_class=options.multiclass,
        standardize=not (options.no_standardize or pictures or statistical),
        penalty_factor=_pairs(options.penalty_factor, float),
        lower_bounds=_pairs(options.lower, float),
        upper_bounds=_pairs(options.upper, float),
        threshold=options.threshold,
        costs=options.costs,
        positive=options.positive,
        tol=min(options.tol, 1e-5) if statistical and options.solver == "auto" else options.tol,
        max_iter=options.max_iter,
        n_jobs=options.jobs,
        degree=options.degree,
        missing="impute" if loaded.names and (options.impute or not statistical) else "error",
        reference=_pairs(options.reference, str),
        categorical=loaded.categorical,
        text=loaded.text,
    )
    return settings.with_formula(loaded.formula) if loaded.formula else settings


def _train(
    options: Namespace, loaded: Loaded, settings: Settings, progress: Progress
) -> Assessment:
    shares = loaded.formula is not None and len(loaded.formula.outcomes) == 2
    reader = Reader(SHARES if shares else NUMBERS if loaded.linear else CLASSES, settings.encoding)
    problem = Problem(replace(read_dataset(loaded.data, reader), target=loaded.target), settings)
    method: Method = (
        partial(NetworkFitter, options.hidden, options.seed) if options.hidden else PATH
    )
    ratio = options.l1_ratio
    C: float | None
    predictions: Predictions | None
    if options.strength is None and not options.hidden:
        progress.stage("Choosing λ by cross-validation")
        search = Search(
            problem,
            stratified_folds(problem.dataset, options.folds, options.seed),
            tick=progress.tick,
            tol=SCORING_TOL,
        )
        chosen = choose(search.explore(ratio), "1se" if options.one_se else "best")
        C, fit = chosen.C, refit(problem, chosen)
        predictions = search.out_of_fold(chosen, fit.model)
    else:
        C = (
            None
            if options.strength is None
            else 1 / options.strength
            if options.strength
            else math.inf
        )
        fit = method(problem).fit(C, ratio)
        predictions = held_out(problem, method, C, ratio, fit.model, options.folds, options.seed)
    return Assessment(problem, method, C, ratio, fit.model, fit.history, fit.warning, predictions)


def _infer(
    options: Namespace, loaded: Loaded, settings: Settings, progress: Progress
) -> Assessment:
    from ogive.inference.estimates import FirthFitter
    from ogive.inference.statistics import regress

    fit = regress(
        loaded.data,
        settings,
        loaded.linear,
        options.weight_type,
        options.cov,
        options.firth,
        options.baseline,
    )
    problem, method = fit.analysis.problem, FirthFitter if options.firth else PATH
    predictions = held_out(problem, method, math.inf, 0.0, fit.model, options.folds, options.seed)
    return Assessment(
        problem, method, math.inf, 0.0, fit.model, fit.history, fit.warning, predictions, fit
    )


def _results(found: Assessment, options: Namespace) -> dict[str, Any]:
    model, regression = found.model, found.regression
    results = {
        "rows": found.problem.n_rows,
        "lambda": found.C and 1 / found.C,
        "l1_ratio": found.l1_ratio,
        "converged": found.warning is None,
        "quality": found.held_out.quality() if found.held_out else {},
        "columns": found.columns,
        "notes": found.notes
        + [str(found.warning)] * (found.warning is not None and regression is None),
    }
    if not options.json:
        return results
    table = regression and {
        "coefficients": as_rows(regression.columns(options.ci, 0.95)),
        "statistics": regression.estimates.statistics,
    }
    return model_as_json(model) | results | (table or {})


def _blocks(found: Assessment, options: Namespace, quality: dict[str, Any]) -> list[list[str]]:
    model = found.model
    if found.regression is not None:
        blocks = [repr(found.regression.summary(options.ci)).splitlines()]
    else:
        blocks = [
            [
                printable(title_of(model)),
                "; ".join(f"{name}: {value}" for name, value in found.facts().items()),
            ]
        ]
        if effects := largest_effects(found, _SHOWN):
            rest = [
                f"The {_SHOWN} largest of {model.coef.size:,}. `ogive show` prints them all."
            ] * (model.coef.size > _SHOWN)
            blocks.append(
                [
                    *aligned(effects),
                    "An estimate is for one unit. "
                    "The rest are for a standard deviation, or a level.",
                    *rest,
                ]
            )
    by_use: dict[str, list[str]] = {}
    for name, use in found.columns.items():
        by_use.setdefault(use, []).append(name)
    blocks.insert(
        1 if found.regression is None else 0,
        [line for use, names in by_use.items() for line in wrapped(use, names)],
    )
    if quality:
        blocks.append(
            [f"On held-out rows ({options.folds} folds)", *aligned(quality_columns(quality))]
        )
    return blocks
