"""Features times coefficients, for prediction."""

import math
from typing import Any

import numpy as np

from ogive.data.blocks.block import TILE_VALUES, ranges
from ogive.data.blocks.design import Design
from ogive.data.blocks.sparse import row_range
from ogive.data.threads import CORES, computing, thread_map
from ogive.features.schema import Schema
from ogive.features.shapes import ShapeDesign
from ogive.features.terms import Coded, Words
from ogive.model.shape_values import shape_values
from ogive.parameters import level_effects
from ogive.types import Array


def first_layer(features: Any, coef: Array, schema: Schema) -> Array:
    """(rows, outputs), without the intercept or an offset."""
    if not isinstance(features, Design):
        z = _product(features, coef)
    else:
        z = _product(features.numbers, coef[:, schema.order[: features.numbers.shape[1]]])
        for codes, (term, span) in zip(features.codes, schema.of_kind(Coded), strict=True):
            z += level_effects(term, coef[:, span]).take(codes, axis=0)
        for words, (_, span) in zip(features.words, schema.of_kind(Words), strict=True):
            z += words @ coef[:, span].T
        if isinstance(features, ShapeDesign):
            z += shape_values(schema.layout, features, coef, apart=False)[0].T
    one = type(z) is np.ndarray and z.size == 1
    if not (math.isfinite(z.item()) if one else np.isfinite(z).all()):
        schema.explain_bad_values(features)
    return z


def _product(matrix: Any, coef: Array) -> Array:
    is_sparse = hasattr(matrix, "indptr")
    if not (is_sparse or isinstance(matrix, np.ndarray)) or matrix.size <= TILE_VALUES:
        with np.errstate(invalid="ignore", over="ignore"):
            return matrix @ coef.T
    if is_sparse:
        by_column, n = np.ascontiguousarray(coef.T), matrix.shape[0]
        with computing():
            parts = [row_range(matrix, part) for part in ranges(n, -(-n // CORES))]
            return np.concatenate(thread_map(lambda part: part @ by_column, parts))
    z = np.empty((len(matrix), len(coef)))
    # Other types are widened a tile at a time, in the cache.
    rows = TILE_VALUES // matrix.shape[1] * (8 if matrix.dtype == np.float64 else 1) // 2
    with computing():
        thread_map(
            lambda part: np.matmul(matrix[part].astype(float, copy=False), coef.T, out=z[part]),
            ranges(len(z), rows),
        )
    return z
