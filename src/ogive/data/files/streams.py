"""Passes over the parts of files, for a fit that never holds them all."""

import io
import tempfile
import threading
import weakref
from collections.abc import Callable, Generator, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from ogive.data import progress
from ogive.data.files.fileset import stamp
from ogive.data.files.store import PartStore, Place
from ogive.data.output import temporary_space
from ogive.data.records import Records
from ogive.data.renumbering import renumbered
from ogive.data.sources.partitions import Chain, Partitions, Step, add_present, through_each
from ogive.errors import InputError, Message

Frames = Generator[tuple[str, pl.DataFrame]]  # each after the name of its file


def read_ahead[Item](items: Iterator[Item]) -> Generator[Item]:
    """Make the next item on another thread while this one is in use."""
    with closing(items), ThreadPoolExecutor(1) as reader:  # type: ignore[type-var]
        coming = reader.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = reader.submit(next, items, None)
            yield item


class Spill:
    """Frames in a temporary file that has no name, and so cannot be left behind."""

    def __init__(self, frames: Iterable[tuple[str, pl.DataFrame]]) -> None:
        self.file, self.lock = tempfile.TemporaryFile(buffering=0), threading.Lock()  # noqa: SIM115
        weakref.finalize(self, self.file.close)
        self.places: list[tuple[str, int, int]] = []
        self.n_rows = 0
        for path, frame in frames:
            buffer = io.BytesIO()
            frame.write_ipc(buffer)
            self.places.append((path, self.file.tell(), buffer.tell()))
            with temporary_space(), open(self.file.fileno(), "wb", closefd=False) as writer:
                writer.write(buffer.getbuffer())
            self.n_rows += len(frame)

    def __iter__(self) -> Frames:
        for path, start, size in self.places:
            with self.lock:
                self.file.seek(start)
                content = self.file.read(size)
            yield path, pl.read_ipc(content)


@contextmanager
def _naming(place: Place) -> Iterator[None]:
    """An error names the file, and its row in that file."""
    try:
        with renumbered(first=place.first):
            yield
    except InputError as error:
        raise type(error)(Message("{}: {}", place.path, error)) from None


@dataclass(eq=False, repr=False)
class Stream(Partitions):
    frames: Callable[[], Frames]
    as_given: Callable[[pl.DataFrame, int], Records]  # of a frame, and the number of its first row
    n_rows: int
    head: Records
    stamps: dict[str, object]
    count_pass: Callable[[], None]
    conventions: dict[str, Any]
    steps: Chain = ()

    def _require_unchanged(self) -> None:
        for path, own in self.stamps.items():
            if stamp(path) != own:
                raise InputError(f"{path} changed during the fit. Fit again once it is complete.")

    def route(self) -> tuple[Hashable, Chain]:
        for k, step in reversed(list(enumerate(self.steps, 1))):
            if isinstance(step, PartStore) and step.is_full:
                return step, self.steps[k:]
        return self.frames, self.steps

    def totals(self, chains: Sequence[Chain]) -> list[Any]:
        self.count_pass()
        origin, results, is_complete = self.route()[0], None, False
        stores = {step for chain in chains for step in chain if isinstance(step, PartStore)}
        try:
            self._require_unchanged()
            for store in stores:
                store.begin_pass()
            with closing(iter(origin) if isinstance(origin, PartStore) else self._read()) as parts:
                for place, part in parts:
                    for store in stores:
                        store.place = place
                    with _naming(place):
                        results = add_present(results, through_each(chains, part))
                    progress.advance_pass(place.end, self.n_rows)
            is_complete = True
        finally:
            for store in stores:
                store.end_pass(is_complete)
            self._require_unchanged()
        return [None] * len(chains) if results is None else results.values

    def _read(self) -> Generator[tuple[Place, Records]]:
        starts, first = dict[str, int](), 0
        with closing(read_ahead(self.frames())) as parts:
            for path, frame in parts:
                place = Place(path, first - starts.setdefault(path, first), first + len(frame))
                with _naming(place):
                    given = self.as_given(frame, first)
                yield place, given
                first = place.end

    def stored(self, after: int = 0) -> Partitions:
        return self.map(PartStore(self.n_rows, after))

    def map(self, function: Step, keep: bool = False) -> Partitions:
        return replace(self, steps=(*self.steps, function))
