"""Functions of one part of the rows, by which a `Problem` learns and encodes them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ogive.data.batch import Batch
from ogive.data.blocks.block import Block
from ogive.data.blocks.centring import as_block
from ogive.data.blocks.design import to_block
from ogive.data.records import Records
from ogive.data.renumbering import renumbered
from ogive.data.table import Table
from ogive.data.threads import total
from ogive.errors import InputError
from ogive.features.schema import Schema
from ogive.features.smooths import SmoothTerm, smooth_block
from ogive.fitting.targets import Targets
from ogive.types import Array


def features_of(schema: Schema, records: Records) -> Any:
    X = records.X
    return schema.design(X, records.row_numbers) if isinstance(X, Table) else X


def explain_records(schema: Schema, records: Records) -> int:
    if isinstance(records.X, Table):
        schema.explain_transforms(records.X, records.row_numbers)
    features = features_of(schema, records)
    with renumbered(records.places):
        schema.explain_bad_values(features)
    return 0


def encode_records(
    schema: Schema,
    outputs: int,
    targets: Targets,
    intercept: bool,
    records: Records,
    like: Block | None = None,
) -> Batch:
    X, (y, weight) = records.X, targets.encode(records)
    if schema.terms and isinstance(schema.terms[-1], SmoothTerm):
        block, offset = smooth_block(schema, X, records.row_numbers, intercept, weight, like)
    elif isinstance(X, Table):
        design = schema.design(X, records.row_numbers, single=True)
        block, offset = to_block(design, intercept, weight, like), design.offset
    else:
        block, offset = as_block(X, intercept, weight, like), None
    if offset is not None or records.offset is not None:
        offset = offsets_of(records, offset, outputs, targets)
    group = None if records.group is None else records.group.T  # it may have two columns
    return Batch(block, y, weight, offset, group, records.count)


def offsets_of(
    records: Records, of_formula: Array | None, outputs: int, targets: Targets
) -> Array | None:
    """(outputs, rows), for the outputs that are fitted."""
    offset = None if records.offset is None else np.atleast_2d(records.offset.T)
    if of_formula is not None:
        offset = of_formula[None] + (0 if offset is None else offset)
    if offset is None:
        return None
    if len(offset) != outputs and (len(offset) > 1 or len(targets.classes) > 2):
        raise InputError(
            f"This model needs {outputs} offset(s) for each row, but got {len(offset)}."
        )
    present = targets.totals > 0
    return np.ascontiguousarray(offset if outputs == 1 or present.all() else offset[present])


def with_fold(encode: Callable[[Records], Batch], records: Records) -> tuple[Batch, Array]:
    return encode(records), np.asarray(records.fold)


def for_fold(trains: Callable[[Array], Array], part: tuple[Batch, Array]) -> Batch:
    """With no weight on the rows that it does not fit."""
    batch, fold = part
    return replace(batch, weight=batch.weighted(trains(fold) * 1.0))


def column_moments(batch: Batch) -> Array:
    block, weight = batch.block.without_repeats(), batch.weighted(np.ones((1, batch.block.n_rows)))
    return total(block.rows(rows).moments(weight[:, rows]) for rows in block.tiles())


def for_one_output(k: int, are_classes: bool, batch: Batch) -> Batch:
    """One class against the rest, or one of several numeric targets."""
    y, offset = np.asarray(batch.y), batch.offset
    offset = offset if offset is None or len(offset) == 1 else offset[k : k + 1]
    return replace(batch, y=(y == k).view(np.uint8) if are_classes else y[k], offset=offset)
