"""Users' rows after they are checked, and before their columns are encoded."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse

from ogive.data.labels import Labels, join_labels
from ogive.data.table import Table, join_tables
from ogive.types import Array, Rows

_BY_ROW = (
    *("X", "y", "weight", "offset", "group", "trials", "labels"),
    *("count", "fold", "places", "fold_key"),
)
# The label that becomes a second column of `group`: a survey's strata, or the other clustering.
SECOND_GROUP = "strata or second cluster"
STRATA, SUBPOPULATION = "strata", "subpopulation"  # the labels of a survey


@dataclass(frozen=True, slots=True, eq=False)
class Records:
    """The user's rows, or one partition of them.

    As they are passed, all but X may be the name of a column of X. A `Reader` checks them, after
    which X is a Table or a matrix, y is Labels or numbers, and the rest are arrays.
    """

    X: Any
    y: Any = None
    weight: Any = None
    offset: Any = None
    group: Any = None  # each row's cluster
    trials: Any = None  # which a checked `weight` includes
    first: int = 0  # the place of its first row in the whole data
    fold_key: Array | None = None  # what decides each row's fold: its group's key, or its time
    places: Array | None = None  # of the rows in their part, if some were dropped
    count: Array | None = None  # how many observations each row stands for
    fold: Array | None = None
    # Further columns that group the rows, such as absorbed factors. They are passed as a dict
    # from each one's name to its values or its column in X, and become a Table.
    labels: Any = None

    @property
    def beside(self) -> tuple[Any, ...]:
        return self.y, self.weight, self.offset, self.group, self.trials

    @property
    def named(self) -> list[str]:
        """The columns of X that are given as y, the weights and so on."""
        labels = self.labels.values() if isinstance(self.labels, dict) else ()
        return [value for value in (*self.beside, *labels) if isinstance(value, str)]

    def __len__(self) -> int:
        return self.X.shape[0]

    @property
    def row_numbers(self) -> Any:
        """Where the rows are in their part of the user's data, for a message."""
        return range(len(self)) if self.places is None else self.places

    def __getitem__(self, rows: Rows) -> Records:
        fields = ((name, getattr(self, name)) for name in _BY_ROW)
        return replace(self, **{name: v[rows] for name, v in fields if v is not None})

    def only(self, chosen: Array) -> Records:
        """With no weight on the other rows. X is not copied."""
        return replace(self, weight=chosen * (1.0 if self.weight is None else self.weight))


def join_records(parts: Sequence[Records]) -> Records:
    return Records(**{name: _join([getattr(part, name) for part in parts]) for name in _BY_ROW})


def _join(pieces: list[Any]) -> Any:
    if pieces[0] is None:
        return None
    if isinstance(pieces[0], Table):
        return join_tables(pieces)
    if isinstance(pieces[0], Labels):
        return join_labels(pieces)
    sparse = scipy.sparse.issparse(pieces[0])
    return scipy.sparse.vstack(pieces, "csr") if sparse else np.concatenate(pieces)
