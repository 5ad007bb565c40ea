"""The rows of a problem that have an outlier, which must not decide the choice of a penalty."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse

from ogive.data.labels import Labels
from ogive.data.records import Records
from ogive.data.table import Table
from ogive.errors import DataWarning, Message
from ogive.fitting.problem import Problem
from ogive.fitting.refitting import keeping_rows
from ogive.selection.folds import thinned
from ogive.selection.outliers import Cells, ColumnOutliers, find_outliers, suspects
from ogive.types import Array

_BULK_ROWS, SAMPLE_ROWS = 500, 20_000  # rows that show a column's bulk, and its trend

# Where numbers are: ("X", a name or a place), ("y", a place), or all that a sparse X stores.
Place = tuple[str, Any]
_STORED: Place = "X", None


@dataclass(frozen=True, eq=False)
class OutlierRows:
    found: dict[Place, ColumnOutliers] = field(default_factory=dict)
    descriptions: tuple[str, ...] = ()

    def inliers(self, records: Records) -> Array:
        """Which rows have no outlier."""
        inliers = np.ones(len(records), bool)
        for place, outliers in self.found.items():
            values, rows = _numbers(records, place)
            inliers[rows[outliers.marks(values)]] = False
        return inliers

    def excluded_from(self, problem: Problem) -> Problem:
        """With no weight on these rows."""
        return keeping_rows(problem, self.inliers) if self.found else problem

    def warning(self) -> DataWarning | None:
        if not self.found:
            return None
        cells = Message.joining([part for own in self.descriptions[:5] for part in ("; ", own)][1:])
        more = f"; and so on in {len(self.found) - 5:,} more columns" * (len(self.found) > 5)
        consequence = Message(
            ". Such rows were not scored in choosing the penalty. They are still in the fit, where "
            "one outlier can undo its column's effect. Correct them, drop them, or blank the cells "
            "and use `missing='impute'`."
        )
        return DataWarning(cells + more + consequence)


NO_OUTLIERS = OutlierRows()


def find_outlier_rows(problem: Problem) -> OutlierRows:
    """It looks at the numeric inputs and a linear model's targets, in the rows that have weight."""
    dataset, sample = problem.dataset, problem.sample
    targets = 0 if problem.dataset.reader.family.has_classes else sample.y[0].size
    places: list[Place] = [("y", k) for k in range(targets)]
    if isinstance(sample.X, Table):
        places += [("X", number.name) for number in problem.schema.numbers]
    some = thinned(sample, _BULK_ROWS)
    columns = [_numbers(some, place)[0] for place in places]
    dense = isinstance(sample.X, np.ndarray) and dataset.picture is None
    centres: dict[Place, float] = {_STORED: 0.0} if scipy.sparse.issparse(sample.X) else {}
    if columns or dense:
        limits: Array = np.array(dataset.sum(partial(_limits, places, dense)))
        far = suspects(
            np.column_stack([*columns, *[some.X] * dense]).astype(float, copy=False),
            np.fmin.reduce(limits[:, 0]),
            np.fmax.reduce(limits[:, 1]),
            problem.n_rows,
        )
        n = len(places)
        centres |= {places[j] if j < n else ("X", j - n): centre for j, centre in far.items()}
    if not centres:
        return NO_OUTLIERS
    some = thinned(sample, SAMPLE_ROWS)
    read = partial(_cells, problem.targets.classes)
    found = find_outliers(dataset.sum, read, centres, some, dataset.reader.has_labels)
    return OutlierRows(found, tuple(_described(problem, *pair) for pair in found.items()))


def _numbers(records: Records, place: Place) -> tuple[Array, Array]:
    """The values, and the row of each."""
    (side, column), X = place, records.X
    if place == _STORED:
        stored = X.tocoo()
        return stored.data, stored.row
    if side == "y":
        values = records.y.reshape(len(records), -1)[:, column]
    else:
        values = numbers_in(X, column) if isinstance(X, Table) else X[:, column]
    return values, np.arange(len(records))


def numbers_in(table: Table, name: str) -> Array:
    """Whether they are plain numbers or days."""
    return table.numbers(name, table.kinds.get(name, "number"))


def _limits(places: list[Place], dense: bool, records: Records) -> list[list[Array]]:
    columns = [_numbers(records, place)[0] for place in places] + [records.X] * dense
    return [[np.hstack([f.reduce(own) for own in columns]) * 1.0 for f in (np.fmin, np.fmax)]]


def _cells(classes: Array, places: Iterable[Place], records: Records) -> dict[Place, Cells]:
    given = records.first + (np.arange(len(records)) if records.places is None else records.places)
    y, cells = records.y, {}
    y = y.among(classes) * 1.0 if isinstance(y, Labels) else y.reshape(len(y), -1)[:, 0]
    for place in places:
        values, rows = _numbers(records, place)
        if records.weight is not None:
            values, rows = values[counted := records.weight[rows] > 0], rows[counted]
        has_trend = place[0] == "X" and place != _STORED
        cells[place] = Cells(values, given[rows], y[rows] if has_trend else np.nan * rows)
    return cells


def _described(problem: Problem, place: Place, outliers: ColumnOutliers) -> str:
    def column_in(part: Records) -> list[int]:
        stored = part.X.tocoo()
        return stored.col[stored.data == outliers.value][:1].tolist()

    side, column = place
    if place == _STORED:
        column = problem.dataset.sum(column_in)[0]
    if side == "y":
        name = problem.dataset.target or "y"
    else:
        name = column if isinstance(column, str) else problem.schema.inputs[column]
    kinds = problem.sample.X.kinds if isinstance(problem.sample.X, Table) else {}
    return outliers.described(name, kinds.get(name))
