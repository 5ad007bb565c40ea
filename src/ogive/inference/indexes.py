"""pandas indexes: inputs must agree on theirs, and results by row carry it."""

from typing import Any

from ogive.data.arrays import is_dask
from ogive.data.records import Given
from ogive.data.series import is_pandas
from ogive.errors import InputError
from ogive.types import Array


def index_of(data: Any) -> Any:
    """None for anything but a pandas frame or series."""
    return data.index if is_pandas(data) and not is_dask(data) else None


def require_one_index(inputs: dict[str, Any]) -> None:
    """Rows are paired by position, which is only what a pandas user means if the labels agree."""
    indexes = [(name, own) for name, data in inputs.items() if (own := index_of(data)) is not None]
    for name, index in indexes[1:]:
        first, expected = indexes[0]
        if not index.equals(expected):
            raise InputError(
                f"The pandas indexes of {first} and {name} disagree, so their rows cannot be "
                f"paired. To pair them by label, pass {name}.loc[{first}.index]. To pair them by "
                f"position, pass {name}.to_numpy()."
            )


def aligned(given: Given) -> Given:
    names = ("X", "y", "weights", "offset", "cluster", "trials")
    require_one_index(dict(zip(names, (given.X, *given.beside), strict=True)))
    return given


def with_index(values: Array, index: Any, columns: Any = None) -> Any:
    """A pandas series or frame, or with no index the array as it is."""
    if index is None:
        return values
    import pandas as pd

    return pd.Series(values, index) if values.ndim == 1 else pd.DataFrame(values, index, columns)
