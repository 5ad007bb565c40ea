"""Lay out a graph of SQL expressions as one SELECT, of a size in proportion to the graph's.

SQL has no variables. A value that is used twice, or that nests too deeply, becomes a column of a
stage (a common table expression), and later stages read it by name.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import accumulate, count

from ogive.data.values import EXACT
from ogive.errors import InputError
from ogive.export.dialects import DUCKDB, SQLITE, Dialect

# Ways to lay out a query, each longer but narrower than the last: the characters that may be
# repeated in place of a name, and how many named values are worked out side by side.
_LAYOUTS = (0, 10**9), (0, 400), (300, 400), (3000, 400), (30_000, 400)
_MOST_STAGES = 900  # DuckDB counts them towards its limit of 1,000 on depth
_OPERANDS = 30  # in one bracket, since each adds one to an expression's depth
_MOST_CASES = 100  # engines take minutes to compile a CASE with tens of thousands
_serial = count()


@dataclass(frozen=True, eq=False)
class Sql:
    """A template with {0}, {1}, … for its arguments. With none, it is text to use as it is."""

    text: str
    arguments: tuple[Sql, ...] = ()
    is_column: bool = False  # whether a stage must name it, as for the table's own columns
    serial: int = field(default_factory=_serial.__next__)  # greater than its arguments'


def sql(template: str, *arguments: Sql | str) -> Sql:
    return Sql(template, tuple(Sql(own) if isinstance(own, str) else own for own in arguments))


def column(node: Sql) -> Sql:
    return Sql(node.text, node.arguments, is_column=True)


def joined(operands: Sequence[Sql], separator: str, function: str = "") -> Sql:
    """For an associative operator or function, with any number of operands."""
    if len(operands) == 1:
        return operands[0]
    if len(operands) > _OPERANDS:
        groups = [operands[i : i + _OPERANDS] for i in range(0, len(operands), _OPERANDS)]
        return joined([joined(group, separator, function) for group in groups], separator, function)
    places = separator.join(f"{{{k}}}" for k in range(len(operands)))
    return sql(f"{function}({places})", *operands)


def sum_of(terms: Sequence[Sql]) -> Sql:
    return joined(terms, "\n    + ")


def look_up(dialect: Dialect, key: Sql, results: dict[str, str], otherwise: Sql | str) -> Sql:
    """The code that belongs to a text. `results` maps literals to literals of integers.

    A long list is hashed or bisected, but never joined, since a join would reorder the rows.
    """
    if not results:
        return sql("{0}", otherwise)
    if len(results) <= _MOST_CASES:
        choices = " ".join(f"WHEN {own} THEN {result}" for own, result in results.items())
        return sql("CASE {0} {1} ELSE {2} END", key, choices, otherwise)
    keys, codes = ", ".join(results), ", ".join(results.values())
    if dialect is SQLITE:
        found = _searched(key, results)
    elif dialect is DUCKDB:
        place = "CAST(enum_code(TRY_CAST({0} AS ENUM({1}))) AS INTEGER)"
        found = column(sql(f"(ARRAY[{{2}}])[{place} + 1]", key, keys, codes))
    else:
        template = "(jsonb_object(ARRAY[{1}], '{{{2}}}'::text[]) ->> {0})::integer"
        found = sql(template, key, keys, codes)
    return sql("COALESCE({0}, {1})", found, otherwise)


def look_up_number(
    dialect: Dialect, key: Sql, codes: dict[float, int], otherwise: Sql | str
) -> Sql:
    """The code that belongs to a double."""
    if len(codes) <= _MOST_CASES or dialect is SQLITE:
        results = {dialect.exact_real(own): str(code) for own, code in codes.items()}
        return look_up(dialect, key, results, otherwise)
    if all(own.is_integer() and abs(own) <= EXACT for own in codes):
        digits = "CAST(CAST({0} AS BIGINT) AS TEXT)"
        text = sql(
            f"CASE WHEN {{0}} = floor({{0}}) AND abs({{0}}) <= {EXACT} THEN {digits} END", key
        )
        results = {f"'{int(own)}'": str(code) for own, code in codes.items()}
        return look_up(dialect, text, results, otherwise)
    keys, listing = ", ".join(map(dialect.exact_real, codes)), ", ".join(map(str, codes.values()))
    found = sql("(ARRAY[{2}])[array_position(ARRAY[{1}], {0})]", key, keys, listing)
    return sql("COALESCE({0}, {1})", found, otherwise)


def by_index(dialect: Dialect, index: Sql, values: list[str]) -> Sql:
    """One of some literals, by its place from 0."""
    [(usual, _)] = Counter(values).most_common(1)
    others = {str(place): own for place, own in enumerate(values) if own != usual}
    if len(others) <= _MOST_CASES:
        return look_up(dialect, index, others, usual)
    if dialect is SQLITE:
        return sql("COALESCE({0}, {1})", _searched(index, others), usual)
    return sql("(ARRAY[{1}])[{0} + 1]", index, ", ".join(values))


def _searched(key: Sql, results: dict[str, str]) -> Sql:
    """SQLite has no arrays, but gives such a table an index."""
    rows = ", ".join(f"({own}, {result})" for own, result in results.items())
    search = "(WITH m AS MATERIALIZED (VALUES {1}) SELECT column2 FROM m WHERE column1 = {0})"
    return column(sql(f"CASE WHEN {{0}} IS NOT NULL THEN {search} END", key, rows))


@lru_cache(1000)
def _shape(template: str) -> tuple[int, Counter[int]]:
    """How deeply a template nests, and how often it uses each argument."""
    marks = re.findall(r"[()]|CASE|END", template)
    depth = max(accumulate((1 if mark in ("(", "CASE") else -1 for mark in marks), initial=0))
    uses = Counter(map(int, re.findall(r"\{(\d+)\}", template)))
    if template.startswith("CASE {0}"):  # DuckDB copies the subject into each of the tests
        uses[0] += 1
    return depth, uses


def _uses(results: Sequence[Sql]) -> Counter[Sql]:
    uses = Counter(results)
    waiting = list(uses)
    while waiting:
        node = waiting.pop()
        for k, times in _shape(node.text)[1].items() if node.arguments else ():
            if node.arguments[k] not in uses:
                waiting.append(node.arguments[k])
            uses[node.arguments[k]] += times
    return uses


@dataclass
class _Written:
    text: str
    depth: int = 0
    reads: frozenset[str] = frozenset()  # names of earlier stages' columns


def _stages(results: dict[str, Sql], deepest: int, repeat: int, batch: int) -> list[dict[str, str]]:
    """Each stage's columns, and last the results."""
    uses = _uses(list(results.values()))
    written: dict[Sql, _Written] = {}
    named: dict[str, _Written] = {}
    born: dict[str, int] = {}  # the stage that works each out
    earliest = 0
    for node in sorted(uses, key=lambda node: node.serial):
        own = _Written(node.text)
        if node.arguments:
            parts = [written.get(argument, _Written("")) for argument in node.arguments]
            own.text = node.text.format(*(part.text for part in parts))
            own.depth = _shape(node.text)[0] + max(part.depth for part in parts)
            own.reads = own.reads.union(*(part.reads for part in parts))
        is_shared = uses[node] > 1 and own.reads and len(own.text) > repeat
        if node.is_column or is_shared or own.depth >= deepest:
            if len(named) % batch == 0:
                earliest = max(born.values(), default=0)
            name, ready = f"v{len(named)}", [born[read] + 1 for read in own.reads]
            named[name], born[name] = own, max(earliest, *ready) if ready else 0
            own = _Written(name, 0, frozenset([name]))
        written[node] = own

    stages = [{name: written[node].text for name, node in results.items()}]
    needed = set().union(*(written[node].reads for node in results.values()))
    for stage in range(max(born.values(), default=0), -1, -1):
        new = {name for name in needed if born[name] == stage}
        ordered = sorted(needed, key=lambda name: int(name[1:]))
        stages.append({name: named[name].text if name in new else name for name in ordered})
        needed = (needed - new).union(*(named[name].reads for name in new))
    return stages[::-1]


