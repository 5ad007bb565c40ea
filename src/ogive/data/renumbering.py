"""An error names a `Row` among those that its code was given, counting from 0.

Code that hands on only some of its rows turns that number into its own.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from ogive.errors import InputError, Row, message_of


def renumbered(places: Any = None, first: int = 0) -> AbstractContextManager[None]:
    """For work on the rows at these `places`, or on all, of a part that starts at row `first`."""
    return nullcontext() if places is None and not first else _renumbered(places, first)


@contextmanager
def _renumbered(places: Any, first: int) -> Iterator[None]:
    def moved(row: Row) -> Row:
        return Row(int(first + (row.place if places is None else places[row.place])))

    try:
        yield
    except InputError as error:
        error.args = (message_of(error).replacing(Row, moved),)
        raise
