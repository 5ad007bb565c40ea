"""What `ogive fit` does to each part of a file before the library sees it."""

from dataclasses import dataclass, field, replace

import numpy as np

from ogive.cli import inputs, screening
from ogive.data.files.tables import whole_numbers
from ogive.data.frames import as_table
from ogive.data.records import Given
from ogive.data.table import Levels, Table
from ogive.features.survey import Survey, survey_table


@dataclass(frozen=True)
class Tidier:
    """Turns a part of the file into the rows that have an outcome, and the columns to use."""

    target: inputs.Target | None  # None with a formula, which reads its own
    outcome: list[str]
    predictors: list[str]
    weights: str | None
    cluster: str | None
    as_classes: bool = False
    spellings: dict[str, dict[str, str]] = field(default_factory=dict)

    def table(self, given: Given) -> Table:
        return (
            given.X
            if isinstance(given.X, Table)
            else as_table(whole_numbers(given.X, self.outcome[0]))
        )

    def __call__(self, given: Given) -> Given | None:
        table = self.table(given)
        if not (labelled := table.are_complete(self.outcome)).all():
            table = table[np.flatnonzero(labelled)]
        if not table.n_rows:
            return None
        table = replace(
            table,
            columns={
                name: screening.respelled(c, self.spellings.get(name))
                for name, c in table.columns.items()
            },
        )
        weights, cluster = (
            self.weights and table.numbers(self.weights),
            self.cluster and table.column(self.cluster),
        )
        if self.target is None:
            return replace(given, X=table, weight=weights, group=cluster)
        y = self.target.read(table)
        if self.as_classes and not isinstance(y, Levels) and y.dtype.kind == "f":
            levels = Levels.of_numbers(y)
            y = Levels(levels.codes, levels.names) if (y % 1).any() else y.astype(int)
        return replace(given, X=table.select(self.predictors), y=y, weight=weights, group=cluster)


@dataclass
class _Census:
    survey: Survey
    unlabelled: int

    def __add__(self, other: "_Census") -> "_Census":
        return _Census(self.survey + other.survey, self.unlabelled + other.unlabelled)


def census(tidy: Tidier, names: list[str], given: Given) -> _Census:
    table = tidy.table(given)
    factors = table.select([name for name in names if isinstance(table.columns[name], Levels)])
    return _Census(
        survey_table(factors, None, (), ()), int((~table.are_complete(tidy.outcome)).sum())
    )
