"""`ogive fit`."""

import math
from argparse import Namespace
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

from ogive.cli import inputs
from ogive.cli.loading import Loaded, load
from ogive.cli.main import say
from ogive.cli.printing import Progress, as_json, print_blocks
from ogive.cli.results import results_of, text_blocks
from ogive.cli.settings import check_options, is_statistical, settings_from
from ogive.data.files.scanning import find_files
from ogive.data.threads import computing
from ogive.fitting.dataset import read_dataset
from ogive.fitting.network import NetworkFitter
from ogive.fitting.problem import Problem
from ogive.fitting.reading import CLASSES, NUMBERS, SHARES, Reader
from ogive.fitting.settings import Settings
from ogive.selection.assessment import Assessment, describe_columns, held_out
from ogive.selection.folds import stratified_folds
from ogive.selection.quality import Predictions
from ogive.selection.trials import PATH, SCORING_TOL, Method
from ogive.selection.validation import Search, choose, refit


def run(options: Namespace) -> None:
    inputs.check_outputs([options.out, options.report], find_files(options.data))
    check_options(options)
    with ExitStack() as resources, Progress() as progress:
        progress.stage("Reading")
        loaded = load(options, resources)
        settings = settings_from(options, loaded)
        with computing(settings.n_jobs):
            progress.stage("Fitting")
            fit = _infer if is_statistical(options) else partial(_train, progress=progress)
            found = fit(options, loaded, settings)
            found.model.target, found.notes = loaded.target, loaded.notes + found.notes
            described = describe_columns(found.problem) | loaded.set_aside
            found.columns = {name: described[name] for name in loaded.names if name in described}
            results = results_of(found, options)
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
            blocks = [] if options.json else text_blocks(found, options, results["quality"])
    for note in results["notes"]:
        say(note)
    print_blocks([[as_json(results)]] if options.json else blocks)


def _train(
    options: Namespace, loaded: Loaded, settings: Settings, progress: Progress
) -> Assessment:
    shares = loaded.formula is not None and len(loaded.formula.outcomes) == 2
    task = NUMBERS if loaded.linear else CLASSES
    reader = Reader(SHARES if shares else task, settings.encoding)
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
        C = options.strength
        if C is not None:
            C = 1 / C if C else math.inf
        fit = method(problem).fit(C, ratio)
        predictions = held_out(problem, method, C, ratio, fit.model, options.folds, options.seed)
    return Assessment(problem, method, C, ratio, fit.model, fit.history, fit.warning, predictions)


def _infer(options: Namespace, loaded: Loaded, settings: Settings) -> Assessment:
    from ogive.inference.analysis import FirthFitter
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
