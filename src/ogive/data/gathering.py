"""Make one table of a file's parts as they are read, holding each value once."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import chain, count, islice
from typing import Any

import numpy as np

from ogive.data.memory import releasing
from ogive.data.table import Column, Levels, Table, code_type, is_missing, join_columns
from ogive.data.values import TimeKind


def gathered(parts: Iterable[Table], keep_types: Collection[str] = ()) -> Table:
    """Like `join_tables`, but integers that are not in `keep_types` may come in fewer bits."""
    parts = iter(parts)
    first = list(islice(parts, 2))
    if len(first) < 2:
        return first[0] if first else Table({}, 0)
    pieces: dict[str, list[Column]] = defaultdict(list)
    texts: dict[str, _Vocabulary] = defaultdict(_Vocabulary)
    kinds: dict[str, TimeKind] = {}
    n_rows, parts = 0, chain(first, parts)
    del first
    for part in parts:
        for name, column in part.columns.items():
            if isinstance(column, Levels):
                pieces[name].append(texts[name].recoded(column))
            else:
                pieces[name].append(np.array(column, None if name in keep_types else _type(column)))
        kinds |= {n: k for n, k in part.kinds.items() if not is_missing(part.columns[n]).all()}
        n_rows += part.n_rows
    del texts
    names = releasing(list(pieces), 8 * n_rows)
    return Table({name: _joined(pieces.pop(name)) for name in names}, n_rows, kinds)


def _joined(pieces: list[Any]) -> Column:
    values = getattr(pieces[0], "values", None)
    if values is None or any(getattr(own, "values", None) is not values for own in pieces):
        return join_columns(pieces)
    return Levels(np.concatenate([own.codes for own in pieces]), values, pieces[0].ordered)


class _Vocabulary:
    """The texts of one column so far, so that its parts need not each keep their own."""

    def __init__(self) -> None:
        self.values: list[str] = []
        self.codes: dict[str, int] = defaultdict(count().__next__)

    def recoded(self, column: Levels) -> Levels:
        if column.ordered or column.types != {str}:
            codes = column.codes.astype(code_type(len(column.values)))
            return Levels(codes, column.values, column.ordered)
        codes = np.array([*map(self.codes.__getitem__, column.values), -1])
        self.values += islice(self.codes, len(self.values), None)
        return Levels(codes.astype(code_type(len(self.values)))[column.codes], self.values)


def _type(numbers: Any) -> Any:
    """The shortest that holds them. Not int8, since kernels are compiled for each type."""
    if numbers.dtype != np.int64:
        return numbers.dtype
    largest = max(int(numbers.max()), -int(numbers.min()))
    return np.int16 if largest < 2**15 else np.int32 if largest < 2**31 else np.int64
