"""From a raw file to predictions and SQL, as good on held-out rows as a careful pipeline."""

import duckdb
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


@pytest.mark.filterwarnings("default::UserWarning")
@pytest.mark.parametrize(
    ("name", "target", "rows"),
    [
        ("bank_marketing", "y", 40_000),
        ("freMTPL2freq", "ClaimNb > 0", 100_000),
        ("covertype_subset", "Cover_Type", 15_000),
    ],
)
def test_real_table(ogive, real, name, target, rows):
    table = pd.read_parquet(real / f"{name}.parquet").sample(rows, random_state=0)
    train, data = table[rows // 4 :], table[: rows // 4]
    train.to_csv("train.csv", index=False)
    data.to_csv("test.csv", index=False)
    ogive("fit", "train.csv", "--target", target, "--out", "m.json")
    ogive("predict", "m.json", "test.csv", "--out", "p.csv")
    predicted = pd.read_csv("p.csv").filter(regex="^p_")
    assert_allclose(
        duckdb.sql(ogive("export", "m.json", "--to", "sql").out).df()[predicted.columns],
        predicted,
        atol=1e-9,
    )

    numbers, levels = (
        make_column_selector(dtype_include="number"),
        make_column_selector(dtype_exclude="number"),
    )
    columns = make_column_transformer(
        (StandardScaler(), numbers), (OneHotEncoder(), levels), sparse_threshold=0
    )
    X, losses = train.drop(columns=["IDpol", target.split()[0]], errors="ignore"), []
    for alpha in (100, 10, 1, 0.1):  # the pipeline may choose on the held-out rows themselves
        model = LogisticRegression(alpha=alpha, solver="newton-cholesky")
        pipeline = make_pipeline(columns, model).fit(X, train.eval(target, engine="python"))
        losses.append(log_loss(data.eval(target, engine="python"), pipeline.predict_proba(data)))
    assert log_loss(data.eval(target, engine="python"), predicted) <= 1.005 * np.min(losses)
