"""Functions of one part of the rows, by which a `Problem` learns and encodes them."""

from dataclasses import replace
from typing import Any

import numpy as np

from ogive.data.batch import Batch
from ogive.data.blocks.block import Block
from ogive.data.blocks.design import Design, to_block
from ogive.data.records import Records
from ogive.data.renumbering import renumbered
from ogive.data.table import Table
from ogive.data.threads import total
from ogive.errors import InputError
from ogive.features.schema import Schema
from ogive.fitting.learning import row_numbers
from ogive.fitting.targets import Targets
from ogive.types import Array


def features_of(schema: Schema, records: Records) -> Any:
    if not isinstance(records.X, Table):
        return records.X
    return schema.design(records.X, row_numbers(records))


def explain_records(schema: Schema, records: Records) -> int:
    if isinstance(records.X, Table):
        schema.explain_transforms(records.X, row_numbers(records))
    features = features_of(schema, records)
    with renumbered(records.places):
        schema.explain_bad_values(features)
    return 0


def encode_records(
    schema: Schema,
    targets: Targets,
    intercept: bool,
    outputs: int,
    records: Records,
    like: Block | None = None,
) -> Batch:
    features, (y, weight) = features_of(schema, records), targets.encode(records)
    offset = None if records.offset is None else records.offset.reshape(len(records), -1).T
    if isinstance(features, Design) and features.offset is not None:
        offset = features.offset[None] + (0 if offset is None else offset)
    if offset is not None:
        if len(offset) != outputs and (len(offset) > 1 or len(targets.classes) > 2):
            raise InputError(
                f"This model needs {outputs} offset(s) for each row, but got {len(offset)}."
            )
        offset = np.ascontiguousarray(
            offset if targets.totals.all() else offset[targets.totals > 0]
        )
    return Batch(
        to_block(features, intercept, weight, like), y, weight, offset, records.group, records.count
    )


def column_moments(batch: Batch) -> Array:
    block, weight = batch.block.without_repeats(), batch.weighted(np.ones((1, batch.block.n_rows)))
    return total(block.rows(rows).moments(weight[:, rows]) for rows in block.tiles())


def _own_offset(k: int, batch: Batch) -> Array | None:
    return (
        batch.offset if batch.offset is None or len(batch.offset) == 1 else batch.offset[k : k + 1]
    )


def for_one_class(k: int, batch: Batch) -> Batch:
    return replace(batch, y=np.equal(batch.y, k).view(np.uint8), offset=_own_offset(k, batch))  # type: ignore[arg-type]


def for_one_target(k: int, batch: Batch) -> Batch:
    assert batch.y is not None
    return replace(batch, y=batch.y[k], offset=_own_offset(k, batch))
