"""Rows as places on the columns' axes. A row touches two nodes of a curve, and four of a pair."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from ogive.data.batch import Batch
from ogive.data.blocks.block import Block, Job, Totals, ranges, read_only
from ogive.kernels.formulas import PREDICTOR
from ogive.types import Array, Rows

_STRIP = 8192  # rows whose nodes stay in the cache while every table is visited
_COST_OF_A_TERM = 8  # in dense values read, for each row


@dataclass(frozen=True, eq=False)
class Tables:
    """Where each term's nodes are among the coefficients, after the intercept."""

    terms: Array  # as `kernels.nodes` takes them
    spans: tuple[slice, ...]

    @classmethod
    def of(cls, terms: Sequence[tuple[int, ...]], sizes: Sequence[int]) -> Tables:
        """Each term is the places of one axis or two, which have these sizes."""
        rows, spans, start = [], [], 1
        for first, *rest in terms:
            second, stride = (rest[0], sizes[rest[0]]) if rest else (-1, 1)
            rows.append((first, second, stride, start))
            spans.append(slice(start, start := start + sizes[first] * stride))
        return cls(np.array(rows, np.int64).reshape(-1, 4), tuple(spans))

    @property
    def width(self) -> int:
        return self.spans[-1].stop if self.spans else 1


@dataclass(eq=False)
class NodeBlock(Block):
    """The design of some `tables`. It has the rows from `first` of the arrays that it shares."""

    nodes: Array  # (axes, rows)
    fractions: Array  # of the way to the next node
    sloped: Array  # whether an axis has any fraction but 0
    lots: Array  # a number from 0 to 1 for each row, by which samples are drawn
    tables: Tables
    compiled: bool
    n_rows: int
    first: int = 0

    constant = 1.0

    def __post_init__(self) -> None:
        self.width, self.centre = self.tables.width, np.zeros(1)
        self.threaded = self.compiled
        self.pass_cost = self.n_rows * _COST_OF_A_TERM * (len(self.tables.spans) + 1)

    @property
    def own(self) -> slice:
        return slice(self.first, self.first + self.n_rows)

    def rows(self, rows: Rows) -> Self:
        if isinstance(rows, slice):
            start, stop, _ = rows.indices(self.n_rows)
            return replace(self, first=self.first + start, n_rows=stop - start)
        nodes, fractions = (own.take(self.first + rows, 1) for own in (self.nodes, self.fractions))
        lots = self.lots[self.first + rows]
        return replace(self, nodes=nodes, fractions=fractions, lots=lots, first=0, n_rows=len(rows))

    def nearest(self) -> Self:
        """With each row wholly at its nearest nodes."""
        fractions = np.ascontiguousarray(self.fractions[:, self.own])
        nodes, flat = self.nodes[:, self.own] + (fractions > 0.5), np.zeros_like(self.sloped)
        lots = self.lots[self.own]
        return replace(self, nodes=nodes, fractions=fractions, sloped=flat, lots=lots, first=0)

    def product(self, theta: Array) -> Array:
        if not self.compiled:
            return np.ascontiguousarray((self._matrix @ theta.T).T)
        from ogive.kernels.nodes import interpolate

        tables, z = self._room(len(theta)), np.repeat(theta[:, :1], self.n_rows, axis=1)
        tables[:, : self.width], design = theta, self._for_kernels()
        for rows in ranges(self.n_rows, _STRIP):
            for table, own in zip(tables, z, strict=True):
                interpolate(*design, self.first + rows.start, table, own[rows])
        return z

    def transposed_product(self, by_row: Array) -> Array:
        if not self.compiled:
            return np.ascontiguousarray((self._transposed @ by_row.T).T)
        from ogive.kernels.nodes import spread

        by_row = np.require(by_row, float, ["C", "W"])
        tables, design = self._room(len(by_row)), self._for_kernels()
        tables[:, 0] = by_row.sum(axis=1)
        for rows in ranges(self.n_rows, _STRIP):
            for table, own in zip(tables, by_row, strict=True):
                spread(*design, self.first + rows.start, own[rows], table)
        return tables[:, : self.width]

    def kernel_pass(self, theta: Array, step: Array | None, job: Job) -> Totals:
        from ogive.kernels.nodes import node_pass

        values, change, gradient = self._room(3)
        values[: self.width], change[: self.width] = theta, 0.0 if step is None else step
        design = *self._for_kernels(), self.first, self.n_rows
        change = change[:0] if step is None else change
        if job.formula == PREDICTOR:
            return node_pass(design, values, change, *job)
        totals = node_pass(design, values, change, *job._replace(out=gradient))
        job.out[:] += gradient[: self.width]
        return totals

    def _room(self, outputs: int) -> Array:
        return np.zeros((outputs, self.width + self.tables.terms[:, 2].max(initial=0) + 1))

    def _for_kernels(self) -> tuple[Array, ...]:
        return tuple(map(read_only, (self.nodes, self.fractions, self.sloped, self.tables.terms)))

    @cached_property
    def _matrix(self) -> Any:
        """For small data, which does not wait for a compiler."""
        corners = [self._corners(axis) for axis in range(len(self.nodes))]
        entries: list[tuple[Any, Any]] = [(0, 1.0)]
        for first, second, stride, start in self.tables.terms.tolist():
            for row, share in corners[first]:
                others = [(0, 1.0)] if second < 0 else corners[second]
                entries += [(start + row * stride + own, share * part) for own, part in others]
        shape = len(entries), self.n_rows
        columns, values = np.empty(shape, np.int32), np.empty(shape)
        for j, entry in enumerate(entries):
            columns[j], values[j] = entry
        starts = np.arange(self.n_rows + 1, dtype=np.int32) * len(entries)
        return csr_array((values.T.ravel(), columns.T.ravel(), starts), (self.n_rows, self.width))

    @cached_property
    def _transposed(self) -> Any:
        return self._matrix.T

    def _corners(self, axis: int) -> list[tuple[Array, Any]]:
        node, fraction = self.nodes[axis, self.own], self.fractions[axis, self.own].astype(float)
        if not self.sloped[axis]:
            return [(node, 1.0)]
        return [(node, 1 - fraction), (node + (fraction > 0), fraction)]

    def sparse(self) -> Any:
        return self._matrix

    def dense(self, dtype: Any = np.float64) -> Array:
        return self._matrix.toarray().astype(dtype)

    def columns(self, columns: Array) -> Block:
        raise NotImplementedError("a table's nodes cannot be parted")

    def moments(self, h: Array) -> Array:
        return np.stack([h @ self._matrix, h @ self._matrix.power(2)])

    def gram(self, h: Array, rows: Array | None = None, dtype: Any = np.float64) -> Array:
        matrix = self._matrix if rows is None else self._matrix[rows]
        return (matrix.T * (h if rows is None else h[rows]) @ matrix).toarray()

    def gram_cost(self) -> float:
        return self.pass_cost * len(self.tables.spans)


def with_tables(tables: Tables, batch: Batch) -> Batch:
    return replace(batch, block=replace(block_of(batch), tables=tables))


def block_of(batch: Batch) -> NodeBlock:
    assert isinstance(batch.block, NodeBlock)
    return batch.block
