"""A smooth term: its columns, its penalties, and the block that holds many rows of it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from itertools import product as combinations
from typing import Any

import numpy as np
import scipy.sparse

from ogive.data.blocks import dense
from ogive.data.blocks.block import Block
from ogive.data.blocks.design import to_block
from ogive.data.blocks.spline import RUN, Runs, SplineBlock
from ogive.data.table import Table
from ogive.data.threads import thread_map
from ogive.expressions import ONE, Expression, constant, product
from ogive.features.marginals import Marginal
from ogive.features.schema import Schema
from ogive.features.terms import Numeric, Part, columns_in
from ogive.types import Array

_DAY = 86_400_000  # milliseconds
_MOST_SPLINES = 3000  # in a `SplineBlock`, whose Hessians have an entry for each pair of them


@dataclass(frozen=True, eq=False)
class SmoothBasis:
    """The products of its marginals' columns, with the last variable's varying fastest.

    With `levels` there is a set of those for each. A curve is centred, and so has no constant,
    unless a number multiplies it.
    """

    labels: tuple[str, ...]  # of its variables
    variables: tuple[Expression, ...]
    marginals: tuple[Marginal, ...]
    means: Array | None  # of the products, if it is centred
    could_grow: bool = True  # whether some variable has more distinct values than columns
    by_label: str = ""
    levels: tuple[str, ...] = ()
    by: tuple[Expression, ...] = (ONE,)  # what multiplies each set
    codes: Expression = ONE  # each row's set, from 1

    @property
    def size(self) -> int:
        """The columns of one set."""
        return math.prod(own.size for own in self.marginals) - (self.means is not None)

    @cached_property
    def coefficients(self) -> Array:
        """(B-splines, columns) for one set. The B-splines add up to 1, so they can centre it."""
        products = reduce(np.kron, (own.coefficients for own in self.marginals))
        return products if self.means is None else (products - self.means)[:, 1:]

    @property
    def penalties(self) -> Array:
        """(variables, columns) for one set: the roughness along each variable."""
        grids = np.meshgrid(*(own.roughness for own in self.marginals), indexing="ij")
        return np.reshape(grids, (len(grids), -1))[:, -self.size :]

    def columns_at(self, values: Sequence[Array]) -> Array:
        """One set's columns, at these values of the variables."""
        starts, runs = tensor_runs(self.marginals, values, compiled=False)
        return (
            Runs(starts, runs, len(self.coefficients), len(values[0])).sparse() @ self.coefficients
        )

    def read(self, schema: Schema, data: Any, level: str | None = None) -> list[Array]:
        """Its variables in these rows, which need no other column, or in those of one level."""
        names = columns_in([*self.variables, ONE if level is None else self.codes])
        numbers = tuple(own for own in schema.numbers if own.name in names)
        factors = tuple(own for own in schema.factors if own.name in names)
        own = Schema(len(names), tuple(names), (), numbers, factors, unseen=schema.unseen)
        evaluate = own.row_values(own.table(data))
        rows = (
            slice(None) if level is None else evaluate(self.codes) == self.levels.index(level) + 1
        )
        return [evaluate(x)[rows] for x in self.variables]

    def as_given(self, schema: Schema, values: Sequence[Array]) -> list[Array]:
        """Values of its variables, as dates where they are a column of dates."""
        dates = [("number", own.name) for own in schema.numbers if own.kind == "date"]
        return [
            (x * _DAY).astype("datetime64[ms]") if variable in dates else x
            for variable, x in zip(self.variables, values, strict=True)
        ]

    def expressions(self) -> list[Expression]:
        each = (own.expressions(x) for own, x in zip(self.marginals, self.variables, strict=True))
        columns = [_times(*factors) for factors in combinations(*each)]
        if self.means is not None:
            pairs = zip(columns[1:], self.means[1:], strict=True)
            columns = [("subtract", column, constant(mean)) for column, mean in pairs]
        return [_times(column, by) for by in self.by for column in columns]

    def rewritten(self, rewrite: Callable[[Expression], Expression]) -> SmoothBasis:
        variables, by = tuple(map(rewrite, self.variables)), tuple(map(rewrite, self.by))
        return replace(self, variables=variables, by=by, codes=rewrite(self.codes))

    def fill(self, evaluate: Callable[[Expression], Array], starts: Array, values: Array) -> None:
        """Write its runs of every row, as if its B-splines were the first."""
        found = tensor_runs(self.marginals, list(map(evaluate, self.variables)), compiled=True)
        starts[:], values[:] = found
        if self.levels:  # only a row without weight can have an unknown level
            sets = np.nan_to_num(evaluate(self.codes)).clip(1, len(self.levels)).astype(np.uint32)
            starts += (sets - 1) * len(self.coefficients)
        elif self.by != (ONE,):
            values *= evaluate(self.by[0])[:, None]


