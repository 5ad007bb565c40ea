"""How SQL engines differ in their limits, and in how they spell names and values."""

import math
from dataclasses import dataclass

from ogive.errors import InputError


def _quoted(text: str, mark: str) -> str:
    if "\0" in text:
        raise InputError(
            f"SQL cannot express the NUL character in {text!r}. Remove it and fit again."
        )
    return mark + text.replace(mark, 2 * mark) + mark


@dataclass(frozen=True)
class Dialect:
    title: str
    fence: str  # stops a stage's expressions from being copied into each use
    most_columns: int
    longest_name: int = 10_000
    deepest: int = 40  # brackets and CASEs within each other, at which a value is named
    greatest: str = "GREATEST"

    def name(self, name: str) -> str:
        if not name:
            raise InputError(
                f"{self.title} cannot express an empty name. Name the column or table."
            )
        if len(name.encode()) > self.longest_name:
            raise InputError(
                f"{self.title} would cut the name {name!r} to {self.longest_name} bytes. "
                "Shorten it."
            )
        return _quoted(name, '"')

    def string(self, text: str) -> str:
        if self is POSTGRESQL and "\\" in text:  # right whatever the server's settings
            return "E" + _quoted(text.replace("\\", "\\\\"), "'")
        return _quoted(text, "'")

    def real(self, value: float) -> str:
        """A double. Left to themselves, DuckDB and PostgreSQL would read a decimal."""
        text = repr(float(value))
        if math.isnan(value):
            return "CAST(NULL AS DOUBLE PRECISION)"
        if self is POSTGRESQL:
            return f"float8 '{text}'"
        if math.isinf(value):
            text = text.replace("inf", "9e999" if self is SQLITE else "CAST('inf' AS DOUBLE)")
        elif "e" not in text:
            text += "e0"
        return f"({text})" if text[0] == "-" else text

    def exact_real(self, value: float) -> str:
        """For tests of equality. SQLite misreads the last bit of one decimal in a few thousand."""
        if self is not SQLITE or not math.isfinite(value):
            return self.real(value)
        whole, divisor = float(value).as_integer_ratio()
        if abs(whole) < 2**40 and divisor <= 16:
            return self.real(value)
        if divisor > 1:
            return f"({whole} * power(2, {1 - divisor.bit_length()}))"
        shift = max(whole.bit_length() - 53, 0)
        return f"({whole >> shift} * power(2, {shift}))"


DUCKDB = Dialect("DuckDB", "", 100_000)
POSTGRESQL = Dialect("PostgreSQL", " OFFSET 0", 1664, longest_name=63)
# Before 3.46, SQLite parses with a stack of 100 tokens.
SQLITE = Dialect("SQLite", " LIMIT -1 OFFSET 0", 2000, deepest=7, greatest="max")
DIALECTS = {"duckdb": DUCKDB, "postgresql": POSTGRESQL, "sqlite": SQLITE}
