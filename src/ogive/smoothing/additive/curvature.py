"""An additive model's Hessian, among the coefficients that the rows say much about.

The others are held by their prior, so their coupling hardly matters, and a diagonal will do. A tall
problem's Hessian comes from a sample, in which a row's chance goes by its curvature.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ogive.data.batch import Batch
from ogive.data.blocks.block import ranges
from ogive.data.threads import total
from ogive.families.loss import ModelLoss
from ogive.families.multinomial import softmax
from ogive.objective.objective import Objective
from ogive.smoothing.additive import tuning
from ogive.smoothing.additive.bases import Basis
from ogive.smoothing.additive.nodes import NodeBlock, block_of
from ogive.smoothing.additive.objective import AdditiveObjective, node_curvature, row_curvature
from ogive.smoothing.additive.terms import Terms
from ogive.smoothing.posterior import Curvature
from ogive.types import Array

_GRAM_ROWS = 2048  # at a time


def core_curvature(
    objective: Objective, theta: Array, most: int = tuning.MOST_CORE
) -> list[Curvature]:
    """One for all the outputs, unless they are too many. `most` is the core's size for one."""
    assert isinstance(objective, AdditiveObjective)
    terms, loss, scale, count = objective.terms, objective.loss, objective.scale, len(theta)
    values = terms.expand(theta)
    # Each row's curvature is shared among its nodes, which overstates the roughest functions'.
    diagonals = terms.pull(objective.source.sum(partial(node_curvature, loss, values)), True)
    strengths = _strengths(terms, scale * diagonals, objective.penalty.diagonal())
    groups = np.split(np.arange(count), 1 if count <= tuning.MOST_COUPLED else count)
    most = min(int(most * np.sqrt(len(groups[0]))), tuning.LARGEST_CORE)
    cores = [
        _Core(terms, own, strengths[own], diagonals[own, 0], most, objective.source.n_rows)
        for own in groups
    ]
    sums = objective.source.sum(partial(_sampled, loss, values, cores)).arrays
    curvatures = []
    for core, matrix, at_nodes in zip(cores, sums[::2], sums[1::2], strict=True):
        # A function whose few rows the sample missed must not look flat.
        diagonal = diagonals[core.outputs].ravel()
        exact, seen = diagonal[core.places], terms.pull(at_nodes, True).ravel()[core.places]
        matrix.flat[:: len(matrix) + 1] += np.where(seen < exact / 2, exact - seen, 0.0)
        if len(core.outputs) > 1:  # nothing else holds the intercepts' sum
            intercepts = np.flatnonzero(core.places % terms.width == 0)
            matrix[np.ix_(intercepts, intercepts)] += exact[intercepts].mean()
        curvatures.append(Curvature(core.places, scale * matrix, scale * diagonal))
    return curvatures


def _strengths(terms: Terms, diagonals: Array, ridge: Array) -> Array:
    """(outputs, width): curvature over prior precision."""
    strengths = diagonals / ridge
    strengths[:, 0] = np.inf
    if terms.width <= tuning.WHOLE_UP_TO:
        return strengths + 2 * tuning.CORE_FROM
    for term, span in zip(terms.terms, terms.spans, strict=True):
        if not term.is_pair and term.shape[0] > tuning.MOST_CORE_LEVELS:
            own = strengths[:, span]
            own[:, np.argsort(-own.sum(axis=0), kind="stable")[tuning.MOST_CORE_LEVELS :]] = 0.0
    return strengths


