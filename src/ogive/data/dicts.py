"""Rows in Python's own containers: a dict of columns, one record, or a list of records."""

from collections.abc import Mapping, Sequence
from typing import Any

from ogive.errors import InputError


def is_dict(data: Any) -> bool:
    return isinstance(data, Mapping) and not hasattr(data, "tocsr")


def is_records(data: Any) -> bool:
    return isinstance(data, list | tuple) and len(data) > 0 and is_dict(data[0])


def columns_of_records(records: Sequence[Any]) -> dict[Any, list[Any]]:
    """A key that a record lacks is a missing value."""
    for row, record in enumerate(records):
        if type(record) is not dict and not is_dict(record):
            raise InputError(f"Row {row} is a {type(record).__name__}. Make every record a dict.")
    names = {name: None for record in records for name in record}
    return {name: [record.get(name) for record in records] for name in names}


def lengthened(columns: dict[Any, Any]) -> dict[Any, Any]:
    """A single value stands for a whole column, so a dict of them is one row."""
    lengths = {name: len(own) for name, own in columns.items() if _is_column(own)}
    if len(set(lengths.values())) > 1:
        short, long = min(lengths, key=lengths.__getitem__), max(lengths, key=lengths.__getitem__)
        raise InputError(
            f"The column {short!r} has {lengths[short]:,} values, and {long!r} has "
            f"{lengths[long]:,}. Give every column one value for each row."
        )
    n_rows = max(lengths.values(), default=1)
    return {name: own if name in lengths else [own] * n_rows for name, own in columns.items()}


def _is_column(value: Any) -> bool:
    sized = hasattr(value, "__len__") and not isinstance(value, str | bytes | dict)
    return sized and getattr(value, "ndim", 1) > 0
