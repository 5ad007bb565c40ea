"""The outcome of each row, however it was given: as values, by a column's name or by a formula."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.checks import require
from ogive.data import frames
from ogive.data.arrays import is_dask, on_host
from ogive.data.labels import Labels
from ogive.data.records import Records
from ogive.data.table import Levels
from ogive.data.values import spelling
from ogive.errors import InputError
from ogive.fitting.dataset import Dataset, read_dataset
from ogive.fitting.reading import Reader
from ogive.types import Array

if TYPE_CHECKING:
    from ogive.features.formula import Formula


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
    if ours.tolist() == theirs.tolist():
        return True
    named = ours.dtype.kind in "OU"  # a factor's levels may be the names of numbers
    return named and ours.tolist() == list(map(spelling, theirs.ravel().tolist()))


def two_outcomes(formula: Formula) -> InputError:
    return InputError(
        f"y is not the formula's outcome, {formula.outcome_name!r}. Leave out y, or the "
        "formula's left side."
    )


def has_columns(X: Any, names: list[str]) -> bool:
    return frames.is_frame(X) and set(map(str, frames.column_names(X))).issuperset(names)


def true_outcomes(given: Records, reader: Reader, any_order: bool = False) -> tuple[Any, Any]:
    """The y and the weights by which to judge a fit, on the host.

    Where X has the columns of the formula's outcome, y may only repeat that outcome. `any_order`
    is for permutation importance, which shuffles those columns in their turn.
    """
    formula = reader.encoding.formula
    if formula is None or not formula.outcomes:
        return _given_outcomes(given, reader)
    if given.y is None or (isinstance(given.y, str) and given.y == formula.outcome_name):
        return outcomes(read_dataset(replace(given, y=None), reader))
    if not has_columns(given.X, formula.outcome_inputs):
        return _given_outcomes(given, reader)
    ours, weight = outcomes(read_dataset(replace(given, y=None), reader))
    theirs = np.asarray(_given_outcomes(given, reader)[0])
    theirs = theirs[:, 0] if theirs.shape[1:] == (1,) else theirs
    if are_same(ours, theirs):
        return ours, weight
    shuffles = any_order and not frames.is_partitioned(given.X)
    if shuffles and are_same(np.sort(ours), np.sort(theirs)):
        # With balanced classes, the column of I(y == 0) has the outcome's values too.
        columns = frames.required_table(given.X, formula.outcome_inputs).columns.values()
        raw = (np.array(c.values)[c.codes] if isinstance(c, Levels) else c for c in columns)
        if not any(are_same(column, theirs) for column in raw):
            return theirs, weight
    raise two_outcomes(formula)


def _given_outcomes(given: Records, reader: Reader) -> tuple[Any, Any]:
    require(given.y is not None, "y", None, "the outcome, or the name of its column")
    if not isinstance(given.y, str) and not isinstance(given.weight, str):
        return gathered(given.y), gathered(given.weight)
    encoding = reader.encoding
    if encoding.formula is not None:
        encoding = replace(encoding, formula=replace(encoding.formula, outcomes=()))
    return outcomes(read_dataset(given, replace(reader, encoding=encoding)))
