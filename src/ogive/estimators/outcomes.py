"""The outcome of each row, however it was given: as values, by a column's name or by a formula."""

from typing import Any

import numpy as np

from ogive.data.arrays import is_dask, on_host
from ogive.data.labels import Labels
from ogive.data.records import Records
from ogive.fitting.dataset import Dataset
from ogive.types import Array


def gathered(values: Any) -> Any:
    """In this process's memory, where scikit-learn's metrics can read them."""
    return values.compute() if is_dask(values) else on_host(values)


def values_of(y: Any) -> Array:
    return y.classes[y.codes] if isinstance(y, Labels) else y


def outcomes(dataset: Dataset) -> tuple[Array, Array | None]:
    """y and the weights, in this process's memory."""
    y, weight = zip(*dataset.sum(_outcomes), strict=True)
    return np.concatenate(y), None if weight[0] is None else np.concatenate(weight)


def _outcomes(records: Records) -> list[tuple[Array, Array | None]]:
    return [(values_of(records.y), records.weight)]


def are_same(ours: Array, theirs: Any) -> bool:
    theirs = np.asarray(theirs)
    if ours.shape != theirs.shape:
        return False
    if ours.dtype.kind == "f" and theirs.dtype.kind == "f":
        return bool(np.allclose(ours, theirs, rtol=1e-6, atol=0))
    return ours.tolist() == theirs.tolist()
