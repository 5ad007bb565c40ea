"""The features' training averages, from which a model's contributions are measured.

They must not cost a fit another pass. So they are exact where they come free, from a table's
statistics, or where the data is small. Otherwise they are those of an even sample.
"""

from copy import copy
from typing import Any

import numpy as np

from ogive.data.batch import Batch
from ogive.data.blocks.block import TILE_VALUES, Block, ranges
from ogive.data.blocks.coded import CodedBlock
from ogive.data.blocks.dense import DenseBlock
from ogive.data.records import Records
from ogive.data.sources.source import MemorySource, spread_rows
from ogive.data.table import Table
from ogive.data.threads import thread_map, total
from ogive.expressions import Expression
from ogive.features.column_statistics import ColumnStatistics
from ogive.features.schema import Schema
from ogive.features.terms import Coded, Numeric, Words
from ogive.fitting.batches import column_moments
from ogive.types import Array

_EXACT_ROWS = 20_000
_SAMPLE_ROWS, _SAMPLED_ONE_IN = 4096, 100  # which tell a mean to 1.6% of a deviation, or better


def feature_means(
    schema: Schema, records: Records, block: Block, columns: ColumnStatistics | None
) -> Array:
    """In the coefficients' order. `block` is the design of `records`, which are in memory."""
    X, weight, rows = records.X, records.weight, None
    n = X.shape[0]
    if weight is not None and not weight.all():  # a row without weight may hold anything
        rows = np.flatnonzero(weight)
        n = len(rows)
    if n > _EXACT_ROWS:
        some = np.sort(spread_rows(n, max(_SAMPLE_ROWS, n // _SAMPLED_ONE_IN)))
        rows, n = some if rows is None else rows[some], len(some)
    shares = np.ones(n) if weight is None else weight if rows is None else weight[rows]
    shares = shares / shares.sum()
    if isinstance(X, Table) or schema.terms is not None:
        return _of_terms(schema, block, rows, shares, columns)
    with np.errstate(all="ignore"):  # the fit refuses values that are not finite
        if isinstance(block, DenseBlock) and block.compiled:
            return _of_large(block, rows, shares)
        X = X if rows is None else X[rows]
        X = X if type(X) is np.ndarray or hasattr(X, "indptr") else np.asarray(X)
        if X.dtype == float or hasattr(X, "indptr"):
            return shares @ X
        return np.einsum("i,ij->j", shares, X)  # which makes no float64 copy


def _of_large(block: DenseBlock, rows: Array | None, shares: Array) -> Array:
    """On all threads, and with no copy of X, whose fresh memory would cost more than the sums."""
    if rows is None:
        moments = MemorySource(Batch(block, None, shares)).sum(column_moments)
        return moments[0, 0, 1:] + block.centre
    tiles = ranges(len(rows), TILE_VALUES // 4 // block.width)
    return total(thread_map(lambda tile: shares[tile] @ block.rows(rows[tile]).values, tiles))


def _of_terms(
    schema: Schema,
    block: Block,
    rows: Array | None,
    shares: Array,
    columns: ColumnStatistics | None,
) -> Array:
    expressions = [e for term, _ in schema.of_kind(Numeric) for e in term.expressions]
    means, exact = np.zeros(schema.width), _from_statistics(expressions, columns) if columns else {}
    if len(exact) < len(expressions) or schema.of_kind(Words):
        found = _of_design(block, rows, shares)
        means[schema.order[: len(found)]] = found
    means[schema.order[list(exact)]] = list(exact.values())
    for term, span in schema.of_kind(Coded):
        means[span] = term.factor.shares[term.reference :]
    return means


def _from_statistics(expressions: list[Expression], columns: ColumnStatistics) -> dict[int, float]:
    """Of plain numbers, whose gaps are filled with their mean, and of the gaps' indicators."""
    found = {}
    for j, (kind, name, *_) in enumerate(expressions):
        if kind in ("number", "missing") and (own := columns.numbers.get(name)) and own.weight:
            is_number = kind == "number"
            found[j] = own.total / own.weight if is_number else 1 - own.weight / columns.weight
    return found


def _of_design(block: Block, rows: Array | None, shares: Array) -> Array:
    """In NumPy, since the fit may have no other use for the kernel."""
    own: Any = block.numbers if isinstance(block, CodedBlock) else block
    if rows is not None or own.compiled:
        own = copy(own if rows is None else own.rows(rows))  # the fit's own must not change
        own.compiled = False
    with np.errstate(all="ignore"):
        return own.transposed_product(shares[None])[0, 1:] + own.centre
