"""Read a table's columns in SQL as `Number` and `Factor` do in Python, whatever their types."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

from ogive.data.values import EXACT
from ogive.errors import InputError
from ogive.export.dialects import DUCKDB, POSTGRESQL, SQLITE, Dialect
from ogive.export.inputs import MICROSECONDS, TIMES, Columns, features_of, long_levels, value_codes
from ogive.export.query import Sql, by_index, joined, look_up, look_up_number, sql, sum_of
from ogive.export.spellings import SPACES, exact_spellings, foldings, loose_spellings
from ogive.export.sql_arithmetic import Real, flag, without_nan
from ogive.features.groups import Grouping
from ogive.features.inputs import Factor
from ogive.parameters import Parameters
from ogive.types import Array

# Each template gives a column as a double, which is NULL or NaN if it is missing or cannot be read.
_FLAG = "CASE lower(trim(CAST({0} AS TEXT))) WHEN 'true' THEN 1e0 WHEN 'false' THEN 0e0 END"
_DECIMAL = (
    "'^ *[-+]?([0-9]{{1,99}}([.][0-9]{{0,99}})?|[.][0-9]{{1,99}})(e[-+]?[01]?[0-9]?[0-9])? *$'"
)
_POSTGRESQL_NUMBER = (  # the pattern allows nothing that would overflow
    "CASE WHEN pg_typeof({0}) = 'real'::regtype THEN SOURCE::real "
    "WHEN pg_typeof({0}) = ANY('{{float8,int2,int4,int8}}'::regtype[]) "
    f"OR {{0}}::text ~* {_DECIMAL} THEN SOURCE::float8 ELSE {_FLAG} END"
)
_NUMBER = {
    DUCKDB: f"COALESCE(TRY_CAST({{0}} AS DOUBLE), {_FLAG})",
    POSTGRESQL: _POSTGRESQL_NUMBER.replace("SOURCE", "{0}::text"),  # a boolean has no other cast
    # CAST alone would take 'abc' for 0. Text equals a number only if all of it is that number.
    SQLITE: f"CASE WHEN CAST({{0}} AS NUMERIC) = {{0}} THEN CAST({{0}} AS REAL) ELSE {_FLAG} END",
}
_NUMBER_BUT_NO_FLAG = _NUMBER | {POSTGRESQL: _POSTGRESQL_NUMBER.replace("SOURCE", "{0}")}
# julianday also takes numbers, 'now' and 30 February, and it drops microseconds.
_FRACTION = "CAST(substr({0}, 20) AS REAL) * (substr({0}, 20, 1) = '.')"
_DAYS = {
    DUCKDB: "(epoch({0}) / 86400e0)",
    POSTGRESQL: "CASE WHEN abs(EXTRACT(EPOCH FROM {0})) < 1e18 "
    "THEN EXTRACT(EPOCH FROM {0})::float8 / 86400 END",
    SQLITE: "CASE WHEN date(substr({0}, 1, 10), '+0 days') = substr({0}, 1, 10) THEN "
    f"(round((julianday({{0}}) - 2440587.5) * 86400 - {_FRACTION}) + {_FRACTION}) / 86400 END",
}
# The size above which the column's type rounds integers, or NULL if it is no type of float.
_ROUNDS_ABOVE = {
    DUCKDB: f"CASE typeof({{0}}) WHEN 'FLOAT' THEN {2**24} WHEN 'DOUBLE' THEN {EXACT} END",
    POSTGRESQL: f"CASE pg_typeof({{0}}) WHEN 'real'::regtype THEN {2**24} "
    f"WHEN 'float8'::regtype THEN {EXACT} END",
    SQLITE: f"CASE typeof({{0}}) WHEN 'real' THEN {EXACT} END",
}
_SPACES = {
    DUCKDB: " || ".join(f"chr({ord(space)})" for space in SPACES),
    POSTGRESQL: "E'{}'::text".format("".join(f"\\u{ord(space):04x}" for space in SPACES)),
    SQLITE: f"char({', '.join(str(ord(space)) for space in SPACES)})",
}
_BYTEWISE = {DUCKDB: "C", POSTGRESQL: '"C"', SQLITE: "BINARY"}


def _never_flags(model: Parameters) -> set[str]:
    """The inputs that had other values than 0 and 1 in training, as far as is known."""
    if model.profile is None:
        return set()
    others = ~np.isin(model.profile.quantiles, (0, 1)).all(axis=0)
    return {model.schema.inputs[j] for j in np.flatnonzero(others)}


class Inputs(Columns):
    """`conditions` all hold in a row that Python can read."""

    def __init__(self, model: Parameters, dialect: Dialect) -> None:
        super().__init__(model)
        self.dialect, self.never_flags = dialect, _never_flags(model)
        self.column = cache(lambda name: Sql(f"t.{dialect.name(name)}", is_column=True))
        self._look_up = partial(look_up, dialect)
        self.spaces = Sql(_SPACES[dialect], is_column=True)
        self.conditions: list[Sql] = []
        self.raw = {name: self._value(name, own.kind) for name, own in self.numbers.items()}
        self.values = {name: without_nan(own, dialect) for name, own in self.raw.items()}
        features = {own[1] for own in features_of(model)[0] if own[0] == "number"}
        for name, number in self.numbers.items():
            readable = sql("{0} IS NOT NULL", self.values[name])
            if name in self.optional:
                absent = self._is_absent(name, number.kind)
                self.conditions.append(sql("({0} OR {1})", readable, absent))
            elif name not in features:  # where a NULL spoils the linear predictor anyway
                self.conditions.append(readable)
        self.codes = {name: self._code(factor) for name, factor in self.factors.items()}
        unseen = {name: str(len(factor.levels)) for name, factor in self.factors.items()}
        tests = [sql("{0} = {1}", code, unseen[name]) for name, code in self.codes.items()]
        tests += [sql("{0} IS NULL", self.values[name]) for name in self.never_missing]
        self.groups = {own: self._group(own) for own in model.schema.groups}
        tests += [sql("{0} = {1}", at, str(len(own.effects))) for own, at in self.groups.items()]
        self.unseen = joined(tests or [Sql("FALSE")], " OR ")
        if tests and model.schema.unseen == "error":
            self.conditions.append(sql("(NOT {0})", self.unseen))

    def meanings(self) -> dict[str, Callable[..., Real]]:
        def number(name: str) -> Real:
            if (fill := self.numbers[name].fill) is None:
                return self.raw[name]
            value = sql("COALESCE({0}, {1})", self.values[name], self.dialect.exact_real(fill))
            return Real(value, may_be_nan=False)

        def lookup(name: str, values: Any) -> Real:
            values = self.factors[name].with_mean(values)
            return Real.among(self.by_level(name, values, self.dialect.exact_real), values)

        return {
            "number": number,
            "missing": lambda name: flag(sql("{0} IS NULL", self.values[name])),
            "lookup": lookup,
        }

    def by_level(self, name: str, values: Array, spell: Callable[[float], str]) -> Sql:
        return self.by_index(self.codes[name], values, spell)

    def by_index(self, index: Sql, values: Array, spell: Callable[[float], str]) -> Sql:
        return by_index(self.dialect, index, list(map(spell, values.tolist())))

    def _group(self, grouping: Grouping) -> Sql:
        """The index of each row's group, or the number of groups if it is unseen."""
        codes, real = (
            [self.codes[factor.name] for factor in grouping.factors],
            self.dialect.exact_real,
        )
        if grouping.cells is None:
            return codes[0]
        digits = map(partial(sql, "{0} * {1}"), codes, map(real, grouping.radices), strict=True)
        groups = {float(key): group for group, key in enumerate(grouping.keys.tolist())}
        key = sql("({0})", sum_of(list(digits)))
        return look_up_number(self.dialect, key, groups, str(len(groups)))

    def _value(self, name: str, kind: str) -> Real:
        value = self._parsed(name, kind)
        if marks := self._marks(name, kind):
            marked = joined(marks, " OR ")
            return Real(sql("CASE WHEN {0} IS NOT TRUE THEN {1} END", marked, value.sql))
        return value

    def _marks(self, name: str, kind: str) -> list[Sql]:
        """Tests for the user's own spellings of a missing value."""
        tests = []
        if words := ", ".join(map(self.dialect.string, self.missing_words)):
            tests.append(sql("({0} IN ({1}))", self._trimmed(self._text(name)), words))
        if self.missing_numbers and kind not in ("text", *TIMES):
            numbers = ", ".join(map(self.dialect.exact_real, self.missing_numbers))
            tests.append(sql("({0} IN ({1}))", self._parsed(name, kind).sql, numbers))
        return tests

    def _parsed(self, name: str, kind: str) -> Real:
        column = self.column(name)
        if kind not in TIMES:
            templates = _NUMBER_BUT_NO_FLAG if name in self.never_flags else _NUMBER
            return Real(sql(templates[self.dialect], column))
        if self.dialect is SQLITE and kind == "duration":
            raise InputError(
                f"SQLite has no type for durations, which the column {name!r} holds. "
                "Convert it to a number, such as of days, and fit again."
            )
        if self.dialect is SQLITE and kind == "time":
            column = sql("('1970-01-01 ' || {0})", column)
        if kind == "duration":  # a timestamp has an epoch too, but cannot be multiplied
            column = sql("({0} * 1)", column)
        days = sql(_DAYS[self.dialect], column)
        if kind == "time":  # nor is it within a day of zero
            days = sql("CASE WHEN {0} BETWEEN 0 AND 1 THEN {0} END", days)
        return Real(days, may_be_nan=False)

    def _text(self, name: str) -> Sql:
        return sql(f"(CAST({{0}} AS TEXT) COLLATE {_BYTEWISE[self.dialect]})", self.column(name))

    def _trimmed(self, text: Sql) -> Sql:
        trim = "btrim" if self.dialect is POSTGRESQL else "trim"
        return sql(trim + "({0}, {1})", text, self.spaces)

    def _is_absent(self, name: str, kind: str) -> Sql:
        template = "({0} IS NULL OR lower({1}) IN ('', 'nan', '-nan'))"
        blank = sql(template, self.column(name), self._trimmed(self._text(name)))
        return joined([blank, *self._marks(name, kind)], " OR ")

    def _code(self, factor: Factor) -> Sql:
        """The index of each row's level, or len(levels) if it is unseen."""
        missing = str(factor.exact.get(None, len(factor.levels)))
        if factor.kind == "text":
            is_null = sql("{0} IS NULL", self.column(factor.name))
            absent = joined([is_null, *self._marks(factor.name, "text")], " OR ")
            known = self._by_text(factor)
            return sql("CASE WHEN {0} THEN {1} ELSE {2} END", absent, missing, known)
        value = without_nan(self._value(factor.name, factor.kind), self.dialect)
        template = "CASE WHEN {0} IS NOT NULL THEN {1} WHEN {2} THEN {3} ELSE {4} END"
        known, absent = self._by_value(factor, value), self._is_absent(factor.name, factor.kind)
        return sql(template, value, known, absent, missing, str(len(factor.levels)))

    def _by_value(self, factor: Factor, value: Sql) -> Sql:
        dialect, unseen, long = self.dialect, str(len(factor.levels)), long_levels(factor)
        if factor.kind in TIMES:
            value = sql("floor({0} * {1} + 0.5e0)", value, dialect.real(MICROSECONDS))
        elif factor.stored:  # Python stops at a code that its column has rounded
            limit = sql(_ROUNDS_ABOVE[dialect], self.column(factor.name))
            template = "(abs({0}) > {1} AND abs({0}) < {2}) IS NOT TRUE"
            self.conditions.append(sql(template, value, limit, dialect.real(np.inf)))
        by_digits = {dialect.string(level): str(code) for level, code in long.items()}
        by_value = {
            key: code
            for key, code in value_codes(factor).items()
            if factor.levels[code] not in long
        }
        exactly = self._look_up(self._trimmed(self._text(factor.name)), by_digits, unseen)
        return look_up_number(dialect, value, by_value, exactly)

    def _by_text(self, factor: Factor) -> Sql:
        def codes(spellings: dict[str, int]) -> dict[str, str]:
            return {self.dialect.string(text): str(code) for text, code in spellings.items()}

        text, loose = self._text(factor.name), loose_spellings(factor)
        if any(spelling.lstrip("-").isdecimal() for spelling in loose):  # the float 3.0 is "3"
            is_float = sql(_ROUNDS_ABOVE[self.dialect] + " > 0", self.column(factor.name))
            template = "CASE WHEN {0} AND {1} LIKE '%.0' THEN replace({1}, '.0', '') ELSE {1} END"
            text = sql(template, is_float, text)
        exactly = self._look_up(text, codes(exact_spellings(factor)), "CAST(NULL AS INTEGER)")
        rest = self._trimmed(sql("CASE WHEN {0} IS NULL THEN {1} END", exactly, text))
        folded = self._folded(rest, foldings(loose))
        loosely = self._look_up(folded, codes(loose), str(len(factor.levels)))
        return sql("COALESCE({0}, {1})", exactly, loosely)

    def _folded(self, text: Sql, letters: dict[str, str]) -> Sql:
        string = self.dialect.string
        if self.dialect is SQLITE:  # which has no translate
            single, text = [own for own in letters if own.isascii()], sql("lower({0})", text)
        else:
            single = [own for own, result in letters.items() if len(result) == 1]
            results = "".join(map(letters.__getitem__, single))
            text = sql("translate({0}, {1}, {2})", text, string("".join(single)), string(results))
        for letter in sorted(letters.keys() - single):
            text = sql("replace({0}, {1}, {2})", text, string(letter), string(letters[letter]))
        return text
