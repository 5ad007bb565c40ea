"""Decide where a file's rows will live: in memory, in the file, or on a cluster."""

import os
from argparse import Namespace
from contextlib import ExitStack

import polars as pl

from ogive.data.arrays import memory_limit
from ogive.data.files.scanning import Scan
from ogive.data.records import Given
from ogive.data.sources.partitions import Partitions
from ogive.errors import InputError, listed


def rows_of(
    scan: Scan, wanted: list[str], options: Namespace, resources: ExitStack
) -> Given | Partitions:
    if options.scheduler:
        from ogive.cli.cluster import on_cluster

        return on_cluster(scan, wanted, options.scheduler, resources)
    if options.stream or _size_in_memory(scan) > memory_limit() / 2:
        return scan.partitions(Given(scan), wanted)
    if len(scan.paths) > 1:
        frames = [frame for _, frame in scan.frames(wanted)]
        if not frames:
            raise InputError(f"There are no rows of data in {listed(scan.paths)}.")
        return Given(pl.concat(frames, how="vertical_relaxed"))
    (frame,) = (file.read(wanted) for file in scan.files())
    return Given(frame)


def _size_in_memory(scan: Scan) -> float:
    """With a copy for each fold of the cross-validation."""
    if not os.path.isfile(scan.paths[0]):
        return 0
    if scan.is_parquet:
        return 64 * len(scan.columns) * sum(file.parquet.metadata.num_rows for file in scan.files())
    return sum(
        os.path.getsize(path)
        * (60 if path.endswith((".gz", ".bz2", ".xz", ".zip", ".zst")) else 15)
        for path in scan.paths
    )
