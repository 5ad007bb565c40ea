"""Each engine as a function from a model and a frame to the columns of `ogive predict`."""

import datetime
import os
import shutil
import sqlite3
import subprocess
import tempfile
import warnings
from contextlib import closing
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
import onnx
import pandas as pd
import psycopg
import pytest
from numpy.testing import assert_allclose
from onnx_sessions import session_of

import ogive

TYPES = {
    "floating": "DOUBLE PRECISION",
    "integer": "BIGINT",
    "decimal": "DECIMAL(18, 3)",
    "boolean": "BOOLEAN",
    "date": "DATE",
    "datetime64": "TIMESTAMP",
    "time": "TIME",
    "timedelta64": "INTERVAL",
}


@pytest.fixture(scope="session")
def postgresql():
    """A server of our own, which listens only on a socket in a temporary folder."""
    program = shutil.which("pg_ctl") or max(
        Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), default=None
    )
    if program is None:
        pytest.skip("PostgreSQL is not installed")
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def control(*arguments):
            subprocess.run(
                [program, "-s", "-D", f"{folder}/db", *arguments], check=True, user=user, cwd=folder
            )

        control("init", "-o", "-U tester -A trust -N -E UTF8 --no-locale")
        control("start", "-l", f"{folder}/log", "-o", f"-k {folder} -c listen_addresses=''")
        with psycopg.connect(host=folder, user="tester", dbname="postgres", autocommit=True) as own:
            own.execute("SET TIME ZONE 'Asia/Tokyo'; SET jit = off")
            yield own
        control("stop", "-m", "immediate")


@pytest.fixture(scope="session", name="duckdb")
def duckdb_connection():
    with duckdb.connect(config={"threads": 1}) as connection:
        yield connection


@pytest.fixture(scope="session")
def sqlite():
    with closing(sqlite3.connect(":memory:")) as connection:
        yield connection


def _type_of(column):
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        return "TIMESTAMPTZ"
    if column.dtype == np.float32:
        return "REAL"
    return TYPES.get(pd.api.types.infer_dtype(column), "TEXT")


def _cell(value, keeps_nan):
    if keeps_nan:  # so that NaN is tried as well as NULL
        return value
    if pd.isna(value):
        return None
    if isinstance(value, datetime.timedelta):
        return datetime.timedelta(microseconds=value.value // 1000)
    return value if isinstance(value, int | float) else str(value)


def _run_sql(dialect, connection, model, frame, **options):
    query = model.to_sql(dialect, **options)
    columns = ('"{}" {}'.format(n.replace('"', '""'), _type_of(c)) for n, c in frame.items())
    connection.execute("DROP TABLE IF EXISTS data")
    connection.execute(f"CREATE TEMP TABLE data ({', '.join(columns)})")
    row = "({})".format(", ".join(["%s" if dialect == "postgresql" else "?"] * frame.shape[1]))
    floats = [dtype == np.float64 for dtype in frame.dtypes] * len(frame)
    cells = list(map(_cell, frame.astype(object).to_numpy().ravel(), floats, strict=True))
    connection.execute(f"INSERT INTO data VALUES {', '.join([row] * len(frame))}", cells)
    cursor = connection.execute(f"WITH mine AS (SELECT 1) SELECT * FROM ({query}) AS scored")
    names = [column[0] for column in cursor.description]
    return pd.DataFrame(cursor.fetchall(), columns=names, dtype=object)


def _tensor(column, kind):
    if kind == "tensor(string)":
        return np.array(["" if pd.isna(value) else str(value) for value in column], object)
    if _type_of(column) == "TIME":
        column = pd.to_timedelta(column.map(str, na_action="ignore"))
    elif _type_of(column) in ("DATE", "TIMESTAMP", "TIMESTAMPTZ"):
        column = pd.to_datetime(column, utc=True) - pd.Timestamp(0, unit="s", tz="UTC")
    if column.dtype.kind == "m":
        return column.to_numpy() / np.timedelta64(1, "D")
    return column.to_numpy(float, na_value=np.nan)


def _run_onnx(model, frame):
    graph = model.to_onnx()
    onnx.checker.check_model(graph, full_check=True)
    session = session_of(graph)
    feed = {own.name: _tensor(frame[own.name], own.type) for own in session.get_inputs()}
    found = dict(
        zip((own.name for own in session.get_outputs()), session.run(None, feed), strict=True)
    )
    if not model.family.has_classes:
        columns = list(found["prediction"].reshape(len(frame), -1).T)
    else:
        classes = model.classes.tolist()
        labels = [label if label in classes else None for label in found["prediction"].tolist()]
        columns = [labels, *found["probabilities"].T]
    results = pd.DataFrame(dict(zip(model.result_names, columns, strict=True)), dtype=object)
    return results.assign(unseen=found["unseen"]) if "unseen" in found else results


def _in_python(model, row):
    """The results, or None if it stops, and whether a level was unseen."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            z = model.decision_function(row)
        except ogive.InputError:
            return None, None
        shares = model.family.probabilities(z)[0] if model.family.has_classes else []
    unseen = any(own.category is ogive.UnseenLevelWarning for own in caught)
    return [*np.ravel(model.decide(z)).tolist(), *shares], unseen


class Engine:
    def __init__(self, name, run, answers):
        self.name, self.run, self.answers = name, run, answers

    def check(self, model, frame, key=None):
        """Compare each row with Python's result for that row alone. Return the rows that stop."""
        found, labelled = self.run(model, frame), int(model.family.has_classes)
        if key is None or key not in self.answers:
            self.answers[key] = [_in_python(model, frame.iloc[[i]]) for i in range(len(frame))]
        for i, (expected, unseen) in enumerate(self.answers[key]):
            own, note = (
                found.loc[i, model.result_names],
                f"{key}, row {i}: {frame.iloc[i].tolist()}",
            )
            if expected is None:
                assert own.isna().all(), note
                continue
            numbers = own.iloc[labelled:].to_numpy(float)
            assert_allclose(numbers, expected[labelled:], 1e-9, 1e-11, err_msg=note)
            assert own.tolist()[:labelled] == expected[:labelled], note
            assert bool(found.unseen[i] if model.schema.flags_unseen else 0) == unseen, note
        return [i for i, (expected, _) in enumerate(self.answers[key]) if expected is None]


@pytest.fixture(scope="session")
def answers():
    """Python's results, which are worked out once for all the engines."""
    return {}


def _engine(request, answers):
    name = request.param
    run = _run_onnx if name == "onnx" else partial(_run_sql, name, request.getfixturevalue(name))
    return Engine(name, run, answers)


DIALECTS = ["duckdb", "sqlite", "postgresql"]
database = pytest.fixture(_engine, params=DIALECTS, name="database")
runtime = pytest.fixture(_engine, params=[*DIALECTS, "onnx"], name="runtime")
