"""Apply a saved model to DATA a part at a time, for `predict` and `evaluate`."""

import os
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ogive.cli import inputs
from ogive.data.blocks.design import Design
from ogive.data.files.cells import DATE, LEVEL, NUMBER, VERBATIM
from ogive.data.files.scanning import Scan, find_files, read_ahead
from ogive.data.files.tables import TableFile, naming
from ogive.errors import InputError
from ogive.features.pictures import picture_files
from ogive.features.terms import Words
from ogive.model.model import Model
from ogive.types import Array

_PICTURES_AT_ONCE = 500


@dataclass
class Scored:
    z: Array
    beside: pl.DataFrame  # the other columns that were asked for, as they were written
    unseen: Array | None = None


class Scorer:
    def __init__(self, model: Model, options: Namespace) -> None:
        self.model, self.path = model, options.data
        self.unseen: dict[str, Any] = {}
        self.scan: Scan | None = None
        if model.schema.picture is not None:
            self.names = ["file", "the folder"]
        elif inputs.are_pictures(self.path):
            raise InputError("This model was fitted on a table, so it cannot take pictures.")
        elif inputs.is_svmlight(self.path):
            self.names = ["the label"]
        else:
            self.scan = Scan(find_files(self.path), inputs.file_options(options))
            self.names = self.scan.columns

    def parts(self, beside: Sequence[str], as_written: bool) -> Iterator[Scored]:
        if self.scan is not None:
            yield from self._of_tables(self.scan, beside, as_written)
        elif self.model.schema.picture is not None:
            yield from self._of_pictures()
        else:
            X, y = inputs.read_svmlight(self.path)
            # A feature that the fit never saw has no effect.
            X.resize(X.shape[0], self.model.schema.n_inputs)
            yield Scored(self.model.decision_function(X), pl.DataFrame({"the label": y}))
        if self.unseen:
            self.model.report_unseen(self.unseen)

    def _of_pictures(self) -> Iterator[Scored]:
        folder = os.path.isdir(self.path)
        files = picture_files(self.path) if folder else list(map(Path, find_files(self.path)))
        for start in range(0, len(files), _PICTURES_AT_ONCE):
            some = files[start : start + _PICTURES_AT_ONCE]
            labels = [
                file.relative_to(self.path).parts[0] if folder else file.parent.name
                for file in some
            ]
            yield Scored(
                self.model.decision_function(some),
                pl.DataFrame({"file": list(map(str, some)), "the folder": labels}),
            )

    def _sources(self, file: TableFile, beside: Sequence[str]) -> list[str]:
        """The file's column for each of the model's inputs."""
        schema = self.model.schema
        others = [name for name in file.names if name not in beside and name != self.model.target]
        if schema.input_names is None or not file.has_header:
            for names in (file.names, others):
                if len(names) == schema.n_inputs:
                    return names
        folded = {name.lower(): name for name in file.names}
        known = set(file.names)
        return [name if name in known else folded.get(name.lower(), name) for name in schema.inputs]

    def _frames(
        self, scan: Scan, beside: Sequence[str], as_written: bool
    ) -> Iterator[tuple[str, Any, Any]]:
        schema = self.model.schema
        kinds = dict.fromkeys(schema.inputs, NUMBER)
        kinds |= {number.name: DATE for number in schema.numbers if number.date}
        kinds |= {factor.name: LEVEL for factor in schema.factors}
        kinds |= {term.name: VERBATIM for term, _ in schema.of_kind(Words)}
        for file in scan.files():
            sources = dict(zip(schema.inputs, self._sources(file, beside), strict=True))
            own = {sources[name]: kind for name, kind in kinds.items()}
            typer, others = file.typer(own), file.typer()
            typer.known_levels = {sources[factor.name]: factor.exact for factor in schema.factors}
            typer.flags = True
            wanted = list(dict.fromkeys([*sources.values(), *beside])) or file.names[:1]
            texts = {*beside, *(name for name, kind in own.items() if kind != NUMBER)}
            renamed = {source: name for name, source in sources.items()}
            for frame in file.frames(wanted, None, texts=texts):
                with naming(file.path):
                    typed = pl.DataFrame([frame[name] for name in sources.values()] or frame)
                    extra = pl.DataFrame([frame[name] for name in beside])
                    typed = typer(typed) if file.delimited else typed
                    extra = others(extra) if file.delimited and not as_written else extra
                yield file.path, typed.rename(renamed), extra

    def _of_tables(self, scan: Scan, beside: Sequence[str], as_written: bool) -> Iterator[Scored]:
        model, before = self.model, 0
        for path, frame, extra in read_ahead(self._frames(scan, beside, as_written)):
            with naming(f"{path}, counting from row {before:,}" if before else path):
                features = model.schema.transform(frame)
                scored = Scored(model.margins(features), extra)
            if isinstance(features, Design) and model.schema.factors:
                scored.unseen = (
                    np.zeros(len(frame), bool)
                    if features.has_unseen is None
                    else features.has_unseen
                )
                for name, counts in features.unseen.items():
                    known = self.unseen.setdefault(name, Counter())
                    known.update(
                        counts if len(known) < 10_000 else {"(others)": sum(counts.values())}
                    )
                if features.unseen and model.schema.unseen == "error":
                    model.report_unseen(features.unseen)
            before += len(frame)
            yield scored
