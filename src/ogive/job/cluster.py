"""Put a scan's rows on a Dask cluster."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial

import polars as pl

from ogive.data.files.converting import without_missing
from ogive.data.files.joining import joined, with_constants
from ogive.data.files.options import FileOptions
from ogive.data.files.scanning import Scan
from ogive.data.files.tables import TableFile
from ogive.data.records import Records
from ogive.data.sources.partitions import Partitions
from ogive.errors import InputError, require_extra


def on_cluster(scan: Scan, wanted: list[str], address: str, resources: ExitStack) -> Partitions:
    """Workers read Parquet themselves, from the same path. Other files are parsed here and sent."""
    distributed = require_extra("distributed", "dask")
    from dask.delayed import delayed

    from ogive.data.sources.dask import from_pieces

    try:
        client = resources.enter_context(distributed.Client(address, timeout=10))
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address} ({error}). Check the address."
        ) from None
    if scan.is_parquet:
        pieces = [delayed(read)() for read in _row_groups(scan, wanted)]
    else:
        pieces = scan.collect(
            wanted,
            scan.options,
            lambda frames: [client.scatter([frame], hash=False)[0] for _, frame in frames],
        )
    return from_pieces(pieces, Records(scan))


def _row_groups(scan: Scan, wanted: list[str]) -> Iterator[Callable[[], pl.DataFrame]]:
    """A task for each."""
    constants = scan.files.constants(wanted, scan.options)
    for file in scan.files.files(scan.options):
        read = partial(_row_group, os.path.abspath(file.path), wanted, constants.get(file.path))
        for group in range(file.parquet.file.num_row_groups):
            yield partial(read, scan.options.missing, group)


def _row_group(
    path: str, wanted: list[str], row: pl.DataFrame | None, missing: tuple[str, ...], group: int
) -> pl.DataFrame:
    stored = [name for name in wanted if row is None or name not in row.columns]
    with TableFile(path, FileOptions()) as file:
        file.parquet.groups = [group]
        frames = [part.frame for part in file.parts(stored)]
    if not frames:
        return pl.DataFrame(schema=wanted)
    return without_missing(with_constants(joined(frames), row)[wanted], missing)
