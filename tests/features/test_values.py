"""New data is read as the fit read its own, in whatever type each value arrives."""

from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import table

import ogive
from ogive import InputError, LogisticRegression
from ogive.data.frames import as_table
from ogive.features.inputs import Factor

Y = [0, 1, 1, 1, 0, 0, 0, 1]
JUNE, LONG = date(2020, 6, 1), 2**62


def fitted(values, **options):
    return LogisticRegression(unseen="error", **options).fit({"c": values * 4}, Y).model_


@pytest.mark.parametrize("categorical", [[], ["c"]])
@pytest.mark.parametrize(
    ("trained", "forms"),
    [
        ([True, False], [1, 1.0, np.True_, "TRUE", " true", "1"]),
        ([1, 0], [True, "1.0", "01", Decimal("1.00"), np.uint8(1)]),
        ([LONG + 1, 0], [str(LONG + 1), Decimal(LONG + 1), np.int64(LONG + 1)]),
        ([Decimal("1.50"), 0], [1.5, "1.50"]),
        (
            [JUNE, date(2020, 6, 9)],
            [
                "2020-06-01",
                "20200601",
                "2020-06-01T02:00+02:00",
                datetime(2020, 6, 1, tzinfo=UTC),
                np.datetime64("2020-06-01"),
                pd.Timestamp("2020-06-01 02:00", tz="Europe/Oslo"),
                pd.Period("2020-06", "M"),
            ],
        ),
        ([time(12, 30), time(1)], ["12:30", "12:30:00", timedelta(hours=12.5)]),
        ([timedelta(hours=26), timedelta(0)], ["26:00:00", "1 days 02:00:00", pd.Timedelta("26h")]),
        ([timedelta(hours=-1), timedelta(0)], ["-1:00:00", "-1 day, 23:00:00"]),
        (["café", "tea"], ["cafe\u0301", " CAFE\u0301"]),
        ([None, "tea"], ["", "  ", np.nan, pd.NA, pd.NaT]),
    ],
)
def test_each_form_of_a_value_gets_its_prediction(trained, forms, categorical):
    model = fitted(trained, categorical=categorical)
    expected, other = model.decision_function({"c": trained})
    assert expected != other
    for form in forms:
        for data in ({"c": form}, [{"c": form}], pd.DataFrame({"c": [form]})):
            assert_allclose(model.decision_function(data), [expected], err_msg=repr(form))


@pytest.mark.parametrize(
    ("trained", "value"),
    [
        ([JUNE, date(2021, 1, 1)], 20200601),
        ([JUNE, date(2021, 1, 1)], time(1)),
        ([JUNE, date(2021, 1, 1)], "1/6/2020"),
        ([timedelta(1), timedelta(2)], JUNE),
        ([1.5, 2.5], JUNE),
    ],
)
def test_a_value_of_another_kind_is_refused(trained, value):
    with pytest.raises(InputError, match="'c' must hold"):
        fitted(trained).predict({"c": value})


def test_blank_text_is_missing():
    frame = pd.DataFrame({"g": ["", "b", " ", "a", "b", "a"] * 4, "y": Y * 3})
    for data in (frame, frame.astype({"g": "category"}), pl.from_pandas(frame)):
        fit = ogive.logistic("y ~ g", data)
        assert (fit.n, fit.model.names) == (16, ["g[b]"])
    assert fitted([1.5, ""], missing="impute").names == ["c", "c[missing]"]


def test_format_1_keeps_its_own_spellings():
    old = Factor("g", ("", " ", "e\u0301", "é", "2020-06-01 00:00:00", None), (1 / 6,) * 6)
    rows = as_table({"g": ["", " ", "e\u0301", "é", datetime(2020, 6, 1), None]})
    assert_array_equal(old.read(rows)[0], range(6))
    assert_array_equal(replace(old, stored="text").read(rows)[0], [5, 5, 3, 3, 6, 5])


@pytest.mark.parametrize(
    ("column", "plain"),
    [
        (pl.Series([1, 3], dtype=pl.Int128), [1, 3]),
        (pa.array([Decimal("1.25"), 3], pa.decimal256(50, 2)), [1.25, 3]),
        (pa.array([(0, 1, 0), (1, 0, 0)], pa.month_day_nano_interval()), [1, 30]),
        (pa.array(pd.period_range("2020-06", periods=2, freq="M")), [JUNE, date(2020, 7, 1)]),
        (pa.array([UUID(int=k).bytes for k in (1, 2)], pa.uuid()), [UUID(int=1), UUID(int=2)]),
        (pa.array(["b", None]).dictionary_encode("encode"), ["b", None]),
    ],
)
def test_unusual_types(column, plain):
    make = pl.DataFrame if isinstance(column, pl.Series) else pa.table
    odd, usual = (LogisticRegression().fit(X, [0, 1]) for X in (make({"c": column}), {"c": plain}))
    assert odd.coef_names_ == usual.coef_names_
    assert_allclose(odd.coef_, usual.coef_)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"a": [1, 2], "b": [1, 2, 3]}, "'a' has 2 values, and 'b' has 3"),
        ({"a": [[1], [2]]}, "'a' holds lists"),
        (pa.table({"a": [{"b": 1}, {"b": 2}]}), "'a' holds lists"),
        ([{"a": 1}, [2]], "Row 1 is a list"),
    ],
)
def test_unusable_columns_are_named(data, message):
    with pytest.raises(InputError, match=message):
        LogisticRegression().fit(data, [0, 1])


@pytest.mark.parametrize("columns", [["age", "income", "member"], slice(None)])
def test_records_are_matched_by_name(columns):
    frame, y = table()
    model = LogisticRegression().fit(frame[columns], y)
    records = [dict(reversed(row.items()), tags=["a", "b"]) for row in frame[:5].to_dict("records")]
    assert_allclose(model.predict_proba(records), model.predict_proba(frame[:5]))
    assert_allclose(model.predict_proba(records[0]), model.predict_proba(frame[:1]))
    del records[2]["age"]
    with pytest.raises(InputError, match="'age'.*missing at row 2"):
        model.predict(records)
