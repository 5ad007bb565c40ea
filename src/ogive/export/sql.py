"""A model as one SELECT: its inputs, its linear predictor, any hidden layers, and its results."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ogive.data.arrays import LARGEST
from ogive.data.values import level_name
from ogive.errors import InputError, nearest
from ogive.export.dialects import DIALECTS, POSTGRESQL, SQLITE, Dialect
from ogive.export.inputs import features_of, require_columns
from ogive.export.query import Sql, column, joined, render, sql, sum_of
from ogive.export.sql_arithmetic import HUGE, Arithmetic, Real
from ogive.export.sql_inputs import Inputs
from ogive.expressions import Expression, interpreter, substitute
from ogive.families.logit import SIGMOID
from ogive.features.terms import Coded
from ogive.parameters import Parameters, level_effects
from ogive.types import Array

_FEATURES_AT_ONCE = 400  # before a running total, so that a stage need not hold them all
_NEGLIGIBLE = 1e-320  # a product of this size is a step away from underflow


class _Query:
    def __init__(self, model: Parameters, dialect: Dialect) -> None:
        self.model, self.dialect = model, dialect
        self.arithmetic = Arithmetic(dialect)
        self.inputs = Inputs(model, dialect)

    def linear_predictor(self) -> list[Sql]:
        """All of them are NULL in a row where Python would stop."""
        model, schema = self.model, self.model.schema
        value = interpreter(self.arithmetic.meanings() | self.inputs.meanings(), lambda _: True)
        expressions, weights = features_of(model)
        sums = self._layer(map(value, expressions), weights, model.intercept)
        for term, span in schema.of_kind(Coded):
            for k, effects in enumerate(level_effects(term, model.coef[:, span]).T):
                sums[k].append(self.inputs.by_level(term.name, effects, self.dialect.real))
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
                safe = self.arithmetic.weighable(x, _NEGLIGIBLE / min(sizes), most)
                for k in used:
                    sums[k].append(sql("{0} * {1}", self.dialect.real(own[k]), safe))
        return sums

    def results(self) -> list[Sql]:
        model, z = self.model, self.linear_predictor()
        link = partial(self._apply, model.family.inverse_link())
        if not model.family.has_classes:
            return [link(own)[0].sql for own in z]
        labels = [self._label(label) for label in model.classes.tolist()]
        if model.outputs == 1:
            cut = self.dialect.real(float(model.family.quantile(model.threshold)))
            template = "CASE WHEN {0} <= {1} THEN {2} WHEN {0} > {1} THEN {3} END"
            return [sql(template, *z, cut, *labels), *(own.sql for own in link(*z))]
        top = joined(z, ", ", self.dialect.greatest)
        tests = " ".join(f"WHEN {{{2 * k + 1}}} THEN {{{2 * k + 2}}}" for k in range(len(z)))
        pairs = [own for pair in zip(z, map(Sql, labels), strict=True) for own in pair]
        chosen = sql(f"CASE {{0}} {tests} END", top, *pairs)
        top, *z = (link(own)[0].sql for own in (top, *z))
        # Clipped, since PostgreSQL raises an error if a share of the total underflows.
        clipped = "exp(CASE WHEN {0} < -700 THEN -700 ELSE {0} END)"
        shares = [sql(clipped, sql("({0} - {1})", own, top)) for own in z]
        total = sum_of(shares)
        return [chosen, *(sql("{0} / {1}", own, total) for own in shares)]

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


def _require_distinct(names: Sequence[str], dialect: Dialect, mend: str) -> None:
    """DuckDB and SQLite ignore the case of ASCII letters in a name, even in quotes."""
    keys = [name.encode() if dialect is POSTGRESQL else name.encode().lower() for name in names]
    for key, count in Counter(keys).items():
        if count > 1:
            first, second, *_ = (name for name, own in zip(names, keys, strict=True) if own == key)
            raise InputError(f"{dialect.title} cannot tell {first!r} from {second!r}. {mend}")


def to_sql(model: Parameters, dialect: str, table: str, keep: Sequence[str]) -> str:
    dialect = "postgresql" if dialect == "postgres" else dialect
    if dialect not in DIALECTS:
        hint = nearest(dialect, DIALECTS, "dialects")
        raise InputError(f"{dialect!r} is not a known dialect. {hint}")
    require_columns(model, "SQL")
    engine, schema = DIALECTS[dialect], model.schema
    keep = list(dict.fromkeys([keep] if isinstance(keep, str) else keep))
    names = [*model.result_names, *["unseen"] * bool(schema.factors)]
    read = dict.fromkeys([*schema.inputs, *keep])
    _require_distinct(list(read), engine, "Rename one of these columns, and fit again.")
    _require_distinct(names, engine, "Rename one of these classes, and fit again.")
    clash = "The column cannot be kept, since a result has its name. Rename it."
    _require_distinct([*keep, *names], engine, clash)
    query = _Query(model, engine)
    values = [*map(query.inputs.column, keep), *query.results()]
    if schema.factors:
        values.append(sql("CASE WHEN {0} THEN 1 ELSE 0 END", query.inputs.unseen))
    results = dict(zip(map(engine.name, [*keep, *names]), values, strict=True))
    return render(results, ".".join(map(engine.name, table.split("."))), engine)
