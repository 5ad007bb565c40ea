"""Formulas give R's fits. corpus.json has R's deviances and ranks, and draw.py made the rest."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ogive

pytestmark = pytest.mark.filterwarnings("ignore:.*As in R:ogive.DataWarning")

HERE = Path(__file__).parent
CORPUS, DRAWN, CHOSEN = (
    json.loads((HERE / f"{name}.json").read_text()) for name in ("corpus", "drawn", "chosen")
)
BATCHES = 8

# The same tables as in r_answers.R.
TABLE = pd.read_csv(HERE / "table.csv")
TABLE["day"] = pd.Timestamp("2019-11-20") + pd.to_timedelta(TABLE.index * 37 % 500, "D")
TABLE["soon"] = pd.Timestamp("2020-02-20") + pd.to_timedelta(TABLE.index * 7 % 30, "D")
GAPS = TABLE.astype({"flag": "boolean"})
for name, step in {"a": 7, "b": 11, "z": 50, "g": 9, "flag": 13}.items():
    GAPS[name] = GAPS[name].mask(TABLE.index % step == step - 1)
TABLES = {"all": TABLE, "few": TABLE[:80], "gaps": GAPS}
NEW, NUMBERS = TABLE[:4].copy(), ["a", "b", "x", "unit.price", "net weight"]
NEW[NUMBERS] = np.vstack([TABLE.loc[4:5, NUMBERS], [3.9] * 5, [0.3] * 5])


def fitted(case):
    rows = TABLES[case.get("rows", "all")]
    undated = [name for name in ("day", "soon") if name not in case["formula"]]  # for a dot
    fit = getattr(ogive, case["model"])(case["formula"], rows.drop(columns=undated))
    table = fit.table()
    assert table.estimate.notna().sum() == case["rank"], case["formula"]
    assert_allclose(fit.deviance, case["deviance"], rtol=1e-5, err_msg=case["formula"])
    return fit, table


@pytest.mark.parametrize("batch", range(BATCHES))
def test_deviance_and_rank(batch):
    for case in CORPUS[batch::BATCHES]:
        fitted(case)


@pytest.mark.parametrize("batch", range(BATCHES))
def test_estimates_errors_and_predictions(batch):
    for case in (DRAWN + CHOSEN)[batch::BATCHES]:
        (fit, table), formula = fitted(case), case["formula"]
        estimate, error = (np.array(case[key], float) for key in ("estimate", "std_error"))
        assert_array_equal(table.estimate.isna(), np.isnan(estimate), err_msg=formula)
        assert np.nanmax(abs(table.estimate - estimate) / (error + abs(estimate))) < 1e-4, formula
        assert_allclose(table.std_error, error, rtol=1e-3, err_msg=formula)
        if "new" in case:
            model = replace(fit.model, profile=None)
            linear = case["model"] == "linear"
            found = model.predict(NEW) if linear else model.predict_proba(NEW)[:, 1]
            assert_allclose(np.ravel(found), case["new"], rtol=1e-4, atol=1e-4, err_msg=formula)