def _select(columns: dict[str, str], source: str) -> str:
    listing = (name if name == value else f"{value} AS {name}" for name, value in columns.items())
    return "SELECT\n  {}\nFROM {}".format(",\n  ".join(listing) or "1", source)


def render(results: dict[str, Sql], table: str, dialect: Dialect) -> str:
    """`results` has the quoted name of each column. The table's columns are read from `t`."""
    for layout in _LAYOUTS:
        *stages, last = _stages(results, dialect.deepest, *layout)
        width = max(map(len, [*stages, last]))
        if width <= max(dialect.most_columns, len(stages[0]), len(last)):  # none can be narrower
            break
    if width > dialect.most_columns:
        raise InputError(
            f"{dialect.title} cannot express this model, which takes {width:,} columns in one "
            f"SELECT where the limit is {dialect.most_columns:,}. Use duckdb, or ONNX."
        )
    if len(stages) > _MOST_STAGES:
        raise InputError(f"{dialect.title} cannot express terms that nest this deeply. Use ONNX.")
    # A stage's name must not hide the user's table.
    prefix = "stage" if table.lower().startswith('"step') else "step"
    source, definitions = f"{table} AS t", []
    for k, columns in enumerate(stages, 1):
        definitions.append(f"{prefix}_{k} AS ({_select(columns, source)}{dialect.fence})")
        source = f"{prefix}_{k}"
    # The query starts with SELECT, so that users can put a WITH clause of their own before it.
    staged = "(\nWITH {}\nSELECT * FROM {}) AS t".format(",\n".join(definitions), source)
    return _select(last, staged)
