"""Describe the training rows by histograms, with which `Model.drift` compares new ones."""

from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse

from ogive.data import frames
from ogive.data.records import Records
from ogive.data.sources.source import spread_rows
from ogive.data.table import Table
from ogive.errors import InputError
from ogive.features.inputs import Factor, Number
from ogive.model.binning import Binning, Reader, readers, scores_of
from ogive.model.deciles import decile_histograms
from ogive.parameters import Histogram, Reference
from ogive.types import Array

LEAST_ROWS = 30  # with fewer, the deciles would be single rows' values
# A sample of m rows adds about 9/m to an index of ten bins, and the usual limits are 0.1 and 0.25.
_MOST_ROWS, _LEAST_SAMPLE, _MOST_VALUES = 30_000, 4000, 1_000_000
_ALL_UP_TO = 6000  # rows, from which drawing a sample would take longer than it saves
_QUICK_FROM = 1000  # rows
_QUICK_SHARE = 0.01  # of the rows, which costs a plain fit a few parts in a hundred


def quick_reference(model: Any, records: Records) -> Reference | None:
    """For a plain fit, which may take only a millisecond."""
    if len(records) < _QUICK_FROM or model.schema.input_names is None:
        return None
    return training_reference(model, records, _QUICK_SHARE)


def training_reference(model: Any, records: Records, share: float = 1.0) -> Reference | None:
    """From the checked rows of the fit, or an even sample of them."""
    schema, X, weight = model.schema, records.X, records.weight
    counted = None if weight is None else np.flatnonzero(weight)
    n = len(records) if counted is None else len(counted)
    is_on_host = isinstance(X, Table | np.ndarray) or scipy.sparse.issparse(X)
    if n < LEAST_ROWS or not is_on_host:
        return None
    size = min(_MOST_ROWS, _MOST_VALUES // max(schema.n_inputs, 1), int(n * share))
    size = n if n <= _ALL_UP_TO else max(size, _LEAST_SAMPLE)
    if isinstance(X, Table) and records.labels is not None:  # which has the groups' columns
        X = Table(
            records.labels.columns | X.columns,
            n_rows=X.n_rows,
            kinds={**records.labels.kinds, **X.kinds},
        )
    if size < n or counted is not None:
        rows = np.sort(spread_rows(n, size))
        rows = rows if counted is None else counted[rows]
        X, weight = X[rows], None if weight is None else weight[rows]
    if isinstance(X, Table) and not X.columns.keys() >= set(schema.inputs):
        return None
    weight = None if weight is None or np.ptp(weight) == 0 else weight
    table = columns_of(model, X)
    compared = {} if table is None else readers(schema)
    numbers = {name: own.values(table) for name, own in compared.items() if isinstance(own, Number)}
    found = iter(decile_histograms([*numbers.values(), *scores_for(model, X)], weight))
    columns = {
        name: next(found) if name in numbers else _of_text(reader, table, weight)
        for name, reader in compared.items()
        if not isinstance(reader, Factor)  # which knows its shares among all the rows
    }
    return Reference(columns, tuple(found), X.shape[0], weight is not None)


def _of_text(reader: Reader, table: Table, weight: Array | None) -> Histogram:
    binning = Binning.of(reader, np.empty(0))
    counts = np.bincount(binning.slots(table), weight, binning.size)
    return Histogram(binning.edges, counts / counts.sum())


def columns_of(model: Any, inputs: Any) -> Any:
    """A table, or None for rows whose columns are not compared."""
    if isinstance(inputs, Table):
        return inputs
    if isinstance(inputs, np.ndarray) and readers(model.schema):
        return frames.table_of_array(np.asfortranarray(inputs), model.schema.inputs)
    return None


def scores_for(model: Any, inputs: Any) -> Array:
    """(scores, rows), with NaN in the rows for which prediction would stop."""
    schema = model.schema
    if schema.terms is None and isinstance(inputs, Table):
        inputs = np.array([Number(name).values(inputs) for name in schema.inputs], float).T
    try:
        return scores_of(model, model.linear_predictor(schema.encode(inputs)))
    except InputError:
        if not isinstance(inputs, Table | np.ndarray):
            raise
    rows = _scorable(schema, inputs)
    found = np.empty((0, model.outputs) if model.outputs > 1 else 0)
    found = model.linear_predictor(schema.encode(inputs[rows])) if len(rows) else found
    scores = np.full((len(own := scores_of(model, found)), inputs.shape[0]), np.nan)
    scores[:, rows] = own
    return scores


def _scorable(schema: Any, inputs: Any) -> Array:
    """The rows that lack no number which the model needs, and whose terms are all defined."""
    if not isinstance(inputs, Table):
        return np.flatnonzero(np.isfinite(inputs).all(axis=1))
    is_defined = np.ones(inputs.n_rows, bool)
    unfilled = [replace(own, fill=np.nan) if own.fill is None else own for own in schema.numbers]
    evaluate = replace(schema, numbers=tuple(unfilled)).row_values(inputs)
    for number in schema.numbers:
        is_defined &= number.fill is not None or ~np.isnan(number.values(inputs))
    for expression in schema.expressions:
        is_defined &= np.isfinite(evaluate(expression))
    return np.flatnonzero(is_defined)
