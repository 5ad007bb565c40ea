"""Keep a stream's parts on disk as they are after some steps, so that later passes skip those."""

import mmap
import os
import pickle
import shutil
import tempfile
import weakref
from collections.abc import Generator
from typing import IO, Any, NamedTuple

_MAPPED_FROM = 1 << 15  # bytes: a smaller array is quicker to copy than to map
_MOST_ROOM = 0.5  # of the disk's free space
# Windows has no such option. Elsewhere, each mapping would hold a file descriptor without it.
_UNTRACKED: dict[str, Any] = {"trackfd": False} if os.name == "posix" else {}


class Place(NamedTuple):
    """Where a part came from."""

    path: str
    first: int  # its first row's number in that file
    end: int  # the rows of all the files, up to its end


class PartStore:
    """A step that changes no part. It copies those of one pass into a file, to be mapped back.

    Only this process can open the file, which has no name and so cannot be left behind. If the
    disk lacks room, the store gives up, and passes go on reading the parts from where they were.
    """

    def __init__(self, n_rows: int, after: int) -> None:
        """It lets `after` passes go by first, since a copy is wasted on a short fit."""
        self.n_rows, self.passes_left, self.is_full = n_rows, after, False
        self.file: IO[bytes] | None = None
        self.place = Place("", 0, 0)  # of the part at hand, which the pass keeps up to date
        self.spans: list[tuple[Place, list[tuple[int, int]]]] = []  # a pickle's, then its arrays'

    def begin_pass(self) -> None:
        self.passes_left -= 1
        if self.passes_left == -1:
            try:
                self.room = _MOST_ROOM * shutil.disk_usage(tempfile.gettempdir()).free
                self.file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
            except OSError:
                return
            weakref.finalize(self, self.file.close)

    def end_pass(self, is_complete: bool) -> None:
        self.is_full = is_complete and self.file is not None
        if not self.is_full:
            self._give_up()

    def _give_up(self) -> None:
        if self.file is not None:
            self.file.close()
        self.file, self.spans = None, []

    def __call__(self, part: Any) -> Any:
        if self.file is not None:
            try:
                self._write(self.file, part)
                fits = self.file.tell() * self.n_rows <= self.room * self.place.end
            except OSError:
                fits = False
            if not fits:
                self._give_up()
        return part

    def _write(self, file: IO[bytes], part: Any) -> None:
        arrays: list[memoryview] = []

        def is_small(buffer: pickle.PickleBuffer) -> bool:
            if not (small := buffer.raw().nbytes < _MAPPED_FROM):
                arrays.append(buffer.raw())
            return small

        pickled, spans = pickle.dumps(part, buffer_callback=is_small), []
        with open(file.fileno(), "wb", closefd=False) as writer:
            for content in (memoryview(pickled), *arrays):
                start = writer.seek(-writer.tell() % mmap.ALLOCATIONGRANULARITY, os.SEEK_CUR)
                spans.append((start, writer.write(content)))
        self.spans.append((self.place, spans))

    def __iter__(self) -> Generator[tuple[Place, Any]]:
        """Each array has a mapping of its own, which ends with it."""
        assert self.file is not None
        for place, spans in self.spans:
            pickled, *arrays = (
                mmap.mmap(
                    self.file.fileno(), size, access=mmap.ACCESS_COPY, offset=start, **_UNTRACKED
                )
                for start, size in spans
            )
            yield place, pickle.loads(pickled, buffers=arrays)
