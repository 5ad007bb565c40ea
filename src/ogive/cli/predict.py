"""`ogive predict`."""

import sys
from argparse import Namespace
from contextlib import nullcontext

from ogive.cli.options import options_of
from ogive.cli.progress import showing_progress
from ogive.data import progress
from ogive.data.output import replacing
from ogive.job.inputs import check_outputs
from ogive.job.options import Reading
from ogive.job.predictions import format_of, write_predictions
from ogive.job.scoring import BatchPredictor
from ogive.job.sources import Source
from ogive.model.file import load


def run(arguments: Namespace) -> None:
    source, reading, out = Source(arguments.data), options_of(arguments, Reading), arguments.out
    check_outputs([out], [arguments.model, *source.paths])
    suffix = format_of(out or "")
    predictor = BatchPredictor(load(arguments.model), source, reading)
    predictor.refuse_idle(reading)
    reasons = None
    if arguments.reasons:
        from ogive.model.reasons import Reasons

        reasons = Reasons(predictor.model, arguments.reasons, arguments.towards)
    with (
        replacing(out) if out else nullcontext(sys.stdout.buffer) as file,
        showing_progress(bool(out) or _goes_to_a_file()),
    ):
        progress.stage("Predicting")
        write_predictions(predictor, arguments.keep, file, suffix, reasons)


def _goes_to_a_file() -> bool:
    """A bar would mingle with rows that reach the terminal, as they may through a pipe."""
    return sys.stdout.seekable() and not sys.stdout.isatty()
