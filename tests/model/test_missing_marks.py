"""A saved model knows the missing-value codes of its training file, in Python too."""

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

import ogive
from ogive.cli.main import main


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
