"""A query's outline: its dialect, and the columns that it keeps and gives."""

from collections import Counter
from collections.abc import Sequence

from ogive.errors import InputError, nearest
from ogive.explanation.ranking import Ranking
from ogive.export.dialects import DIALECTS, POSTGRESQL
from ogive.export.query import Sql, render, sql
from ogive.export.sql_inputs import Inputs
from ogive.features.schema import Schema


class Statement:
    """It gives the kept columns, the results, `unseen` if a value can be new, and any reasons."""

    def __init__(
        self,
        schema: Schema,
        dialect: str,
        keep: Sequence[str],
        names: list[str],
        ranking: Ranking | None,
    ) -> None:
        dialect = "postgresql" if dialect == "postgres" else dialect
        if dialect not in DIALECTS:
            hint = nearest(dialect, DIALECTS, "dialects")
            raise InputError(f"{dialect!r} is not a known dialect. {hint}")
        self.dialect, self.flags_unseen = DIALECTS[dialect], schema.flags_unseen
        self.keep = list(dict.fromkeys([keep] if isinstance(keep, str) else keep))
        self.names = [
            *names,
            *["unseen"] * self.flags_unseen,
            *(ranking.columns if ranking else []),
        ]
        read = list(dict.fromkeys([*schema.inputs, *self.keep]))
        self._require_distinct(read, "Rename one of these columns, and fit again.")
        self._require_distinct(self.names, "Rename one of these classes, and fit again.")
        clash = "The column cannot be kept, since a result has its name. Rename it."
        self._require_distinct([*self.keep, *self.names], clash)

    def _require_distinct(self, names: Sequence[str], mend: str) -> None:
        """DuckDB and SQLite ignore the case of ASCII letters in a name, even in quotes."""
        dialect = self.dialect
        keys = [name.encode() if dialect is POSTGRESQL else name.encode().lower() for name in names]
        for key, count in Counter(keys).items():
            if count > 1:
                first, second, *_ = (n for n, own in zip(names, keys, strict=True) if own == key)
                raise InputError(f"{dialect.title} cannot tell {first!r} from {second!r}. {mend}")

    def text(self, inputs: Inputs, results: list[Sql], reasons: list[Sql], table: str) -> str:
        quoted, values = self.dialect.name, [*map(inputs.column, self.keep), *results]
        if self.flags_unseen:
            values.append(sql("CASE WHEN {0} THEN 1 ELSE 0 END", inputs.unseen))
        columns = dict(
            zip(map(quoted, [*self.keep, *self.names]), [*values, *reasons], strict=True)
        )
        return render(columns, ".".join(map(quoted, table.split("."))), self.dialect)
