"""Features that are ready to fit, and the block that suits them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import scipy.sparse

from ogive.data.blocks import dense
from ogive.data.blocks.block import Block
from ogive.data.blocks.centring import as_block, typical_values
from ogive.data.blocks.coded import CodedBlock, Layout
from ogive.data.blocks.dense import DenseBlock
from ogive.data.blocks.sparse import SparseBlock
from ogive.types import Array


@dataclass
class Design:
    """Its columns are the numbers, each factor's levels, and then each text's words."""

    numbers: Array
    codes: list[Array] = field(default_factory=list)  # an unseen level has the code after the last
    sizes: list[int] = field(default_factory=list)
    references: list[bool] = field(default_factory=list)  # whether the first level has no column
    words: list[Any] = field(default_factory=list)
    offset: Array | None = None
    unseen: dict[str, dict[str | None, int]] = field(default_factory=dict)  # by column and level
    has_unseen: Array | None = None  # by row

    @property
    def shape(self) -> tuple[int, int]:
        n, q = self.numbers.shape
        return n, q + sum(self.sizes) - sum(self.references) + sum(w.shape[1] for w in self.words)


def to_block(
    features: Design, intercept: bool, weight: Array | None, like: Block | None = None
) -> Block:
    """`like` is a block of other rows of the same data, whose centre and storage must be shared."""
    numbers, (n, q) = features.numbers, features.numbers.shape
    if not (features.codes or features.words):
        return as_block(numbers, intercept, weight, like)
    centre = typical_values(numbers, weight) * intercept if like is None else like.centre[:q]
    p = features.shape[1]
    whole_centre = np.concatenate([centre, np.zeros(p - q)])
    parts = list(features.words)
    if features.codes:
        # Only rows without weight can have unseen levels here, so any level will do for them.
        codes = np.empty((len(features.codes), n), np.uint32)
        for row, own, size in zip(codes, features.codes, features.sizes, strict=True):
            np.minimum(own, size - 1, out=row, casting="unsafe")
        layout = Layout.of(features.sizes, features.references)
        large = 4 * n * (q + len(codes)) >= dense.COMPILE_FROM
        if not parts and (large if like is None else isinstance(like, CodedBlock)):
            return CodedBlock(DenseBlock(numbers, centre, float(intercept), True), codes, layout)
        parts.insert(0, layout.indicators(codes))
    if like is None and n * (p + 1) <= dense.COMPILE_FROM and (p < 99 or p >= n):
        by_column, first = np.empty((p, n)), q  # filled in place, since fresh memory is slow
        by_column[:q] = numbers.T
        for part in parts:
            part.T.astype(float, copy=False).toarray(out=by_column[first : first + part.shape[1]])
            first += part.shape[1]
        return DenseBlock(by_column.T, whole_centre, float(intercept))
    matrix = scipy.sparse.hstack([scipy.sparse.csr_array(numbers - centre), *parts], "csr")
    return SparseBlock(matrix, whole_centre, float(intercept))
