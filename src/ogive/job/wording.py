"""The library's messages in the job's own terms: its names for options, and rows counted from 1."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ogive.errors import Either, InputError, Message, Option, Row, message_of

Spelling = Callable[[object], str]

_OWN_NAMES = {
    "fit_intercept": "intercept",
    "hidden_layer_sizes": "hidden",
    "lower_bounds": "lower",
    "multi_class": "multiclass",
    "n_jobs": "jobs",
    "size": "picture_size",
    "upper_bounds": "upper",
}


def _own(option: Option) -> Option:
    if option == ("missing", "impute"):
        return Option("impute", True)
    return Option(_OWN_NAMES.get(option.name, option.name), option.value)


def in_python(problem: object) -> Message:
    """An error, a warning or a note, for a caller of `ogive.fit`."""
    message = message_of(problem).replacing(Either, lambda words: words.job).replacing(Option, _own)
    return message.replacing(Row, lambda row: f"in data row {row.place + 1:,}")


@contextmanager
def collected_warnings() -> Iterator[list[Warning]]:
    """Keep ogive's warnings back. An error is put in the job's terms, and has them as its notes."""
    kept: list[Warning] = []
    show = warnings.showwarning

    def keep(message: Any, category: type[Warning], *place: Any, **more: Any) -> None:
        if category.__module__ == InputError.__module__:
            message.args = (in_python(message),)
            kept.append(message)
        else:
            show(message, category, *place, **more)

    with warnings.catch_warnings():
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = keep
        try:
            yield kept
        except InputError as error:
            error.args = (in_python(error),)
            for note in dict.fromkeys(map(message_of, kept)):
                error.add_note(note)
            raise
