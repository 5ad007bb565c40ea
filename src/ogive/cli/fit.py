"""`ogive fit`."""

from argparse import Namespace
from contextlib import ExitStack
from typing import Any

from ogive.cli.main import in_flags, say
from ogive.cli.options import options_of
from ogive.cli.printing import as_json, as_rows, model_as_json
from ogive.cli.progress import showing_progress
from ogive.data.memory import use_one_heap
from ogive.inference.formatting import for_console
from ogive.job.options import Options
from ogive.job.result import FitResult
from ogive.job.running import run_job


def run(arguments: Namespace) -> None:
    options = options_of(arguments, Options)
    use_one_heap()
    if options.given(["by"]):
        from ogive.cli.groups import print_groups

        print_groups(options, arguments.json)
        return
    with ExitStack() as resources, showing_progress(not arguments.json):
        result = run_job(options, resources, in_flags)
        blocks = [[as_json(_fields(result, options))]] if arguments.json else result._blocks()
    for note in result.notes:
        say(note)
    print(for_console(blocks))


def _fields(result: FitResult, options: Options) -> dict[str, Any]:
    fields = model_as_json(result.model) | {"columns": result.columns, "notes": result.notes}
    if (regression := result.regression) is not None:
        fields["coefficients"] = as_rows(regression.columns(options.ci, 0.95))
        fields["statistics"] = regression.estimates.statistics
        if tables := regression.estimates.tables:
            fields["tables"] = [{"heading": name, "rows": as_rows(own)} for name, own in tables]
    if (found := result.validation) is not None:
        counts = {name: getattr(found, name) for name in ("resamples", "separated", "failed")}
        fields["validation"] = counts | {"measures": as_rows(found.columns)}
    return fields
