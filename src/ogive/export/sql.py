"""A model as one SELECT. Each stage is a subquery: inputs, margins, any hidden layers, results."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ogive.data.table import level_name
from ogive.errors import InputError, nearest
from ogive.export.inputs import numbers_of, require_columns
from ogive.features.expressions import interpreter
from ogive.features.inputs import Factor, Number
from ogive.features.terms import Coded, Numeric
from ogive.model import links
from ogive.model.margins import level_effects
from ogive.model.model import Model


@dataclass(frozen=True)
class Dialect:
    number: str  # a column as a double, with NULL for NaN
    days: str
    greatest: str
    fence: str  # stops a subquery's expressions from being copied into each use
    most_columns: int
    longest_name: int = 10_000


_DOUBLE = "NULLIF(CAST({} AS DOUBLE PRECISION), CAST('NaN' AS DOUBLE PRECISION))"
DIALECTS = {
    "duckdb": Dialect(_DOUBLE, "epoch({}) / 86400e0", "GREATEST", "", 100_000),
    "postgresql": Dialect(
        _DOUBLE,
        "CAST(EXTRACT(EPOCH FROM {}) AS DOUBLE PRECISION) / 86400",
        "GREATEST",
        " OFFSET 0",
        1600,
        63,
    ),
    # An import from CSV leaves '' for a missing number, which CAST would turn into 0.
    "sqlite": Dialect(
        "CAST(NULLIF({}, '') AS REAL)",
        "(julianday({}) - 2440587.5)",
        "max",
        " LIMIT -1 OFFSET 0",
        2000,
    ),
}
_TEMPLATES = {
    "add": "({} + {})",
    "subtract": "({} - {})",
    "multiply": "({} * {})",
    "divide": "({} / {})",
    "power": "power({}, {})",
    "less": "CAST(CAST({} < {} AS INTEGER) AS DOUBLE PRECISION)",
    "less_equal": "CAST(CAST({} <= {} AS INTEGER) AS DOUBLE PRECISION)",
    "equal": "CAST(CAST({} = {} AS INTEGER) AS DOUBLE PRECISION)",
    "log": "ln({})",
    "choose": "CASE {} <> 0 WHEN TRUE THEN {} WHEN FALSE THEN {} END",
    **{name: name + "({})" for name in ("exp", "sqrt", "abs", "sin", "cos", "floor")},
}


def _quoted(text: str, mark: str) -> str:
    if "\0" in text:
        raise InputError(
            f"SQL cannot express the NUL character in {text!r}. Remove it and fit again."
        )
    return mark + text.replace(mark, 2 * mark) + mark


def _real(value: float) -> str:
    """The exponent stops DuckDB from reading a decimal."""
    text = repr(float(value))
    text += "" if "e" in text else "e0"
    return f"({text})" if text[0] == "-" else text


def _sum(terms: Sequence[str]) -> str:
    """In groups, since engines limit an expression's depth."""
    while len(terms) > 30:
        terms = ["(" + "\n    + ".join(terms[i : i + 30]) + ")" for i in range(0, len(terms), 30)]
    return "\n    + ".join(terms)


def _exp(z: str) -> str:
    """PostgreSQL raises an error where others overflow or underflow."""
    return f"exp(CASE WHEN {z} > 300 THEN 300 WHEN {z} < -300 THEN -300 ELSE {z} END)"


def _sigmoid(z: str) -> str:
    return f"1 / (1 + {_exp(f'(-{z})')})"


def _case(subject: str, results: dict[str, Any], otherwise: Any = "NULL") -> str:
    choices = " ".join(f"WHEN {key} THEN {value}" for key, value in results.items())
    return f"CASE {subject} {choices} ELSE {otherwise} END" if results else str(otherwise)


def _by_level(code: str, values: Any) -> str:
    return (
        f"CAST({_case(code, {str(k): _real(v) for k, v in enumerate(values)})} AS DOUBLE PRECISION)"
    )


