"""Check what users pass as X, weights and other numbers for each row."""

import os
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

from ogive.data.values import as_days, as_number, is_absent, kind_of
from ogive.errors import Either, InputError, Message, Row
from ogive.types import Array

# Squares of larger or smaller values would leave the range of float64.
LARGEST, SMALLEST = 1e140, 1e-140


def is_dask(data: Any) -> bool:
    return hasattr(type(data), "__dask_graph__")


def is_foreign(data: Any) -> bool:
    """Whether this is an array of CuPy, PyTorch or another library that has the array API."""
    kind = type(data)
    has_api = hasattr(kind, "__array_namespace__") or kind.__module__.startswith(("torch", "cupy"))
    return has_api and hasattr(kind, "__dlpack__") and not isinstance(data, np.ndarray)


def is_on_device(data: Any) -> bool:
    return type(data).__name__ == "DeviceArray"


def on_host(values: Any) -> Any:
    """In a form that `np.asarray` reads in full: off its device, with masked values as missing."""
    if isinstance(values, np.ma.MaskedArray):
        return _unmasked(values)
    if not is_foreign(values):
        return values
    from ogive.data.device_array import DeviceArray

    return np.asarray(DeviceArray(values))


def _unmasked(values: Any) -> Array:
    if not np.ma.is_masked(values):
        return values.data
    if values.dtype.kind in "iuf":
        return np.where(values.mask, np.nan, values.data)
    if values.dtype.kind in "Mm":
        return values.filled(np.array("NaT", values.dtype))
    return np.where(values.mask, np.array(None), values.data)


def memory_limit() -> int:
    """The bytes that this process may use: the machine's, its container's or its own limit."""
    if not hasattr(os, "sysconf"):
        return _machine_memory()
    import resource

    limits = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    return min([_machine_memory(), *(own for own in limits if own != resource.RLIM_INFINITY)])


