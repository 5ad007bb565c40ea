"""A model as one SELECT. Each stage is a subquery: inputs, margins, any hidden layers, results."""

import math
from collections.abc import Sequence
from typing import Any

from ogive.data.table import level_name
from ogive.errors import InputError, nearest
from ogive.export.dialects import (
    DIALECTS,
    TEMPLATES,
    by_level,
    case_of,
    exp_of,
    quoted,
    real,
    sigmoid_of,
    sum_of,
)
from ogive.export.inputs import numbers_of, require_columns
from ogive.features.expressions import interpreter
from ogive.features.inputs import Factor, Number
from ogive.features.terms import Coded, Numeric
from ogive.model import links
from ogive.model.margins import level_effects
from ogive.model.model import Model
from ogive.types import Array


class _Query:
    def __init__(self, model: Model, dialect: str, table: str, keep: Sequence[str]) -> None:
        self.model, self.title, self.dialect = model, dialect, DIALECTS[dialect]
        self.text = ".".join(map(self.name, table.split(".")))
        self.carried = {f"k{j}": f"t.{self.name(name)}" for j, name in enumerate(keep)}
        self.numbers = {number.name: number for number in numbers_of(model)}
        self.factors = {factor.name: factor for factor in model.schema.factors}
        self.aliases = {name: f"n{j}" for j, name in enumerate(self.numbers)}
        self.codes = {name: f"f{j}" for j, name in enumerate(self.factors)}

    def name(self, name: str) -> str:
        if len(name.encode()) > self.dialect.longest_name:
            raise InputError(
                f"{self.title} would cut the name {name!r} to {self.dialect.longest_name} bytes. "
                "Shorten it."
            )
        return quoted(name, '"')

    def string(self, text: str) -> str:
        if self.title == "postgresql" and "\\" in text:  # right whatever the server's settings
            return "E" + quoted(text.replace("\\", "\\\\"), "'")
        return quoted(text, "'")

    def select(self, columns: dict[str, str]) -> str:
        if len(columns) > self.dialect.most_columns:
            raise InputError(
                f"{self.title} cannot express {len(columns):,} columns in one SELECT. Use duckdb."
            )
        listing = ",\n".join(f"  {value} AS {name}" for name, value in columns.items())
        return f"SELECT\n{listing}\nFROM {self.text} AS t"

    def stage(self, columns: dict[str, str]) -> list[str]:
        self.text = f"(\n{self.select(self.carried | columns)}{self.dialect.fence}\n)"
        self.carried = {name: name for name in self.carried}
        return list(columns)

    def _number(self, number: Number) -> str:
        return (self.dialect.days if number.date else self.dialect.number).format(
            f"t.{self.name(number.name)}"
        )

    def _code(self, factor: Factor) -> str:
        column, unseen = f"t.{self.name(factor.name)}", len(factor.levels)
        levels = {level: code for level, code in factor.exact.items() if level is not None}
        if factor.numeric:
            column = self.dialect.number.format(column)
            known = case_of(
                column, {real(float(level)): code for level, code in levels.items()}, unseen
            )
        else:
            text, loose = f"CAST({column} AS TEXT)", dict(factor.loose)
            if levels.keys() <= {"False", "True"}:  # SQLite's flags are 0 and 1
                loose |= {str(int(level == "True")): code for level, code in levels.items()}
            loosely = case_of(
                f"lower(trim({text}))", {self.string(s): code for s, code in loose.items()}, unseen
            )
            known = case_of(text, {self.string(s): code for s, code in levels.items()}, loosely)
        return f"CASE WHEN {column} IS NULL THEN {factor.exact.get(None, unseen)} ELSE {known} END"

    def margins(self) -> list[str]:
        model, schema = self.model, self.model.schema
        inputs = {self.aliases[n]: self._number(own) for n, own in self.numbers.items()}
        inputs |= {self.codes[n]: self._code(own) for n, own in self.factors.items()}
        self.stage(inputs or {"one": "1"})
        as_sql = interpreter(self._meanings(), lambda _: True)
        sums = [self._terms(as_sql, *own) for own in zip(model.coef, model.intercept, strict=True)]
        if self.factors:
            unseen = " OR ".join(f"{self.codes[f.name]} = {len(f.levels)}" for f in schema.factors)
            self.carried["unseen"] = f"CASE WHEN {unseen} THEN 1 ELSE 0 END"
            if schema.unseen == "error":  # a NULL term makes the result NULL
                sums = [[*terms, f"CASE WHEN NOT ({unseen}) THEN 0 END"] for terms in sums]
        z = self.stage({f"z{k}": sum_of(terms) for k, terms in enumerate(sums)})
        for weights, biases in model.layers:
            z = self._layer(z, weights, biases)
        return z

    def _meanings(self) -> dict[str, Any]:
        def number(name: str) -> str:
            alias, fill = self.aliases[name], self.numbers[name].fill
            return alias if fill is None else f"COALESCE({alias}, {real(fill)})"

        def lookup(name: str, values: Any) -> str:
            return by_level(self.codes[name], self.factors[name].with_mean(values))

        return {name: template.format for name, template in TEMPLATES.items()} | {
            "constant": real,
            "number": number,
            "missing": lambda name: f"CAST({self.aliases[name]} IS NULL AS INTEGER)",
            "lookup": lookup,
        }

    def _terms(self, as_sql: Any, coef: Array, intercept: float) -> list[str]:
        schema, terms = self.model.schema, [f"CAST({real(intercept)} AS DOUBLE PRECISION)"]
        if schema.offset and not self.model.layers:
            terms.append(as_sql(schema.offset))
        for term, span in schema.spans:
            if isinstance(term, Numeric):
                pairs = zip(coef[span], term.expressions, strict=True)
                terms.extend(f"{real(w)} * {as_sql(e)}" for w, e in pairs if w)
            elif isinstance(term, Coded):
                effects = level_effects(term, coef[None, span])[:, 0]
                terms.append(by_level(self.codes[term.name], effects))
        return terms

    def _layer(self, z: list[str], weights: Array, biases: Array) -> list[str]:
        units = self.stage({f"a{k}": sigmoid_of(own) for k, own in enumerate(z)})
        rows = (
            [real(b), *(f"{real(w)} * {a}" for w, a in zip(row, units, strict=True))]
            for row, b in zip(weights, biases, strict=True)
        )
        return self.stage({f"z{k}": sum_of(terms) for k, terms in enumerate(rows)})

    def results(self, z: list[str]) -> dict[str, str]:
        model = self.model
        if model.kind == "linear":
            return dict(zip(model.result_names, z, strict=True))
        labels = [self._label(label) for label in model.classes.tolist()]
        if model.kind == "binomial":
            chosen = case_of(
                f"z0 > {real(links.threshold_margin(model.threshold))}",
                {"TRUE": labels[1], "FALSE": labels[0]},
            )
            return dict(
                zip(
                    model.result_names, [chosen, sigmoid_of("(-z0)"), sigmoid_of("z0")], strict=True
                )
            )
        self.stage({own: own for own in z} | {"top": self._greatest(z)})
        self.carried["chosen"] = case_of(
            f"top + 0 * ({sum_of(z)})", dict(zip(z, labels, strict=True))
        )
        shares = self.stage(
            {
                f"e{k}": sigmoid_of(own) if model.kind == "ovr" else exp_of(f"({own} - top)")
                for k, own in enumerate(z)
            }
        )
        self.stage({own: own for own in shares} | {"total": sum_of(shares)})
        return dict(
            zip(model.result_names, ["chosen", *(f"{own} / total" for own in shares)], strict=True)
        )

    def _greatest(self, z: list[str]) -> str:
        groups = (
            [self._greatest(z[i : i + 100]) for i in range(0, len(z), 100)] if len(z) > 100 else z
        )
        return f"{self.dialect.greatest}({', '.join(groups)})" if len(groups) > 1 else groups[0]

    def _label(self, label: Any) -> str:
        if isinstance(label, bool):
            return str(label).upper()
        return (
            f"({label!r})"
            if isinstance(label, int | float) and math.isfinite(label)
            else self.string(level_name(label))
        )


def to_sql(
    model: Model, dialect: str = "duckdb", table: str = "data", keep: Sequence[str] = ()
) -> str:
    dialect = "postgresql" if dialect == "postgres" else dialect
    if dialect not in DIALECTS:
        raise InputError(
            f"{dialect!r} is not a known dialect. {nearest(dialect, DIALECTS, 'dialects')}"
        )
    require_columns(model, "SQL")
    keep = [keep] if isinstance(keep, str) else keep
    query = _Query(model, dialect, table, keep)
    results = query.results(query.margins()) | (
        {"unseen": "unseen"} if model.schema.factors else {}
    )
    if clashing := results.keys() & set(keep):
        raise InputError(
            f"The column {min(clashing)!r} cannot be kept, since a result has that name. Rename it."
        )
    columns = {name: f"k{j}" for j, name in enumerate(keep)} | results
    return query.select({query.name(name): value for name, value in columns.items()})
