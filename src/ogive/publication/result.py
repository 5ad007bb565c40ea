"""What `ogive.table` returns."""

import os
from pathlib import Path
from typing import Any, BinaryIO

from ogive.data.output import replacing
from ogive.errors import InputError
from ogive.inference.formatting import for_console
from ogive.publication import markup
from ogive.publication.grid import Grid

_PICTURES = (".png", ".pdf", ".svg")
SUFFIXES = (".docx", ".tex", ".md", ".html", ".txt", *_PICTURES)
_DOTS = 300  # to the inch, which journals ask of a picture


def suffix_of(path: str | os.PathLike[str]) -> str:
    if (suffix := Path(path).suffix.lower()) not in SUFFIXES:
        raise InputError(
            f"A table cannot be saved as {os.fspath(path)!r}. End the name with .docx, .tex, .md, "
            ".html or .txt, or with .png, .pdf or .svg for its forest plot."
        )
    return suffix


class PaperTable:
    """A table of effects, as a paper prints it. It shows in a terminal and in a notebook.

    It holds only its text and the numbers to plot, and none of the data.

    Attributes
    ----------
    headings : list of str
        Of the columns, each after its model's name.
    rows : list of list of str
        The text of each cell, down to the counts at the foot.
    notes : list of str
        What is printed beneath it. Change the list to change what is shown and saved.

    Examples
    --------
    >>> d = pd.DataFrame({"dose": [1, 2, 3, 4, 5, 6], "cured": [0, 0, 1, 0, 1, 1]})
    >>> table = ogive.table(ogive.logistic("cured ~ dose", d))
    >>> table.headings, table.rows[0]
    (['Variable', 'OR (95% CI)', 'p'], ['dose', '3.37 (0.56–20.14)', '0.18'])
    """

    def __init__(self, grid: Grid) -> None:
        self._grid = grid

    @property
    def headings(self) -> list[str]:
        return self._grid.headings

    @property
    def rows(self) -> list[list[str]]:
        return [own.cells for own in (*self._grid.body, *self._grid.footer)]

    @property
    def notes(self) -> list[str]:
        return self._grid.notes

    def __repr__(self) -> str:
        return for_console(markup.text_blocks(self._grid))

    def _repr_html_(self) -> str:
        return markup.as_html(self._grid)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the table or its forest plot, in the format that the name ends with.

        Parameters
        ----------
        path : str or path-like
            .docx for Word, .tex for LaTeX, .md for Markdown, .html or .txt. Or .png, .pdf or .svg
            for the forest plot. The file is written whole or not at all.

        Raises
        ------
        InputError
            If the name has another ending, or its folder does not exist.

        Examples
        --------
        >>> d = pd.DataFrame({"dose": [1, 2, 3, 4, 5, 6], "cured": [0, 0, 1, 0, 1, 1]})
        >>> ogive.table(ogive.logistic("cured ~ dose", d)).save("table.docx")
        """
        suffix = suffix_of(path)
        with replacing(path) as file:
            self._write(suffix, file)

    def _write(self, suffix: str, file: BinaryIO) -> None:
        grid = self._grid
        if suffix == ".docx":
            from ogive.publication.word import write_word

            write_word(grid, file)
        elif suffix in _PICTURES:
            from matplotlib.figure import Figure

            from ogive.publication.forest import draw_forest

            draw_forest(grid, figure := Figure())
            figure.savefig(file, format=suffix[1:], dpi=_DOTS)
        elif suffix == ".html":
            file.write(markup.as_html(grid, is_page=True).encode())
        elif suffix == ".txt":
            blocks = ("\n".join(lines) + "\n" for lines in markup.text_blocks(grid))
            file.write("\n".join(blocks).encode())
        else:
            file.write((markup.as_latex if suffix == ".tex" else markup.as_markdown)(grid).encode())

    def plot(self) -> Any:
        """Draw the table as a forest plot, with the intervals beside each model's numbers.

        Returns
        -------
        matplotlib.figure.Figure
            It has one Axes for each column of estimates.

        Raises
        ------
        InputError
            If the table has more than 200 rows.

        Examples
        --------
        >>> d = pd.DataFrame({"dose": [1, 2, 3, 4, 5, 6], "cured": [0, 0, 1, 0, 1, 1]})
        >>> ogive.table(ogive.logistic("cured ~ dose", d)).plot().axes[0].get_xscale()
        'log'
        """
        import matplotlib.pyplot as plt

        from ogive.publication.forest import draw_forest

        draw_forest(self._grid, figure := plt.figure(layout="none"))
        return figure
