"""Make one table of a file's parts as they are read, holding each value once."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import chain, islice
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
    texts: dict[str, dict[str, str]] = defaultdict(dict)
    kinds: dict[str, TimeKind] = {}
    n_rows, parts = 0, chain(first, parts)
    del first
    for part in parts:
        for name, column in part.columns.items():
            if isinstance(column, Levels):
                pieces[name].append(_sharing(column, texts[name]))
            else:
                pieces[name].append(np.array(column, None if name in keep_types else _type(column)))
        kinds |= {n: k for n, k in part.kinds.items() if not is_missing(part.columns[n]).all()}
        n_rows += part.n_rows
    del texts
    names = releasing(list(pieces), 8 * n_rows)
    return Table({name: join_columns(pieces.pop(name)) for name in names}, n_rows, kinds)


def _sharing(column: Levels, known: dict[str, str]) -> Levels:
    """With short codes, and with the strings that earlier parts had for the same levels."""
    values = column.values
    if column.types == {str}:
        values = list(map(known.setdefault, values, values, strict=True))
    return Levels(column.codes.astype(code_type(len(values))), values, column.ordered)


def _type(numbers: Any) -> Any:
    """The shortest that holds them. Not int8, since kernels are compiled for each type."""
    if numbers.dtype != np.int64:
        return numbers.dtype
    largest = max(int(numbers.max()), -int(numbers.min()))
    return np.int16 if largest < 2**15 else np.int32 if largest < 2**31 else np.int64
