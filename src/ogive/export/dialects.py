"""How SQL engines differ, and pieces of SQL that all of them read alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ogive.errors import InputError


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
TEMPLATES = {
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


def quoted(text: str, mark: str) -> str:
    if "\0" in text:
        raise InputError(
            f"SQL cannot express the NUL character in {text!r}. Remove it and fit again."
        )
    return mark + text.replace(mark, 2 * mark) + mark


def real(value: float) -> str:
    """The exponent stops DuckDB from reading a decimal."""
    text = repr(float(value))
    text += "" if "e" in text else "e0"
    return f"({text})" if text[0] == "-" else text


def sum_of(terms: Sequence[str]) -> str:
    """In groups, since engines limit an expression's depth."""
    while len(terms) > 30:
        terms = ["(" + "\n    + ".join(terms[i : i + 30]) + ")" for i in range(0, len(terms), 30)]
    return "\n    + ".join(terms)


def exp_of(z: str) -> str:
    """PostgreSQL raises an error where others overflow or underflow."""
    return f"exp(CASE WHEN {z} > 300 THEN 300 WHEN {z} < -300 THEN -300 ELSE {z} END)"


def sigmoid_of(z: str) -> str:
    return f"1 / (1 + {exp_of(f'(-{z})')})"


def case_of(subject: str, results: dict[str, Any], otherwise: Any = "NULL") -> str:
    choices = " ".join(f"WHEN {key} THEN {value}" for key, value in results.items())
    return f"CASE {subject} {choices} ELSE {otherwise} END" if results else str(otherwise)


def by_level(code: str, values: Any) -> str:
    choice = case_of(code, {str(k): real(value) for k, value in enumerate(values)})
    return f"CAST({choice} AS DOUBLE PRECISION)"