class _Core:
    """The strongest coefficients of some outputs, and how rows are sampled for their Hessian."""

    def __init__(
        self, terms: Terms, outputs: Array, strengths: Array, masses: Array, most: int, n_rows: int
    ) -> None:
        strong = np.flatnonzero(strengths > tuning.CORE_FROM)
        self.places = np.sort(strong[np.argsort(-strengths.ravel()[strong], kind="stable")[:most]])
        owners, columns = np.divmod(self.places, terms.width)
        self.outputs, self.design = outputs, _Columns(terms, np.unique(columns))
        self.picks, sizes = self.design.columns.searchsorted(columns), np.bincount(owners)
        self.spans = [
            slice(end - size, end) for size, end in zip(sizes, sizes.cumsum(), strict=True)
        ]
        rows = np.maximum(tuning.LEAST_ROWS / len(outputs), tuning.ROWS_PER_COLUMN * sizes)
        self.rates = rows / np.maximum(masses, 1e-300) if rows.sum() < n_rows else None
        is_dear = min(rows.sum(), n_rows) * len(self.places) ** 2 > tuning.SINGLE_FROM
        self.dtype = np.float32 if is_dear else np.float64

    def gram(self, block: NodeBlock, roots: Array) -> Array:
        """`roots` has √h for one output. For several it has √(w·p·(1 − p)), and then √w·p."""
        tiles = ranges(block.n_rows, _GRAM_ROWS)
        return total((self._gram(block.rows(own), roots[:, own]) for own in tiles), in_place=True)

    def _gram(self, block: NodeBlock, roots: Array) -> Array:
        if len(self.outputs) == 1:
            design = self.design.at(block, roots[0], self.dtype)
            return (design @ design.T).astype(float, copy=False)
        # Softmax's Hessian is w·p·(1 − p) within a class, and −w·p·p′ between two.
        design, within = self.design.at(block, 1.0, self.dtype)[self.picks], []
        for span, own, share in zip(
            self.spans, *np.split(roots.astype(self.dtype), 2), strict=True
        ):
            scaled = design[span] * own
            within.append(scaled @ scaled.T)
            design[span] *= share
        matrix = np.negative(design @ design.T, dtype=float)
        for span, own in zip(self.spans, within, strict=True):
            matrix[span, span] = own
        return matrix


class _Columns:
    """Some columns of the design, as products of the functions on each axis."""

    def __init__(self, terms: Terms, columns: Array) -> None:
        self.columns, factors = columns, []
        wanted: dict[tuple[int, Basis], list[Array]] = {}
        for term, span in zip(terms.terms, terms.spans, strict=True):
            start, stop = columns.searchsorted([span.start, span.stop])
            if stop > start:
                functions = np.unravel_index(columns[start:stop] - span.start, term.shape)
                sides = dict(zip(zip(term.axes, term.bases, strict=True), functions, strict=True))
                factors.append((slice(start, stop), sides))
                for side, own in sides.items():
                    wanted.setdefault(side, []).append(own)
        self.functions = {side: np.unique(np.concatenate(own)) for side, own in wanted.items()}
        self.factors = [
            (span, [(side, self.functions[side].searchsorted(own)) for side, own in sides.items()])
            for span, sides in factors
        ]

    def at(self, block: NodeBlock, factors: Array | float, dtype: Any) -> Array:
        """(columns, rows), with each row multiplied by its factor. The first is the constant."""
        values, design = {}, np.empty((len(self.columns), block.n_rows), dtype)
        for (axis, basis), functions in self.functions.items():
            fractions = block.fractions[axis, block.own] if block.sloped[axis] else None
            nodes = block.nodes[axis, block.own].astype(np.intp)
            values[axis, basis] = basis.at(functions, nodes, fractions, dtype)
        design[0] = factors
        for span, ((side, own), *other) in self.factors:
            np.multiply(values[side][own], design[0], out=design[span])
            for second, its in other:
                design[span] *= values[second][its]
        return design


@dataclass
class _Sums:
    """For each core, a Gram matrix and the curvature at the nodes, of the same rows."""

    arrays: list[Array]

    def __add__(self, other: _Sums) -> _Sums:
        return _Sums(list(map(np.add, self.arrays, other.arrays, strict=True)))


def _sampled(loss: ModelLoss, values: Array, cores: list[_Core], batch: Batch) -> _Sums:
    """A row that is drawn counts as 1/chance rows."""
    block, sums = block_of(batch), []
    z = batch.shifted(block.product(values))
    curvatures = row_curvature(loss, z, batch)
    for core in cores:
        h, counts = curvatures[core.outputs], np.ones(block.n_rows)
        some, rows = block, np.arange(block.n_rows)
        if core.rates is not None:
            chances = np.minimum(core.rates @ h, 1.0)
            is_drawn = block.lots[block.own] < chances
            counts, rows = np.where(is_drawn, 1 / chances, 0.0), np.flatnonzero(is_drawn)
            some = block.rows(rows)
        roots = np.sqrt((h := h * counts)[:, rows])
        if len(core.outputs) > 1:
            weights, drawn = batch.weighted(counts)[rows], z[:, rows]
            roots = np.vstack([roots * np.sqrt(1 - 1 / len(z)), np.sqrt(weights) * softmax(drawn)])
        # Without kernels, the whole block's matrix is at hand and the sample's is not.
        at_nodes = (
            some.transposed_product(h[:, rows]) if block.compiled else block.transposed_product(h)
        )
        sums += [core.gram(some, roots), at_nodes]
    return _Sums(sums)
