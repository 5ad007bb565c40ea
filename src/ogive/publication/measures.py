"""How much room a table's text needs, for the outputs that must place it themselves."""

import warnings

from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from ogive.publication.grid import Grid

_MEASURED = 3  # of a column's longest texts


def inches(text: str, points: float, is_bold: bool = False) -> float:
    font = FontProperties(size=points, weight="bold" if is_bold else "normal")
    with warnings.catch_warnings(action="ignore"):  # a glyph that the font lacks still has a width
        return text_to_path.get_text_width_height_descent(text, font, False)[0] / 72


def column_widths(grid: Grid, points: float, indent: float) -> list[float]:
    """In inches, with no padding."""
    rows, widths = [*grid.body, *grid.footer], []
    for j, column in enumerate(grid.columns):
        longest = sorted({row.cells[j] for row in rows}, key=lambda own: (len(own), own))
        texts = [inches(own, points, not j) + indent * (not j) for own in longest[-_MEASURED:]]
        widths.append(max(inches(column.heading, points, True), *texts))
    for name, first, count in grid.spanners:
        short = inches(name, points, True) - sum(widths[first : first + count])
        widths[first] += max(short, 0)
    return widths
