"""IEEE arithmetic in SQL, with NumPy's result for every operand and never an error.

NULL and NaN both stand for NaN. All three engines have the infinities. But SQLite gives NULL for
x/0 and ln(0), DuckDB raises an error outside a function's domain, and PostgreSQL raises one on
overflow and underflow too.
"""

import math
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from ogive.export.dialects import DUCKDB, POSTGRESQL, SQLITE, Dialect
from ogive.export.query import Sql, sql
from ogive.expressions import folding

HUGE, TINY = sys.float_info.max, math.ulp(0.0)
_LOG_HUGE, _LOG_TINY = 709.782712893, -745.133219101  # just inside the range of exp


@dataclass(frozen=True, eq=False)
class Real:
    """A double in SQL, and what is known about it that can spare a guard."""

    sql: Sql
    least: float = TINY  # bounds on its size, when it is finite and not zero
    most: float = HUGE
    may_be_nan: bool = True  # as opposed to NULL
    value: float | None = None  # if it is a constant
    lowest: float = -math.inf  # a bound on the value itself

    @classmethod
    def among(cls, node: Sql, values: Iterable[float], value: float | None = None) -> Real:
        sizes = [abs(float(own)) for own in values if 0 < abs(own) < math.inf] or [1.0]
        return cls(node, min(sizes), max(sizes), False, value, value or -math.inf)