@cache
def _machine_memory() -> int:
    known = hasattr(os, "sysconf")
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if known else 1 << 34
    caps = map(Path, ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"))
    texts = [cap.read_text().strip() for cap in caps if cap.exists()]
    return min([total, *(int(text) for text in texts if text.isdigit())])


def require_room(
    n_rows: int, n_columns: int, cause: str = "", mend: str = "Use fewer terms, or ogive.scan."
) -> None:
    size = 8 * n_rows * n_columns
    if size > 1e8 and size > memory_limit() // 2:
        raise InputError(
            f"{cause}{n_rows:,} rows of {n_columns:,} features would take {size // 10**9:,} GB, "
            f"which is over half of the {memory_limit() / 1e9:.0f} GB of memory. {mend}"
        )


def as_matrix(X: Any) -> Any:
    """A 2-D NumPy array or a CSR matrix of real numbers, without a copy where possible.

    Values are not read here. The first pass notices NaN, and `explain_bad_values` finds it.
    """
    matrix = X
    if type(X) is not np.ndarray and not scipy.sparse.issparse(X) and not is_on_device(X):
        if is_foreign(X):
            from ogive.data.device_array import DeviceArray

            matrix = DeviceArray(X)
        else:
            matrix = _as_array(X, "X")
    if matrix.ndim != 2:
        raise _not_a_matrix(X, matrix.shape)
    if 0 in matrix.shape:
        missing = "feature(s)" if matrix.shape[0] else "sample(s)"
        raise InputError(
            f"X has 0 {missing} (shape={matrix.shape}) while a minimum of 1 is required."
        )
    if isinstance(matrix, np.ndarray):
        return matrix if matrix.dtype == np.float64 else _as_real(matrix, "X")
    if is_on_device(matrix):
        return matrix
    matrix = scipy.sparse.csr_array(matrix)
    if matrix.dtype not in (np.float32, np.float64):
        matrix.data = _as_real(matrix.data, "X").astype(float)
    return matrix


def _not_a_matrix(X: Any, shape: tuple[int, ...]) -> InputError:
    if isinstance(X, Iterator):
        return InputError("X is an iterator, which can be read only once. Pass list(X).")
    mend = "X.reshape(-1, 1) for one column, or X.reshape(1, -1) for one row"
    if hasattr(X, "to_frame"):
        mend = "X.to_frame() for one column" + ", or X.to_dict() for one row" * hasattr(X, "iloc")
    return InputError(
        f"X must be 2-D, a row for each sample, but its shape is {shape}. "
        f"Reshape your data with {mend}."
    )


def _as_array(values: Any, name: str) -> Array:
    try:
        return np.asarray(on_host(values))
    except ValueError as error:
        raise InputError(f"The rows of {name} differ in length. Make them all alike.") from error


def _as_real(values: Array, name: str) -> Array:
    kind = values.dtype.kind
    if kind == "c":
        raise InputError(f"Complex data not supported: pass the real part of {name}.")
    if kind == "b":
        return values.view(np.uint8)
    if values.dtype.isnative and (kind in "iu" or values.dtype.char in "fd"):
        return values
    if kind in "Mm":
        return as_days(values)
    try:
        return (_times_as_days(values) if kind == "O" else values).astype(float)
    except ValueError as error:
        raise InputError(f"{name} must hold numbers, but {error}. Convert it first.") from error


def _times_as_days(objects: Array) -> Array:
    kinds = {cls: kind_of(cls) for cls in set(map(type, objects.flat))}
    if {"date", "duration", "time"}.isdisjoint(kinds.values()):
        return objects

    def days(value: Any) -> Any:
        kind = kinds[type(value)]
        return np.nan if is_absent(value) else value if kind == "text" else as_number(value, kind)

    return np.array(list(map(days, objects.flat)), object).reshape(objects.shape)


def as_row_values(values: Any, n_rows: int, name: str, columns: bool = False) -> Array:
    """One finite float for each row, or with `columns` any number of them."""
    array = np.asarray(_as_real(_as_array(values, name), name), float, order="C")
    if array.ndim == 0:
        array = np.full(n_rows, array)
    if array.ndim > 1 + columns:
        raise InputError(f"{name} has the shape {array.shape}. Give one number for each row.")
    check_length(len(array), n_rows, name)
    if not np.isfinite(array).all():
        place = tuple(np.argwhere(~np.isfinite(array))[0])
        message = "{} contains {} {}. Drop that row or fill it in."
        raise InputError(Message(message, name, _spelled(array[place]), Row(int(place[0]))))
    return array


def check_length(length: int, n_rows: int, name: str) -> None:
    if length != n_rows:
        raise InputError(
            f"Found input variables with inconsistent numbers of samples: {n_rows} and {length}. "
            f"Give one value of {name} for each row of X."
        )


def as_weights(values: Any, n_rows: int, name: str = "sample_weight") -> Array | None:
    if values is None:
        return None
    weight = as_row_values(values, n_rows, name)
    if weight.min() < 0:
        row = int(np.argmax(weight < 0))
        message = "{} is negative {} ({:g}). Use 0 to leave a row out, or more."
        raise InputError(Message(message, name, Row(row), weight[row]))
    return weight


def explain_bad_values(matrix: Any, names: Sequence[str]) -> None:
    """Raise an error that locates the first NaN, infinite or overlarge value, if there is one."""
    sparse = scipy.sparse.issparse(matrix)
    values = matrix.data if sparse else np.asarray(matrix)
    for limit in (np.finfo(float).max, np.float64(LARGEST)):
        good = (values >= -limit) & (values <= limit)
        if good.all():
            continue
        place = np.unravel_index(np.argmin(good), values.shape)
        if sparse:
            row = np.searchsorted(matrix.indptr, place[0], "right") - 1
            column = matrix.indices[place]
        else:
            row, column = place
        value = float(values[place])
        mend = "Drop that row or fill it in."
        if np.isnan(value):
            mend = Message("Drop that row or fill it in, or fit with `missing='impute'`.")
        if np.isfinite(value):
            mend = f"The limit is {LARGEST:g}, so change the column's units."
        found = Either("Input X contains", "The data has"), _spelled(value), Row(int(row))
        raise InputError(Message("{} {} {}, column {!r}. {}", *found, names[column], mend))


def _spelled(value: float) -> str:
    if np.isfinite(value):
        return f"{value:g}"
    return "NaN" if np.isnan(value) else "infinity"
