"""Read the files of Stata, SPSS and SAS, with their value labels and their missing codes."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import IO, Any

import polars as pl
import pyreadstat

from ogive.data.files.cells import spelled
from ogive.data.files.options import PART_VALUES, FileOptions, require_narrow
from ogive.data.files.parts import Format, unnamed
from ogive.errors import InputError, Message

_ERRORS = (pyreadstat.ReadstatError, pyreadstat.PyreadstatError)


class Labelled(Format):
    """Labelled numbers are left untyped, since all the rows decide whether they are levels."""

    def __init__(self, stream: IO[bytes], options: FileOptions, path: str, suffix: str) -> None:
        self.stream, self.suffix, self.missing = stream, suffix, options.missing
        self.more: dict[str, Any] = {"output_format": "polars"}
        if options.encoding and suffix != "por":
            self.more["encoding"] = options.encoding
        _, about = self._read(metadataonly=True)
        self.names = about.column_names
        require_narrow(len(self.names))
        self.worded: dict[str, dict[str, str]] = {}
        labels = {}
        is_sas = suffix == "sas7bdat"
        by_column = _catalogued(path, about) if is_sas else about.variable_value_labels
        for name, own in by_column.items():
            if about.readstat_variable_types[name] == "string":
                self.worded[name] = dict(sorted(own.items()))
            else:
                labels[name] = {
                    spelled(float(code)): label
                    for code, label in own.items()
                    if not isinstance(code, str) and label.strip()  # a letter is a missing code
                }
        self.labels, self.untyped = labels, frozenset(labels)

    def _read(self, **options: Any) -> tuple[pl.DataFrame, Any]:
        self.stream.seek(0)
        try:
            return getattr(pyreadstat, f"read_{self.suffix}")(self.stream, **self.more, **options)
        except _ERRORS as error:
            program = {"dta": "Stata", "sav": "SPSS", "por": "SPSS"}.get(self.suffix, "SAS")
            raise InputError(
                f"It cannot be read as a file of {program} ({error}). "
                + Message("Save it again, or name its `encoding=`.")
            ) from None

    def frames(self, wanted: Sequence[str], texts: Collection[str]) -> Iterator[pl.DataFrame]:
        # Parts are large, since a compressed file is read from its start for each.
        size = max(10 * PART_VALUES // max(len(wanted), 10), 1)
        for first in count(0, size):
            frame, _ = self._read(usecols=list(wanted), row_offset=first, row_limit=size)
            yield pl.DataFrame({name: self._column(name, unnamed(frame[name])) for name in wanted})
            if len(frame) < size:
                return

    def _column(self, name: str, values: pl.Series) -> pl.Series:
        if name in self.worded and values.dtype == pl.String:
            return _in_order(values, self.worded[name])
        if name not in self.labels:
            return values
        codes, labels = values.unique().drop_nulls(), self.labels[name]
        texts = [None if labels.get(own) in self.missing else own for own in map(spelled, codes)]
        spellings = pl.Series(texts, dtype=pl.String)
        return values.replace_strict(codes, spellings, default=None, return_dtype=pl.String)


def _catalogued(path: str, about: Any) -> dict[str, dict[Any, str]]:
    """SAS keeps its labels in a catalogue beside the data."""
    for own in (Path(path).with_suffix(".sas7bcat"), Path(path).with_name("formats.sas7bcat")):
        if own.exists():
            try:
                sets = pyreadstat.read_sas7bcat(own, output_format="dict")[1].value_labels
            except _ERRORS as error:
                raise InputError(f"Its labels in {own} cannot be read ({error}).") from None
            return {name: sets[key] for name, key in about.variable_to_label.items() if key in sets}
    return {}


def _in_order(codes: pl.Series, labels: Mapping[str, str]) -> pl.Series:
    """Codes that are text, as their labels. Those that have none stay, and come last."""
    named = codes.replace(dict(labels))
    levels = dict.fromkeys([*labels.values(), *named.drop_nulls().unique().sort()])
    return named.cast(pl.Enum(list(levels)))
