"""The job with `by`: the table is read and screened once, and then each group is fitted."""

import warnings
from contextlib import ExitStack

from ogive.data import progress
from ogive.errors import DataWarning
from ogive.inference.batched.result import GroupedFits
from ogive.job.loading import load
from ogive.job.options import Options
from ogive.job.settings import checked, settings_from
from ogive.job.sources import Source
from ogive.job.training import request_from
from ogive.job.wording import Spelling, collected_warnings, in_python


def run_groups(given: Options, resources: ExitStack, spell: Spelling) -> GroupedFits:
    """The result's `notes` say what was done with the table."""
    with collected_warnings() as warned:
        options = checked(given)
        options.folds = 0  # no rows are held out, so nothing is to be said of folds
        source = Source(options.data)
        progress.stage("Reading")
        loaded = load(source, options, resources)
        settings = settings_from(options, loaded, source.has_pictures)
        progress.stage("Fitting")
        fits = GroupedFits(request_from(options, loaded, settings), spell)
    aside = [f"{name!r} is {why}." for name, why in loaded.set_aside.items() if "set aside" in why]
    fits.notes = list(dict.fromkeys(map(spell, [*warned, *loaded.notes, *aside])))
    return fits


def warned_fits(options: Options, resources: ExitStack) -> GroupedFits:
    """For `ogive.fit`."""
    options.refuse(["ci"], "`by`, whose result takes it in table(ci=...)")
    fits = run_groups(options, resources, lambda note: str(in_python(note)))
    if fits.caution:
        warnings.warn(fits.caution, DataWarning, stacklevel=4)
    return fits
