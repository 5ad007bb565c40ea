"""Fit many requests of any model, so that one which fails does not stop the rest."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ogive.data import frames
from ogive.data.records import SUBPOPULATION, Records
from ogive.data.threads import map_jobs
from ogive.errors import InputError, Message
from ogive.inference.request import Request
from ogive.types import Array

THREADED_FROM = 20_000  # rows in a fit. With fewer it is mostly Python, and threads only queue.
_WIDER = "wider subpopulation"


def attempt[Item, Result](function: Callable[[Item], Result], item: Item) -> Result | InputError:
    """The result, or the error that the data caused."""
    try:
        return function(item)
    except InputError as error:
        error.__context__ = None  # tracebacks would keep each failed fit's rows alive
        return error.with_traceback(None)


def attempt_each[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], rows: float
) -> list[Result | InputError]:
    """`rows` is how many a typical item has. Call it inside `computing`."""
    one = partial(attempt, function)
    return map_jobs(one, items) if rows >= THREADED_FROM else list(map(one, items))


def in_memory(request: Request, purpose: str) -> Records:
    """The rows as they were passed."""
    if not isinstance(given := request.data, Records) or frames.is_partitioned(given.X):
        template = "{} needs the rows in memory. Load the columns that the model uses."
        raise InputError(Message(template, purpose))
    return given


def positions(given: Records, places: Array) -> Array:
    """Among the rows that were passed, of those that a fit's `rows` would give as `places`."""
    return places if given.places is None else np.searchsorted(given.places, places)


def restricted(request: Request, rows: Array) -> Request:
    """As if only the rows at these positions had been passed, with all their columns.

    A survey keeps the others in its design, as it does for any subpopulation.
    """
    given = in_memory(request, "A fit to some of the rows")
    if request.cov == "survey":
        inside = np.zeros(frames.row_count(given.X), bool)
        inside[rows] = True
        if isinstance(members := request.members, Records) and members is not given:
            inside &= np.isin(np.arange(len(inside)), positions(given, np.asarray(members.places)))
        # The user's own flags stay a label, so that their column does not become a term.
        labels = {_WIDER if k == SUBPOPULATION else k: v for k, v in (given.labels or {}).items()}
        labels[SUBPOPULATION] = inside
        return replace(request, data=replace(given, labels=labels))

    def cut(values: Any) -> Any:
        if values is None or isinstance(values, str) or np.isscalar(values):
            return values
        return frames.take(values, rows)

    subset = Records(cut(given.X), *map(cut, given.beside))
    labels = {name: cut(values) for name, values in (given.labels or {}).items()}
    subset = replace(subset, places=cut(given.places), labels=labels or None)
    return replace(request, data=subset, original=None)
