"""The steps of the job, in order. `ogive.fit` and the command both take them."""

import os
from contextlib import ExitStack

from ogive.data import progress
from ogive.data.memory import release_memory
from ogive.data.threads import computing
from ogive.errors import InputError, Message
from ogive.features.shapes import NumberAxis
from ogive.inference.histograms import reference_of_fit
from ogive.job.additive import additive_fit
from ogive.job.holdout import score_test_set
from ogive.job.inputs import check_outputs
from ogive.job.loading import Loaded, load
from ogive.job.options import OF_EFFECTS, Options
from ogive.job.remarks import remarks_on
from ogive.job.result import FitResult
from ogive.job.settings import checked, settings_from
from ogive.job.sources import Source
from ogive.job.training import penalised_fit, statistical_fit
from ogive.job.wording import Spelling, collected_warnings
from ogive.model.reference import training_reference
from ogive.selection.assessment import Assessment, describe_columns


def run_job(given: Options, resources: ExitStack, spell: Spelling) -> FitResult:
    """`resources` keeps the threads and any cluster, for as long as the caller needs the rows."""
    with collected_warnings() as warned:
        options = checked(given)
        if has_effects := options.given(OF_EFFECTS):
            from ogive.job import effects

            effects.check_effects(options)
        source, test = _sources(options)
        progress.stage("Reading")
        loaded = load(source, options, resources)
        settings = settings_from(options, loaded, source.has_pictures)
        resources.enter_context(computing(settings.n_jobs))
        progress.stage("Fitting")
        if options.is_statistical:
            found = statistical_fit(options, loaded, settings)
        elif options.is_additive:
            found = additive_fit(options, loaded, settings)
        else:
            found = penalised_fit(options, loaded, settings)
        release_memory()  # of the fits, before the scores take theirs
        _describe(found, loaded, spell)
        if found.regression is None:
            found.model.reference = training_reference(found.model, found.problem.sample)
        else:
            request = found.regression.request
            found.model.reference = reference_of_fit(found.model, found.problem, request)
        if has_effects and found.regression is not None:
            progress.stage("Finding the effects")
            effects.add_effects(found.regression, options, loaded)
        if test is not None:
            progress.stage("Scoring the test set")
            score_test_set(found, test, options, loaded.preprocessor)
        found.notes += remarks_on(found)
        validation = None
        if found.regression is not None and options.bootstrap is not None:
            progress.stage("Refitting to resamples")
            validation = found.regression.validate(options.bootstrap, options.seed)
            validation.cautions = []  # they were warned of, and so are among the notes
        result = FitResult(found, options, _spelled_notes(found, warned, spell))
        result.validation = validation
        if options.out:
            result.save(options.out)
        if options.report:
            progress.stage("Refitting for the report")
            result._write_page(options.report)
    return result


def _sources(options: Options) -> tuple[Source, Source | None]:
    source = Source(options.data)
    test = None if options.test is None else Source(options.test, "test")
    tests = test.paths if test else []
    check_outputs([options.out, options.report, options.figure], source.paths + tests)
    shared = {*map(os.path.realpath, source.paths)} & {*map(os.path.realpath, tests)}
    if shared or options.test is options.data:
        template = "`test` must be rows that the fit never sees, but the data has {}."
        raise InputError(Message(template, min(shared, default="them all")))
    return source, test


def _describe(found: Assessment, loaded: Loaded, spell: Spelling) -> None:
    """Add what only the reading of the data could tell."""
    found.model.target, found.notes = loaded.target, loaded.notes + found.notes
    if loaded.conventions:
        found.model.about["files"] = loaded.conventions
    if prep := loaded.preprocessor:
        kept = {"weights": prep.weights, "spellings": dict(prep.spellings)}
        found.model.about |= {name: own for name, own in kept.items() if own}
        found.model.schema = found.model.schema.with_spellings(prep.spellings)
    uses = describe_columns(found.problem) | _own_uses(found, loaded) | loaded.set_aside
    found.columns = {name: spell(uses[name]) for name in loaded.names if name in uses}


def _own_uses(found: Assessment, loaded: Loaded) -> dict[str, str]:
    """Of columns that are under a shape function, or that name groups."""
    uses = {}
    for shape, _ in found.model.schema.shapes:
        if len(shape.axes) == 1 and isinstance(axis := shape.axes[0], NumberAxis):
            own = ["missing values"] * axis.missing + ["frequent values"] * bool(axis.spikes)
            uses[axis.name] = "steps" if axis.steps else "curve"
            uses[axis.name] += f", with separate effects for {' and '.join(own)}" * bool(own)
    if formula := loaded.formula:
        uses |= {name: "groups of random effects" for own in formula.random for name in own.group}
        uses |= {name: "absorbed" for group in formula.absorbed for name in group}
        uses |= dict.fromkeys(formula.strata, "the matched sets")
    return uses


def _spelled_notes(found: Assessment, warned: list[Warning], spell: Spelling) -> list[str]:
    """Every note, once. Those that the summary and the report will show are spelled in place."""
    notes = list(dict.fromkeys(map(spell, filter(None, [*warned, *found.notes, found.warning]))))
    elsewhere = []
    if found.regression is not None:
        estimates = found.regression.estimates
        elsewhere = estimates.notes = list(map(spell, estimates.notes))
    if found.warning is not None:
        found.warning.args = (spell(found.warning),)
    found.notes = [note for note in notes if note not in (*elsewhere, str(found.warning))]
    return notes