class Arithmetic:
    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self.zero, self.one, self.inf = map(dialect.real, (0, 1, math.inf))
        self._clean = partial(without_nan, dialect=dialect)

    def meanings(self) -> dict[str, Callable[..., Real]]:
        operations: dict[str, Callable[..., Real]] = {
            "add": partial(self._sum, "+"),
            "subtract": partial(self._sum, "-"),
            "multiply": self._multiply,
            "divide": self._divide,
            "power": self._power,
            "less": partial(self._compare, "<"),
            "less_equal": partial(self._compare, "<="),
            "equal": partial(self._compare, "="),
            "log": self._log,
            "exp": self._exp,
            "sqrt": lambda a: self._real("CASE WHEN {0} >= 0 THEN sqrt({0}) END", a),
            "abs": self._abs,
            "sin": partial(self._wave, "sin"),
            "cos": partial(self._wave, "cos"),
            "floor": lambda a: self._real("floor({0})", a),
            "choose": self._choose,
            "coalesce": self._coalesce,
        }
        # PostgreSQL would work out constants, and fail on them, even in a branch not taken.
        return folding(operations, self.constant, lambda a: a.value)

    def constant(self, value: float) -> Real:
        return Real.among(Sql(self.dialect.exact_real(value)), [value], value)

    def weighable(self, a: Real, least: float, most: float) -> Sql:
        """For a sum of products: in PostgreSQL, 0 below the size `least` and NULL above `most`."""
        if self.dialect is not POSTGRESQL or least <= a.least <= a.most <= most:
            return a.sql
        low, high = map(self.dialect.real, (least, most))
        template = "CASE WHEN abs({0}) < {1} THEN 0 WHEN abs({0}) <= {2} THEN {0} END"
        return sql(template, a.sql, low, high)

    def _real(self, template: str, *operands: Real) -> Real:
        return Real(sql(template, *(operand.sql for operand in operands)))

    def _sum(self, sign: str, a: Real, b: Real) -> Real:
        whole, half = f"({{0}} {sign} {{1}})", f"({{0}} / 2 {sign} {{1}} / 2)"
        if self.dialect is not POSTGRESQL or a.most + b.most < math.inf:
            # What is left when a constant cancels is at least half of its last place.
            least = max([TINY, *(own.least * 2**-54 for own in (a, b) if own.value)])
            lowest = a.lowest + b.lowest if sign == "+" else -math.inf
            return Real(sql(whole, a.sql, b.sql), least, min(a.most + b.most, HUGE), lowest=lowest)
        guarded = (  # the first test keeps a half from underflowing
            f"CASE WHEN least(abs({{0}}), abs({{1}})) < 1 THEN {whole} "
            f"WHEN abs({half}) <= {self.dialect.real(HUGE / 2)} THEN {whole} "
            f"ELSE {half} * {self.inf} END"
        )
        return self._real(guarded, a, b)

    def _multiply(self, a: Real, b: Real) -> Real:
        return self._scaled("*", a, b, a.least * b.least, a.most * b.most)

    def _divide(self, a: Real, b: Real) -> Real:
        quotient = self._scaled("/", a, b, a.least / b.most, a.most / b.least)
        if b.value or b.lowest > 0:
            return quotient
        # atan2 is ±π, with the sign of the zero.
        template = f"CASE WHEN {{1}} = 0 THEN {{0}} * {self.inf} * atan2({{1}}, -1) ELSE {{2}} END"
        return Real(sql(template, a.sql, b.sql, quotient.sql), quotient.least, quotient.most)

    def _scaled(self, operator: str, a: Real, b: Real, least: float, most: float) -> Real:
        """a × b or a / b. Where that would leave the range, a is first made infinite or zero."""
        if self.dialect is not POSTGRESQL or (least > 0 and most < math.inf):
            node = sql(f"({{0}} {operator} {{1}})", a.sql, b.sql)
            return Real(node, max(least, TINY), min(most, HUGE))
        sign = "+" if operator == "*" else "-"
        log = f"ln(NULLIF(abs({{0}}), 0)) {sign} ln(NULLIF(abs({{1}}), 0))"
        return self._real(f"({{0}} * {self._within_range(log, self.one)} {operator} {{1}})", a, b)

    def _within_range(self, log: str, value: str) -> str:
        """In PostgreSQL: 0 or infinity if e to the power `log` is out of range, or else `value`."""
        return (
            f"CASE width_bucket({log}, ARRAY[{_LOG_TINY}, {_LOG_HUGE}]::float8[]) "
            f"WHEN 0 THEN 0 WHEN 2 THEN {self.inf} ELSE {value} END"
        )

    def _power(self, a: Real, b: Real) -> Real:
        if b.value == 2:
            return self._multiply(a, a)
        if b.value == 0.5:  # as in NumPy, where the root of minus infinity is NaN
            return self.meanings()["sqrt"](a)
        if self.dialect is not POSTGRESQL:  # 1 to any power is 1, and so is anything to the 0
            template = "CASE WHEN {0} = 1 OR {1} = 0 THEN 1e0 ELSE power({0}, {1}) END"
            return self._real(template, a, b)
        log = self._clean(self._multiply(b, self._log(self._abs(a))))
        size = self._within_range("{2}", "power(abs({0}), {1})")
        sign = (
            "CASE WHEN atan2({0}, -1) > 0 THEN 1 WHEN {1} = floor({1}) THEN power(-1, {1}) "
            f"WHEN {{0}} IN (0, -{self.inf}) THEN 1 END"
        )
        template = f"CASE WHEN {{0}} = 1 OR {{1}} = 0 THEN 1 ELSE {size} * {sign} END"
        return Real(sql(template, a.sql, b.sql, log))

    def _log(self, a: Real) -> Real:
        template = f"CASE WHEN {{0}} > 0 THEN ln({{0}}) WHEN {{0}} = 0 THEN -{self.inf} END"
        return Real(sql(template, a.sql), 1e-17, -math.log(TINY), a.may_be_nan)

    def _exp(self, a: Real) -> Real:
        guarded = (  # NaN, which PostgreSQL orders above infinity, passes no test
            f"CASE WHEN {{0}} < {_LOG_TINY} THEN 0 WHEN {{0}} < {_LOG_HUGE} THEN exp({{0}}) "
            f"WHEN {{0}} <= {self.inf} THEN {self.inf} END"
        )
        return Real(sql(guarded if self.dialect is POSTGRESQL else "exp({0})", a.sql), lowest=0)

    def _abs(self, a: Real) -> Real:
        template = "(abs({0}) + 0)" if self.dialect is SQLITE else "abs({0})"  # it leaves -0 alone
        return Real(sql(template, a.sql), a.least, a.most, a.may_be_nan, lowest=0)

    def _wave(self, name: str, a: Real) -> Real:
        template = f"CASE WHEN abs({{0}}) < {self.inf} THEN {name}({{0}}) END"
        return Real(sql(template, a.sql), most=1.0, may_be_nan=False)

    def _compare(self, operator: str, a: Real, b: Real) -> Real:
        return flag(sql(f"{{0}} {operator} {{1}}", self._clean(a), self._clean(b)))

    def _choose(self, test: Real, a: Real, b: Real) -> Real:
        template = "CASE WHEN {0} <> 0 THEN {1} WHEN {0} = 0 THEN {2} END"
        return _either(sql(template, self._clean(test), a.sql, b.sql), a, b)

    def _coalesce(self, a: Real, b: Real) -> Real:
        return _either(sql("COALESCE({0}, {1})", self._clean(a), b.sql), a, b)


def without_nan(a: Real, dialect: Dialect) -> Sql:
    """With NULL for NaN, which DuckDB and PostgreSQL order above all numbers."""
    if not a.may_be_nan or dialect is SQLITE:
        return a.sql
    if dialect is DUCKDB:  # whose NULLIF copies its argument
        return sql("CASE WHEN NOT isnan({0}) THEN {0} END", a.sql)
    return sql("NULLIF({0}, 'NaN')", a.sql)


def flag(condition: Sql) -> Real:
    return Real.among(sql("CAST(CAST({0} AS INTEGER) AS DOUBLE PRECISION)", condition), [1])


def _either(node: Sql, a: Real, b: Real) -> Real:
    return Real(node, min(a.least, b.least), max(a.most, b.most), a.may_be_nan or b.may_be_nan)
