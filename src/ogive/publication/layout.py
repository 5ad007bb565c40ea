"""Set panels side by side, with a row for each variable and level that any of them has."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

from ogive.errors import printable
from ogive.inference.notation import NOTHING, p_text, with_interval
from ogive.publication.blocks import Block, Choices, Effect, Entry, Level
from ogive.publication.counts import Count, whole_count
from ogive.publication.grid import Column, Grid, Row
from ogive.publication.notes import CONDITIONAL, abbreviation, notes_of
from ogive.publication.panels import Panel, have_same_counts

type Key = tuple[str, ...]
type Cell = tuple[str, Effect | None] | str  # an estimate comes with its numbers

_REFERENCE = "Reference"
_FACTS = {"sets": "Matched sets", "clusters": "Clusters"}


@dataclass(frozen=True)
class Style:
    labels: Mapping[str, str]
    digits: int
    p_values: str | None
    counts: bool
    title: str


@dataclass(frozen=True)
class _Source:
    """A column, and how its cells are found. A level of None is a variable's own row."""

    column: Column
    cell: Callable[[Key, Level | None], Cell]
    panel: Panel | None = None  # on its first column of estimates, where its totals go


def grid_of(panels: list[Panel], choices: Choices, style: Style) -> Grid:
    sources = _sources(panels, choices, style)
    body = []
    for key, blocks in _merged(panels).items():
        levels = list(dict.fromkeys(level for own in blocks for level in own.entries))
        variables = blocks[0].variables
        heading = " × ".join(_variable(name, choices, style) for name in variables)
        named = (name for own in blocks for name in own.terms if name not in variables)
        heading = next((style.labels[name] for name in named if name in style.labels), heading)
        if len(levels) == 1 and not any(levels[0]):  # a number needs no row of its own beneath
            cells = [own.cell(key, levels[0]) or own.cell(key, None) for own in sources]
            body.append(_row(heading, cells, False))
            continue
        body.append(_row(heading, [own.cell(key, None) for own in sources], False))
        for level in levels:
            cells = [own.cell(key, level) for own in sources]
            body.append(_row(_level(variables, level, style), cells, True))
    columns = [Column("Variable"), *(own.column for own in sources)]
    notes = list(map(printable, notes_of(panels, choices, style.labels, style.p_values)))
    return Grid(printable(style.title), columns, body, _footer(sources), notes)


def _merged(panels: list[Panel]) -> dict[Key, list[Block]]:
    """In the order that the models have them, with interactions last."""
    found: dict[Key, list[Block]] = {}
    for panel in sorted(panels, key=lambda own: own.is_univariable):
        for key, block in panel.blocks.items():
            first = found.setdefault(key, [block])[0]
            if block.variables != first.variables:  # b:a after a:b
                order = list(map(block.variables.index, first.variables))
                block.variables = first.variables
                block.entries = {tuple(at[j] for j in order): e for at, e in block.entries.items()}
            found[key].append(block)
    return dict(sorted(found.items(), key=lambda item: len(item[0])))


def _row(label: str, cells: list[Cell], is_level: bool) -> Row:
    texts = [own if isinstance(own, str) else own[0] for own in cells]
    effects = {j: own[1] for j, own in enumerate(cells, 1) if not isinstance(own, str)}
    return Row([printable(label), *texts], is_level, effects)


def _variable(name: str, choices: Choices, style: Style) -> str:
    unit = f", per {choices.per[name]:,.10g}" if name in choices.per else ""
    return style.labels.get(name, name) + unit


def _level(variables: tuple[str, ...], level: Level, style: Style) -> str:
    pairs = zip(variables, level, strict=False)
    named = [style.labels.get(f"{name}[{own}]", own) for name, own in pairs if own is not None]
    return " × ".join(named) or "per unit"


