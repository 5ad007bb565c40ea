"""`ogive drift`."""

from argparse import Namespace
from dataclasses import replace

from ogive.checks import is_number, require
from ogive.cli.main import say
from ogive.cli.options import options_of
from ogive.cli.printing import as_json, as_rows
from ogive.cli.progress import showing_progress
from ogive.data import progress
from ogive.job.drift.comparing import compared, reference_of
from ogive.job.drift.parts import Parts
from ogive.job.options import Reading
from ogive.model.file import load

PAST_THE_LIMIT = 3  # the status, which a scheduled job can tell from a mistake's 1
_MOST_NAMED = 8


def run(arguments: Namespace) -> int:
    model, reading = load(arguments.model), options_of(arguments, Reading)
    weights, limit, reference = arguments.weights, arguments.limit, model.reference
    require(limit is None or is_number(limit, 0, 1e300), "limit", limit, "a number, 0 or more")
    parts = Parts(model, arguments.data, arguments.by, arguments.period, weights, reading)
    with showing_progress(not arguments.json):
        if arguments.reference is not None:
            progress.stage("Reading the reference")
            old = Parts(model, arguments.reference, weights=weights, reading=reading)
            reference = reference_of(old)
        progress.stage("Counting")
        found = compared(parts, reference)
    for note in found.notes:
        say(note)
    past = [] if limit is None else as_rows(found._above(limit))
    if arguments.json:
        results = {"rows": found.rows, "reference_rows": found.reference_rows}
        print(
            as_json(
                results | {"columns": as_rows(found._table()), "limit": limit, "past_limit": past}
            )
        )
    else:
        summary = found._summary()
        print(replace(summary, notes=[own for own in summary.notes if own not in found.notes]))
    if past:
        worst = sorted(past, key=lambda row: -row["psi"])[:_MOST_NAMED]
        more = f", and {len(past) - len(worst):,} more" * (len(past) > len(worst))
        say(f"The index is above {limit:g} for {', '.join(map(_place, worst))}{more}.")
    return PAST_THE_LIMIT if past else 0


def _place(row: dict) -> str:
    key, first = next(iter(row.items()))
    group = f" in {first}" * (key != "column")
    doubt = ", within chance" * bool(row["psi"] <= row["by_chance"])
    return f"{str(row['column'])!r}{group} ({row['psi']:.3f}{doubt})"
