"""Put a scan's rows on a Dask cluster."""

import os
from contextlib import ExitStack
from typing import Any

import polars as pl

from ogive.data.files.options import FileOptions
from ogive.data.files.scanning import Scan
from ogive.data.files.tables import TableFile
from ogive.data.records import Given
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
        groups = [
            (file.path, k) for file in scan.files() for k in range(file.parquet.num_row_groups)
        ]
        pieces = [delayed(_row_group)(os.path.abspath(path), k, wanted) for path, k in groups]
    else:
        pieces = [client.scatter([frame], hash=False)[0] for frame in scan.tables(wanted)]
    return from_pieces(pieces, Given(scan))


def _row_group(path: str, group: int, wanted: list[str]) -> Any:
    with TableFile(path, FileOptions()) as file:
        frames = list(file.frames(wanted, None, [group]))
    return pl.concat(frames) if frames else pl.DataFrame(schema=wanted)
