"""Tables of text and numbers, to read in a terminal or a notebook."""

import math
import re
import sys
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np

from ogive.errors import printable
from ogive.types import Array

Columns = Mapping[str, Any]

_WIDTH = 100
_LEAST_SHOWN_P = 1e-16
_RATIO_LIMIT = re.compile(r"^(\w)\w*_ratio_(low|high)$")  # shortened, as to or_low
_SPELLED = {"λ": "lambda", "α": "alpha", "≥": ">=", "≤": "<=", "−": "-"}


class Formatted(float):
    """A number that has its own way of being shown."""

    text: str

    @classmethod
    def of(cls, value: float, text: str) -> Formatted:
        number = cls(value)
        number.text = text
        return number


@dataclass(frozen=True, repr=False)
class Summary:
    """A fit's tables, facts and notes. It prints as text, and shows as HTML in a notebook.

    Attributes
    ----------
    title : str
        What is modelled.
    columns : dict
        The table of estimates by column, with every term, however many are printed.
    facts : list of (str, str)
        The name and the value of each statistic of the whole fit.
    notes : list of str
        How to read the terms, and what was done with the data.
    rows : ndarray or None
        The rows of `columns` that are printed, if not all.
    curves : list of (str, dict)
        A heading and a table for each spline or polynomial.

    Examples
    --------
    >>> d = pd.DataFrame({"dose": [1, 2, 3, 4, 5, 6], "cured": [0, 0, 1, 0, 1, 1]})
    >>> fit = ogive.logistic("cured ~ dose", d)
    >>> fit.summary().columns["term"]
    ['intercept', 'dose']
    """

    title: str
    columns: Columns
    facts: Sequence[tuple[str, str]] = ()
    notes: Sequence[str] = ()
    rows: Array | None = None  # the rows to print, if not all
    curves: Sequence[tuple[str, Columns]] = ()

    @property
    def tables(self) -> list[tuple[str, Columns]]:
        """Each with its heading, which may be empty."""
        length = max(map(len, self.columns.values()), default=0)
        rows = range(length) if self.rows is None else self.rows
        chosen = {name: [values[j] for j in rows] for name, values in self.columns.items()}
        tables = [("", chosen)] * bool(len(rows)) + list(self.curves)
        return [(heading, _for_reading(columns)) for heading, columns in tables]

    def blocks(self) -> list[list[str]]:
        """The lines of each table, of the facts and of the notes."""
        width = max((len(name) for name, _ in self.facts), default=0)
        tables = [[*paragraph(heading), *aligned(columns)] for heading, columns in self.tables]
        facts = [printable(f"{name:{width}}  {value}") for name, value in self.facts]
        return [*tables, facts, [printable(note) for note in self.notes]]

    def __repr__(self) -> str:
        return for_console([[printable(self.title)], *self.blocks()])

    def _repr_html_(self) -> str:
        def row(tag: str, cells: Any) -> str:
            return f"<tr>{''.join(f'<{tag}>{escape(shown(cell))}</{tag}>' for cell in cells)}</tr>"

        def table(heading: str, columns: Columns) -> str:
            rows = "".join(row("td", cells) for cells in zip(*columns.values(), strict=True))
            caption = f"<caption>{escape(heading)}</caption>" * bool(heading)
            return f"<table>{caption}{row('th', columns)}{rows}</table>"

        tables = "".join(table(*own) for own in self.tables)
        facts = "".join(row("td", fact) for fact in self.facts)
        notes = "".join(f"<p>{escape(note)}</p>" for note in self.notes)
        return f"<p><b>{escape(self.title)}</b></p>{tables}<table>{facts}</table>{notes}"


def _for_reading(columns: Columns) -> Columns:
    def formatted(name: str, values: Any) -> Any:
        if name == "p_value":
            tiny = f"<{_LEAST_SHOWN_P:g}"
            return [Formatted.of(p, tiny) if p < _LEAST_SHOWN_P else p for p in values]
        return list(map(_ratio, values)) if "_ratio" in name else values

    return {_RATIO_LIMIT.sub(r"\1r_\2", name): formatted(name, v) for name, v in columns.items()}


def _ratio(ratio: float) -> float:
    """A ratio for one small unit is near 1, and needs more digits to say anything."""
    if not 1e-12 < abs(ratio - 1) < 0.01:
        return ratio
    return Formatted.of(ratio, f"{ratio:.{1 - math.floor(math.log10(abs(ratio - 1)))}f}")


def shown(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, Formatted):
        return value.text
    if value is None or value != value:
        return "-"
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e9 else f"{value:.4g}"


def aligned(columns: Columns) -> list[str]:
    """Lines of a plain table, with text to the left and numbers to the right."""
    padded = []
    for name, values in columns.items():
        cells = [printable(cell) for cell in (name, *map(shown, values))]
        pad = str.ljust if len(values) and isinstance(values[0], str) else str.rjust
        width = max(map(len, cells))
        padded.append([pad(cell, width) for cell in cells])
    return ["  ".join(line).rstrip() for line in zip(*padded, strict=True)]


def paragraph(text: str) -> list[str]:
    return textwrap.wrap(printable(text), _WIDTH, subsequent_indent="  ", break_on_hyphens=False)


def for_console(blocks: Sequence[Sequence[str]]) -> str:
    """Blocks of lines as one text, with what standard output cannot encode spelled out."""
    text = "\n\n".join("\n".join(lines) for lines in blocks if lines)
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    spelled = {ord(c): word for c, word in _SPELLED.items() if not c.encode(encoding, "ignore")}
    return text.translate(spelled).encode(encoding, "backslashreplace").decode(encoding)


def row_labels(outcomes: Any, terms: list[str]) -> dict[str, Any]:
    """The first columns of a table that has every term for each outcome, if there are any."""
    if outcomes is None:
        return {"term": terms}
    return {"outcome": [str(own) for own in outcomes for _ in terms], "term": terms * len(outcomes)}


def leading_rows(terms: Array, most: int, priority: Array | None = None) -> Array:
    """The places of at most so many rows, in order. `terms` numbers the term of each.

    Every term gets a row before any gets another, so a large factor cannot crowd out the rest.
    """
    ranked = np.arange(len(terms)) if priority is None else np.argsort(-priority, kind="stable")
    by_term = np.argsort(terms[ranked], kind="stable")
    grouped, within = terms[ranked][by_term], np.empty(len(terms), int)
    within[by_term] = np.arange(len(terms)) - np.searchsorted(grouped, grouped)
    return np.sort(ranked[np.argsort(within, kind="stable")[:most]])
