"""Rows in Python's own containers: a dict of columns, one record, or a list of records."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from ogive.errors import DataWarning, InputError, listed


def is_dict(data: Any) -> bool:
    return isinstance(data, Mapping) and not hasattr(data, "tocsr")


def is_records(data: Any) -> bool:
    return isinstance(data, list | tuple) and len(data) > 0 and is_dict(data[0])


class RecordColumns(dict[Any, list[Any]]):
    """A list of records as columns. A key that a record lacks is a missing value."""

    def __init__(self, records: Sequence[Any]) -> None:
        for row, record in enumerate(records):
            if type(record) is not dict and not is_dict(record):
                kind = type(record).__name__
                raise InputError(f"Row {row} is a {kind}. Make every record a dict.")
        self.n_rows = len(records)
        self.layouts = list(dict.fromkeys(map(tuple, records)))  # each distinct run of keys
        names = dict.fromkeys(name for keys in self.layouts for name in keys)
        super().__init__({name: [record.get(name) for record in records] for name in names})


def with_keys(data: dict[Any, Any], names: Sequence[str]) -> dict[Any, Any]:
    """Records, or one record, with None for these keys where they lack them.

    A dict of whole columns is left as it is, since it has no reason to lack one.
    """
    given = set(map(str, data))
    absent = [name for name in names if name not in given]
    if not isinstance(data, RecordColumns):
        if not absent or any(_is_column(own) for key, own in data.items() if str(key) in names):
            return data
        data = RecordColumns([data])
    used = set(names)
    if unused := given - used:
        for keys in data.layouts:
            _refuse_misspelt(set(map(str, keys)), used)
        if absent:
            message = (
                f"No record has {listed(absent)}, taken as missing, and the model does not use "
                f"{listed(sorted(unused))}. Correct the keys, or give a missing value as None."
            )
            warnings.warn(DataWarning(message), stacklevel=2)
    return data | {name: [None] * data.n_rows for name in absent}


def _refuse_misspelt(keys: set[str], used: set[str]) -> None:
    """Stop at a record that lacks a key and has one like it, or has only keys of no use."""
    from difflib import get_close_matches

    lacking, others = sorted(used - keys), {key.casefold(): key for key in sorted(keys - used)}
    for name in lacking if others else ():
        alike = get_close_matches(name.casefold(), others, 1, 0.65)  # two of three letters
        if alike or keys.isdisjoint(used):
            raise InputError(
                f"A record lacks {name!r}, which the fit used, and has "
                f"{listed(others[key] for key in alike or others)}. "
                "Correct the key, or give a missing value as None."
            )


def lengthened(columns: dict[Any, Any]) -> dict[Any, Any]:
    """A single value stands for a whole column, so a dict of them is one row."""
    lengths = {name: len(own) for name, own in columns.items() if _is_column(own)}
    if len(set(lengths.values())) > 1:
        short, long = min(lengths, key=lengths.__getitem__), max(lengths, key=lengths.__getitem__)
        raise InputError(
            f"The column {short!r} has {lengths[short]:,} values, and {long!r} has "
            f"{lengths[long]:,}. Give every column one value for each row."
        )
    _require_one_index({name: columns[name] for name in lengths})
    n_rows = max(lengths.values(), default=1)
    return {name: own if name in lengths else [own] * n_rows for name, own in columns.items()}


def _require_one_index(columns: dict[Any, Any]) -> None:
    """pandas would pair these rows by label, and anything else by position."""
    indexes = [(name, own.index) for name, own in columns.items() if hasattr(own, "iloc")]
    for name, index in indexes[1:]:
        if not index.equals(indexes[0][1]):
            raise InputError(
                f"The columns {indexes[0][0]!r} and {name!r} have different indexes. Pass "
                "pandas.DataFrame(X) to pair their rows by label, or arrays to pair them in order."
            )


def _is_column(value: Any) -> bool:
    sized = hasattr(value, "__len__") and not isinstance(value, str | bytes | dict)
    return sized and getattr(value, "ndim", 1) > 0
