"""`ogive pool`."""

from argparse import Namespace
from contextlib import ExitStack

from ogive.cli.copies import Fitter
from ogive.cli.printing import as_json, as_rows, model_as_json
from ogive.cli.progress import showing_progress
from ogive.inference.formatting import aligned, for_console


def run(arguments: Namespace) -> None:
    with ExitStack() as resources, showing_progress(not arguments.json):
        fitter = Fitter(arguments, resources, is_imputed=True)
        options = fitter.options
        fitter.check_outputs([options.out])
        pooled = fitter.fit(options.formula)
        summary, estimates = pooled.summary(options.ci), pooled.columns(options.ci, 0.95)
        dropped = pooled.fitted.dropped()
    tests = {"term": list(dropped)} | {
        name: [getattr(own, name) for own in dropped.values()]
        for name in ("df", "statistic", "p_value", "note")
    }
    if options.out:
        pooled.model.save(options.out)
    if arguments.json:
        fields = {"coefficients": as_rows(estimates), "tests": as_rows(tests)}
        fields["tables"] = [
            {"heading": name, "rows": as_rows(own)} for name, own in pooled.estimates.tables
        ]
        about = {"statistics": pooled.estimates.statistics, "notes": list(summary.notes)}
        print(as_json(model_as_json(pooled.model) | fields | about))
        return
    print(summary)
    if dropped:
        print(f"\n{for_console([['Tests of whole terms', *aligned(tests)]])}")
