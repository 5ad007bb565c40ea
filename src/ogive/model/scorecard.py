"""A binned model as a table of whole-number points."""

from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ogive.data import frames
from ogive.data.arrays import as_weights, check_length
from ogive.data.blocks.block import ranges
from ogive.data.output import replacing
from ogive.data.series import is_pandas
from ogive.data.spreadsheets import inert, write_workbook
from ogive.data.table import Table
from ogive.data.values import level_name
from ogive.errors import InputError, listed, printable
from ogive.explanation.contributors import term_names
from ogive.explanation.points import Points, Scale
from ogive.explanation.ranking import Ranking
from ogive.families.logit import sigmoid
from ogive.features.shapes import NumberAxis
from ogive.model.reasons import reasons_frame
from ogive.model.row_frames import checked_inputs, frame_of, row_frames
from ogive.model.scorecard_table import BASE, COLUMNS, lines, padded
from ogive.types import Array

_ROWS_AT_ONCE = 100_000
_FORMATS = {"share": "0.0%", "rate": "0.0%", "woe": "0.000", "iv": "0.0000"}


class Scorecard:
    """Whole-number points for each bin, which add up to a score. A higher score is a lower risk.

    `Model.scorecard` makes one. Printing it shows the scale and the table.

    Attributes
    ----------
    bad, good : class
        The class that scores low, and the other.
    base : int
        The points that every row starts with. Each term's worst bin adds 0.
    lowest, highest : int
        Bounds on the score: those of the worst and of the best bin of every term.
    rounding : float
        The most by which whole numbers can move a score from the model's own.

    Examples
    --------
    >>> data = pd.DataFrame({"home": ["own", "own", "own", "rent", "rent", "rent"]})
    >>> card = ogive.LogisticRegression().fit(data, [0, 0, 1, 0, 1, 1]).scorecard()
    >>> card.score({"home": ["own", "rent"]}).tolist()
    [496, 479]
    """

    def __init__(self, model: Any, scale: Scale, bad: Any = None) -> None:
        card = self._card = Points(model, scale, bad)
        self._model, self._scale = model, scale
        self._names = term_names([[axis.name for axis in t.shape.axes] for t in card.terms], BASE)
        if len(set(self._names)) < len(self._names):
            raise InputError(f"Two of the terms {listed(self._names)} have one name. Rename one.")
        self.good, self.bad = model.classes[[1 - card.bad, card.bad]].tolist()
        self.base, self.rounding = card.base, card.rounding
        self._best = np.array([term.points.max() for term in card.terms], np.int64)
        self.lowest, self.highest = card.base, card.base + int(self._best.sum())

    @property
    def _facts(self) -> dict[str, Any]:
        return {
            "Outcome": self._model.target or "y",
            "Good, which scores high": level_name(self.good),
            "Bad, which scores low": level_name(self.bad),
            "Points": self._scale.points,
            "Odds of good to bad at those points": self._scale.odds,
            "Points to double the odds": self._scale.pdo,
            "Lowest score": self.lowest,
            "Highest score": self.highest,
            "Most points gained or lost by rounding": round(self.rounding, 2),
        }

    def __repr__(self) -> str:
        facts = [f"{name}: {printable(str(value))}" for name, value in self._facts.items()]
        table = self.table().with_columns(pl.col(pl.String).map_elements(printable, pl.String))
        plain = {"tbl_hide_column_data_types": True, "tbl_hide_dataframe_shape": True}
        sizes = {"tbl_rows": 200, "tbl_cols": -1, "tbl_width_chars": 160, "fmt_str_lengths": 40}
        with pl.Config(tbl_formatting="NOTHING", float_precision=3, **plain, **sizes):  # type: ignore[arg-type]
            return "\n".join([*facts, "", str(table)])

    def _cells(self, table: Table) -> Iterator[Array]:
        """For each term, each row's place in its flattened table of points."""
        schema = self._model.schema
        numbers = {number.name: number.values(table) for number in schema.numbers}
        codes = {factor.name: factor.read(table)[0] for factor in schema.factors}
        for term in self._card.terms:
            cell: Any = 0
            for axis in term.shape.axes:
                column = (numbers if isinstance(axis, NumberAxis) else codes)[axis.name]
                cell = cell * (axis.size + 1) + axis.locate(column)[0]
            yield cell

    def _points(self, table: Table) -> Array:
        """(terms, rows)."""
        points = np.empty((len(self._names), table.n_rows), np.int64)
        for row, term, cells in zip(points, self._card.terms, self._cells(table), strict=True):
            row[:] = term.points.ravel()[cells]
        return points

    def score(self, data: Any) -> Any:
        """Each row's score: the base, plus the points of its bins.

        Parameters
        ----------
        data : data frame, array, dict, list of dicts, scan or Dask collection

        Returns
        -------
        array of integers, of shape (rows,)

        Raises
        ------
        InputError
            If a column is absent, or has a value that the model cannot read.

        Examples
        --------
        >>> data = pd.DataFrame({"home": ["own", "own", "own", "rent", "rent", "rent"]})
        >>> card = ogive.LogisticRegression().fit(data, [0, 0, 1, 0, 1, 1]).scorecard()
        >>> card.score({"home": "rent"}).tolist()
        [479]
        """

        def scores(table: Table, library: str) -> list[Any]:
            parts = (self._points(table[rows]) for rows in ranges(table.n_rows, _ROWS_AT_ONCE))
            total = self.base + np.concatenate([part.sum(axis=0) for part in parts])
            return [frame_of({"score": total}, library)]

        column = row_frames(self._model, scores, data)[0]["score"]
        return column.to_dask_array() if hasattr(column, "dask") else np.array(column)

    def points(self, data: Any) -> Any:
        """Each row's points for each term.

        Parameters
        ----------
        data : data frame, array, dict, list of dicts, scan or Dask collection

        Returns
        -------
        data frame
            With a column for each term and one for "(base)", which add up to the score. It is a
            pandas frame with the same index for pandas data, a Dask one for Dask, and else Polars.

        Examples
        --------
        >>> data = pd.DataFrame({"home": ["own", "own", "own", "rent", "rent", "rent"]})
        >>> card = ogive.LogisticRegression().fit(data, [0, 0, 1, 0, 1, 1]).scorecard()
        >>> card.points({"home": "own"}).to_dicts()
        [{'home': 17, '(base)': 479}]
        """

        def points(table: Table, library: str) -> list[Any]:
            columns = dict(zip(self._names, self._points(table), strict=True))
            return [frame_of(columns | {BASE: np.full(table.n_rows, self.base)}, library)]

        return row_frames(self._model, points, data)[0]

    def reasons(self, data: Any, count: int = 4) -> Any:
        """The terms on which each row lost the most points, against their best bins.

        Parameters
        ----------
        data : data frame, array, dict, list of dicts, scan or Dask collection
        count : int, default 4

        Returns
        -------
        data frame
            With the columns reason_1, points_lost_1, reason_2 and so on. They are missing once a
            row has no more terms on which it lost any.

        Examples
        --------
        >>> data = pd.DataFrame({"home": ["own", "own", "own", "rent", "rent", "rent"]})
        >>> card = ogive.LogisticRegression().fit(data, [0, 0, 1, 0, 1, 1]).scorecard()
        >>> card.reasons({"home": ["rent", "own"]}, 1).rows()
        [('home', 17.0), (None, None)]
        """
        ranking = Ranking(count, sign=1, value="points_lost")

        def reasons(table: Table, library: str) -> list[Any]:
            parts = (self._points(table[rows]) for rows in ranges(table.n_rows, _ROWS_AT_ONCE))
            found = (ranking.choose(self._best - part.T, np.zeros(1)) for part in parts)
            return [reasons_frame(ranking, self._names, found, library)]

        return row_frames(self._model, reasons, data)[0]

    def probability(self, score: Any) -> Array:
        """The probability of the bad class that a score stands for.

        Parameters
        ----------
        score : float or array

        Returns
        -------
        ndarray

        Examples
        --------
        >>> data = pd.DataFrame({"home": ["own", "own", "own", "rent", "rent", "rent"]})
        >>> card = ogive.LogisticRegression().fit(data, [0, 0, 1, 0, 1, 1]).scorecard(600, 49)
        >>> card.probability([600]).round(3)
        array([0.02])
        """
        z = (self._scale.even - np.asarray(score, float)) / self._scale.factor
        return sigmoid(np.ravel(z)).reshape(np.shape(z))

    def table(self, data: Any = None, y: Any = None, sample_weight: Any = None) -> Any:
        """A line for the base, and for each bin of each term.

        Parameters
        ----------
        data : data frame or array, optional
            Rows to count, such as a later sample. The default is the training rows, whose counts
            and rates only a model with `bins=True` keeps.
        y : array or str, optional
            Their outcomes, or the column that has them. The default is the model's target.
        sample_weight : array or str, optional

        Returns
        -------
        data frame
            With the columns term, bin, points, count, share, bads, rate, woe and iv. `woe` is
            ln(share of the goods / share of the bads), and a term's `iv` adds up to its information
            value. It is a pandas frame for pandas data, and else Polars.

        Raises
        ------
        InputError
            If an outcome is missing, or is not one of the two classes.

        Examples
        --------
        >>> data = pd.DataFrame({"home": ["own", "own", "own", "rent", "rent", "rent"]})
        >>> card = ogive.LogisticRegression().fit(data, y := [0, 0, 1, 0, 1, 1]).scorecard()
        >>> card.table(data, y).woe[1:3].round(2).tolist()
        [0.69, -0.69]
        """
        if data is None and not (y is None and sample_weight is None):
            raise InputError("y and sample_weight describe rows. Pass those rows as data.")
        columns = self._columns(None if data is None else self._counted(data, y, sample_weight))
        if is_pandas(data):
            return frame_of(columns, "pandas")
        return pl.DataFrame(columns).fill_nan(None)

    def _columns(self, counted: list[tuple[Array, Array]] | None = None) -> dict[str, list[Any]]:
        terms = self._card.terms
        if counted is None:
            counted = [(padded(t.shape, t.counts), padded(t.shape, t.bads)) for t in terms]
        count, bads = (float(own.sum()) for own in counted[0]) if counted else (np.nan, np.nan)
        first = BASE, "", self.base, count, 1.0, bads, bads / count, np.nan, np.nan
        columns: dict[str, list[Any]] = {n: [own] for n, own in zip(COLUMNS, first, strict=True)}
        for name, term, own in zip(self._names, terms, counted, strict=True):
            for column, cells in lines(self._model.schema, name, term, *own).items():
                columns[column] += cells
        return columns

    def _counted(self, data: Any, y: Any, weight: Any) -> list[tuple[Array, Array]]:
        if frames.is_partitioned(data):
            raise InputError("A scorecard counts rows that are in memory. Load them, or a sample.")
        data = frames.collected(data)
        table, y = checked_inputs(self._model, data), self._model.target if y is None else y
        if y is None or (isinstance(y, str) and not frames.is_frame(data)):
            raise InputError("The rows' outcomes are needed to count them. Give them as y.")
        given = (
            frames.required_table(data, [y]) if isinstance(y, str) else frames.as_table({"y": y})
        )
        check_length(given.n_rows, table.n_rows, "y")
        if isinstance(weight, str):
            weight = frames.required_table(data, [weight]).numbers(weight)
        weight = as_weights(weight, table.n_rows)
        weight = np.ones(table.n_rows) if weight is None else weight
        if not weight.sum():
            raise InputError("There are no rows to count. Leave out data for the training rows.")
        bad = weight * self._are_bad(given)
        return [
            (
                np.bincount(cells, weight, term.points.size).reshape(term.points.shape),
                np.bincount(cells, bad, term.points.size).reshape(term.points.shape),
            )
            for term, cells in zip(self._card.terms, self._cells(table), strict=True)
        ]

    def _are_bad(self, given: Table) -> Array:
        levels, classes = given.levels(*given.columns), [self.good, self.bad]
        places = {key: k for k, label in enumerate(classes) for key in (label, level_name(label))}
        found = [places.get(value, places.get(level_name(value), -1)) for value in levels.values]
        codes = np.array([*found, -1])[levels.codes]
        if (codes < 0).any():
            row = int(codes.argmin())
            value = "missing" if levels.codes[row] < 0 else repr(levels.values[levels.codes[row]])
            raise InputError(f"y is {value} in row {row}, but must be one of {listed(classes)}.")
        return codes == 1

    def to_csv(self, separator: str = ",") -> str:
        """The table as text. An apostrophe goes before any label that could run as a formula.

        Parameters
        ----------
        separator : str, default ","

        Returns
        -------
        str

        Examples
        --------
        >>> data = pd.DataFrame({"home": ["own", "own", "own", "rent", "rent", "rent"]})
        >>> card = ogive.LogisticRegression().fit(data, [0, 0, 1, 0, 1, 1]).scorecard()
        >>> card.to_csv().splitlines()[2]
        'home,own,17,,0.5,,,,'
        """
        table = self.table()
        safe = table.with_columns(inert(table[name]).alias(name) for name in ("term", "bin"))
        return safe.write_csv(separator=separator)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the table for a spreadsheet.

        Parameters
        ----------
        path : str or path
            Ending in .xlsx, which has the scale on a second sheet, or in .csv or .tsv.

        Raises
        ------
        InputError
            For any other ending.

        Examples
        --------
        >>> data = pd.DataFrame({"home": ["own", "own", "own", "rent", "rent", "rent"]})
        >>> ogive.LogisticRegression().fit(data, [0, 0, 1, 0, 1, 1]).scorecard().save("card.xlsx")
        """
        if (suffix := Path(path).suffix.lower()) not in (".xlsx", ".csv", ".tsv"):
            raise InputError(f"{path} was not written. End the name in .xlsx, .csv or .tsv.")
        with replacing(path) as file:
            if suffix == ".xlsx":
                scale = {"fact": list(self._facts), "value": list(self._facts.values())}
                write_workbook(file, {"Scorecard": self._columns(), "Scale": scale}, _FORMATS)
            else:  # the mark tells Excel that the text is UTF-8, as "≥" needs
                file.write(self.to_csv("\t" if suffix == ".tsv" else ",").encode("utf-8-sig"))

    def to_sql(
        self,
        dialect: str = "duckdb",
        table: str = "data",
        keep: Sequence[str] = (),
        reasons: int | None = None,
    ) -> str:
        """One SELECT that gives each row's `score`, and its points as `points_` and each term.

        Parameters
        ----------
        dialect : {"duckdb", "postgresql", "sqlite"}, default "duckdb"
        table : str, default "data"
        keep : sequence of str, default ()
            Other columns to carry along, such as a key.
        reasons : int, optional
            How many reasons to give, as the method `reasons` does.

        Returns
        -------
        str
            Its results are NULL in a row where Python would stop.

        Examples
        --------
        >>> import duckdb
        >>> data = pd.DataFrame({"home": ["own", "own", "own", "rent", "rent", "rent"]})
        >>> card = ogive.LogisticRegression().fit(data, [0, 0, 1, 0, 1, 1]).scorecard()
        >>> duckdb.from_df(data).query("data", card.to_sql()).df().score.tolist()
        [496, 496, 496, 479, 479, 479]
        """
        from ogive.export.sql_scorecard import to_sql

        ranking = None if reasons is None else Ranking(reasons, sign=1, value="points_lost")
        return to_sql(self._model, self._card, self._names, dialect, table, keep, ranking)
