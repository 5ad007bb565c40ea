"""Where the job's rows come from, and where they will live: in memory, a file, or a cluster."""

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from ogive.data.arrays import memory_limit
from ogive.data.dicts import is_records
from ogive.data.files.options import FileOptions
from ogive.data.files.paths import find_files
from ogive.data.files.scanning import Scan
from ogive.data.files.tables import naming, open_bytes
from ogive.data.frames import is_frame, is_partitioned
from ogive.data.gathering import gathered
from ogive.data.records import Records
from ogive.data.sources.partitions import Partitions
from ogive.data.table import Table
from ogive.errors import InputError, Message, Option
from ogive.features.pictures import SUFFIXES
from ogive.job import inputs
from ogive.job.frames import FrameAsFile
from ogive.job.options import Options
from ogive.job.preprocessing import Preprocessor
from ogive.job.size import size_in_memory

MAX_SPARSE_COLUMNS = 50_000_000
SVMLIGHT = {".svm", ".svmlight", ".libsvm"}
_SVMLIGHT_START = rb"(#.*\n)*[-+.\deE]+( qid:\d+)?( +\d+:[-+.\deE]+)+ *(#.*)?\r?\n"


def is_source(data: Any) -> bool:
    if isinstance(data, list | tuple) and not is_records(data):
        return bool(data) and all(isinstance(own, str | os.PathLike) for own in data)
    return isinstance(data, str | os.PathLike) or (is_frame(data) and not is_partitioned(data))


class Source:
    """Files or a frame. `option` is what it was given as."""

    def __init__(self, data: Any, option: str = "data") -> None:
        if not is_source(data):
            template = "{} must be a path, a list of paths, or a frame in memory. Got {}."
            raise InputError(Message(template, Option(option), type(data).__name__))
        self.frame = FrameAsFile(data, f"the {option} frame") if is_frame(data) else None
        given = self.frame.paths if self.frame else data
        self.name = ", ".join(map(os.fspath, given if isinstance(given, list | tuple) else [given]))
        self.paths = [] if self.frame else find_files(data)
        self.is_folder = not self.frame and os.path.isdir(self.name)
        self.has_pictures = any(Path(own).suffix.lower() in SUFFIXES for own in self.paths)

    @property
    def is_svmlight(self) -> bool:
        if not self.paths or not os.path.isfile(path := self.paths[0]):
            return False
        if SVMLIGHT & {suffix.lower() for suffix in Path(path).suffixes}:
            return True
        with naming(path), open_bytes(path) as file:
            return bool(re.match(_SVMLIGHT_START, file.read(1 << 18)))

    def scan(self, options: FileOptions) -> Scan:
        return Scan(self.frame or self.paths, options)

    def read_svmlight(self) -> tuple[Any, Any]:
        """Column j is always index j, so that files agree whether or not they use index 0."""
        from sklearn.datasets import load_svmlight_file

        if len(self.paths) > 1:
            raise InputError(f"{self.name} is several svmlight files. Join them into one.")
        with naming(self.paths[0]), open_bytes(self.paths[0]) as file:
            X, y = load_svmlight_file(file, zero_based=True)
            if X.shape[1] > MAX_SPARSE_COLUMNS:
                raise InputError(
                    f"It has {X.shape[1]:,} features, and the limit is {MAX_SPARSE_COLUMNS:,}."
                )
        return X, y if (y % 1).any() else y.astype(int)


def rows_of(
    scan: Scan, wanted: list[str], prep: Preprocessor, options: Options, resources: ExitStack
) -> Records | Partitions:
    """In memory, they are a `Table`."""
    numeric = inputs.columns(options.numeric, scan.columns)
    scan.options = replace(scan.options, numeric=tuple(numeric))
    scan.files.refuse_idle(scan.options)
    if options.scheduler:
        from ogive.job.cluster import on_cluster

        return on_cluster(scan, wanted, options.scheduler, resources)
    if isinstance(scan.files, FrameAsFile):
        options.refuse(["stream"], "a frame, which is in memory already")
    elif options.stream or size_in_memory(scan, len(wanted)) > memory_limit() / 2:
        return scan.partitions(Records(scan), wanted, scan.options.categorical)

    def join(frames: Iterator[Any]) -> Table:
        return gathered((prep.table(Records(frame)) for frame in frames), prep.outcome)

    return Records(scan.read(wanted, join))