def _sources(panels: list[Panel], choices: Choices, style: Style) -> list[_Source]:
    cohorts: list[list[Panel]] = []
    for panel in panels:
        if not (cohorts and all(have_same_counts(own, panel) for own in cohorts[-1])):
            cohorts.append([])
        cohorts[-1].append(panel)
    sources = []
    for cohort in cohorts:
        entries = (e for own in cohort for b in own.blocks.values() for e in b.entries.values())
        if style.counts and any(entry.count for entry in entries):
            heading = "N" if whole_count(cohort[0].fit).events is None else "Events/N (%)"
            group = printable(cohort[0].name) if len(cohorts) > 1 else ""
            sources.append(_Source(Column(heading, group), partial(_count_cell, cohort)))
        for panel in cohort:
            sources += _panel_sources(panel, choices, style)
    return sources


def _panel_sources(panel: Panel, choices: Choices, style: Style) -> list[_Source]:
    is_ratio, name, sources = bool(panel.fit.model.family.ratio), printable(panel.name), []
    measure = f"{abbreviation(panel.fit)} ({100 * choices.level:.10g}% CI)"
    for k, outcome in enumerate(panel.outcomes):
        heading = f"{printable(outcome)}, " * bool(outcome) + measure
        cell = partial(_estimate_cell, panel, k, is_ratio, style.digits)
        sources.append(_Source(Column(heading, name, int(is_ratio)), cell, None if k else panel))
        if style.p_values == "level":
            sources.append(_Source(Column("p", name), partial(_level_p_cell, panel, k)))
    if style.p_values == "term":
        sources.append(_Source(Column("p", name), partial(_term_p_cell, panel)))
    return sources


def _entry(panel: Panel, key: Key, level: Level | None) -> Entry | None:
    block = panel.blocks.get(key)
    return None if block is None or level is None else block.entries.get(level)


def _count_cell(cohort: list[Panel], key: Key, level: Level | None) -> str:
    entries = (_entry(panel, key, level) for panel in cohort)
    return next((count_text(own.count) for own in entries if own and own.count), "")


def count_text(count: Count) -> str:
    if count.events is None:
        return f"{count.total:,.0f}"
    share = f" ({100 * count.events / count.total:.1f})" if count.total else ""
    return f"{count.events:,.0f}/{count.total:,.0f}{share}"


def _estimate_cell(
    panel: Panel, outcome: int, is_ratio: bool, digits: int, key: Key, level: Level | None
) -> Cell:
    if (entry := _entry(panel, key, level)) is None:
        return NOTHING if level and key[0] in panel.failures and len(key) == 1 else ""
    if entry.effects is None:
        return _REFERENCE, None
    if entry.is_test:
        return ""
    effect = entry.effects[outcome]
    text = with_interval(effect.estimate, effect.low, effect.high, is_ratio, digits)
    return text + CONDITIONAL * bool(panel.blocks[key].held and text != NOTHING), effect


def _term_p_cell(panel: Panel, key: Key, level: Level | None) -> str:
    if level is not None:
        entry = _entry(panel, key, level)
        return _level_p_cell(panel, 0, key, level) if entry and entry.is_test else ""
    block = panel.blocks.get(key)
    return "" if block is None or block.p_value is None else p_text(block.p_value)


def _level_p_cell(panel: Panel, outcome: int, key: Key, level: Level | None) -> str:
    if level is None:  # a term with no rows of its own has only its joint test
        block = panel.blocks.get(key)
        return _term_p_cell(panel, key, None) if block and not (block.entries or outcome) else ""
    entry = _entry(panel, key, level)
    return p_text(entry.effects[outcome].p_value) if entry and entry.effects else ""


def _footer(sources: list[_Source]) -> list[Row]:
    facts = [_facts(own.panel) if own.panel else {} for own in sources]
    names = dict.fromkeys(name for own in facts for name in own)
    return [
        Row([printable(name), *(f"{own[name]:,.0f}" if name in own else "" for own in facts)])
        for name in names
    ]


def _facts(panel: Panel) -> dict[str, float]:
    known, count = panel.fit.estimates.statistics, whole_count(panel.fit)
    facts = {"Observations": known["n"]}
    if abs(count.total - known["n"]) > 0.5:
        facts["Trials"] = count.total
    if count.events is not None:
        facts["Events"] = count.events
    facts |= {label: known[name] for name, label in _FACTS.items() if name in known}
    return facts | {
        f"Groups of {own.name}": len(own.effects) for own in panel.fit.model.schema.groups
    }
