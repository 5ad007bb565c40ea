"""A table as a forest plot: its own cells, with the intervals drawn beside each model's."""

import textwrap
from itertools import accumulate
from typing import Any

import numpy as np
from matplotlib.lines import Line2D

from ogive.errors import InputError
from ogive.publication.grid import Grid
from ogive.publication.measures import column_widths
from ogive.report.canvas import GREY, NO_EFFECT, colour
from ogive.report.effects import mark_ratios

_POINTS, _NOTE_POINTS = 9, 7.5
# In inches
_ROW, _NOTE_LINE, _GAP, _INDENT, _PANEL, _AXIS = 0.22, 0.145, 0.2, 0.15, 1.9, 0.4
_NOTE_LETTER = 0.058
_MOST_ROWS = 200
_FARTHEST = 1000  # a ratio's axis ends here or at its inverse, and an arrow shows what goes on


def draw_forest(grid: Grid, figure: Any) -> None:
    """It sets the figure's size. Places are in inches, from the top left."""
    if len(grid.body) > _MOST_ROWS:
        raise InputError(
            f"A forest plot is limited to {_MOST_ROWS} rows, and this table has "
            f"{len(grid.body):,}. Choose some of its variables with show=."
        )
    widths = column_widths(grid, _POINTS, _INDENT)
    panels = [_PANEL * (own.no_effect is not None) for own in grid.columns]
    starts = list(accumulate(map(sum, zip(widths, panels, strict=True)), _after, initial=_GAP))
    centres = [x + panel + w / 2 for x, panel, w in zip(starts, panels, widths, strict=False)]
    width = starts[-1]
    letters = int((width - 2 * _GAP) / _NOTE_LETTER)
    title = textwrap.wrap(grid.title, int(0.7 * letters))
    notes = [line for note in grid.notes for line in textwrap.wrap(note, letters)]
    top = _GAP + _ROW * (len(title) + bool(grid.spanners) + 1)
    bottom = top + _ROW * len(grid.body)
    end = bottom + _AXIS + _ROW * len(grid.footer)
    height = end + _NOTE_LINE * len(notes) + _GAP
    figure.set_size_inches(width, height)

    def write(x: float, y: float, text: str, bold: bool = False, **more: Any) -> None:
        style = {"size": _POINTS, "va": "center", "weight": "bold" if bold else "normal"} | more
        if text:
            figure.text(x / width, 1 - y / height, text, parse_math=False, **style)

    def rule(left: float, right: float, y: float) -> None:
        x = left / width, right / width
        figure.add_artist(Line2D(x, [1 - y / height] * 2, color="black", linewidth=0.6))

    def write_row(y: float, cells: list[str], indent: float, bold: int) -> None:
        write(_GAP + indent, y, cells[0], bold > 0)
        for x, text in zip(centres[1:], cells[1:], strict=True):
            write(x, y, text, bold > 1, ha="center")

    for k, line in enumerate(title):
        write(_GAP, _GAP + _ROW * (k + 0.2), line, True, size=_POINTS + 1)
    for name, first, count in (own for own in grid.spanners if own[0]):
        left, right = starts[first], starts[first + count] - _GAP
        write((left + right) / 2, top - 1.5 * _ROW, name, True, ha="center")
        rule(left, right, top - _ROW)
    write_row(top - _ROW / 2, [own.heading for own in grid.columns], 0, bold=2)
    rule(_GAP, width - _GAP, top)
    for k, row in enumerate(grid.body):
        write_row(top + _ROW * (k + 0.5), row.cells, _INDENT * row.is_level, not row.is_level)
    for k, row in enumerate(grid.footer):
        write_row(bottom + _AXIS + _ROW * k, row.cells, 0, bold=0)
    for k, line in enumerate(notes):
        write(_GAP, end + _NOTE_LINE * k, line, size=_NOTE_POINTS)
    drawn: dict[Any, list[Any]] = {}
    for j in np.flatnonzero(panels).tolist():
        place = starts[j] / width, 1 - bottom / height, (_PANEL - _GAP) / width
        ax = figure.add_axes((*place, (bottom - top) / height))
        drawn.setdefault(grid.columns[j].no_effect, []).append((j, ax))
    for no_effect, alike in drawn.items():
        # Ratios share one scale, so that the eye can compare them. Coefficients may have any units.
        for j, ax in alike:
            columns = [own for own, _ in alike] if no_effect else [j]
            _draw_panel(ax, grid, j, _limits(grid, columns, no_effect))


def _after(start: float, width: float) -> float:
    return start + width + _GAP


def _limits(grid: Grid, columns: list[int], no_effect: float) -> tuple[float, float]:
    effects = (row.effects.get(j) for row in grid.body for j in columns)
    values = np.array([no_effect, *(x for own in effects if own for x in own[:3])])
    if no_effect:
        values = np.log(values.clip(1 / _FARTHEST, _FARTHEST))
    low, high = (extreme(values[np.isfinite(values)]) for extreme in (np.min, np.max))
    margin = 0.07 * (high - low) or 0.5
    limits = np.array([low - margin, high + margin])
    return tuple(np.exp(limits) if no_effect else limits)


def _draw_panel(ax: Any, grid: Grid, j: int, limits: tuple[float, float]) -> None:
    no_effect = grid.columns[j].no_effect
    ax.set(xscale="log" if no_effect else "linear", xlim=limits, ylim=(len(grid.body) - 0.5, -0.5))
    ax.set_yticks([])
    ax.spines[["top", "left", "right"]].set_visible(False)
    ax.tick_params(labelsize=_NOTE_POINTS)
    ax.patch.set_visible(False)
    ax.axvline(no_effect, **NO_EFFECT)
    if no_effect:
        mark_ratios(ax.xaxis)
        ticks = [x for x in ax.get_xticks() if limits[0] <= x <= limits[1]]
        ax.set_xticks(_spaced(ticks, limits))
    else:
        ax.locator_params("x", nbins=4)
    for y, row in enumerate(grid.body):
        if j not in row.effects:
            continue
        if (effect := row.effects[j]) is None:
            ax.plot(no_effect, y, "s", color=GREY, markerfacecolor="white", markersize=4)
            continue
        low, high = np.clip(effect[1:3], *limits)
        ax.hlines(y, low, high, color=colour(0), linewidth=1.2)
        ax.plot(effect.estimate, y, "s", color=colour(0), markersize=4.5)
        for x, arrow, goes_on in ((low, "<", effect.low < low), (high, ">", effect.high > high)):
            if goes_on:
                ax.plot(x, y, arrow, color=colour(0), markersize=4, clip_on=False)


def _spaced(ticks: list[float], limits: tuple[float, float]) -> list[float]:
    """1, and outwards from it those whose labels have room on a logarithmic axis."""
    kept, least = [1.0], np.log(limits[1] / limits[0]) / 6
    for tick in sorted(ticks, key=lambda own: (abs(np.log(own)), own)):
        if all(abs(np.log(tick / own)) >= least for own in kept):
            kept.append(tick)
    return sorted(kept)
