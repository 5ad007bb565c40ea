"""A model as one SELECT: its inputs, its linear predictor, any hidden layers, and its results."""

from collections.abc import Iterable, Sequence
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

from ogive.data.arrays import LARGEST
from ogive.data.values import level_name
from ogive.explanation.contributors import Contributor, Contributors
from ogive.explanation.ranking import NEGLIGIBLE, Ranking, compared
from ogive.export.dialects import SQLITE, Dialect
from ogive.export.inputs import features_of, require_columns
from ogive.export.query import Sql, column, joined, sql, sum_of
from ogive.export.splines import with_splines_merged
from ogive.export.sql_arithmetic import HUGE, TINY, Arithmetic, Real, without_nan
from ogive.export.sql_inputs import Inputs
from ogive.export.sql_reasons import by_place, first_greatest, reasons
from ogive.export.sql_tables import Tables
from ogive.export.statement import Statement
from ogive.expressions import ONE, Expression, interpreter, substitute
from ogive.families.logit import SIGMOID
from ogive.features.groups import Grouping
from ogive.features.shapes import Shape
from ogive.features.terms import Coded, width
from ogive.parameters import Parameters, level_effects
from ogive.types import Array

_FEATURES_AT_ONCE = 400  # before a running total, so that a stage need not hold them all
_MOST_SLOPES = 1e6  # of groups, which may each take that share of the largest double
_UNDERFLOWING = 1e-320  # a product of this size is a step away from underflow


