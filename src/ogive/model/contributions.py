"""Each row's contributions: its linear predictor, shared out among columns and pairs."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.sparse import coo_array

from ogive.data.arrays import as_row_values, require_room
from ogive.data.blocks.block import ranges
from ogive.data.table import Table
from ogive.explanation.baseline import baseline_of
from ogive.explanation.contributors import BASELINE, OFFSET, Contributors, require_additive
from ogive.features.shapes import Shape, ShapeDesign
from ogive.features.terms import Coded, Words
from ogive.model.shape_values import shape_values
from ogive.parameters import Parameters
from ogive.types import Array

_VALUES_AT_ONCE = 5_000_000  # so that each part of large data is large enough for the kernels


class Explainer:
    """It takes rows as `Schema.read` gives them, and leaves it to prediction to check them."""

    def __init__(self, model: Parameters) -> None:
        require_additive(model)
        self.model, self.schema = model, model.schema
        if self.schema.terms is None:  # a matrix may have millions of columns
            self.means = baseline_of(model)
            self.names = [f"`{n}`" if n in (BASELINE, OFFSET) else n for n in self.schema.inputs]
            self.baseline = model.intercept + model.coef @ self.means
            self.sizes = np.abs(model.coef * self.means)
            return
        found = Contributors(model)
        self.each, self.baseline = found.each, found.baseline
        self.names = [own.name for own in self.each]
        self.sizes = np.reshape([own.size for own in self.each], (-1, model.outputs)).T
        self._centres = np.reshape([own.centre for own in self.each], (-1, model.outputs)).T
        self._weights = self._number_weights()

    def _number_weights(self) -> Any:
        """From a design's numbers to (outputs × contributors)."""
        outputs, m = self.sizes.shape
        places = [(c, j) for c, own in enumerate(self.each) for j in own.features]
        weights = [weight for own in self.each for weight in own.features.values()]
        rows, columns = np.array(places, np.intp).reshape(-1, 2).T
        where = (rows[:, None] + m * np.arange(outputs)).ravel(), columns.repeat(outputs)
        return coo_array((np.ravel(weights), where), (outputs * m, self.schema.n_numeric)).tocsr()

    def parts(self, inputs: Any) -> Iterator[tuple[slice, Array]]:
        """Ranges of rows, each with its contributions: (outputs, contributors, rows)."""
        for rows in ranges(inputs.shape[0], _VALUES_AT_ONCE // (self.sizes.size + 1)):
            yield (
                rows,
                (self._of_matrix if self.schema.terms is None else self._of_table)(inputs[rows]),
            )

    def _of_matrix(self, X: Any) -> Array:
        X = X.toarray() if hasattr(X, "toarray") else np.asarray(X)
        return self.model.coef[:, :, None] * (X - self.means).T

    def _of_table(self, table: Table) -> Array:
        schema, coef = self.schema, self.model.coef
        design = schema.design(table)
        values = (self._weights @ design.numbers.T).reshape(*self.sizes.shape, table.n_rows)
        values -= self._centres[:, :, None]
        names = [term.name for term, _ in schema.of_kind(Coded)]
        codes = dict(zip(names, design.codes, strict=True))
        tabled: dict[Any, Array] = {}
        for words, (_, span) in zip(design.words, schema.of_kind(Words), strict=True):
            tabled[span.start] = (words @ coef[:, span].T).T
        if isinstance(design, ShapeDesign):
            starts = (span.start for _, span in schema.of_kind(Shape))
            each = shape_values(schema.layout, design, coef, apart=True)
            tabled |= dict(zip(starts, each, strict=True))
        slopes = self._slopes(table) if schema.groups else {}
        for c, own in enumerate(self.each):
            for name, effects in own.levels.items():
                values[:, c] += effects.T[:, codes[name]]
            for _, span in own.spans:
                values[:, c] += tabled[span.start]
            for slope in own.slopes:
                values[0, c] += slopes[slope]
        return values

    def _slopes(self, table: Table) -> dict[Any, Array]:
        codes = {factor.name: factor.read(table)[0] for factor in self.schema.factors}
        evaluate, found = np.errstate(all="ignore")(self.schema.evaluator(table, codes)), {}
        for grouping in self.schema.groups:
            groups = grouping.locate(codes)
            for j, slope in enumerate(grouping.slopes):
                found[grouping, j] = grouping.table[j, groups] * evaluate(slope)
        return found

    def columns(self, inputs: Any, offset: Any = None) -> list[dict[str, Array]]:
        """For each output, columns that add up to its linear predictor."""
        n, schema = inputs.shape[0], self.schema
        mend = "Explain fewer rows at a time, or ask for their reasons."
        require_room(n, self.sizes.size, "The contributions in ", mend)
        values = np.empty((*self.sizes.shape, n))
        for rows, part in self.parts(inputs):
            values[:, :, rows] = part
        offsets = np.zeros((len(values), n))
        if schema.offset:
            offsets += schema.row_values(inputs)(schema.offset)
        if offset is not None:
            offsets += np.atleast_2d(as_row_values(offset, n, "offset", columns=True).T)
        has_offset = bool(schema.offset) or offset is not None
        return [
            dict(zip(self.names, own, strict=True))
            | ({OFFSET: offsets[k]} if has_offset else {})
            | {BASELINE: np.full(n, self.baseline[k])}
            for k, own in enumerate(values)
        ]