def _times(*factors: Expression) -> Expression:
    return product([own for own in factors if own != ONE] or [ONE])


def tensor_runs(
    marginals: Sequence[Marginal], values: Sequence[Array], compiled: bool
) -> tuple[Array, Array]:
    """The products of B-splines that are not zero: one run for a curve, and four for a surface."""
    *outer, (starts, runs) = (m.run(x, compiled) for m, x in zip(marginals, values, strict=True))
    if not outer:
        return starts[None], runs[None]
    rows = outer[0][0] + np.arange(RUN, dtype=np.uint32)[:, None]
    products = np.multiply(outer[0][1].T[..., None], runs, order="C")
    return rows * len(marginals[1].coefficients) + starts, products


@dataclass(frozen=True)
class SmoothTerm(Numeric):
    """It is saved as an ordinary term, since only fitting needs its basis.

    Such terms come last in a schema.
    """

    basis: SmoothBasis = field(kw_only=True, compare=False, metadata={"unsaved": True})

    @classmethod
    def of(cls, label: str, basis: SmoothBasis, inputs: Sequence[str]) -> SmoothTerm:
        sets = [f"{label}[{level}]" for level in basis.levels] or [label]
        names = tuple(f"{own}[{j}]" for own in sets for j in range(1, basis.size + 1))
        part = Part(label, len(names), curve=True, inputs=tuple(inputs))
        return cls(label, names, tuple(basis.expressions()), (part,), basis=basis)


def smooth_terms(schema: Schema) -> list[tuple[SmoothTerm, slice]]:
    return [(term, span) for term, span in schema.spans if isinstance(term, SmoothTerm)]


def smooth_block(
    schema: Schema, table: Table, places: Any, intercept: bool, weight: Array | None, like: Any
) -> tuple[Block, Array | None]:
    """The design and the offset of a schema that has smooth terms. `like` is as for `to_block`."""
    terms = smooth_terms(schema)
    bases = [term.basis for term, _ in terms]
    sizes = [len(own.by) * len(own.coefficients) for own in bases]
    count = schema.width - terms[0][1].start
    pays = table.n_rows * count >= dense.COMPILE_FROM and sum(sizes) <= _MOST_SPLINES
    if not (pays if like is None else isinstance(like, SplineBlock)):
        design = schema.design(table, places)
        return to_block(design, intercept, weight, like), design.offset
    others = replace(schema, terms=(schema.terms or ())[: -len(terms)])
    design = others.design(table, places)
    plain = to_block(design, intercept, weight, like and like.plain)
    runs = _runs(bases, sizes, schema.row_values(table), table.n_rows)
    if like is not None:
        return SplineBlock(plain, runs, like.mixing, like.centre), design.offset
    sets = [own.coefficients for own in bases for _ in own.by]
    mixing = scipy.sparse.block_diag([scipy.sparse.eye_array(plain.width), *sets], "csr")
    # A design has all its numbers before any factor's levels.
    numbers, end = 1 + others.n_numeric, plain.width
    order = np.r_[:numbers, end : end + count, numbers:end]
    centre = np.r_[0, plain.centre, np.zeros(count)][order[1:]]
    return SplineBlock(plain, runs, mixing[:, order], centre), design.offset


def _runs(
    bases: list[SmoothBasis], sizes: list[int], evaluate: Callable[[Expression], Array], n: int
) -> Runs:
    ends = np.cumsum([0, *(RUN ** (len(own.marginals) - 1) for own in bases)])
    starts, values = np.empty((ends[-1], n), np.uint32), np.empty((ends[-1], n, RUN))

    def fill(j: int) -> None:
        own = slice(ends[j], ends[j + 1])
        bases[j].fill(evaluate, starts[own], values[own])
        starts[own] += sum(sizes[:j])

    thread_map(fill, range(len(bases)))
    return Runs(starts, values, sum(sizes), n)
