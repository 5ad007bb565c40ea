"""Look over a table for identifiers, give-aways, and levels that differ only by case."""

import re
from collections.abc import Mapping
from unicodedata import normalize

import numpy as np

from ogive.data.sources.source import spread_rows
from ogive.data.table import Column, Levels, Table, is_missing
from ogive.errors import InputError, listed
from ogive.features.inputs import folded
from ogive.features.survey import Survey

_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|key|index|idx|row|rownames|unnamed)($|[\W_]))|^I[Dd][A-Z]|^ID[a-z]|[a-z]I[Dd]$"
)
_SAMPLE = 20_000


def reason_to_set_aside(name: str, column: Column, is_date: bool, whole: bool) -> str | None:
    """`whole` says that the column has all the rows, and not only the first."""
    present = ~is_missing(column)
    values = column.codes if isinstance(column, Levels) else column
    judged = whole or name.startswith("unnamed_")
    if judged and (not present.any() or (present.all() and (values == values[0]).all())):
        return "the same in every row" if present.any() else "empty"
    if len(values) < 10 or is_date or 2 * present.sum() < len(values):
        return None
    if isinstance(column, Levels):
        if len(column.used()) < 0.9 * present.sum():
            return None
        wordy = np.mean([text.count(" ") for text in column.names[:100]]) >= 3
        return "free text, which --text would use" if wordy else "an identifier"
    first = values[:_SAMPLE][present[:_SAMPLE]]
    if not len(first) or (first % 1).any() or len(np.unique(first)) < 0.95 * len(first):
        return None
    counts_rows = (
        len(values) >= 20
        and values.min() in (0, 1)
        and values.max() - values.min() == len(values) - 1
        and len(np.unique(values)) == len(values)
    )
    return "an identifier" if counts_rows or _ID_NAME.search(name) else None


def give_aways(table: Table, y: Column, linear: bool) -> list[str]:
    """Columns that, once the rows are sorted by them, leave each outcome like its neighbour's."""
    rows = np.random.default_rng(0).permutation(spread_rows(table.n_rows, _SAMPLE))
    outcome = y.codes[rows] if isinstance(y, Levels) else y[rows].astype(float)

    def roughness(values: np.ndarray) -> float:
        return float(
            np.square(np.diff(values)).sum() if linear else np.count_nonzero(np.diff(values))
        )

    if len(rows) < 30 or not (shuffled := roughness(outcome)):
        return []
    limit = (
        1e-3 * shuffled
        if linear
        else max(0.02 * shuffled, (len(np.unique(outcome)) - 1) * (shuffled > 15))
    )
    keys = {
        name: (own.codes if isinstance(own, Levels) else own)[rows]
        for name, own in table.columns.items()
    }
    return [
        name
        for name, key in keys.items()
        if roughness(outcome[np.argsort(key, kind="stable")]) <= limit
    ]


def spellings(survey: Survey, case: str | None) -> dict[str, dict[str, str]]:
    """For each column, the commonest spelling of each level that has several."""
    merged: dict[str, dict[str, str]] = {}
    for name, levels in survey.levels.items():
        groups: dict[str, list[str]] = {}
        weights = dict(zip(levels.levels, levels.weights.tolist(), strict=True))
        for level in filter(weights.get, weights):
            groups.setdefault(folded(normalize("NFKC", level)).removesuffix("."), []).append(level)
        for group in (sorted(group) for group in groups.values() if len(group) > 1):
            if case is None:
                raise InputError(
                    f"The column {name!r} has the levels {listed(group)}, which differ only by "
                    "case or spacing. "
                    "Add --case merge if they are one level, or --case keep if they are not."
                )
            merged.setdefault(name, {}).update(
                dict.fromkeys(group, max(group, key=weights.__getitem__))
            )
    return merged


def respelled(column: Column, spelling: Mapping[str, str] | None) -> Column:
    if not spelling or not isinstance(column, Levels):
        return column
    values, index = np.unique(
        [spelling.get(name, name) for name in column.names], return_inverse=True
    )
    return Levels(np.r_[index, -1][column.codes], values.tolist())
