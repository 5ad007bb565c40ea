"""Shape functions and group effects in SQL."""

from collections.abc import Callable
from functools import cache

import numpy as np

from ogive.export.dialects import POSTGRESQL
from ogive.export.query import Sql, sql
from ogive.export.sql_arithmetic import Real
from ogive.export.sql_inputs import Inputs
from ogive.features.groups import Grouping
from ogive.features.shapes import Axis, FactorAxis, NumberAxis, Shape
from ogive.types import Array

# PostgreSQL raises an error if a product underflows. These keep two fractions times a slope clear.
_LEAST_FRACTION, _LEAST_SLOPE = 1e-30, 1e-240


class Tables:
    def __init__(self, inputs: Inputs) -> None:
        self.inputs, self.dialect = inputs, inputs.dialect
        self._node, self._fraction = cache(self._node_on), cache(self._fraction_on)
        self._cell = cache(self._cell_of)

    def shape(self, shape: Shape, table: Array, spell: Callable[[float], str] | None = None) -> Sql:
        """`table` is one output's, with the nodes for unseen values. `spell` writes its numbers."""
        spell, axis = spell or self.dialect.real, shape.axes[0]
        if len(shape.axes) == 2:
            return self._pair(shape, table, spell)
        if isinstance(axis, FactorAxis):
            return self.inputs.by_level(axis.name, table[axis.nodes], spell)

        def value(node: int, fraction: str | None) -> str:
            slope = table[node + 1] - table[node] if fraction else 0
            if abs(slope) < _LEAST_SLOPE:
                return spell(table[node])
            return f"{spell(table[node])} + {fraction} * {spell(slope)}"

        return self._by_piece(axis, value)

    def _by_piece(self, axis: NumberAxis, result: Callable[[int, str | None], str]) -> Sql:
        """`result` takes a node, and where the piece slopes the fraction, as a template in x."""
        exact = self.dialect.exact_real
        tests = [("IS NULL", result(axis.size - axis.missing, None))]
        for spike, node in axis.spike_nodes.items():
            tests.append((f"= {exact(spike)}", result(node, None)))
        for j, knot in enumerate(axis.knots):
            is_flat = axis.steps or j == 0
            own = (
                result(j, None) if is_flat else result(j - 1, self._share(axis.knots[j - 1], knot))
            )
            tests.append((f"< {exact(knot)}", own))
        cases = "".join(f"\n    WHEN {{0}} {test} THEN {own}" for test, own in tests)
        last = result(axis.ordinary - 1, None)
        return sql(f"CASE{cases}\n    ELSE {last} END", self.inputs.values[axis.name])

    def _share(self, low: float, high: float) -> str:
        real, past = self.dialect.real, f"{{0}} - {self.dialect.exact_real(low)}"
        if self.dialect is POSTGRESQL:
            return f"GREATEST({past}, {real((high - low) * _LEAST_FRACTION)}) / {real(high - low)}"
        return f"({past}) / {real(high - low)}"

    def _node_on(self, axis: Axis) -> Sql:
        if isinstance(axis, NumberAxis):
            return self._by_piece(axis, lambda node, _: str(node))
        if axis.groups is None:
            return self.inputs.codes[axis.name]
        return self.inputs.by_level(axis.name, axis.nodes, str)

    def _fraction_on(self, axis: Axis) -> Sql | None:
        if isinstance(axis, FactorAxis) or axis.steps or len(axis.knots) < 2:
            return None
        return self._by_piece(axis, lambda _, fraction: fraction or self.dialect.real(0))

    def _cell_of(self, shape: Shape) -> Sql:
        first, second = map(self._node, shape.axes)
        return sql("({0} * {1} + {2})", first, str(shape.sizes[1] + 1), second)

    def _pair(self, shape: Shape, table: Array, spell: Callable[[float], str]) -> Sql:
        """a + u·b + v·(c + u·d), where u and v are the fractions, and the rest go by the cell."""
        cell, (u, v) = self._cell(shape), map(self._fraction, shape.axes)

        def along(values: Array) -> Sql:
            start = self.inputs.by_index(cell, values.ravel(), spell)
            if u is None:
                return start
            slope = self.inputs.by_index(cell, _slopes(values, shape.axes[0]).ravel(), spell)
            return sql("({0} + {1} * {2})", start, u, slope)

        if v is None:
            return along(table)
        return sql("({0} + {1} * {2})", along(table), v, along(_slopes(table.T, shape.axes[1]).T))

    def group_effect(self, grouping: Grouping, slope: int) -> Real:
        effects = grouping.table[slope]
        found = self.inputs.by_index(self.inputs.groups[grouping], effects, self.dialect.real)
        return Real.among(found, effects)


def _slopes(values: Array, axis: Axis) -> Array:
    """From each knot to the next, down the rows, and 0 at the other nodes."""
    assert isinstance(axis, NumberAxis)
    slopes, n = np.zeros(values.shape), len(axis.knots)
    slopes[: n - 1] = np.diff(values[:n], axis=0)
    return np.where(np.abs(slopes) < _LEAST_SLOPE, 0.0, slopes)
