"""Find a delimited file's separator, its header, and any title above that."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice

from ogive.data.files.cells import NO_NUMBER, looks_numeric
from ogive.data.files.options import MAX_COLUMNS, FileOptions
from ogive.data.frames import refuse_repeats
from ogive.errors import InputError

_ROWS = 200


@dataclass(frozen=True)
class Layout:
    separator: str
    skip: int  # lines before the first row of data
    names: list[str]
    has_header: bool
    rows: list[list[str]]  # the first few


def split_rows(text: str, separator: str, most: int | None = None) -> list[tuple[int, list[str]]]:
    """Each row that is not blank, after the number of the line that it ends on."""
    csv.field_size_limit(2**31 - 1)
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    return list(islice(((reader.line_num, row) for row in reader if "".join(row).strip()), most))


def find_layout(text: str, options: FileOptions) -> Layout:
    if "\0" in text:
        raise InputError(
            "It is not text, or is UTF-16 with no mark. Save it as CSV, or name its --encoding."
        )
    hint = re.match(r"sep=(.)\r?\n", text)  # Excel's own line
    # A comma comes late, since the others' files may have decimal commas on every line.
    tried = options.separator or (hint[1] if hint else "\t;|,")
    splits = [(separator, split_rows(text, separator, _ROWS)[bool(hint) :]) for separator in tried]
    if not splits[0][1]:
        raise InputError("It is empty.")
    separator, rows = max(splits, key=lambda split: _regularity(split[1]))
    if not _regularity(rows)[0]:
        separator, rows = splits[0]
    width = _usual_width(rows)
    if width > MAX_COLUMNS:
        raise InputError(
            f"It has {width:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Use svmlight for wide data."
        )
    used = max(_filled(row) for _, row in rows if len(row) == width)
    start = next(i for i, (_, row) in enumerate(rows) if not _is_title(row, used, width))
    (line, first), body = rows[start], [row for _, row in rows[start + 1 :] if len(row) == width]
    if len(first) == _filled(first) == width - 1:  # R leaves row names unnamed
        first = [*first, ""] if all(not row[-1].strip() for row in body) else ["", *first]
    first += [""] * (width - len(first))
    if not (_is_header(first, body) if options.header is None else options.header):
        names = [f"x{j + 1}" for j in range(width)]
        return Layout(
            separator,
            rows[start - 1][0] if start else int(bool(hint)),
            names,
            False,
            [first, *body],
        )
    while len(first) > width and not first[-1].strip():
        first.pop()
    names = [" ".join(cell.split()) or f"unnamed_{j + 1}" for j, cell in enumerate(first)]
    refuse_repeats(names, names)
    return Layout(separator, line, names, True, body)


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _is_title(row: list[str], used: int, width: int) -> bool:
    """A title fills few of the cells that the table uses, and a header all but an index's."""
    filled = _filled(row)
    if len(row) != width and (row[0].startswith("#") or len(row) < min(used, width - 1)):
        return True
    if filled == used or (filled == used - 1 and not row[0].strip()):
        return False
    numbers = sum(map(looks_numeric, row)) if len(row) == width else 0
    is_data = numbers == filled and (filled > 1 or not row[0].strip())
    return not is_data and filled <= max(1, used / 2)


def _usual_width(rows: list[tuple[int, list[str]]]) -> int:
    counts = Counter(len(row) for _, row in rows)
    return max(counts, key=lambda width: (counts[width], width))


def _regularity(rows: list[tuple[int, list[str]]]) -> tuple[float, int]:
    """The share of rows with the usual number of cells, from the first such, and their count."""
    width = _usual_width(rows) if rows else 1
    usual = [len(row) == width for _, row in rows]
    if width == 1:
        return 0.0, 0
    return round(sum(usual) / (len(usual) - usual.index(True)), 1), sum(usual)


def _is_header(first: list[str], body: list[list[str]]) -> bool:
    """Whether some cell of the first row is unlike the column under it."""
    cells = [cell.strip() for cell in first]
    if not body or (len(cells) > 2 and cells == list(map(str, range(len(cells))))):
        # pandas names its columns 0, 1, 2 and so on.
        return not all(map(looks_numeric, cells)) or cells[:3] == ["0", "1", "2"]
    has_number = has_stranger = False
    for cell, column in zip(cells, zip(*body, strict=True), strict=False):
        if cell.lower() in NO_NUMBER:
            continue
        below = {value.strip() for value in column}
        values = [value for value in below if value.lower() not in NO_NUMBER]
        if 2 * sum(map(looks_numeric, values)) > len(values):
            if not looks_numeric(cell):
                return True
            has_number = True
        elif cell not in below:
            if len(below) <= len(body) / 10:  # a few levels, and this is none of them
                return True
            has_stranger = True
    return has_stranger and not has_number
