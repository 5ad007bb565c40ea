"""`ogive fit --by`."""

from contextlib import ExitStack

from ogive.cli.main import in_flags, say
from ogive.cli.printing import as_json, as_rows
from ogive.cli.progress import showing_progress
from ogive.job.groups import run_groups
from ogive.job.options import Options


def print_groups(options: Options, in_json: bool) -> None:
    with ExitStack() as resources, showing_progress(not in_json):
        fits = run_groups(options, resources, in_flags)
        if in_json:
            fields = {"by": fits.by, "fitted": len(fits), "failed": len(fits.failures)}
            rows = as_rows(fits.columns(options.ci))
            text = as_json(fields | {"coefficients": rows, "notes": fits.notes})
        else:
            text = repr(fits.summary(options.ci, whole=True))
    for note in filter(None, [*fits.notes, fits.caution]):
        say(note)
    print(text)
