"""Write a prediction for each row of some files, in constant memory."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np
import polars as pl

from ogive.data.files.parts import unnamed
from ogive.data.files.tables import NOT_TEXT
from ogive.data.spreadsheets import inert
from ogive.errors import InputError, Message, listed
from ogive.job import inputs
from ogive.job.scoring import BatchPredictor, Scored
from ogive.job.sources import SVMLIGHT
from ogive.model.model import Model

if TYPE_CHECKING:
    from ogive.model.reasons import Reasons

_CELLS_AT_ONCE = 8_000_000  # an ordinal model may have a column for each of thousands of levels
_PARQUET = (".parquet", ".pq")
_NOT_WRITTEN = {*NOT_TEXT, *SVMLIGHT, ".html", ".xml", ".pdf", ".docx"} - {*_PARQUET}


def format_of(name: str) -> str:
    """The ending of a file's name, if predictions can be written in the format that it promises."""
    suffix = Path(name).suffix.lower()
    if suffix in _NOT_WRITTEN:
        raise InputError(
            f"Predictions cannot be written as {suffix}. End the name in .csv, .tsv or .parquet."
        )
    return suffix


def write_predictions(
    predictor: BatchPredictor,
    kept: list[str],
    file: IO[bytes],
    suffix: str,
    reasons: Reasons | None = None,
) -> None:
    model = predictor.model
    keep = inputs.columns([*kept, *["file"] * (model.schema.picture is not None)], predictor.names)
    names = [*keep, *model.result_names, *["unseen"] * model.schema.flags_unseen]
    names += reasons.columns if reasons else []
    if len(set(names)) < len(names):
        raise InputError(
            "A column to keep has the name of a result, such as 'prediction'. Rename it."
        )
    whole, most = predictor.parts(keep, as_written=True), max(1, _CELLS_AT_ONCE // len(names))
    parts = (tile for part in whole for tile in part.tiles(most))
    frames = (_frame(model, part, keep, names, reasons) for part in parts)
    first = next(frames, pl.DataFrame(schema=dict.fromkeys(names, pl.String)))
    if suffix in _PARQUET:
        _write_parquet(chain([first], frames), file)
    else:
        _write_text(chain([first], frames), file, "\t" if suffix == ".tsv" else ",")


def _frame(
    model: Model, part: Scored, keep: list[str], names: list[str], reasons: Reasons | None
) -> pl.DataFrame:
    results: list[Any] = list(part.z.reshape(len(part.z), -1).T)
    if model.family.has_classes:
        chosen = model.family.choices(part.z, model.threshold)
        labels = pl.Series(model.classes.tolist()).gather(chosen)
        results = [labels, *model.family.probabilities(part.z).T]
    if nested := [s.name for s in part.beside if s.dtype.is_nested()]:
        raise InputError(Message("`keep` cannot carry the lists or records in {}.", listed(nested)))
    flags = [] if part.unseen is None else [part.unseen.astype(np.uint8)]
    kept = [part.beside[name] for name in keep]
    why = reasons.frame(part.inputs) if reasons else ()
    return pl.DataFrame(dict(zip(names, [*kept, *results, *flags, *why], strict=True)))


def _for_text(values: pl.Series) -> pl.Series:
    if values.dtype == pl.Boolean:  # as the names of the probabilities have it
        return values.cast(pl.String).str.to_titlecase()
    if values.dtype == pl.Duration:
        return values.dt.to_string("iso")
    if values.dtype == pl.Binary:
        return values.bin.encode("hex")
    is_text = values.dtype in (pl.String, pl.Categorical, pl.Enum)
    return inert(values.cast(pl.String)) if is_text else values


def _write_text(frames: Iterator[pl.DataFrame], file: Any, separator: str) -> None:
    for k, frame in enumerate(frames):
        if k == 0:
            header = pl.DataFrame([inert(pl.Series(frame.columns)).to_list()], orient="row")
            file.write(header.write_csv(separator=separator, include_header=False).encode())
        safe = pl.DataFrame({column.name: _for_text(unnamed(column)) for column in frame})
        file.write(safe.write_csv(separator=separator, include_header=False).encode())


def _write_parquet(frames: Iterator[pl.DataFrame], file: Any) -> None:
    from pyarrow import ArrowException
    from pyarrow.parquet import ParquetWriter

    first = next(frames).to_arrow()
    with ParquetWriter(file, first.schema) as writer:
        for table in chain([first], map(pl.DataFrame.to_arrow, frames)):
            try:
                alike = table.cast(first.schema)
            except ArrowException as error:
                raise InputError(
                    f"A column to keep has different types in different files ({error}). "
                    "Write the predictions as CSV."
                ) from None
            writer.write_table(alike)
