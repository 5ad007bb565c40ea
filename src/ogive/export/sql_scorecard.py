"""A scorecard as one SELECT, in whole numbers."""

from collections.abc import Sequence

from ogive.explanation.points import Points
from ogive.explanation.ranking import Ranking
from ogive.export.query import Sql, joined, sql, sum_of
from ogive.export.sql_inputs import Inputs
from ogive.export.sql_reasons import reasons
from ogive.export.sql_tables import Tables
from ogive.export.statement import Statement
from ogive.parameters import Parameters


def to_sql(
    model: Parameters,
    card: Points,
    names: list[str],
    dialect: str,
    table: str,
    keep: Sequence[str],
    ranking: Ranking | None,
) -> str:
    """`names` has one for each of the card's terms."""
    columns = ["score", *(f"points_{name}" for name in names)]
    statement = Statement(model.schema, dialect, keep, columns, ranking)
    inputs = Inputs(model, statement.dialect)
    tables, usable = Tables(inputs), joined([*inputs.conditions] or [Sql("TRUE")], " AND ")
    points = [
        sql("CASE WHEN {0} THEN {1} END", usable, tables.shape(own.shape, own.points, _whole))
        for own in card.terms
    ]
    score = sum_of([Sql(f"({card.base})"), *points])
    ranked = []
    if ranking:
        best = (_whole(own.points.max()) for own in card.terms)
        lost = [sql("({0} - {1})", *own) for own in zip(best, points, strict=True)]
        ranked = reasons(ranking, names, lost, [Sql("0")] * len(lost), score, statement.dialect)
    return statement.text(inputs, [score, *points], ranked, table)


def _whole(points: float) -> str:
    return str(int(points))
