"""Files that are read again on each pass, so that their size does not matter."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import asdict, replace
from functools import partial
from itertools import islice
from typing import Any, TypeVar

import polars as pl

from ogive.data.files.cells import DATE, NUMBER, STORED, VERBATIM
from ogive.data.files.converting import without_missing
from ogive.data.files.fileset import FileSet, stamp
from ogive.data.files.joining import joined, of_one_kind, with_constants
from ogive.data.files.options import Conventions, FileOptions
from ogive.data.files.parts import Part
from ogive.data.files.paths import find_files
from ogive.data.files.streams import Frames, Spill, Stream, read_ahead
from ogive.data.files.tables import naming, whole_numbers
from ogive.data.files.typer import Typer
from ogive.data.records import Records
from ogive.data.sources.partitions import Partitions
from ogive.errors import InputError, listed, nearest

Store = TypeVar("Store")

_LISTS = ("missing", "categorical", "numeric", "text")
_OPTIONS = (
    *("separator", "header", "header_rows", "decimal", "dates", "last_year", "encoding", "sheet"),
    *_LISTS,
)


def scan(source: Any, **options: Any) -> "Scan":
    """Stand for files as X, with y and any weights given as names of their columns.

    `source` is a path, a glob, a folder or a list of these. What is not Parquet is parsed into a
    temporary file that has no name and so cannot be left behind. The options are the command
    line's: `separator`, `header`, `header_rows`, `decimal`, `dates`, `last_year`, `encoding`,
    `sheet`, and lists for `missing`, `categorical` and `numeric`.
    """
    for name, value in options.items():
        if name not in _OPTIONS:
            raise InputError(f"scan has no option {name!r}. {nearest(name, _OPTIONS, 'options')}")
        if name in _LISTS:
            options[name] = tuple(map(str, value if _is_list(value) else [value]))
    if not (paths := find_files(source)):
        raise InputError("scan needs at least one file.")
    result = Scan(paths, FileOptions(**options))
    result.files.refuse_idle(result.options)
    result.files.require(name for own in _LISTS[1:] for name in options.get(own, ()))
    return result


def _is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


class Scan:
    """Each column's kind is decided from all the rows of all the files."""

    def __init__(self, paths: list[str], options: FileOptions) -> None:
        self.files, self.options, self.passes = FileSet(paths, options), options, 0
        self.paths, self.columns = self.files.paths, self.files.columns
        self.is_parquet = self.files.kind == "parquet"
        self._agreed: dict[str, str | None] = {}
        self._spill: tuple[object, Spill] | None = None

    def __repr__(self) -> str:
        return f"<ogive scan of {len(self.paths)} file(s), {len(self.columns)} columns>"

    def conventions(self) -> dict[str, Any]:
        """How the files turned out to be written, for a model to keep."""
        marks = self._agreed.get(NUMBER), self._agreed.get(DATE)
        own = Conventions(self.files.separator, *marks, self.options.encoding, self.options.missing)
        return asdict(own) | {"missing": list(own.missing), "last_years": {**self.files.last_years}}

    def count_rows(self) -> int:
        """Of Parquet files, which state it."""
        files = self.files.files(self.options)
        return sum(file.parquet.file.metadata.num_rows for file in files)

    def read(self, wanted: Sequence[str]) -> pl.DataFrame:
        frames = [frame for _, frame in self.collect(wanted, self.options, list)]
        self._require_rows(len(frames))
        with naming(listed(self.paths, 3)):
            return joined(frames)

    def collect(
        self, wanted: Sequence[str], options: FileOptions, store: Callable[[Frames], Store]
    ) -> Store:
        """Parts are converted as they come, and again only if a later one changed a decision."""
        typer = Typer(options)

        def while_steady() -> Iterator[Part]:
            for part in read_ahead(self.files.parts(wanted, options, typer.texts)):
                typer.add(part)
                if typer.is_steady:
                    yield part

        stored = store(self._typed(while_steady(), wanted, typer))
        final = self._concluded(typer, wanted)
        if typer.is_steady:
            return stored
        del stored
        parts = read_ahead(self.files.parts(wanted, options, final.texts))
        return store(self._typed(parts, wanted, final))

    def _concluded(self, typer: Typer, wanted: Sequence[str]) -> Typer:
        """For a typer that has seen every part."""
        if unspelled := typer.unspelled:
            typer = self._surveyed(wanted, Typer(typer.options, unspelled))
        self.files.tell(typer.check())
        self._agreed = typer.agreed
        self.files.last_years |= typer.last_years
        return typer

    def _surveyed(self, wanted: Sequence[str], typer: Typer) -> Typer:
        for part in read_ahead(self.files.parts(wanted, typer.options, typer.texts)):
            typer.add(part)
        return typer

    def _typed(self, parts: Iterable[Part], wanted: Sequence[str], typer: Typer) -> Frames:
        constants = self.files.constants(wanted, typer.options)
        frames = ((part.path, _finished(part, typer, constants, wanted)) for part in parts)
        yield from of_one_kind(frames) if len(self.paths) > 1 else frames

    def follow(
        self, wanted: Sequence[str], options: FileOptions, written: Sequence[str] = ()
    ) -> Iterator[tuple[Part, pl.DataFrame, pl.DataFrame]]:
        """Each part, its wanted columns, and the `written` ones just as the file has them.

        This takes one pass if `options` has every column's kind, and no value reads two ways.
        """
        typer, done, typed = Typer(options), 0, set(wanted)
        constants = self.files.constants(wanted, options)
        spellings = self.files.constants(
            written, FileOptions(kinds=dict.fromkeys(written, VERBATIM))
        )

        def parts() -> Iterator[Part]:
            every = list(dict.fromkeys([*wanted, *written]))
            for part in self.files.parts(every, options, {*typer.texts, *written}):
                yield replace(part, untyped=typed.intersection(part.untyped))

        def result(part: Part) -> tuple[Part, pl.DataFrame, pl.DataFrame]:
            kept = with_constants(part.frame, spellings.get(part.path))
            kept = pl.DataFrame([kept[name] for name in written])
            kept = kept.with_columns(pl.selectors.string().str.strip_prefix(STORED))
            return part, _finished(part, typer, constants, wanted), kept

        if self.is_parquet or typed <= typer.kinds.keys():
            with closing(parts()) as first_try:  # type: ignore[type-var]
                for part in first_try:
                    typer.add(part)
                    if typer.is_in_doubt or typer.unspelled:
                        break
                    self.files.tell(typer.check())
                    yield result(part)
                    done += 1
                else:
                    return
        typer = self._concluded(self._surveyed(wanted, Typer(options)), wanted)
        yield from map(result, islice(parts(), done, None))

    def tables(
        self, wanted: Sequence[str], options: FileOptions | None = None
    ) -> Iterator[pl.DataFrame]:
        parts = self.follow(wanted, options or self.options)
        return (frame for _, frame, _ in read_ahead(parts))

    def partitions(
        self,
        given: Records,
        inputs: Sequence[str] | None,
        categorical: Collection[str] = (),
        text: Collection[str] = (),
    ) -> Partitions:
        """`categorical` and `text` are what the fit says of its columns."""
        if not all(value is None or isinstance(value, str) for value in given.beside):
            raise InputError("With a scan, give y and any weights as names of its columns.")
        named = [value for value in given.beside if value is not None]
        wanted = list(dict.fromkeys([*(self.columns if inputs is None else inputs), *named]))
        own, stamps = self.options, {path: stamp(path) for path in self.paths}
        factors = set(own.categorical).intersection(wanted).difference(categorical, named)
        coded = (*own.categorical, *(name for name in categorical if name not in own.numeric))
        options = replace(own, categorical=coded, text=(*own.text, *text))

        def as_given(frame: pl.DataFrame, first: int) -> Records:
            for name in factors:
                if frame[name].dtype.is_numeric():
                    frame = frame.with_columns(whole_numbers(frame, name)[name].cast(pl.String))
            return replace(given, X=whole_numbers(frame, given.y), first=first)

        if self.is_parquet:
            frames, n_rows = partial(self._of_parquet, wanted), self.count_rows()
        else:
            key = wanted, options, stamps
            if self._spill is None or self._spill[0] != key:
                self._spill = key, self.collect(wanted, options, Spill)
                self._count_pass()
            frames, n_rows = partial(iter, self._spill[1]), self._spill[1].n_rows
        self._require_rows(n_rows)
        return Stream(frames, as_given, n_rows, stamps, self._count_pass, self.conventions())

    def _of_parquet(self, wanted: Sequence[str]) -> Frames:
        return self._typed(self.files.parts(wanted, self.options), wanted, Typer(self.options))

    def _count_pass(self) -> None:
        self.passes += 1

    def _require_rows(self, count: int) -> None:
        if not count:
            raise InputError(f"There are no rows of data in {listed(self.paths)}.")


def _finished(
    part: Part, typer: Typer, constants: dict[str, pl.DataFrame], wanted: Sequence[str]
) -> pl.DataFrame:
    frame = with_constants(typer(part), constants.get(part.path))
    frame = frame if not wanted or frame.columns == list(wanted) else frame[list(wanted)]
    return without_missing(frame, typer.options.missing)
