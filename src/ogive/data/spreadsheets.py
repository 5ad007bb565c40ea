"""Write tables that a spreadsheet will open, in which users' text stays text."""

import math
from collections.abc import Mapping
from typing import IO, Any

import polars as pl

from ogive.errors import InputError

_MOST_ROWS, _LONGEST_CELL = 1_048_575, 32_767  # Excel's limits, less the header
_WIDEST_COLUMN = 400  # pixels


def inert(text: pl.Series) -> pl.Series:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    risky = text.str.contains(r"^(\s*[-=+@]|[\t\r])")
    if not risky.any():
        return text
    number = text.str.contains(r"^[-+]?\d*[.,]?\d+([eE][-+]?\d+)?$")
    return ("'" + text).zip_with(risky & ~number, text)


def write_workbook(
    file: IO[bytes], sheets: Mapping[str, Mapping[str, list[Any]]], formats: Mapping[str, str]
) -> None:
    """Each sheet is its columns by name. `formats` has a number format for some of those names."""
    from xlsxwriter import Workbook

    with Workbook(file, {"in_memory": True}) as book:
        heading = book.add_format({"bold": True, "bottom": 1})
        for title, columns in sheets.items():
            sheet = book.add_worksheet(title)
            sheet.freeze_panes(1, 0)
            for j, (name, cells) in enumerate(columns.items()):
                _require_fit(name, cells)
                style = book.add_format({"num_format": formats.get(name, "General")})
                sheet.write_string(0, j, name, heading)
                for i, cell in enumerate(cells, 1):
                    if isinstance(cell, str):
                        sheet.write_string(i, j, cell)
                    elif cell is not None and math.isfinite(cell):
                        sheet.write_number(i, j, cell, style)
            sheet.autofit(_WIDEST_COLUMN)


def _require_fit(name: str, cells: list[Any]) -> None:
    longest = max((len(cell) for cell in cells if isinstance(cell, str)), default=0)
    if len(cells) > _MOST_ROWS or longest > _LONGEST_CELL:
        raise InputError(
            f"The column {name!r} does not fit a worksheet, which has {_MOST_ROWS:,} rows and "
            f"{_LONGEST_CELL:,} characters in a cell. Write a .csv file."
        )
