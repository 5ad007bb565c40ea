"""pandas indexes: inputs must agree on theirs, and results by row carry it."""

from typing import Any

from ogive.data.arrays import is_dask
from ogive.data.records import Records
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


def paired(given: Records) -> Records:
    """The same records, once it is known that their indexes agree."""
    if not any(map(is_pandas, given.beside)):
        return given
    names = ("X", "y", "weights", "offset", "cluster", "trials")
    inputs = dict(zip(names, (given.X, *given.beside), strict=True))
    require_one_index(inputs)
    labelled = [name for name, data in inputs.items() if index_of(data) is not None]
    if labelled and is_dask(given.X) and hasattr(given.X, "index"):
        name = labelled[0]
        if not inputs[name].index.equals(given.X.index.compute()):
            raise InputError(
                f"The indexes of the Dask frame and of {name} disagree, so their rows cannot be "
                f"paired. Make {name} a column of the frame. To pair them by position, pass "
                f"{name}.to_numpy()."
            )
    return given


def with_index(values: Array, index: Any, columns: Any = None) -> Any:
    """A pandas series or frame, or with no index the array as it is."""
    if index is None:
        return values
    import pandas as pd

    return pd.Series(values, index) if values.ndim == 1 else pd.DataFrame(values, index, columns)
