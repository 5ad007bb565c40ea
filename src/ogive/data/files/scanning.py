"""Files that are read again on each pass, so that their size does not matter."""

import glob
import io
import os
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from ogive.data.files.options import FileOptions
from ogive.data.files.tables import TableFile, whole_numbers
from ogive.data.records import Given
from ogive.data.sources.partitions import Partitions, Step, add_present, through
from ogive.data.sources.source import Result
from ogive.errors import InputError, listed


def scan(source: Any, **options: Any) -> "Scan":
    """Stand for Parquet or CSV files as X, with y and any weights given as names of their columns.

    `source` is a path, a glob, a folder or a list of these. A CSV file is parsed once, into a
    temporary file that has no name and so cannot be left behind. For CSV, the options are the
    command line's: `separator`, `header`, `decimal`, `dates`, `encoding`, and lists for `missing`
    and `categorical`.
    """
    return Scan(find_files(source), FileOptions(**options))


def find_files(source: Any) -> list[str]:
    if not isinstance(source, str | os.PathLike):
        return [path for own in source for path in find_files(own)]
    path = os.fspath(source)
    if os.path.isdir(path):
        found = [
            str(p)
            for p in Path(path).rglob("*")
            if p.is_file() and not any(part[0] in "._" for part in p.relative_to(path).parts)
        ]
    else:
        found = (
            [path]
            if path == "-" or os.path.exists(path)
            else glob.glob(os.path.expanduser(path), recursive=True)
        )
    if not found:
        raise InputError(f"There is no file {path}. Check the name and the folder.")
    return sorted(found)


def _stamp(path: str) -> object:
    status = os.stat(path) if os.path.isfile(path) else None
    return status and (status.st_size, status.st_mtime_ns, status.st_ino)


def _kind(dtype: Any) -> str:
    if dtype.is_numeric():
        return "numbers"
    return "dates" if dtype.is_temporal() else "levels"


class Scan:
    def __init__(self, paths: list[str], options: FileOptions) -> None:
        self.paths, self.options, self.passes = paths, options, 0
        self._spill: _Spill | None = None
        self._first: TableFile | None = TableFile(paths[0], options)  # kept, as a pipe opens once
        self.columns, self.is_parquet = self._first.names, self._first.delimited is None
        self.has_header = self._first.has_header
        if os.path.isfile(paths[0]):
            self._first.stream.close()
            self._first = None

    def __repr__(self) -> str:
        return f"<ogive scan of {len(self.paths)} file(s), {len(self.columns)} columns>"

    def files(self) -> Iterator[TableFile]:
        for path in self.paths:
            first, self._first = self._first, None
            with first or TableFile(path, self.options) as file:
                if differing := set(file.names) ^ set(self.columns):
                    raise InputError(
                        f"{path} and {self.paths[0]} disagree on the columns "
                        f"{listed(sorted(differing))}. Give all files the same columns."
                    )
                file.options = self.options
                yield file

    def frames(self, wanted: Sequence[str]) -> Iterator[tuple[str, pl.DataFrame]]:
        typer = None
        kinds: dict[str, str] = {}
        for file in self.files():
            typer = typer or file.typer()
            typer.rows_before = 0
            for frame in file.frames(wanted, typer):
                for s in frame:
                    kind = _kind(s.dtype)
                    if s.count() and kinds.setdefault(s.name, kind) != kind:
                        raise InputError(
                            f"{file.path} has {kind} in the column {s.name!r}, where earlier "
                            f"files have {kinds[s.name]}. Give it one type."
                        )
                yield file.path, frame

    def tables(self, wanted: Sequence[str]) -> Iterator[pl.DataFrame]:
        return (frame for _, frame in read_ahead(self.frames(wanted)))

    def partitions(self, given: Given, inputs: Sequence[str] | None) -> Partitions:
        if not all(value is None or isinstance(value, str) for value in given.beside):
            raise InputError("With a scan, give y and any weights as names of its columns.")
        named = [value for value in given.beside if value is not None]
        wanted = list(dict.fromkeys([*(self.columns if inputs is None else inputs), *named]))
        stamps = {path: _stamp(path) for path in self.paths}
        if self.is_parquet:
            n_rows = sum(file.parquet.metadata.num_rows for file in self.files())
            return _Stream(self, given, lambda: self.frames(wanted), n_rows, stamps)
        if self._spill is None or self._spill.key != (wanted, stamps):
            self._spill = _Spill(read_ahead(self.frames(wanted)), (wanted, stamps))
            self.passes += 1
        return _Stream(self, given, self._spill.frames, self._spill.n_rows, stamps)


class _Spill:
    def __init__(self, frames: Iterator[tuple[str, pl.DataFrame]], key: object) -> None:
        self.key, self.file, self.lock = key, tempfile.TemporaryFile(), threading.Lock()  # noqa: SIM115
        weakref.finalize(self, self.file.close)
        self.places: list[tuple[str, int, int]] = []
        self.n_rows = 0
        for path, frame in frames:
            start, buffer = self.file.tell(), io.BytesIO()
            frame.write_ipc(buffer)
            self.places.append((path, start, self.file.write(buffer.getbuffer())))
            self.n_rows += len(frame)

    def frames(self) -> Iterator[tuple[str, pl.DataFrame]]:
        for path, start, size in self.places:
            with self.lock:
                self.file.seek(start)
                content = self.file.read(size)
            yield path, pl.read_ipc(content)


def read_ahead(items: Iterator[Any]) -> Iterator[Any]:
    """Make the next item on another thread while this one is in use."""
    with closing(items), ThreadPoolExecutor(1) as reader:  # type: ignore[type-var]
        coming = reader.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = reader.submit(next, items, None)
            yield item


class _Stream(Partitions):
    def __init__(
        self,
        owner: Scan,
        given: Given,
        frames: Callable[[], Any],
        n_rows: int,
        stamps: dict[str, object],
    ) -> None:
        self.owner, self.given, self.frames = owner, given, frames
        self.n_rows, self.stamps = n_rows, stamps
        self.steps: tuple[Step, ...] = ()
        if not n_rows:
            raise InputError(f"There are no rows of data in {listed(owner.paths)}.")
        with closing(frames()) as parts:
            self.head = self._given(next(parts)[1], 0)

    def _given(self, frame: pl.DataFrame, first: int) -> Given:
        return replace(self.given, X=whole_numbers(frame, self.given.y), first=first)

    def _require_unchanged(self) -> None:
        for path, stamp in self.stamps.items():
            if _stamp(path) != stamp:
                raise InputError(f"{path} changed during the fit. Fit again once it is complete.")

    def sum(self, function: Callable[[Any], Result]) -> Result:
        self.owner.passes += 1
        result, first = None, 0
        starts: dict[str, int] = {}
        try:
            self._require_unchanged()
            with closing(read_ahead(self.frames())) as parts:  # type: ignore[type-var]
                for path, frame in parts:
                    before = first - starts.setdefault(path, first)
                    try:
                        own = through((*self.steps, function), self._given(frame, first))
                    except InputError as error:
                        raise type(error)(
                            f"{path}{f', counting from row {before:,}' * bool(before)}: {error}"
                        ) from None
                    result, first = add_present(result, own), first + len(frame)
        finally:
            self._require_unchanged()
        return result  # type: ignore[return-value]

    def map(self, function: Step, keep: bool = False) -> Partitions:
        mapped = copy(self)
        mapped.steps = (*self.steps, function)
        return mapped
