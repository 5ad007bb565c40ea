"""A saved model knows the missing-value codes of its training file, in Python too."""

from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import ogive
from ogive.cli.main import main
from ogive.data.frames import as_table
from ogive.model.missing_marks import without_marks


def test_a_frame_with_the_codes_scores_as_one_with_blanks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng, n = np.random.default_rng(0), 300
    clean = pd.DataFrame(
        {
            "income": rng.integers(50, 300, n),
            "rate": rng.random(n).astype(np.float32),
            "job": rng.choice(["fixed", "free"], n),
            "end": pd.to_datetime(rng.integers(18_000, 19_000, n), unit="D").as_unit("s"),
        }
    )
    gone = pd.DataFrame(rng.random(clean.shape) < 0.1, columns=clean.columns)
    marks = {
        "income": 9999,
        "rate": np.float32(99.9),
        "job": "?!",
        "end": pd.Timestamp("2999-12-31"),
    }
    coded = pd.DataFrame({name: clean[name].mask(gone[name], marks[name]) for name in clean})
    coded.assign(y=(rng.random(n) < 0.2 + 0.2 * gone.sum(axis=1)) * 1).to_parquet("d.parquet")
    words = [f"--missing={word}" for word in ("9999", "99.9", "?!", "2999-12-31")]
    assert (
        main(["fit", "d.parquet", "--target", "y", "--lambda", "1", "--out", "m.json", *words]) == 0
    )
    model = ogive.load("m.json")
    assert {"income[missing]", "rate[missing]", "end[missing]"} <= set(model.names)
    assert_allclose(model.predict_proba(coded), model.predict_proba(clean.mask(gone)))


# 1970-04-10 and 1975-07-18 are the days 99 and 2024.
DATES = [date(1, 1, 1), date(1970, 4, 10), date(1975, 7, 18), date(2024, 1, 1)]


@pytest.mark.parametrize(
    ("code", "blanked"),
    [
        *((code, []) for code in ("99", "-99", "2024", " 2024", "20240101", "20240101.00")),
        ("0001-01-01", DATES[:1]),
        ("2024-01-01", DATES[3:]),
    ],
)
def test_only_a_date_blanks_a_date(tmp_path, code, blanked):
    pl.DataFrame({"day": DATES}).write_parquet(tmp_path / "d.parquet")
    expected = [None if day in blanked else day for day in DATES]
    found = ogive.scan(tmp_path / "d.parquet", missing=[code]).read(["day"])
    assert found["day"].to_list() == expected
    table = without_marks(as_table({"day": DATES}), (code,))
    assert np.isnan(table.columns["day"]).tolist() == [day is None for day in expected]
