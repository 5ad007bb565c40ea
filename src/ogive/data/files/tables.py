"""Open a table of any supported format, and read it as Polars frames."""

import csv
import io
import shutil
import sys
import tempfile
import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from lzma import LZMAError
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

import polars as pl

from ogive.data.files.cells import LEVEL, Typer
from ogive.data.files.delimited import Delimited
from ogive.data.files.options import MAX_COLUMNS, FileOptions
from ogive.data.table import level_name
from ogive.errors import InputError, listed, nearest

_COMPRESSORS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
PART_VALUES = 3_000_000


@contextmanager
def naming(path: object) -> Iterator[None]:
    """Put the file's name into whatever goes wrong with it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except UnicodeError as error:
        raise InputError(
            f"{path}: Its text cannot be decoded ({error}). "
            "Save it as UTF-8, or name its --encoding."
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
    """A seekable, decompressed stream. "-" is standard input."""
    suffix = Path(path).suffix.lower()
    if suffix in _COMPRESSORS:
        return import_module(_COMPRESSORS[suffix]).open(path, "rb")
    if suffix == ".zip":
        with ZipFile(path) as archive:
            members = [
                name
                for name in archive.namelist()
                if not name.startswith("__MACOSX") and name[-1] != "/"
            ]
            if len(members) != 1:
                raise InputError(
                    f"It holds {len(members)} files: {listed(members)}. Unpack the one to read."
                )
            return archive.open(members[0])
    if suffix == ".zst":
        source = import_module("pyarrow").input_stream(path)
    else:
        source = sys.stdin.buffer if path == "-" else open(path, "rb")  # noqa: SIM115
        if path != "-" and source.seekable():
            return source
    spool = tempfile.TemporaryFile()  # noqa: SIM115 (the caller closes it)
    with source:
        shutil.copyfileobj(source, spool)
    spool.seek(0)
    return spool


class TableFile:
    """`names` is known at once. `frames` can be called once."""

    def __init__(self, path: str, options: FileOptions) -> None:
        self.path, self.options, self.has_header = path, options, True
        self.delimited: Delimited | None = None
        with naming(path):
            self.stream = open_bytes(path)
            try:
                self._open()
            except BaseException:
                self.stream.close()
                raise

    def _open(self) -> None:
        suffix, magic = Path(self.path).suffix.lower(), self.stream.read(4)
        self.stream.seek(0)
        if magic == b"PAR1" or suffix in (".parquet", ".pq"):
            from pyarrow.parquet import ParquetFile

            self.parquet = ParquetFile(
                self.stream, buffer_size=1 << 18, pre_buffer=False, page_checksum_verification=True
            )
            self.names = [
                name
                for name in self.parquet.schema_arrow.names
                if not name.startswith("__index_level_")
            ]
            if len(self.names) > MAX_COLUMNS:
                raise InputError(
                    f"It has {len(self.names):,} columns, and the limit is {MAX_COLUMNS:,}."
                )
            return
        if suffix in _WORKBOOKS or magic == b"PK\3\4":
            with self.stream:
                self.stream = _sheet_as_csv(self.stream, self.options.sheet)
            self.options = replace(self.options, separator=",", encoding="utf_8")
        self.delimited = Delimited(self.stream, self.options)
        self.names, self.has_header = self.delimited.layout.names, self.delimited.layout.has_header

    def __enter__(self) -> "TableFile":
        return self

    def __exit__(self, *_: object) -> None:
        self.stream.close()

    def typer(self, kinds: Mapping[str, str] | None = None) -> Typer:
        return Typer(
            self.options, self.delimited.layout.separator if self.delimited else ",", kinds or {}
        )

    def require(self, names: Sequence[str]) -> None:
        known = set(self.names)
        if absent := [name for name in names if name not in known]:
            hint = (
                "" if self.has_header else " It seems to have no header. If it has, add --header."
            )
            raise InputError(
                f"{self.path} has no column {listed(absent)}. "
                f"{nearest(absent[0], self.names)}{hint}"
            )

    def frames(
        self,
        wanted: Sequence[str],
        typer: Typer | None,
        groups: Sequence[int] | None = None,
        texts: Collection[str] = (),
    ) -> Iterator[pl.DataFrame]:
        """With no `typer`, text is left to be typed later. `texts` stay text even if all digits.

        `groups` picks Parquet row groups.
        """
        self.require(wanted)
        with naming(self.path):
            if self.delimited is None:
                size = max(PART_VALUES // max(len(wanted), 10), 100)
                batches = self.parquet.iter_batches(size, groups, list(wanted), use_threads=False)
                frames: Iterator[Any] = (pl.from_arrow(batch) for batch in batches)
            else:
                frames = self.delimited.frames(
                    typer or self.typer(dict.fromkeys(texts, LEVEL)), self.names, wanted
                )
                frames = map(typer, frames) if typer else frames
            yield from (frame for frame in frames if len(frame))

    def read(self, wanted: Sequence[str]) -> pl.DataFrame:
        """All the rows, with each column's kind decided from all of them."""
        parts = list(self.frames(wanted, None))
        with naming(self.path):
            if not parts:
                raise InputError("It has no rows of data.")
            texts = {s.name for part in parts for s in part if s.dtype == pl.String}
            whole = pl.concat(
                [_as_text(part, texts) for part in parts], how="vertical_relaxed", rechunk=False
            )
            return self.typer()(whole) if self.delimited else whole


def _as_text(part: pl.DataFrame, names: set[str]) -> pl.DataFrame:
    """A column may be all digits in one chunk only. Its 1 must not become the level "1.0"."""
    numbers = (s for s in part if s.name in names and s.dtype == pl.Float64)
    return part.with_columns(s.cast(pl.String).str.strip_suffix(".0") for s in numbers)


def _sheet_as_csv(stream: IO[bytes], sheet: str | None) -> IO[bytes]:
    """A sheet has titles, blank rows and typed-in numbers just as a CSV file has."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(stream)
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(
                f"It has no sheet {sheet!r}. {nearest(sheet, book.sheet_names, 'sheets')}"
            )
        names = [sheet] if sheet else book.sheet_names
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
        filled = [name for name in names if sheets[name].height > 1]
        if len(filled) > 1:
            raise InputError(f"It has the sheets {listed(filled)}. Choose one with --sheet.")
        rows = sheets[filled[0]].to_python() if filled else []
    except CalamineError as error:
        raise ValueError(error) from None
    text = io.StringIO()
    csv.writer(text).writerows(map(level_name, row) for row in rows)
    return io.BytesIO(text.getvalue().encode())


def whole_numbers(frame: pl.DataFrame, name: object) -> pl.DataFrame:
    """Numbers in text are read as floats, but classes such as 0 and 1 should be integers."""
    if not (isinstance(name, str) and name in frame.columns and frame[name].dtype == pl.Float64):
        return frame
    integers = frame[name].cast(pl.Int64, strict=False)
    return frame.with_columns(integers) if integers.cast(pl.Float64).equals(frame[name]) else frame
