"""A frame in memory, read as the same table in a file would be."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import polars as pl

from ogive.data.dicts import lengthened
from ogive.data.files.fileset import FileSet
from ogive.data.files.options import FileOptions
from ogive.data.files.parts import Part, unnamed
from ogive.data.frames import collected, column_names, refuse_repeats, row_count
from ogive.data.series import is_pandas
from ogive.errors import InputError, Message, Option

_OF_FILES = ("separator", "header", "header_rows", "encoding", "sheet")


class FrameAsFile(FileSet):
    """Columns keep their types, but text may spell dates or amounts, as in a CSV file."""

    def __init__(self, frame: Any, name: str) -> None:
        frame = collected(frame)
        self.frame = lengthened(frame) if isinstance(frame, dict) else frame
        self.labels = {str(label): label for label in column_names(self.frame)}
        self.stored = self.columns = list(map(str, column_names(self.frame)))
        self.paths, self.kind, self.has_header, self.separator = [name], "frame", True, None
        self.keys, self.last_years, self._told = {}, {}, set()

    def refuse_idle(self, options: FileOptions) -> None:
        if given := [Option(name) for name in _OF_FILES if getattr(options, name) is not None]:
            raise InputError(Message("{} is for files, and not frames. Leave it out.", given[0]))

    def parts(
        self, wanted: Sequence[str], options: FileOptions, texts: Collection[str] = ()
    ) -> Iterator[Part]:
        self.require(wanted)
        refuse_repeats(self.stored, wanted)
        if row_count(self.frame):
            frame = pl.DataFrame({name: self._column(name) for name in wanted or self.stored[:1]})
            untyped = [name for name in wanted if _is_untyped(frame[name], options)]
            # With their separator, it is read in the training files' notations where in doubt.
            yield Part(self.paths[0], 0, frame, untyped, options.training.separator)

    def _column(self, name: str) -> pl.Series:
        values = self.frame[self.labels[name]]
        if isinstance(values, pl.Series):
            return values
        import pyarrow as pa

        from ogive.data.arrow import to_polars

        try:
            if isinstance(self.frame, pa.Table):
                table = self.frame.select([name])
            elif is_pandas(values):
                table = pa.Table.from_pandas(values.to_frame(name), preserve_index=False)
            else:
                table = pa.table({name: pa.array(values, from_pandas=True)})
        except pa.ArrowException, TypeError, OverflowError:  # such as numbers among words
            cells = values.to_numpy(object, na_value=None) if is_pandas(values) else values
            return pl.Series([None if own is None or own != own else str(own) for own in cells])
        return to_polars(table).to_series()


def _is_untyped(column: pl.Series, options: FileOptions) -> bool:
    """Text that is all plain numbers was made text on purpose, so it stays a factor.

    Floats count too, since in a file they would show that the decimal mark is a point.
    """
    if column.dtype != pl.String or column.name in (*options.kinds, *options.numeric):
        return column.dtype in (pl.String, pl.Float64)
    return not column.count() or (
        unnamed(column).cast(pl.Float64, strict=False).null_count() > column.null_count()
    )
