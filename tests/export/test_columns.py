"""Fitted models read each type of column as Python does, whatever type it arrives in."""

import datetime
import os
import warnings
from decimal import Decimal
from functools import cache
from unicodedata import normalize

import duckdb
import numpy as np
import pandas as pd
import pytest
from models import MAKERS, model, new_rows
from numpy.testing import assert_allclose

import ogive

SEEDS = range(int(os.environ.get("OGIVE_SEEDS", "10")))
START = pd.Timestamp("2020-03-28 22:00")
WORDS = ["Zürich", "Straße", "οδός", "Москва", "İzmir", "서울", "a", "A", "it's {0} \\ (x)", "1"]
COLUMNS = {
    "float": lambda k: k * 0.1 + 0.7,
    "single": lambda k: (k * 0.1 + 0.7).astype(np.float32),
    "integer": lambda k: (k * 3 - 4).astype("Int64"),
    "long": lambda k: (k + 2**60).astype("Int64"),
    "decimal": lambda k: k.map(lambda own: Decimal(own) / 8),
    "flag": lambda k: (k % 2 == 0).astype("boolean"),
    "date": lambda k: (START + pd.to_timedelta(k * 40, "D")).dt.date,
    "moment": lambda k: START + pd.to_timedelta(k * 7_200_000_123, "us"),
    "zoned": lambda k: (START + pd.to_timedelta(k, "h")).dt.tz_localize("UTC").dt.tz_convert("CET"),
    "time": lambda k: k.map(lambda own: datetime.time(own, 30, own, 250 * own)),
    "duration": lambda k: pd.to_timedelta(k * 100_001 - 200_000, "s"),
    "text": lambda k: k.map([*WORDS, "new", "Zurich"].__getitem__),
}
CURVES = [
    *["log({})", "sqrt({})", "I(1 / {})", "exp(-{})", "I({} > 1)", "bs({}, df=4)", "ns({}, 3)"],
    *["cut({}, c(0.5, 1, 2))", "pmax(log({}), -1)", "ifelse(is.na({0}), 0, {0} %% 0.3)"],
]


def table(k, rng):
    """Every type of column, from whole numbers, with some cells missing."""
    columns = {name: make(pd.Series(rng.permutation(k))) for name, make in COLUMNS.items()}
    return pd.DataFrame({name: own.mask(rng.random(len(k)) < 0.1) for name, own in columns.items()})


def fit(frame, **options):
    y = np.random.default_rng(0).normal(size=len(frame))
    with warnings.catch_warnings(action="ignore"):
        return ogive.Ridge(**options).fit(frame, y).model_


def is_refused(runtime, fitted):
    """Check that what an engine has no type for is refused, by the column's name."""
    schema = fitted.schema
    refused = [
        own.name
        for own in (*schema.numbers, *schema.factors)
        if (runtime.name, own.name) == ("sqlite", "duration")
        or ((runtime.name, own.name) == ("onnx", "long") and own in schema.factors)
    ]
    if refused:
        with pytest.raises(ogive.InputError, match=repr(refused[0])):
            fitted.to_onnx() if runtime.name == "onnx" else fitted.to_sql(runtime.name)
    return bool(refused)


@cache
def tables():
    rng = np.random.default_rng(0)
    new = table(np.arange(13) % 12, rng)
    return table(np.arange(120) % 10, rng), new.shift(1)  # whose first row is all missing


@pytest.mark.parametrize("role", ["number", "factor"])
def test_each_type_of_column(runtime, role):
    old, new = tables()
    for name in COLUMNS:
        fitted = fit(old[[name]], missing="impute", categorical=[name] * (role == "factor"))
        if not is_refused(runtime, fitted):
            assert not runtime.check(fitted, new[[name]], key=(name, role))


@cache
def fitted_formula(seed):
    rng = np.random.default_rng(seed)
    frame = table(np.arange(200) % 10, rng).assign(y=rng.normal(size=200))
    a, b, c, d = rng.choice(list(COLUMNS), 4, replace=False)
    curve = CURVES[seed % len(CURVES)].format(rng.choice(["float", "single"]))
    formula = f"y ~ {a} + C({b}):float + C({c}) + {d}:integer + {curve}"
    with warnings.catch_warnings(action="ignore"):
        return ogive.linear(formula, frame, missing=["impute", "error"][seed % 3 < 1]).model


@pytest.mark.parametrize("seed", SEEDS)
def test_random_formulas(runtime, seed):
    fitted, frame = fitted_formula(seed), tables()[1].copy()
    frame.loc[1:4, ["float", "single"]] = np.float32([[0], [-1], [800], [np.inf]]).repeat(2, 1)
    if not is_refused(runtime, fitted):
        runtime.check(fitted, frame[fitted.schema.inputs], key=("formula", seed))


