"""Read Parquet files, whose columns have their types already."""

from collections.abc import Collection, Iterator, Sequence
from typing import IO

import polars as pl
from pyarrow.parquet import ParquetFile

from ogive.data.arrow import to_polars
from ogive.data.files import options
from ogive.data.files.parts import Format
from ogive.data.frames import refuse_repeats


class Parquet(Format):
    def __init__(self, stream: IO[bytes]) -> None:
        self.file = ParquetFile(
            stream, buffer_size=1 << 18, pre_buffer=False, page_checksum_verification=True
        )
        names = self.file.schema_arrow.names
        self.names = [name for name in names if not name.startswith("__index_level_")]
        self.n_rows = self.file.metadata.num_rows
        self.groups: Sequence[int] | None = None  # the row groups to read, if not all
        options.require_narrow(len(self.names))

    def frames(self, wanted: Sequence[str], texts: Collection[str]) -> Iterator[pl.DataFrame]:
        refuse_repeats(self.names, wanted)
        size = max(options.PART_VALUES // max(len(wanted), 10), 100)
        for batch in self.file.iter_batches(size, self.groups, list(wanted), use_threads=False):
            yield to_polars(batch)
