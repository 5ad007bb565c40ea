"""An additive model's objective and curvature, as functions of its bases' coefficients.

Passes work with values at the nodes, which makes a row cheap however many functions there are.
"""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from ogive.data.batch import Batch
from ogive.data.blocks.block import ranges
from ogive.data.threads import total
from ogive.families.loss import ModelLoss
from ogive.objective import passes
from ogive.objective.objective import Objective, Point
from ogive.smoothing.additive import tuning
from ogive.smoothing.additive.bases import Basis
from ogive.smoothing.additive.nodes import NodeBlock, block_of
from ogive.smoothing.additive.terms import Terms
from ogive.smoothing.posterior import Curvature
from ogive.types import Array

_GRAM_ROWS = 2048  # at a time


@dataclass(frozen=True)
class AdditiveObjective(Objective):
    terms: Terms = field(kw_only=True)
    constrained: frozenset[int] = field(kw_only=True)  # the columns that are to be monotone

    def evaluate(self, theta: Array, step: Array | None = None, single: bool = False) -> Point:
        change = None if step is None else self.terms.expand(step)
        found = self.source.sum(
            partial(passes.evaluate, self.loss, self.terms.expand(theta), change)
        )
        value = self.scale * found.loss + self.penalty.value(theta)
        gradient = self.scale * self.terms.pull(found.gradient) + self.penalty.gradient(theta)
        if step is None:
            return Point(theta, value, gradient)
        return Point(theta, value, gradient, found.movement / self.unit, found.largest_change)


def row_curvature(loss: ModelLoss, z: Array, batch: Batch) -> Array:
    """(outputs, rows). Softmax's is raised to what it is along directions that sum to zero."""
    h = batch.weighted(loss.expected().curvature(z, batch.y))
    return h * (len(z) / (len(z) - 1)) if loss.sums_to_zero else h


def node_curvature(loss: ModelLoss, values: Array, batch: Batch) -> Array:
    z = batch.shifted(batch.block.product(values))
    return batch.block.transposed_product(row_curvature(loss, z, batch))


def core_curvature(
    objective: Objective, theta: Array, most: int = tuning.MOST_CORE
) -> list[Curvature]:
    """The Hessian among the coefficients that the rows say much about, and else its diagonal.

    The others are held by their prior, so their coupling hardly matters. A tall problem's Hessian
    comes from a sample, in which a row's chance goes by its curvature.
    """
    assert isinstance(objective, AdditiveObjective)
    terms, loss, scale = objective.terms, objective.loss, objective.scale
    values = terms.expand(theta)
    # Each row's curvature is shared among its nodes, which overstates the roughest functions'.
    diagonals = terms.pull(objective.source.sum(partial(node_curvature, loss, values)), True)
    ridge = objective.penalty.diagonal()
    cores = [_Core(terms, _core_columns(terms, scale * own, ridge, most)) for own in diagonals]
    rates = []
    for core, own in zip(cores, diagonals, strict=True):
        rows = max(tuning.LEAST_ROWS, tuning.ROWS_PER_COLUMN * len(core.columns))
        rates.append(rows / own[0] if rows < objective.source.n_rows else np.inf)
        if min(rows, objective.source.n_rows) * len(core.columns) ** 2 > tuning.SINGLE_FROM:
            core.dtype = np.float32
    sums = objective.source.sum(partial(_sampled, loss, values, cores, rates))
    curvatures = []
    for core, diagonal, matrix, at_nodes in zip(cores, diagonals, *sums.parts(), strict=True):
        # A function whose few rows the sample missed must not look flat.
        exact, seen = diagonal[core.columns], terms.pull(at_nodes[None], True)[0, core.columns]
        matrix.flat[:: len(matrix) + 1] += np.where(seen < exact / 2, exact - seen, 0.0)
        curvatures.append(Curvature(core.columns, scale * matrix, scale * diagonal))
    return curvatures


def _core_columns(terms: Terms, diagonal: Array, ridge: Array, most: int) -> Array:
    if terms.width <= tuning.WHOLE_UP_TO:
        return np.arange(terms.width)
    strength = np.r_[np.inf, diagonal[1:] / ridge[1:]]
    for term, span in zip(terms.terms, terms.spans, strict=True):
        if not term.is_pair and term.shape[0] > tuning.MOST_CORE_LEVELS:
            own = strength[span]
            own[np.argsort(-own, kind="stable")[tuning.MOST_CORE_LEVELS :]] = 0.0
    strong = np.flatnonzero(strength > tuning.CORE_FROM)
    return np.sort(strong[np.argsort(-strength[strong], kind="stable")[:most]])


class _Core:
    """Some columns of the design, as products of the functions on each axis."""

    dtype: Any = np.float64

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

    def gram(self, block: NodeBlock, h: Array) -> Array:
        tiles = ranges(block.n_rows, _GRAM_ROWS)
        return total((self._gram(block.rows(rows), h[rows]) for rows in tiles), in_place=True)

    def _gram(self, block: NodeBlock, h: Array) -> Array:
        values, design = {}, np.empty((len(self.columns), block.n_rows), self.dtype)
        for (axis, basis), functions in self.functions.items():
            fractions = block.fractions[axis, block.own] if block.sloped[axis] else None
            nodes = block.nodes[axis, block.own].astype(np.intp)
            values[axis, basis] = basis.at(functions, nodes, fractions, self.dtype)
        design[0] = np.sqrt(h)
        for span, ((side, own), *other) in self.factors:
            np.multiply(values[side][own], design[0], out=design[span])
            for second, its in other:
                design[span] *= values[second][its]
        return (design @ design.T).astype(float, copy=False)


@dataclass
class _Sums:
    """For each output, a Gram matrix and the curvature at the nodes, of the same rows."""

    arrays: list[Array]

    def __add__(self, other: _Sums) -> _Sums:
        return _Sums(list(map(np.add, self.arrays, other.arrays, strict=True)))

    def parts(self) -> tuple[list[Array], list[Array]]:
        return self.arrays[::2], self.arrays[1::2]


def _sampled(
    loss: ModelLoss, values: Array, cores: list[_Core], rates: list[float], batch: Batch
) -> _Sums:
    """A row's chance is its curvature times the rate, and it then counts as 1/chance rows."""
    block, sums = block_of(batch), []
    curvatures = row_curvature(loss, batch.shifted(block.product(values)), batch)
    for core, rate, h in zip(cores, rates, curvatures, strict=True):
        if rate == np.inf:
            sums += [core.gram(block, h), block.transposed_product(h[None])[0]]
            continue
        rows = np.flatnonzero(block.lots[block.own] < rate * h)
        some, weights = block.rows(rows), np.maximum(h[rows], 1 / rate)
        if block.compiled:
            at_nodes = some.transposed_product(weights[None])
        else:  # whose matrix is at hand
            at_nodes = block.transposed_product(np.bincount(rows, weights, len(h))[None])
        sums += [core.gram(some, weights), at_nodes[0]]
    return _Sums(sums)
