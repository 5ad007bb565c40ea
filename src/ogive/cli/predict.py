"""`ogive predict`."""

import sys
from argparse import Namespace
from contextlib import nullcontext

from ogive.cli.options import options_of
from ogive.cli.progress import ProgressBar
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
    with (
        replacing(out) if out else nullcontext(sys.stdout.buffer) as file,
        ProgressBar(bool(out)) as progress,
    ):
        progress.stage("Predicting")
        write_predictions(predictor, arguments.keep, file, suffix, progress)
