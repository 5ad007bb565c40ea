"""The job holds a table's values once, and knows when even that is too much."""

import gc
import tracemalloc

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ogive
from ogive.job.size import size_in_memory

QUICK = {"lambda_": 1, "folds": 0}


def customers(rows, columns=16):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(columns, rows))
    frame = pl.DataFrame({f"x{j}": (100 * x + 500).round(3) for j, x in enumerate(X)})
    for levels in (3, 8, 20, 50):
        codes = pl.Series(rng.integers(0, levels, rows)).cast(pl.String)
        frame = frame.with_columns(("level " + codes).alias(f"factor_{levels}"))
    return frame.with_columns(y=np.where(X[0] + rng.logistic(size=rows) > 1, "yes", "no"))


@pytest.fixture
def path(tmp_path, monkeypatch):
    """A file there is read in many parts."""
    monkeypatch.setattr("ogive.data.files.decoding.HEAD", 2000)
    monkeypatch.setattr("ogive.data.files.decoding.CHUNK", 4000)
    return tmp_path / "rows.csv"


def test_the_default_job_takes_little_more_than_the_values(path, monkeypatch):
    """What NumPy and Python hold is counted, which does not depend on allocators or timing."""
    monkeypatch.setattr("ogive.data.files.decoding.CHUNK", 1 << 20)
    frame = customers(150_000)
    frame.write_csv(path)
    ogive.fit(frame[:30_000], "y", jobs=1)  # loads the kernels
    gc.disable()  # so that a cycle that holds rows shows
    tracemalloc.start()
    try:
        ogive.fit(path, "y", jobs=1)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
        gc.enable()
    assert peak < 2 * path.stat().st_size
    assert peak < size_in_memory(ogive.scan(path), frame.width) < 3 * peak


@pytest.mark.parametrize("largest", [100, 100_000])
def test_short_integers_stay_short(path, monkeypatch, largest):
    rng = np.random.default_rng(0)
    X = rng.integers(-100, 100, (600, 3)) * [1, 1, largest // 100]
    frame = pl.DataFrame(X, ["a", "b", "c"]).with_columns(
        y=X[:, 0] + 50 * rng.logistic(size=600) > 0
    )
    frame.write_csv(path)
    expected = ogive.fit(frame, "y")
    monkeypatch.setattr("ogive.features.schema._INTEGERS_FROM", 0)
    result = ogive.fit(path, "y")
    values = result._found.problem.source.example.values
    assert values.dtype == (np.int16 if largest == 100 else np.int32)
    assert_allclose(result.predict_proba(frame), expected.predict_proba(frame), atol=1e-6)


def test_parts_that_differ_make_the_same_table(path):
    """Late rows bring gaps, fractions, longer integers, new levels and the first dates."""
    frame = customers(900, 2).with_row_index("k")
    k, late = pl.col("k").cast(pl.Int64), pl.col("k") > 500
    frame = frame.with_columns(
        gaps=pl.when(~late | (k % 3 > 0)).then(k % 7),
        fractions=pl.when(late)
        .then((k % 5 / 2).cast(pl.String))
        .otherwise((k % 5).cast(pl.String)),
        long=k % 50 * pl.when(late).then(1000).otherwise(600),
        city="town " + (k // 3).cast(pl.String),
        day=pl.when(late).then(pl.date(2024, 1, 1 + k % 28)),
    )
    frame.drop("k").write_csv(path)
    whole = ogive.fit(pl.read_csv(path, infer_schema_length=None), "y", **QUICK)
    result = ogive.fit(path, "y", **QUICK)
    assert result.columns == whole.columns
    assert result.model.names == whole.model.names
    assert_array_equal(result.model.coef, whole.model.coef)


@pytest.mark.parametrize("name", ["rows.csv", "rows.parquet"])
def test_it_streams_only_what_would_not_fit(tmp_path, monkeypatch, name):
    frame, path = customers(1000), tmp_path / name
    (frame.write_csv if name == "rows.csv" else frame.write_parquet)(path)
    for limit, in_memory in ((2e6, True), (5e5, False)):
        monkeypatch.setattr("ogive.job.sources.memory_limit", lambda limit=limit: limit)
        assert ogive.fit(path, "y", **QUICK)._found.problem.dataset.in_memory == in_memory
