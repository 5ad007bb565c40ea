"""A table as a Word document, with the three rules that journals ask for."""

from typing import Any, BinaryIO

from docx import Document
from docx.enum.section import WD_ORIENT
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Inches, Pt

from ogive.publication.grid import Grid
from ogive.publication.measures import column_widths

_FONT, _POINTS, _LEAST_POINTS = "Times New Roman", 10, 6
_MARGIN = Inches(1)
_PADDING = 0.17  # inches: what Word leaves on the two sides of a cell's text
_INDENT = 0.15
_NARROWER = 0.88  # this font's width, for that of the one that is measured
_THICK, _THIN = 10, 4  # eighths of a point


def write_word(grid: Grid, file: BinaryIO) -> None:
    document = Document()
    document.core_properties.author = document.core_properties.comments = ""
    document.core_properties.title = grid.title[:255]
    widths, points = _fit_page(document.sections[0], grid)
    style = document.styles["Normal"]
    style.font.name, style.font.size = _FONT, Pt(points)
    spacing = style.paragraph_format
    spacing.space_before, spacing.space_after, spacing.line_spacing = Pt(1), Pt(1), 1
    if grid.title:
        title = document.add_paragraph()
        title.add_run(grid.title).bold = True
        title.paragraph_format.keep_with_next, title.paragraph_format.space_after = True, Pt(6)
    table = document.add_table(0, len(widths))
    table.autofit = False
    for column, width in zip(table.columns, widths, strict=True):
        column.width = Inches(width)
    first = _header(table, grid)
    _rule(first, "top", _THICK)
    for row in grid.body:
        cells = _add_row(table, row.cells, bold=[0] * (not row.is_level))
        cells[0].paragraphs[0].paragraph_format.left_indent = Inches(_INDENT * row.is_level)
    footer = [_add_row(table, row.cells) for row in grid.footer]
    _rule(footer[0], "top", _THIN)
    _rule(footer[-1], "bottom", _THICK)
    for note in grid.notes:
        document.add_paragraph().add_run(note).font.size = Pt(points - 1)
    document.save(file)


def _fit_page(section: Any, grid: Grid) -> tuple[list[float], float]:
    """The columns' inches and the font's size. A wide table turns the page, and then shrinks."""
    section.left_margin = section.right_margin = _MARGIN
    texts = [_NARROWER * own for own in column_widths(grid, _POINTS, _INDENT)]
    padding = _PADDING * len(texts)
    if sum(texts) + padding > (section.page_width - 2 * _MARGIN) / Inches(1):
        section.orientation = WD_ORIENT.LANDSCAPE
        section.page_width, section.page_height = section.page_height, section.page_width
    room = (section.page_width - 2 * _MARGIN) / Inches(1)
    scale = min((room - padding) / sum(texts), 1)
    points = max(int(2 * _POINTS * scale) / 2, _LEAST_POINTS)
    widths = [own * points / _POINTS + _PADDING for own in texts]
    return [own * room / sum(widths) for own in widths], points


def _header(table: Any, grid: Grid) -> list[Any]:
    """Gives the cells of the top row."""
    every, top = range(len(grid.columns)), []
    if grid.spanners:
        cells = _add_row(table, [""] * len(every))
        for name, first, width in grid.spanners:
            top.append(cell := cells[first].merge(cells[first + width - 1]))
            cell.paragraphs[0].add_run(name).bold = True
    headings = _add_row(table, [own.heading for own in grid.columns], bold=every)
    _rule(headings, "bottom", _THIN)
    for row in table.rows:  # they are repeated on each page
        row._tr.get_or_add_trPr().append(OxmlElement("w:tblHeader"))
    return top or headings


def _add_row(table: Any, texts: list[str], bold: Any = ()) -> list[Any]:
    cells = list(table.add_row().cells)
    for j, (cell, text) in enumerate(zip(cells, texts, strict=True)):
        paragraph = cell.paragraphs[0]
        paragraph.alignment = WD_ALIGN_PARAGRAPH.CENTER if j else WD_ALIGN_PARAGRAPH.LEFT
        if text:
            paragraph.add_run(text).bold = j in bold
    return cells


def _rule(cells: list[Any], side: str, size: int) -> None:
    for cell in cells:
        properties = cell._tc.get_or_add_tcPr()
        if (borders := properties.find(qn("w:tcBorders"))) is None:
            properties.append(borders := OxmlElement("w:tcBorders"))
        line = OxmlElement(f"w:{side}", {qn("w:val"): "single", qn("w:sz"): str(size)})
        borders.insert(0 if side == "top" else len(borders), line)  # Word requires this order
