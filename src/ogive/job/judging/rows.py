"""Score any fitted object on rows in Python: frames, arrays, scans or Dask data.

Estimators lie in another layer, so they are known here by their attributes.
"""

from typing import Any

import numpy as np

from ogive.data import frames
from ogive.data.arrays import is_dask
from ogive.data.records import Records
from ogive.data.renumbering import renumbered
from ogive.data.series import is_series, read_series
from ogive.data.table import Column, Levels, Table, is_missing
from ogive.errors import InputError, Message, listed
from ogive.fitting.offsets import with_offset_column
from ogive.fitting.outcomes import gathered, has_columns, two_outcomes
from ogive.fitting.reading import as_column
from ogive.inference.indexes import require_one_index
from ogive.inference.predictions import Predictor
from ogive.inference.regression import Regression
from ogive.job.labelled import Labelled, require_default_outcome, require_scores
from ogive.model.expected import expected
from ogive.model.model import Model
from ogive.report.canvas import model_of
from ogive.report.rows import reader_of
from ogive.types import Array


def offset_for(fitted: Any, offset: Any) -> Any:
    """What was given, or the column that the fit had. Without either the scores would be wrong."""
    if offset is not None:
        return offset
    if isinstance(fitted, Regression):
        column, had = fitted.fitted.offset_column, fitted.fitted.problem.sample.offset is not None
    else:
        column = getattr(fitted, "_offset_column", None)
        had = bool(getattr(fitted, "_trained_on", {}).get("offset"))
    if had and column is None:
        raise InputError("The fit had an offset, so give offset= here too, or offset=0 for none.")
    return column


def require_one_by(by: Any, X: Any) -> None:
    """A list of columns would be taken for a label for each row."""
    if not isinstance(by, list | tuple) or not all(isinstance(own, str) for own in by):
        return
    if by and frames.is_frame(X) and set(by) <= set(map(str, frames.column_names(X))):
        template = "`by` takes one column's name, and not a list. Join {} in one column first."
        raise InputError(Message(template, listed(by)))


def labelled_rows(fitted: Any, given: Records) -> Labelled:
    """`given.group` has the subgroups."""
    model, X = model_of(fitted), given.X
    require_scores(model)
    if not model.family.has_classes and model.outputs > 1:
        raise InputError("evaluate covers one target. Fit each on its own.")
    beside = {"y": given.y, "weights": given.weight, "by": given.group}
    require_one_index({"X": X, **beside, "offset": given.offset})
    formula = reader_of(fitted).encoding.formula
    formula = formula if formula and formula.outcomes else None
    if _is_cbind(given.y, X):
        from ogive.features.formula import Formula

        formula = Formula.parse(f"{given.y} ~ 1", list(map(str, frames.column_names(X))))
        beside["y"] = None
    if given.y is None and not (formula and len(formula.outcomes) > 1):
        require_default_outcome(model)
    if given.y is None and formula is None:
        if model.target is None:
            raise InputError("X needs its y. Give the outcome, or the name of its column.")
        beside["y"] = model.target
    if formula and isinstance(given.y, str) and given.y == formula.outcome_name:
        beside["y"] = None
    if formula and beside["y"] is not None and not has_columns(X, formula.outcome_inputs):
        formula = None
    names = [own for own in beside.values() if isinstance(own, str)]
    named = _named(model, X, [*names, *(formula.outcome_inputs if formula else ())])
    z = gathered(_linear_predictor(fitted, model, X, given.offset, names))
    table = _beside(beside, named, len(z))
    sources = formula.outcome_inputs if formula else []
    known = named.are_complete(sources) if formula else ~is_missing(table.column("y"))
    predicted = ~np.isnan(z if z.ndim == 1 else z[:, 0])
    labelled, rows = Labelled(model), np.flatnonzero(known & predicted)
    for lacking, what in ((~known, "no outcome"), (known & ~predicted, "no prediction")):
        if count := np.count_nonzero(lacking):
            labelled.notes.append(f"{count:,} rows have {what}, and were left out.")
    if 0 < len(rows) < len(z):
        z, table, named = z[rows], table[rows], named[rows]
    if len(rows):
        with renumbered(rows):
            outcomes = _outcomes(formula, table, named)
            weight = None if given.weight is None else ("weights", table.numbers("weights"))
            labelled.add(z, outcomes, weight, None if given.group is None else table.levels("by"))
    if not labelled.has_weight:
        raise InputError("No row has an outcome, a prediction and a weight above zero.")
    return labelled


def _is_cbind(y: Any, X: Any) -> bool:
    if not (isinstance(y, str) and y.startswith("cbind(") and frames.is_frame(X)):
        return False
    return y not in map(str, frames.column_names(X))


def _linear_predictor(fitted: Any, model: Model, X: Any, offset: Any, named: list[str]) -> Array:
    """NaN in the rows that a statistical fit would have dropped."""
    if model.schema.input_names is None and named and not frames.is_partitioned(X):
        X = frames.without(X, named) if len(frames.column_names(X)) > model.schema.n_inputs else X
    if hasattr(fitted, "_prepared"):
        model, X, offset = fitted._prepared(X, offset)
    elif isinstance(offset, str):
        model, offset = with_offset_column(model, offset), None
    if isinstance(fitted, Regression):
        fitted.fitted.require("predict")
        model = Predictor.of(model, fitted.fitted.problem.settings.encoding, fitted.estimates.null)
    return model.decision_function(X, offset)


def _named(model: Model, X: Any, names: list[str]) -> Table:
    """These columns of X, in memory."""
    if not (names := list(dict.fromkeys(names))):
        return Table({}, 0)
    if is_dask(X) and hasattr(X, "columns"):
        frames.required_table(X._meta, names)
        X = X[names].compute()
    elif hasattr(type(X), "tables"):
        import polars as pl

        options = expected(model, X.options, target=model.target)
        X = pl.concat(X.tables(names, options), how="vertical_relaxed")
    elif not frames.is_frame(X):
        raise InputError(f"X has no column {names[0]!r}, since it is not a frame. Give the values.")
    return frames.required_table(X, names)


def _beside(beside: dict[str, Any], named: Table, n_rows: int) -> Table:
    """By role, however each was given."""
    columns, kinds = {}, {}
    for role, given in beside.items():
        if isinstance(given, str):
            columns[role], kind = named.column(given), named.kinds.get(given)
        elif given is not None:
            values = gathered(given)
            values = np.ravel(values) if np.shape(values)[1:] == (1,) else values
            columns[role] = as_column(values, n_rows, role)
            is_typed = role == "by" and (is_series(values) or isinstance(values, np.ndarray))
            kind = read_series(values, role)[1] if is_typed else None
        if given is not None and kind:
            kinds[role] = kind
    return Table(columns, n_rows, kinds)


def _outcomes(formula: Any, table: Table, named: Table) -> dict[str, Column] | list[Array]:
    y = table.columns.get("y")
    if formula is not None:
        own, *failures = formula.outcome_values(named)
        if y is not None and (failures or not _are_alike(own, y)):
            raise two_outcomes(formula)
        if failures:
            return [own, *failures]
        y = own
    assert y is not None
    return {"y": y}


def _are_alike(ours: Column, theirs: Column) -> bool:
    a, b = (
        np.array(own.values, object)[own.codes] if isinstance(own, Levels) else own
        for own in (ours, theirs)
    )
    return bool(np.allclose(a, b) if a.dtype.kind == b.dtype.kind == "f" else (a == b).all())
