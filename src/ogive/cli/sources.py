"""Decide where a file's rows will live: in memory, in the file, or on a cluster."""

import os
from argparse import Namespace
from contextlib import ExitStack
from dataclasses import replace

from ogive.cli import inputs
from ogive.data.arrays import memory_limit
from ogive.data.files.scanning import Scan
from ogive.data.records import Records
from ogive.data.sources.partitions import Partitions


def rows_of(
    scan: Scan, wanted: list[str], options: Namespace, resources: ExitStack
) -> Records | Partitions:
    numeric = inputs.columns(options.numeric, scan.columns)
    scan.options = replace(scan.options, numeric=tuple(numeric))
    scan.files.refuse_idle(scan.options)
    if options.scheduler:
        from ogive.cli.cluster import on_cluster

        return on_cluster(scan, wanted, options.scheduler, resources)
    if options.stream or _size_in_memory(scan) > memory_limit() / 2:
        return scan.partitions(Records(scan), wanted, scan.options.categorical)
    return Records(scan.read(wanted))


def _size_in_memory(scan: Scan) -> float:
    """With a copy for each fold of the cross-validation."""
    if scan.is_parquet:
        return 64 * len(scan.columns) * scan.count_rows()
    return sum(
        os.path.getsize(path)
        * (60 if path.endswith((".gz", ".bz2", ".xz", ".zip", ".zst")) else 15)
        for path in filter(os.path.isfile, scan.paths)
    )
