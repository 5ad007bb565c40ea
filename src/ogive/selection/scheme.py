"""How rows are held out, and the words for it."""

from dataclasses import dataclass
from typing import Literal

from ogive.fitting.dataset import Dataset
from ogive.selection.folds import Fold, content_folds, group_folds, stratified_folds, time_folds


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

    def __str__(self) -> str:
        folds = f"{self.count} fold{'s' * (self.count != 1)}"
        if self.kind == "time":
            return f"{folds} by {self.column!r}, each predicted from earlier rows only"
        if self.kind == "groups":
            return f"{folds}, with each {repr(self.column) if self.column else 'group'} kept whole"
        return f"{folds}, of rows drawn at random"
