"""Several files that together make one table."""

import os
import warnings
import weakref
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from ogive.data.files.options import FileOptions
from ogive.data.files.parts import Part
from ogive.data.files.paths import partition_values
from ogive.data.files.tables import TableFile, naming, open_bytes
from ogive.data.files.type_inference import TypeInference
from ogive.errors import DataWarning, InputError, Message, Option, listed, nearest

_OF_CELLS = ("header", "header_rows", "decimal", "dates", "last_year", "numeric")
_OPTIONS = {  # by format, what it is called and the options that it has a use for
    "text": ("text", (*_OF_CELLS, "separator", "encoding")),
    "workbook": ("a workbook", (*_OF_CELLS, "sheet")),
    "parquet": ("Parquet", ()),
}
FORMAT_OPTIONS = (*_OF_CELLS, "separator", "encoding", "sheet")


class FileSet:
    def __init__(self, paths: list[str], options: FileOptions) -> None:
        filled = [path for path in paths if not os.path.isfile(path) or os.path.getsize(path)]
        self.paths, self._told = filled or paths, set[str]()
        self.last_years: dict[str, int] = {}  # of the columns that have two-digit years
        self._pipes = {}
        for path in self.paths:
            if not os.path.isfile(path):
                with naming(path):
                    self._pipes[path] = open_bytes(path)
                weakref.finalize(self, self._pipes[path].close)
        with TableFile(self.paths[0], options, self._pipes.get(self.paths[0])) as first:
            self.stored, self.has_header = first.format.names, first.format.has_header
            self.separator = first.format.separator
        self.kind = first.kind if len({Path(path).suffix for path in self.paths}) == 1 else None
        # A workbook is read whole on opening, which is too slow to do twice.
        self._opened = {stamp(first.path): first} if first.kind == "workbook" else {}
        values = list(map(partition_values, self.paths))
        self.keys = {  # the columns that folders give, with a value for each file
            name: [own.get(name) for own in values]
            for name in dict.fromkeys(name for own in values for name in own)
            if name not in self.stored
        }
        # A folder that all the files share, such as runs/seed=1, is a column only on request.
        self.columns = [*self.stored, *(k for k, own in self.keys.items() if len(set(own)) > 1)]

    def refuse_idle(self, options: FileOptions) -> None:
        """Refuse an option that this kind of file has no use for."""
        if self.kind is None:
            return
        what, used = _OPTIONS.get(self.kind, ("Stata, SPSS or SAS data", ("encoding", "numeric")))
        used += ("decimal", "dates", "last_year", "numeric") if self.keys else ()
        for name in FORMAT_OPTIONS:
            if name not in used and getattr(options, name) not in (None, ()):
                mend = Message("so {} would do nothing. Leave it out.", Option(name))
                raise InputError(f"{self.paths[0]} is {what}, " + mend)

    def require(self, names: Iterable[str]) -> None:
        known = {*self.stored, *self.keys}
        if absent := [name for name in names if name not in known]:
            hint = Message(" It seems to have no header. If it has, add `header=True`.")
            raise InputError(
                f"{self.paths[0]} has no column {listed(absent)}. "
                + nearest(absent[0], self.columns)
                + ("" if self.has_header else hint)
            )

    def files(self, options: FileOptions) -> Iterator[TableFile]:
        for path in self.paths:
            opened = self._opened.pop(stamp(path), None)
            with opened or TableFile(path, options, self._pipes.get(path)) as file:
                if differing := set(file.format.names) ^ set(self.stored):
                    raise InputError(
                        f"{path} and {self.paths[0]} disagree on the columns "
                        f"{listed(sorted(differing))}. Give all files the same columns."
                    )
                if self.kind == "parquet" != file.kind:
                    raise InputError(f"{path} is not Parquet, though {self.paths[0]} is.")
                yield file

    def parts(
        self, wanted: Sequence[str], options: FileOptions, texts: Collection[str] = ()
    ) -> Iterator[Part]:
        """The columns that the files themselves hold."""
        self.require(wanted)
        stored = [name for name in wanted if name not in self.keys]
        sizes = {path: os.path.getsize(path) if os.path.isfile(path) else 1 for path in self.paths}
        done, whole = 0, max(sum(map(sizes.__getitem__, self.paths)), 1)
        for file in self.files(options):
            for part in file.parts(stored, texts):
                for topic, note in file.format.notes.items():
                    self.tell([f"{file.path}: " + note], topic)
                share = (done + part.share * sizes[file.path]) / whole
                yield replace(part, share=share, untyped=part.untyped if stored else ())
            done += sizes[file.path]

    def constants(self, wanted: Sequence[str], options: FileOptions) -> dict[str, pl.DataFrame]:
        """For each file, a row of the columns that its folders give."""
        keys = {name: self.keys[name] for name in wanted if name in self.keys}
        if not keys:
            return {}
        frame = pl.DataFrame(keys, dict.fromkeys(keys, pl.String))
        part = Part("The folders' names", 0, frame, list(keys))
        types = TypeInference(options)
        for _ in range(2):  # a folder stands for many rows, so one odd name is no typo
            types.add(part)
        self.tell(types.check())
        self.last_years |= types.last_years
        return dict(zip(self.paths, types(part).iter_slices(1), strict=True))

    def tell(self, notes: Iterable[str], topic: str | None = None) -> None:
        """Warn once, however many files and passes there are."""
        for note in notes:
            if (topic or note) not in self._told:
                self._told.add(topic or note)
                warnings.warn(DataWarning(note), stacklevel=2)


def stamp(path: str) -> object:
    """Changes when the file does."""
    status = os.stat(path) if os.path.isfile(path) else None
    return status and (status.st_size, status.st_mtime_ns, status.st_ino)
