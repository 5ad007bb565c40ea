"""What a model knows about its input columns, and how it turns them into features."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ogive.data import frames
from ogive.data.arrays import LARGEST, as_matrix, explain_bad_values, require_room
from ogive.data.blocks.design import Design
from ogive.data.dicts import with_keys
from ogive.data.memory import releasing
from ogive.data.table import Table
from ogive.errors import InputError, listed, nearest
from ogive.expressions import LEAVES, NUMPY, Expression, interpreter
from ogive.features.groups import Grouping
from ogive.features.inputs import Factor, Number
from ogive.features.pictures import PictureShape, as_pixels
from ogive.features.shapes import Shape, ShapeDesign, ShapeLayout
from ogive.features.terms import Coded, Numeric, Term, Words, columns_in, inputs_of, width
from ogive.features.undefined import explain_undefined
from ogive.types import Array

_INTEGERS_FROM = 8_000_000  # values. With fewer, the saving is not worth compiling more kernels.


@dataclass(frozen=True)
class Schema:
    """With no `terms`, the input is a matrix of numbers and each column is a feature."""

    n_inputs: int
    input_names: tuple[str, ...] | None = None
    terms: tuple[Term, ...] | None = None
    numbers: tuple[Number, ...] = ()
    factors: tuple[Factor, ...] = ()
    offset: Expression | None = None
    unseen: str = "mean"
    picture: PictureShape | None = None
    ticks: bool = False  # format 1 read an array of dates or durations in its own unit, not in days
    groups: tuple[Grouping, ...] = ()  # their effects are known, so a design has them in its offset

    @property
    def inputs(self) -> list[str]:
        return list(self.input_names or (f"x{j}" for j in range(self.n_inputs)))

    @property
    def names(self) -> list[str]:
        """A name for each coefficient."""
        return self.inputs if self.terms is None else [n for t in self.terms for n in t.names]

    @cached_property
    def spans(self) -> list[tuple[Term, slice]]:
        """Each term, and where its coefficients are."""
        terms = self.terms
        if terms is None:
            terms = tuple(Numeric(name, (name,), (("number", name),)) for name in self.inputs)
        ends = np.cumsum([0, *map(width, terms)]).tolist()
        return [(term, slice(a, b)) for term, a, b in zip(terms, ends, ends[1:], strict=False)]

    @property
    def width(self) -> int:
        if self.terms is None:
            return self.n_inputs
        return self.spans[-1][1].stop if self.terms else 0

    def of_kind(self, kind: type) -> list[tuple[Any, slice]]:
        """The spans of one kind of term, in a design's order: larger factors come later."""
        return self._by_kind[kind]

    @cached_property
    def _by_kind(self) -> dict[type, list[tuple[Any, slice]]]:
        kinds: tuple[type, ...] = Numeric, Coded, Words, Shape
        spans = {kind: [s for s in self.spans if isinstance(s[0], kind)] for kind in kinds}
        spans[Coded].sort(key=lambda span: width(span[0]))
        return spans

    @cached_property
    def order(self) -> Array:
        """The coefficient that belongs to each column of a design."""
        if self.terms is None:
            return np.arange(self.n_inputs)
        spans = [span for kind in (Numeric, Coded, Words) for _, span in self.of_kind(kind)]
        starts, stops = np.array([(s.start, s.stop) for s in spans], np.intp).reshape(-1, 2).T
        sizes = stops - starts
        return np.arange(sizes.sum()) + np.repeat(stops - np.cumsum(sizes), sizes)

    @cached_property
    def n_numeric(self) -> int:
        """How many of a design's first columns are numbers."""
        if self.terms is None:
            return self.n_inputs
        return sum(span.stop - span.start for _, span in self.of_kind(Numeric))

    @property
    def shapes(self) -> list[tuple[Shape, slice]]:
        return [] if self.terms is None else self._by_kind[Shape]

    @cached_property
    def layout(self) -> ShapeLayout:
        """For a schema that has shapes."""
        return ShapeLayout(self.shapes, self.width)

    @property
    def expressions(self) -> list[Expression]:
        """All that is computed: the numeric features, the offset, and the groups' slopes."""
        trees = [
            e for term in self.terms or () if isinstance(term, Numeric) for e in term.expressions
        ]
        slopes = [slope for grouping in self.groups for slope in grouping.slopes]
        return [*trees, *([self.offset] if self.offset else []), *slopes]

    @property
    def flags_unseen(self) -> bool:
        """Whether a row can get the mean effect for a value that training never saw."""
        return bool(self.factors or (self.shapes and self.layout.never_missing))

    @property
    def fixed_inputs(self) -> set[str]:
        """The columns that the terms and the offset read."""
        names = {name for term, _ in self.spans for name in inputs_of(term)}
        return names.union(columns_in([self.offset] if self.offset else []))

    def encodes_like(self, other: Schema) -> bool:
        """Whether both make the same design from rows that lack no number and have known levels."""
        if self.terms is None or other.terms is None:
            return self.terms is other.terms
        return (
            [factor.levels for factor in self.factors]
            == [factor.levels for factor in other.factors]
            and [(t.name, s) for t, s in self.spans] == [(t.name, s) for t, s in other.spans]
            and all(self.of_kind(kind) == other.of_kind(kind) for kind in (Numeric, Words))
            and self.offset == other.offset
        )

    def with_spellings(self, spellings: Mapping[str, Mapping[str, str]]) -> Schema:
        """`spellings` has, by column, the level that each other spelling stands for."""
        if not spellings or self.terms is None:
            return self
        factors = {
            own.name: replace(own, variants=tuple(spellings.get(own.name, {}).items()))
            for own in self.factors
        }
        terms = (
            replace(t, factor=factors[t.name]) if isinstance(t, Coded) else t for t in self.terms
        )
        return replace(self, terms=tuple(terms), factors=tuple(factors.values()))

    def transform(self, data: Any) -> Any:
        """Users' data as a matrix or a `Design`."""
        return self.encode(self.read(data))

    def encode(self, inputs: Any) -> Any:
        return inputs if self.terms is None else self.design(inputs)

    def read(self, data: Any, owner: str = "the model") -> Any:
        """Users' data as a matrix, or as a `Table` if it has yet to be encoded."""
        if self.picture is not None:
            data = as_pixels(data, self.picture)
        if self.ticks and isinstance(data, np.ndarray) and data.dtype.kind in "Mm":
            data = data.astype(float)
        if self.terms is not None:
            return self.table(data, owner)
        if type(data) is not np.ndarray and frames.is_frame(data := frames.collected(data)):
            data = self._matrix_of_frame(data, owner)
        return self._counted(as_matrix(data), owner)

    def _counted(self, matrix: Any, owner: str) -> Any:
        if matrix.shape[1] != self.n_inputs:
            raise InputError(
                f"X has {matrix.shape[1]} features, but {owner} is expecting {self.n_inputs} "
                "features as input. Pass the columns that it was fitted on."
            )
        return matrix

    def _matrix_of_frame(self, frame: Any, owner: str) -> Any:
        names = frames.column_names(frame)
        by_position = self._goes_by_position(names)
        if by_position or tuple(names) == self.input_names:
            if (matrix := frames.plain_numbers(frame)) is not None:
                return matrix
        table = frames.as_table(frame) if by_position else self.table(frame, owner)
        columns = table.columns if by_position else self.inputs
        return np.array([Number(name).read(table) for name in columns], float).T

    def _goes_by_position(self, labels: list[Any]) -> bool:
        """Whether the model or the frame has no names to match."""
        if self.input_names is not None:
            return frames.are_positions(labels) and set(map(str, labels)).isdisjoint(self.inputs)
        if not frames.are_positions(labels) and set(labels) == set(range(len(labels))):
            raise InputError(
                f"The model knows its columns by position, but these are numbered {listed(labels)}"
                ". Pass X.sort_index(axis=1) to go by their numbers, or X.to_numpy() to keep "
                "their order."
            )
        return True

    def table(self, data: Any, owner: str = "the model") -> Table:
        """The input columns: by name from a frame, and by position from an array."""
        data = frames.collected(data)
        if isinstance(data, dict) and self.input_names is not None:
            data = with_keys(data, self.input_names)
        elif not isinstance(data, Table) and (
            not frames.is_frame(data) or self._goes_by_position(frames.column_names(data))
        ):
            matrix = self._counted(frames.as_any_matrix(data), owner)
            return frames.table_of_array(matrix, self.inputs)
        table = frames.as_table(data, self.inputs)
        if absent := [name for name in self.inputs if name not in table.columns]:
            others = [n for n in map(str, frames.column_names(data)) if n not in self.inputs]
            hint = nearest(absent[0], others) if others else "Add them."
            raise InputError(
                f"The data lacks the columns {listed(absent)}, which the fit used. {hint}"
            )
        return table

    def design(self, table: Table, places: Any = None, single: bool = False) -> Design:
        """`places` has the rows' numbers in the user's data, for a message. With `single`, numbers
        that are ready in float32 stay so, which spares a fit a copy and halves its passes."""
        n, expressions = table.n_rows, [e for t, _ in self.of_kind(Numeric) for e in t.expressions]
        require_room(n, len(expressions))
        ready = self._numbers_as_read(table, expressions) if table.floats else None
        if ready is None:
            kind = _design_type(table, expressions) if table.movable else np.float64
            design = Design(np.empty((n, len(expressions)), kind, "F"))
        else:
            stays = single and ready.dtype == np.float32
            design, expressions = Design(ready if stays else ready.astype(float, copy=False)), []
        codes = {}
        for factor in self.factors:
            codes[factor.name], unseen = factor.read(table)
            if unseen:
                _note_unseen(design, factor.name, unseen, codes[factor.name] == len(factor.levels))
        evaluate = self.evaluator(table, codes)
        with np.errstate(all="ignore"):
            steps = enumerate(expressions)
            for j, expression in releasing(steps, 8 * n) if table.movable else steps:
                design.numbers[:, j] = evaluate(expression)
                if table.movable and expression[0] == "number":
                    table.move(expression[1], design.numbers[:, j])
            design.offset = evaluate(self.offset) + np.zeros(n) if self.offset else None
        if self.offset and design.offset is not None:
            explain_undefined("The offset", [self.offset], lambda _: design.offset, table, places)
            explain_bad_values(design.offset[:, None], ["the offset"])
        for term, _ in self.of_kind(Coded):
            design.codes.append(codes[term.name])
            design.sizes.append(len(term.factor.levels))
            design.references.append(term.reference)
        design.words = [term.text.read(table) for term, _ in self.of_kind(Words)]
        for grouping in self.groups:
            effects = self.group_effects(grouping, table, codes, design)
            design.offset = effects if design.offset is None else design.offset + effects
        return self._with_shapes(design, table, codes) if self._by_kind[Shape] else design

    def group_effects(
        self, grouping: Grouping, table: Table, codes: dict[str, Array], design: Design
    ) -> Array:
        """Each row's. The design is told of combinations of levels that are new."""
        groups, evaluate = grouping.locate(codes), self.evaluator(table, codes)
        if grouping.cells is not None and (rows := groups == len(grouping.effects)).any():
            _note_unseen(design, grouping.name, grouping.new_cells(codes, rows), rows)
        with np.errstate(all="ignore"):
            slopes = zip(grouping.table, grouping.slopes, strict=True)
            total: Any = sum(effects[groups] * evaluate(slope) for effects, slope in slopes)
        if not np.isfinite(total).all():
            title = f"A slope within {grouping.name}"
            explain_undefined(title, grouping.slopes, self.row_values(table), table)
            explain_bad_values(total[:, None], [f"the effect of {grouping.name}"])
        return total

    def _with_shapes(self, design: Design, table: Table, codes: dict[str, Array]) -> ShapeDesign:
        numbers = {number.name: number for number in self.numbers}
        values = {name: numbers[name].values(table) for name in self.layout.number_names}
        for name in self.layout.never_missing:
            if len(own := values[name]) and math.isnan(own.min() if len(own) > 1 else own[0]):
                rows = np.isnan(own)
                _note_unseen(design, name, {None: int(rows.sum())}, rows)
        return ShapeDesign(**vars(design), values=values, levels=codes)

    def _numbers_as_read(self, table: Table, expressions: list[Expression]) -> Array | None:
        """The design's numbers with no work for each column, if the table has just that matrix."""
        if any(own[0] != "number" for own in expressions):
            return None
        if any(number.date or number.time for number in self.numbers):
            return None
        matrix = table.as_read([own[1] for own in expressions])
        if matrix is None or np.isnan(matrix.min(initial=0)):
            return None
        return matrix

    def evaluator(self, table: Table, codes: dict[str, Array]) -> Callable[[Expression], Any]:
        numbers = {number.name: number for number in self.numbers}
        factors = {factor.name: factor for factor in self.factors}
        meanings: dict[str, Any] = {
            "constant": np.float64,
            "number": lambda name: numbers[name].read(table).astype(float, copy=False),
            "missing": lambda name: np.isnan(numbers[name].values(table)) * 1.0,
            "lookup": lambda name, values: factors[name].with_mean(values)[codes[name]],
        }
        # Keeping a converted column takes memory, which only pays where products use it again.
        reused = ("number",) if self.n_numeric > 2 * len(numbers) else ()
        return interpreter(
            NUMPY | meanings, lambda e: e[0] in reused or (e[0] == "power" and e[1][0] in LEAVES)
        )

    def row_values(self, table: Table) -> Callable[[Expression], Array]:
        """Gives an expression's value in every row, even if it is constant or undefined."""
        codes = {factor.name: factor.read(table)[0] for factor in self.factors}
        evaluate = np.errstate(all="ignore")(self.evaluator(table, codes))
        return lambda expression: np.broadcast_to(evaluate(expression), table.n_rows)

    def explain_transforms(self, table: Table, places: Any = None) -> None:
        """Raise an error that locates any row in which a formula's term has no value."""
        evaluate = self.row_values(table)
        for term, _ in self.of_kind(Numeric):
            if term.parts:
                title = f"The term {term.name}"
                explain_undefined(title, term.expressions, evaluate, table, places)

    def explain_bad_values(self, features: Any) -> None:
        """Raise an error that locates any value that cannot be used."""
        if not isinstance(features, Design):
            explain_bad_values(features, self.inputs)
        elif not np.abs(features.numbers).max(initial=0) <= LARGEST:
            names = [name for term, _ in self.of_kind(Numeric) for name in term.names]
            explain_bad_values(features.numbers, names)


def _note_unseen(design: Design, name: str, counts: dict[str | None, int], rows: Array) -> None:
    if counts:
        design.unseen[name] = design.unseen.get(name, {}) | counts
    design.has_unseen = rows if design.has_unseen is None else rows | design.has_unseen


def _design_type(table: Table, expressions: list[Expression]) -> Any:
    """float64, unless a large table that the design takes over has only short integers."""
    if table.n_rows * len(expressions) < _INTEGERS_FROM:
        return np.float64
    if any(expression[0] != "number" for expression in expressions):
        return np.float64
    types = {getattr(table.column(expression[1]), "dtype", None) for expression in expressions}
    short = [np.dtype(own) for own in (np.int8, np.uint8, np.int16, np.uint16, np.int32)]
    return np.result_type(np.int16, *types) if types <= set(short) else np.float64