@pytest.mark.parametrize("kind", MAKERS)
def test_each_kind_of_model(runtime, kind):
    assert not runtime.check(model(kind), new_rows()[:10], key=kind)


def test_spellings_of_text(runtime):
    fitted = fit(tables()[0][["text"]])
    changes = str.upper, str.lower, str.swapcase, "\t{}\xa0 ".format, "{}x".format
    texts = [change(word) for word in WORDS for change in changes]
    texts += [normalize("NFD", text) for text in (*WORDS, *texts) if not text.isascii()]
    frame = pd.DataFrame({"text": [*texts, "", " \n", "ZüRICH", "STRAẞE"]})
    assert not runtime.check(fitted, frame, key="spellings")


@pytest.mark.parametrize(
    ("name", "options", "values", "stops"),
    [
        ("float", {}, ["1.5", " 2e-1 ", "abc", "", None, "3 kg", "TRUE"], [2, 3, 4, 5]),
        ("float", {"missing": "impute"}, ["1.5", "abc", "", "\t", "NaN", "1e999", "-"], [1, 5, 6]),
        ("flag", {}, [1, 0, 2, None], []),
        ("flag", {}, [1.0, 0.0, 0.5, np.nan], []),
        ("flag", {}, ["true", "FALSE", "1", "0.0", "yes", " "], []),
        ("integer", {"categorical": ["integer"]}, ["002", "5.0", "x", "", "3"], []),
        ("integer", {"categorical": ["integer"]}, [2.0, 2.5, 1e300, np.inf, np.nan], [2]),
        ("long", {"categorical": ["long"]}, [str(2**60 + k) for k in (1, 2, 50)], []),
        ("text", {}, [1.0, 10.0], []),
        ("text", {"unseen": "error"}, ["a", "b", None], [1]),
    ],
)
def test_a_column_that_arrives_in_another_type(database, name, options, values, stops):
    frame = tables()[0][[name]]
    fitted = fit(frame if options or name != "float" else frame.dropna(), **options)
    assert database.check(fitted, pd.DataFrame({name: values})) == stops


def test_true_and_false_for_a_number(runtime):
    fitted = fit(pd.DataFrame({"x": np.arange(100) % 2}))
    assert not runtime.check(fitted, pd.DataFrame({"x": [True, False]}))


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_text_that_is_no_date(database):
    fitted = fit(tables()[0][["moment"]], missing="impute")
    texts = ["2020-03-29T01:00:00.5+02:00", "2020-02-31", "now", "12:00", "29/03/2020", "", None]
    assert database.check(fitted, pd.DataFrame({"moment": texts})) == [1, 2, 3, 4]


def test_the_missing_values_that_the_fit_was_told_of(runtime):
    frame = tables()[0][["float", "integer", "text"]]
    fitted = fit(frame, missing="impute", categorical=["integer"])
    fitted.about["files"] = {"missing": ["-999", "unknown"]}
    marked = pd.DataFrame({"float": [-999.0, 1], "integer": [2, -999], "text": ["unknown", "-999"]})
    expected = fitted.predict(marked.mask(marked.isin([-999, "-999", "unknown"])))
    assert runtime.run(fitted, marked).prediction.tolist() == pytest.approx(expected)


def test_a_timestamp_is_no_time_of_day(database):
    fitted = fit(tables()[0][["time"]], missing="impute")
    assert database.check(fitted, pd.DataFrame({"time": [START]})) == [0]


@pytest.mark.parametrize("words", [("No", "Yes"), ("N", "Y"), ("f", "t")])
def test_yes_and_no_that_a_database_read_as_flags(words):
    frame = pd.DataFrame({"owner": list(words) * 20})
    fitted = ogive.LogisticRegression().fit(frame, [0, 1, 1, 1] * 10).model_
    data = pd.DataFrame({"owner": [False, True]})
    expected = fitted.predict_proba(frame[:2])[:, 1]
    assert_allclose(fitted.predict_proba(data)[:, 1], expected)
    assert_allclose(duckdb.sql(fitted.to_sql()).df()["p_1"], expected)


def test_spellings_that_the_fit_merged(runtime):
    names = ["St Louis", "St Louis", "St Louis.", "\uff32ome", "Rome", "Rome", "Oslo"]
    frame = pd.DataFrame({"text": names * 9, "y": np.arange(63) % 7 + np.arange(63) / 100})
    fitted = ogive.fit(frame, "y", case="merge", lambda_=1, folds=0).model
    predicted = fitted.predict(frame)
    assert predicted[0] == predicted[2] != predicted[3] == predicted[4]
    assert not runtime.check(fitted, frame[["text"]][:7], key="merged")
