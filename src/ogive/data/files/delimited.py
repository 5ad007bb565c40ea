"""Read CSV and its kin a chunk at a time."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain
from typing import IO

import polars as pl

from ogive.data.files.decoding import blocks_of_rows
from ogive.data.files.layout import find_layout, find_separator, refuse_totals, split_rows
from ogive.data.files.options import FileOptions
from ogive.data.files.parts import Format
from ogive.errors import InputError

_INTEGER = re.compile(r"\s*([-+]?(?!0\d)\d{1,18}|NA|)")
_PLAIN_NUMBER = re.compile(r"\s*([-+]?(?!0\d)(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|NA|)")
_THOUSANDS = re.compile(r"\s*[-+]?[1-9]\d{0,2}\.\d{3}([eE].*)?")  # with a decimal comma


class Delimited(Format):
    separator: str

    def __init__(self, stream: IO[bytes], options: FileOptions) -> None:
        self.options, notes = options, {}
        self.blocks = blocks_of_rows(stream, options, notes)
        head = ""
        while head.count("\n") < 10 and len(head) < 1 << 25 and (block := next(self.blocks, "")):
            head += block
        self.separator, rows, hinted = find_separator(head, options)
        self.layout = layout = find_layout(rows, options, notes, hinted)
        self.pending = "".join(head.split("\n", layout.skip)[layout.skip :])
        self.names, self.has_header = layout.names, layout.has_header
        self.untyped, self.notes = frozenset(self.names), notes

    def frames(self, wanted: Sequence[str], texts: Collection[str]) -> Iterator[pl.DataFrame]:
        numbers, line = self._plain_numbers(set(wanted).difference(texts)), self.layout.skip
        floats = {name: dtype for name, dtype in numbers.items() if dtype == pl.Float64}
        frame = None
        for text in filter(None, chain([self.pending + next(self.blocks, "")], self.blocks)):
            if len(floats) < len(numbers) and self._has_leading_zeros(text):
                numbers = floats
            # Once a column has proved not to be plain, later chunks do not try it again.
            while (frame := self._quickly(text, numbers)) is None and numbers:
                numbers = floats = floats if len(floats) < len(numbers) else {}
            if frame is None:
                frame = self._carefully(text, line)
            line += text.count("\n")
            yield (frame if numbers else self._without_headers(frame))[list(wanted)]
        if frame is not None:
            refuse_totals(frame)

    def _plain_numbers(self, allowed: Collection[str]) -> dict[str, pl.DataType]:
        """The columns that Polars may parse, to judge by their first rows."""
        numbers: dict[str, pl.DataType] = {}
        columns = zip(*self.layout.rows[:50], strict=False)
        for name, column in zip(self.names, columns, strict=False):
            if name not in allowed or {cell.strip() for cell in column} <= {"", "NA"}:
                continue
            if all(map(_INTEGER.fullmatch, column)):
                numbers[name] = pl.Int64()
            elif self.options.decimal != "," and all(map(_PLAIN_NUMBER.fullmatch, column)):
                if any("." in cell and not _THOUSANDS.fullmatch(cell) for cell in column):
                    numbers[name] = pl.Float64()
        return numbers

    def _has_leading_zeros(self, text: str) -> bool:
        edge = rf"[\n\x{ord(self.separator):02x}]"
        return pl.Series([text]).str.contains(rf'(^|{edge})[ \t"]*0[0-9]+[ "]*({edge}|$)').item()

    def _quickly(self, text: str, numbers: Mapping[str, pl.DataType]) -> pl.DataFrame | None:
        """None if anything is out of the ordinary."""
        separator, names = self.separator, self.names
        if f'{separator} "' in text or ('"' in text and text.count('"') % 2):
            return None
        try:
            frame = pl.read_csv(
                text.encode(),
                has_header=False,
                separator=separator,
                schema={name: numbers.get(name, pl.String) for name in names},
                null_values=dict.fromkeys(numbers, "NA") or None,
            )
        except pl.exceptions.PolarsError:
            return None
        if len(names) == 1:
            return frame
        texts = [name for name in names if name not in numbers]
        if '"' in text or frame[names[-1]].null_count():  # Polars pads a short row without a word
            quoted = sum(
                frame[name].str.count_matches(separator, literal=True).sum() for name in texts
            )
            if text.count(separator) - quoted != len(frame) * (len(names) - 1):
                return None
        if any(not frame[name].null_count() for name in list(numbers)[:20]):
            return frame
        if (
            numbers
            and frame.select(pl.all_horizontal(pl.selectors.numeric().is_null()).any()).item()
        ):
            return None  # such a row is blank, unless it says NA
        blank = pl.all_horizontal(pl.selectors.string().str.strip_chars().fill_null("") == "")
        return frame if numbers else frame.filter(~blank)

    def _carefully(self, text: str, lines_before: int) -> pl.DataFrame:
        *rows, (_, last) = split_rows(f"{text}\nend", self.separator)
        if last != ["end"]:
            raise InputError(
                f"A quote that opens after line {lines_before + (rows[-1][0] if rows else 0):,} "
                "is never closed. Close or remove it."
            )
        width = len(self.names)
        for line, row in rows:
            if len(row) < width or "".join(row[width:]).strip():
                raise InputError(
                    f"Line {lines_before + line:,} has {len(row)} values, where {width} are "
                    "expected. Complete or remove it, and put quotes around text that has a "
                    f"{self.separator!r}."
                )
        return pl.DataFrame(
            [row[:width] for _, row in rows], dict.fromkeys(self.names, pl.String), orient="row"
        )

    def _without_headers(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Files that were joined end to end repeat their header."""
        if not self.has_header or frame.width == 1:
            return frame
        header = zip(frame[:, :20], self.layout.header, strict=False)
        same = (s.str.strip_chars(" \ufeff").fill_null("") == cell.strip() for s, cell in header)
        return frame.filter(~pl.all_horizontal(same))
