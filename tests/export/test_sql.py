"""The SQL runs on real engines, and gives the model's own predictions."""

import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import psycopg
import pytest
from models import MAKERS, model, new_rows
from numpy.testing import assert_allclose
from reference import problem

import ogive

pytestmark = pytest.mark.filterwarnings("ignore::ogive.UnseenLevelWarning")
TYPES = {"f": "DOUBLE PRECISION", "i": "INTEGER", "b": "BOOLEAN", "M": "TIMESTAMP", "O": "TEXT"}


@pytest.fixture(scope="module")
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
        yield lambda: psycopg.connect(host=folder, user="tester", dbname="postgres")
        control("stop", "-m", "immediate")


@pytest.fixture(params=["duckdb", "sqlite", "postgresql"])
def query(request):
    dialect = request.param
    connect = {"duckdb": duckdb.connect, "sqlite": lambda: sqlite3.connect(":memory:")}.get(dialect)

    def run(fitted, frame, **options):
        with closing((connect or request.getfixturevalue("postgresql"))()) as connection:
            cursor = connection.cursor()
            columns = (
                '"{}" {}'.format(name.replace('"', '""'), TYPES[own.dtype.kind])
                for name, own in frame.items()
            )
            cursor.execute(f"CREATE TEMP TABLE data ({', '.join(columns)})")
            rows = [
                [None if v != v else str(v) if isinstance(v, pd.Timestamp) else v for v in row]
                for row in frame.astype(object).to_numpy().tolist()
            ]
            cursor.executemany(
                "INSERT INTO data VALUES "
                f"({', '.join(['?' if connect else '%s'] * frame.shape[1])})",
                rows,
            )
            cursor.execute(fitted.to_sql(dialect, **options))
            return pd.DataFrame(
                cursor.fetchall(), columns=[column[0] for column in cursor.description]
            )

    return run


@pytest.mark.parametrize("kind", MAKERS)
def test_each_kind(kind, query):
    fitted, frame = model(kind), new_rows()
    found = query(fitted, frame, keep=["age"])
    assert list(found.age) == list(frame.age)
    if kind == "linear":
        assert_allclose(found.prediction, fitted.predict(frame))
    else:
        assert list(found.prediction) == list(fitted.predict(frame))
        assert_allclose(
            found[[f"p_{label}" for label in fitted.classes]],
            fitted.predict_proba(frame),
            atol=1e-9,
        )
    if kind != "plain":
        assert list(np.flatnonzero(found.unseen)) == ([1] if kind == "formula" else [1, 4])


@pytest.mark.parametrize("classes", [2, 3])
def test_many_columns_and_a_null_that_cannot_be_imputed(query, classes):
    X, y, _ = problem(0, 30, 1000, classes)
    frame = pd.DataFrame(X).add_prefix("c")
    fitted = ogive.LogisticRegression().fit(frame, y).model_
    found = query(fitted, frame[:3].assign(c0=[*X[:2, 0], np.nan]))
    assert_allclose(found.p_1[:2].astype(float), fitted.predict_proba(frame[:2])[:, 1])
    assert found.iloc[2].isna().all()
