"""A table as text, Markdown, HTML and LaTeX. In each, whatever a user wrote stays text."""

import re
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from ogive.inference.formatting import aligned, paragraph
from ogive.publication.grid import Grid

# What could start emphasis, code, a link, a tag, an entity, mathematics or a new cell.
_MARKDOWN = re.compile(r"[\\`*_\[\]|&~$^@]|<(?!\d)|:(?=//)|(?<=www)\.")
_MARKDOWN_START = re.compile(r"^\s*(\d*)([#>+=.)-])")  # of a heading, a quotation or a list
_LIGATURES = re.compile(r"(?<=[-`'!?,])(?=[-`',])")
_PAGE_ROWS = 36  # a LaTeX table with more runs on over pages, and does not float
_LATEX = {
    ord("|"): r"\textbar{}",
    ord("<"): r"\textless{}",
    ord(">"): r"\textgreater{}",
    ord("–"): r"\textendash{}",
    ord("−"): r"\ensuremath{-}",
    ord("×"): r"\ensuremath{\times}",
    ord("'"): r"\textquotesingle{}",
    ord('"'): r"\texttt{\char34}",
    ord("^"): r"\textasciicircum{}",
}


def text_blocks(grid: Grid) -> list[list[str]]:
    rows = [[_indented(own.cells[0], "  ", own.is_level), *own.cells[1:]] for own in grid.body]
    rows += [own.cells for own in grid.footer]
    top = [""] * len(grid.columns)
    for name, first, _ in grid.spanners:
        top[first] = name
    header = [top] * bool(grid.spanners) + [[own.heading for own in grid.columns]]
    columns = zip(*header, *rows, strict=True)
    lines = aligned({str(j): own for j, own in enumerate(columns)})[1:]
    rule, end = "-" * max(map(len, lines)), len(lines) - len(grid.footer)
    lines = [*lines[: len(header)], rule, *lines[len(header) : end], rule, *lines[end:]]
    notes = [line for note in grid.notes for line in paragraph(note)]
    return [own for own in (paragraph(grid.title), lines, notes) if own]


def _indented(text: str, space: str, is_level: bool) -> str:
    return space * is_level + text


def as_markdown(grid: Grid) -> str:
    def line(cells: list[str]) -> str:
        return f"| {' | '.join(cells)} |"

    def prose(text: str) -> str:
        return _MARKDOWN_START.sub(r"\1\\\2", _escaped(text).strip())

    lines = [line(list(map(_escaped, grid.headings)))]
    lines.append(line([":--", *[":-:"] * (len(grid.columns) - 1)]))
    for row in (*grid.body, *grid.footer):
        label, *cells = map(_escaped, row.cells)
        lines.append(line([_indented(label, "&emsp;", row.is_level), *cells]))
    parts = [prose(grid.title), "\n".join(lines), *map(prose, grid.notes)]
    return "\n\n".join(filter(None, parts)) + "\n"


def _escaped(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", text)


@cache
def _templates(is_latex: bool) -> Environment:
    loader = PackageLoader("ogive.publication", ".")
    shared = {"undefined": StrictUndefined, "trim_blocks": True, "lstrip_blocks": True}
    if not is_latex:
        return Environment(loader=loader, autoescape=True, **shared)  # type: ignore[arg-type]
    from pylatexenc.latexencode import (
        RULE_DICT,
        UnicodeToLatexConversionRule,
        UnicodeToLatexEncoder,
    )

    rules = [UnicodeToLatexConversionRule(RULE_DICT, _LATEX), "defaults"]
    encoder = UnicodeToLatexEncoder(conversion_rules=rules, unknown_char_warning=False)

    def escaped(text: object) -> str:
        return "{}".join(map(encoder.unicode_to_latex, _LIGATURES.split(str(text))))

    marks = "<%", "%>", "<<", ">>", "<#", "#>"  # since LaTeX has its own use for braces
    return Environment(*marks, loader=loader, finalize=escaped, **shared)  # type: ignore[arg-type]


def as_html(grid: Grid, is_page: bool = False) -> str:
    return _templates(False).get_template("table.html").render(grid=grid, is_page=is_page) + "\n"


def as_latex(grid: Grid) -> str:
    is_long = len(grid.body) > _PAGE_ROWS
    return _templates(True).get_template("table.tex").render(grid=grid, is_long=is_long) + "\n"
