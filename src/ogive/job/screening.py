"""Look over a table for identifiers, target leakage, and levels that differ only by case."""

from unicodedata import normalize

import numpy as np

from ogive.data.table import Column, Levels, Table
from ogive.errors import InputError, Message, listed
from ogive.families import Family
from ogive.features.column_statistics import ColumnStatistics
from ogive.features.inputs import folded
from ogive.job import identifiers
from ogive.job.overview import Overview
from ogive.types import Array

IDENTIFIER = "an identifier"


def reason_to_set_aside(name: str, overview: Overview, sample: Table) -> str | None:
    facts, n_rows = overview.columns[name], overview.n_rows
    if not facts.present:
        return "empty"
    if facts.present == n_rows and facts.n_distinct == 1 and not facts.lowest < facts.highest:
        return "the same in every row"
    if n_rows < 10 or name in sample.kinds or 2 * facts.present < n_rows:
        return None
    if facts.is_levels:
        if facts.n_distinct < 0.9 * facts.present:
            return None
        wordy = np.mean([text.count(" ") for text in _texts(sample.levels(name))]) >= 3
        return Message("free text, which `text=` would use") if wordy else IDENTIFIER
    if not _is_whole(name, sample):
        return None
    counts_rows = (
        facts.present == n_rows >= 20
        and facts.lowest in (0, 1)
        and facts.highest - facts.lowest == n_rows - 1
        and len(np.unique(sample.numbers(name))) == sample.n_rows
    )
    is_named = facts.distinct is not None and facts.n_distinct >= 0.95 * facts.present
    return IDENTIFIER if counts_rows or is_named else None


def repeats(name: str, overview: Overview, sample: Table) -> bool:
    """Whether it is an identifier that several rows share."""
    facts = overview.columns[name]
    if facts.distinct is None or facts.distinct.counts.mean() < 1.05 or name in sample.kinds:
        return False
    if not facts.is_levels and not _is_whole(name, sample):
        return False
    texts = _texts(sample.levels(name)) if facts.is_levels else []
    return identifiers.is_repeating_one(name, facts.n_distinct, facts.present, texts)


def may_leak(name: str, overview: Overview, is_identifier: bool) -> bool:
    """Whether a predictor could let the model recognise held-out rows."""
    facts = overview.columns[name]
    if is_identifier or not facts.is_levels or identifiers.names_a_factor(name):
        return is_identifier
    return facts.n_distinct >= max(identifiers.MANY_LEVELS, facts.present / identifiers.FEW_ROWS)


def _texts(levels: Levels) -> list[str]:
    """Some of them, from all over the alphabet."""
    texts = sorted(levels.names[code] for code in levels.used())
    return texts[:: len(texts) // 200 + 1]


def _is_whole(name: str, sample: Table) -> bool:
    values = sample.numbers(name)
    return bool(np.array_equal(values, np.floor(values), equal_nan=True))


def leaking_columns(table: Table, y: Column, family: Family) -> list[str]:
    """Columns that, once the rows are sorted by them, leave each outcome like its neighbour's."""
    rows = np.random.default_rng(0).permutation(table.n_rows)
    outcome = _ranks(y)[rows]

    def roughness(values: np.ndarray) -> float:
        steps = np.diff(values)
        return float(np.count_nonzero(steps) if family.has_classes else np.square(steps).sum())

    if len(rows) < 30 or not (shuffled := roughness(outcome)):
        return []
    if family.has_classes:
        limit = max(0.02 * shuffled, (len(np.unique(outcome)) - 1) * (shuffled > 15))
    else:
        limit = 1e-3 * shuffled + min(roughness(np.sort(outcome)), 0.1 * shuffled)
    return [
        name
        for name, column in table.columns.items()
        if roughness(outcome[np.argsort(_ranks(column)[rows], kind="stable")]) <= limit
    ]


def _ranks(column: Column) -> Array:
    """Numbers that sort it. Levels go by name, since their codes depend on the order of rows."""
    if not isinstance(column, Levels):
        return column.astype(float, copy=False)
    ranks, used = np.full(len(column.values) + 1, -1), column.used()
    ranks[sorted(used, key=column.names.__getitem__)] = np.arange(len(used))
    return ranks[column.codes]


def plain_spelling(level: str) -> str:
    return folded(normalize("NFKC", level)).removesuffix(".")


def spellings(statistics: ColumnStatistics, case: str | None) -> dict[str, dict[str, str]]:
    """For each column, the commonest spelling of each level that has several."""
    merged: dict[str, dict[str, str]] = {}
    for name, levels in statistics.levels.items():
        groups: dict[str, list[str]] = {}
        weights = dict(zip(levels.levels, levels.weights.tolist(), strict=True))
        for level in filter(weights.get, weights):
            groups.setdefault(plain_spelling(level), []).append(level)
        for group in (sorted(group) for group in groups.values() if len(group) > 1):
            if case is None:
                raise InputError(
                    f"The column {name!r} has the levels {listed(group)}, which differ only by "
                    "case or spacing. "
                    + Message("Add `case='merge'` if they are one level, or `case='keep'` if not.")
                )
            commonest = max(group, key=weights.__getitem__)
            merged.setdefault(name, {}).update(dict.fromkeys(group, commonest))
    return merged
