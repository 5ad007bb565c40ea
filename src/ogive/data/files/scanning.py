"""Files that are read again on each pass, so that their size does not matter."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import asdict, replace
from functools import partial
from itertools import islice
from typing import Any

import polars as pl

from ogive.data import progress
from ogive.data.files.cells import DATE, NUMBER, STORED, VERBATIM
from ogive.data.files.converting import without_missing
from ogive.data.files.fileset import FORMAT_OPTIONS, FileSet, stamp
from ogive.data.files.joining import joined, of_one_kind, with_constants
from ogive.data.files.options import Conventions, FileOptions
from ogive.data.files.parts import Part
from ogive.data.files.paths import find_files
from ogive.data.files.streams import Frames, Spill, Stream, read_ahead
from ogive.data.files.tables import whole_numbers
from ogive.data.files.type_inference import TypeInference
from ogive.data.records import Records
from ogive.data.sources.partitions import Partitions
from ogive.errors import InputError, listed, nearest

_LISTS = ("missing", "categorical", "numeric", "text")
_OPTIONS = tuple(dict.fromkeys(FORMAT_OPTIONS + _LISTS))


def scan(source: Any, **options: Any) -> Scan:
    """Stand for files as X, so that a fit reads them in passes and never holds them all.

    Give y and any weights as names of the files' columns. Each column's type is inferred from all
    of its rows. What is not Parquet is parsed once, into a temporary file that has no name and so
    cannot be left behind.

    Parameters
    ----------
    source : str, path or list of these
        Files, globs or folders, of delimited text, Parquet, workbooks, or Stata, SPSS or SAS data.
        A folder such as ``region=north`` gives a column.
    **options
        What the files do not make plain, as on the command line:

        separator : str
            The one character between values.
        header : bool
            Whether the first row has the columns' names.
        header_rows : int
            How many rows the header has, with any rows of units under the names.
        decimal : {".", ","}
            The decimal mark.
        dates : {"dmy", "mdy"}
            Whether the day or the month comes first.
        last_year : int
            The latest year that two digits may stand for.
        encoding : str
            The text's encoding, such as "cp1251".
        sheet : str
            The sheet of a workbook.
        missing : list
            More spellings or codes of a missing value.
        categorical, numeric, text : list of str
            Columns to read as levels, as amounts, and exactly as they are written.

    Returns
    -------
    Scan
        What to pass as X to an estimator, or as the data to `logistic` or `linear`.

    Raises
    ------
    InputError
        If there is no such file or it cannot be opened, if an option is unknown or would do nothing
        to this format, or if an option names a column that is not there. A value that is ambiguous
        or cannot be read raises it later, in the first pass.

    Examples
    --------
    >>> rows = pd.DataFrame({"dose": [1, 2, 3, 4], "cured": ["no", "yes", "no", "yes"]})
    >>> rows[:2].to_csv("ward1.csv", index=False)
    >>> rows[2:].to_csv("ward2.csv", index=False)
    >>> files = ogive.scan("ward*.csv")
    >>> files.columns
    ['dose', 'cured']
    >>> ogive.LogisticRegression(C=np.inf).fit(files, "cured").coef_.round(2)
    array([[0.91]])
    """
    for name, value in options.items():
        if name not in _OPTIONS:
            raise InputError(f"scan has no option {name!r}. {nearest(name, _OPTIONS, 'options')}")
        if name in _LISTS:
            several = isinstance(value, Iterable) and not isinstance(value, str)
            options[name] = tuple(map(str, value if several else [value]))
    if not (paths := find_files(source)):
        raise InputError("scan needs at least one file.")
    result = Scan(paths, FileOptions(**options))
    result.files.refuse_idle(result.options)
    result.files.require(name for own in _LISTS[1:] for name in options.get(own, ()))
    return result


class Scan:
    """Files that stand for one table. `scan` makes one.

    Each column's kind is decided from all the rows of all the files.

    Attributes
    ----------
    paths : list of str
        The files, in the order in which they are read.
    columns : list of str
        The names of the columns, with those that folders give.
    passes : int
        How many times fits have read the rows.

    Examples
    --------
    >>> pd.DataFrame({"x": [0.5, 1.5], "y": [0, 1]}).to_csv("rows.csv", index=False)
    >>> ogive.scan("rows.csv")
    <ogive scan of 1 file(s), 2 columns>
    """

    def __init__(self, files: list[str] | FileSet, options: FileOptions) -> None:
        self.files = files if isinstance(files, FileSet) else FileSet(files, options)
        self.options, self.passes = options, 0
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

    def read(
        self, wanted: Sequence[str], join: Callable[[Iterator[pl.DataFrame]], Any] = joined
    ) -> Any:
        """All the rows, as `join` puts the parts together."""
        whole = self.collect(wanted, self.options, lambda parts: join(own for _, own in parts))
        self._require_rows(whole.shape[0])
        return whole

    def collect[Store](
        self, wanted: Sequence[str], options: FileOptions, store: Callable[[Frames], Store]
    ) -> Store:
        """Parts are converted as they come, and again only if a later one changed a decision."""
        types = TypeInference(options)

        def while_stable() -> Iterator[Part]:
            for part in self._parts_ahead(wanted, types):
                types.add(part)
                if types.is_stable:
                    yield part

        stored = store(self._typed(while_stable(), wanted, types))
        final = self._concluded(types, wanted)
        if types.is_stable:
            return stored
        del stored
        return store(self._typed(self._parts_ahead(wanted, final), wanted, final))

    def _parts_ahead(self, wanted: Sequence[str], types: TypeInference) -> Iterator[Part]:
        for part in read_ahead(self.files.parts(wanted, types.options, types.texts)):
            yield part
            progress.advance(part.share, 1)

    def _concluded(self, types: TypeInference, wanted: Sequence[str]) -> TypeInference:
        """For an inference that has seen every part."""
        if misread := types.misread:
            types = self._inferred(wanted, TypeInference(types.options, misread))
        self.files.tell(types.check())
        self._agreed = types.agreed
        self.files.last_years |= types.last_years
        return types

    def _inferred(self, wanted: Sequence[str], types: TypeInference) -> TypeInference:
        for part in self._parts_ahead(wanted, types):
            types.add(part)
        return types

    def _typed(self, parts: Iterable[Part], wanted: Sequence[str], types: TypeInference) -> Frames:
        constants = self.files.constants(wanted, types.options)
        frames = ((part.path, _finished(part, types, constants, wanted)) for part in parts)
        yield from of_one_kind(frames) if len(self.paths) > 1 else frames

    def follow(
        self, wanted: Sequence[str], options: FileOptions, written: Sequence[str] = ()
    ) -> Iterator[tuple[Part, pl.DataFrame, pl.DataFrame]]:
        """Each part, its wanted columns, and the `written` ones just as the file has them.

        This takes one pass if `options` has every column's kind, and no value reads two ways.
        """
        types, done, typed = TypeInference(options), 0, set(wanted)
        constants = self.files.constants(wanted, options)
        verbatim = FileOptions(kinds=dict.fromkeys(written, VERBATIM))
        spellings = self.files.constants(written, verbatim)

        def parts() -> Iterator[Part]:
            every = list(dict.fromkeys([*wanted, *written]))
            for part in self.files.parts(every, options, {*types.texts, *written}):
                yield replace(part, untyped=typed.intersection(part.untyped))

        def result(part: Part) -> tuple[Part, pl.DataFrame, pl.DataFrame]:
            kept = with_constants(part.frame, spellings.get(part.path))
            kept = pl.DataFrame([kept[name] for name in written])
            kept = kept.with_columns(pl.selectors.string().str.strip_prefix(STORED))
            return part, _finished(part, types, constants, wanted), kept

        if self.is_parquet or typed <= types.kinds.keys():
            with closing(parts()) as first_try:  # type: ignore[type-var]
                for part in first_try:
                    types.add(part)
                    if types.is_ambiguous or types.misread:
                        break
                    self.files.tell(types.check())
                    yield result(part)
                    done += 1
                else:
                    return
        types = self._concluded(self._inferred(wanted, TypeInference(options)), wanted)
        yield from map(result, islice(parts(), done, None))

    def tables(self, wanted: Sequence[str], options: FileOptions) -> Iterator[pl.DataFrame]:
        return (frame for _, frame, _ in read_ahead(self.follow(wanted, options)))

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
        with closing(frames()) as parts:
            head = as_given(next(parts)[1], 0)
        return Stream(frames, as_given, n_rows, head, stamps, self._count_pass, self.conventions())

    def _of_parquet(self, wanted: Sequence[str]) -> Frames:
        parts = self.files.parts(wanted, self.options)
        return self._typed(parts, wanted, TypeInference(self.options))

    def _count_pass(self) -> None:
        self.passes += 1

    def _require_rows(self, count: int) -> None:
        if not count:
            raise InputError(f"There are no rows of data in {listed(self.paths)}.")


def _finished(
    part: Part, types: TypeInference, constants: dict[str, pl.DataFrame], wanted: Sequence[str]
) -> pl.DataFrame:
    frame = with_constants(types(part), constants.get(part.path))
    frame = frame if not wanted or frame.columns == list(wanted) else frame[list(wanted)]
    return without_missing(frame, types.options.missing)
