"""Checks on the parts of a model file. Each raises a ValueError that says what is wrong."""

from typing import Any

import msgspec
import numpy as np

from ogive.errors import listed
from ogive.model.writing import saved_fields
from ogive.types import Array


def check(holds: object, problem: str) -> None:
    if not holds:
        raise ValueError(problem)


def finite(values: Any, ndim: int) -> Array:
    array = np.array(values, float)
    check(array.ndim == ndim and np.isfinite(array).all(), "some numbers are missing or misshapen")
    return array


def record[Record](kind: type[Record], part: dict[str, Any], version: int = 4) -> Record:
    """Checked against its annotations. A field that format 1 lacks has that format's default."""
    names = set(saved_fields(kind))
    odd = part.keys() - names if version == 1 else part.keys() ^ names
    check(not odd, f"the columns' description lacks or adds {listed(sorted(odd))}")
    return msgspec.convert(part, kind)
