"""A finished table, as plain text in cells. Every kind of output is drawn from this."""

from dataclasses import dataclass, field
from itertools import groupby

from ogive.publication.blocks import Effect


@dataclass(frozen=True)
class Column:
    heading: str
    group: str = ""  # the heading that spans it and its neighbours
    no_effect: float | None = None  # for a column of estimates: 1 for ratios, or else 0


@dataclass(frozen=True)
class Row:
    cells: list[str]
    is_level: bool = False  # and so is indented under its variable
    # For the forest plot, by column. A reference level has None.
    effects: dict[int, Effect | None] = field(default_factory=dict)


@dataclass(frozen=True)
class Grid:
    title: str
    columns: list[Column]
    body: list[Row]
    footer: list[Row]
    notes: list[str]

    @property
    def spanners(self) -> list[tuple[str, int, int]]:
        """Each group with its first column and its width, or nothing if no column has a group."""
        runs = groupby(enumerate(self.columns), lambda own: own[1].group)
        found = [(name, (own := list(run))[0][0], len(own)) for name, run in runs]
        return found if any(column.group for column in self.columns) else []

    @property
    def headings(self) -> list[str]:
        """For formats that have one row of headings."""
        return [f"{own.group}: " * bool(own.group) + own.heading for own in self.columns]
