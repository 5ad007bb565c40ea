"""The factors that follow the bar, and each row's group in them."""

from dataclasses import dataclass, replace

import numpy as np

from ogive.data.distinct import combinations, distinct
from ogive.data.table import Table
from ogive.features.column_statistics import level_statistics
from ogive.features.columns import learn_levels, reordered
from ogive.features.formula.specials import Group, group_text
from ogive.features.inputs import Factor
from ogive.types import Array

_FIRST_ROWS = 2000  # in which most pairs of factors already show that they are not nested


@dataclass(frozen=True, eq=False)
class AbsorbedFactor:
    """A column, or the combinations of several."""

    name: str
    columns: tuple[Factor, ...]
    cells: Array  # (groups, columns): each group's levels
    codes: Array  # each row's group

    @classmethod
    def of(cls, group: Group, table: Table) -> AbsorbedFactor:
        columns, each = zip(*(_levels(table, name) for name in group), strict=True)
        return cls(group_text(group), columns, *combinations(*each))

    @property
    def size(self) -> int:
        return len(self.cells)

    @property
    def as_term(self) -> str:
        """The term of a formula that has a dummy for each group."""
        return ":".join(f"factor({group_text((own.name,))})" for own in self.columns)

    @property
    def labels(self) -> list[str]:
        pairs = zip(self.columns, self.cells.T, strict=True)
        each = (np.array(column.labels, object)[levels] for column, levels in pairs)
        return list(map(":".join, zip(*each, strict=True)))

    def in_rows(self, rows: Array) -> AbsorbedFactor:
        """With only the groups and the levels that these rows have."""
        groups, codes = distinct(self.codes.take(rows))
        columns, cells = [], []
        for column, levels in zip(self.columns, self.cells[groups].T, strict=True):
            used, places = distinct(levels)
            own = reordered(column, used.tolist())
            columns.append(
                replace(own, shares=tuple(np.divide(own.shares, sum(own.shares)).tolist()))
            )
            cells.append(places)
        return AbsorbedFactor(self.name, tuple(columns), np.column_stack(cells), codes)

    def lies_within(self, outer: Array) -> bool:
        """Whether each group has just one of these values, of which there is one for each row."""
        values = np.empty(self.size, outer.dtype)
        for rows in (slice(_FIRST_ROWS), slice(None)):
            values[self.codes[rows]] = outer[rows]
            if not np.array_equal(values.take(self.codes[rows]), outer[rows]):
                return False
        return True


def _levels(table: Table, name: str) -> tuple[Factor, Array]:
    levels = table.levels(name)
    factor = learn_levels(name, level_statistics(levels, None))
    return factor, factor.read(Table({name: levels}, table.n_rows))[0]


def independent(factors: list[AbsorbedFactor]) -> list[AbsorbedFactor]:
    """Without any that a finer one determines, as a firm does its industry. The largest is last."""
    kept: list[AbsorbedFactor] = []
    for factor in sorted(factors, key=lambda own: -own.size):
        if not any(finer.lies_within(factor.codes) for finer in kept):
            kept.append(factor)
    return kept[::-1]
