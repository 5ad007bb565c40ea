"""Some rows of a file as they were read, and what the readers of every format have in common."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl


@dataclass(frozen=True)
class Part:
    path: str
    before: int  # how many of the file's rows came before these
    frame: pl.DataFrame
    untyped: Collection[str]  # the columns whose kind the file does not state
    separator: str | None = None
    mark: str = "."  # the decimal mark of the untyped columns that came as numbers
    labels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # by column and code
    share: float = 0.0  # of all the files, roughly, that is read once this part is

    @cached_property
    def untyped_schema(self) -> dict[str, pl.DataType]:
        return {name: dtype for name, dtype in self.frame.schema.items() if name in self.untyped}


class Format(ABC):
    """An open file. `names` is known at once, and `frames` can be called once."""

    names: list[str]
    has_header = True
    separator: str | None = None
    mark = "."
    n_rows: int | None = None  # if the file states it
    untyped: Collection[str] = frozenset()
    labels: Mapping[str, Mapping[str, str]] = {}
    notes: Mapping[str, str] = {}  # for the user, by topic

    @abstractmethod
    def frames(self, wanted: Sequence[str], texts: Collection[str]) -> Iterator[pl.DataFrame]:
        """An untyped column comes as text, or as numbers if it plainly is and is not in `texts`."""


def unnamed(column: pl.Series) -> pl.Series:
    """Polars' methods of a column take a name such as ^a.*$ for a pattern, and fail."""
    return column.alias("")
