"""Each row's main reasons in SQL, as `Ranking.choose` finds them in Python."""

from collections.abc import Sequence

from ogive.explanation.ranking import Ranking
from ogive.export.dialects import Dialect
from ogive.export.query import Sql, column, joined, sql

_SIZES = {0: "abs({0})", 1: "{0}", -1: "(-{0})"}


def by_place(place: Sql, choices: Sequence[Sql]) -> Sql:
    """NULL if the place is NULL."""
    cases = " ".join(f"WHEN {j} THEN {{{j + 1}}}" for j in range(len(choices)))
    return sql(f"CASE {{0}} {cases} END", place, *choices)


def first_greatest(values: Sequence[Sql], dialect: Dialect, above_zero: bool = False) -> Sql:
    """The place of the greatest value, or NULL if there is none."""
    top = joined(values, ", ", dialect.greatest)
    if above_zero:
        top = sql("CASE WHEN {0} > 0 THEN {0} END", top)
    cases = " ".join(f"WHEN {{{j + 1}}} THEN {j}" for j in range(len(values)))
    return sql(f"CASE {{0}} {cases} END", top, *values)


def reasons(
    ranking: Ranking,
    names: Sequence[str],
    values: Sequence[Sql],
    floors: Sequence[Sql],
    usable: Sql,
    dialect: Dialect,
) -> list[Sql]:
    """The ranking's columns. They are NULL where `usable` is, and once the reasons run out."""
    size, labels = _SIZES[ranking.sign], [Sql(dialect.string(name)) for name in names]
    template = f"CASE WHEN {{3}} IS NOT NULL AND {size} > {{1}} THEN {size} * {{2}} ELSE 0 END"
    handicaps = map(dialect.real, ranking.handicaps(len(values)))
    sizes = [sql(template, *own, usable) for own in zip(values, floors, handicaps, strict=True)]
    results = []
    for _ in range(min(ranking.count, len(values))):
        place = column(first_greatest(sizes, dialect, above_zero=True))
        results += [by_place(place, labels), by_place(place, values)]
        template = "CASE WHEN {0} = {1} THEN 0 ELSE {2} END"
        sizes = [sql(template, place, str(j), own) for j, own in enumerate(sizes)]
    none = [Sql("CAST(NULL AS TEXT)"), Sql(dialect.real(float("nan")))]
    return results + none * (ranking.count - len(results) // 2)
