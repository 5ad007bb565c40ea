"""How long work tells of its progress. Nobody listens unless a caller is `watching`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Protocol


class Watcher(Protocol):
    """Has the methods of this module's functions. Any thread may call them."""

    def stage(self, name: str) -> None: ...

    def advance(self, done: float, total: float) -> None: ...

    def advance_pass(self, done: float, total: float) -> None: ...


_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


@contextmanager
def watching(watcher: Watcher | None) -> Iterator[None]:
    """None silences work that is a small part of a stage, and would restart its count."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def stage(name: str) -> None:
    """Begin a new stage of the work."""
    if watcher := _watcher.get():
        watcher.stage(name)


def advance(done: float, total: float) -> None:
    """How much of the stage is done, in any unit of work. `total` may be revised as it goes."""
    if watcher := _watcher.get():
        watcher.advance(done, total)


def advance_pass(done: float, total: float) -> None:
    """How far a pass over streamed rows has come. A stage may make many."""
    if watcher := _watcher.get():
        watcher.advance_pass(done, total)


def counted[Item](items: Sequence[Item]) -> Iterator[Item]:
    """For a stage that is one loop over items that take about equally long."""
    for done, item in enumerate(items, 1):
        yield item
        advance(done, len(items))
