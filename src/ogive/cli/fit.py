"""`ogive fit`."""

import math
import os
from argparse import Namespace
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

from ogive.cli import inputs
from ogive.cli.loading import Loaded, load
from ogive.cli.main import say
from ogive.cli.printing import Progress, as_json, print_blocks
from ogive.cli.remarks import remarks_on
from ogive.cli.results import results_of, text_blocks
from ogive.cli.settings import check_options, is_statistical, settings_from
from ogive.cli.testing import score_test_set
from ogive.data.files.paths import find_files
from ogive.data.threads import computing
from ogive.errors import InputError
from ogive.fitting.dataset import read_dataset
from ogive.fitting.network import NetworkFitter
from ogive.fitting.problem import Problem
from ogive.fitting.reading import CLASSES, NUMBERS, SHARES, Reader
from ogive.fitting.settings import Settings
from ogive.selection.assessment import Assessment, describe_columns
from ogive.selection.trials import PATH, Method
from ogive.selection.wild import NONE, WildRows, wild_rows

_SAVED = ("rows", "lambda", "l1_ratio", "converged", "quality", "held_out_by")


def run(options: Namespace) -> None:
    files = find_files(options.data)
    tests = find_files(options.test) if options.test else []
    inputs.check_outputs([options.out, options.report], files + tests)
    if shared := {*map(os.path.realpath, files)} & {*map(os.path.realpath, tests)}:
        raise InputError(
            f"--test must be rows that the fit never sees, but DATA has {min(shared)}."
        )
    check_options(options)
    statistical = is_statistical(options)
    with ExitStack() as resources, Progress() as progress:
        progress.stage("Reading")
        loaded = load(options, resources, statistical)
        settings = settings_from(options, loaded)
        with computing(settings.n_jobs):
            progress.stage("Fitting")
            fit = _infer if statistical else partial(_train, progress=progress)
            found = fit(options, loaded, settings)
            found.model.target, found.notes = loaded.target, loaded.notes + found.notes
            if loaded.conventions:
                found.model.about["files"] = loaded.conventions
            if loaded.tidy and loaded.tidy.weights:
                found.model.about["weights"] = loaded.tidy.weights
            if options.test:
                progress.stage("Scoring the test set")
                score_test_set(found, options, loaded.tidy)
            found.notes += remarks_on(found)
            described = describe_columns(found.problem) | loaded.set_aside
            found.columns = {name: described[name] for name in loaded.names if name in described}
            results = results_of(found, options)
            found.model.about |= {name: results[name] for name in _SAVED}
            if options.out:
                found.model.save(options.out)
            if options.report:
                from ogive.report.page import write_page

                progress.stage("Writing the report")
                write_page(found, options.report, options.ci)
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
    wild = _wild_rows(problem, loaded, options.keep_outliers)
    if loaded.tidy is None and not options.keep_outliers:  # only a table has missing cells
        problem, wild = wild.spared(problem), NONE
    if options.strength is None and not options.hidden:
        progress.stage("Choosing the penalty by cross-validation")
        rule = "1se" if options.one_se else "best"
        return Assessment.with_chosen_penalty(problem, loaded.scheme, rule, wild, progress.tick)
    method: Method = (
        partial(NetworkFitter, options.hidden, options.seed) if options.hidden else PATH
    )
    C, ratio = options.strength, options.l1_ratio
    if C is not None:
        C = 1 / C if C else math.inf
    fit = method(problem).fit(C, ratio)
    found = Assessment(problem, method, C, ratio, fit.model, fit.history, fit.warning)
    found.cross_validate(loaded.scheme, wild)
    return found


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
    found = Assessment(problem, method, math.inf, 0.0, fit.model, fit.history, fit.warning, fit)
    found.cross_validate(loaded.scheme, _wild_rows(problem, loaded, kept=True))
    if loaded.scheme.kind == "groups" and not options.cluster:
        found.notes.append(
            f"The standard errors take the rows as independent. If those of one "
            f"{loaded.scheme.column!r} are alike, add --cluster {loaded.scheme.column!r}."
        )
    return found


def _wild_rows(problem: Problem, loaded: Loaded, kept: bool) -> WildRows:
    """Those that are still in the problem. A table's were found and noted as it was read."""
    if loaded.tidy is not None:
        return wild_rows(problem) if loaded.wild else NONE
    wild = wild_rows(problem, in_file=True)
    fate = "are in the fit, but are not scored"
    if not kept:
        fate = "were left out. If they are right, add --keep-outliers"
    loaded.notes += [f"{cell}. Such rows {fate}." for cell in wild.descriptions]
    return wild
