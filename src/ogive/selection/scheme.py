"""How rows are held out, and the words for it. All of ogive's own folds come from here."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ogive.data.records import Records
from ogive.families import LOGIT
from ogive.features.encoding import Encoding
from ogive.fitting.dataset import Dataset
from ogive.fitting.reading import Reader
from ogive.selection.folds import Fold, content_folds, group_folds, stratified_folds, time_folds
from ogive.types import Array


@dataclass(frozen=True)
class Scheme:
    kind: Literal["random", "groups", "time"] = "random"
    count: int = 5  # of folds, or 0 for none
    seed: int = 0
    column: str | None = None  # that has the groups or the times
    by_content: bool = False  # whether random folds follow the rows' values, and not their places

    def folds(self, dataset: Dataset) -> list[Fold]:
        if self.kind == "time":
            return time_folds(dataset, self.count)
        if self.kind == "groups":
            return group_folds(dataset, self.count, self.seed)
        make = content_folds if self.by_content else stratified_folds
        return make(dataset, self.count, self.seed)

    def splits(self, records: Records) -> list[tuple[Array, Array]]:
        """The training rows and the held-out rows of each fold."""
        unweighted, reader = replace(records, weight=None), Reader(LOGIT, Encoding())
        folds = self.folds(Dataset(unweighted, reader, len(records), records.X.shape[1]))
        return [(np.flatnonzero(f.train.records("Splitting").weight), f.rows) for f in folds]  # type: ignore[misc]

    def __str__(self) -> str:
        folds = f"{self.count} fold{'s' * (self.count != 1)}"
        if self.kind == "time":
            return f"{folds} by {self.column!r}, each predicted from earlier rows only"
        if self.kind == "groups":
            return f"{folds}, with each {repr(self.column) if self.column else 'group'} kept whole"
        return f"{folds}, of rows drawn at random"
