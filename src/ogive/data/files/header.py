"""Find a table's separator, its header, any title above that and any units below."""

import csv
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice, zip_longest

import polars as pl

from ogive.data.files.cells import NO_NUMBER, SPREADSHEET_ERROR, STORED, looks_numeric
from ogive.data.files.options import FileOptions, require_narrow
from ogive.data.files.parts import unnamed
from ogive.data.frames import refuse_repeats
from ogive.errors import InputError, Message

ROWS = 200  # that are looked at
_MOST_EXTRA_HEADERS = 3
_TOTAL = r"(?i)((grand |sub)?total(s|e|es)?|sum|summe|somme|suma|gesamt|totaal|итого|合[計计]):?"
_LINE = re.compile(r".*\n|.+")

NumberedRows = list[tuple[int, list[str]]]  # each after the number of the line that it ends on


@dataclass(frozen=True)
class Header:
    skip: int  # lines before the first row of data
    names: list[str]
    cells: list[str]  # as they are written, or none if the table has no header
    rows: list[list[str]]  # the first few rows of data


def split_rows(text: str, separator: str, most: int | None = None) -> NumberedRows:
    """The rows that are not blank."""
    csv.field_size_limit(2**31 - 1)
    lines = map(re.Match.group, _LINE.finditer(text))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return list(islice(((reader.line_num, row) for row in reader if "".join(row).strip()), most))


def find_separator(text: str, options: FileOptions) -> tuple[str, NumberedRows, int]:
    """The separator, the first rows, and the number of lines before them that only name it."""
    if "\0" in text:
        raise InputError(
            Message("It is not text. Save it as CSV or Parquet, or name its `encoding=`.")
        )
    hint = re.match(r"sep=([\0-~])\n", text)  # Excel's own line
    # A comma comes late, since the others' files may have decimal commas on every line.
    tried = options.separator or (hint[1] if hint else "\t;|,")
    splits = [(separator, split_rows(text, separator, ROWS)[bool(hint) :]) for separator in tried]
    separator, rows = max(splits, key=lambda split: _regularity(split[1]))
    return *((separator, rows) if _regularity(rows)[0] else splits[0]), int(bool(hint))


def find_header(
    rows: NumberedRows, options: FileOptions, notes: dict[str, str], skip: int = 0
) -> Header:
    if not rows:
        raise InputError("It is empty.")
    width = _usual_width(rows)
    require_narrow(width)
    used = max(_filled(row) for _, row in rows if len(row) == width)
    start = next(i for i, (_, row) in enumerate(rows) if not _is_title(row, used, width))
    (line, first), below = rows[start], [own for own in rows[start + 1 :] if len(own[1]) == width]
    body = [row for _, row in below]
    if len(first) == _filled(first) == width - 1:  # R leaves row names unnamed
        first = [*first, ""] if all(not row[-1].strip() for row in body) else ["", *first]
    first = first + [""] * (width - len(first))
    stated = True if options.header_rows else options.header
    if not (_is_header(first, body) if stated is None else stated):
        names = [f"x{j + 1}" for j in range(width)]
        return Header(rows[start - 1][0] if start else skip, names, [], [first, *body])
    while len(first) > width and not first[-1].strip():
        first.pop()
    n_extra = options.header_rows - 1 if options.header_rows else _count_extra(body, options)
    if extra := rows[start + 1 : start + 1 + n_extra]:
        line, body = extra[-1][0], [row for end, row in below if end > extra[-1][0]]
        if not options.header_rows:
            example = next(cell.strip() for cell in extra[0][1] if cell.strip())
            notes["header"] = (
                f"Its header seems to have {n_extra + 1} rows, of which the second has "
                f"{example[:60]!r}. " + Message("If that row is data, add `header_rows=1`.")
            )
    # A column that has no name in the first row takes one from the rows under it.
    columns = islice(zip_longest(first, *(row for _, row in extra), fillvalue=""), len(first))
    names = [
        " ".join(next(filter(str.strip, cells), f"unnamed_{j + 1}").replace(STORED, "").split())
        for j, cells in enumerate(columns)
    ]
    refuse_repeats(names, names)
    return Header(line, names, first, body)


def _filled(row: list[str]) -> int:
    return sum(map(bool, map(str.strip, row)))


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


def _usual_width(rows: NumberedRows) -> int:
    counts = Counter(len(row) for _, row in rows)
    return max(counts, key=lambda width: (counts[width], width))


def _regularity(rows: NumberedRows) -> tuple[float, int]:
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
    has_number = has_outsider = False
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
            has_outsider = True
    return has_outsider and not has_number


def _count_extra(body: list[list[str]], options: FileOptions) -> int:
    """How many of the rows under the header hold units, questions or the like."""
    for count in range(min(_MOST_EXTRA_HEADERS, len(body) - 2), 0, -1):
        if all(_is_subheader(row, body[count:], options.missing) for row in body[:count]):
            return count
    return 0


def _is_subheader(row: list[str], body: list[list[str]], missing: Collection[str]) -> bool:
    """Whether no cell could be data, and some plainly are not."""
    evidence, may_be_name = 0, False
    for j, cell in enumerate(map(str.strip, row)):
        if cell.lower() in NO_NUMBER or cell in missing:
            continue
        if looks_numeric(cell) or re.match(SPREADSHEET_ERROR, cell):
            return False
        below = {own[j].strip() for own in body}
        if cell in below:
            return False
        values = [value for value in below if value.lower() not in NO_NUMBER]
        if values and sum(map(looks_numeric, values)) >= 0.9 * len(values):
            evidence += 3 if len(body) >= 10 else 2
        elif 2 <= len(values) <= len(body) / 10:  # a few levels, and this is none of them
            evidence += 1
        else:  # every row may have a value of its own here
            may_be_name = True
    return evidence - may_be_name >= 3


def refuse_totals(last: pl.DataFrame) -> None:
    """For a table's last rows. A row of totals under them would pass for a wild observation."""
    filled = [(j, str(cell).strip()) for j, cell in enumerate(last.row(-1) if len(last) else ())]
    (column, label), *others = [own for own in filled if own[1] not in ("", "None")] or [(0, "")]
    if re.fullmatch(_TOTAL, label) and others and all(looks_numeric(cell) for _, cell in others):
        if len(last) > 2 and (unnamed(last[:, column]).str.strip_chars() == label).sum() == 1:
            raise InputError(
                f"Its last row starts with {label!r}, and seems to add up the others. Remove it, "
                "or move it up if it is data."
            )
