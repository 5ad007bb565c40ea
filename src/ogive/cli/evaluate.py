"""`ogive evaluate`."""

from argparse import Namespace
from typing import Any

from ogive.cli.main import say
from ogive.cli.options import options_of
from ogive.cli.printing import as_json
from ogive.cli.progress import showing_progress
from ogive.data import progress
from ogive.inference.formatting import aligned, for_console
from ogive.job.evaluation import evaluate
from ogive.job.options import Reading
from ogive.job.sources import Source
from ogive.model.file import load
from ogive.selection.quality import quality_columns


def run(arguments: Namespace) -> None:
    model, source = load(arguments.model), Source(arguments.data)
    reading = options_of(arguments, Reading)
    with showing_progress(not arguments.json):
        progress.stage("Scoring")
        found, notes = evaluate(model, source, reading, arguments.target, arguments.weights)
    for note in notes:
        say(note)
    labels = list(map(str, model.classes))
    if arguments.json:
        results: dict[str, Any] = {"rows": len(found.y), "quality": found.quality()}
        if labels:
            results |= {"classes": model.classes.tolist(), "confusion": found.confusion.tolist()}
        print(as_json(results))
        return
    blocks = [[f"{len(found.y):,} rows", *aligned(quality_columns(found.quality()))]]
    if 0 < len(labels) <= 30:
        counts = dict(zip(labels, found.confusion.T, strict=True))
        blocks.append(aligned({"true \\ predicted": labels} | counts))
    print(for_console(blocks))
