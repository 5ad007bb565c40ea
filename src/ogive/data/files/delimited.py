"""Read CSV and its kin a chunk at a time."""

import io
import re
from collections.abc import Iterator, Sequence
from typing import IO

import polars as pl
from charset_normalizer import from_bytes

from ogive.data.files.cells import NUMBER, Typer
from ogive.data.files.layout import Layout, find_layout, split_rows
from ogive.data.files.options import FileOptions
from ogive.errors import InputError

_HEAD = 1 << 20  # bytes
CHUNK = 1 << 23
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_PLAIN_NUMBER = re.compile(r"\s*([-+]?(?!0\d)(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|NA|)")


class Delimited:
    def __init__(self, stream: IO[bytes], options: FileOptions) -> None:
        self.stream, self.options = stream, options
        head = stream.read(_HEAD) + stream.readline()
        stream.seek(0)
        match = from_bytes(
            head[: len(head) & ~1] if len(head) > _HEAD else head,
            cp_isolation=_ENCODINGS,
            threshold=10,
            preemptive_behaviour=False,
        ).best()
        encoding = options.encoding or (match.encoding if match else "utf_8")
        self.text = io.TextIOWrapper(
            stream, "utf-8-sig" if encoding == "utf_8" else encoding, newline=None
        )
        self.pending = self._read(_HEAD)
        self.layout: Layout = find_layout(self.pending, options)
        self.pending = "".join(self.pending.split("\n", self.layout.skip)[self.layout.skip :])

    def _read(self, size: int) -> str:
        """Whole rows: a line's end inside quotes does not end one."""
        text = self.text.read(size) + self.text.readline()
        is_open = '"' in text and text.count('"') % 2
        rest: list[str] = []
        while is_open and len(rest) < 100_000 and (line := self.text.readline()):
            rest.append(line)
            is_open ^= line.count('"') % 2
        return text + "".join(rest)

    def frames(
        self, typer: Typer, names: Sequence[str], wanted: Sequence[str]
    ) -> Iterator[pl.DataFrame]:
        """Columns that are plainly numbers come as floats, and the rest as text for the typer."""
        numbers, line = self._plain_numbers(typer, names), self.layout.skip
        text = self.pending + self._read(CHUNK)
        while text:
            frame = self._quickly(text, names, numbers)
            if frame is None:
                frame = self._quickly(text, names, set())
            if frame is None:
                frame = self._carefully(text, names, line)
            line += text.count("\n")
            yield frame.select(pl.selectors.by_name(wanted))
            text = self._read(CHUNK)

    def _plain_numbers(self, typer: Typer, names: Sequence[str]) -> set[str]:
        rows, options = self.layout.rows, typer.options
        commas = any(re.fullmatch(r"\s*-?[\d.]+,\d+\s*", cell) for row in rows for cell in row)
        if (
            options.decimal == ","
            or options.missing
            or (options.decimal is None and (commas or self.layout.separator == ";"))
        ):
            return set()
        return {
            name
            for name, column in zip(names, zip(*rows[:50], strict=False), strict=False)
            if typer.kinds.get(name, NUMBER) == NUMBER
            and name not in options.categorical
            and all(map(_PLAIN_NUMBER.fullmatch, column))
        }

    def _quickly(self, text: str, names: Sequence[str], numbers: set[str]) -> pl.DataFrame | None:
        """None if anything is out of the ordinary."""
        separator, schema = (
            self.layout.separator,
            {name: pl.Float64 if name in numbers else pl.String for name in names},
        )
        if f'{separator} "' in text:
            return None
        try:
            frame = pl.read_csv(
                text.encode(),
                has_header=False,
                separator=separator,
                schema=schema,
                null_values=dict.fromkeys(numbers, "NA") or None,
            )
        except pl.exceptions.PolarsError:
            return None
        if len(names) == 1:
            return frame
        texts = [name for name in names if name not in numbers]
        blank = pl.all_horizontal(
            pl.selectors.float().is_null(),
            *(pl.selectors.by_name(name).str.strip_chars().fill_null("") == "" for name in texts),
        )
        if '"' in text or frame[names[-1]].null_count():  # Polars pads a short row without a word
            quoted = sum(
                frame[name].str.count_matches(separator, literal=True).sum() for name in texts
            )
            if text.count(separator) - quoted != len(frame) * (len(names) - 1):
                return None
        return frame.filter(~blank) if not numbers or frame[min(numbers)].null_count() else frame

    def _carefully(self, text: str, names: Sequence[str], lines_before: int) -> pl.DataFrame:
        rows, width = split_rows(text, self.layout.separator), len(names)
        for line, row in rows:
            if len(row) < width or "".join(row[width:]).strip():
                raise InputError(
                    f"Line {lines_before + line:,} has {len(row)} values, where {width} are "
                    "expected. Complete or remove it, and put quotes around text that has a "
                    f"{self.layout.separator!r}."
                )
        return pl.DataFrame(
            [row[:width] for _, row in rows], dict.fromkeys(names, pl.String), orient="row"
        )
