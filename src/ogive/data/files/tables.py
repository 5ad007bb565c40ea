"""Open a table of any supported format, and read it in parts."""

import csv
import os
import sys
import tempfile
import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from lzma import LZMAError
from pathlib import Path
from typing import IO, TYPE_CHECKING, cast
from zipfile import BadZipFile, ZipExtFile, ZipFile

import polars as pl

from ogive.data.files.delimited import Delimited
from ogive.data.files.options import FileOptions
from ogive.data.files.parts import Format, Part
from ogive.data.output import temporary_space
from ogive.errors import InputError, Message, listed

if TYPE_CHECKING:
    from ogive.data.files.parquet import Parquet

_COMPRESSORS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}

# Each format's first bytes, and the endings of its names. pyreadstat's are as it calls them.
_FORMATS: dict[str, tuple[bytes | tuple[bytes, ...], str]] = {
    "parquet": (b"PAR1", ".parquet .pq"),
    "workbook": ((b"PK\3\4", b"\xd0\xcf\x11\xe0"), ".xlsx .xlsm .xls .xlsb .ods"),
    "dta": (b"<stata_dta>", ".dta"),
    "sav": ((b"$FL2", b"$FL3"), ".sav .zsav"),
    "por": ((), ".por"),
    "sas7bdat": (bytes(12) + b"\xc2\xea\x81\x60", ".sas7bdat"),
    "xport": (b"HEADER RECORD*******LIB", ".xpt"),
}
_NOT_READ = {
    "R": ".rds .rda .rdata",
    "JSON": ".json .jsonl .ndjson",
    "Arrow": ".arrow .feather .ipc",
    "pickle": ".pkl .pickle",
    "NumPy": ".npy .npz",
    "HDF5": ".h5 .hdf5",
    "database": ".db .sqlite .sqlite3 .duckdb .mdb .accdb .dbf",
    "MATLAB": ".mat",
    "Avro and ORC": ".avro .orc",
    "Archive": ".tar .tgz .7z .rar",
}
NOT_TEXT = {  # the endings of names that promise something else
    *(*_COMPRESSORS, ".zip", ".zst"),
    *" ".join([*(suffixes for _, suffixes in _FORMATS.values()), *_NOT_READ.values()]).split(),
}


@contextmanager
def naming(path: object) -> Iterator[None]:
    """Put the file's name into whatever goes wrong with it."""
    try:
        yield
    except InputError as error:
        raise InputError(Message("{}: {}", path, error)) from None
    except UnicodeError as error:
        raise InputError(
            f"{path}: Its text cannot be decoded ({error}). "
            + Message("Save it as UTF-8, or name its `encoding=`.")
        ) from None
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(f"{path}: {error.strerror or 'No such file'}.") from None
    except (
        OSError,
        EOFError,
        ValueError,
        LookupError,
        csv.Error,
        zlib.error,
        LZMAError,
        BadZipFile,
        pl.exceptions.PolarsError,
    ) as error:
        raise InputError(
            f"{path} is damaged or cannot be read ({str(error).strip().partition(chr(10))[0]}). "
            "Save it again."
        ) from None


def open_bytes(path: str) -> IO[bytes]:
    """A seekable, decompressed stream."""
    suffix = Path(path).suffix.lower()
    if suffix in _COMPRESSORS:
        return import_module(_COMPRESSORS[suffix]).open(path, "rb")
    if suffix == ".zip":
        with ZipFile(path) as archive:
            files = (name for name in archive.namelist() if not name.endswith("/"))
            members = [name for name in files if not name.startswith("__MACOSX")]
            if len(members) != 1:
                raise InputError(
                    f"It holds {len(members)} files: {listed(members)}. Unpack the one to read."
                )
            return archive.open(members[0])
    if suffix == ".zst":
        return spooled(import_module("pyarrow").input_stream(path))
    source = sys.stdin.buffer if path == "-" else open(path, "rb")  # noqa: SIM115
    return source if path != "-" and source.seekable() else spooled(source)


def spooled(source: IO[bytes]) -> IO[bytes]:
    """A copy that can be read more than once."""
    spool = tempfile.TemporaryFile()  # noqa: SIM115 (the caller closes it)
    with source:
        while block := source.read(1 << 20):
            with temporary_space():
                spool.write(block)
                spool.flush()
    spool.seek(0)
    return spool


class TableFile:
    """`copy` has what a pipe gave, since a pipe opens only once."""

    def __init__(self, path: str, options: FileOptions, copy: IO[bytes] | None = None) -> None:
        self.path = path
        with naming(path):
            self.stream = os.fdopen(os.dup(copy.fileno()), "rb") if copy else open_bytes(path)
            try:
                self.kind = self._kind()
                self.format = self._open(options)
            except BaseException:
                self.stream.close()
                raise

    def _kind(self) -> str:
        self.stream.seek(0)
        start = self.stream.read(32)
        self.stream.seek(0)
        name = Path(self.path.lower())
        suffix = Path(name.stem).suffix if name.suffix in _COMPRESSORS else name.suffix
        for kind, suffixes in _NOT_READ.items():
            if suffix in suffixes.split():
                raise InputError(f"{kind} files are not read. Save the table as Parquet or CSV.")
        by_start = (kind for kind, (magic, _) in _FORMATS.items() if start.startswith(magic))
        by_name = (kind for kind, (_, suffixes) in _FORMATS.items() if suffix in suffixes.split())
        return next(by_start, None) or next(by_name, "text")

    def _open(self, options: FileOptions) -> Format:
        """Each format's library is imported only when it is needed."""
        if self.kind == "text":
            return Delimited(self.stream, options)
        if self.kind == "parquet":
            from ogive.data.files.parquet import Parquet

            return Parquet(self.stream)
        if self.kind == "workbook":
            from ogive.data.files.workbooks import Workbook

            return Workbook(self.stream, options)
        from ogive.data.files.labelled import Labelled

        return Labelled(self.stream, options, self.path, self.kind)

    @property
    def parquet(self) -> Parquet:
        return cast("Parquet", self.format)

    def __enter__(self) -> TableFile:
        return self

    def __exit__(self, *_: object) -> None:
        self.stream.close()

    def parts(self, wanted: Sequence[str], texts: Collection[str] = ()) -> Iterator[Part]:
        """`texts` stay text even if they are all digits."""
        own, before = self.format, 0
        with naming(self.path):
            for frame in own.frames(wanted or own.names[:1], texts):
                if len(frame):
                    about = own.untyped, own.separator, own.mark, own.labels
                    yield Part(self.path, before, frame, *about, self._share(before + len(frame)))
                before += len(frame)

    def _share(self, n_rows: int) -> float:
        """How much of the file lies behind, once so many rows are read. 0 if nothing tells."""
        if self.format.n_rows:
            return n_rows / self.format.n_rows
        if self.kind != "text" or isinstance(self.stream, ZipExtFile):
            return 0.0
        descriptor = self.stream.fileno()  # of a compressed file, it counts the compressed bytes
        return os.lseek(descriptor, 0, os.SEEK_CUR) / max(os.fstat(descriptor).st_size, 1)


def whole_numbers(frame: pl.DataFrame, name: object) -> pl.DataFrame:
    """Numbers in text are read as floats, but classes such as 0 and 1 should be integers."""
    if not (isinstance(name, str) and name in frame.columns and frame[name].dtype == pl.Float64):
        return frame
    integers = frame[name].cast(pl.Int64, strict=False)
    return frame.with_columns(integers) if integers.cast(pl.Float64).equals(frame[name]) else frame
