"""Passes over the parts of files, for a fit that never holds them all."""

import io
import tempfile
import threading
import weakref
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from ogive.data.files.fileset import stamp
from ogive.data.output import temporary_space
from ogive.data.records import Records
from ogive.data.renumbering import renumbered
from ogive.data.sources.partitions import Partitions, Step, add_present, through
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


@dataclass(eq=False, repr=False)
class Stream(Partitions):
    frames: Callable[[], Frames]
    as_given: Callable[[pl.DataFrame, int], Records]  # of a frame, and the number of its first row
    n_rows: int
    head: Records
    stamps: dict[str, object]
    count_pass: Callable[[], None]
    conventions: dict[str, Any]
    steps: tuple[Step, ...] = ()

    def _require_unchanged(self) -> None:
        for path, own in self.stamps.items():
            if stamp(path) != own:
                raise InputError(f"{path} changed during the fit. Fit again once it is complete.")

    def sum[Result](self, function: Callable[[Any], Result]) -> Result:
        self.count_pass()
        result, first = None, 0
        starts: dict[str, int] = {}
        try:
            self._require_unchanged()
            with closing(read_ahead(self.frames())) as parts:
                for path, frame in parts:
                    try:
                        with renumbered(first=first - starts.setdefault(path, first)):
                            own = through((*self.steps, function), self.as_given(frame, first))
                    except InputError as error:
                        raise type(error)(Message("{}: {}", path, error)) from None
                    result, first = add_present(result, own), first + len(frame)
        finally:
            self._require_unchanged()
        return result  # type: ignore[return-value]

    def map(self, function: Step, keep: bool = False) -> Partitions:
        return replace(self, steps=(*self.steps, function))
