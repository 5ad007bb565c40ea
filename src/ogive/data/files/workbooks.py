"""Read a sheet of a workbook. It has titles, blank rows and typed-in numbers, as CSV files have."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import IO, Any
from xml.etree import ElementTree
from zipfile import ZipFile

import polars as pl
from python_calamine import CalamineError, CalamineWorkbook, CellError

from ogive.data.files.cells import spelled
from ogive.data.files.header import ROWS, find_header, refuse_totals
from ogive.data.files.options import FileOptions
from ogive.data.files.parts import Format
from ogive.errors import InputError, Message, listed, nearest

Span = tuple[int, int, int, int]  # top, left, bottom and right, inclusive
# A formula's cell with no value. One of the type "str" may have empty text as its result.
_UNCALCULATED = re.compile(
    rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f\b[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)


class Workbook(Format):
    def __init__(self, stream: IO[bytes], options: FileOptions) -> None:
        notes: dict[str, str] = {}
        start = stream.read(100)
        is_ods = b"opendocument" in start  # whose merged ranges calamine cannot list
        if is_ods and b"covered-table-cell" in ZipFile(stream).read("content.xml"):
            notes["merged"] = "Merged cells count only in their first place. Save it as xlsx."
        stream.seek(0)
        try:
            book = CalamineWorkbook.from_filelike(stream)
            sheet = _sheet(book, options.sheet, not is_ods, notes)
            grid, merged = _cells(sheet), [] if is_ods else _merged(sheet)
        except CalamineError as error:
            raise ValueError(error) from None
        has_blanks = any("" in row for row in grid)
        if has_blanks and start[:2] == b"PK" and (cells := _uncalculated(stream, sheet.name)):
            notes["formulas"] = (
                f"The formulas in {listed(cells, 3)} have no stored result, so they are read as "
                "missing. Open the file in a spreadsheet program, and save it."
            )
        # A merged cell stands for each cell that it covers. Across, that holds only for data,
        # since a title that was spread over the columns would pass for a header.
        for top, left, bottom, _ in merged:
            for row in grid[top : bottom + 1]:
                row[left] = grid[top][left]
        numbered = ((k + 1, row) for k, row in enumerate(grid) if "".join(row).strip())
        header = find_header(list(islice(numbered, ROWS)), options, notes)
        for top, left, bottom, right in merged:
            for row in grid[max(top, header.skip) : bottom + 1]:
                row[left : right + 1] = [row[left]] * len(row[left : right + 1])
        self.rows = [row for row in grid[header.skip :] if "".join(row).strip()]
        self.names, self.has_header = header.names, bool(header.cells)
        self.untyped, self.notes = frozenset(self.names), notes

    def frames(self, wanted: Sequence[str], texts: Collection[str]) -> Iterator[pl.DataFrame]:
        frame = pl.DataFrame(self.rows, dict.fromkeys(self.names, pl.String), orient="row")
        refuse_totals(frame)
        yield frame[list(wanted)]


def _sheet(book: CalamineWorkbook, name: str | None, merges: bool, notes: dict[str, str]) -> Any:
    if name is not None and name not in book.sheet_names:
        raise InputError(f"It has no sheet {name!r}. {nearest(name, book.sheet_names, 'sheets')}")
    names = [name] if name else book.sheet_names
    sheets = [book.get_sheet_by_name(own, load_merged_cells=merges) for own in names]
    filled = [sheet for sheet in sheets if sheet.height > 1]
    if len(filled) > 1:
        names = [sheet.name for sheet in filled]
        filled = [sheet for sheet in filled if sheet.width > 1]  # the others are only remarks
        if len(filled) != 1:
            raise InputError(
                Message("It has the sheets {}. Choose one with `sheet=`.", listed(names))
            )
        notes["sheet"] = f"Of the sheets {listed(names)}, only {filled[0].name!r} was read."
    if not filled:
        raise InputError("It has no rows of data.")
    return filled[0]


def _cells(sheet: Any) -> list[list[str]]:
    return [
        [cell.value if isinstance(cell, CellError) else spelled(cell) for cell in row]
        for row in sheet.to_python(preserve_errors=True)
    ]


def _uncalculated(stream: IO[bytes], sheet: str) -> list[str]:
    """An xlsx sheet's formulas that a program wrote but never ran. Calamine sees blank cells."""
    archive, index = ZipFile(stream), ["xl/workbook.xml", "xl/_rels/workbook.xml.rels"]
    if not {*index} <= {*archive.namelist()}:  # it is xlsb or ods
        return []
    book, links = (ElementTree.fromstring(archive.read(name)) for name in index)
    entry = next(own for own in book.iterfind(".//{*}sheet") if own.get("name") == sheet)
    key = next(value for name, value in entry.items() if name.endswith("}id"))
    target = next(link.attrib["Target"] for link in links if link.get("Id") == key)
    xml = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
    return [cell.decode() for cell in _UNCALCULATED.findall(xml)] if b"</f>" in xml else []


def _merged(sheet: Any) -> list[Span]:
    """Counted from the first filled row and column, as the cells are."""
    down, across = sheet.start
    ranges = sheet.merged_cell_ranges
    spans = [(a - down, b - across, c - down, d - across) for (a, b), (c, d) in ranges]
    return [span for span in spans if 0 <= span[0] < sheet.height and 0 <= span[1] < sheet.width]