class _Query:
    def __init__(self, model: Model, dialect: str, table: str, keep: Sequence[str]) -> None:
        self.model, self.title, self.dialect = model, dialect, DIALECTS[dialect]
        self.text = ".".join(map(self.name, table.split(".")))
        self.carried = {f"k{j}": f"t.{self.name(name)}" for j, name in enumerate(keep)}

    def name(self, name: str) -> str:
        if len(name.encode()) > self.dialect.longest_name:
            raise InputError(
                f"{self.title} would cut the name {name!r} to {self.dialect.longest_name} bytes. "
                "Shorten it."
            )
        return _quoted(name, '"')

    def string(self, text: str) -> str:
        if self.title == "postgresql" and "\\" in text:  # right whatever the server's settings
            return "E" + _quoted(text.replace("\\", "\\\\"), "'")
        return _quoted(text, "'")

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
            known = _case(
                column, {_real(float(level)): code for level, code in levels.items()}, unseen
            )
        else:
            text, loose = f"CAST({column} AS TEXT)", dict(factor.loose)
            if levels.keys() <= {"False", "True"}:  # SQLite's flags are 0 and 1
                loose |= {str(int(level == "True")): code for level, code in levels.items()}
            loosely = _case(
                f"lower(trim({text}))", {self.string(s): code for s, code in loose.items()}, unseen
            )
            known = _case(text, {self.string(s): code for s, code in levels.items()}, loosely)
        return f"CASE WHEN {column} IS NULL THEN {factor.exact.get(None, unseen)} ELSE {known} END"

    def margins(self) -> list[str]:
        model, schema = self.model, self.model.schema
        numbers = {n.name: (f"n{j}", n) for j, n in enumerate(numbers_of(model))}
        factors = {f.name: (f"f{j}", f) for j, f in enumerate(schema.factors)}
        self.stage(
            {a: self._number(n) for a, n in numbers.values()}
            | {a: self._code(f) for a, f in factors.values()}
            or {"one": "1"}
        )
        meanings: dict[str, Any] = {
            name: template.format for name, template in _TEMPLATES.items()
        } | {
            "constant": _real,
            "number": lambda name: (
                "{}".format(*numbers[name])
                if numbers[name][1].fill is None
                else f"COALESCE({numbers[name][0]}, {_real(numbers[name][1].fill or 0)})"
            ),
            "missing": lambda name: f"CAST({numbers[name][0]} IS NULL AS INTEGER)",
            "lookup": lambda name, values: _by_level(
                factors[name][0], factors[name][1].with_mean(values)
            ),
        }
        as_sql, unseen = (
            interpreter(meanings, lambda _: True),
            " OR ".join(f"{a} = {len(f.levels)}" for a, f in factors.values()),
        )
        sums = [
            [
                f"CAST({_real(b)} AS DOUBLE PRECISION)",
                *([as_sql(schema.offset)] if schema.offset and not model.layers else []),
            ]
            for b in model.intercept
        ]
        for term, span in schema.spans:
            for terms, coef in zip(sums, model.coef[:, span], strict=True):
                if isinstance(term, Numeric):
                    terms.extend(
                        f"{_real(w)} * {as_sql(e)}"
                        for w, e in zip(coef, term.expressions, strict=True)
                        if w
                    )
                elif isinstance(term, Coded):
                    terms.append(
                        _by_level(factors[term.name][0], level_effects(term, coef[None])[:, 0])
                    )
        if factors:
            self.carried["unseen"] = f"CASE WHEN {unseen} THEN 1 ELSE 0 END"
        refused = [f"CASE WHEN NOT ({unseen}) THEN 0 END"] * bool(
            factors and schema.unseen == "error"
        )
        z = self.stage({f"z{k}": _sum(terms + refused) for k, terms in enumerate(sums)})
        for weights, biases in model.layers:
            units = self.stage({f"a{k}": _sigmoid(own) for k, own in enumerate(z)})
            rows = (
                [_real(b), *(f"{_real(w)} * {a}" for w, a in zip(row, units, strict=True))]
                for row, b in zip(weights, biases, strict=True)
            )
            z = self.stage({f"z{k}": _sum(terms) for k, terms in enumerate(rows)})
        return z

    def results(self, z: list[str]) -> dict[str, str]:
        model = self.model
        if model.kind == "linear":
            return dict(zip(model.result_names, z, strict=True))
        labels = [self._label(label) for label in model.classes.tolist()]
        if model.kind == "binomial":
            chosen = _case(
                f"z0 > {_real(links.threshold_margin(model.threshold))}",
                {"TRUE": labels[1], "FALSE": labels[0]},
            )
            return dict(
                zip(model.result_names, [chosen, _sigmoid("(-z0)"), _sigmoid("z0")], strict=True)
            )
        self.stage({own: own for own in z} | {"top": self._greatest(z)})
        self.carried["chosen"] = _case(f"top + 0 * ({_sum(z)})", dict(zip(z, labels, strict=True)))
        shares = self.stage(
            {
                f"e{k}": _sigmoid(own) if model.kind == "ovr" else _exp(f"({own} - top)")
                for k, own in enumerate(z)
            }
        )
        self.stage({own: own for own in shares} | {"total": _sum(shares)})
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
