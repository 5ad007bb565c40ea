"""`ogive table`."""

import re
from argparse import Namespace
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from ogive.cli.copies import Fitter
from ogive.cli.progress import showing_progress
from ogive.errors import InputError
from ogive.publication.api import table
from ogive.publication.result import suffix_of

# A name may have = or a comma in its brackets, as ns(x, df=3) and age[(20,40]] do.
_PAIR = re.compile(r"(.*?[\])]|[^=(\[]+)=(.*)", re.DOTALL)
_COMMA = re.compile(r",(?![^(]*\))")


def run(arguments: Namespace) -> None:
    outputs, shown = arguments.outputs or [], arguments.shown
    for path in outputs:
        suffix_of(path)
    choices = {
        "univariable": arguments.univariable,
        "names": arguments.names,
        "labels": _pairs(arguments.labels, str, "--label 'bmi=Body mass index'"),
        "show": shown and [name.strip() for own in shown for name in _COMMA.split(own)],
        "per": _pairs(arguments.units, float, "--per age=10"),
        "at": _pairs(arguments.values, _numbers, "--at bmi=25,20,30"),
        "p_values": None if arguments.p_values == "none" else arguments.p_values,
    }
    choices |= {name: getattr(arguments, name) for name in ("level", "counts", "digits", "title")}
    with ExitStack() as resources, showing_progress(True):
        fitter = Fitter(arguments, resources, arguments.pool)
        fitter.check_outputs(outputs)
        fits = [fitter.fit(own) for own in arguments.formulas or [None]]
        found = table(*fits, ci=fitter.options.ci, **choices)
    for path in outputs:
        found.save(path)
    print(found)


def _numbers(text: str) -> list[float]:
    return [float(own) for own in text.split(",")]


def _pairs(given: list[str] | None, read: Callable[[str], Any], example: str) -> dict[str, Any]:
    pairs = {}
    for text in given or ():
        try:
            name, value = found.groups() if (found := _PAIR.fullmatch(text)) else ()
            pairs[name] = read(value)
        except ValueError:
            raise InputError(f"{text!r} is not understood. Write it as in {example}.") from None
    return pairs
