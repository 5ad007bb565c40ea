"""The same table gives the same model, whatever holds it and however it is sorted or cut."""

from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import pairwise

import dask
import dask.dataframe as dd
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from numpy.testing import assert_allclose
from reference import exact_fit

import ogive
from ogive.data.order import merged_order

pytestmark = pytest.mark.filterwarnings("ignore::ogive.DataWarning")

ROWS, LONG = 150, 70_000_000_000_000_000
GRADES = ["low", "mid", "high", "top"]
# Each factor's values, in the order of its levels.
FACTORS = {
    "grade": GRADES,
    "town": ["Zug", "café", "oslo"],
    "flag": [False, True],
    "code": [9, LONG + 1, LONG + 2, LONG + 3],
    "zip": ["007", "07", "10", "7"],
    "dose": [0.5, 2.0, 10.0],
    "wave": [date(2019, 12, 31), date(2020, 6, 1)],
}
# Each number's value from an integer below 100, and what the model should make of that.
NUMBERS = {
    "count": (int, float),
    "price": (lambda k: Decimal(k) / 4, float),
    "day": (lambda k: date(1970, 1, 1) + timedelta(k), lambda v: (v - date(1970, 1, 1)).days),
    "stamp": (
        lambda k: datetime(1970, 1, 1) + timedelta(hours=7 * k),
        lambda v: (v - datetime(1970, 1, 1)) / timedelta(1),
    ),
    "clock": (lambda k: time(k // 5, 7 * (k % 5)), lambda v: (v.hour + v.minute / 60) / 24),
    "wait": (lambda k: timedelta(hours=3 * k, minutes=k), lambda v: v / timedelta(1)),
}
OPTIONS = {"missing": "impute", "categorical": ["code", "dose", "wave"]}


def draw(seed):
    """Columns of Python's values, sorted so that a part may have one level, or only nulls."""
    rng = np.random.default_rng(seed)
    columns = {n: [own[k] for k in rng.integers(len(own), size=ROWS)] for n, own in FACTORS.items()}
    for name, (value, _) in NUMBERS.items():
        columns[name] = list(map(value, rng.integers(100, size=ROWS).tolist()))
    for name in rng.choice(list(columns), 7, replace=False):
        gaps = np.arange(ROWS) < 55 if rng.random() < 0.5 else rng.random(ROWS) < 0.2
        columns[name] = [None if gap else v for v, gap in zip(columns[name], gaps, strict=True)]
    columns["y"] = rng.integers(2, size=ROWS).tolist()
    key = columns[rng.choice(list(FACTORS))]
    order = sorted(range(ROWS), key=lambda i: str(key[i])) if seed % 2 else range(ROWS)
    return {name: [own[i] for i in order] for name, own in columns.items()}


def design(columns):
    """The features that the model should have, by name."""
    features = {}
    for name, values in columns.items():
        if name in FACTORS:
            for level in FACTORS[name] + [None] * (None in values):
                label = "(missing)" if level is None else str(level).removesuffix(".0")
                features[f"{name}[{label}]"] = [value == level for value in values]
        elif name in NUMBERS:
            x = np.array([np.nan if v is None else NUMBERS[name][1](v) for v in values], float)
            features[name] = np.where(np.isnan(x), np.nanmean(x), x)
            if None in values:
                features[f"{name}[missing]"] = np.isnan(x)
    return features


def cut(columns):
    bounds = [0, 20, 21, 50, 110, ROWS]
    return [{name: own[a:b] for name, own in columns.items()} for a, b in pairwise(bounds)]


def as_pandas(columns, grades=GRADES):
    frame = pd.DataFrame(columns | {"code": pd.array(columns["code"], "Int64")})
    return frame.assign(grade=pd.Categorical(frame.grade, grades))


def as_arrow(columns):
    """Each type is inferred from the values, and the dictionary stops at the last one in use."""
    codes = [None if grade is None else GRADES.index(grade) for grade in columns["grade"]]
    known = GRADES[: 1 + max(filter(None, codes), default=0)]
    grade = pa.DictionaryArray.from_arrays(pa.array(codes, pa.int8()), known, ordered=True)
    return pa.table(columns | {"grade": grade})


def as_polars(columns):
    return pl.DataFrame(columns, schema_overrides={"grade": pl.Enum(GRADES)})


def as_duckdb(columns):
    relation = duckdb.connect().from_arrow(as_arrow(columns))
    grade = f"grade::VARCHAR::ENUM{tuple(GRADES)} AS grade"
    return relation.select(f"* REPLACE ({grade})")


def as_dask(columns):
    parts = list(map(as_pandas, cut(columns)))
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_map(lambda i: parts[i], range(len(parts)), meta=parts[-1][:0])


def parquet_parts(columns, folder):
    for i, part in enumerate(cut(columns)):
        pq.write_table(as_arrow(part), folder / f"{i}.parquet")


def csv_parts(columns, folder):
    for i, part in enumerate(cut(columns)):
        as_pandas(part).to_csv(folder / f"{i}.csv", index=False)


def workbook(columns, folder):
    """A spreadsheet keeps 15 digits, so long codes are typed in as text."""
    formats = {date: "yyyy-mm-dd", datetime: "yyyy-mm-dd hh:mm", time: "hh:mm", timedelta: "[h]:mm"}
    with xlsxwriter.Workbook(folder / "a.xlsx") as book:
        sheet = book.add_worksheet()
        styles = {kind: book.add_format({"num_format": own}) for kind, own in formats.items()}
        for j, (name, values) in enumerate(columns.items()):
            for i, value in enumerate([name, *values]):
                cell = str(value) if name == "code" and value else value
                sheet.write(i, j, cell, styles.get(type(value)))


FRAMES = {
    "pandas": as_pandas,
    "pandas of objects": lambda c: pd.DataFrame(c, dtype=object).assign(grade=as_pandas(c).grade),
    "pandas on Arrow": lambda c: as_arrow(c).to_pandas(types_mapper=pd.ArrowDtype),
    "Polars": as_polars,
    "lazy Polars": lambda c: as_polars(c).lazy(),
    "Arrow": as_arrow,
    "Arrow from pandas": lambda c: pa.table(as_pandas(c)),
    "Arrow in chunks": lambda c: pa.concat_tables(
        map(as_arrow, cut(c)), promote_options="permissive"
    ),
    "record batch": lambda c: as_arrow(c).to_batches()[0],
    "DuckDB": as_duckdb,
    "Dask": as_dask,
}
FILES = {
    "Parquet from pandas": lambda c, f: as_pandas(c).to_parquet(f / "a.parquet", row_group_size=40),
    "Parquet from Polars": lambda c, f: as_polars(c).write_parquet(f / "a.parquet"),
    "Parquet parts": parquet_parts,
}
# These have no way to say in which order levels go.
PLAIN_FRAMES = {
    "dict": dict,
    "records": lambda c: [
        {name: own[i] for name, own in c.items() if own[i] is not None or not i}
        for i in range(ROWS)
    ],
}
PLAIN_FILES = {
    "CSV": lambda c, f: as_pandas(c).to_csv(f / "a.csv", index=False),
    "CSV parts": csv_parts,
    "xlsx": workbook,
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("container", FRAMES | FILES | PLAIN_FRAMES | PLAIN_FILES)
def test_every_container_gives_the_same_model(container, seed, tmp_path):
    columns = draw(seed)
    if container in FRAMES | PLAIN_FRAMES:
        data = (FRAMES | PLAIN_FRAMES)[container](columns)
    else:
        (FILES | PLAIN_FILES)[container](columns, tmp_path)
        data = ogive.scan(tmp_path)
    features = design(columns)
    names = list(features)
    if container in PLAIN_FRAMES | PLAIN_FILES:
        names[: len(GRADES)] = sorted(names[: len(GRADES)])
    expected = exact_fit(np.array(list(features.values()), float).T, columns["y"])[0]

    with dask.config.set(scheduler="synchronous"):
        model = ogive.LogisticRegression(unseen="error", **OPTIONS).fit(data, "y").model_
        assert model.names == names
        model.save(path := tmp_path / ".model")
        for new in (data, as_polars(columns)):
            assert_allclose(ogive.load(path).predict_proba(new), expected, atol=1e-4)


def slope_data(rows=300):
    rng = np.random.default_rng(0)
    x = rng.normal(size=rows)
    return pd.DataFrame({"x": x, "y": (2 * x + rng.logistic(size=rows) > 0) * 1})


def test_a_query_runs_once():
    frame, runs = slope_data(), []

    def shuffled(rows):
        runs.append(len(runs))
        return rows.sample(fraction=1, shuffle=True, seed=len(runs))

    lazy = pl.from_pandas(frame).lazy().map_batches(shuffled)
    relation = duckdb.connect().from_df(frame).order("random()")
    for fit in (
        lambda data: ogive.logistic("y ~ x", data).model,
        lambda data: ogive.LogisticRegression().fit(data, "y").model_,
    ):
        for query in (lazy, relation):
            assert_allclose(fit(query).coef, fit(frame).coef, rtol=1e-4)
    assert len(runs) == 2


@pytest.mark.parametrize("parts", [6, 2])
def test_x_and_y_share_one_dask_shuffle(parts):
    frame = slope_data().assign(key=np.arange(300) % 7)
    shuffled = dd.from_pandas(frame, 6).shuffle("key", ignore_index=True)
    X = shuffled[["x"]].repartition(npartitions=parts)
    expected = ogive.LogisticRegression().fit(frame[["x"]], frame.y)
    assert_allclose(ogive.LogisticRegression().fit(X, shuffled.y).coef_, expected.coef_, rtol=1e-4)


@pytest.mark.parametrize(
    ("parts", "names"),
    [
        ([[None] * 4, ["a", "b"] * 2], ["c[a]", "c[b]", "c[(missing)]"]),
        ([[True, False] * 2, [True, None] * 2], ["c[False]", "c[True]", "c[(missing)]"]),
        ([[True, False] * 2, [True] * 4], ["c"]),
        ([[1, 2] * 2, [0.5, 1.5] * 2], ["c"]),
        ([[0.5, 1.5] * 2, [Decimal(1), Decimal(3)] * 2], ["c"]),
    ],
)
@pytest.mark.parametrize("step", [1, -1])
def test_the_first_part_decides_nothing(parts, names, step, tmp_path):
    y = [0, 1, 1, 0]
    for i, part in enumerate(parts[::step]):
        pq.write_table(pa.table({"c": part, "y": y}), tmp_path / f"{i}.parquet")
    streamed = ogive.LogisticRegression().fit(ogive.scan(tmp_path), "y")
    whole = ogive.LogisticRegression().fit({"c": parts[0] + parts[1]}, y + y)
    assert streamed.coef_names_ == whole.coef_names_ == names
    assert_allclose(streamed.coef_, whole.coef_, atol=1e-4)


def test_parts_that_disagree_on_a_type_are_refused():
    parts = [pd.DataFrame({"c": c, "g": "a", "y": [0, 1]}) for c in ([1, 2], [True, False])]
    data = dd.from_map(lambda i: parts[i], range(2), meta=parts[0][:0], enforce_metadata=False)
    with pytest.raises(ogive.InputError, match="'c' holds numbers in one part.*true and false"):
        ogive.LogisticRegression().fit(data, "y")


@pytest.mark.parametrize("seed", range(5))
def test_dictionaries_that_overlap_give_the_whole_order(seed):
    rng = np.random.default_rng(seed)
    order = rng.permutation(12).tolist()
    pieces = [order[i : i + 3] for i in rng.permutation(10)]
    assert merged_order(pieces, range(12)) == order
    assert merged_order(pieces, sorted(order[::4])) == order[::4]
    assert merged_order([*pieces, order[::-1]], range(12)) == list(range(12))


def test_a_dictionary_has_an_order_only_if_someone_chose_it():
    values, y = ["mid", "low", "high"] * 4, [0, 1] * 6
    chosen = pd.DataFrame({"c": pd.Categorical(values, GRADES)})
    met = pa.table({"c": pa.array(values).dictionary_encode()})
    for data, first in ((chosen, "low"), (pa.table(chosen), "low"), (met, "high")):
        assert ogive.LogisticRegression().fit(data, y).coef_names_[0] == f"c[{first}]"


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.table])
def test_long_codes_stay_distinct_as_clusters(convert):
    frame, groups = slope_data(), np.arange(300) % 40
    codes = pd.array([None, *(LONG + groups[1:]).tolist()], "Int64")
    expected = ogive.linear("y ~ x", frame[1:], cluster=groups[1:])
    fit = ogive.linear("y ~ x", convert(frame.assign(user=codes)), cluster="user")
    assert_allclose(fit.table()["std_error"], expected.table()["std_error"])
    with pytest.raises(ogive.InputError, match="'user'.*rounds different codes"):
        ogive.linear("y ~ x", convert(frame.assign(user=LONG + groups * 1.0)), cluster="user")