class _Query:
    def __init__(self, model: Parameters, dialect: Dialect) -> None:
        self.model, self.dialect = model, dialect
        self.arithmetic = Arithmetic(dialect)
        self.inputs = Inputs(model, dialect)
        self.tables, meanings = Tables(self.inputs), self.arithmetic.meanings()
        self.value = interpreter(meanings | self.inputs.meanings(), lambda _: True)
        self._shape, self._slope = cache(self._shape_values), cache(self._slope_value)

    def _shape_values(self, shape: Shape, start: int) -> list[Sql]:
        table = shape.table(self.model.coef[:, start : start + width(shape)])
        return [self.tables.shape(shape, own) for own in np.moveaxis(table, -1, 0)]

    def _slope_value(self, grouping: Grouping, j: int) -> Sql:
        effect, slope = self.tables.group_effect(grouping, j), grouping.slopes[j]
        if slope == ONE:
            return effect.sql
        product = self.arithmetic.meanings()["multiply"](effect, self.value(slope))
        return self.arithmetic.weighable(product, TINY, HUGE / _MOST_SLOPES)

    @cached_property
    def linear_predictor(self) -> list[Sql]:
        """All of them are NULL in a row where Python would stop."""
        model, schema, value = self.model, self.model.schema, self.value
        expressions, weights = with_splines_merged(*features_of(model))
        sums = self._layer(map(value, expressions), weights, model.intercept)
        for term, span in schema.of_kind(Coded):
            for k, effects in enumerate(level_effects(term, model.coef[:, span]).T):
                sums[k].append(self.inputs.by_level(term.name, effects, self.dialect.real))
        for shape, span in schema.shapes:
            for terms, own in zip(sums, self._shape(shape, span.start), strict=True):
                terms.append(own)
        sums[0] += [self._slope(own, j) for own in schema.groups for j in range(len(own.slopes))]
        z = list(map(sum_of, sums))
        # A feature that is not finite spoils a sum, unless all of its weights are zero.
        finite = [*z, *(value(expressions[j]).sql for j in np.flatnonzero(~weights.any(axis=0)))]
        for weights, biases in model.layers:
            units = [self._apply([SIGMOID], own)[0] for own in z]
            z = list(map(sum_of, self._layer(units, weights, biases)))
        if schema.offset:
            template = "CASE WHEN abs({0}) <= {1} THEN {0} END"
            offset = sql(template, value(schema.offset).sql, self.dialect.real(LARGEST))
            z = [sum_of([own, offset]) for own in z]
        conditions = [sql("abs({0}) <= {1}", own, self.dialect.real(HUGE)) for own in finite]
        usable = joined([*conditions, *self.inputs.conditions], " AND ")
        return [sql("CASE WHEN {0} THEN {1} END", usable, own) for own in z]

    def _layer(self, inputs: Iterable[Real], weights: Array, biases: Array) -> list[list[Sql]]:
        """Each output's terms. Neither their sum, nor the difference of two sums, can overflow."""
        sums = [[Sql(self.dialect.real(bias))] for bias in biases]
        for j, (x, own) in enumerate(zip(inputs, weights.T, strict=True), 1):
            if j % _FEATURES_AT_ONCE == 0:
                sums = [[column(sum_of(terms))] for terms in sums]
            if used := np.flatnonzero(own).tolist():
                sizes = np.abs(own[used]).tolist()
                most = min(HUGE / 8 / weights.shape[1] / max(sizes), HUGE)
                safe = self.arithmetic.weighable(x, _UNDERFLOWING / min(sizes), most)
                for k in used:
                    sums[k].append(sql("{0} * {1}", self.dialect.real(own[k]), safe))
        return sums

    def results(self) -> list[Sql]:
        model, z = self.model, self.linear_predictor
        link = partial(self._apply, model.family.inverse_link())
        if not model.family.has_classes:
            return [link(own)[0].sql for own in z]
        labels = [self._label(label) for label in model.classes.tolist()]
        if model.family.is_ordered:
            shares = [without_nan(own, self.dialect) for own in link(*z)]
            return [by_place(first_greatest(shares, self.dialect), list(map(Sql, labels))), *shares]
        if model.outputs == 1:
            cut = self.dialect.real(float(model.family.quantile(model.threshold)))
            template = "CASE WHEN {0} <= {1} THEN {2} WHEN {0} > {1} THEN {3} END"
            return [sql(template, *z, cut, *labels), *(own.sql for own in link(*z))]
        top = joined(z, ", ", self.dialect.greatest)
        chosen = by_place(first_greatest(z, self.dialect), list(map(Sql, labels)))
        top, *z = (link(own)[0].sql for own in (top, *z))
        # Clipped, since PostgreSQL raises an error if a share of the total underflows.
        clipped = "exp(CASE WHEN {0} < -700 THEN -700 ELSE {0} END)"
        shares = [sql(clipped, sql("({0} - {1})", own, top)) for own in z]
        total = sum_of(shares)
        return [chosen, *(sql("{0} / {1}", own, total) for own in shares)]

    def reasons(self, ranking: Ranking) -> list[Sql]:
        model, z, real = self.model, self.linear_predictor, self.dialect.real
        contributors, expressions = Contributors(compared(model)).each, features_of(model)[0]
        values: list[Sql] = []
        floors: list[Sql] = []
        output = None if ranking.output is not None else first_greatest(z, self.dialect)
        for own in contributors:
            by_output = self._contribution(own, expressions)
            floor = [Sql(real(NEGLIGIBLE * size)) for size in own.size]
            for found, choices in ((values, by_output), (floors, floor)):
                found.append(by_place(output, choices) if output else choices[ranking.output or 0])
        names = [own.name for own in contributors]
        return reasons(ranking, names, values, floors, z[0], self.dialect)

    def _contribution(self, own: Contributor, expressions: list[Expression]) -> list[Sql]:
        """For each output. Where classes are compared, all but the shapes have been centred."""
        weights = np.reshape([*own.features.values()], (-1, len(own.centre))).T
        sums = self._layer((self.value(expressions[j]) for j in own.features), weights, -own.centre)
        for name, effects in own.levels.items():
            for terms, by_level in zip(sums, effects.T, strict=True):
                terms.append(self.inputs.by_level(name, by_level, self.dialect.real))
        for shape, span in own.spans:
            values = self._shape(shape, span.start)
            if self.model.family.outputs_are_coupled:
                mean = sql("({0} / {1})", sum_of(values), self.dialect.real(len(values)))
                values = [sql("({0} - {1})", value, mean) for value in values]
            for terms, value in zip(sums, values, strict=True):
                terms.append(value)
        sums[0] += [self._slope(*slope) for slope in own.slopes]
        return list(map(sum_of, sums))

    def _apply(self, functions: Sequence[Expression], z: Sql) -> list[Real]:
        return substitute(self.arithmetic.meanings(), functions, Real(z, may_be_nan=False))

    def _label(self, label: Any) -> str:
        if isinstance(label, bool):
            return str(label).upper()
        if isinstance(label, float):
            return self.dialect.exact_real(label)
        if isinstance(label, int) and (abs(label) < 2**63 or self.dialect is not SQLITE):
            return f"({label})"
        return self.dialect.string(level_name(label))


def to_sql(
    model: Parameters, dialect: str, table: str, keep: Sequence[str], ranking: Ranking | None = None
) -> str:
    require_columns(model, "SQL")
    statement = Statement(model.schema, dialect, keep, model.result_names, ranking)
    query = _Query(model, statement.dialect)
    results, ranked = query.results(), query.reasons(ranking) if ranking else []
    return statement.text(query.inputs, results, ranked, table)
