"""Random terms with each option and kind of input: the same fit another way, or a refusal."""

import pickle
import sqlite3
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import ogive
from ogive.errors import DataWarning, InputError

PATH = Path(__file__).parents[1] / "inference/mixed/pupils.csv"
D = pd.read_csv(PATH)
MODEL = "passed ~ x + arm + (1 + x | school) + (1 | rater)"
FREQUENCY = {"weights": "w", "weight_type": "frequency"}


@cache
def usual():
    return ogive.logistic(MODEL, D)


def assert_same(fit, other):
    for name in ("estimate", "std_error"):
        assert_allclose(fit.table()[name], other.table()[name], rtol=1e-4)
    assert_allclose(fit.log_likelihood, other.log_likelihood)


def in_dask():
    return pytest.importorskip("dask.dataframe").from_pandas(D, 3)


INPUTS = {
    "polars": lambda: pl.read_csv(PATH),
    "arrow": lambda: pl.read_csv(PATH).to_arrow(),
    "scan": lambda: ogive.scan(PATH),
    "dask": in_dask,
    "shuffled categories": lambda: D.sample(frac=1, random_state=0).astype({"school": "category"}),
}


@pytest.mark.parametrize("kind", INPUTS)
def test_kinds_of_input(kind):
    fit = ogive.logistic(MODEL, INPUTS[kind]())
    assert_same(fit, usual())
    assert_allclose(fit.margins()["estimate"], usual().margins().estimate, rtol=1e-4)


@pytest.mark.parametrize("function", [ogive.logistic, ogive.linear])
def test_frequencies_are_repeated_rows_and_zero_drops_a_group(function):
    d = D.assign(w=(D.w - 1) * (D.school != "s20"))
    model = "passed ~ x + (1 + x | school)"
    fit = function(model, d, offset="shift", **FREQUENCY)
    assert_same(fit, function(model + " + offset(shift)", d.loc[d.index.repeat(d.w)]))
    assert "s20" not in set(fit.random_effects().level)


def test_the_scale_of_precision_weights_moves_only_sigma():
    fits = [
        ogive.linear("score ~ x + (1 | school)", D, weights=D.w * scale, weight_type="precision")
        for scale in (1, 1e8)
    ]
    assert_same(*fits)
    assert_allclose(
        fits[1].variances("wald").estimate / fits[0].variances("wald").estimate, [1, 1e4]
    )


def test_options_for_the_outcome_and_the_columns():
    flipped = ogive.logistic(MODEL, D, positive=0)
    assert_allclose(flipped.table().estimate, -usual().table().estimate, rtol=1e-4)
    model = "score ~ x + (w | school)"
    fit = ogive.linear(model, D, categorical=["w"], reference={"w": 3})
    assert fit.variances("wald").term[1] == "sd(w[1])"
    assert_same(fit, ogive.linear("score ~ x + (factor(w) | school)", D))
    with pytest.warns(DataWarning, match="filled in once"):
        assert ogive.linear("score ~ gappy + (1 | school)", D, missing="impute").n == len(D)


def test_aliased_columns_are_named_and_change_nothing():
    fit = ogive.linear("score ~ x + I(2 * x) + arm + (1 | school)", D)
    other = ogive.linear("score ~ x + arm + (1 | school)", D)
    assert "(aliased): 'I(2 * x)'" in str(fit)
    assert_allclose(fit.table().dropna().iloc[:, 1:], other.table().iloc[:, 1:], rtol=1e-6)
    assert_allclose(fit.log_likelihood, other.log_likelihood)
    assert_allclose(fit.drop1().statistic, [0, 0, other.drop1().statistic[1]], atol=1e-5)


def test_margins_are_averages_of_predictions():
    fit = usual()
    rise = (fit.predict(D.assign(x=D.x + 1e-5)) - fit.predict(D.assign(x=D.x - 1e-5))) / 2e-5
    change = fit.predict(D.assign(arm="b")) - fit.predict(D.assign(arm="a"))
    assert_allclose(fit.margins().estimate[:2], [rise.mean(), change.mean()], rtol=1e-6)
    linear = ogive.linear("score ~ x + (1 | school)", D)
    assert_allclose(linear.margins().ci_low, linear.table().ci_low[1])


def test_predictions_for_a_typical_group_need_no_grouping_column():
    fit, new = usual(), pd.DataFrame({"x": [0.0], "arm": ["a"]})
    found = fit.predict(new, interval="confidence", groups=False)[["estimate", "ci_low"]]
    assert_allclose(np.log(found / (1 - found)), fit.table()[["estimate", "ci_low"]][:1])


def test_the_file_and_sql_have_the_group_effects(tmp_path):
    fit = ogive.linear("score ~ x + (1 | school/class) + (0 + x | school)", D)
    fit.model.save(tmp_path / "model.json")
    expected = fit.predict(D)
    assert_allclose(D.score - fit.residuals("response"), expected)
    assert_allclose(ogive.load(tmp_path / "model.json").predict(D), expected)
    assert_allclose(pickle.loads(pickle.dumps(fit)).predict(D), expected)
    database = sqlite3.connect(":memory:")
    D.to_sql("data", database)
    found = pd.read_sql(fit.model.to_sql("sqlite"), database)
    database.close()
    assert_allclose(found.prediction, expected)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        (MODEL, {"firth": True}, "takes no firth"),
        (MODEL, {"cluster": "school"}, "takes no cluster"),
        (MODEL, {"cov": "HC1"}, "takes no cov"),
        (MODEL, {"weights": "w", "weight_type": "sampling"}, "takes no weight_type='sampling'"),
        (MODEL, {"solver": "lbfgs"}, "left out of a mixed model"),
        (MODEL, {"quadrature": 7}, "needs a single effect"),
        (MODEL, {"quadrature": 0}, "whole number of nodes"),
        (MODEL + " | class", {}, "cannot have absorbed effects"),
        ("passed ~ x + (1 | site)", {"missing": "impute"}, "'site' is missing at row 22"),
        ("arm ~ x + (1 | school)", {}, "needs two classes"),
        ("share ~ x + (1 | school)", {}, "needs their trials"),
    ],
)
def test_refusals(formula, options, message):
    with pytest.raises(InputError, match=message):
        ogive.logistic(formula, D.assign(share=D.hits / D.trials), **options)
