"""`ogive evaluate`."""

from argparse import Namespace
from typing import Any

from ogive.cli.main import in_flags, say
from ogive.cli.options import options_of
from ogive.cli.printing import as_json, as_rows
from ogive.cli.progress import showing_progress
from ogive.data import progress
from ogive.inference.formatting import aligned, for_console
from ogive.job.evaluation import labelled_source
from ogive.job.inputs import check_outputs
from ogive.job.judging import wording
from ogive.job.judging.api import Criteria
from ogive.job.judging.judged import MOST_OUTCOMES, has_two_classes
from ogive.job.judging.result import Evaluation
from ogive.job.options import Reading
from ogive.job.sources import Source
from ogive.model.file import load
from ogive.selection.quality import quality_columns


def run(arguments: Namespace) -> None:
    model, source = load(arguments.model), Source(arguments.data)
    check_outputs([arguments.report], [arguments.model, *source.paths])
    reading, by = options_of(arguments, Reading), arguments.by
    criteria = Criteria(arguments.weight_type, arguments.threshold, arguments.costs)
    criteria.check(model, arguments.weights is not None)
    with showing_progress(not arguments.json):
        progress.stage("Scoring")
        labelled = labelled_source(model, source, reading, arguments.target, arguments.weights, by)
        found = criteria.judge(labelled, by or "by")
        found.notes = list(map(in_flags, found.notes))
        if arguments.report:
            progress.stage("Drawing the report")
            found.write_report(arguments.report)
    for note in found.notes:
        say(note)
    print(as_json(_results(found)) if arguments.json else for_console(_blocks(found)))


def _results(found: Evaluation) -> dict[str, Any]:
    model = found.model
    results: dict[str, Any] = {"rows": found.rows, "quality": found._whole.quality}
    if found.confusion is not None:
        results |= {"classes": model.classes.tolist(), "confusion": found.confusion.tolist()}
    if has_two_classes(model):
        results["threshold"] = model.threshold
    results["measures"] = as_rows(found._measures)
    if len(model.classes) <= MOST_OUTCOMES:
        results["deciles"] = as_rows(found._deciles())
    return results


def _blocks(found: Evaluation) -> list[list[str]]:
    whole = found._whole
    cut = f", at the threshold {found.model.threshold:.4g}" * has_two_classes(found.model)
    return [
        [f"{found.rows:,} rows", *aligned(quality_columns(whole.quality))],
        aligned(wording.confusion(whole)),
        [f"In full{cut}", *aligned(wording.overall(whole))],
        aligned(wording.by_outcome(whole)),
        aligned(wording.by_subgroup(found._parts, found._by)),
    ]
