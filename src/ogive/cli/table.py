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

_AS_GIVEN = "univariable", "names", "level", "counts", "digits", "title"
# A name may have = or a comma in its brackets, as ns(x, df=3) and age[(20,40]] do.
_PAIR = re.compile(r"(.*?[\])]|[^=(\[]+)=(.*)", re.DOTALL)
_COMMA = re.compile(r",(?![^(]*\))")


def run(arguments: Namespace) -> None:
    take = vars(arguments).pop  # so that what is left are the options of the fits
    outputs, formulas, shown = take("outputs") or [], take("formulas") or [None], take("shown")
    for path in outputs:
        suffix_of(path)
    choices: dict[str, Any] = {
        "labels": _pairs(take("labels"), str, "--label 'bmi=Body mass index'"),
        "show": shown and [name.strip() for own in shown for name in _COMMA.split(own)],
        "per": _pairs(take("units"), float, "--per age=10"),
        "at": _pairs(take("values"), _numbers, "--at bmi=25,20,30"),
        "p_values": None if (kind := take("p_values")) == "none" else kind,
    }
    choices |= {name: take(name) for name in _AS_GIVEN}
    with ExitStack() as resources, showing_progress(True):
        fitter = Fitter(arguments, resources, arguments.pool)
        fitter.check_outputs(outputs)
        fits = [fitter.fit(own) for own in formulas]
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
