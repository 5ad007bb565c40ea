"""Read CSV and its kin a chunk at a time."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import IO

import numpy as np
import polars as pl

from ogive.data.files.decoding import blocks_of_rows
from ogive.data.files.header import find_header, find_separator, refuse_totals, split_rows
from ogive.data.files.options import FileOptions
from ogive.data.files.parts import Format, unnamed
from ogive.errors import InputError

_INTEGER = re.compile(r"\s*([-+]?(?!0\d)\d{1,18}|NA|)")
_PLAIN_NUMBER = {
    mark: re.compile(rf"\s*([-+]?(?!0\d)(\d+[{mark}]?\d*|[{mark}]\d+)([eE][-+]?\d+)?|NA|)")
    for mark in ".,"
}
_THOUSANDS = re.compile(r"\s*[-+]?[1-9]\d{0,2}[.,]\d{3}([eE].*)?")
_PROBED = 50  # rows
_CACHED = 1 << 17  # bytes that stay in the processor's cache


class Delimited(Format):
    separator: str

    def __init__(self, stream: IO[bytes], options: FileOptions) -> None:
        self.options = options
        notes: dict[str, str] = {}
        self.blocks = blocks_of_rows(stream, options, notes)
        head = ""
        while head.count("\n") < 10 and len(head) < 1 << 25 and (block := next(self.blocks, "")):
            head += block
        self.separator, rows, hinted = find_separator(head, options)
        self.header = header = find_header(rows, options, notes, hinted)
        self.pending = "".join(head.split("\n", header.skip)[header.skip :])
        self.names, self.has_header = header.names, bool(header.cells)
        self.untyped, self.notes = frozenset(self.names), notes
        commas = self.separator != "," and _show_mark(chain(*header.rows[:_PROBED]), ",")
        self.mark = options.decimal or ("," if commas else ".")

    def frames(self, wanted: Sequence[str], texts: Collection[str]) -> Iterator[pl.DataFrame]:
        numbers, line = self._plain_numbers(set(wanted).difference(texts)), self.header.skip
        floats = {name: dtype for name, dtype in numbers.items() if dtype == pl.Float64}
        frame = None
        for text in filter(None, chain([self.pending + next(self.blocks, "")], self.blocks)):
            data = text.encode()
            if len(floats) < len(numbers) and _may_be_padded(data, self.separator):
                numbers = floats if self._has_cell(text, "0[0-9]+") else numbers
            # With a decimal comma, Polars would still take the point in 1.234 as decimal.
            has_points = floats and self.mark == "," and "." in text
            if has_points and self._has_cell(text, r"[-+\d]*\.[-+\deE]*"):
                numbers = floats = {}
            # Once a column has proved not to be plain, later chunks do not try it again.
            while (frame := self._parse_with_polars(data, numbers)) is None and numbers:
                numbers = floats = floats if len(floats) < len(numbers) else {}
            if frame is None:
                frame = self._parse_with_csv(text, line)
            line += _count(data, "\n")
            yield (frame if numbers else self._without_headers(frame))[list(wanted)]
        if frame is not None:
            refuse_totals(frame)

    def _plain_numbers(self, allowed: Collection[str]) -> dict[str, pl.DataType]:
        """The columns that Polars may parse, to judge by their first rows."""
        numbers: dict[str, pl.DataType] = {}
        plain = _PLAIN_NUMBER[self.mark]
        columns = zip(*self.header.rows[:_PROBED], strict=False)
        for name, column in zip(self.names, columns, strict=False):
            if name not in allowed or {cell.strip() for cell in column} <= {"", "NA"}:
                continue
            if all(map(_INTEGER.fullmatch, column)):
                numbers[name] = pl.Int64()
            elif self.mark == self.separator:
                continue
            elif all(map(plain.fullmatch, column)) and _show_mark(column, self.mark):
                numbers[name] = pl.Float64()
        return numbers

    def _has_cell(self, text: str, pattern: str) -> bool:
        edge = rf"[\n\x{ord(self.separator):02x}]"
        cell = rf'{edge}[ \t"]*{pattern}[ "]*({edge}|$)'
        return pl.Series([f"\n{text}"]).str.contains(cell).item()

    def _parse_with_polars(
        self, data: bytes, numbers: Mapping[str, pl.DataType]
    ) -> pl.DataFrame | None:
        """None if anything is out of the ordinary."""
        separator, names, has_quotes = self.separator, self.names, b'"' in data
        if has_quotes and (_count(data, '"') % 2 or f'{separator} "'.encode() in data):
            return None
        try:
            frame = pl.read_csv(
                data,
                has_header=False,
                separator=separator,
                schema={name: numbers.get(name, pl.String) for name in names},
                null_values=dict.fromkeys(numbers, "NA") or None,
                decimal_comma=self.mark == "," != separator,
            )
        except pl.exceptions.PolarsError:
            return None
        if len(names) == 1:
            return frame
        texts = [name for name in names if has_quotes and name not in numbers]
        if has_quotes or frame[names[-1]].null_count():  # Polars pads a short row without a word
            quoted = sum(
                unnamed(frame[name]).str.count_matches(separator, literal=True).sum()
                for name in texts
            )
            if _count(data, separator) - quoted != len(frame) * (len(names) - 1):
                return None
        if any(not frame[name].null_count() for name in list(numbers)[:20]):
            return frame
        blank = pl.all_horizontal(
            pl.selectors.numeric().is_null(),
            pl.selectors.string().str.strip_chars().fill_null("") == "",
        )
        filled = frame.filter(~blank)
        return None if numbers and len(filled) < len(frame) else filled  # it may have said NA

    def _parse_with_csv(self, text: str, lines_before: int) -> pl.DataFrame:
        """Slower, but it can say which line is wrong."""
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
        schema = dict.fromkeys(self.names, pl.String)
        return pl.DataFrame([row[:width] for _, row in rows], schema, orient="row")

    def _without_headers(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Files that were joined end to end repeat their header."""
        if not self.has_header or frame.width == 1:
            return frame
        pairs = zip(map(unnamed, frame[:, :20]), self.header.cells, strict=False)
        same = (s.str.strip_chars(" \ufeff").fill_null("") == cell.strip() for s, cell in pairs)
        return frame.filter(~pl.all_horizontal(same))


def _count(data: bytes, character: str) -> int:
    """Several times quicker than `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(character)))


def _may_be_padded(data: bytes, separator: str) -> bool:
    """Whether a 0 comes before a digit, and after none of -./0123456789: (a run in ASCII)."""
    if "-" <= separator <= ":" or re.match(rb"0\d", data):
        return True
    codes = np.frombuffer(data, np.uint8)
    pieces = (codes[k : k + _CACHED + 2] for k in range(0, len(codes), _CACHED))
    return any(
        ((own[1:-1] == ord("0")) & (own[2:] - ord("0") < 10) & (own[:-2] - ord("-") > 13)).any()
        for own in pieces
    )


def _show_mark(cells: Iterable[str], mark: str) -> bool:
    """Whether some number has this decimal mark where it cannot be a thousands separator."""
    plain = _PLAIN_NUMBER[mark]
    return any(mark in c and plain.fullmatch(c) and not _THOUSANDS.fullmatch(c) for c in cells)
