"""Apply a model to files or a frame, a part at a time."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ogive.data import progress
from ogive.data.blocks.block import ranges
from ogive.data.blocks.design import Design
from ogive.data.files.parts import Part
from ogive.data.files.scanning import Scan
from ogive.data.files.streams import read_ahead
from ogive.data.files.tables import naming
from ogive.data.renumbering import renumbered
from ogive.errors import InputError
from ogive.features.inputs import folded
from ogive.features.pictures import picture_files
from ogive.job import inputs
from ogive.job.options import READING, Reading
from ogive.job.sources import Source
from ogive.model.drift import Monitor
from ogive.model.expected import expected
from ogive.model.model import Model
from ogive.types import Array

_PICTURES_AT_ONCE = 500


@dataclass
class Scored:
    z: Array
    beside: pl.DataFrame  # the other columns that were asked for, as they were written
    unseen: Array | None = None
    inputs: Any = None  # the model's columns, as `Schema.read` gives them

    def tiles(self, most: int) -> list[Scored]:
        """With at most so many rows in each."""
        if len(self.z) <= most:
            return [self]
        fields = self.z, self.beside, self.unseen, self.inputs
        tiles = ranges(len(self.z), most)
        return [Scored(*(own if own is None else own[rows] for own in fields)) for rows in tiles]  # type: ignore[arg-type]


class BatchPredictor:
    def __init__(
        self, model: Model, source: Source, options: Reading, target: str | None = None
    ) -> None:
        self.model, self.source, self.target = model, source, target or model.target
        self.unseen: dict[str, Any] = {}
        self.scan: Scan | None = None
        if model.schema.picture is not None:
            if source.frame:
                raise InputError("This model was fitted on pictures, so it cannot take a frame.")
            self.names = ["file", "the folder"]
        elif source.has_pictures:
            raise InputError("This model was fitted on a table, so it cannot take pictures.")
        elif source.is_svmlight:
            self.names = ["the label"]
        else:
            self.scan = source.scan(expected(model, inputs.file_options(options)))
            self.names = [*self.scan.files.stored, *self.scan.files.keys]

    def refuse_idle(self, options: Reading) -> None:
        """For options that were given for this source alone, and not for the training files."""
        if self.scan is None:
            options.refuse(READING, "pictures or svmlight")
        else:
            self.scan.files.refuse_idle(inputs.file_options(options))

    def parts(self, beside: Sequence[str], as_written: bool) -> Iterator[Scored]:
        if self.scan is not None:
            yield from self._of_tables(self.scan, beside, as_written)
        elif self.model.schema.picture is not None:
            yield from self._of_pictures()
        else:
            X, y = self.source.read_svmlight()
            # A feature that the fit never saw has no effect.
            X.resize(X.shape[0], self.model.schema.n_inputs)
            yield Scored(self.model.decision_function(X), pl.DataFrame({"the label": y}), inputs=X)
        if self.unseen:
            self.model.report_unseen(self.unseen)

    def _of_pictures(self) -> Iterator[Scored]:
        path, folder = self.source.name, self.source.is_folder
        files = picture_files(path) if folder else list(map(Path, self.source.paths))
        for start in progress.counted(range(0, len(files), _PICTURES_AT_ONCE)):
            some = files[start : start + _PICTURES_AT_ONCE]
            labels = [
                file.relative_to(path).parts[0] if folder else file.parent.name for file in some
            ]
            beside = pl.DataFrame({"file": list(map(str, some)), "the folder": labels})
            yield Scored(self.model.decision_function(some), beside)

    def _sources(self, scan: Scan, beside: Sequence[str]) -> dict[str, str]:
        """The file's column for each of the model's inputs."""
        schema = self.model.schema
        others = [name for name in self.names if name not in beside and name != self.model.target]
        if schema.input_names is None or not scan.files.has_header:
            for names in (scan.columns, [name for name in others if name in scan.columns]):
                if len(names) == schema.n_inputs:
                    return dict(zip(schema.inputs, names, strict=True))
        alike, known = {folded(name): name for name in self.names}, set(self.names)
        return {n: n if n in known else alike.get(folded(n), n) for n in schema.inputs}

    def frames(
        self, scan: Scan, beside: Sequence[str], as_written: bool
    ) -> Iterator[tuple[Part, pl.DataFrame, pl.DataFrame]]:
        """Each part, with the model's columns under its own names, and those `beside` them."""
        sources = self._sources(scan, beside)
        options = expected(self.model, scan.options, sources, self.target)
        wanted = list(dict.fromkeys([*sources.values(), *(() if as_written else beside)]))
        for part, frame, written in scan.follow(wanted, options, beside if as_written else ()):
            own = pl.DataFrame([frame[source].alias(name) for name, source in sources.items()])
            extra = written if as_written else frame[list(dict.fromkeys(beside))]
            yield part, own if sources else frame, extra

    def _of_tables(self, scan: Scan, beside: Sequence[str], as_written: bool) -> Iterator[Scored]:
        model, monitor = self.model, Monitor(self.model.schema, self.model.profile)
        for part, frame, extra in read_ahead(self.frames(scan, beside, as_written)):
            with naming(part.path), renumbered(first=part.before):
                columns = model.schema.read(frame)
                features = model.schema.encode(columns)
                scored = Scored(model.linear_predictor(features), extra, inputs=columns)
            monitor.add(columns)
            if isinstance(features, Design) and model.schema.flags_unseen:
                flags = features.has_unseen
                scored.unseen = np.zeros(len(frame), bool) if flags is None else flags
                for name, counts in features.unseen.items():
                    known = self.unseen.setdefault(name, Counter())
                    has_room = len(known) < 10_000
                    known.update(counts if has_room else {"(others)": sum(counts.values())})
                if features.unseen and model.schema.unseen == "error":
                    model.report_unseen(features.unseen)
            yield scored
            progress.advance(part.share, 1)
        monitor.report()
