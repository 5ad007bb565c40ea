"""Shape functions: the terms of an additive model, as tables on one axis or on two."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product

import numpy as np
import scipy.sparse

from ogive.data.blocks.design import Design
from ogive.features.axes import Axis, FactorAxis, NumberAxis
from ogive.types import Array

__all__ = ["Axis", "FactorAxis", "NumberAxis", "Shape", "ShapeDesign", "ShapeLayout"]


@dataclass(frozen=True, eq=False)
class Shape:
    """A curve, a factor's effects, or a pair, with a coefficient at each node.

    A pair's nodes are all the combinations, with the second axis varying fastest. Below, a row
    counts towards a node by its weight times its share of that node, so `counts` adds up to the
    training weight, and counts · coefficients / Σ counts is the shape's training average.
    """

    axes: tuple[Axis, ...]
    counts: Array  # (nodes,)
    totals: Array | None = None  # (outputs, nodes): the same sums of y, which is 1 for the class
    errors: Array | None = None  # (outputs, nodes): standard errors of the shape, less its average
    edf: float | None = None  # effective degrees of freedom

    @property
    def name(self) -> str:
        return ":".join(axis.name for axis in self.axes)

    @property
    def sizes(self) -> tuple[int, ...]:
        return tuple(axis.size for axis in self.axes)

    @property
    def names(self) -> tuple[str, ...]:
        labels = ([f"{axis.name}[{label}]" for label in axis.labels] for axis in self.axes)
        return tuple(map(":".join, product(*labels)))

    @property
    def shares(self) -> Array:
        return np.ravel(self.counts) / np.sum(self.counts)

    @cached_property
    def padding(self) -> scipy.sparse.csr_array:
        """Takes coefficients to a table with one more node on each axis, for unseen values.

        That node has the mean of the others, by their shares of the training rows.
        """
        shares, padding = self.shares.reshape(self.sizes[0], -1), scipy.sparse.eye_array(1)
        for size, across in zip(self.sizes, (1, 0), strict=False):
            mean = scipy.sparse.csr_array(shares.sum(axis=across)[None])
            own = scipy.sparse.vstack([scipy.sparse.eye_array(size), mean])
            padding = scipy.sparse.kron(padding, own, "csr")
        return scipy.sparse.csr_array(padding)

    def table(self, coef: Array) -> Array:
        """Its own coefficients, padded: (nodes + 1, outputs), or a pair's with one more axis."""
        return (self.padding @ coef.T).reshape(*(size + 1 for size in self.sizes), len(coef))


@dataclass
class ShapeDesign(Design):
    """Shapes have no columns in a design. They are looked up from their inputs."""

    values: dict[str, Array] = field(default_factory=dict)  # of numbers, with NaN where missing
    levels: dict[str, Array] = field(default_factory=dict)  # the codes of factors


class ShapeLayout:
    """A model's shapes as flat arrays, so that one array operation can serve them all.

    Axes that several shapes share are listed once, with numbers before factors. Curves come
    before pairs, and `order` has the place of each among the shapes as they were given.
    """

    def __init__(self, spans: Sequence[tuple[Shape, slice]], width: int) -> None:
        self.order = sorted(range(len(spans)), key=lambda k: len(spans[k][0].axes))
        shapes = [spans[k][0] for k in self.order]
        axes = dict.fromkeys(axis for shape in shapes for axis in shape.axes)
        self.numbers = [axis for axis in axes if isinstance(axis, NumberAxis)]
        self.factors = [axis for axis in axes if isinstance(axis, FactorAxis)]
        place = {axis: j for j, axis in enumerate([*self.numbers, *self.factors])}
        self.n_curves = sum(len(shape.axes) == 1 for shape in shapes)
        self.first = np.array([place[shape.axes[0]] for shape in shapes], np.intp)
        self.second = np.array([place[shape.axes[-1]] for shape in shapes], np.intp)
        self.strides = np.array([shape.sizes[-1] + 1 for shape in shapes], np.intp)
        self.starts = _starts([math.prod(size + 1 for size in shape.sizes) for shape in shapes])

        pieces = [axis.pieces for axis in self.numbers]
        self.piece_starts = _starts([len(own.node) for own in pieces])
        self.node = np.concatenate([np.empty(0, np.intp), *(own.node for own in pieces)])
        self.origin = np.concatenate([[], *(own.origin for own in pieces)])
        self.width = np.concatenate([[], *(own.width for own in pieces)])

        blocks = scipy.sparse.block_diag([shape.padding for shape in shapes], "csr")
        columns = np.concatenate([np.r_[spans[k][1]] for k in self.order])
        own = blocks.data, columns[blocks.indices], blocks.indptr
        self.padding = scipy.sparse.csr_array(own, (blocks.shape[0], width))
        gaps = {axis.name for axis in self.numbers if axis.missing}
        self.number_names = list(dict.fromkeys(axis.name for axis in self.numbers))
        self.never_missing = [name for name in self.number_names if name not in gaps]


def _starts(sizes: list[int]) -> Array:
    """With the end of the last."""
    return np.cumsum([0, *sizes], dtype=np.intp)
